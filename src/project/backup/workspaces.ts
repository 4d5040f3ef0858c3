/**
 * Keeps a project's workspaces with their jobs when those move to another database. SQLite and PostgreSQL know a workspace
 * by different keys, so each job is given the key that its workspace has in the database that it is now in.
 */

import { join } from "node:path";
import type { Sql } from "../../store/driver.js";
import { WorkspaceKeys } from "../../store/workspace-keys.js";
import { locationOf } from "../../workspaces/state/location.js";
import type { ProjectFolder } from "../folder.js";
import { defaultDb, isWorkspace } from "../roots.js";
import { workspaceOptions } from "../workspaces.js";

const ANY_POSTGRES = "postgres://";

/** A workspace that is not on this machine keeps its key, and finds its jobs by their path if it can. */
export async function rekeyWorkspaces(sql: Sql, project: ProjectFolder, db: string): Promise<void> {
  const keys = new WorkspaceKeys(sql.all, (work) => work(sql));
  const jobs = await keys.contexts();
  const known = new Map<string, [key: string, began: string]>();
  for (const { queue, context } of jobs) {
    const { workspace } = JSON.parse(context);
    if (typeof workspace === "string") known.set(`${queue} ${workspace}`, [queue, workspace]);
  }
  for (const [key, began] of known.values()) {
    const dir = possibleFolders(project, began).find(
      (one) => isWorkspace(one) && earlierKeys(project, one).includes(key),
    );
    if (dir === undefined) continue;
    const now = locationOf(dir, { ...workspaceOptions(project, dir), db }).key;
    if (now !== key && !(await keys.isUsed(now))) await keys.rename(key, now);
  }
}

/** Where a workspace may be by now. Its project may have been moved since its job began. */
function possibleFolders({ root }: ProjectFolder, began: string): string[] {
  const parts = began.split(/[\\/]/).slice(1);
  return [root, ...parts.map((_, start) => join(root, ...parts.slice(start))), began];
}

function earlierKeys(project: ProjectFolder, dir: string): string[] {
  const { workspaceId } = workspaceOptions(project, dir);
  const ways = [
    { db: project.db },
    { db: defaultDb(project.root) },
    { db: ANY_POSTGRES },
    { db: ANY_POSTGRES, workspaceId },
  ];
  return ways.map((options) => locationOf(dir, options, true).key);
}
