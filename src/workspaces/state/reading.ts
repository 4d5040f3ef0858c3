/** One reading of a job's journal serves a whole operation: its snapshot, the engine's forecast and checks, and the worker's pass. */

import { lookUpJob } from "./ledger.js";
import type { OpenWorkspace } from "./location.js";

/** Later looks at the job's run fetch only the entries that have been added since. The ledger keeps that run from `prune`. */
export async function readingOnce<T>(workspace: OpenWorkspace, work: () => Promise<T>): Promise<T> {
  const runId = (await lookUpJob(workspace))?.runId;
  return runId === undefined ? work() : workspace.engine.readingOnce(runId, work);
}
