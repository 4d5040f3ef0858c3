/**
 * Stamps of what a named job's stage last read. They are kept in the job's ledger document, so that `jobs` can tell
 * that nothing has changed for a job without reading its journal.
 */

import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { ownValue } from "../../values/plain.js";
import { isInOutputFolder, isJobsOwn, outputOf, type Stage } from "../contracts/index.js";
import { hashContent, hashFiles } from "../state/job.js";
import { allFilesIn } from "../state/job-folders.js";
import { type Job, updateJob } from "../state/ledger.js";
import type { Layout, OpenWorkspace } from "../state/location.js";
import type { Stamps } from "../state/records.js";
import { OWN_TAKES } from "./rewrites.js";
import { byLabel, type Sources, stageNamed } from "./sources.js";

/** A larger file goes by its size and time. One that only seems changed is then compared in full, like any other. */
const LARGEST_HASHED = 256 * 1024;
const MOST_EARLIER = 20;

export const contractStamp = (stage: Stage): string => hashContent(JSON.stringify(stage));

/** Of the sources that all jobs have in common. */
export function sharedStamp(layout: Layout, sources: Sources): string {
  const entries = sources.parts.flatMap(({ path, isEntry }) => (isEntry ? path : []));
  const isCommon = (path: string): boolean => !isJobsOwn(layout, path) && !entries.includes(path);
  const parts = sources.parts.filter(({ path, given }) => !given && isCommon(path));
  const versions = Object.entries(sources.versions)
    .filter(([path]) => isCommon(path))
    .map(([path, version]) => [path, version.split(OWN_TAKES)[0] as string]);
  return hashFiles(byLabel({ ...sources, parts, versions: Object.fromEntries(versions), marks: undefined }));
}

export function isOutput(layout: Layout, path: string): boolean {
  return isInOutputFolder(layout, path) || layout.stages.some((stage) => outputOf(stage, path));
}

/** Of these files of a job's folder. */
export function materialStamp(root: string, paths: string[]): string {
  const stampOf = (path: string): string => {
    try {
      const { size, mtimeMs } = statSync(path);
      return size > LARGEST_HASHED ? `${size} ${mtimeMs}` : hashContent(readFileSync(path));
    } catch {
      return "unreadable";
    }
  };
  return hashContent(JSON.stringify(paths.toSorted().map((path) => [path, stampOf(join(root, path))])));
}

/** Gives what `read` gives. The material is stamped first, so a change during the reading shows as one. */
export async function readStamped(
  workspace: OpenWorkspace,
  layout: Layout,
  job: Job,
  read: () => Promise<Sources>,
): Promise<Sources> {
  if (!job.isAside) return read();
  const paths = allFilesIn(job.root).filter((path) => !isOutput(layout, path));
  const material = materialStamp(job.root, paths);
  const sources = await read();
  const { name } = sources.stage;
  const [contract, shared] = [contractStamp(stageNamed(layout, name)), sharedStamp(layout, sources)];
  await updateJob(workspace, job, (record) => {
    const old = ownValue(record.stamps, name);
    const earlier = [...(old?.earlier ?? []), ...(old && old.shared !== shared ? [old.shared] : [])];
    const stamps: Stamps = { contract, shared, material, earlier: earlier.slice(-MOST_EARLIER) };
    if (sources.ruledOut !== undefined) stamps.isRuledOut = true;
    const isSame = JSON.stringify(old) === JSON.stringify(stamps);
    return isSame ? record : { ...record, stamps: { ...record.stamps, [name]: stamps } };
  });
  return sources;
}
