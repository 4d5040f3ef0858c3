/** An AI SDK `tool()` as one of ours. It is read by its shape, which `ai` 6 and 7 share, so `ai` is never loaded. */

import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import { messageOf, StepwellError } from "../errors.js";
import type { JsonSchema } from "../values/json-schema.js";
import { checkOptions, misuse } from "../values/options.js";
import { isRecord } from "../values/plain.js";
import type { Schema } from "../values/schemas.js";
import { toText } from "../values/text.js";
import { defineTool, type Tool, type ToolContext } from "./contract.js";

/** What the AI SDK's `tool()` and `dynamicTool()` give. It has no name of its own. */
export interface AiTool<Args = never, Result = unknown> {
  inputSchema: unknown;
  execute?: ((args: Args, options: never) => AsyncIterable<Result> | PromiseLike<Result> | Result) | undefined;
}

/** The model's call of a tool, as the AI SDK describes it to the tool. */
export interface AiCall {
  toolCallId: string;
  /** The AI SDK's `ModelMessage`s that came before the call. */
  messages: unknown[];
}

/** What the AI SDK's tools can do beyond ours. The tool loop finds it with `aiSideOf`. */
export interface AiSide {
  /** For the provider, beside the name, description and schema. */
  strict: boolean | undefined;
  providerOptions: Record<string, unknown> | undefined;
  /** As its author wrote it. */
  execute: ToolBody;
  /** The tool, told which call of a model it serves. */
  serving(call: AiCall): Tool;
  /** Gives an AI SDK `ToolResultOutput`: what the model is sent in place of the result. */
  toModelOutput: ((call: { toolCallId: string; input: unknown; output: unknown }) => unknown) | undefined;
}

export type ToolBody = (args: never, context: never) => unknown;

type Options = AiCall & { abortSignal: AbortSignal };

interface Fields extends Partial<Omit<AiSide, "serving" | "execute">> {
  type?: string;
  title?: string;
  description?: string | ((options: object) => string);
  inputSchema: unknown;
  outputSchema?: unknown;
  contextSchema?: unknown;
  inputExamples?: { input: unknown }[];
  metadata?: { stepwell?: { once?: boolean; tags?: string[] } };
  needsApproval?: boolean | ((args: unknown, call: AiCall) => unknown);
  onInputStart?(options: Options): unknown;
  onInputAvailable?(options: Options & { input: unknown }): unknown;
  execute?(args: unknown, options: Options): unknown;
}

/** What `jsonSchema()` and `zodSchema()` give. */
interface AiSchema {
  jsonSchema: unknown;
  validate?(value: unknown): PromiseLike<{ success: true; value: unknown } | { success: false; error: unknown }>;
}

const AI_SCHEMA = Symbol.for("vercel.ai.schema");
const AI_SIDE = Symbol.for("stepwell.ai-tool");

/** An agent and its profile may both list a tool, and a replay lists it again. */
const converted = new WeakMap<AiTool, Map<string, Tool>>();

export function isAiTool(value: unknown): value is AiTool {
  return isRecord(value) && "inputSchema" in value;
}

/** For an AI SDK tool that is marked `once`, and that the AI SDK can run by itself. */
export function runsOnlyOnce(given: unknown): boolean {
  const fields = given as Partial<Fields> | null | undefined;
  return Boolean(fields?.execute && fields.metadata?.stepwell?.once);
}

export function aiSideOf(tool: object): AiSide | undefined {
  return (tool as { [AI_SIDE]?: AiSide })[AI_SIDE];
}

/** The function that the tool's author wrote, whose source shows which variables it uses. */
export function bodyOf(tool: Tool): ToolBody {
  return aiSideOf(tool)?.execute ?? tool.run;
}

/** The same object for the same tool and name. Throws `bad_usage` for a tool that Stepwell cannot run. */
export function fromAiTool(name: string, given: AiTool): Tool {
  const byName = converted.get(given) ?? new Map<string, Tool>();
  const tool = byName.get(name) ?? convert(name, given as Fields);
  converted.set(given, byName.set(name, tool));
  return tool;
}

