/** Reads a list, from the disk or as it was sent. */

import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename, extname, parse, resolve } from "node:path";
import { checkFileSize } from "../../documents/index.js";
import { isFolder } from "../../system/paths.js";
import { decodeText } from "../../system/text.js";
import { parseJson } from "../../values/json.js";
import { isRecord } from "../../values/plain.js";
import { badList, checkLength, type List } from "./entry.js";
import { readFolder, readUploads } from "./folder.js";
import { type RowOptions, readRows } from "./rows.js";
import { readLines, readValues } from "./values.js";

/** The path of a folder or of a list's file, the values themselves, or the contents of such a folder or file. */
export type Each =
  | string
  | readonly unknown[]
  | { files: Readonly<Record<string, Uint8Array | string>> }
  | { name: string; bytes: Uint8Array };

type Options = RowOptions & { cwd?: string | undefined };

const ROWS = /^\.(csv|tsv|xls[xm]?|ods)$/;
const KINDS = "a folder, a .csv, .tsv, .xlsx, .xls or .ods file, or JSON lines in a .jsonl file";

/** Throws `bad_input` or `unreadable_file` where the list as a whole is in doubt. A bad entry has its `problem`. */
export async function readList(each: Each, options: Options): Promise<List> {
  const list = await read(each, options);
  const shown = typeof each === "string" ? each : "The list";
  if (list.entries.length === 0) throw badList([`${shown} has no items.`, ...list.notices].join(" "));
  checkLength(shown, list.entries.length);
  return { ...list, notices: [...list.notices, ...twinsIn(list)] };
}

/** Its folder's name, or its file's without the extension. */
export function nameOfList(each: Each, cwd = "."): string | undefined {
  if (typeof each !== "string") return isRecord(each) && "bytes" in each ? parse(each.name).name : undefined;
  const path = resolve(cwd, each);
  return isFolder(path) ? basename(path) : parse(path).name;
}

async function read(each: Each, options: Options): Promise<List> {
  if (typeof each === "string") return readPath(each, options);
  if (typeof each === "object" && each !== null && "bytes" in each) return readFile(each.bytes, each.name, options);
  refuseSheet("the list", options);
  if (Array.isArray(each)) return readValues(each, "The list");
  if (typeof each === "object" && each !== null && "files" in each) return readUploads(each.files);
  throw badList(`A list is an array, or the path of ${KINDS}.`);
}

async function readPath(given: string, options: Options): Promise<List> {
  const written = resolve(options.cwd ?? ".", given);
  const stats = given === "" ? undefined : statSync(written, { throwIfNoEntry: false });
  if (!stats) throw badList(`There is no file or folder "${given}". A list is ${KINDS}.`);
  const [path, name] = [realpathSync(written), basename(written)];
  if (stats.isDirectory()) {
    refuseSheet(given, options);
    return { ...readFolder(path, given), path };
  }
  checkFileSize(given, stats.size);
  return { ...(await readFile(readFileSync(path), name, options)), path };
}

async function readFile(bytes: Uint8Array, file: string, options: Options): Promise<List> {
  const ending = extname(file).toLowerCase();
  if (ROWS.test(ending)) return readRows(bytes, file, options);
  if (!/^\.(jsonl?|ndjson)$/.test(ending)) throw badList(`${file} is no list. Give ${KINDS}.`);
  refuseSheet(file, options);
  const text = decodeText(bytes, { name: file, encoding: options.encoding });
  const isOneList = ending === ".json" && !/^\s*\{.*\}\s*\n/.test(text);
  return isOneList ? readValues(parseJson(text, file), file) : readLines(text, file);
}

function refuseSheet(name: string, { sheet }: Options): void {
  if (sheet !== undefined) throw badList(`--sheet names a sheet of a workbook, and ${name} is none.`);
}

/** Two equal rows may be two orders, or one that was pasted twice. */
function twinsIn({ entries }: List): string[] {
  const first = new Map<string, string>();
  const pairs = entries.flatMap(({ source, label, hash, content, problem }) => {
    if (problem || content.kind === "files") return [];
    const twin = first.get(`${hash}${label}`);
    if (twin === undefined) first.set(`${hash}${label}`, source);
    return twin === undefined ? [] : `${source} equals ${twin}`;
  });
  const more = pairs.length > 8 ? `, and so do ${pairs.length - 8} more` : "";
  return pairs.length > 0 ? [`Each is an item of its own, although ${pairs.slice(0, 8).join(", ")}${more}.`] : [];
}
