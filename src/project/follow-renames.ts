/** Apart from `renamed-folders.ts`, so that a project without workspaces loads none of their code. */
import { join } from "node:path";
import type { Store } from "../store/store.js";
import type { ProjectFolder } from "./folder.js";
import { workspacesIn } from "./roots.js";

/** Lets the jobs of a workspace under `workflows/` follow it to a new name. Call it before an engine reads any job. */
export async function followRenames(project: ProjectFolder, store: Store): Promise<void> {
  const dirs = project.trusted ? workspacesIn(join(project.root, "workflows")) : [];
  if (dirs.length > 0) await (await import("./renamed-folders.js")).followFolders(project, store, dirs);
}
