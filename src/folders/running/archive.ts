/** Several jobs through one workspace: `new` puts the current job's files away, and `restore` brings them back. */
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Provenance } from "../../engine/contracts.js";
import { codeOf, StepwellError } from "../../errors.js";
import { isFinished } from "../../store/rows.js";
import { didYouMean } from "../../system/suggest.js";
import { findFiles, fold, outputOf } from "../reading/index.js";
import { isShipped } from "../reading/results.js";
import { type Comparison, compare, findRun } from "./comparison.js";
import { type ArchivedJob, readLedger, updateLedger } from "./ledger.js";
import { follow } from "./material.js";
import { halt } from "./resetting.js";
import type { Site } from "./site.js";
import { readSources } from "./sources.js";
import { settle } from "./sync.js";
import { writeRefusal } from "./writing.js";

const NAME = /^[\p{L}\p{N}]([\p{L}\p{M}\p{N} ._-]{0,78}[\p{L}\p{M}\p{N}])?$/u;

/** Gives nothing if there was no job to archive. `also` names other files that must make way. */
export async function archive(
  site: Site,
  given: string | undefined,
  who: Provenance,
  also: string[] = [],
): Promise<ArchivedJob | undefined> {
  const found = await compare(site, site);
  const name = nameFor(site, found, given);
  const files = [...new Set([...(await jobFiles(found)), ...also.filter((path) => existsSync(join(site.dir, path)))])];
  if (!found.run && files.length === 0) return undefined;
  const { ledger, run } = await halt(site, who, true);
  if (run && !isFinished(run.status)) await site.engine.cancel(run.id, who);
  moveAll(files, site.dir, folderOf(site, name));
  const job = { name, runId: ledger.runId, written: ledger.written, rewrites: ledger.rewrites, at: Date.now(), files };
  await updateLedger(site, (now) => ({ written: {}, archive: [...now.archive, job] }));
  return job;
}

/** Gives the job that was archived to make way, if there was one. */
export async function restore(site: Site, name: string, who: Provenance): Promise<ArchivedJob | undefined> {
  const ledger = await readLedger(site);
  const job = ledger.archive.find((one) => fold(one.name) === fold(name));
  if (!job && fold(ledger.name ?? "") === fold(name) && name !== "") return undefined;
  if (!job) throw noSuchJob(name, ledger.archive);
  const replaced = await archive(site, undefined, who, job.files);
  const folder = folderOf(site, job.name);
  const layout = (await compare(site, undefined)).layout;
  moveAll(
    job.files.filter((path) => existsSync(join(folder, path)) && !writeRefusal(layout, path)),
    folder,
    site.dir,
  );
  // A run that has been pruned leaves only its files, which the next one adopts.
  const run = job.runId === undefined ? undefined : await findRun(site, job.runId);
  const current = run ? { runId: run.id, written: job.written, rewrites: job.rewrites } : { written: {} };
  await updateLedger(site, (now) => ({
    ...current,
    name: job.name,
    archive: now.archive.filter((one) => one.name !== job.name),
  }));
  const { material, given } = (await compare(site, site)).plan;
  // A file that another job has changed meanwhile is no longer this one's.
  for (const files of [material, ...Object.values(given).map((one) => one.material ?? {})]) await follow(site, files);
  if (findFiles({ dir: folder, trusted: false }, "**/*").length === 0) rmSync(folder, { recursive: true, force: true });
  if (run?.status === "cancelled") {
    await site.engine.resume(run.id, who);
    await settle(site, run.id);
  }
  return replaced;
}

/** All that is in the `output` folders, and the working material that the author put anywhere else. */
async function jobFiles({ layout, ledger, plan }: Comparison): Promise<string[]> {
  const paths = layout.stages.flatMap(({ outputDir }) => findFiles(layout, `${outputDir}/`));
  for (const { name } of layout.stages) {
    const { parts } = await readSources(layout, ledger, plan, name);
    const isAuthors = (path: string): boolean => !layout.stages.some((stage) => outputOf(stage, path));
    paths.push(
      ...parts.filter(({ layer, given, path }) => layer === 4 && !given && isAuthors(path)).map(({ path }) => path),
    );
  }
  return paths.filter((path) => !isShipped(path) && !writeRefusal(layout, path));
}

function nameFor(site: Site, { ledger, run }: Comparison, given: string | undefined): string {
  const isTaken = (name: string): boolean =>
    ledger.archive.some((job) => fold(job.name) === fold(name)) ||
    existsSync(join(site.dir, ".stepwell", "jobs", name));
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

function folderOf({ dir, stateFolder }: Site, name: string): string {
  return join(stateFolder?.() ?? join(dir, ".stepwell"), "jobs", name);
}

/** Where one cannot be moved, those before it are moved back. */
function moveAll(paths: string[], from: string, to: string): void {
  for (const [index, path] of paths.entries()) {
    try {
      mkdirSync(dirname(join(to, path)), { recursive: true });
      renameSync(join(from, path), join(to, path));
    } catch (cause) {
      for (const moved of paths.slice(0, index)) renameSync(join(to, moved), join(from, moved));
      const advice =
        codeOf(cause) === "ENOENT"
          ? 'Something else has just moved it. See "stepwell status"'
          : "Close any program that has it open, and try again";
      const message = `${path} cannot be moved (${codeOf(cause)}). ${advice}.`;
      throw new StepwellError("write_failed", message, { cause });
    }
  }
}

function noSuchJob(name: string, jobs: ArchivedJob[]): StepwellError {
  const names = jobs.map((job) => job.name);
  const known = names.length > 0 ? ` Archived jobs: ${names.join(", ")}.` : ' "stepwell new" archives the current one.';
  return new StepwellError("not_found", `There is no job "${name}".${didYouMean(name, names) || known}`);
}
