/** Reads `--input` for a workspace: text, JSON, a file or a folder of files. */
import { realpathSync, type Stats, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { isDocument } from "../../documents/index.js";
import { StepwellError } from "../../errors.js";
import { isInside } from "../../system/paths.js";
import {
  boundaryOf,
  type Files,
  findFiles,
  MAX_FILES_PER_INPUT,
  originalOf,
  readBytes,
} from "../../workspaces/contracts/index.js";
import { folderOfJob } from "../../workspaces/state/job-folders.js";
import { type Decoding, readJson, readText } from "../arguments.js";
import type { Here } from "./open.js";

const LOOKS_LIKE_JSON = /^\s*(\{|\[\s*["{[]|"[^"]*"\s*$)/;
const LOOKS_LIKE_FILE = /^(?!\w+:\/\/)\S+\.(md|txt|png|jpe?g|gif|webp|[ct]sv|json|ya?ml|log)$/i;
const ONE_WORD = /^(?!\w+:\/\/|www\.)\S+$/;

export async function readMaterial(
  here: Here,
  { input: given, ...flags }: Decoding & { input?: string | string[] | undefined },
): Promise<Files | undefined> {
  if (given === undefined) return undefined;
  const material = new Map<string, Files[string]>();
  for (const one of [given].flat())
    for (const [name, content] of Object.entries(await readOne(here, one, flags))) {
      let free = name;
      for (let count = 2; material.has(free); count++) free = `${count}-${name}`;
      material.set(free, content);
    }
  return Object.fromEntries(material);
}

async function readOne(here: Here, given: string, flags: Decoding): Promise<Files> {
  const { cli } = here;
  if (given === "-") return { input: await readText(cli, given, "--input", flags) };
  if (LOOKS_LIKE_JSON.test(given)) {
    const value = await readJson(cli, given, "--input");
    return typeof value === "string" ? { input: value } : { "input.json": given };
  }
  const name = given.replace(/^@/, "");
  const found = name.trim() === "" ? undefined : statOf(resolve(cli.cwd, name));
  const isPath = found?.isDirectory()
    ? /^@|[\\/]/.test(given)
    : found || /^@\S+$/.test(given) || LOOKS_LIKE_FILE.test(given) || (ONE_WORD.test(given) && isDocument(given));
  return isPath ? readFiles(here, name) : { input: given };
}

/** A file, or the files of a folder. */
export function readFiles(here: Here, name: string): Files {
  const { cli } = here;
  const path = resolve(cli.cwd, name);
  const found = name === "" ? undefined : statOf(path);
  if (!found) throw new StepwellError("bad_input", `There is no file ${name}.`);
  const real = realpathSync(path);
  if (found.isDirectory()) return filesIn(here, real, name);
  return { [pathIn(here, real) ?? basename(path)]: readBytes(boundaryOf(dirname(real), false), basename(real)) };
}

/** A file of the workspace, or of this job's folder, is named by its path there, and so is followed. */
function pathIn({ dir, job }: Here, path: string): string | undefined {
  const own = job === undefined ? undefined : folderOfJob(dir, job);
  const top = own !== undefined && isInside(own, path) ? own : dir;
  const isOtherJobs = top === dir && isInside(folderOfJob(dir, ""), path);
  return isInside(top, path) && !isOtherJobs ? relative(top, path).split(sep).join("/") : undefined;
}

function filesIn(here: Here, path: string, name: string): Files {
  const { cli } = here;
  const folder = boundaryOf(path, false);
  const all = findFiles(folder, "**/*");
  const paths = all.filter((one) => !originalOf(folder, one));
  for (const one of all.filter((one) => !paths.includes(one)))
    cli.notice(`${join(name, one)} is left out: it is a sync tool's copy of ${originalOf(folder, one)}.`);
  if (paths.length === 0 || paths.length > MAX_FILES_PER_INPUT)
    throw new StepwellError(
      "bad_input",
      `${name} has ${paths.length} files, and must have 1 to ${MAX_FILES_PER_INPUT}.`,
    );
  return Object.fromEntries(paths.map((one) => [pathIn(here, join(path, one)) ?? one, readBytes(folder, one)]));
}

/** Text may be no path at all, as when it is too long for one. */
function statOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}
