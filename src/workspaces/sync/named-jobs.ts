/** What it takes to give a job a folder of its own: its files, and a name that is free. */

import { join } from "node:path";
import { isFinished } from "../../store/rows.js";
import { findFiles, fold, forgetConversions, isInOutputFolder, isJobsOwn, materialIn } from "../contracts/index.js";
import { folderOfJob } from "../state/job-folders.js";
import type { Job } from "../state/ledger.js";
import type { OpenWorkspace } from "../state/location.js";
import { isThere } from "../state/move-files.js";
import { JOBS, namedRecords, readNamedRecord, unpin } from "../state/records.js";
import { writeRefusal } from "../state/writing.js";
import { findRun, type Snapshot } from "./snapshot.js";

/** All that is in the `output` folders, what the job wrote for itself elsewhere, and its material. What it has not read of a batch's list is the batch's. */
export function jobFiles({ layout, job, stages }: Snapshot, lists: string[]): string[] {
  const read = new Set([
    ...(job.followed ?? []),
    ...stages.flatMap((one) => [...(one.read?.parts ?? []), ...(one.result?.from ?? [])]).map(({ path }) => path),
  ]);
  const isOfBatch = (path: string): boolean =>
    !read.has(path) && lists.some((list) => fold(`${path}/`).startsWith(fold(`${list}/`)));
  const material = materialIn(layout).filter((path) => !isOfBatch(path));
  const outputs = layout.stages.flatMap(({ outputDir }) => findFiles(layout, `${outputDir}/`));
  const elsewhere = Object.values(job.written)
    .flatMap(({ hashes }) => Object.keys(hashes))
    .filter((path) => !isInOutputFolder(layout, path) && isThere(join(layout.dir, path)));
  return [...outputs, ...elsewhere, ...material].filter(
    (path) => isJobsOwn(layout, path) && !writeRefusal(layout, path),
  );
}

/** A job of that name whose folder is gone gives way. */
export async function isNameTaken(workspace: OpenWorkspace, name: string): Promise<boolean> {
  const holder = (await readNamedRecord(workspace, name))?.data;
  if (isThere(folderOfJob(workspace.dir, holder?.name ?? name))) return true;
  // A batch of that name in another letter case has another folder on some systems.
  const { value: member } = await namedRecords(workspace, name, 1).next();
  if (member && isThere(folderOfJob(workspace.dir, member.name))) return true;
  if (holder) await forget(workspace, holder);
  return false;
}

/** A job whose folder has been deleted. Its run is cancelled, and stays in the history until it is pruned. */
export async function forget(
  workspace: OpenWorkspace,
  { name = "", runId }: Pick<Job, "name" | "runId">,
): Promise<void> {
  const found = await readNamedRecord(workspace, name);
  if (!found || found.data.runId !== runId) return;
  const run = runId === undefined ? undefined : await findRun(workspace, runId);
  if (run && !isFinished(run.status)) await workspace.engine.cancel(run.id);
  // Once its record has gone, the deletion of its run no longer leads to this workspace.
  forgetConversions(workspace.dir);
  await unpin(workspace, runId);
  await workspace.engine.documents.delete(JOBS, found.id, { ifVersion: found.version });
}
