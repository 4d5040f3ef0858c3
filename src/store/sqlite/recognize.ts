/** Tells Stepwell's own SQLite files from any others, without opening them as databases. */

import { closeSync, openSync, readSync } from "node:fs";

const SIGNATURE = "SQLite format 3\0";
/** The tables are made first, so their definitions lie near the start. */
const SCHEMA_BYTES = 1 << 20;

/** A database, a backup, or the log beside one. False for a file that cannot be read. */
export function isStepwellDatabase(path: string): boolean {
  const file = path.replace(/-(wal|shm|journal)$/, "");
  try {
    return headOf(file, SIGNATURE.length).includes(SIGNATURE) && headOf(file, SCHEMA_BYTES).includes("TABLE stepwell_");
  } catch {
    return false;
  }
}

function headOf(path: string, length: number): Buffer {
  const [file, head] = [openSync(path, "r"), Buffer.alloc(length)];
  try {
    return head.subarray(0, readSync(file, head));
  } finally {
    closeSync(file);
  }
}
