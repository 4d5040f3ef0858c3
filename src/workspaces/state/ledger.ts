/** What the database knows of a folder itself: its current job, its earlier ones, and what was last written to it. */

import { StepwellError } from "../../errors.js";
import { PINS } from "../../store/prune.js";
import { ownValue } from "../../values/plain.js";
import type { Boundary } from "../contracts/index.js";
import type { Folder, OpenWorkspace } from "./location.js";

const LEDGERS = "workspaces";

/** A stage's files on disk, when the disk and the journal last agreed. */
export interface Written {
  hashes: Record<string, string>;
  /** Files that fit its outputs but are the author's own. */
  foreign: string[];
  /** Those in its `output` folder that it added to, or that were there before it. Any outside that folder is shared too. */
  shared?: string[] | undefined;
  /** The files that it added to. `hashes` has the entry's hash, and this the whole file's as the journal can rebuild it. */
  appended?: Record<string, string> | undefined;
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

/** What the ledger keeps of a job. */
interface JobRecord {
  /** The run may not have been started yet. */
  runId?: string | undefined;
  name?: string | undefined;
  written: Record<string, Written>;
  /** Oldest first. */
  rewrites?: Rewrite[] | undefined;
}

/** One piece of work through the stages: its run, where its outputs are, and what it has written there. */
export interface Job extends JobRecord {
  /** The real path of the folder that holds its outputs, at the paths that the contracts give. It is not stored. */
  root: string;
}

export interface ArchivedJob extends JobRecord {
  name: string;
  at: number;
  files: string[];
}

export interface Ledger extends JobRecord {
  /** The current job's material that is a file of the workspace. */
  followed?: string[];
  archive: ArchivedJob[];
}

const EMPTY: Ledger = { written: {}, archive: [] };

export async function readLedger(workspace: Pick<OpenWorkspace, "engine" | "key"> | undefined): Promise<Ledger> {
  return (await workspace?.engine.documents.get<Ledger>(LEDGERS, workspace.key))?.data ?? EMPTY;
}

/** `change` may be called more than once. Where it gives back what it was given, nothing is written. */
export async function updateLedger(
  { engine, key }: OpenWorkspace,
  change: (ledger: Ledger) => Ledger,
): Promise<Ledger> {
  const { documents } = engine;
  for (;;) {
    const { data = EMPTY, version = 0 } = (await documents.get<Ledger>(LEDGERS, key)) ?? {};
    const next = change(data);
    if (next === data) return data;
    const isOtherJob = next.runId !== data.runId;
    if (isOtherJob && next.runId) await documents.put(PINS, next.runId, {});
    if ((await documents.put(LEDGERS, key, next, { ifVersion: version })) === undefined) continue;
    if (isOtherJob && data.runId) await documents.delete(PINS, data.runId);
    return next;
  }
}

/** The ledger reads as the one job whose root is the workspace. */
export function currentJob({ dir }: Pick<Folder, "dir">, { runId, name, written, rewrites }: Ledger): Job {
  return { runId, name, written, rewrites, root: dir };
}

/** The boundary within which a job's outputs are read, written and removed. */
export function rootOf<Within extends Boundary>(workspace: Within, { root }: Pick<Job, "root">): Within {
  return { ...workspace, dir: root };
}

export function writtenBy(job: JobRecord, stage: string): Written {
  return ownValue(job.written, stage) ?? { hashes: {}, foreign: [] };
}

/** Only a job that is current may read or write the folder. */
export async function jobOf(workspace: OpenWorkspace, runId: string): Promise<Job> {
  const ledger = await readLedger(workspace);
  if (ledger.runId === runId) return currentJob(workspace, ledger);
  const name = ledger.archive.find((job) => job.runId === runId)?.name ?? "NAME";
  const message = `Run ${runId} is not the current job of ${workspace.dir}. To work on it: stepwell restore ${name}`;
  throw new StepwellError("job_archived", message, { retryable: false });
}

/** Notes nothing if another job has become the current one meanwhile. */
export async function noteWritten(
  workspace: OpenWorkspace,
  { runId }: Job,
  stage: string,
  written: Written,
): Promise<void> {
  await updateLedger(workspace, (ledger) =>
    ledger.runId !== runId || JSON.stringify(writtenBy(ledger, stage)) === JSON.stringify(written)
      ? ledger
      : { ...ledger, written: { ...ledger.written, [stage]: written } },
  );
}
