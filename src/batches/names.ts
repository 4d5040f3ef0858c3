/** The names of a batch and of its items. Each may become a folder, on any system. */

import { fold } from "../workspaces/contracts/index.js";
import type { Entry } from "./lists/entry.js";

const LONGEST = 48;
const DEVICE = /^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)/i;

/** As near to the text as a folder's name can be. It may be empty. */
export function nameFrom(text: string): string {
  const safe = text.normalize("NFC").replace(/[\\/:*?"<>|\p{Cc}\p{Cs}\p{Cf}]+/gu, "-");
  const short = [...safe.replace(/^[\s.~#-]+/, "")].slice(0, LONGEST).join("");
  return short.replace(/[\s.~-]+$/, "").replace(DEVICE, "$1_");
}

/**
 * A name that no other item has, in any letter case, which joins `taken`. Unless it `isOnly` with its label, a file's
 * name has its extension too: `ann-docx` and `ann-pdf`.
 */
export function freeName({ label = "", source, content }: Entry, taken: Set<string>, isOnly: boolean): string {
  const own = nameFrom(label) || nameFrom(source.replace(" ", "-")) || "item";
  const extension = content.kind === "files" && !content.isFolder ? nameFrom(source.slice(label.length)) : "";
  const stem = extension && (!isOnly || taken.has(fold(own))) ? `${own}-${extension.toLowerCase()}` : own;
  let name = stem;
  for (let count = 2; taken.has(fold(name)); count++) name = `${stem}-${count}`;
  taken.add(fold(name));
  return name;
}
