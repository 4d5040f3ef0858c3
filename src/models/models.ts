/** Finds a model by its name. Finding one is cheap and synchronous: its client is loaded by its first call. */

import type { StepwellError } from "../errors.js";
import type { Env } from "../system/programs.js";
import { scrubber } from "../system/redaction.js";
import { badSetting } from "../system/rules.js";
import { didYouMean } from "../system/suggest.js";
import { credentialsInUrl } from "../values/credentials.js";
import { isRecord } from "../values/plain.js";
import { type Program, programOf } from "./commands/programs.js";
import type { Generate, Model } from "./contract.js";
import { generateOffline } from "./offline.js";
import { type Endpoint, endpointOf, PROVIDERS, takesCacheMarks, takesPdfs, unusable } from "./providers.js";
import { allowOnly, type ModelOptions, type ModelSettings, optionsOf, termsOf } from "./settings.js";

const NAMES = [
  ...Object.keys(PROVIDERS).map((provider) => `${provider}/MODEL`),
  "cli/claude",
  "cli/codex",
  "cli/gemini",
];

const NO_MODEL = `No model is set. Choose one with --model, with STEPWELL_MODEL, or as model in stepwell.config.ts:
  openai/MODEL, anthropic/MODEL, google/MODEL, openrouter/MODEL, deepseek/MODEL   with the maker's API key
  ollama/MODEL, or compatible/MODEL with STEPWELL_BASE_URL                        a server of your own
  cli/claude, cli/codex, cli/gemini                                               an agent CLI that you have
  manual                                                                          you paste each reply
  offline                                                                         a built-in summariser, to try things out`;

const API_OPTIONS = ["maxOutputTokens", "temperature", "providerOptions", "local", "silenceMs", "pdf"];

/** Shorter values are placeholders, such as "none", and taking them out would garble messages. */
const SHORTEST_SECRET = 8;

export class Models {
  readonly #env: Env;
  /** The project's folder. */
  readonly #dir: string;
  readonly #named = new Map<string, ModelOptions>();
  readonly #default: ModelOptions | undefined;
  readonly #found = new Map<string | undefined, Model>();

  /** Throws `bad_usage` for settings of the wrong shape. Keys and programs are looked for by `get`. */
  constructor({ model, models = {} }: ModelSettings = {}, env: Env = process.env, dir = process.cwd()) {
    if (!isRecord(models)) throw badSetting("models", "it must be an object that gives each name its model.");
    this.#env = env;
    this.#dir = dir;
    for (const [name, choice] of Object.entries(models)) this.#named.set(name, optionsOf(choice, `models.${name}`));
    const chosen = model ?? (env.STEPWELL_MODEL?.trim() || undefined);
    this.#default = chosen === undefined ? undefined : optionsOf(chosen, "model");
  }

  get hasDefault(): boolean {
    return this.#default !== undefined;
  }

