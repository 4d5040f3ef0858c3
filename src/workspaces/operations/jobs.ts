/** Several jobs through one workspace: `new` puts the current job's files away, and `restore` brings them back. */
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Provenance } from "../../engine/index.js";
import { StepwellError } from "../../errors.js";
import { isFinished } from "../../store/rows.js";
import { didYouMean } from "../../system/suggest.js";
import { findFiles, fold, forgetConversions, isShipped, materialIn, outputOf } from "../contracts/index.js";
import { type ArchivedJob, currentJob, readLedger, rootOf, updateLedger } from "../state/ledger.js";
import { type OpenWorkspace, readLayout } from "../state/location.js";
import { writeRefusal } from "../state/writing.js";
import { follow, givenSets } from "../sync/material.js";
import { findRun, type Snapshot, takeSnapshot } from "../sync/snapshot.js";
import { settle } from "../sync/sync.js";
import { isThere, moveAll } from "./move-files.js";
import { halt } from "./reset.js";

const NAME = /^[\p{L}\p{N}]([\p{L}\p{M}\p{N} ._-]{0,78}[\p{L}\p{M}\p{N}])?$/u;

/** Gives nothing if there was no job to archive. `also` names other files that must make way. */
export async function archive(
  workspace: OpenWorkspace,
  given: string | undefined,
  who: Provenance,
  also: string[] = [],
): Promise<ArchivedJob | undefined> {
  const found = await takeSnapshot(workspace);
  const name = nameFor(workspace, found, given);
  const files = [...new Set([...jobFiles(found), ...also.filter((path) => isThere(join(found.job.root, path)))])];
  if (!found.run && files.length === 0) return undefined;
  const { ledger, run } = await halt(workspace, found, who, true);
  if (run && !isFinished(run.status)) await workspace.engine.cancel(run.id, who);
  const job = { name, runId: ledger.runId, written: ledger.written, rewrites: ledger.rewrites, at: Date.now(), files };
  await moveAll(files, found.job.root, folderOf(workspace, name), () =>
    updateLedger(workspace, (now) => {
      if (now.runId !== job.runId) throw overtaken();
      return { written: {}, archive: [...now.archive, job] };
    }),
  );
  forgetConversions(workspace.dir);
  return job;
}

/** Gives the job that was archived to make way, if there was one. */
export async function restore(
  workspace: OpenWorkspace,
  name: string,
  who: Provenance,
): Promise<ArchivedJob | undefined> {
  const ledger = await readLedger(workspace);
  const job = ledger.archive.find((one) => fold(one.name) === fold(name));
  if (!job && fold(ledger.name ?? "") === fold(name) && name !== "") return undefined;
  if (!job) throw noSuchJob(name, ledger.archive);
  const replaced = await archive(workspace, undefined, who, job.files);
  const folder = folderOf(workspace, job.name);
  const root = rootOf(await readLayout(workspace), currentJob(workspace, ledger));
  // A run that has been pruned leaves only its files, which the next one adopts.
  const run = job.runId === undefined ? undefined : await findRun(workspace, job.runId);
  const current = run ? { runId: run.id, written: job.written, rewrites: job.rewrites } : { written: {} };
  const files = job.files.filter((path) => isThere(join(folder, path)) && !writeRefusal(root, path));
  await moveAll(files, folder, root.dir, () =>
    updateLedger(workspace, (now) => {
      if (now.runId !== (replaced ? undefined : ledger.runId)) throw overtaken();
      return { ...current, name: job.name, archive: now.archive.filter((one) => one.name !== job.name) };
    }),
  );
  const { plan } = await takeSnapshot(workspace);
  // A file that another job has changed meanwhile is no longer this one's.
  for (const own of givenSets(plan)) await follow(workspace, own);
  if (findFiles({ dir: folder, trusted: false }, "**/*").length === 0) rmSync(folder, { recursive: true, force: true });
  if (run?.status === "cancelled") {
    await workspace.engine.unhooked.resume(run.id, who);
    await settle(workspace, run.id);
  }
  return replaced;
}

/** All that is in the `output` folders, and the working material that the author put anywhere else. */
function jobFiles({ layout, job }: Snapshot): string[] {
  const root = rootOf(layout, job);
  const paths = layout.stages.flatMap(({ outputDir }) => findFiles(root, `${outputDir}/`));
  // A log that stages only add to runs on from job to job.
  const isLog = (path: string): boolean => {
    const outputs = layout.stages.flatMap((stage) => outputOf(stage, path) ?? []);
    return outputs.length > 0 && outputs.every(({ append, shape }) => append && shape === "file");
  };
  return [...paths, ...materialIn(layout)].filter(
    (path) => !isShipped(path) && !isLog(path) && !writeRefusal(root, path),
  );
}

function nameFor(workspace: OpenWorkspace, { ledger, run }: Snapshot, given: string | undefined): string {
  const isTaken = (name: string): boolean =>
    ledger.archive.some((job) => fold(job.name) === fold(name)) ||
    existsSync(join(workspace.dir, ".stepwell", "jobs", name));
  if (given !== undefined && !NAME.test(given))
    throw new StepwellError(
      "bad_usage",
      `"${given}" cannot name a job. Use up to 80 letters, digits, spaces, dots and dashes.`,
    );
  if (given !== undefined && isTaken(given))
    throw new StepwellError("conflict", `There is already a job named "${given}". Choose another name.`);
  const base = given ?? ledger.name ?? new Date(run?.createdAt ?? Date.now()).toLocaleDateString("sv");
  let name = base;
  for (let count = 2; isTaken(name); count++) name = `${base}-${count}`;
  return name;
}

function folderOf({ dir, stateFolder }: OpenWorkspace, name: string): string {
  return join(stateFolder?.() ?? join(dir, ".stepwell"), "jobs", name);
}

function overtaken(): StepwellError {
  return new StepwellError("conflict", 'Another command has just changed the current job. See "stepwell status".');
}

function noSuchJob(name: string, jobs: ArchivedJob[]): StepwellError {
  const names = jobs.map((job) => job.name);
  const known = names.length > 0 ? ` Archived jobs: ${names.join(", ")}.` : ' "stepwell new" archives the current one.';
  return new StepwellError("not_found", `There is no job "${name}".${didYouMean(name, names) || known}`);
}
