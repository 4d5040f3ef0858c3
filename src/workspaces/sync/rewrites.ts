/**
 * Files that one stage reads and a later stage writes. A person's change to one makes its reader stale. The later
 * stage's own change must not, or the job would never end. So the reader is given the version before that change.
 */

import { randomId } from "../../values/ids.js";
import { type Content, fold, matches, type Part, type Stage, stagesBefore } from "../contracts/index.js";
import { hashContent, type StageResult } from "../state/job.js";
import { type Job, rootOf, updateJob } from "../state/ledger.js";
import type { Layout, OpenWorkspace } from "../state/location.js";
import { hashOnDisk } from "../state/writing.js";

type Texts = Record<string, Content | null>;

/** Call it before `files` are written. Only a take's first write is the stage's own: any other is an edit. */
export async function noteRewrites(
  workspace: OpenWorkspace,
  layout: Layout,
  job: Job,
  stage: Stage,
  { take, adopted }: Pick<StageResult, "take" | "adopted">,
  files: Texts,
): Promise<void> {
  if (take !== undefined && !adopted) await note(workspace, layout, job, stage, files, take);
}

/** Call it before a stage's changes are taken out of `files`. That too is the stage's own doing. */
export function noteUndone(
  workspace: OpenWorkspace,
  layout: Layout,
  job: Job,
  stage: Stage,
  files: Texts,
): Promise<void> {
  return note(workspace, layout, job, stage, files, randomId());
}

async function note(
  workspace: OpenWorkspace,
  layout: Layout,
  job: Job,
  { name }: Stage,
  files: Texts,
  take: string,
): Promise<void> {
  const inputs = stagesBefore(layout, name).flatMap(({ contract }) => contract.inputs);
  const made = Object.entries(files)
    .filter(([path]) => inputs.some((input) => input.kind === "file" && matches(input.path, path)))
    .map(([path, content]) => ({
      stage: name,
      take,
      path,
      made: content === null ? undefined : hashContent(content),
      before: hashOnDisk(rootOf(layout, job), path),
    }));
  if (made.length === 0) return;
  await updateJob(workspace, job, (ledger) => {
    const { rewrites = [] } = ledger;
    return rewrites.some((one) => one.take === take) ? ledger : { ...ledger, rewrites: [...rewrites, ...made] };
  });
}

/** By path, the hash of each part that only later stages write, with their changes undone. */
export function versionsBefore(layout: Layout, job: Job, reader: string, parts: Part[]): Record<string, string> {
  const earlier = stagesBefore(layout, reader).map(({ name }) => name);
  const later = (job.rewrites ?? []).filter(({ stage }) => !earlier.includes(stage));
  const versionOf = (path: string): string | undefined =>
    later.reduceRight(
      (hash, one) => (fold(one.path) === fold(path) && one.made === hash ? one.before : hash),
      hashOnDisk(rootOf(layout, job), path),
    );
  return Object.fromEntries(
    parts.flatMap(({ path, rewrittenBy = reader }) => {
      const version = rewrittenBy === reader ? undefined : versionOf(path);
      return version === undefined ? [] : [[path, `version ${version}`]];
    }),
  );
}
