/** A run's title and tags as lists and logs show them, which under a privacy policy is masked. */

import type { Labels, RunMask } from "../contracts.js";
import type { Database } from "../journal/database.js";
import { type EntryOf, INPUT_CHANGED } from "../journal/entries.js";
import type { RunSummary } from "./runs.js";

export async function shownLabels(db: Database, run: RunSummary): Promise<Labels> {
  const { title, tags } = run;
  const mask = title === undefined && !tags ? undefined : await db.maskFor(run.context);
  return mask ? maskedLabels(db, run, mask) : { title, tags };
}

export async function maskedLabels(db: Database, run: RunSummary, mask: RunMask): Promise<Labels> {
  const { id, title, tags, parentId } = run;
  if (title === undefined && !tags) return {};
  // A child's labels are made again when its input changes.
  const changed = parentId === undefined ? undefined : await db.store.lastEntryLike(id, INPUT_CHANGED);
  const entry = changed ?? (await db.store.entries(id, 0, 1))[0];
  // The run has just been deleted.
  if (entry === undefined) return {};
  return mask.labels({ title, tags }, (JSON.parse(entry) as EntryOf<"workflow_started">).input);
}
