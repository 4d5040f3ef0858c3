/**
 * A warm run is a waiting one whose last pass its worker has kept, so that an answer, a signal, a timer or a child's end
 * needs no replay. The journal stays the truth: whatever else has been written to it meanwhile ends the pass.
 */

import type { DroppedReviews } from "../execute/dropped-reviews.js";
import type { Pass, Replayable } from "../execute/pass.js";
import type { Suspension } from "../execute/suspend.js";
import type { Entry } from "../journal/entries.js";
import type { Journal } from "../journal/writer.js";

/** Estimates of the memory that a pass takes beside its history. */
const BYTES_A_PASS = 30_000;
const BYTES_A_WAIT = 4000;

/** What a run at work takes in without a new pass. */
const NEWS = new Set<Entry["type"]>([
  "signal_received",
  "review_answered",
  "review_approved",
  "review_assigned",
  "review_escalated",
]);

/** A live pass, with all that it needs in order to go on. */
export interface LivePass {
  journal: Journal;
  run: Replayable;
  pass: Pass;
  dropped: DroppedReviews;
}

/**
 * Whether going on with the pass later is the same as a replay. It is not if the suspension changes how records are
 * matched, or if the workflow looks at something outside the engine, as a workspace's job does at its folder.
 */
export function canStayWarm({ run, pass }: LivePass, { entries }: Suspension): boolean {
  const last = entries.at(-1);
  if (last?.type !== "workflow_waiting" || last.progress?.left || last.progress?.reached || last.onChange) return false;
  const { isCodeChecked, watch } = pass.options;
  return pass.state === "paused" && pass.holdsNoWork && !isCodeChecked && !watch && !run.definition.beforeChange;
}

export function bytesOf({ run, pass }: LivePass): number {
  return run.loaded.bytes + BYTES_A_PASS + pass.waits.size * BYTES_A_WAIT;
}

/** Folds what has been written since the suspension, and gives it. Nothing if the run must replay. */
export async function newsFor(
  { run }: LivePass,
  now: Pick<Replayable, "definition" | "code">,
): Promise<Entry[] | undefined> {
  if (now.definition !== run.definition || now.code !== run.code) return undefined;
  const page = await run.db.entriesSince(run.run.id, run.loaded);
  const entries = page && run.loaded.fold(page);
  return entries?.every(({ type }) => NEWS.has(type)) ? entries : undefined;
}
