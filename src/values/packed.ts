/**
 * The stored form of a value. It is plain JSON, and what JSON lacks is written `{ $: tag, v }`. Such a form may
 * have a third field, `as`, for a detail that comes back with the value and does not count in a comparison.
 */
import { digest } from "./ids.js";

export type Packed = null | boolean | number | string | Packed[] | { [key: string]: Packed };

/** No key or string can hold `{"$"`, because its quotes would be escaped. So only real references match. */
const REFERENCE = /\{"\$":"(?:text|bytes)","v":(\[[^\]]*\])/g;

/** The hashes of the chunks that some JSON text refers to. */
export function referencesIn(text: string): string[] {
  // A search is quickest for text that begins with a rare character.
  if (!text.includes('v":["')) return [];
  return [...text.matchAll(REFERENCE)].flatMap((match) => JSON.parse(match[1] as string));
}

/** The same text for values that differ only in the order of their keys. Stored fingerprints depend on it. */
export function canonical(packed: Packed): string {
  return comparable(packed, true);
}

/** Like `canonical`, but the order of keys counts, as it does for code that reads the value. */
export function ordered(packed: Packed): string {
  return comparable(packed, false);
}

export function hashOf(packed: Packed): string {
  return digest(canonical(packed));
}

/** Whether the two are equal in every part, and so have one hash. It is much quicker than making that hash. */
export function areIdentical(one: Packed | undefined, other: Packed | undefined): boolean {
  if (typeof one !== "object" || typeof other !== "object" || one === null || other === null) return one === other;
  if (Array.isArray(one) || Array.isArray(other))
    return (
      Array.isArray(one) &&
      Array.isArray(other) &&
      one.length === other.length &&
      one.every((item, index) => areIdentical(item, other[index]))
    );
  const [keys, others] = [Object.keys(one), Object.keys(other)];
  return (
    keys.length === others.length &&
    keys.every((key, index) => key === others[index] && areIdentical(one[key], other[key]))
  );
}

function comparable(packed: Packed, sorted: boolean): string {
  if (typeof packed !== "object" || packed === null) return JSON.stringify(packed);
  let text = "";
  if (Array.isArray(packed)) {
    for (const item of packed) text += `${comparable(item, sorted)},`;
    return `[${text}]`;
  }
  const keys = Object.keys(packed);
  if (packed.$ !== undefined) {
    if (packed.$ === "bare") return comparable(packed.v ?? null, sorted);
    if (packed.$ === "object" && Array.isArray(packed.v)) {
      const pairs = packed.v.map((pair) => comparable(pair, sorted));
      return `{${sorted ? pairs.sort() : pairs}}`;
    }
    if (keys.at(-1) === "as") keys.pop();
  }
  if (sorted && keys.length > 1) keys.sort();
  for (const key of keys) text += `${JSON.stringify(key)}:${comparable(packed[key] ?? null, sorted)},`;
  return `{${text}}`;
}
