/** Takes out of a stage's drift what other jobs have done to the files that it shares with them. */

import { isJobsOwn, type Stage } from "../contracts/index.js";
import { entryAsLeft, holdsEntry } from "../state/entries.js";
import { type Job, rootOf } from "../state/ledger.js";
import { linesOf, textOfLines } from "../state/lines.js";
import type { Layout } from "../state/location.js";
import { without } from "../state/maps.js";
import { additionOf } from "../state/results.js";
import { hashOfLine } from "../state/shared-files.js";
import { readIfThere } from "../state/writing.js";
import { type Drift, driftOf, type Result } from "./drift.js";

/** A file that several jobs rewrite is the last one's to follow. Entries are each their own job's. */
export async function ownDrift(layout: Layout, job: Job, stage: Stage, result: Result): Promise<Drift> {
  const drift = driftOf(layout, job, stage, result);
  for (const path of [...Object.keys(drift.edited), ...drift.gone].filter((one) => !isJobsOwn(layout, one))) {
    const addition = additionOf(result, path);
    const text = addition && readIfThere(rootOf(layout, job), path);
    const file = await job.sharedFile?.(path);
    if (!file || (!addition && file.runId === job.runId)) continue;
    drift.edited = without(drift.edited, [path]);
    drift.gone = drift.gone.filter((one) => one !== path);
    if (!addition) continue;
    // Which of several equal entries is this job's cannot be told once another job has taken its own out.
    if (file.runId !== job.runId && holdsEntry(String(text ?? ""), { ...addition, before: "" })) continue;
    const [added, own] = [new Set(file.lines), new Set(linesOf(addition.before).concat(linesOf(addition.entry)))];
    const lines = linesOf(String(text ?? "")).filter(
      (line) => own.has(line) || line.trim() === "" || !added.has(hashOfLine(line)),
    );
    const left = entryAsLeft(textOfLines(lines), addition);
    if (left === undefined) drift.gone.push(path);
    else if (left !== addition.entry) drift.edited[path] = left;
  }
  return drift;
}
