/** What a list is once it has been read, whichever way it was saved. */

import { StepwellError } from "../../errors.js";
import { digest } from "../../values/ids.js";
import { toTagged } from "../../values/json.js";
import { isRecord } from "../../values/plain.js";

const MOST_ENTRIES = 100_000;
const LONGEST_KEY = 60;

export type Bytes = Record<string, Uint8Array>;

/** Files are read again when they are needed, so that a long list is never in memory whole. */
export interface FilesContent {
  kind: "files";
  isFolder: boolean;
  /** Absolute. Absent for an upload. */
  path?: string | undefined;
  load(): Bytes;
}

export interface Entry {
  /** Where it is in the list: `ann.docx`, `row 3`. */
  source: string;
  /** What the list calls it: a file's name without its extension, or a row's id. Absent for a row that has none. */
  label: string | undefined;
  hash: string;
  content: FilesContent | { kind: "value"; value: unknown };
  /** Why it cannot be run, or why its meaning is in doubt. */
  problem?: string | undefined;
}

export interface List {
  entries: Entry[];
  /** How it was read, and what was left out. */
  notices: string[];
  /** A real path, if it is on disk. */
  path?: string | undefined;
}

export const badList = (message: string): StepwellError => new StepwellError("bad_input", message);

export function checkLength(name: string, length: number): void {
  if (length > MOST_ENTRIES) throw badList(`${name} has ${length} items, and the limit is ${MOST_ENTRIES}. Split it.`);
}

/** `First name`, `first_name` and `firstName` are one name. */
export const plainName = (name: string): string =>
  name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "");

/** The order of fields does not count, so moving a column changes no row. */
export function hashValue(value: unknown): string {
  const sorted = (_: string, part: unknown): unknown =>
    isRecord(part) ? Object.fromEntries(Object.entries(part).sort(([one], [other]) => (one < other ? -1 : 1))) : part;
  return digest(JSON.stringify(toTagged(value), sorted));
}

/**
 * The field that names the rows: `id`, or else the first of `key`, `name` and the first field whose values are short
 * and nearly all different.
 */
export function keyField(fields: string[], valuesOf: (field: string) => string[]): string | undefined {
  const called = (name: string): string[] => fields.filter((field) => plainName(field) === name);
  const tellsApart = (field: string): boolean => {
    const values = valuesOf(field);
    const isShort = values.every((value) => value.length <= LONGEST_KEY && !value.includes("\n"));
    return isShort && new Set(values.filter(Boolean)).size > values.length * 0.7;
  };
  return called("id")[0] ?? [...called("key"), ...called("name"), ...fields.slice(0, 1)].find(tellsApart);
}
