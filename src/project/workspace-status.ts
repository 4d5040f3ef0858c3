/** A workspace's status and its jobs', quickly: with no models or tools loaded, and no engine either where there is no database. */

import type { JobSummary } from "../workspaces/operations/listing.js";
import { readStatus as readOpenStatus, statusOf, type WorkspaceStatus } from "../workspaces/operations/status.js";
import { earlierKey } from "../workspaces/state/identity.js";
import { checkJobName } from "../workspaces/state/job-names.js";
import { type Location, locationOf, type OpenWorkspace } from "../workspaces/state/location.js";
import { snapshotOf } from "../workspaces/sync/snapshot.js";
import type { ProjectFolder } from "./folder.js";
import { followRenames } from "./follow-renames.js";
import { isDbFile } from "./settings.js";

export async function readStatus(project: ProjectFolder, dir: string, job?: string): Promise<WorkspaceStatus> {
  if (job !== undefined) checkJobName(job);
  else if (!project.hasDb) return statusOf(await snapshotOf(locate(project, dir), undefined), undefined);
  return looking(project, dir, async (found) => {
    const workspace = { ...found, job: job?.normalize("NFC") };
    if (job !== undefined) await (await import("../workspaces/operations/named.js")).openJob(workspace, "look");
    return (await readOpenStatus(workspace)).status;
  });
}

export async function readJobs(project: ProjectFolder, dir: string, batch?: string): Promise<JobSummary[]> {
  const { listJobs } = await import("../workspaces/operations/listing.js");
  return looking(project, dir, (workspace) => listJobs(workspace, batch));
}

function locate(project: ProjectFolder, dir: string): Location {
  return locationOf(dir, { db: project.db, workspaceId: project.workspaceId(dir), trusted: project.trusts(dir) }, true);
}

async function looking<T>(project: ProjectFolder, dir: string, look: (at: OpenWorkspace) => Promise<T>): Promise<T> {
  const [{ Engine }, { Store }, { defineJob }] = await Promise.all([
    import("../engine/index.js"),
    import("../store/store.js"),
    import("../workspaces/job/definition.js"),
  ]);
  const store = await Store.open(project.prepareDb(false));
  const engine = new Engine(store, { work: false, limits: project.settings.limits });
  try {
    await followRenames(project, store);
    const found = locate(project, dir);
    // Jobs that are still kept under an earlier key are looked at where they are.
    const earlier = isDbFile(project.db) ? undefined : await earlierKey(engine, found.dir, found.key);
    const location = { ...found, key: earlier ?? found.key };
    const { onAdd: _, ...definition } = defineJob(location);
    engine.add({ definition });
    return await look({ ...location, engine });
  } finally {
    await engine.close();
  }
}
