/** Says, for a person, how one value differs from another. */

import { isDeepStrictEqual } from "node:util";
import { isPlainObject, ownValue } from "./plain.js";
import { readableJson } from "./text.js";

const LONGEST_DIFF = 20_000;
const DIFF_MS = 250;

export interface Part {
  /** The keys that lead to it, such as `["input", "notes"]`. */
  path: string[];
  before: unknown;
  after: unknown;
}

/** The smallest fields, going down through plain objects and lists of one length, in which two values differ. */
export function differingParts(before: unknown, after: unknown, path: string[] = []): Part[] {
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length)
    return before.flatMap((item, index) => differingParts(item, after[index], [...path, String(index)]));
  if (!isPlainObject(before) || !isPlainObject(after)) return isEqual(before, after) ? [] : [{ path, before, after }];
  const parts = [...new Set([...Object.keys(before), ...Object.keys(after)])].flatMap((key) =>
    differingParts(ownValue(before, key), ownValue(after, key), [...path, key]),
  );
  const isReordered = parts.length === 0 && !isDeepStrictEqual(Object.keys(before), Object.keys(after));
  return isReordered && path.length > 0 ? [{ path, before, after }] : parts;
}

/** A class may keep its state in private fields, and a Buffer holds the same as a Uint8Array. */
function isEqual(one: unknown, other: unknown): boolean {
  if (one instanceof Uint8Array && other instanceof Uint8Array) return Buffer.compare(one, other) === 0;
  return isDeepStrictEqual(one, other) && (typeof one !== "object" || asText(one) === asText(other));
}

/** Lines that begin with `-`, `+` or a space, under the name of each field that differs. */
export async function diffOf(parts: Part[]): Promise<string> {
  const { structuredPatch } = await import("diff");
  const lines = parts.flatMap(({ path, before, after }) => {
    const [old, now] = [asText(before), asText(after)];
    const patch = structuredPatch("", "", old, now, "", "", { context: 2, timeout: DIFF_MS });
    const body = patch?.hunks.flatMap((hunk, index) => [...(index > 0 ? ["…"] : []), ...hunk.lines]);
    const heading = path.length > 0 ? [`${path.join(".")}:`] : [];
    return [...heading, ...(body ?? [`(rewritten: ${old.length} characters became ${now.length})`])];
  });
  const text = lines.join("\n");
  return text.length > LONGEST_DIFF ? `${text.slice(0, LONGEST_DIFF)}\n…` : text;
}

function asText(value: unknown): string {
  if (value === undefined) return "";
  const text = typeof value === "string" ? value : readableJson(value, 2);
  return text.endsWith("\n") ? text : `${text}\n`;
}
