/** One reading of a job's journal serves a whole operation: its snapshot, the engine's forecast and checks, and the worker's pass. */

import { readLedger } from "./ledger.js";
import type { OpenWorkspace } from "./location.js";

/** Later looks at the current job's run fetch only the entries that have been added since. The ledger keeps that run from `prune`. */
export async function readingOnce<T>(
  workspace: Pick<OpenWorkspace, "engine" | "key">,
  work: () => Promise<T>,
): Promise<T> {
  const { runId } = await readLedger(workspace);
  return runId === undefined ? work() : workspace.engine.readingOnce(runId, work);
}
