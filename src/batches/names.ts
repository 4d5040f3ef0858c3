/** The names of a batch and of its items. Each may become a folder, on any system. */

import { fold } from "../workspaces/contracts/index.js";
import { nameFrom } from "../workspaces/state/job-names.js";
import type { Entry } from "./lists/entry.js";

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
