/**
 * Takes a stage's changes out of the files that are not its alone: a log that it added to, a glossary that it rewrote.
 * The ledger says which they are, and the stage's history holds their texts from before and after.
 */

import type { StepVersion } from "../../engine/index.js";
import { codeOf } from "../../errors.js";
import { type Content, type Files, isJobsOwn, type Stage } from "../contracts/index.js";
import { withoutEntry } from "../state/entries.js";
import { hashContent, resultOf, type StageResult, type StepKind } from "../state/job.js";
import { type Job, jobOf, noteWritten, rootOf, type Written, writtenBy } from "../state/ledger.js";
import { undoRewrite } from "../state/lines.js";
import type { Layout, OpenWorkspace } from "../state/location.js";
import { whileLocked } from "../state/lock.js";
import { lookUp, without } from "../state/maps.js";
import { additionOf, savedFiles } from "../state/results.js";
import { ABSENT, noteShared } from "../state/shared-files.js";
import { hashOnDisk, isInOutput, readIfThere, removeFiles, writeRefusal, writeTogether } from "../state/writing.js";
import { noteUndone } from "./rewrites.js";

/** A stage's change to one file. */
export interface Change {
  /** The version whose file is on disk. */
  latest: StageResult;
  /** That version before any person edited it. */
  first: StageResult;
}

/** By path, what a file is to hold. Null for one that is to be removed. */
export type Restored = Record<string, Content | null>;

/** The files that a stage has written and that are not its alone. */
export function sharedPaths(stage: Stage, { hashes, shared = [] }: Written): string[] {
  return Object.keys(hashes).filter((path) => !isInOutput(stage, path) || shared.includes(path));
}

/** Every version of a stage, or of its step of that kind. */
export async function historyOf(
  { engine }: OpenWorkspace,
  { runId }: Job,
  stage: string,
  kind?: StepKind,
): Promise<StepVersion[]> {
  try {
    const versions = runId === undefined ? [] : await engine.history(runId, kind ? `${kind}:${stage}` : stage);
    // The engine takes a key that is not there for the start of another.
    return versions.filter(({ args }) => args.stage === stage);
  } catch (error) {
    if (codeOf(error) === "not_found" || codeOf(error) === "ambiguous") return [];
    throw error;
  }
}

/** By path, for those of `paths` that the stage has written. */
export async function changesTo(
  workspace: OpenWorkspace,
  job: Job,
  { name }: Stage,
  paths: string[],
): Promise<Map<string, Change>> {
  const { hashes } = writtenBy(job, name);
  const written = paths.filter((path) => lookUp(hashes, path));
  const versions = written.length > 0 ? await historyOf(workspace, job, name) : [];
  const results = versions.flatMap(({ output }) => (output as StageResult | undefined) ?? []);
  const made = versions.flatMap((one) => (one.edit ? undefined : resultOf(one)) ?? []).filter((one) => !one.returned);
  const changes = new Map<string, Change>();
  for (const path of written) {
    const isWritten = (one: StageResult): boolean =>
      hashContent(lookUp(savedFiles(one), path) ?? "") === lookUp(hashes, path);
    const latest = results.findLast(isWritten);
    // An earlier version that a person brought back is still the stage's text.
    const first = made.some(isWritten) ? latest : results.find(({ take }) => take === latest?.take);
    if (latest) changes.set(path, { latest, first: first ?? latest });
  }
  return changes;
}

/** The file without the stage's change. Nothing where it has to stay as it is, because a person has made it theirs. */
export function undone({ first, latest }: Change, path: string, now: Content | undefined): Content | null | undefined {
  const [before, made] = [lookUp(first.replaces ?? {}, path), lookUp(savedFiles(first), path)];
  const addition = additionOf(first, path);
  if (addition)
    return typeof now === "string" ? withoutEntry(now, addition, additionOf(latest, path)?.entry) || null : undefined;
  if (made === undefined) return undefined;
  if (now === undefined) return before;
  if (hashContent(now) === hashContent(made)) return before ?? null;
  const isText = typeof before === "string" && typeof made === "string" && typeof now === "string";
  return isText ? undoRewrite(before, made, now) : undefined;
}

/** What `restore` would leave. It changes nothing. */
export async function restoredFiles(
  workspace: OpenWorkspace,
  layout: Layout,
  job: Job,
  stage: Stage,
  paths: string[],
): Promise<Restored> {
  return allUndone(rootOf(layout, job), await changesTo(workspace, job, stage, paths));
}

function allUndone(root: Layout, changes: Map<string, Change>): Restored {
  const restored = [...changes].flatMap(([path, change]) => {
    const content = writeRefusal(root, path) ? undefined : undone(change, path, readIfThere(root, path));
    return content === undefined ? [] : [[path, content]];
  });
  return Object.fromEntries(restored);
}

/** Takes the stage's changes out of `paths`. Doing it again, as after a crash, takes out nothing more. */
export async function restore(
  workspace: OpenWorkspace,
  layout: Layout,
  job: Job,
  stage: Stage,
  paths: string[],
): Promise<Job> {
  if (paths.length === 0) return job;
  return whileLocked(workspace, async () => takeOut(workspace, layout, await refreshed(workspace, job), stage, paths));
}

/** Another process may have written for the same job while this one waited for the lock. */
export function refreshed(workspace: OpenWorkspace, job: Job): Promise<Job> | Job {
  return job.runId === undefined ? job : jobOf(workspace, job.runId);
}

async function takeOut(
  workspace: OpenWorkspace,
  layout: Layout,
  job: Job,
  stage: Stage,
  paths: string[],
): Promise<Job> {
  const root = rootOf(layout, job);
  const changes = await changesTo(workspace, job, stage, paths);
  await noteUndone(workspace, layout, job, stage, allUndone(root, changes));
  for (const [path, content] of Object.entries(allUndone(root, changes))) {
    const [before, after] = [hashOnDisk(root, path) ?? ABSENT, content === null ? ABSENT : hashContent(content)];
    if (!isJobsOwn(layout, path)) await noteShared(workspace, path, { runId: job.runId, before, after, isEdit: false });
  }
  // The files are read again, with no wait before the write, so that nothing saved meanwhile is lost.
  const restored = allUndone(root, changes);
  const removed = Object.keys(restored).filter((path) => restored[path] === null);
  writeTogether(root, without(restored, removed) as Files, paths);
  removeFiles(root, removed);
  const old = writtenBy(job, stage.name);
  const foreign = [...new Set([...old.foreign, ...paths.filter((path) => isInOutput(stage, path))])];
  const written = { ...old, hashes: without(old.hashes, paths), foreign };
  await noteWritten(workspace, job, stage.name, written);
  return { ...job, written: { ...job.written, [stage.name]: written } };
}
