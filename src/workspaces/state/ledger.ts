/** The ledger: which run each of a workspace's jobs is, where its files are, and what was last written to them. */

import { relative } from "node:path";
import { StepwellError } from "../../errors.js";
import type { DocumentUpdate } from "../../store/documents.js";
import { ownValue } from "../../values/plain.js";
import { asSeenBy, type RecordedBodies, type Workspace } from "../contracts/index.js";
import { settleFork } from "./forks.js";
import { folderOfJob, isJobFolder } from "./job-folders.js";
import type { Folder, OpenWorkspace } from "./location.js";
import { without } from "./maps.js";
import { finishMove } from "./moves.js";
import {
  JOBS,
  type JobRecord,
  jobNameOf,
  type NamedRecord,
  pin,
  readNamedRecord,
  readWorkspaceRecord,
  unpin,
  WORKSPACES,
  type Written,
} from "./records.js";
import { readShared, type SharedFile } from "./shared-files.js";

export type { Written } from "./records.js";

/** One piece of work through the stages: its run, where its files are, and what it has written there. */
export interface Job extends JobRecord, Pick<NamedRecord, "isArchived"> {
  /** The real path of the folder that holds its material and outputs, at the paths that the contracts give. */
  root: string;
  /** It is not the current job, so `root` is not the workspace. */
  isAside?: true;
  /** Its folder has been deleted. */
  isGone?: true;
  /** Looks up what is known of a file that jobs share. */
  sharedFile?(path: string): Promise<SharedFile | undefined>;
  /** For a stand-in: whether a path that jobs share is read from `root` as well. */
  holds?(path: string): boolean;
  /** For a stand-in: files as the past job's stages read them. */
  bodyAt?: RecordedBodies | undefined;
}

/** An evaluation's run is no job. It is given one whose `root` is a temporary folder, and which no ledger has. */
export interface WithStandIn {
  standIn?: Job | undefined;
}

type Ledger = Pick<OpenWorkspace, "engine" | "key" | "dir" | "job"> & WithStandIn;

interface Entry {
  collection: string;
  id: string;
  data: JobRecord;
  version: number;
}

/** The current job answers to its name too. Nothing for a name that no job has. */
async function entryOf(workspace: Ledger): Promise<Entry | undefined> {
  const { job: name } = workspace;
  // In this order, a job that is being moved is found on one side or the other.
  const named = name === undefined ? undefined : await readNamedRecord(workspace, name);
  const current = await readWorkspaceRecord(workspace);
  if (current.data.move) return finishMove(workspace).then(() => entryOf(workspace));
  if (current.data.fork) return settleFork(workspace).then(() => entryOf(workspace));
  if (current.data.restaging) {
    await (await import("./restaging.js")).finishRestaging(workspace);
    return entryOf(workspace);
  }
  if (name === undefined || current.data.name === name) return { ...current, collection: WORKSPACES };
  const found = named ?? (await readNamedRecord(workspace, name));
  return found?.data.name === name ? { ...found, collection: JOBS } : undefined;
}

function toJob(workspace: Ledger, { collection, data }: Pick<Entry, "collection" | "data">): Job {
  if (collection === JOBS) return jobAside(workspace, data as NamedRecord);
  const { runId, name, written, rewrites, followed, renamed } = data;
  const sharedFile = (path: string) => readShared(workspace, path);
  return { runId, name, written, rewrites, followed, renamed, root: workspace.dir, sharedFile };
}

export function jobAside(workspace: Ledger, record: NamedRecord): Job {
  const root = folderOfJob(workspace.dir, record.name);
  const sharedFile = (path: string) => readShared(workspace, path);
  return { ...record, root, sharedFile, isAside: true, ...(!isJobFolder(root) && { isGone: true }) };
}

/** For a workspace that has no database yet. */
export function noJob({ dir }: Pick<Folder, "dir">): Job {
  return { written: {}, root: dir };
}

/** Nothing for a name that no job has. */
export async function lookUpJob(workspace: Ledger): Promise<Job | undefined> {
  const entry = await entryOf(workspace);
  return entry && toJob(workspace, entry);
}

/** The job that `workspace` is about. */
export async function readLedger(workspace: Ledger): Promise<Job> {
  return (await lookUpJob(workspace)) ?? vanished(workspace);
}

function vanished({ job }: Ledger): never {
  throw new StepwellError("not_found", `There is no job "${job}". "stepwell jobs" lists them.`, { retryable: false });
}

/** `change` may be called more than once. Where it gives back what it was given, nothing is written. */
export async function updateLedger(workspace: Ledger, change: (record: JobRecord) => JobRecord): Promise<Job> {
  for (;;) {
    const { collection, id, data, version } = (await entryOf(workspace)) ?? vanished(workspace);
    const next = change(data);
    if (next === data) return toJob(workspace, { collection, data });
    const isOtherRun = next.runId !== data.runId;
    if (isOtherRun) await pin(workspace, next.runId, collection === JOBS ? next.name : undefined);
    // A named job's document goes when its run is deleted.
    const options = { ifVersion: version, runId: collection === JOBS ? next.runId : undefined };
    if ((await workspace.engine.documents.put(collection, id, next, options)) === undefined) continue;
    if (isOtherRun) await unpin(workspace, data.runId);
    return toJob(workspace, { collection, data: next });
  }
}

