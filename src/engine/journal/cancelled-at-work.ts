/**
 * Runs that were cancelled while a worker held them, until that worker has noticed.
 *
 * Only the entry that cancelled such a run fences off the worker's next write. If the run were deleted and its id used
 * again, that write would land in the new run. So it is not deleted meanwhile.
 */
import { setTimeout as delay } from "node:timers/promises";
import type { RunTransaction } from "../../store/run-transaction.js";
import type { Database } from "./database.js";
import { isAlive } from "./liveness.js";

const COLLECTION = "cancelled-at-work";
/** A worker notices within moments, unless a step blocks it. */
const PATIENCE_MS = 3000;
const LOOK_MS = 25;

interface Note {
  runId: string;
  worker: string;
  at: number;
}

/** Call it before the run is given its new status. */
export async function noteIfAtWork(transaction: RunTransaction, runId: string, at: number): Promise<void> {
  const worker = (await transaction.lock(runId))?.worker;
  if (!worker) return;
  const data = JSON.stringify({ runId, worker, at } satisfies Note);
  await transaction.putDocument(runId, { collection: COLLECTION, id: `${worker}/${runId}`, data });
}

/** The worker will write no more to a run that it has lost. */
export async function noteLetGo(db: Database, worker: string, runId: string): Promise<void> {
  const [{ documents }, id] = [db.store, `${worker}/${runId}`];
  if (await documents.get(COLLECTION, id)) await documents.delete(COLLECTION, id);
}

/** Gives the workers a moment to notice, and then the ids of the runs that they still hold. */
export async function stillAtWork(db: Database): Promise<Set<string>> {
  for (let waitedMs = 0; ; waitedMs += LOOK_MS) {
    const notes = (await db.store.documents.list<Note>(COLLECTION, { limit: 100_000 })).map(({ data }) => data);
    const living = notes.length > 0 ? (await db.store.leases.workers()).filter(isAlive).map(({ id }) => id) : [];
    const held = notes.filter(({ worker, at }) => living.includes(worker) && db.now() - at < db.limits.blockedMs);
    if (held.length === 0 || waitedMs >= PATIENCE_MS) return new Set(held.map(({ runId }) => runId));
    await delay(LOOK_MS);
  }
}
