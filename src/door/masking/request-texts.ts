/** Goes through all the texts that a model is sent, and fits schemas to replies that hold placeholders. */
import type { AssistantPart, CallSettings, Message, ModelRequest } from "../../models/contract.js";
import { PLACEHOLDER } from "../../pii/detect.js";
import { type Change, mapTexts } from "../../pii/texts.js";
import { mapSchemas } from "../../values/dialects.js";
import type { JsonSchema } from "../../values/json-schema.js";
import { isRecord } from "../../values/plain.js";

/** Whether a reasoning part is as a model wrote it. It then holds placeholders already, and its signature forbids a change. */
export type IsModelsOwn = (reasoning: string) => boolean;

const VALUES = new Set(["enum", "const", "default", "examples"]);
const FIELD_NAMES = new Set(["properties", "dependentSchemas", "dependencies", "dependentRequired"]);
const STRUCTURE =
  /^(?:type|format|\$schema|\$ref|\$id|\$defs|definitions|patternProperties|(?:all|any|one)Of|not|if|then|else|contains|propertyNames|\w*[iI]tems|\w+Properties)$/;
/** A placeholder meets none of these. A server that enforces them would have the model make up a value that does. */
const TEXT_RULES = ["format", "pattern", "minLength", "maxLength"];

/** A copy with each text changed, but for `input` and `name`. Ids, signatures, tools' names and headers stay as they are. */
export function mapRequest(request: ModelRequest, change: Change, isModelsOwn: IsModelsOwn): ModelRequest {
  const { system, messages, tools, schema, settings } = request;
  const each = <T>(value: T): T => mapTexts(value, change) as T;
  const partOf = (part: AssistantPart): AssistantPart => {
    if (part.type === "tool-call") return { ...part, input: each(part.input) };
    return part.type === "reasoning" && isModelsOwn(part.text) ? part : { ...part, text: each(part.text) };
  };
  const messageOf = (message: Message): Message => {
    if (message.role === "assistant") return { ...message, parts: message.parts.map(partOf) };
    if (message.role === "tool")
      return { ...message, results: message.results.map((result) => ({ ...result, output: each(result.output) })) };
    const text = each(message.text);
    return { ...message, text, files: message.files?.map((file) => ({ ...file, name: each(file.name) })) };
  };
  const settingsOf = ({ stopSequences, providerOptions, ...rest }: CallSettings): CallSettings => ({
    ...rest,
    ...(stopSequences && { stopSequences: each(stopSequences) }),
    ...(providerOptions && { providerOptions: each(providerOptions) }),
  });
  return {
    ...request,
    messages: messages.map(messageOf),
    system: each(system),
    tools: tools?.map((tool) => ({ ...tool, description: each(tool.description), input: mapSchema(tool.input, each) })),
    schema: schema && mapSchema(schema, each),
    settings: settings && settingsOf(settings),
  };
}

/**
 * A chat's history may hold reasoning from another run, whose placeholders would mean other people here. Providers
 * refuse reasoning that was changed, and do without that of earlier turns.
 */
export function withoutForeignReasoning(request: ModelRequest, isModelsOwn: IsModelsOwn): ModelRequest {
  const isKept = (part: AssistantPart): boolean =>
    part.type !== "reasoning" || isModelsOwn(part.text) || part.text.search(PLACEHOLDER) < 0;
  const messages = request.messages.flatMap((message): Message[] => {
    if (message.role !== "assistant" || message.parts.every(isKept)) return [message];
    const parts = message.parts.filter(isKept);
    return parts.length > 0 ? [{ ...message, parts }] : [];
  });
  return { ...request, messages };
}

/** Changes words, values and the names of fields, and leaves keywords and bounds alone. */
function mapSchema(schema: JsonSchema, each: <T>(value: T) => T): JsonSchema {
  const changed = (keyword: string, value: unknown): unknown => {
    if (FIELD_NAMES.has(keyword) && isRecord(value))
      return Object.fromEntries(
        Object.entries(value).map(([name, inner]) => [each(name), Array.isArray(inner) ? each(inner) : inner]),
      );
    return STRUCTURE.test(keyword) || (typeof value === "number" && !VALUES.has(keyword)) ? value : each(value);
  };
  return mapSchemas(schema, (node) =>
    Object.fromEntries(Object.entries(node).map(([keyword, value]) => [keyword, changed(keyword, value)])),
  );
}

/** The rules for texts become words in the description. The reply is held to the real schema once its values are back. */
export function withLooseSchemas(request: ModelRequest): ModelRequest {
  const { schema, tools } = request;
  return {
    ...request,
    schema: schema && mapSchemas(schema, loosened),
    tools: tools?.map((tool) => ({ ...tool, input: mapSchemas(tool.input, loosened) })),
  };
}

function loosened(node: Record<string, unknown>): JsonSchema {
  const isText = [node.type ?? "string"].flat().includes("string");
  const rules = isText ? TEXT_RULES.filter((rule) => rule in node) : [];
  if (rules.length === 0) return node;
  // The pattern that goes with a format says no more than its name, at great length.
  const said = rules.filter((rule) => rule !== "pattern" || !rules.includes("format"));
  const words = `A placeholder, or else text with ${said.map((rule) => `${rule} ${node[rule]}`).join(", ")}`;
  for (const rule of rules) delete node[rule];
  return { ...node, description: [node.description, words].filter(Boolean).join("\n") };
}
