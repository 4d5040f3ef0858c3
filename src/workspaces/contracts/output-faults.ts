/** The declared outputs that a stage could not make, found before anything is paid for. */
import { posix } from "node:path";
import { formatOf } from "../../documents/index.js";
import type { Problem } from "../../system/problem.js";
import { refusalOf } from "./files/boundary.js";
import { findFile } from "./files/disk.js";
import type { Boundary, Output, Stage } from "./types.js";

const BINARY = new RegExp(
  `\\.(${[
    "pptx?|ppsx?|potx|pptm|doc|docm|dotx|xls|xlsm|xlsb|xltx|od[tspg]|pages|numbers|epub|mobi|vsdx?|msg",
    "png|jpe?g|gif|webp|avif|heic|bmp|tiff?|ico|psd|fig|sketch",
    "mp[34]|m4[av]|mov|avi|mkv|webm|wav|ogg|flac|aac",
    "zip|t?gz|tar|7z|rar|jar|apk|exe|dll|wasm|sqlite3?|parquet|ttf|otf|woff2?",
  ].join("|")})$`,
  "i",
);

/** A kind of file that is neither text nor made from Markdown. */
export const isBinaryKind = (path: string): boolean => BINARY.test(path);

/** A kind of file that is made from Markdown, and is not text once it is made. */
export const isPackedKind = (path: string): boolean => ["docx", "xlsx", "pdf"].includes(formatOf(path) ?? "");

/** An error stops the stage. A warning is about an output that the stage can do without. */
export function outputFaults(workspace: Boundary, stage: Stage): Problem[] {
  const { outputs } = stage.contract;
  return outputs.flatMap((output): Problem[] => {
    const at = { file: stage.contractPath, line: output.line };
    const fault = templateFault(workspace, output) ?? appendFault(output);
    if (fault) return [{ severity: "error", ...at, message: fault }];
    if (!isBeyondModel(stage, output)) return [];
    const choices = outputs.filter(({ oneOf }) => oneOf !== undefined && oneOf === output.oneOf);
    const isNeeded = output.required || (choices.length > 0 && choices.every((one) => isBeyondModel(stage, one)));
    const message = `output ${output.path} cannot be made: a model writes no ${posix.extname(output.path)} file. Ask for text, or for .docx, .xlsx, .csv, .pdf or .html, or make the file in a script stage (run: in front matter).`;
    return [{ severity: isNeeded ? "error" : "warning", ...at, message }];
  });
}

/** A script, or a command that the contract gives its model, can make any file. */
function isBeyondModel({ contract: { settings, commands } }: Stage, { path }: Output): boolean {
  return isBinaryKind(path) && settings.run === undefined && commands.length === 0;
}

function appendFault({ path, append }: Output): string | undefined {
  if (!append || !(isBinaryKind(path) || isPackedKind(path))) return undefined;
  return `output ${path} cannot be appended to, because it is not text. Keep the entries in a .md, .txt or .csv file.`;
}

function templateFault(workspace: Boundary, { path, template }: Output): string | undefined {
  if (template === undefined) return undefined;
  if (formatOf(path) !== "docx") return `output ${path} names a template, but only a .docx output can have one.`;
  const fault = refusalOf(workspace, template) ?? (findFile(workspace, template) ? undefined : "does not exist");
  return fault && `the template ${template} ${fault}.`;
}
