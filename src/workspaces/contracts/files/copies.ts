/** Tells the copies that sync and merge tools leave beside a file when two people have changed it. */
import { posix } from "node:path";
import type { Boundary } from "../types.js";
import { spell, statOf } from "./disk.js";

/** What such a tool adds to a name. `notes 2.md` and `notes (1).md` are not here, since people choose those names too. */
const MARKS = [
  // Dropbox, Nextcloud and Seafile, in the languages that they write it in
  / ?\([^()]*(?:conflicted copy|(?:case|sync) conflict|sfconflict|in konflikt stehende kopie|konfliktkopie|copie en conflit|c[oó]pia (?:en conflicto|em conflito|in conflitto)|conflicterende kopie|競合コピー|冲突副本)[^()]*\)/iu,
  // Syncthing and ownCloud
  /[._](?:sync-)?conflict-\d{8}-\d{6}(?:-[A-Z0-9]{7})?/,
  // Google Drive
  / ?\[conflict(?: \d+)?\]|_conf\(\d+\)/i,
  // OneDrive adds the computer's name
  /-(?:DESKTOP|LAPTOP)-[A-Z0-9]{7,8}(?:-\d+)?(?=\.\w+$)|-[\p{L}’' ]+[- ](?:MacBook(?:[- ](?:Pro|Air))?|iMac)(?=\.\w+$)/u,
  // git
  /\.orig$|_(?:BACKUP|BASE|LOCAL|REMOTE)_\d+(?=\.\w+$)/,
];

/** The path that `path` is such a copy of, if that is there. A copy that is the only version left is an ordinary file. */
export function originalOf(boundary: Boundary, path: string): string | undefined {
  const names = path.split("/");
  for (const [at, name] of names.entries()) {
    const bare = MARKS.reduce((rest, mark) => rest.replace(mark, ""), name.normalize("NFC"));
    if (bare === name.normalize("NFC") || bare === "") continue;
    const original = spell(boundary, posix.join(...names.slice(0, at), bare));
    if (statOf(boundary, original)) return original;
  }
  return undefined;
}
