/** Finds the folder that a project is rooted in. It reads no settings. */
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import { isFile, isFolder } from "../system/paths.js";
import { isWorkspace as hasStages } from "../workspaces/contracts/outline.js";
import { hasForeignState, isOwnState, isTrusted, STATE_FOLDER } from "./trust.js";

const CONFIG_FILES = ["ts", "mts", "js", "mjs", "cjs"].map((ending) => `stepwell.config.${ending}`);

export function configFileIn(dir: string): string | undefined {
  return CONFIG_FILES.find((name) => isFile(join(dir, name)));
}

/** The files that are left alone in a folder that is not trusted. */
export function settingsFilesIn(root: string): string[] {
  return [...CONFIG_FILES, ".env"].filter((name) => isFile(join(root, name)));
}

/** The folder that holds the stages is not a workspace of its own. */
export function isWorkspace(dir: string): boolean {
  return hasStages(dir) && !(/^(stages|phases)$/i.test(basename(dir)) && !existsSync(join(dir, "CONTEXT.md")));
}

/** The real paths of those below a folder. One whose name begins with `_` is no workflow, but can be run by its path. */
export function workspacesIn(folder: string): string[] {
  if (!isFolder(folder)) return [];
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isFile() || /^\.|^node_modules$/.test(entry.name) || !isFolder(path)) return [];
    if (isWorkspace(path)) return [realpathSync(path)];
    return entry.isSymbolicLink() ? [] : workspacesIn(path);
  });
}

/** The nearest folder, from `dir` upwards, that passes the test. The search stops at a repository's top and below the home. */
export function nearest(dir: string, test: (folder: string) => boolean): string | undefined {
  for (let folder = dir; ; folder = dirname(folder)) {
    if (test(folder)) return folder;
    const above = dirname(folder);
    if (above === folder || above === homedir() || existsSync(join(folder, ".git"))) return undefined;
    // Anyone can put a settings file in a folder such as /tmp.
    if (process.platform !== "win32" && (statSync(above, { throwIfNoEntry: false })?.mode ?? 0) & 0o002)
      return undefined;
  }
}

export function findRoot(dir: string): string {
  const root = nearestRoot(dir);
  return (isWorkspace(root) && ownerOf(root)) || root;
}

function nearestRoot(dir: string): string {
  const marks = [...CONFIG_FILES, STATE_FOLDER, "package.json"];
  const root = nearest(dir, (folder) => marks.some((name) => existsSync(join(folder, name))) || isWorkspace(folder));
  if (root === undefined || isWorkspace(root)) return root ?? dir;
  // A settings file among a workspace's stages makes no project there, or a stranger could have it run unasked.
  const holdsIt = (folder: string): boolean =>
    /^(stages|phases|\d)/i.test(relative(folder, root)) && isWorkspace(folder);
  return nearest(root, holdsIt) ?? root;
}

/** The folder in whose `workflows/` a workspace lies. */
export function enclosingProject(workspace: string): string | undefined {
  const folder = nearest(dirname(workspace), (dir) => basename(dir) === "workflows");
  return folder && dirname(folder);
}

/**
 * The project whose `workflows/` a workspace lies in, unless the workspace has runs of its own. That project may be
 * a stranger's too. It counts if this user has run it or trusts it, or is in it with nothing there to distrust.
 */
function ownerOf(workspace: string, here?: string): string | undefined {
  const owner = enclosingProject(workspace);
  if (owner === undefined || existsSync(defaultDb(workspace))) return undefined;
  if (isTrusted(owner) || isOwnState(owner)) return owner;
  const isHarmless = settingsFilesIn(owner).length === 0 && !hasForeignState(owner);
  return owner === here && (isHarmless || isTrusted(workspace)) ? owner : undefined;
}

/** The project that a workspace or a workflow's file belongs to, where that is not the one around `cwd`. */
export function homeOf(path: string, cwd: string): string | undefined {
  if (isFile(path)) return nearest(dirname(realpathSync(path)), (dir) => configFileIn(dir) !== undefined);
  if (!isWorkspace(path)) return undefined;
  return ownerOf(path, findRoot(cwd)) ?? path;
}

export function defaultDb(root: string): string {
  return join(root, STATE_FOLDER, "runs.db");
}
