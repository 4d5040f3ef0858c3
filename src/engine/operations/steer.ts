import { StepwellError } from "../../errors.js";
import type { DocumentUpdate } from "../../store/documents.js";
import { isFinished, type RunRow } from "../../store/rows.js";
import type { RunTransaction } from "../../store/run-transaction.js";
import type { Values } from "../../values/pack.js";
import type { Provenance } from "../contracts.js";
import { type Database, unknownRun } from "../journal/database.js";
import type { Entry, Request } from "../journal/entries.js";
import { provenanceOf } from "../journal/reviews.js";
import { cancelIn } from "../journal/transitions.js";

export interface ChangeTerms {
  /** A cancelled run takes the requests and stays cancelled, so that it does no stale work when it is resumed. */
  evenIfCancelled?: boolean | undefined;
  /** Written in the same commit, so that no worker sees the requests without it. */
  document?: DocumentUpdate | undefined;
}

interface RequestTerms extends ChangeTerms {
  /** Where the journal must end. */
  expectedHead?: number | undefined;
}

/** Appends requests, and wakes the run and any finished run above it. Gives the first one's number. */
export function request(
  db: Database,
  runId: string,
  requests: (Request & { at: number })[],
  values: Values,
  { expectedHead, evenIfCancelled, document }: RequestTerms,
): Promise<number> {
  return db.amend(async (transaction) => {
    const run = (await transaction.lock(runId)) ?? unknownRun(runId);
    if (run.status === "cancelled" && !evenIfCancelled)
      throw new StepwellError("conflict", `Run ${runId} was cancelled. Resume it before you change it.`);
    let first: number | undefined;
    for (const entry of requests) {
      const data = JSON.stringify(entry);
      const seq = await transaction.append(runId, data, { chunks: values.chunksOf(data) });
      first ??= seq;
    }
    const hasMovedOn = expectedHead !== undefined && first !== expectedHead + 1;
    if (hasMovedOn || (document && !(await transaction.updateDocument(document))))
      throw new StepwellError("conflict", `Run ${runId} moved on while it was being edited. Look at it again.`);
    if (requests.some(({ type }) => type === "step_edited")) await transaction.noteEdit(runId);
    if (run.status !== "cancelled") await reopen(transaction, run, db.now());
    return first ?? 0;
  });
}

/** Queues a run. If it had ended, its parents have used its result, so they must look at it again. */
export async function reopen(transaction: RunTransaction, run: RunRow, at: number): Promise<void> {
  await transaction.wake(run.id, at);
  if (!isFinished(run.status)) return;
  for (const id of await transaction.parents(run.id)) {
    const parent = await transaction.lock(id);
    if (!parent) continue;
    await transaction.append(id, JSON.stringify({ type: "child_changed", at, child: run.id } satisfies Entry));
    if (parent.status !== "cancelled") await reopen(transaction, parent, at);
  }
}

/** With `ifUnfinished`, a run that has already ended is no conflict. With `isUntold`, it leaves no notice for webhooks and mail. */
export function cancelRun(
  db: Database,
  runId: string,
  options: Provenance,
  ifUnfinished = false,
  isUntold = false,
): Promise<void> {
  const who = provenanceOf(options);
  return db.amend(async (transaction) => {
    const run = (await transaction.lock(runId)) ?? unknownRun(runId);
    const { status } = run;
    if (status === "cancelled" || (ifUnfinished && isFinished(status))) return;
    if (isFinished(status)) throw new StepwellError("conflict", `Run ${runId} has already ${status}.`);
    const message = who.by === undefined ? "The run was cancelled." : `The run was cancelled by ${who.by}.`;
    const entry = {
      type: "workflow_cancelled",
      at: db.now(),
      error: { code: "cancelled", message },
      ...who,
    } as const;
    await cancelIn(transaction, runId, entry, isUntold ? [] : db.notices(db.info(run), entry));
  });
}