  /** The names that the settings give. */
  get names(): string[] {
    return [...this.#named.keys()];
  }

  /** The same object for the same name; without one, the default. Throws `no_model`, with the fix, if it is unusable. */
  get(name?: string): Model {
    const model = this.#found.get(name) ?? this.#find(name);
    this.#found.set(name, model);
    return model;
  }

  /** Every key that a model or an agent CLI may use, and the values of `headers` and `env` in the settings. */
  secrets(): string[] {
    const variables = Object.keys(this.#env).filter((name) => /_(API_KEY|AUTH_TOKEN|OAUTH_TOKEN)$/.test(name));
    const given = [this.#default ?? {}, ...this.#named.values()].flatMap(({ apiKey, baseUrl = "", headers, env }) => [
      apiKey,
      ...credentialsInUrl(baseUrl),
      ...Object.values({ ...headers, ...env }).flatMap((value) => [value, value.replace(/^(Bearer|Basic) /i, "")]),
    ]);
    const inUrls = Object.entries(this.#env).flatMap(([name, url = ""]) =>
      /_BASE_URL$/.test(name) ? credentialsInUrl(url) : [],
    );
    const values = [...variables.map((variable) => this.#env[variable]), ...given, ...inUrls].map(
      (value) => value?.trim() ?? "",
    );
    return [...new Set(values)].filter(({ length }) => length >= SHORTEST_SECRET);
  }

  /** For the engine's `scrub` option. */
  readonly scrub = (text: string): string => scrubber(this.secrets())(text);

  #find(name: string | undefined): Model {
    const options = name === undefined ? this.#default : (this.#named.get(name) ?? this.#variant(name));
    if (!options) throw unusable(NO_MODEL, { unset: true });
    const where = name === undefined ? "model" : `models.${name}`;
    const { model, ...rest } = options;
    // A plain other name shares that model's limits.
    if (typeof model === "string" && model !== name && Object.keys(rest).length === 0) {
      this.#expand(options, name, where);
      return this.get(model);
    }
    return { ...this.#build(this.#expand(options, name, where), where), name };
  }

  /** `NAME/MODEL`, where the settings give NAME a command or an agent CLI, is that with another model. */
  #variant(name: string): ModelOptions {
    for (const [prefix, options] of this.#named) {
      if (!name.startsWith(`${prefix}/`)) continue;
      if (options.command) return { ...options, model: name.slice(prefix.length + 1) };
      if (/^cli\/\w+$/.test(prefix)) return { ...options, model: name };
    }
    return {};
  }

  /** Follows names from the settings to a provider's. Options nearer to the first name win. */
  #expand(options: ModelOptions, name: string | undefined, where: string, seen = [name]): ModelOptions {
    if (options.command) return options;
    const { model = name, ...rest } = options;
    const next = typeof model === "string" && model !== name ? this.#named.get(model) : undefined;
    if (!next || typeof model !== "string") return { model, ...rest };
    if (seen.includes(model)) throw badSetting(where, `its names go round in a circle, through "${model}".`);
    return { ...this.#expand(next, model, where, [...seen, model]), ...rest };
  }

  #build(options: ModelOptions, where: string): Model {
    const { model: id } = options;
    const program = programOf(options, where, this.#env, this.#dir);
    if (program) return this.#command(program, options);
    if (id === undefined) throw badSetting(where, "it needs a model or a command.");
    if (typeof id !== "string") {
      const name = `${id.provider.split(".")[0]}/${id.modelId}`;
      if (!/^v[234]$/.test(id.specificationVersion))
        throw badSetting(
          where,
          `${name} has version ${id.specificationVersion} of the AI SDK's interface, not 2, 3 or 4.`,
        );
      allowOnly(options, where, name, [...API_OPTIONS, ...(takesCacheMarks(id.provider, id.modelId) ? ["cache"] : [])]);
      return this.#api(name, undefined, options);
    }
    if (id === "offline" || id === "manual") {
      allowOnly(options, where, id, []);
      const generate = id === "offline" ? generateOffline : answeredByHand;
      // The person who answers for the manual model is asked to attach the file.
      const abilities = { callsTools: false, seesPdfs: id === "manual" };
      return { id, kind: id, needsInternet: false, ...abilities, terms: termsOf(id, options), generate };
    }
    const endpoint = endpointOf(id, options, this.#env);
    if (!endpoint) throw this.#unknown(id);
    const api = endpoint.wire === "openai" ? ["api"] : [];
    const cache = takesCacheMarks(endpoint.provider, endpoint.model) ? ["cache"] : [];
    allowOnly(options, where, id, [...API_OPTIONS, "baseUrl", "apiKey", "headers", ...api, ...cache]);
    return this.#api(id, endpoint, options);
  }

  #unknown(id: string): StepwellError {
    const known = [...this.names, ...NAMES, "manual", "offline"];
    const model = /\/(.+)/.exec(id)?.[1];
    const near = didYouMean(id, model ? known.map((name) => name.replace("MODEL", () => model)) : known);
    return unusable(`There is no model "${id}".${near} Use one of: ${known.join(", ")}.`, { unknown: id });
  }

  #command(program: Program, options: ModelOptions): Model {
    const generate: Generate = async (request) => {
      const { generateByCommand } = await import("./commands/generate.js");
      return generateByCommand({ program, options, secrets: this.secrets() }, request);
    };
    const terms = termsOf(program.id, options);
    return {
      id: program.id,
      kind: "cli",
      needsInternet: !options.local,
      callsTools: false,
      seesPdfs: options.pdf === "file",
      terms,
      generate,
    };
  }

  #api(id: string, endpoint: Endpoint | undefined, options: ModelOptions): Model {
    const { scrub } = this;
    const generate = lazily(async () => (await import("./api/generate.js")).connect({ id, endpoint, options, scrub }));
    const local = endpoint?.local ?? options.local;
    const seesPdfs = options.pdf ? options.pdf === "file" : takesPdfs(id);
    return {
      id,
      origin: endpoint && new URL(endpoint.url).origin,
      kind: "api",
      needsInternet: !local,
      callsTools: true,
      seesPdfs,
      terms: termsOf(id, options),
      generate,
    };
  }
}

function lazily(load: () => Promise<Generate>): Generate {
  let loading: Promise<Generate> | undefined;
  return async (request) => {
    loading ??= load();
    return (await loading)(request);
  };
}

const answeredByHand: Generate = async () => {
  throw unusable("The manual model is answered through the review queue, so it works only for a step of a run.");
};
