/** Steps that are never repeated without a person's word. */

import type { JsonSchema } from "../../values/json-schema.js";
import { embedded } from "../../values/schemas.js";
import { leavesOutcomeUnknown } from "../journal/failures.js";
import type { StepRecord } from "../journal/record.js";
import type { RunningAttempt, RunningStep } from "./context.js";
import { isBegunInFork, isDoneBesideFork, tellOriginals } from "./once-in-forks.js";

interface Word {
  action: "run" | "skip";
  value?: unknown;
}

/** The body may begin, because a person says so or because nothing was in doubt. Or else this is the result to record. */
export type Leave = "given" | "unneeded" | { value: unknown };

/** Asks if the step may already have been done. `hasMetFork` says that the last attempt gave way to a fork or an original. */
export async function askBeforeRepeating(attempt: RunningAttempt, hasMetFork: boolean): Promise<Leave> {
  const leave = await askIfInDoubt(attempt, hasMetFork);
  if (typeof leave === "string") await tellOriginals(attempt.owner);
  return leave;
}

/**
 * For a step that has just been written down as begun, with nobody asked. A fork and its original may both have looked
 * before either wrote. Each therefore looks again, and at least one of them sees the other.
 */
export async function meetsFork(owner: RunningStep): Promise<boolean> {
  const { timesBegun, header } = owner.record;
  return timesBegun === 1 && header.why?.reason !== "rerun" && isDoneInForks(owner);
}

function isDoneInForks(owner: RunningStep): Promise<boolean> {
  return owner.pass.db.store.outlast(async () => (await isDoneBesideFork(owner)) || isBegunInFork(owner));
}

async function askIfInDoubt(attempt: RunningAttempt, hasMetFork: boolean): Promise<Leave> {
  const { record, step, pass } = attempt.owner;
  const { history, values } = pass;
  const { doubt, replaces, fp } = record.header;
  const earlier = record.timesBegun === 0 && doubt !== undefined ? history.record(doubt) : undefined;
  // After a restore, no word that the journal holds counts: what it allowed may have been done since.
  const { restores, guardOnce } = history;
  if (!(restores > 0 || record.mayHaveRun || earlier || (await isDoneElsewhere(attempt.owner)))) return "unneeded";
  const isSameCall = earlier?.header.fp === fp;
  const known = isSameCall || earlier?.id === replaces ? earlier?.outcome : undefined;
  const fallback = known && !known.error ? { value: values.unpack(known.output) } : step.call.skipped;
  const { returns, ...args } = attempt.args;
  const kin = pass.run.context.forkOf ? "fork" : (await isBegunInFork(attempt.owner)) ? "original" : undefined;
  const reason =
    hasMetFork && kin ? IN_FORKS[kin](record.key) : reasonFor(record, earlier, guardOnce === "restored", kin);
  const reply = await attempt.ask({
    kind: "once",
    terms: { assignee: attempt.owner.pass.db.team.engineAssignee },
    topic: `once${record.timesBegun}${restores > 0 ? `.${restores}` : ""}`,
    prompt: `${reason} Run it, or skip it as already done?`,
    input: {
      ...args,
      ...lastErrorOf(record),
      ...(earlier && {
        earlier: { step: earlier.key, ...(values.unpack(earlier.header.args) as object), ...lastErrorOf(earlier) },
      }),
    },
    schema: schemaFor(returns as JsonSchema | undefined, fallback !== undefined),
    async accept(answer) {
      const { action, value } = answer as Word;
      if (action === "run") return undefined;
      if (value === undefined && fallback) return fallback;
      return { value: await attempt.acceptEdit(value, fallback?.value, step.call.accept ?? ((given) => given)) };
    },
  });
  if (!reply?.answer) return "given";
  if (earlier && isSameCall && !earlier.replacedBy) attempt.ending = { takes: earlier.id };
  attempt.note({ skipped: true, by: reply.by });
  return reply.answer as { value: unknown };
}

/** Whether another run of the tree, a fork or an original may have done the step. Once a person has answered that, the answer counts. */
async function isDoneElsewhere(owner: RunningStep): Promise<boolean> {
  const { record, pass, live } = owner;
  if (record.timesBegun > 0 || record.header.why?.reason === "rerun") return false;
  const isAnswered = record.reviews?.some((id) => pass.history.reviews.get(id)?.reply) ?? false;
  if (isAnswered || owner.step.call.mayBeRepeat || pass.history.guardOnce !== false) return true;
  return (await isDoneInForks(owner)) || live.relatives.mayHaveDone(owner);
}

function lastErrorOf({ outcome, attempts }: StepRecord): { error?: string } {
  const error = outcome ? outcome.error : attempts?.at(-1)?.error;
  return error ? { error: error.message } : {};
}

/** By what this run is. */
const IN_FORKS = {
  original: (key: string) => `"${key}" must happen only once, and a fork of this run may have done it.`,
  fork: (key: string) =>
    `"${key}" must happen only once. This run is a fork, and the original or another fork may do it too, or have done it.`,
};

function reasonFor(
  record: StepRecord,
  earlier: StepRecord | undefined,
  isRestored: boolean,
  kin: keyof typeof IN_FORKS | undefined,
): string {
  const { key, mayHaveRun, attempts, timesBegun } = record;
  const error = attempts?.length === timesBegun ? attempts.at(-1)?.error : undefined;
  if (mayHaveRun && !error) return `"${key}" was interrupted after it began, and may or may not have taken effect.`;
  if (error && leavesOutcomeUnknown(error)) return `"${key}" began, and may or may not have taken effect.`;
  if (isRestored && !earlier)
    return `"${key}" must happen only once. The database was restored or copied, and it may have been done after the backup was made, or in the copy.`;
  if (error) return `"${key}" must happen only once. It has failed, and the run was not resumed for this step's sake.`;
  if (earlier) return `"${key}" must happen only once, and may be a repeat of the earlier "${earlier.key}".`;
  if (kin) return IN_FORKS[kin](key);
  return `"${key}" must happen only once, and another part of this run may have done it before a change.`;
}

function schemaFor(returns: JsonSchema | undefined, hasFallback: boolean): JsonSchema {
  const schema = {
    type: "object",
    properties: {
      action: { enum: ["run", "skip"] },
      value: { ...embedded(returns), description: "With skip: the result to record." },
    },
    required: ["action"],
    additionalProperties: false,
  };
  if (!returns || hasFallback) return schema;
  return { ...schema, if: { properties: { action: { const: "run" } } }, else: { required: ["value"] } };
}
