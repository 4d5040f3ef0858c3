/** What a tool is: a named function with a schema, which a workflow, a spec or a model can call. */

import type { StandardSchemaV1 } from "@standard-schema/spec";
import { StepwellError } from "../errors.js";
import type { PiiSettings } from "../pii/finder.js";
import type { JsonSchema } from "../values/json-schema.js";
import { checkOptions } from "../values/options.js";
import { isRecord } from "../values/plain.js";
import { type ReviewTerms, TERM_NAMES, termsProblem } from "../values/review-terms.js";
import { checkSchema, type Exact, type Fitting, isStandard, type Schema } from "../values/schemas.js";
import type { FileView } from "./confine.js";

export interface ToolContext {
  readonly runId: string;
  /** Aborted on a time-out or a cancellation. */
  readonly signal: AbortSignal;
  /** From 1. */
  readonly attempt: number;
  /** The same across attempts and crashes, and new for a redo. */
  readonly idempotencyKey: string;
  /** The project's folder. */
  readonly dir: string;
  /** The default model's name, if one is set. */
  readonly model: string | undefined;
  /** The settings' own patterns and detector of personal data, and what they say is none. */
  readonly pii?: PiiSettings | undefined;
  /** Asks the default model for text, under the run's policies and budget. */
  generate(request: { prompt: string; input?: unknown }): Promise<string>;
  /** Records facts for `show` beside the result. */
  note(notes: Record<string, unknown>): void;
  /** @internal For a workspace's job, which must not see the files of other jobs. */
  fileView?(): Promise<FileView | undefined>;
  /** @internal The step's limit for an attempt. A node does not know it. */
  readonly timeoutMs?: number | undefined;
  /** @internal As `Task.showSilence`. A node has no step to show it on. */
  readonly showSilence?: ((silentMs?: number) => void) | undefined;
}

export interface Tool<Args = never, Result = unknown> {
  readonly name: string;
  readonly description: string;
  readonly input: Schema;
  readonly output: Schema | undefined;
  /** `pure` and `read_only` tools may overlap. Policies read the other tags. */
  readonly tags: readonly string[];
  readonly once: boolean;
  readonly approval: boolean | ((args: never) => boolean | Promise<boolean>);
  /** Those of the review in which a call is approved. */
  readonly terms?: ReviewTerms | undefined;
  /** @internal One of Stepwell's own, whose arguments reach only the user's files, or a model through the door. */
  readonly staysInside?: boolean | undefined;
  /** Gets the arguments as `input` makes them. */
  run(args: never, context: ToolContext): unknown;
  /** Never set. It carries the types. */
  readonly "~types"?: (args: Args) => Result;
}

type Made<S> = S extends StandardSchemaV1 ? StandardSchemaV1.InferOutput<S> : unknown;
type Taken<S> = S extends StandardSchemaV1 ? StandardSchemaV1.InferInput<S> : unknown;

type Rule<Args> = (args: Args) => boolean | Promise<boolean>;

export interface ToolDefinition<Args, Result> {
  /** Letters, digits, `_` and `-`, 64 at most: what every provider accepts. */
  name: string;
  /** Tells a model when to use it. */
  description: string;
  tags?: readonly string[] | undefined;
  /** Never repeated without a person's word. */
  once?: boolean | undefined;
  /** Whether a call waits for a person, who approves it, edits its arguments or refuses. An object also says who, and by when. */
  approval?: boolean | Rule<Args> | (ReviewTerms & { when?: Rule<Args> | undefined }) | undefined;
  run(args: Args, context: ToolContext): Result | Promise<Result>;
}

const FIELDS = ["name", "description", "input", "output", "tags", "once", "approval", "run"];
const NO_ARGUMENTS = { type: "object", properties: {}, additionalProperties: false };

