/** The settings that users give to `defineConfig` and `open`, and the checking of them. */
import type { Runnable } from "../engine/contracts.js";
import type { EngineSettings } from "../engine/options.js";
import { StepwellError } from "../errors.js";
import type { ServiceSettings } from "../policy/services.js";
import { isWorkflow } from "../sdk/workflow.js";
import { didYouMean } from "../system/suggest.js";

export interface Schedule {
  /** Five fields, or six with seconds first. */
  cron: string;
  /** A workflow, or what `stepwell run` would take: a name or a file. */
  workflow: Runnable | string;
  input?: unknown;
  /** Such as `Europe/Paris`. The default is UTC, so that every worker agrees. */
  timezone?: string | undefined;
  /** Begins the id of each run. By default, the workflow's name. */
  name?: string | undefined;
}

export interface Config extends EngineSettings, ServiceSettings {
  /** A file or a `postgres://` URL. The default is `.stepwell/runs.db` in the project. */
  db?: string | undefined;
  schedules?: readonly Schedule[] | undefined;
}

type Rule = [expected: string, test: (value: unknown) => boolean];

const isObject = (value: unknown): boolean => typeof value === "object" && value !== null && !Array.isArray(value);
const TEXT: Rule = ["text that is not empty", (value) => typeof value === "string" && value !== ""];
const COUNT: Rule = ["a whole number above zero", (value) => Number.isSafeInteger(value) && Number(value) > 0];
const SWITCH: Rule = ["true or false", (value) => typeof value === "boolean"];
const FUNCTION: Rule = ["a function", (value) => typeof value === "function"];
const OBJECT: Rule = ["an object", isObject];
const LIST: Rule = ["a list", Array.isArray];

/** Only the outer shape. The part that uses a setting checks what is inside it. */
const RULES: Record<keyof Config, Rule> = {
  db: TEXT,
  model: ["a model's name, an AI SDK model or options", (value) => TEXT[1](value) || isObject(value)],
  models: OBJECT,
  profiles: OBJECT,
  tools: LIST,
  mcpServers: OBJECT,
  tracing: OBJECT,
  mock: SWITCH,
  workflows: ["a list of workflows", (value) => Array.isArray(value) && value.every(isWorkflow)],
  schedules: LIST,
  work: ['true, false or "own"', (value) => typeof value === "boolean" || value === "own"],
  concurrency: COUNT,
  leaseMs: COUNT,
  limits: OBJECT,
  onReview: FUNCTION,
  onError: FUNCTION,
};

const LIMIT_RULES: Record<string, Rule> = { valueBytes: COUNT, steps: COUNT, depth: COUNT };

const SCHEDULE_RULES: Record<keyof Schedule, Rule> = {
  cron: TEXT,
  workflow: ["a workflow or its name", (value) => typeof value === "string" || isWorkflow(value)],
  input: ["any value", () => true],
  timezone: TEXT,
  name: TEXT,
};

/** Gives `stepwell.config.ts` its types. */
export function defineConfig(config: Config): Config {
  return config;
}

/** Refuses what would otherwise be ignored. Gives the settings without those that are `undefined`. */
export function checkConfig(given: unknown, where: string): Config {
  const config: Config = checkFields(given, RULES, where, "");
  if (config.limits) checkFields(config.limits, LIMIT_RULES, where, "limits.");
  for (const [index, schedule] of (config.schedules ?? []).entries())
    checkFields(schedule, SCHEDULE_RULES, where, `schedules[${index}].`, ["cron", "workflow"]);
  return config;
}

function checkFields(
  given: unknown,
  rules: Record<string, Rule>,
  where: string,
  path: string,
  required: string[] = [],
) {
  const refuse = (problem: string): StepwellError => new StepwellError("bad_settings", `${where}: ${problem}`);
  if (!isObject(given)) throw refuse(`${path.slice(0, -1) || "the settings"} must be an object.`);
  const fields = Object.entries(given as object).filter(([, value]) => value !== undefined);
  const known = Object.keys(rules);
  for (const [name, value] of fields) {
    const rule = Object.hasOwn(rules, name) ? rules[name] : undefined;
    if (!rule)
      throw refuse(
        `there is no setting "${path}${name}".${didYouMean(name, known) || ` There are: ${known.join(", ")}.`}`,
      );
    if (!rule[1](value)) throw refuse(`${path}${name} must be ${rule[0]}.`);
  }
  const missing = required.find((name) => !fields.some(([field]) => field === name));
  if (missing) throw refuse(`${path}${missing} is required.`);
  return Object.fromEntries(fields);
}
