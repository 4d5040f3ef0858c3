/** Waiting until a run ends or needs somebody. */

import { isFinished } from "../../store/rows.js";
import { type Database, unknownRun } from "../journal/database.js";
import { Listener } from "../journal/wakeups.js";
import type { Review } from "../views/reviews.js";
import { type Run, toRun } from "../views/runs.js";
import type { Worker } from "../worker/worker.js";

const POLL_MS = 500;

export interface WaitOptions {
  /**
   * Returns when the run has ended, and before that:
   * - `rest`: as soon as it waits for anything;
   * - `input`: as soon as it waits for a person or a signal, but not while it only sleeps;
   * - `end`: never.
   */
  until?: "rest" | "input" | "end" | undefined;
  signal?: AbortSignal | undefined;
}

export async function waitForRun(
  db: Database,
  worker: Worker | undefined,
  id: string,
  options: WaitOptions,
): Promise<Run> {
  const { until = "input", signal } = options;
  const listener = new Listener();
  const looked = new Set<string>();
  const abort = (): void => listener.wake(signal?.reason);
  signal?.throwIfAborted();
  signal?.addEventListener("abort", abort);
  db.wakeups.listen(listener, id);
  // An end that was written before this wait began may be older than an edit that the caller has made.
  const mustRead = worker?.held(id)?.isLeaving;
  try {
    for (;;) {
      const held = worker?.held(id);
      while (held && worker?.held(id) === held) await listener.next(POLL_MS);
      const left = mustRead ? undefined : listener.left;
      if (left?.id === id && isFinished(left.status) && !worker?.isWorking(id)) return await toRun(db, left);
      const family = await db.store.family(id);
      const row = family.find((member) => member.id === id) ?? unknownRun(id);
      if (isFinished(row.status)) return await toRun(db, row);
      for (const member of family) worker?.follow(member.rootId);
      const now = db.now();
      const isBusy = family.some(({ status, wakeAt }) => status !== "waiting" || (wakeAt !== null && wakeAt <= now));
      if (!isBusy && until !== "end") {
        const run = await toRun(db, row);
        const times = family.flatMap(({ wakeAt }) => wakeAt ?? []);
        if (times.length > 0) run.wakeAt = times.reduce((one, other) => Math.min(one, other));
        if (await hasWoken(worker, run.reviews, looked)) continue;
        const needsInput =
          run.reviews.length > 0 || times.length === 0 || family.some(({ awaitsSignal }) => awaitsSignal);
        if (until === "rest" || needsInput) return run;
      }
      if (isBusy) worker?.wake(false);
      if (family.filter((member) => db.wakeups.listen(listener, member.id)).length === 0) await listener.next(POLL_MS);
    }
  } finally {
    signal?.removeEventListener("abort", abort);
    db.wakeups.leave(listener);
  }
}

/** Gives nothing if the time runs out first. */
export async function waitAtMost(
  db: Database,
  worker: Worker | undefined,
  id: string,
  timeoutMs: number,
  options: WaitOptions,
): Promise<Run | undefined> {
  const { until, signal } = options;
  const stop = new AbortController();
  const abort = (): void => stop.abort(signal?.reason);
  signal?.throwIfAborted();
  signal?.addEventListener("abort", abort);
  const timer = setTimeout(() => stop.abort(), timeoutMs);
  try {
    return await waitForRun(db, worker, id, { until, signal: stop.signal });
  } catch (error) {
    if (error === stop.signal.reason && !signal?.aborted) return undefined;
    throw error;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}

/** A question that the code here would not ask is no reason to return. Each is looked at once. */
async function hasWoken(worker: Worker | undefined, reviews: readonly Review[], looked: Set<string>): Promise<boolean> {
  let hasWoken = false;
  for (const review of reviews)
    if (looked.size < looked.add(review.id).size && (await worker?.wakeIfOutdated(review))) hasWoken = true;
  return hasWoken;
}
