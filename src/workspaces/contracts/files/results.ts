/** Which files are a stage's results. */
import { posix } from "node:path";
import type { Boundary, Content, Files, Output, Stage } from "../types.js";
import { refusalOf } from "./boundary.js";
import { findFiles, readContent } from "./disk.js";
import { fold, matches } from "./patterns.js";

const SHIPPED = /^(readme|context)(\.\w+)?$|(^|[-_.])template\.\w+$|^_?template[-_.]/i;

/** A README or a template that ships in an `output` or `input` folder is neither a result nor material. */
export function isShipped(path: string): boolean {
  return SHIPPED.test(posix.basename(path)) && /^(in|out)puts?$/i.test(posix.basename(posix.dirname(path)));
}

/** Whether `path` is one of the files that `pattern` asks for. A shipped file counts only if it is asked for by name. */
export function fits(pattern: string, path: string): boolean {
  if (!matches(pattern, path)) return false;
  const name = posix.basename(pattern);
  return !isShipped(path) || fold(name) === fold(posix.basename(path)) || /template/i.test(name);
}

/** The declared output that a file is, if any. One that names it comes before a folder that holds it. */
export function outputOf({ contract }: Stage, path: string): Output | undefined {
  const fitting = contract.outputs.filter((output) => fits(output.path, path));
  return fitting.find(({ shape }) => shape !== "folder") ?? fitting[0];
}

export const isBlank = (content: Content): boolean =>
  (typeof content === "string" ? content.trim() : content).length === 0;

/** The files on disk that fit a stage's outputs and are not blank. */
export function readOutputs(boundary: Boundary, stage: Stage): Files {
  const paths = stage.contract.outputs.flatMap(({ path }) =>
    findFiles(boundary, path).filter((one) => fits(path, one)),
  );
  const entries = [...new Set(paths)]
    .filter((path) => !refusalOf(boundary, path))
    .map((path) => [path, readContent(boundary, path)] as const);
  return Object.fromEntries(entries.filter(([, content]) => !isBlank(content)));
}

/** The required outputs that `files` lacks, and the first of each choice that it has none of. A stage is done when there are none. */
export function lackingOutputs({ contract }: Stage, files: Files): Output[] {
  const paths = Object.entries(files).flatMap(([path, content]) => (isBlank(content) ? [] : [path]));
  const isThere = (output: Output): boolean => paths.some((path) => fits(output.path, path));
  return contract.outputs.filter((output) => {
    if (output.oneOf === undefined) return output.required && !isThere(output);
    const choices = contract.outputs.filter(({ oneOf }) => oneOf === output.oneOf);
    return output === choices[0] && !choices.some(isThere);
  });
}
