/** The zip container of Word and Excel files. */

import { unzipSync, zipSync } from "fflate";

/** A file's parts, by their paths. */
export type Parts = Map<string, Uint8Array>;

/** Throws a RangeError, before it unpacks any more, if the parts are larger than `limit` together. */
export function unzip(bytes: Uint8Array, limit = Number.POSITIVE_INFINITY): Parts {
  let total = 0;
  const filter = ({ name, originalSize }: { name: string; originalSize: number }) => {
    total += originalSize;
    if (total > limit) throw new RangeError(`it unpacks to more than ${limit / 2 ** 20} MB`);
    return !name.endsWith("/");
  };
  return new Map(Object.entries(unzipSync(bytes, { filter })));
}

/** With a fixed order and date, so that the same parts give the same bytes. A zip's dates are in local time. */
export function zip(parts: Parts): Uint8Array {
  const sorted = [...parts].sort(([one], [other]) => (one < other ? -1 : 1));
  return zipSync(Object.fromEntries(sorted), { mtime: new Date(1980, 0, 2, 12) });
}

export const textIn = (parts: Parts, path: string): string => new TextDecoder().decode(parts.get(path));

export function setText(parts: Parts, path: string, text: string): void {
  parts.set(path, new TextEncoder().encode(text));
}
