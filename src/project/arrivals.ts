/**
 * Notices the files that arrive in a folder, each once it is whole. It looks again and again, since a network share or
 * a synced folder sends no events.
 */

import { type Dirent, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { openForWriting } from "../system/open-files.js";
import { byNumber, isLitter, isShipped } from "../workspaces/contracts/index.js";
import { looksCutOff } from "./cut-off.js";

/** A file is whole when it has been seen unchanged for this long. Its own times do not tell, since a copy may keep the original's. */
const STILL_MS = 3000;
/** How much longer a file waits that ends as half a copy does. Only time can tell that it is meant to. */
const DOUBT_MS = 120_000;

/** Beside the usual litter: locks, and what browsers, editors and sync tools call a file that is not finished. */
const NOT_A_DOCUMENT = new RegExp(
  [
    /^~|^@eadir$/,
    /\.(te?mp|part|partial|filepart|crdownload|download|opdownload|crswap|aria2|!ut|!qb|!sync|sw[a-p]|lock|lck|laccdb)$/,
    /\.(te?mp|part)[.-]?\d+$/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "i",
);

interface Sighting {
  state: string;
  /** When it is next worth trying, by this process's steady clock. */
  dueAt: number;
  /** It has been given the longer wait. */
  isDoubted?: true;
}

export class Arrivals {
  #seen = new Map<string, Sighting>();

  /** `folder` is a real path. */
  constructor(
    readonly folder: string,
    private readonly stillMs = STILL_MS,
    private readonly doubtMs = DOUBT_MS,
  ) {}

  /** The paths, from the folder, of the files that are whole and have not been given in this state before. */
  async look(): Promise<string[]> {
    const now = performance.now();
    const before = this.#seen;
    this.#seen = new Map(
      filesIn(this.folder).flatMap((path) => {
        const [state, known] = [this.#stateOf(path), before.get(path)];
        return state === undefined
          ? []
          : [[path, known?.state === state ? known : { state, dueAt: now + this.stillMs }]];
      }),
    );
    for (const [path, sighting] of this.#seen) {
      const isDue = sighting.dueAt <= now && before.get(path) === sighting;
      if (isDue && !sighting.isDoubted && looksCutOff(join(this.folder, path)))
        Object.assign(sighting, { isDoubted: true, dueAt: now + this.doubtMs });
    }
    const due = [...this.#seen].flatMap(([path, sighting]) =>
      sighting.dueAt <= now && before.get(path) === sighting ? path : [],
    );
    const open = await openForWriting(due.map((path) => join(this.folder, path)));
    for (const path of due)
      this.putOff(path, open.has(join(this.folder, path)) ? this.stillMs : Number.POSITIVE_INFINITY);
    return due.filter((path) => !open.has(join(this.folder, path))).sort(byNumber);
  }

  /** Has a file given again after this time, even if it stays as it is. */
  putOff(path: string, ms: number): void {
    const sighting = this.#seen.get(path);
    if (sighting) sighting.dueAt = performance.now() + ms;
  }

  /** For after a file has been read: whether it is still as `look` found it. */
  isUnchanged(path: string): boolean {
    return this.#stateOf(path) === this.#seen.get(path)?.state;
  }

  /** Nothing for an empty file, since a copy or a download begins as one. */
  #stateOf(path: string): string | undefined {
    try {
      const stats = statSync(join(this.folder, path));
      return stats.isFile() && stats.size > 0
        ? [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join()
        : undefined;
    } catch {
      return undefined;
    }
  }
}

/** At any depth. A link to a folder is not followed. */
function filesIn(folder: string, below = ""): string[] {
  let entries: Dirent[];
  try {
    entries = readdirSync(join(folder, below), { withFileTypes: true });
  } catch {
    return [];
  }
  return entries
    .filter(
      ({ name }) => !isLitter(name) && !NOT_A_DOCUMENT.test(name) && !(below === "" && isShipped(`input/${name}`)),
    )
    .flatMap((entry) => (entry.isDirectory() ? filesIn(folder, `${below}${entry.name}/`) : below + entry.name));
}
