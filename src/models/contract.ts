/** What a model is to the layers above: one function that does one turn. Everything here is a recordable value. */
import type { JsonSchema } from "../values/json-schema.js";

export type Json = null | string | number | boolean | Json[] | { [name: string]: Json | undefined };

/** A provider's own fields, by provider: options on the way out, and signatures that must be sent back unchanged. */
export type ProviderData = Record<string, Record<string, Json | undefined>>;

/** Text in `data` is base64 or a `data:` URL. Past the door, a file is an image or a PDF. */
export interface ModelFile {
  data: Uint8Array | string;
  mediaType: string;
  name?: string | undefined;
  /** For a text file that is not UTF-8. */
  encoding?: string | undefined;
}

export interface ToolSpec {
  name: string;
  description?: string | undefined;
  input: JsonSchema;
  /** Asks the provider to hold the arguments to the schema. */
  strict?: boolean | undefined;
  providerData?: ProviderData | undefined;
}

export interface ToolCall {
  id: string;
  name: string;
  /** Not yet checked against the tool's schema. The tool may not even exist. */
  input: unknown;
  /** Set where the arguments were not JSON. It should go back to the model as the call's error. */
  problem?: string | undefined;
}

export interface ToolResult {
  id: string;
  name: string;
  /** Text, or a JSON value. */
  output: unknown;
  isError?: boolean | undefined;
}

export type AssistantPart =
  | { type: "text"; text: string; providerData?: ProviderData | undefined }
  | { type: "reasoning"; text: string; providerData?: ProviderData | undefined }
  | { type: "tool-call"; id: string; name: string; input: unknown; providerData?: ProviderData | undefined };

interface UserMessage {
  role: "user";
  text: string;
  files?: readonly ModelFile[] | undefined;
}

export interface AssistantMessage {
  role: "assistant";
  parts: readonly AssistantPart[];
}

interface ToolMessage {
  role: "tool";
  results: readonly ToolResult[];
}

export type Message = UserMessage | AssistantMessage | ToolMessage;

/** For one call of a model behind an API, in place of the model's own. The names and meanings are the AI SDK's. */
export interface CallSettings {
  maxOutputTokens?: number | undefined;
  temperature?: number | undefined;
  topP?: number | undefined;
  topK?: number | undefined;
  presencePenalty?: number | undefined;
  frequencyPenalty?: number | undefined;
  stopSequences?: string[] | undefined;
  seed?: number | undefined;
  toolChoice?: { type: "auto" | "none" | "required" } | { type: "tool"; toolName: string } | undefined;
  /** Only version 4 of the AI SDK's interface has it. */
  reasoning?: string | undefined;
  headers?: Record<string, string | undefined> | undefined;
  providerOptions?: ProviderData | undefined;
}

export interface ModelRequest {
  system?: string | undefined;
  messages: readonly Message[];
  tools?: readonly ToolSpec[] | undefined;
  /** Asks for JSON of this shape. The reply is still text: `typedTurn` reads and checks it. */
  schema?: JsonSchema | undefined;
  settings?: CallSettings | undefined;
  /** The step's name, for a command that takes a JSON request. */
  name?: string | undefined;
  /** The step's input as it was given. `offline` summarises it. */
  input?: unknown;
  /** A folder in which an agent CLI works and may write. Without one it gets an empty folder and may not write. */
  folder?: string | undefined;
  signal?: AbortSignal | undefined;
  /** Told of the reply's text as it comes. */
  onText?: ((text: string) => void) | undefined;
  /** Told whenever a model behind an API sends anything, be it reasoning or a keep-alive. */
  onHeard?: (() => void) | undefined;
}

export interface ModelUsage {
  /** With those of the prompt cache. */
  inputTokens: number;
  outputTokens: number;
  /** The input tokens that were read from the provider's prompt cache, and those that were written to it. */
  cachedTokens?: number | undefined;
  cacheWriteTokens?: number | undefined;
  /** Only where the model itself reports one, in US dollars. */
  cost?: number | undefined;
}

export interface ModelReply {
  /** Without reasoning. It is empty only beside tool calls, or from an agent CLI that was given a folder. */
  text: string;
  toolCalls: ToolCall[];
  /** For the next turn's `messages`. It keeps reasoning blocks and signatures. */
  message: AssistantMessage;
  usage: ModelUsage;
  /** To be shown on the step. */
  warnings: string[];
}

/**
 * Does one turn and retries nothing. It throws a `StepwellError` that says whether it is `retryable`, and perhaps
 * `retryAfterMs`. Its `details` may hold `partialText`, `usage` and the HTTP `status`. When the signal is aborted,
 * it throws the signal's reason.
 */
export type Generate = (request: ModelRequest) => Promise<ModelReply>;

/** `manual` has no `generate` that works: a person answers, through the engine. */
type ModelKind = "api" | "cli" | "offline" | "manual";

/** For a million tokens. */
export interface Price {
  input: number;
  output: number;
  /** For input that is read from the provider's prompt cache. The default is its maker's share of `input`, if known. */
  cachedInput?: number | undefined;
  /** For input that is written to that cache. */
  cacheWrite?: number | undefined;
}

/** For a model whose `contextTokens` is not set. One that has less says so when it is called. */
export const USUAL_CONTEXT = 128_000;

/** What the door applies to a model. */
export interface ModelTerms {
  price?: Price | undefined;
  /** Calls at once, across all workers. */
  concurrency?: number | undefined;
  /** Across all workers. */
  requestsPerMinute?: number | undefined;
  maxOutputTokens?: number | undefined;
  /** The size of its context. A thread is summarised as it nears that. The default is 128,000. */
  contextTokens?: number | undefined;
  /** How long a model behind an API may send nothing. The default is 15 minutes, or a longer `timeoutMs` of the step. */
  silenceMs?: number | undefined;
}

export interface Model {
  /** Such as `openai/gpt-5`. A name from the settings gives the id of the model that it stands for. */
  readonly id: string;
  /** The name under which it was found, unless it is written out as the default. Its limits are counted under this and `id`. */
  readonly name?: string | undefined;
  /** The scheme, host and port of its server, where they are known. */
  readonly origin?: string | undefined;
  readonly kind: ModelKind;
  /** False only where it is known to stay on this machine or its private network. */
  readonly needsInternet: boolean;
  readonly callsTools: boolean;
  /** Whether a PDF is sent to it as a file, and not as its text. */
  readonly seesPdfs: boolean;
  readonly terms: ModelTerms;
  readonly generate: Generate;
}

/** A figure that neither has stays absent. */
export function sumUsage(one: ModelUsage, other: Partial<ModelUsage> = {}): ModelUsage {
  const sum = { ...one };
  for (const name of ["inputTokens", "outputTokens", "cachedTokens", "cacheWriteTokens", "cost"] as const)
    if (other[name] !== undefined) sum[name] = (sum[name] ?? 0) + other[name];
  return sum;
}

/** A call may lower its model's limit, and never raise it. */
export function outputLimitOf(
  model: Pick<ModelTerms, "maxOutputTokens">,
  { settings }: ModelRequest,
): number | undefined {
  const limits = [model.maxOutputTokens, settings?.maxOutputTokens].filter((limit) => limit !== undefined);
  return limits.length > 0 ? Math.min(...limits) : undefined;
}

export function textReply(text: string, usage: ModelUsage, warnings: string[] = []): ModelReply {
  return { text, toolCalls: [], message: { role: "assistant", parts: [{ type: "text", text }] }, usage, warnings };
}
