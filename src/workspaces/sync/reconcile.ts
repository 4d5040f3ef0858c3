/**
 * The writes of a sync. Its commit wakes the run, whose worker goes by the disk and the ledger. So the files are written
 * before that commit, and the ledger's note of a person's edits is part of it.
 */

import type { Change, Provenance } from "../../engine/index.js";
import type { Files } from "../contracts/index.js";
import { hashesOf, resultOf, type StageResult } from "../state/job.js";
import { updateJob, updateOfJob, withWritten, writtenBy } from "../state/ledger.js";
import type { OpenWorkspace } from "../state/location.js";
import { isEmpty } from "../state/maps.js";
import type { JobRecord } from "../state/records.js";
import { savedFiles } from "../state/results.js";
import type { Snapshot, StageSnapshot } from "./snapshot.js";
import { sharedPaths } from "./undo.js";
import { writeOut } from "./write-out.js";

interface Recording {
  changes: Change[];
  /** The stages that are to be redone although an earlier result is back on disk, which must not pass for the redo. */
  again: StageSnapshot[];
  /** The stages that lose their files, so that none need be written first. */
  cleared: string[];
  who: Provenance;
}

/** The journal has something of the stage that the disk lacks. */
export function isBehind({ drift }: StageSnapshot): boolean {
  return !!drift && (!isEmpty(drift.unwritten) || drift.obsolete.length > 0);
}

/** Where a file cannot be written, it throws and records nothing. */
export async function reconcile(
  workspace: OpenWorkspace,
  { layout, job, stages }: Snapshot,
  { changes, again, cleared, who }: Recording,
): Promise<void> {
  const agreeing = stages.filter((one) => !(isBehind(one) && cleared.includes(one.stage.name)));
  for (const { stage, step } of agreeing.filter(isBehind))
    await writeOut(workspace, layout, job, stage, resultOf(step) as StageResult);
  const note = (record: JobRecord): JobRecord =>
    agreeing.reduce((noted, one) => {
      const files = again.includes(one) ? one.result && savedFiles(one.result) : one.onDisk;
      return files && isEmpty(one.drift?.contested ?? {}) ? withOnDisk(noted, one, files) : noted;
    }, record);
  const isNoted = note(job) === job;
  if (changes.length > 0) {
    const document = isNoted ? undefined : await updateOfJob(workspace, job, note);
    await workspace.engine.unhooked.change(job.runId as string, changes, who, { evenIfCancelled: true, document });
  } else if (!isNoted) await updateJob(workspace, job, note);
}

/** Where the stage is to run again, a shared file that was deleted stays noted, so that its old text is put back first. */
function withOnDisk(record: JobRecord, { stage, result }: StageSnapshot, files: Files): JobRecord {
  const old = writtenBy(record, stage.name);
  const shared = Object.entries(old.hashes).filter(([path]) => !result && sharedPaths(stage, old).includes(path));
  return withWritten(record, stage.name, { ...old, hashes: { ...Object.fromEntries(shared), ...hashesOf(files) } });
}
