/** Resuming and cancelling a run inside a transaction, for people and for parent runs alike. */

import { isFinished, type RunRow } from "../../store/rows.js";
import type { RunTransaction } from "../../store/run-transaction.js";
import type { NewDocument } from "../../store/statements.js";
import { noteIfAtWork } from "./cancelled-at-work.js";
import type { Database } from "./database.js";
import { type Entry, type EntryOf, type Failure, ONCE_BEGUN, type Resumption } from "./entries.js";

const NOT_NEEDED = { code: "cancelled", message: "Its parent run no longer needs it.", details: { withParent: true } };

/** The run must have been locked. */
export async function resumeIn(
  transaction: RunTransaction,
  id: string,
  entry: Resumption & { at: number },
): Promise<void> {
  await transaction.append(id, JSON.stringify({ type: "workflow_resumed", ...entry } satisfies Entry));
  await transaction.wake(id, entry.at);
}

/** Cancels runs that their parent no longer needs. With `gently`, a `once` body at work in one finishes first. */
export async function cancelChildren(
  transaction: RunTransaction,
  ids: string[],
  at: number,
  gently: boolean,
): Promise<void> {
  for (const id of ids) {
    const child = await transaction.lock(id);
    if (!child || isFinished(child.status)) continue;
    // The entry comes first: after it, the child's worker cannot begin a `once` body without having read it.
    const isHeld = gently && child.worker !== null;
    if (isHeld) await transaction.append(id, JSON.stringify({ type: "cancel_requested", at } satisfies Entry));
    if (isHeld && (await transaction.hasEntry(id, ONCE_BEGUN))) await cancelBelow(transaction, id, at, gently);
    else await cancelIn(transaction, id, { type: "workflow_cancelled", at, error: NOT_NEEDED }, [], gently);
  }
}

/** For a run whose worker has acted on `cancel_requested`. */
export function cancelAsRequested(transaction: RunTransaction, id: string, at: number): Promise<void> {
  return cancelIn(transaction, id, { type: "workflow_cancelled", at, error: NOT_NEEDED }, [], true);
}

export function isCancelledWithParent({ status, result }: RunRow): boolean {
  return status === "cancelled" && JSON.parse(result ?? "{}").error?.details?.withParent === true;
}

export async function cancelIn(
  transaction: RunTransaction,
  id: string,
  entry: EntryOf<"workflow_cancelled">,
  documents: NewDocument[],
  gently = false,
): Promise<void> {
  const { at, error } = entry;
  await noteIfAtWork(transaction, id, at);
  const release = { status: "cancelled" as const, wakeAt: null, result: JSON.stringify({ error }), at };
  await transaction.append(id, JSON.stringify(entry), { release, documents });
  await cancelBelow(transaction, id, at, gently);
}

/** Call it after an entry has fenced off the run's worker, which can then open no more reviews. */
async function cancelBelow(transaction: RunTransaction, id: string, at: number, gently: boolean): Promise<void> {
  await transaction.withdrawReviews(id);
  await cancelChildren(transaction, await transaction.ownChildren(id), at, gently);
}

/** Ends a run whose own worker cannot write to it. */
export async function failIn(transaction: RunTransaction, run: RunRow, error: Failure, db: Database): Promise<void> {
  const at = db.now();
  const entry: Entry = { type: "workflow_failed", at, error, retry: [] };
  const release = { status: "failed" as const, wakeAt: null, result: JSON.stringify({ error }), at };
  await transaction.append(run.id, JSON.stringify(entry), { release, documents: db.notices(db.info(run), entry) });
  await transaction.withdrawReviews(run.id);
}
