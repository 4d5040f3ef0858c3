/** Turns the AI SDK's call options into a request, which is the form that policies read and that every model takes. */

import type {
  LanguageModelV3CallOptions,
  LanguageModelV3FilePart,
  LanguageModelV3Message,
  SharedV3Warning,
} from "@ai-sdk/provider";
import { StepwellError } from "../errors.js";
import { fromResultOutput } from "../models/ai-messages.js";
import type {
  AssistantPart,
  CallSettings,
  Message,
  Model,
  ModelFile,
  ModelRequest,
  ProviderData,
  ToolSpec,
} from "../models/contract.js";
import { decodeUnicode } from "../system/text.js";
import type { JsonSchema } from "../values/json-schema.js";
import { isRecord } from "../values/plain.js";

type Content<Role> = Extract<LanguageModelV3Message, { role: Role }>["content"];
export type Unsupported = Extract<SharedV3Warning, { type: "unsupported" }>;

/** `warnings` name what was given and cannot be passed on. What would change the call's meaning is refused instead. */
export function readCall(
  options: LanguageModelV3CallOptions,
  model: Model,
): { request: ModelRequest; warnings: Unsupported[] } {
  const { prompt, tools, responseFormat, abortSignal, includeRawChunks, ...rest } = options;
  if (tools?.length && !model.callsTools) throw unsupported(`${model.id} cannot call tools. Choose another model.`);
  const settings = settingsOf(rest);
  const system = prompt.flatMap((message) => (message.role === "system" ? message.content : []));
  const request: ModelRequest = {
    system: system.join("\n\n") || undefined,
    messages: prompt.flatMap(messageOf),
    tools: tools?.map(specOf),
    schema: schemaOf(responseFormat),
    signal: abortSignal,
    settings,
  };
  const features = [
    // The AI SDK always sets a header, its user agent.
    ...(model.kind === "api" ? [] : Object.keys(settings).filter((name) => name !== "headers")),
    ...(includeRawChunks ? ["includeRawChunks"] : []),
    ...(prompt.some(hasLostOptions) ? ["the providerOptions of a message"] : []),
    ...(tools?.some((tool) => tool.type === "function" && tool.inputExamples) ? ["inputExamples"] : []),
  ];
  return { request, warnings: features.map((feature) => ({ type: "unsupported", feature })) };
}

/** Without those that ask for nothing. */
function settingsOf(given: CallSettings): CallSettings {
  const { toolChoice, reasoning } = given;
  const all = {
    ...given,
    toolChoice: toolChoice?.type === "auto" ? undefined : toolChoice,
    reasoning: reasoning === "provider-default" ? undefined : reasoning,
  };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
}

function schemaOf(format: LanguageModelV3CallOptions["responseFormat"]): JsonSchema | undefined {
  if (format?.type !== "json") return undefined;
  const { schema, name, description } = format;
  return { ...(schema as JsonSchema), ...(name && { title: name }), ...(description && { description }) };
}

function specOf(tool: NonNullable<LanguageModelV3CallOptions["tools"]>[number]): ToolSpec {
  if (tool.type !== "function")
    throw unsupported(`The tool "${tool.name}" is a provider's own, which no policy can see.`);
  const { name, description, inputSchema, strict, providerOptions } = tool;
  return { name, description, input: inputSchema as JsonSchema, strict, providerData: providerOptions as ProviderData };
}

function messageOf(message: LanguageModelV3Message): Message[] {
  if (message.role === "system") return [];
  if (message.role === "user") return [userMessageOf(message.content)];
  if (message.role === "assistant") return [{ role: "assistant", parts: reasoningFirst(message.content.map(partOf)) }];
  const results = message.content.flatMap((part) =>
    part.type === "tool-result" ? { id: part.toolCallId, name: part.toolName, ...fromResultOutput(part.output) } : [],
  );
  return results.length > 0 ? [{ role: "tool", results }] : [];
}

/** A text file becomes text, which every model takes and a privacy policy can scan. */
function userMessageOf(content: Content<"user">): Message {
  const parts = content.map((part) => (part.type === "text" ? part.text : fileOf(part)));
  const files = parts.filter((part) => typeof part !== "string");
  const text = parts.filter((part) => typeof part === "string").join("\n\n");
  return { role: "user", text, files: files.length > 0 ? files : undefined };
}

function fileOf({ data, mediaType, filename }: LanguageModelV3FilePart): ModelFile | string {
  if (typeof data === "string" || data instanceof Uint8Array) {
    if (!mediaType.startsWith("text/")) return { data, mediaType, name: filename };
    return decodeUnicode(typeof data === "string" ? Buffer.from(data, "base64") : data, filename ?? "A text file");
  }
  // `ai` 7 passes on a file that is given as text in the form of its own interface.
  const tagged: unknown = data;
  if (isRecord(tagged) && typeof tagged.text === "string") return tagged.text;
  throw unsupported(`The file ${filename ?? "in the prompt"} must be given by its contents, not by a reference.`);
}

function partOf(part: Content<"assistant">[number]): AssistantPart {
  const providerData = part.providerOptions as ProviderData | undefined;
  if (part.type === "text" || part.type === "reasoning") return { type: part.type, text: part.text, providerData };
  if (part.type === "tool-call" && !part.providerExecuted)
    return { type: "tool-call", id: part.toolCallId, name: part.toolName, input: part.input, providerData };
  throw unsupported("An assistant's message may hold only text, reasoning and calls of your own tools.");
}

/** A streamed reply gives its reasoning after its text, and providers want it back in front. */
function reasoningFirst(parts: AssistantPart[]): AssistantPart[] {
  if (parts[0]?.type === "reasoning") return parts;
  return parts.toSorted((one, other) => Number(other.type === "reasoning") - Number(one.type === "reasoning"));
}

/** Only the parts of an assistant's message keep theirs. The AI SDK copies a call's to its result. */
function hasLostOptions(message: LanguageModelV3Message): boolean {
  const parts = message.role === "user" ? message.content : [];
  return [message, ...parts].some(({ providerOptions }) => providerOptions !== undefined);
}

function unsupported(problem: string): StepwellError {
  return new StepwellError("model_unsupported", `languageModel(): ${problem}`, { retryable: false });
}