function convert(name: string, fields: Fields): Tool {
  const what = `The AI SDK tool "${name}"`;
  const { type, needsApproval = false, outputSchema, strict, providerOptions, toModelOutput } = fields;
  if (type === "provider") throw misuse(what, "a provider's own tools are not supported. Use one made by tool().");
  if (typeof fields.execute !== "function")
    throw misuse(what, 'it needs an execute function. To put a question to a person, use the tool "ask_human".');
  if (fields.contextSchema !== undefined)
    throw misuse(what, "it has a contextSchema, and an agent has no context to give it. Close over what it needs.");
  const marks = fields.metadata?.stepwell ?? {};
  checkOptions(`${what}: metadata.stepwell`, marks, ["once", "tags"]);
  const behaviour = (call?: AiCall) => ({
    approval:
      typeof needsApproval === "function"
        ? async (args: unknown) => Boolean(await needsApproval(args, call ?? { toolCallId: name, messages: [] }))
        : needsApproval,
    run: (args: unknown, { idempotencyKey, signal }: ToolContext) =>
      execute(fields, args, { toolCallId: idempotencyKey, messages: [], ...call, abortSignal: signal }),
  });
  const tool = defineTool({
    ...marks,
    ...behaviour(),
    name,
    description: descriptionOf(name, fields),
    input: schemaOf(fields.inputSchema, `${what}: inputSchema`) as StandardSchemaV1,
    output: outputSchema === undefined ? undefined : (schemaOf(outputSchema, `${what}: outputSchema`) as JsonSchema),
  });
  const side: AiSide = {
    execute: fields.execute,
    strict,
    providerOptions,
    toModelOutput,
    serving: (call) => ({ ...tool, ...behaviour(call) }),
  };
  return Object.assign(tool, { [AI_SIDE]: side });
}

/** A tool that yields its progress has its last value as its result. */
async function execute(fields: Fields, args: unknown, options: Options): Promise<unknown> {
  await fields.onInputStart?.(options);
  await fields.onInputAvailable?.({ ...options, input: args });
  const result = await fields.execute?.(args, options);
  if (!isRecord(result) || !(Symbol.asyncIterator in result)) return result;
  let last: unknown;
  for await (last of result as AsyncIterable<unknown>) options.abortSignal.throwIfAborted();
  return last;
}

/** Few providers take examples apart, so every model gets them in the description. */
function descriptionOf(name: string, { description, title, inputExamples = [] }: Fields): string {
  const text = (typeof description === "function" ? description({}) : description)?.trim() || title || name;
  if (inputExamples.length === 0) return text;
  return `${text}\n\nExamples of input:\n${inputExamples.map(({ input }) => toText(input)).join("\n")}`;
}

function schemaOf(given: unknown, what: string): Schema | undefined {
  const isLazy = typeof given === "function" && !("~standard" in given);
  const schema: unknown = isLazy ? given() : given;
  if (!isRecord(schema) || !(AI_SCHEMA in schema)) return schema as Schema | undefined;
  const { jsonSchema, validate } = schema as unknown as AiSchema;
  if (!isRecord(jsonSchema) || typeof jsonSchema.then === "function")
    throw new StepwellError("bad_usage", `${what} must have its JSON Schema at hand. Await it before jsonSchema().`);
  if (!validate) return jsonSchema;
  const standard: StandardSchemaV1 & StandardJSONSchemaV1 = {
    "~standard": {
      version: 1,
      vendor: "ai",
      jsonSchema: { input: () => jsonSchema, output: () => jsonSchema },
      async validate(value) {
        const result = await validate(value);
        return result.success ? { value: result.value } : { issues: issuesIn(result.error) };
      },
    },
  };
  return standard;
}

function issuesIn(error: unknown): readonly StandardSchemaV1.Issue[] {
  return isRecord(error) && Array.isArray(error.issues) ? error.issues : [{ message: messageOf(error) }];
}
