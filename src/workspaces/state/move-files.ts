/** Moves files between two folders, one rename at a time. No file is ever replaced. */
import { constants, copyFileSync, lstatSync, mkdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { codeOf, StepwellError } from "../../errors.js";
import { renameSync } from "../../system/renames.js";
import { temporaryBeside } from "./writing.js";

/**
 * Passes over a file that is gone or whose place is taken, so it can be done again after a crash. `copied` are those
 * that stay where they are as well. If one cannot be moved, those that this call moved go back.
 */
export function moveFiles(paths: readonly string[], from: string, to: string, copied: readonly string[] = []): void {
  const moved: string[] = [];
  const all = new Set(paths.map((path) => join(from, path)));
  for (const path of paths) {
    try {
      if (!isThere(join(from, path)) || isThere(join(to, path))) continue;
      move(join(from, path), join(to, path), copied.includes(path), all);
      moved.push(path);
    } catch (cause) {
      const back = new Set(paths.map((one) => join(to, one)));
      for (const one of moved)
        if (copied.includes(one)) rmSync(join(to, one));
        else move(join(to, one), join(from, one), false, back);
      const advice = "No file was moved. Close any program that has it open, and try again.";
      throw new StepwellError("write_failed", `${path} cannot be moved (${codeOf(cause)}). ${advice}`, { cause });
    }
  }
}

/** A link counts, though it leads nowhere. */
export function isThere(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

/** A link goes on leading to the same file, also where that is one of those that move `along`. */
function move(from: string, to: string, isCopy: boolean, along: ReadonlySet<string>): void {
  mkdirSync(dirname(to), { recursive: true });
  const written = lstatSync(from).isSymbolicLink() ? readlinkSync(from) : undefined;
  if (written !== undefined) {
    const target = resolve(dirname(from), written);
    symlinkSync(isAbsolute(written) || along.has(target) ? written : relative(dirname(to), target), to);
  } else {
    if (!isCopy && hasRenamed(from, to)) return;
    const temporary = temporaryBeside(to);
    copyFileSync(from, temporary, constants.COPYFILE_FICLONE);
    renameSync(temporary, to);
  }
  if (!isCopy) rmSync(from, { force: true });
}

/** False where the two lie on different disks. */
function hasRenamed(from: string, to: string): boolean {
  try {
    renameSync(from, to);
    return true;
  } catch (error) {
    if (codeOf(error) === "EXDEV") return false;
    throw error;
  }
}
