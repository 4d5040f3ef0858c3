/** Finds a workspace's stages, in order, and the files that say who the model is. */

import { posix } from "node:path";
import { isFolder as isFolderOnDisk, relativePath } from "../../system/paths.js";
import type { Problem } from "../../system/problem.js";
import { boundaryOf, refusalOf } from "./files/boundary.js";
import { findFile, isFolder, namesIn, readContent, spell } from "./files/disk.js";
import { isFolderOfJob } from "./files/jobs-folder.js";
import type { Boundary, StageFolder } from "./types.js";

const CONTAINERS = ["stages", "phases"];
const NUMBERED = /^(?:(?:stage|phase|step)[-_ ]?)?\d+[a-z]?(?:[-_. ]|$)/i;
const IDENTITIES = ["CLAUDE.md", "AGENTS.md", "SKILL.md", "IDENTITY.md", "workspace.md"];

/** Whether a folder has stages. It reads no contract. */
export function isWorkspace(dir: string): boolean {
  return isFolderOnDisk(dir) && findStages(boundaryOf(dir, false)).length > 0 && !isFolderOfJob(dir);
}

/** Every folder under `stages/` or `phases/`; failing that, the numbered folders of the root that hold a contract. */
export function findStages(boundary: Boundary): StageFolder[] {
  const foldersIn = (parent: string): string[] =>
    namesIn(boundary, parent)
      .map((name) => posix.join(parent, name))
      .filter((dir) => !posix.basename(dir).startsWith(".") && isFolder(boundary, dir));
  const hasContract = (dir: string): boolean => findFile(boundary, `${dir}/CONTEXT.md`) !== undefined;
  for (const container of CONTAINERS) {
    // A name such as `_shared` or `_template` marks a folder that serves the stages.
    const dirs = foldersIn(spell(boundary, container)).filter((dir) => !posix.basename(dir).startsWith("_"));
    if (dirs.length > 0) return dirs.map((dir) => folderOf(boundary, dir));
  }
  return foldersIn("")
    .filter((dir) => NUMBERED.test(dir) && hasContract(dir))
    .map((dir) => folderOf(boundary, dir));
}

function folderOf(boundary: Boundary, dir: string): StageFolder {
  const [output, outputs] = [spell(boundary, `${dir}/output`), spell(boundary, `${dir}/outputs`)];
  return {
    name: posix.basename(dir),
    dir,
    contractPath: spell(boundary, `${dir}/CONTEXT.md`),
    outputDir: !isFolder(boundary, output) && isFolder(boundary, outputs) ? outputs : output,
  };
}

/** The way from the workspace to its repository's root, such as `../..`. */
export function repositoryPath({ dir, repository }: Boundary): string | undefined {
  return repository === undefined ? undefined : relativePath(dir, repository);
}

/** Layer 0: the identity files of the nearest folder that has any, up to the repository's root. */
export function findIdentity(boundary: Boundary, warnings: Problem[]): string[] {
  const levels = repositoryPath(boundary)?.split("/").filter(Boolean).length ?? 0;
  for (let up = 0; up <= levels; up++) {
    const found = IDENTITIES.flatMap((name) => findFile(boundary, "../".repeat(up) + name) ?? []);
    if (found.length === 0) continue;
    const byText = new Map<string, string>();
    for (const path of found) {
      const read = follow(boundary, path, warnings, []);
      if (read && !byText.has(read.text)) byText.set(read.text, read.path);
    }
    return [...byText.values()];
  }
  return [];
}

/** A file that only points at another, such as "See AGENTS.md" or "@AGENTS.md", stands for that one. */
function follow(
  boundary: Boundary,
  path: string,
  warnings: Problem[],
  seen: string[],
): { path: string; text: string } | undefined {
  const refusal = refusalOf(boundary, path);
  if (refusal) {
    warnings.push({
      severity: "warning",
      file: path,
      line: 1,
      message: `This identity file is left out: it ${refusal}.`,
    });
    return undefined;
  }
  const text = readContent(boundary, path);
  // It is refused, with its line, when a stage is loaded.
  if (typeof text !== "string") return { path, text: path };
  const [line, ...more] = text.split("\n").filter((one) => one.trim() !== "" && !one.startsWith("#"));
  const named = line && more.length === 0 && line.length < 100 ? line.match(/[\w./-]+\.md\b/i)?.[0] : undefined;
  const target = named && findFile(boundary, posix.join(posix.dirname(path), named));
  if (!target || target === path || seen.includes(target) || /(^|\/)context\.md$/i.test(target)) return { path, text };
  return follow(boundary, target, warnings, [...seen, path]);
}
