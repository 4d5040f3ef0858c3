/** A stage's files in three places: the journal, the disk, and the ledger's note of what was last written. */

import {
  type Boundary,
  type Content,
  type Files,
  lackingOutputs,
  outputOf,
  readOutputs,
  type Stage,
} from "../contracts/index.js";
import { hashContent, hashesOf, type StageResult } from "../state/job.js";
import { type Job, noteWritten, rootOf, type Written, writtenBy } from "../state/ledger.js";
import type { Layout, OpenWorkspace } from "../state/location.js";
import { isEmpty, lookUp, without } from "../state/maps.js";
import { hashOnDisk, isInOutput, readIfThere, removeFiles, writeTogether } from "../state/writing.js";
import { noteRewrites } from "./rewrites.js";

/** How the disk differs from a stage's result. */
export interface Drift {
  /** Changed on disk alone. */
  edited: Files;
  /** Deleted or emptied on disk. */
  gone: string[];
  /** Changed in the journal alone: to be written. */
  unwritten: Files;
  /** An earlier version wrote these, and this one does not. */
  obsolete: string[];
  /** Changed in both, as they are on disk. */
  contested: Files;
}

/** As much of a result as is needed to put it on disk. */
export type Result = Omit<StageResult, "from">;

export function driftOf(layout: Layout, job: Job, stage: Stage, result: Result): Drift {
  const drift: Drift = { edited: {}, gone: [], unwritten: {}, obsolete: [], contested: {} };
  const { hashes } = writtenBy(job, stage.name);
  const root = rootOf(layout, job);
  const later = layout.stages.slice(layout.stages.findIndex(({ name }) => name === stage.name) + 1);
  for (const [path, content] of Object.entries(result.files)) {
    const onDisk = readIfThere(root, path);
    const [now, recorded] = [hashOrNothing(onDisk), hashContent(content)];
    if (now === recorded) continue;
    if (recorded === lookUp(hashes, path)) {
      // A file that several stages write is the last one's to follow.
      if (later.some(({ name }) => lookUp(writtenBy(job, name).hashes, path))) continue;
      if (onDisk === undefined) drift.gone.push(path);
      else drift.edited[path] = onDisk;
    } else if (onDisk === undefined || isRecorded(job, result, path, onDisk)) drift.unwritten[path] = content;
    else drift.contested[path] = onDisk;
  }
  for (const [path, hash] of Object.entries(hashes))
    if (!lookUp(result.files, path) && isInOutput(stage, path) && hashOnDisk(root, path) === hash)
      drift.obsolete.push(path);
  return drift;
}

/** Whether the journal holds this content, so that writing over it loses nothing. */
function isRecorded(job: Job, { replaces = {} }: Result, path: string, content: Content): boolean {
  const known = [hashesOf(replaces), ...Object.values(job.written).map(({ hashes }) => hashes)];
  return known.some((hashes) => lookUp(hashes, path) === hashContent(content));
}

/** Writes what is newer in the journal. With a contested file, it writes none. */
export async function writeOut(
  workspace: OpenWorkspace,
  layout: Layout,
  job: Job,
  stage: Stage,
  result: Result,
  drift: Drift,
): Promise<void> {
  if (!isEmpty(drift.contested)) return;
  const root = rootOf(layout, job);
  await noteRewrites(workspace, layout, job, stage, result);
  writeTogether(root, drift.unwritten);
  removeFiles(root, drift.obsolete);
  await noteWritten(workspace, job, stage.name, writtenAs(root, stage, result.files));
}

function writtenAs(root: Boundary, stage: Stage, files: Files): Written {
  const foreign = Object.keys(ownOutputs(root, stage)).filter((path) => !lookUp(files, path));
  return { hashes: hashesOf(files), foreign };
}

/** The result as a person has left it on disk. `whole` is false where the stage has to run again. */
export function asOnDisk(
  layout: Layout,
  job: Job,
  stage: Stage,
  result: Result,
  drift: Drift,
): { files: Files; whole: boolean } {
  const files = { ...without(result.files, drift.gone), ...drift.edited };
  if (drift.gone.length === 0) return { files, whole: true };
  // A name with a hole in it is the author's to choose, so a new file in the place of a lost one is a rename.
  const holes = drift.gone.map((path) => outputOf(stage, path)).filter((output) => output?.holes.length);
  for (const [path, content] of Object.entries(newOutputs(layout, job, stage)))
    if (!lookUp(files, path) && holes.includes(outputOf(stage, path))) files[path] = content;
  const lost = lackingOutputs(stage, files).length > lackingOutputs(stage, result.files).length;
  return { files, whole: !lost && !isEmpty(files) };
}

/** For a stage that has no result: the outputs that a person has put in its place, if they are all there. */
export function adoptable(layout: Layout, job: Job, stage: Stage): Files | undefined {
  const files = newOutputs(layout, job, stage);
  const written = Object.entries(writtenBy(job, stage.name).hashes).filter(([path]) => isInOutput(stage, path));
  const isChanged = ([path, hash]: [string, string]): boolean => (hashOrNothing(lookUp(files, path)) ?? hash) !== hash;
  if (isEmpty(files) || (written.length > 0 && !written.some(isChanged))) return undefined;
  return lackingOutputs(stage, { ...readOutputs(rootOf(layout, job), stage), ...files }).length === 0
    ? files
    : undefined;
}

/** What a person has written in a stage's place, whole or in part, that the journal does not hold. */
export function unrecorded(layout: Layout, job: Job, stage: Stage): Files {
  const { hashes } = writtenBy(job, stage.name);
  const files = Object.entries(newOutputs(layout, job, stage));
  return Object.fromEntries(files.filter(([path, content]) => lookUp(hashes, path) !== hashContent(content)));
}

function newOutputs(layout: Layout, job: Job, stage: Stage): Files {
  const { foreign } = writtenBy(job, stage.name);
  const others = layout.stages.filter(({ name }) => name !== stage.name);
  const isOthers = (path: string): boolean => others.some(({ name }) => lookUp(writtenBy(job, name).hashes, path));
  const found = ownOutputs(rootOf(layout, job), stage);
  return without(found, [...foreign, ...Object.keys(found).filter(isOthers)]);
}

function ownOutputs(root: Boundary, stage: Stage): Files {
  return Object.fromEntries(Object.entries(readOutputs(root, stage)).filter(([path]) => isInOutput(stage, path)));
}

function hashOrNothing(content: Content | undefined): string | undefined {
  return content === undefined ? undefined : hashContent(content);
}
