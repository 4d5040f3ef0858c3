/** The folders of named jobs: `jobs/NAME/`, which mirrors the workspace's paths. */
import { existsSync, lstatSync, mkdirSync, readdirSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf, StepwellError } from "../../errors.js";
import { renameSync } from "../../system/renames.js";
import { randomId } from "../../values/ids.js";
import { fold, JOBS_FOLDERS, JOBS_MARK, jobsFolderIn, type Stage } from "../contracts/index.js";

const MARK_TEXT = "Stepwell keeps this workspace's named jobs here. It knows the folder by this file.\n";

/** It need not exist. */
export function folderOfJob(dir: string, name: string): string {
  return join(dir, jobsFolderIn(dir) ?? JOBS_FOLDERS[1], name);
}

/** False for a link too, which could lead into another job. */
export function isJobFolder(folder: string): boolean {
  return [dirname(folder), folder].every((one) => lstatSync(one, { throwIfNoEntry: false })?.isDirectory());
}

/** Makes the folder that holds all named jobs, unless it is there. It appears whole, with its mark. */
export function makeJobsFolder(dir: string, stages: Stage[]): void {
  if (jobsFolderIn(dir)) return;
  const declared = stages.flatMap(({ contract }) => [...contract.inputs, ...contract.outputs]);
  const paths = [...readdirSync(dir), ...declared.flatMap((one) => ("path" in one ? one.path : []))];
  const name = JOBS_FOLDERS.find((one) => !paths.some((path) => fold(path).split("/")[0] === one));
  const temporary = join(dir, `.stepwell-${randomId()}`);
  try {
    // Another process has just made it.
    if (jobsFolderIn(dir)) return;
    if (name === undefined)
      throw new StepwellError(
        "conflict",
        `Named jobs need the folder ${JOBS_FOLDERS.join("/ or ")}/. Rename one of yours.`,
      );
    mkdirSync(temporary);
    writeFileSync(join(temporary, ".gitignore"), "*\n");
    writeFileSync(join(temporary, JOBS_MARK), MARK_TEXT);
    renameSync(temporary, join(dir, name));
  } catch (cause) {
    rmSync(temporary, { recursive: true, force: true });
    if (!jobsFolderIn(dir)) throw cannotMake(join(dir, name ?? ""), cause);
  }
}

export function makeJobFolder(dir: string, name: string): string {
  const folder = folderOfJob(dir, name);
  try {
    mkdirSync(folder, { recursive: true });
  } catch (cause) {
    throw cannotMake(folder, cause);
  }
  if (isJobFolder(folder)) return folder;
  throw new StepwellError("write_refused", `${folder} is reached through a link. A job needs a folder of its own.`);
}

function cannotMake(folder: string, cause: unknown): unknown {
  if (cause instanceof StepwellError) return cause;
  return new StepwellError("write_failed", `${folder} cannot be made (${codeOf(cause)}).`, { cause });
}

/** Every file and link in a folder, hidden ones too, by its path from there. */
export function allFilesIn(folder: string, below = ""): string[] {
  if (below === "" && !existsSync(folder)) return [];
  return readdirSync(join(folder, below), { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? allFilesIn(folder, `${below}${entry.name}/`) : below + entry.name,
  );
}

/** Also its batch's folder, if it was the last there. */
export function removeIfEmpty(dir: string, name: string): void {
  const folder = folderOfJob(dir, name);
  if (allFilesIn(folder).length === 0) rmSync(folder, { recursive: true, force: true });
  if (name.includes("/") && existsSync(dirname(folder)) && readdirSync(dirname(folder)).length === 0)
    rmdirSync(dirname(folder));
}
