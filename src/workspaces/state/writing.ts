/** The one rule for where a stage may write, and writing so that no file is ever seen in part. */
import { chmodSync, existsSync, mkdirSync, readFileSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join, posix, resolve, win32 } from "node:path";
import { hasDied } from "../../engine/index.js";
import { codeOf, StepwellError } from "../../errors.js";
import { renameSync } from "../../system/renames.js";
import { randomId } from "../../values/ids.js";
import {
  type Boundary,
  type Content,
  type Files,
  findFile,
  fold,
  isBlank,
  isFile,
  isPrivate,
  matches,
  namesIn,
  outputOf,
  placeOnDisk,
  readablePath,
  readContent,
  realPath,
  refusalOf,
  type Stage,
  spell,
  type Workspace,
} from "../contracts/index.js";
import { hashContent } from "./job.js";
import { inFormOf } from "./saved-form.js";

/** Windows ignores the dots and spaces that end a name, and anything after a colon. */
const GUARDED = /^(context\.md|stepwell\.config\.\w+)[. ]*(:.*)?$/i;
const TEMPORARY = /^\.stepwell-(\d+)-\w+\.tmp$/;
const OUTSIDE = "is not inside the workspace";

/** Why no stage may write `path`, as the end of a sentence about it, going by its name alone. */
export function pathRefusal(path: string): string | undefined {
  if (isPrivate(path)) return "is private: .env, .git and .stepwell are never written";
  if (win32.isAbsolute(path) || path !== posix.normalize(path) || /^\.\.(\/|$)|\\|\p{Cc}/u.test(path)) return OUTSIDE;
  return GUARDED.test(posix.basename(path)) ? "is a contract or the settings file" : undefined;
}

/** A workspace, with what `guardedFiles` gave for it. */
export type Guarded = Boundary & { guarded: readonly string[] };

/** The same, with links followed. */
export function writeRefusal({ dir, overlay, guarded }: Guarded, path: string): string | undefined {
  const inside = { dir, overlay, trusted: false };
  const refusal = pathRefusal(path) ?? (refusalOf(inside, path) ? OUTSIDE : undefined);
  if (refusal) return refusal;
  const real = readablePath(inside, path);
  const isLinkedTo = guarded.some((file) => fold(file) === fold(real));
  return (
    pathRefusal(basename(real)) ?? (isLinkedTo ? "is what a contract, the settings file or .env links to" : undefined)
  );
}

/** The real paths of the contracts, the settings and `.env`. Any of them may be a link to a file with an ordinary name. */
export function guardedFiles(workspace: Workspace): string[] {
  const paths = [...namesIn(workspace, "").filter(pathRefusal), ...workspace.stages.map((one) => one.contractPath)];
  return paths.flatMap((path) => realPath(resolve(workspace.dir, path)) ?? []);
}

export function isInOutput({ outputDir }: Stage, path: string): boolean {
  return matches(`${outputDir}/`, path);
}

/** Whether the path is in the stage's `output` folder or is one of its declared destinations. */
export function belongsTo(stage: Stage, path: string): boolean {
  return isInOutput(stage, path) || outputOf(stage, path) !== undefined;
}

/** A file's content, in whatever letter case it was saved. Nothing if it is missing or blank. */
export function readIfThere(boundary: Boundary, path: string): Content | undefined {
  const found = refusalOf(boundary, path) ? undefined : findFile(boundary, path);
  const content = found === undefined ? undefined : readContent(boundary, found);
  return content === undefined || isBlank(content) ? undefined : content;
}

export function hashOnDisk(boundary: Boundary, path: string): string | undefined {
  const content = readIfThere(boundary, path);
  return content === undefined ? undefined : hashContent(content);
}

/**
 * Every file is whole on disk, under another name, before the first takes its place. Those in `shared` are a person's
 * too: they keep their encoding, line ends and permissions, and a link stays a link.
 */
export function writeTogether(boundary: Guarded, files: Files, shared: readonly string[] = []): void {
  const moves = Object.entries(files).map(([path, content]) => {
    const named = targetOf(boundary, path);
    const isKept = shared.includes(path) && isFile(boundary, spell(boundary, path));
    const target = isKept ? realpathSync.native(named) : named;
    return { path, content, isKept, target, temporary: temporaryBeside(target) };
  });
  try {
    for (const { path, content, isKept, target, temporary } of moves)
      attempt(path, () => {
        mkdirSync(dirname(temporary), { recursive: true });
        const formed = isKept && typeof content === "string" ? inFormOf(readFileSync(target), content) : content;
        writeFileSync(temporary, formed, { flag: "wx", flush: true });
        if (isKept) chmodSync(temporary, statSync(target).mode);
      });
    for (const { path, temporary, target } of moves) attempt(path, () => renameSync(temporary, target));
  } catch (error) {
    for (const { temporary } of moves) if (existsSync(temporary)) rmSync(temporary);
    throw error;
  }
}

/** A name for a file that is about to take `target`'s place. Those that a dead process left there are removed. */
export function temporaryBeside(target: string): string {
  const folder = dirname(target);
  for (const name of namesIn({ dir: folder, trusted: false }, "")) {
    const [, pid] = TEMPORARY.exec(name) ?? [];
    if (pid && hasDied(Number(pid))) rmSync(join(folder, name), { force: true });
  }
  return join(folder, `.stepwell-${process.pid}-${randomId()}.tmp`);
}

export function removeFiles(boundary: Guarded, paths: readonly string[]): void {
  for (const path of paths) attempt(path, () => rmSync(targetOf(boundary, path), { force: true }));
}

function targetOf(boundary: Guarded, path: string): string {
  const spelled = spell(boundary, path);
  const refusal = writeRefusal(boundary, path) ?? writeRefusal(boundary, spelled);
  if (refusal) throw new StepwellError("write_refused", `${path} ${refusal}.`, { retryable: false });
  return placeOnDisk(boundary, spelled);
}

function attempt(path: string, work: () => void): void {
  try {
    work();
  } catch (cause) {
    if (cause instanceof StepwellError) throw cause;
    const advice = 'Check its folder and the free space, then run "stepwell next". The result is safe in the journal.';
    throw new StepwellError("write_failed", `${path} cannot be written (${codeOf(cause)}). ${advice}`, { cause });
  }
}
