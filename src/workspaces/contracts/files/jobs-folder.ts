/** The folder that holds a workspace's named jobs. It is known by a mark, since a workspace may have a `jobs/` of its own. */
import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";

export const JOBS_MARK = ".stepwell-jobs";

/** The second is for a workspace that uses the first for something else. */
export const JOBS_FOLDERS = ["jobs", "stepwell-jobs"] as const;

/** The name of the one that is there. A link is none, since a stranger's could lead anywhere. */
export function jobsFolderIn(workspace: string): string | undefined {
  return JOBS_FOLDERS.findLast(
    (name) => existsSync(join(workspace, name, JOBS_MARK)) && lstatSync(join(workspace, name)).isDirectory(),
  );
}

/** Whether the way from a folder leads into any workspace's named jobs. */
export function leadsIntoJobs(from: string, way: string): boolean {
  const names = way.split(/[\\/]/);
  return names.some((name, at) => /jobs/i.test(name) && existsSync(join(from, ...names.slice(0, at + 1), JOBS_MARK)));
}

/** A job's folder mirrors its workspace's stages, and is no workspace for all that. */
export function isFolderOfJob(dir: string): boolean {
  return ["..", "../.."].some((up) => existsSync(join(dir, up, JOBS_MARK)));
}
