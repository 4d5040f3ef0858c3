/** What a stage's model or program may see of the workspace beyond its inputs: through file tools, or in a scratch copy. */
import { type Boundary, refusalOf } from "../contracts/index.js";
import { type Job, jobOf, rootOf } from "../state/ledger.js";
import { readLayout } from "../state/location.js";
import type { Making } from "./calls.js";

export interface View {
  job: Job;
  /** It ends at the workspace, even in a trusted one. */
  boundary: Boundary;
  isHidden(path: string): boolean;
}

/** It is made anew for each use, since the job may have been moved while its stage waited for a person. */
export async function viewOf({ workspace, runId }: Making): Promise<View> {
  const job = await jobOf(workspace, runId);
  const { dir, overlay } = rootOf(await readLayout(workspace), job);
  const boundary = { dir, overlay, trusted: false };
  return { job, boundary, isHidden: (path) => refusalOf(boundary, path) !== undefined };
}