export function defineTool<I extends StandardSchemaV1, O extends StandardSchemaV1, Result extends Exact>(
  definition: ToolDefinition<Made<I>, Result> & { input: I; output: O } & Fitting<NoInfer<Result>, O>,
): Tool<Taken<I>, Made<O>>;
export function defineTool<I extends StandardSchemaV1, Result>(
  definition: ToolDefinition<Made<I>, Result> & { input: I; output?: JsonSchema | undefined },
): Tool<Taken<I>, Result>;
/** A plain JSON Schema carries no type, so the arguments' type is the one that `run` declares. */
export function defineTool<Args = Record<string, unknown>, Result = unknown>(
  definition: ToolDefinition<Args, Result> & { input?: JsonSchema | undefined; output?: Schema | undefined },
): Tool<Args, Result>;
/** The compiler explains a mistake by the last overload, so this one takes every form. */
export function defineTool<I extends Schema | undefined = undefined, O extends Schema | undefined = undefined>(
  definition: ToolDefinition<NoInfer<I extends StandardSchemaV1 ? Made<I> : never>, NoInfer<Taken<O>>> & {
    input?: I;
    output?: O;
  },
): Tool<Taken<I>, Made<O>>;
export function defineTool(
  definition: ToolDefinition<never, unknown> & { input?: Schema | undefined; output?: Schema | undefined },
): Tool {
  const {
    name,
    description,
    input = NO_ARGUMENTS,
    output,
    tags = [],
    once = false,
    approval = false,
    run,
  } = definition;
  const what = `defineTool("${name}")`;
  const insist = (holds: boolean, problem: string): void => {
    if (!holds) throw new StepwellError("bad_usage", `${what}: ${problem}`);
  };
  checkOptions(what, definition, FIELDS);
  insist(typeof name === "string" && /^[\w-]{1,64}$/.test(name), "its name must be 1 to 64 letters, digits, _ or -.");
  insist(typeof description === "string" && description.trim() !== "", "it needs a description.");
  insist(typeof run === "function", "run must be a function of (args, context).");
  insist(Array.isArray(tags) && tags.every((tag) => typeof tag === "string"), "tags must be a list of words.");
  insist(typeof once === "boolean", "once must be true or false.");
  const { when = true, ...terms } = typeof approval === "object" && isRecord(approval) ? approval : { when: approval };
  const forms = "true, false, a function of the args, or an object as in { when, assignee }";
  insist(["boolean", "function"].includes(typeof when), `approval must be ${forms}.`);
  if (isRecord(approval)) checkOptions(`${what}: approval`, approval, ["when", ...TERM_NAMES]);
  const problem = termsProblem(terms as ReviewTerms);
  insist(!problem, `approval.${problem}`);
  // A plain JSON Schema is compiled at its first use, so that defining a tool does not load the validator.
  for (const [field, schema] of Object.entries({ input, output }))
    if (schema !== undefined && !looksPlain(schema)) checkSchema(schema, `${what}: ${field}`);
  return {
    name,
    description,
    input,
    output,
    tags,
    once,
    approval: when as Tool["approval"],
    terms: terms as ReviewTerms,
    run,
  };
}

/** Marks one of Stepwell's own tools as one that `privacy_mask` may give real values. */
export function stayingInside<T extends Tool>(tool: T): T {
  return { ...tool, staysInside: true };
}

/** Its calls may overlap, and an earlier result for the same arguments may come back without a call. */
export function isHarmless({ tags, once }: Tool): boolean {
  return !once && (tags.includes("pure") || tags.includes("read_only"));
}

/** True for a tool made by any copy of this package. */
export function isTool(value: unknown): value is Tool {
  const tool = value as Partial<Tool> | null | undefined;
  return typeof tool?.run === "function" && typeof tool.name === "string" && Array.isArray(tool.tags);
}

function looksPlain(schema: Schema): boolean {
  return typeof schema === "object" && schema !== null && !isStandard(schema) && typeof schema.type === "string";
}
