/**
 * Which of a workspace's jobs have finished, and when. A job has finished once all its stages were accepted. An edit or a
 * changed contract opens its run again, but it still counts, from the time that it first finished, until it is reset.
 */

import type { RunSummary } from "../../engine/index.js";
import type { OpenWorkspace } from "./location.js";

const FINISHED = "workspace-finished";
const PAGE = 1000;

interface Finished {
  runId: string;
  at: number;
}

/** Call it before a run is changed. */
export async function noteIfFinished({ engine, key }: OpenWorkspace, run: RunSummary): Promise<void> {
  if (run.status !== "completed") return;
  const finished: Finished = { runId: run.id, at: run.updatedAt };
  await engine.documents.put(FINISHED, `${key}/${run.id}`, finished, { ifVersion: 0 });
}

export async function forgetFinished({ engine, key }: OpenWorkspace, runId: string): Promise<void> {
  await engine.documents.delete(FINISHED, `${key}/${runId}`);
}

/** Their runs' ids, the last to finish first. */
export async function finishedRuns({ engine, key }: OpenWorkspace): Promise<string[]> {
  const times = new Map<string, number>();
  const definition = engine.workflows.find(({ queue }) => queue === key);
  for (let after: string | undefined; definition; ) {
    const runs = await engine.list({ workflow: { definition }, status: "completed", after, limit: PAGE });
    for (const { id, updatedAt } of runs) times.set(id, updatedAt);
    after = runs.at(PAGE - 1)?.id;
    if (after === undefined) break;
  }
  for (let after: string | undefined = `${key}/`; after !== undefined; ) {
    const page: { id: string; data: Finished }[] = await engine.documents.list(FINISHED, { after, limit: PAGE });
    const own = page.filter(({ id }) => id.startsWith(`${key}/`));
    for (const { data } of own) times.set(data.runId, data.at);
    after = own.at(PAGE - 1)?.id;
  }
  return [...times].sort(([, one], [, other]) => other - one).map(([runId]) => runId);
}
