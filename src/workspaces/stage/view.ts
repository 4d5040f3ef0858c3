/** What a stage's model or program may see of the workspace beyond its inputs: through file tools, or in a scratch copy. */
import { relative, sep } from "node:path";
import { type Boundary, fold, isJobsOwn, readablePath, refusalOf } from "../contracts/index.js";
import { type Job, jobOf, rootOf } from "../state/ledger.js";
import { listsOf } from "../state/lists.js";
import { readLayout } from "../state/location.js";
import type { Making } from "./calls.js";

export interface View {
  job: Job;
  /** It ends at the workspace, even in a trusted one. */
  boundary: Boundary;
  isHidden(path: string): boolean;
}

/** It is made anew for each use, since the job may have been moved while its stage waited for a person. */
export async function viewOf({ workspace, runId, sources }: Making): Promise<View> {
  const job = await jobOf(workspace, runId);
  const layout = await readLayout(workspace);
  const { dir, overlay, watched } = rootOf(layout, job);
  const boundary = { dir, overlay, watched, trusted: false };
  const lists = (await listsOf(workspace)).map((list) => fold(`${list}/`));
  const read = [...(job.followed ?? []), ...sources.parts.flatMap(({ path, given }) => (given ? [] : path))];
  const isListed = (path: string): boolean => {
    const way = relative(dir, readablePath(boundary, path)).replaceAll(sep, "/");
    return lists.some((list) => fold(`${way}/`).startsWith(list)) && !isJobsOwn(layout, way) && !read.includes(way);
  };
  const isHidden = (path: string): boolean =>
    refusalOf(boundary, path) !== undefined || (lists.length > 0 && isListed(path));
  return { job, boundary, isHidden };
}
