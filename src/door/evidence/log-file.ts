/** Adds to an audit log on disk, which several processes may share. */

import { constants } from "node:fs";
import { type FileHandle, open, readFile, rm, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { hasDied, thisHost } from "../../engine/index.js";
import { codeOf } from "../../errors.js";
import { makeFolder } from "../../make-folder.js";
import { randomId } from "../../values/ids.js";
import { type AuditRecord, chain, isLineSigned, type Link, parseLine, SEAL } from "./chain.js";
import type { Keys } from "./keys.js";

const LONGEST_SEAL = 1024;
const STALE_MS = 60_000;

export interface OpenLog {
  /** The log's id, which is new when the file is. */
  readonly id: string;
  /** At most once. */
  append(records: readonly AuditRecord[]): Promise<void>;
}

const openLog = (path: string): Promise<FileHandle> => open(path, constants.O_RDWR | constants.O_CREAT);

/** Throws if the log cannot be opened for writing. It waits for no other writer. */
export async function checkWritable(path: string): Promise<void> {
  makeFolder(dirname(path));
  await (await openLog(path)).close();
}

/** Does `work` while no other process writes to the log. */
export async function withLog<T>(path: string, keys: Keys, work: (log: OpenLog) => Promise<T>): Promise<T> {
  const signer = await keys.own();
  makeFolder(dirname(path));
  await lock(`${path}.lock`);
  let file: FileHandle | undefined;
  try {
    const opened = await openLog(path);
    file = opened;
    const { link, offset, lead } = await endOf(opened, keys);
    return await work({
      id: link.log,
      async append(records) {
        const bytes = Buffer.from(lead + chain(signer, link, records));
        for (let done = 0; done < bytes.length; )
          done += (await opened.write(bytes, done, bytes.length - done, offset + done)).bytesWritten;
        await opened.datasync();
      },
    });
  } finally {
    await file?.close();
    await rm(`${path}.lock`, { force: true });
  }
}

/** A log without a sound seal is never sealed again, which would hide the cut. A new chain begins after it. */
async function endOf(file: FileHandle, keys: Keys): Promise<{ link: Link; offset: number; lead: string }> {
  const { size } = await file.stat();
  const start = Math.max(0, size - LONGEST_SEAL);
  const { buffer } = await file.read(Buffer.alloc(size - start), 0, size - start, start);
  // A seal is ASCII, and in this decoding a character is a byte.
  const tail = buffer.toString("latin1");
  const begins = tail.trimEnd().lastIndexOf("\n") + 1;
  const text = tail.slice(begins).trimEnd();
  const seal = parseLine(text);
  const known = seal?.type === SEAL ? await keys.find(seal.key) : undefined;
  if (seal && known && isLineSigned(text, known.key)) return { link: seal, offset: start + begins, lead: "" };
  return { link: newLink(), offset: size, lead: size === 0 || tail.endsWith("\n") ? "" : "\n" };
}

export function newLink(): Link {
  return { log: randomId(), n: 1, prev: "" };
}

async function lock(path: string): Promise<void> {
  for (;;) {
    try {
      return await writeFile(path, `${process.pid} ${thisHost()}`, { flag: "wx" });
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
    if (await isAbandoned(path)) await rm(path, { force: true });
    else await pause(5 + Math.random() * 20);
  }
}

async function isAbandoned(path: string): Promise<boolean> {
  try {
    const holder = await readFile(path, "utf8");
    const [pid, host] = holder.split(" ");
    const isOver = (host === thisHost() && hasDied(Number(pid))) || Date.now() - (await stat(path)).mtimeMs > STALE_MS;
    // A holder that let go and then ended looks dead too, and by now the lock may be another's.
    return isOver && holder === (await readFile(path, "utf8"));
  } catch (error) {
    if (codeOf(error) === "ENOENT") return false;
    throw error;
  }
}