/** The same for the job of a run, wherever that job is by now. */
export async function updateJob(workspace: Ledger, job: Job, change: (record: JobRecord) => JobRecord): Promise<void> {
  const { runId } = job;
  const now = await updateLedger(aboutJob(workspace, job), (record) =>
    record.runId === runId ? change(record) : record,
  );
  const moved = now.runId === runId || runId === undefined ? undefined : await findJob(workspace, runId);
  if (moved) await updateJob(workspace, moved, change);
}

/** A change to a job's record, for its run's journal to commit together with others. Nothing if it changes nothing. */
export async function updateOfJob(
  workspace: Ledger,
  job: Job,
  change: (record: JobRecord) => JobRecord,
): Promise<DocumentUpdate | undefined> {
  const entry = await entryOf(aboutJob(workspace, job));
  if (!entry || entry.data.runId !== job.runId) throw movedMeanwhile(job);
  const data = change(entry.data);
  return data === entry.data
    ? undefined
    : { collection: entry.collection, id: entry.id, data, ifVersion: entry.version };
}

export function movedMeanwhile({ runId }: Job): StepwellError {
  return new StepwellError("conflict", `Run ${runId} was moved while its folder was read. Try again.`);
}

export function aboutJob<About extends Ledger>(workspace: About, { isAside, name }: Job): About {
  return { ...workspace, job: isAside ? name : undefined };
}

/** The workspace as the job sees it. */
export function rootOf<Seen extends Workspace>(workspace: Seen, { root, holds }: Pick<Job, "root" | "holds">): Seen {
  return asSeenBy(workspace, root, holds);
}

export function writtenBy(job: Pick<JobRecord, "written">, stage: string): Written {
  return ownValue(job.written, stage) ?? { hashes: {}, foreign: [] };
}

/** Nothing for a run that is no job of this workspace. */
export async function findJob(workspace: Ledger, runId: string): Promise<Job | undefined> {
  const name = await jobNameOf(workspace.engine, runId);
  const job = await lookUpJob({ ...workspace, job: name });
  if (job?.runId === runId) return job;
  // It may have been moved between the two readings.
  const now = await jobNameOf(workspace.engine, runId);
  return now === name ? undefined : findJob(workspace, runId);
}

/** For a run that is about to read or write its job's files. */
export async function jobOf(workspace: Ledger, runId: string): Promise<Job> {
  const job = workspace.standIn ?? (await findJob(workspace, runId));
  if (job) return refuseIfAway(job);
  const message = `Run ${runId} is neither the current job of ${workspace.dir} nor a named one. "stepwell jobs" lists those.`;
  throw new StepwellError("job_archived", message, { retryable: false });
}

/** Throws for a job that can take no change. */
export function refuseIfAway(job: Job): Job {
  const { name, root, isArchived, isGone } = job;
  if (!isArchived && !isGone) return job;
  const message = isGone
    ? `The folder of the job "${name}" is gone. Put it back at ${relative(".", root)}, or start that job afresh with "next --job".`
    : `The job "${name}" is cancelled, as 0.1.0 left it. To work on it: stepwell restore ${JSON.stringify(name)}`;
  throw new StepwellError("job_archived", message, { retryable: false });
}

export function hasWritten(job: Pick<JobRecord, "written">, stage: string): boolean {
  const { hashes, inherited } = writtenBy(job, stage);
  return Object.keys({ ...hashes, ...inherited }).length > 0;
}

export function noteWritten(workspace: Ledger, job: Job, stage: string, given: Written): Promise<void> {
  return updateJob(workspace, job, (record) => withWritten(record, stage, given));
}

/** Gives the same record where it says so already. */
export function withWritten(record: JobRecord, stage: string, given: Written): JobRecord {
  const { inherited, opened } = writtenBy(record, stage);
  const written = { ...inheriting(given, inherited), opened };
  return JSON.stringify(writtenBy(record, stage)) === JSON.stringify(written)
    ? record
    : { ...record, written: { ...record.written, [stage]: written } };
}

/** A shared file stays the original's for as long as the fork's result says the same of it. */
export function inheriting({ inherited: noted, ...written }: Written, inherited: Written["inherited"] = {}): Written {
  const same = Object.entries(inherited).filter(
    ([path, hash]) => ownValue({ ...noted, ...written.hashes }, path) === hash,
  );
  if (same.length === 0) return written;
  return {
    ...written,
    hashes: without(
      written.hashes,
      same.map(([path]) => path),
    ),
    inherited: Object.fromEntries(same),
  };
}
