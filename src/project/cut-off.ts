/** The signs by which a copy that has stalled differs from a finished file. None is proof. */

import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { mediaTypeOf } from "../workspaces/contracts/index.js";

/** Copying programs and network file systems write in multiples of this. */
const BLOCK = 4096;
const TAIL = 2048;

/** What a whole file of each type has near its end. */
const ENDINGS: Record<string, string> = {
  "application/pdf": "%%EOF",
  "image/png": "IEND",
  "image/jpeg": "\xff\xd9",
};

/** False for a file that cannot be read, whose fault is told when it is taken. */
export function looksCutOff(path: string): boolean {
  try {
    const { size, head, tail } = endsOf(path);
    const ending = ENDINGS[mediaTypeOf(head) ?? ""];
    if (ending !== undefined) return !tail.includes(ending);
    if (head.toString("latin1").startsWith("PK\x03\x04")) return size % BLOCK === 0 && !tail.includes("PK\x05\x06");
    // Older Office files are made of blocks, and filled up with zeros.
    if (head.toString("hex").startsWith("d0cf11e0")) return false;
    // Windows and download managers make the file at its full size first, and fill it from the front.
    return tail.endsWith("\0".repeat(16)) || (size % BLOCK === 0 && !tail.endsWith("\n"));
  } catch {
    return false;
  }
}

function endsOf(path: string): { size: number; head: Buffer; tail: string } {
  const file = openSync(path, "r");
  try {
    const { size } = fstatSync(file);
    const [head, tail] = [Buffer.alloc(16), Buffer.alloc(Math.min(size, TAIL))];
    readSync(file, head, 0, head.length, 0);
    readSync(file, tail, 0, tail.length, size - tail.length);
    return { size, head, tail: tail.toString("latin1") };
  } finally {
    closeSync(file);
  }
}
