/** `jobs`: where each named job stands. */

import { codeOf } from "../../errors.js";
import { fold } from "../contracts/index.js";
import { adoptArchives } from "../state/archives.js";
import { untilSettled } from "../state/decisions.js";
import { allFilesIn } from "../state/job-folders.js";
import { batchOf } from "../state/job-names.js";
import { jobAside, readLedger } from "../state/ledger.js";
import { type Layout, type OpenWorkspace, readLayout } from "../state/location.js";
import { type NamedRecord, namedRecords } from "../state/records.js";
import { snapshotOf } from "../sync/snapshot.js";
import { Glance } from "./glance.js";
import { type StageState, statusOf } from "./status.js";

export interface JobSummary {
  name: string;
  runId?: string | undefined;
  batch?: string | undefined;
  /** The first stage that is not done. Absent when all are. */
  stage?: string | undefined;
  /** That stage's. */
  state: StageState | "cancelled";
  /** When it got its folder. */
  at: number;
  /** Those in its folder, by their paths from there. */
  files: string[];
}

/** Oldest first. The current job is among them only as one of the batch that is asked for. */
export async function listJobs(workspace: OpenWorkspace, batch: string | undefined): Promise<JobSummary[]> {
  await adoptArchives(workspace);
  const current = await readLedger(workspace);
  const layout = await readLayout(workspace);
  const jobs: JobSummary[] = [];
  const glance = await Glance.take(workspace, layout);
  const doubts = new Map<string, boolean>();
  for await (const record of namedRecords(workspace, batch)) {
    const job = jobAside(workspace, record);
    if (job.isGone) continue;
    const { name, runId, at } = record;
    const files = allFilesIn(job.root);
    const { stage, state, doubt } = (await glance.at(job, files)) ?? {};
    const isSure = state !== undefined && (doubt === undefined || doubts.get(doubt));
    const summary = isSure
      ? { name, runId, batch: batchOf(name), stage, state, at, files }
      : await summaryOf(workspace, layout, record).catch(unlessGone);
    if (doubt !== undefined && !doubts.has(doubt))
      doubts.set(doubt, summary?.state === state && summary?.stage === stage);
    if (summary) jobs.push(summary);
  }
  if (batch !== undefined && current.name !== undefined && fold(batchOf(current.name) ?? "") === fold(batch))
    jobs.push(await summaryOf(workspace, layout, { ...current, name: current.name, at: Date.now() }));
  return jobs.sort((one, other) => one.at - other.at);
}

/** A job may be deleted while the others are listed. */
function unlessGone(error: unknown): undefined {
  if (codeOf(error) !== "not_found") throw error;
}

export async function summaryOf(workspace: OpenWorkspace, layout: Layout, record: NamedRecord): Promise<JobSummary> {
  const { name, at } = record;
  const named = { ...workspace, job: name };
  return untilSettled(async () => {
    const snapshot = await snapshotOf(named, named, layout);
    const { runId, stages } = await statusOf(snapshot, named);
    const first = stages.find(({ state }) => state !== "done");
    const state = snapshot.run?.status === "cancelled" ? "cancelled" : (first?.state ?? "done");
    const files = snapshot.job.isAside ? allFilesIn(snapshot.job.root) : [];
    return { name, runId, batch: batchOf(name), stage: first?.name, state, at, files };
  });
}
