import { currentScope, type Provenance, type Question, type Reply, type Scope, type Task } from "../../engine/index.js";
import type { Notice } from "../contracts/index.js";
import { type Decision, steer } from "../state/decisions.js";
import type { CheckResult, Feedback, KeptEdit, Origin } from "../state/job.js";
import type { WithStandIn } from "../state/ledger.js";
import type { OpenWorkspace } from "../state/location.js";
import type { Sources } from "../sync/sources.js";

/** The schema of an answer that is text, and is not blank. */
export const SOME_TEXT = { type: "string", pattern: "\\S" };

export function scope(): Scope {
  return currentScope("A workspace's stage");
}

/** Gives the calls of `work` a scope of their own. */
export function within<T>(name: string, work: () => Promise<T>): Promise<T> {
  return scope().nest(name).enter(work);
}

/** A cheap step inside a stage, which is done again without a question if its arguments change. */
export function chore<T>(
  name: string,
  args: Record<string, unknown>,
  body: (task: Task) => T | Promise<T>,
): Promise<T> {
  return scope().call({ kind: "step", mode: "work", name, args, onChange: "redo", pure: true, body });
}

/** A review that is a step of its own. */
export function question(kind: string, key: string, args: Record<string, unknown>, asked: Question): Promise<Reply> {
  return scope().call({
    kind,
    mode: "review",
    name: kind,
    key,
    args,
    body: (task) => task.ask(asked) as Promise<Reply>,
  });
}

/** Goes no further until the run is changed. It holds no worker meanwhile. */
export function pause(): Promise<never> {
  return scope().call<never>({
    kind: "pause",
    mode: "signal",
    name: "pause",
    args: {},
    async body(task) {
      for (;;) await task.receive("pause");
    },
  });
}

/**
 * Carries out an answer that changes the run itself, which then replays. The run does this, and no surface, so an
 * answer has the same effect from wherever it comes. `at` tells it from the run's other decisions.
 */
export async function carryOut(
  workspace: OpenWorkspace,
  reply: Provenance & { at: number | string },
  decide: Decision,
  first?: (runId: string) => Promise<void>,
): Promise<never> {
  const { by, channel, messageId, at } = reply;
  await scope().call({
    kind: "decision",
    mode: "work",
    name: "decision",
    key: String(at),
    args: {},
    hiddenInputs: true,
    async body({ run }) {
      await first?.(run.id);
      await steer(workspace.engine, run.id, decide, { by, channel, messageId });
    },
  });
  return pause();
}

/** What one call of a stage with `each` gave. */
export interface ItemReply {
  text: string;
  checks: CheckResult[];
  consulted: Origin[];
  /** The hashes of the files that it opened with a tool. */
  opened?: Record<string, string>;
  omissions: Notice[];
}

/** What an evaluation takes over from the job that it tries again. */
export interface FromPastJob {
  /** In place of the default model. */
  model: string | undefined;
  /** With `each`: the replies to use again, by the hashes of their requests. */
  replies: Record<string, ItemReply>;
  /** By the number of a checkpoint: what a person was shown there, and what they decided. */
  decided: Record<number, { presented: string; decision: string }>;
}

export interface Making {
  workspace: OpenWorkspace & WithStandIn;
  runId: string;
  sources: Sources;
  feedback: Feedback[];
  /** Where it is to carry edits over. With `each`, more may lie in its last result's segments. */
  edits: KeptEdit[] | undefined;
  /** How often the stage has been reset. */
  resets: number;
  past?: FromPastJob | undefined;
}
