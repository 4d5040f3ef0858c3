/** What the tool loop is given, and what it gives. */

import type { Omission } from "../door/documents.js";
import type { Locate } from "../door/guard.js";
import type { AgentLimits } from "../door/profiles.js";
import type { Services } from "../door/services.js";
import type { Call, Retry, Task } from "../engine/index.js";
import type { Model, ModelFile, ToolSpec } from "../models/contract.js";
import type { Tool } from "../tools/contract.js";
import type { Schema } from "../values/schemas.js";
import type { ThreadTurn } from "./threads/thread.js";

/** The result of an agent without `returns`. As a JSON Schema, it would load the validator. */
export const TEXT: Schema = {
  "~standard": {
    version: 1,
    vendor: "stepwell",
    validate: (value: unknown) => (typeof value === "string" ? { value } : { issues: [{ message: "must be text" }] }),
  },
};

/** Something that a model calls as a tool, but that is workflow code: it makes calls of its own, such as a review. */
export interface Action extends ToolSpec {
  /** Gets checked arguments, and a key that is unique within the loop. What it throws goes back to the model. */
  perform(args: never, key: string): Promise<unknown>;
  /** Whether it may overlap with the other calls of its turn. */
  overlaps?: boolean | undefined;
}

export interface LoopOptions {
  /** The agent's name, for messages and for stand-ins in tests. */
  name: string;
  /** Follows the profile's instructions. */
  system?: string | undefined;
  /** The first message, word for word. */
  prompt: string;
  files?: readonly ModelFile[] | undefined;
  /** What the `offline` model summarises. The prompt must already hold it. */
  input?: unknown;
  returns?: Schema | undefined;
  /** In place of the profile's, or else the default. */
  model?: string | undefined;
  profile?: string | undefined;
  /** Beside the profile's. */
  tools?: readonly (Tool | Action | string)[] | undefined;
  /** For a model that cannot call tools: what to send instead, with no tools. Without it, such a model is refused. */
  withoutTools?: ((model: Model) => { system?: string | undefined; prompt?: string | undefined }) | undefined;
  /**
   * For an agent CLI, in its turn's body: makes a folder, awaits `work` with it, and gives what was left there.
   * That is recorded with the turn, and comes back as `left`.
   */
  inFolder?: ((task: Task, work: (folder: string) => Promise<void>) => Promise<unknown>) | undefined;
  /** Workflow code, told of each tool call that succeeded, on every replay too. */
  onResult?: ((call: { name: string; args: unknown; result: unknown }) => unknown) | undefined;
  /** Workflow code, shown each final answer. Text that it gives is sent to the model, and the loop goes on. */
  objection?: ((answer: Answer) => string | undefined | Promise<string | undefined>) | undefined;
  /** Says which file a part of the prompt came from, for a policy's error. */
  locate?: Locate | undefined;
  limits?: AgentLimits | undefined;
  /** For each turn. By default, passing faults are retried. */
  retry?: Retry | undefined;
  /** For each attempt at a turn or a tool call. */
  timeoutMs?: number | undefined;
  mockOutput?: unknown;
  /** What a stand-in is told of the call, beside the name. */
  declared?: Record<string, unknown> | undefined;
  /** True where the enclosing group's own arguments hold all of the above, so the first turn's need not. */
  covered?: boolean | undefined;
  /** For a request that is sent again: the profile's instructions, and the tools' descriptions, as they were. */
  recorded?: { instructions: string | undefined; specs: readonly ToolSpec[] } | undefined;
  /** For a call in a thread. It needs `covered`. */
  turnOfThread?: ThreadTurn | undefined;
}

export interface Answer {
  /** Text, or a value that fits `returns`. */
  output: unknown;
  /** The id of the model that gave it. */
  model: string;
  /** Set where `withoutTools` was used. */
  withoutTools?: true | undefined;
  left?: unknown;
  /** What the files that were sent as text lost. */
  omissions?: Omission[] | undefined;
}

type Declared = Pick<LoopOptions, "prompt" | "input" | "files" | "returns" | "model" | "profile" | "tools">;

export type AgentRequest = Declared &
  Pick<LoopOptions, "name" | "limits" | "retry" | "timeoutMs" | "mockOutput"> &
  Pick<Call, "key" | "onChange">;

/** Makes the call of an agent. Delegation is handed it, since a delegate is an agent too. */
export type AgentCall = (services: Services, request: AgentRequest) => Call;
