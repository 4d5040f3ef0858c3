/** A folder as a list: an entry for each file, and for each subfolder with all that is in it. */

import { join, posix } from "node:path";
import { messageOf } from "../../errors.js";
import { some } from "../../values/counts.js";
import {
  boundaryOf,
  byNumber,
  contentOf,
  findFiles,
  isBlank,
  isLitter,
  MAX_FILES_PER_INPUT,
  namesIn,
  originalOf,
  readBytes,
  refusalOf,
  statOf,
} from "../../workspaces/contracts/index.js";
import { hashFiles } from "../../workspaces/state/job.js";
import { type Bytes, badList, checkLength, type Entry, type FilesContent, type List } from "./entry.js";

export function readFolder(path: string, shown: string): List {
  const folder = { ...boundaryOf(path, false), repository: undefined };
  const all = namesIn(folder, "");
  checkLength(shown, all.length);
  const copies = new Set<string>();
  const isOriginal = (file: string): boolean => {
    if (originalOf(folder, file) === undefined) return true;
    copies.add(file);
    return false;
  };
  const entries = all
    .filter((name) => !isLitter(name) && isOriginal(name))
    .map((name) => {
      const isFolder = statOf(folder, name)?.isDirectory() ?? false;
      const load = (): Bytes => {
        if (refusalOf(folder, name)) throw badList(`${name} is a link that leads out of ${shown}. Copy it there.`);
        if (!isFolder) return { [name]: readBytes(folder, name) };
        const own = boundaryOf(join(folder.dir, name), false);
        const files = findFiles(own, "**/*").filter((file) => isOriginal(`${name}/${file}`));
        checkCount(name, files.length);
        return Object.fromEntries(files.map((file) => [file, readBytes(own, file)]));
      };
      return entryOf(name, { kind: "files", isFolder, path: join(folder.dir, name), load });
    });
  const notices = copies.size > 0 ? [`Left out, as a sync tool's copies: ${some([...copies])}.`] : [];
  return { entries, notices: [...litterNotice(all.filter(isLitter)), ...notices] };
}

/** The same for files that were sent. A name such as `ann/essay.docx` is in a subfolder. */
export function readUploads(files: Readonly<Record<string, Uint8Array | string>>): List {
  const groups = new Map<string, [string, Uint8Array][]>();
  const litter: string[] = [];
  for (const [path, content] of Object.entries(files)) {
    const parts = path.split("/");
    if (parts.some((part) => /^\.{0,2}$|[\\:]/.test(part)))
      throw badList(`"${path}" is no name for a file of a list. Write it as ann.docx, or ann/essay.docx.`);
    const group = parts.length > 1 ? `${parts[0]}/` : path;
    const file: [string, Uint8Array] = [parts.slice(1).join("/") || path, Buffer.from(content)];
    if (parts.some(isLitter)) litter.push(path);
    else groups.set(group, [...(groups.get(group) ?? []), file]);
  }
  const entries = [...groups]
    .sort(([one], [other]) => byNumber(one, other))
    .map(([name, own]) => {
      const load = (): Bytes => {
        checkCount(name, own.length);
        return Object.fromEntries(own);
      };
      return entryOf(name.replace(/\/$/, ""), { kind: "files", isFolder: name.endsWith("/"), load });
    });
  return { entries, notices: litterNotice(litter) };
}

function checkCount(name: string, count: number): void {
  if (count === 0 || count > MAX_FILES_PER_INPUT)
    throw badList(`${name} has ${count} files, and must have 1 to ${MAX_FILES_PER_INPUT}.`);
}

const litterNotice = (names: string[]): string[] =>
  names.length > 0 ? [`Left out, as hidden, lock or system files: ${some(names)}.`] : [];

/** Text counts as it is decoded, so a file that is saved again with other line ends has not changed. */
function entryOf(name: string, content: FilesContent): Entry {
  const own = name.normalize("NFC");
  const place = content.isFolder ? { source: `${own}/`, label: own } : { source: own, label: posix.parse(own).name };
  try {
    const files = Object.entries(content.load()).map(([path, bytes]) => [path, contentOf(bytes)] as const);
    const problem = files.every(([, one]) => isBlank(one)) ? `${place.source} is empty.` : undefined;
    return { ...place, content, hash: hashFiles(Object.fromEntries(files)), problem };
  } catch (error) {
    return { ...place, content, hash: "", problem: messageOf(error) };
  }
}
