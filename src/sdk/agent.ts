/** `agent`: a model's work, with tools if it is given any. */
import { callAgent, TURN_RETRY } from "../agents/loop.js";
import { mediaTypeFor } from "../documents/index.js";
import { AGENT_LIMITS, type AgentLimits, TOOLS } from "../door/profiles.js";
import type { ModelFile } from "../models/contract.js";
import { type GivenTools, toolList } from "../tools/given.js";
import { checkOptions, misuse } from "../values/options.js";
import { requireJsonSchema, type Schema } from "../values/schemas.js";
import {
  type Accepted,
  checkText,
  type Infer,
  type InferInput,
  inScope,
  type Key,
  WORK_OPTIONS,
  type WorkOptions,
  workOf,
} from "./calls.js";

export interface AgentOptions<Mock = string> extends WorkOptions {
  prompt: string;
  /** The material to work on. It is sent after the prompt: text as it is, anything else as JSON. */
  input?: unknown;
  /** Images, documents and text files. Each needs a `mediaType`, or a `name` whose extension says what it is. */
  files?: readonly (Omit<ModelFile, "mediaType"> & { mediaType?: string | undefined })[] | undefined;
  /** Calls with one thread in a run share a conversation, earlier tool calls included. */
  thread?: Key | undefined;
  /** In place of the profile's, or else the default. */
  model?: string | undefined;
  profile?: string | undefined;
  /** Beside the profile's: tools, their names, the names of MCP servers, `"ask_human"`, and AI SDK tools as `{ weather }`. */
  tools?: GivenTools | undefined;
  /** In place of the profile's. */
  limits?: AgentLimits | undefined;
  /** The result under `--mock` and in `testEngine`. It is never used otherwise. */
  mockOutput?: Mock | undefined;
}

const OPTIONS = [
  ...WORK_OPTIONS,
  "prompt",
  "input",
  "files",
  "returns",
  "thread",
  "model",
  "profile",
  "tools",
  "limits",
  "mockOutput",
];

export function agent<S extends Schema>(
  name: string,
  options: AgentOptions<NoInfer<InferInput<S>>> & { returns: S },
): Promise<Infer<S>>;
export function agent(name: string, options: AgentOptions): Promise<string>;
export function agent<S extends Schema | undefined = undefined>(
  name: string,
  options: AgentOptions<Accepted<S, string>> & { returns?: S },
): Promise<unknown>;
export function agent(name: string, options: AgentOptions<unknown> & { returns?: Schema }): Promise<unknown> {
  const what = `agent("${name}")`;
  return inScope(what, (scope) => {
    checkText(what, "its name", name);
    if (options === undefined || typeof options === "string")
      throw misuse(what, 'it takes a name and options, as in agent("draft", { prompt: "Write a brief." }).');
    checkOptions(what, options, OPTIONS);
    const { prompt, model, profile, returns } = options;
    checkText(what, "prompt", prompt);
    if (typeof model === "object")
      throw misuse(
        what,
        "model must be a name. Put an AI SDK model under models in the settings, and give its name here.",
      );
    if (model !== undefined) checkText(what, "model", model);
    if (profile !== undefined) checkText(what, "profile", profile);
    if (returns !== undefined) requireJsonSchema(returns, `${what}: returns`);
    for (const [option, [test, expected]] of [["tools", TOOLS] as const, ["limits", AGENT_LIMITS] as const])
      if (options[option] !== undefined && !test(options[option])) throw misuse(what, `${option} must be ${expected}.`);
    const files = options.files === undefined ? undefined : filesOf(what, options.files);
    const { key, onChange, retry, timeoutMs } = workOf(what, options, TURN_RETRY);
    const tools = toolList(options.tools);
    const request = { ...options, files, tools, name, key, onChange, retry, timeoutMs };
    return callAgent(scope, request, threadOf(what, options.thread));
  });
}

function threadOf(what: string, thread: unknown): string | undefined {
  if (thread === undefined || (typeof thread === "string" && thread.trim() !== "")) return thread;
  if (Number.isFinite(thread)) return String(thread);
  throw misuse(what, "thread must be a name: text that is not empty, or a number.");
}

function filesOf(what: string, files: NonNullable<AgentOptions["files"]>): ModelFile[] {
  if (!Array.isArray(files)) throw misuse(what, "files must be a list of { data, name, mediaType }.");
  return files.map((file, index) => {
    const where = `${what}: files[${index}]`;
    checkOptions(where, file, ["data", "mediaType", "name", "encoding"]);
    if (!(typeof file.data === "string" || file.data instanceof Uint8Array) || file.data.length === 0)
      throw misuse(where, "data must be the file's bytes, or those bytes in base64.");
    for (const field of ["mediaType", "name", "encoding"])
      if (file[field] !== undefined && typeof file[field] !== "string") throw misuse(where, `${field} must be text.`);
    if (!file.mediaType && !file.name) throw misuse(where, 'it needs a name such as "report.docx", or a mediaType.');
    // Browsers and mail give this type to whatever they do not know.
    const isVague = !file.mediaType || file.mediaType === "application/octet-stream";
    return isVague ? { ...file, mediaType: mediaTypeFor(file.name ?? "") } : file;
  });
}
