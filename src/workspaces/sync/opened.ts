/**
 * Files that a stage's model opened with a tool. They are known only once the stage has run, so they are not among its
 * arguments. Its result holds their hashes, and one that then changes adds a mark to the arguments, which makes the stage
 * stale. The mark stays after a keep or a redo, since to take it away would be another change.
 */

import { readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { isInside } from "../../system/paths.js";
import { contentOf, type Files, isJobsOwn, outputOf, type Part, stagesBefore } from "../contracts/index.js";
import { hashContent, type StageResult } from "../state/job.js";
import { type Job, rootOf, updateJob, writtenBy } from "../state/ledger.js";
import type { Layout, OpenWorkspace } from "../state/location.js";
import { isEmpty } from "../state/maps.js";
import { ABSENT } from "../state/shared-files.js";
import { hashOnDisk } from "../state/writing.js";

const MARK = /^opened by \S+, now (?:[0-9a-f]{32}|absent)$/;

/** By path from the workspace. */
export type Hashes = Record<string, string>;

/** Nothing is converted, so `status` stays quick. A profile's tools may read beyond the workspace. */
export function hashOfOpened(layout: Layout, job: Job, path: string): string {
  const file = resolve(layout.dir, path);
  try {
    if (isInside(layout.dir, file)) return hashOnDisk(rootOf(layout, job), path) ?? ABSENT;
    return statSync(file).isFile() ? hashContent(contentOf(readFileSync(file))) : ABSENT;
  } catch {
    return ABSENT;
  }
}

/** Not a file that this stage, a later one or another job writes, or the job would never be done. */
export function isFollowed(layout: Layout, stage: string, path: string): boolean {
  const earlier = stagesBefore(layout, stage).map(({ name }) => name);
  return layout.stages.every((one) => !outputOf(one, path) || (earlier.includes(one.name) && isJobsOwn(layout, path)));
}

/** The stage's marks, as the files are now. One among `parts` is an argument already. */
export function marksOf(layout: Layout, job: Job, stage: string, parts: Part[] = []): Hashes {
  const { take, hashes = {}, marks = {} } = writtenBy(job, stage).opened ?? {};
  const fresh = Object.entries(hashes).flatMap(([path, hash]) => {
    const now = hashOfOpened(layout, job, path);
    return now === hash ? [] : [[path, `opened by ${hashContent(take ?? "")}, now ${now}`] as const];
  });
  const all = Object.entries({ ...marks, ...Object.fromEntries(fresh) });
  return Object.fromEntries(all.filter(([path]) => !parts.some((part) => part.path === path && !part.section)));
}

export const isMark = (source: unknown): source is string => typeof source === "string" && MARK.test(source);

export const saysRemoved = (mark: string): boolean => mark.endsWith(ABSENT);

export function withoutMarks(sources: Files): Files {
  return Object.fromEntries(Object.entries(sources).filter(([, source]) => !isMark(source)));
}

/** Call it once the result is on disk. `marks` are those that the run read for it. */
export async function noteOpened(
  workspace: OpenWorkspace,
  job: Job,
  stage: string,
  { take, opened: hashes = {} }: Pick<StageResult, "take" | "opened">,
  marks: Hashes,
): Promise<void> {
  const opened = isEmpty(hashes) && isEmpty(marks) ? undefined : { take, hashes, marks };
  if (JSON.stringify(writtenBy(job, stage).opened) === JSON.stringify(opened)) return;
  await updateJob(workspace, job, (record) => ({
    ...record,
    written: { ...record.written, [stage]: { ...writtenBy(record, stage), opened } },
  }));
}
