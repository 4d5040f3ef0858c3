/** How users name and describe their models, and the check of what they wrote. */
import { badSetting, COUNT, checkSetting, isText, type Rule, SWITCH, TEXT } from "../system/rules.js";
import { isRecord } from "../values/plain.js";
import type { ModelTerms, Price, ProviderData } from "./contract.js";
import { withCachePrices } from "./prices.js";

/** A language model from any AI SDK provider package, such as `mistral("mistral-large-latest")`. */
interface AiSdkModel {
  readonly specificationVersion: string;
  readonly provider: string;
  readonly modelId: string;
}

interface ApiOptions extends ModelTerms {
  /** Such as `openai/gpt-5`. It may be left out where the entry's own name is one. */
  model?: string | AiSdkModel | undefined;
  baseUrl?: string | undefined;
  apiKey?: string | undefined;
  headers?: Record<string, string> | undefined;
  maxOutputTokens?: number | undefined;
  temperature?: number | undefined;
  /** For `openai/...`. The default is the Responses API at OpenAI's own address, and chat completions at any other. */
  api?: "responses" | "chat" | undefined;
  /** For Anthropic's models: false sends no marks for the prompt cache. */
  cache?: boolean | undefined;
  /** Passed to the AI SDK as they are. */
  providerOptions?: ProviderData | undefined;
  /** How a PDF is sent. The default is "file" for providers that are known to take PDFs, and "text" for others. */
  pdf?: "file" | "text" | undefined;
  /** Says whether it stays on your own network, where its address does not show that. */
  local?: boolean | undefined;
}

interface CommandOptions extends ModelTerms {
  /**
   * A program and its arguments, run with no shell. `{model}` stands for `model`, and `{prompt}` for the prompt, which
   * otherwise goes to standard input. Without a command, `model` is `cli/...`.
   */
  command?: readonly string[] | undefined;
  model?: string | undefined;
  /** What `command` reads on standard input: the prompt, or a JSON request, to which it prints `{ "output": ... }`. */
  stdin?: "prompt" | "json" | undefined;
  /** More arguments for `cli/claude`, `cli/codex` or `cli/gemini`. */
  args?: readonly string[] | undefined;
  env?: Record<string, string> | undefined;
  /** The default is 30 minutes. */
  timeoutMs?: number | undefined;
  /** The default is 16 MB. */
  maxOutputBytes?: number | undefined;
  /** How a PDF is given. The default is "text". */
  pdf?: "file" | "text" | undefined;
  local?: boolean | undefined;
}

export type ModelChoice = string | AiSdkModel | ApiOptions | CommandOptions;

export interface ModelSettings {
  /** The default model. Without it, `STEPWELL_MODEL` names one. */
  model?: ModelChoice | undefined;
  /** Models by names of your own. */
  models?: Readonly<Record<string, ModelChoice>> | undefined;
}

export type ModelOptions = Omit<CommandOptions, "model"> & ApiOptions;

const isAmount = (value: unknown): boolean => typeof value === "number" && Number.isFinite(value) && value >= 0;
const isWords = (value: unknown): value is string[] =>
  Array.isArray(value) && value.every((word) => typeof word === "string");

const AMOUNT: Rule = [isAmount, "a number, 0 or more"];
const PRICE_RULES: Record<keyof Price, Rule> = {
  input: AMOUNT,
  output: AMOUNT,
  cachedInput: AMOUNT,
  cacheWrite: AMOUNT,
};
const TEXTS: Rule = [(value) => isRecord(value) && isWords(Object.values(value)), "an object whose values are text"];

const RULES: Record<keyof ModelOptions, Rule> = {
  model: [(value) => isText(value) || isAiSdkModel(value), "a model's name or an AI SDK language model"],
  baseUrl: TEXT,
  apiKey: TEXT,
  headers: TEXTS,
  api: [(value) => value === "responses" || value === "chat", '"responses" or "chat"'],
  maxOutputTokens: COUNT,
  contextTokens: COUNT,
  temperature: AMOUNT,
  providerOptions: [(value) => isRecord(value) && Object.values(value).every(isRecord), "an object for each provider"],
  cache: SWITCH,
  pdf: [(value) => value === "file" || value === "text", '"file" or "text"'],
  local: SWITCH,
  command: [(value) => isWords(value) && isText(value[0]), 'a list, as in ["llm", "-m", "{model}"]'],
  stdin: [(value) => value === "prompt" || value === "json", '"prompt" or "json"'],
  args: [isWords, "a list of arguments"],
  env: TEXTS,
  timeoutMs: COUNT,
  silenceMs: COUNT,
  maxOutputBytes: COUNT,
  price: [(value) => isRecord(value) && isAmount(value.input) && isAmount(value.output), "{ input, output }"],
  concurrency: COUNT,
  requestsPerMinute: [(value) => isAmount(value) && value !== 0, "a number above zero"],
};

function isAiSdkModel(value: unknown): value is AiSdkModel {
  return isRecord(value) && typeof value.doStream === "function" && typeof value.modelId === "string";
}

/** Any way of giving a model, as checked options. A message never quotes a value, which could be a key. */
export function optionsOf(choice: unknown, where: string): ModelOptions {
  if (typeof choice === "string" || isAiSdkModel(choice)) return { model: choice };
  if (!isRecord(choice))
    throw badSetting(where, 'it must be a name such as "openai/gpt-5", an AI SDK language model, or options.');
  const options: ModelOptions = checkSetting(where, choice, RULES);
  if (options.price) checkSetting(`${where}.price`, options.price, PRICE_RULES);
  return options;
}

/** Refuses the options that this kind of model would ignore. */
export function allowOnly(options: ModelOptions, where: string, id: string, known: readonly string[]): void {
  const allowed = ["model", "price", "concurrency", "requestsPerMinute", "contextTokens", ...known];
  const extra = Object.keys(options).find((name) => !allowed.includes(name));
  if (extra) throw badSetting(where, `${extra} does not apply to ${id}, which takes: ${allowed.join(", ")}.`);
}

export function termsOf(id: string, options: ModelOptions): ModelTerms {
  const { concurrency, requestsPerMinute, maxOutputTokens, contextTokens, silenceMs } = options;
  const price = options.price && withCachePrices(id, options.price, options.providerOptions);
  return { price, concurrency, requestsPerMinute, maxOutputTokens, contextTokens, silenceMs };
}
