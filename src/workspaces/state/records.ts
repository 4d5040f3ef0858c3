/**
 * What the database knows of a workspace's jobs, as it is stored. The current job is in the workspace's own document,
 * and each named job has another, so that the work on one job costs the same however many there are.
 */

import type { Definition } from "../../engine/index.js";
import type { Document } from "../../store/documents.js";
import { PINS } from "../../store/prune.js";
import { allDocuments } from "../../system/pages.js";
import { fold } from "../contracts/index.js";
import type { OpenWorkspace } from "./location.js";

export const WORKSPACES = "workspaces";
export const JOBS = "workspace-jobs";

/** A stage's files on disk, when the disk and the journal last agreed. */
export interface Written {
  hashes: Record<string, string>;
  /** Files that fit its outputs but are the author's own. */
  foreign: string[];
  /** Those in its `output` folder that it added to, or that were there before it. Any outside that folder is shared too. */
  shared?: string[] | undefined;
  /** The files that it added to. `hashes` has the entry's hash, and this the whole file's as the journal can rebuild it. */
  appended?: Record<string, string> | undefined;
  /** Those entries. */
  entries?: Record<string, string> | undefined;
  /** For the files that all jobs share: the `base` that each had once it was written, and the result's `take`. */
  bases?: Record<string, string> | undefined;
  take?: string | undefined;
  /** In a fork: the shared files that the original has written, with the hashes that `hashes` would have. They are not this job's to change. */
  inherited?: Record<string, string> | undefined;
  /** Of the last result that was written, even once it is cleared: see `opened.ts`. */
  opened?: { take?: string | undefined; hashes: Record<string, string>; marks: Record<string, string> } | undefined;
}

/** Hashes of what a stage last read: see `stamps.ts`. */
export interface Stamps {
  contract: string;
  shared: string;
  /** What `shared` was before, the latest last. */
  earlier: string[];
  material: string;
  isRuledOut?: true;
}

/** A stage wrote over a file that an earlier stage reads. `made` and `before` are hashes. */
interface Rewrite {
  stage: string;
  take: string;
  path: string;
  /** Absent if the file was removed. */
  made?: string | undefined;
  /** Absent if the file was not there. */
  before?: string | undefined;
}

/** Stages that get new names, noted for a job until its run has recorded them. */
export interface Renamed {
  /** The folder of the stages, or `.`. */
  container: string;
  renames: [from: string, to: string][];
  /** By a stage's new name, and then by their labels: what its result stands for. */
  sources: Record<string, Record<string, string | { base64: string }>>;
}

/** What a change to the stages does on disk. Whoever finds this noted finishes it. */
export interface Restaging extends Pick<Renamed, "container" | "renames"> {
  /** The folders of the jobs, from the workspace. */
  roots: string[];
  rewrites: { path: string; before: string; after: string }[];
  /** A stage's folder. */
  removed?: string | undefined;
  added?: { name: string; text: string } | undefined;
}

export interface JobRecord {
  /** The run may not have been started yet. */
  runId?: string | undefined;
  name?: string | undefined;
  written: Record<string, Written>;
  /** Oldest first. */
  rewrites?: Rewrite[] | undefined;
  /** Its material that is one of the files which it sees. */
  followed?: string[] | undefined;
  renamed?: Renamed | undefined;
  /** By stage. Only a named job has them. */
  stamps?: Record<string, Stamps> | undefined;
}

export interface NamedRecord extends JobRecord {
  name: string;
  /** When it got its folder. */
  at: number;
  /** 0.1.0 cancelled its run on putting it away. It takes no change until it is restored. */
  isArchived?: true | undefined;
}

/** Files on their way between the workspace and a named job's folder. Whoever finds this noted finishes the move. */
export interface Move {
  job: NamedRecord;
  to: "folder" | "workspace";
  files: string[];
  /** Those of `files` that stay in the workspace as well. */
  copied: string[];
}

export interface WorkspaceRecord extends JobRecord {
  move?: Move | undefined;
  restaging?: Restaging | undefined;
  /** A named job whose run is about to be forked from another. Whoever finds this noted settles it. */
  fork?: { name: string; runId: string } | undefined;
  /** The jobs that 0.1.0 put in `.stepwell/jobs/`, until they are made named jobs. */
  archive?: NamedRecord[] | undefined;
}

/** It keeps a job's run from `prune`, and leads from the run to a named job. */
interface Pin {
  job?: string | undefined;
}

export type Stored = Pick<OpenWorkspace, "engine" | "key">;

export const idOfJob = ({ key }: Stored, name: string): string => `${key}/${fold(name)}`;

/** The workspace's workflow, if the engine has it. */
export function definitionOf({ engine, key }: Stored): Definition | undefined {
  return engine.workflows.find(({ queue }) => queue === key);
}

export async function readWorkspaceRecord({ engine, key }: Stored): Promise<Document<WorkspaceRecord>> {
  // Its documents may still be under an earlier key.
  await engine.whenAdded;
  return (
    (await engine.documents.get<WorkspaceRecord>(WORKSPACES, key)) ?? { id: key, data: { written: {} }, version: 0 }
  );
}

/** In any letter case. */
export function readNamedRecord(workspace: Stored, name: string): Promise<Document<NamedRecord> | undefined> {
  return workspace.engine.documents.get<NamedRecord>(JOBS, idOfJob(workspace, name));
}

/** Of all the named jobs, or of a batch's. */
export async function* namedRecords(workspace: Stored, batch?: string, pageSize?: number): AsyncGenerator<NamedRecord> {
  const prefix = idOfJob(workspace, batch === undefined ? "" : `${batch}/`);
  for await (const { data } of allDocuments<NamedRecord>(workspace.engine, JOBS, prefix, pageSize)) yield data;
}

/** The name of a run's job, unless that is a workspace's current one. */
export async function jobNameOf(engine: Stored["engine"], runId: string): Promise<string | undefined> {
  return (await engine.documents.get<Pin>(PINS, runId))?.data.job;
}

export async function pin({ engine }: Stored, runId: string | undefined, job?: string): Promise<void> {
  if (runId !== undefined) await engine.documents.put(PINS, runId, { job } satisfies Pin, { runId });
}

export async function unpin({ engine }: Stored, runId: string | undefined): Promise<void> {
  if (runId !== undefined) await engine.documents.delete(PINS, runId);
}

/** `change` may be called more than once. */
export async function updateWorkspaceRecord(
  workspace: Stored,
  change: (record: WorkspaceRecord) => WorkspaceRecord,
): Promise<void> {
  for (;;) {
    const { id, data, version } = await readWorkspaceRecord(workspace);
    if (await workspace.engine.documents.put(WORKSPACES, id, change(data), { ifVersion: version })) return;
  }
}
