/** `fileTools`: lets an agent read, list, search and write text files inside given folders. */
import { mkdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { codeOf, StepwellError } from "../errors.js";
import { rename } from "../system/renames.js";
import { unicodeText } from "../system/text.js";
import { randomId } from "../values/ids.js";
import type { JsonSchema } from "../values/json-schema.js";
import { type ConfinedPath, Confinement } from "./confine.js";
import { defineTool, stayingInside, type Tool } from "./contract.js";

export interface FileFolders {
  /** Folders that may be read, from the project's folder. */
  read?: readonly string[] | undefined;
  /** Folders that may be written as well. */
  write?: readonly string[] | undefined;
}

const LARGEST_FILE = 10_000_000;
const PAGE = 50_000;
const MOST_LISTED = 1000;
const MOST_MATCHES = 100;
const EXCERPT = 150;
/** `files` makes an agent that has the tool count as one whose inputs cannot be seen. */
const READING = ["files", "read_only", "offline"];
const TEXT = { type: "string" };

export function fileTools(folders: FileFolders): Tool[] {
  const { read = [], write = [], ...others } = folders ?? {};
  const isList = (list: unknown): boolean => Array.isArray(list) && list.every((one) => one && typeof one === "string");
  if (!isList(read) || !isList(write) || read.length + write.length === 0 || Object.keys(others).length > 0)
    throw new StepwellError("bad_usage", 'fileTools() takes lists of folders: { read: ["notes"], write: ["out"] }.');
  const all = [...new Set([...read, ...write])];
  return [reader(all), lister(all), searcher(all), ...(write.length > 0 ? [writer(write)] : [])].map(stayingInside);
}

function reader(folders: readonly string[]): Tool {
  return defineTool({
    name: "read_file",
    description: `Reads a text file in ${folders.join(", ")}. A long file comes in parts: pass the offset to go on.`,
    input: fields({ path: TEXT, offset: { type: "integer", minimum: 0 } }, ["path"]),
    output: TEXT,
    tags: READING,
    async run({ path, offset = 0 }: { path: string; offset?: number }, { dir }) {
      const text = await named(path, async () => textOf(await new Confinement(dir, folders).locate(path)));
      if (text === undefined) throw new Error(`"${path}" is not a text file of ${LARGEST_FILE / 1e6} MB or less.`);
      const end = offset + PAGE;
      return text.slice(offset, end) + (end < text.length ? `\n[The file goes on at offset ${end}.]` : "");
    },
  });
}

function lister(folders: readonly string[]): Tool {
  return defineTool({
    name: "list_files",
    description: `Lists the files in ${folders.join(", ")}, or below one path there.`,
    input: fields({ path: TEXT }, []),
    output: partial("files", TEXT),
    tags: READING,
    run: ({ path }: { path?: string }, { dir, signal }) =>
      named(path, async () => {
        const files: string[] = [];
        for await (const { shown } of new Confinement(dir, folders).files(path, signal)) {
          if (files.length === MOST_LISTED) return { files, truncated: true };
          files.push(shown);
        }
        return { files, truncated: false };
      }),
  });
}

function searcher(folders: readonly string[]): Tool {
  return defineTool({
    name: "search_files",
    description: `Finds the lines that contain some text, in any letter case, in ${folders.join(", ")}.`,
    input: fields({ text: { ...TEXT, minLength: 1 }, path: TEXT }, ["text"]),
    output: partial("matches", fields({ path: TEXT, line: { type: "integer" }, text: TEXT })),
    tags: READING,
    run: ({ text, path }: { text: string; path?: string }, { dir, signal }) =>
      named(path, async () => {
        const wanted = text.toLowerCase();
        const matches: { path: string; line: number; text: string }[] = [];
        for await (const place of new Confinement(dir, folders).files(path, signal)) {
          for (const [index, line] of ((await textOf(place)) ?? "").split("\n").entries()) {
            const at = line.toLowerCase().indexOf(wanted);
            if (at < 0) continue;
            if (matches.length === MOST_MATCHES) return { matches, truncated: true };
            const excerpt = line.slice(Math.max(at - EXCERPT, 0), at + wanted.length + EXCERPT);
            matches.push({ path: place.shown, line: index + 1, text: excerpt });
          }
        }
        return { matches, truncated: false };
      }),
  });
}

function writer(folders: readonly string[]): Tool {
  return defineTool({
    name: "write_file",
    description: `Writes a whole text file in ${folders.join(", ")}, in place of any file of that name.`,
    input: fields({ path: TEXT, content: TEXT }, ["path", "content"]),
    output: fields({ path: TEXT, bytes: { type: "integer" } }),
    tags: ["files", "offline"],
    async run({ path, content }: { path: string; content: string }, { dir }) {
      const confinement = new Confinement(dir, folders);
      const { real, shown } = await confinement.locate(path);
      // Renaming leaves no half-written file, and replaces a broken link rather than following it.
      const { real: temporary } = await confinement.locate(`${real}.${randomId()}.tmp`);
      await named(path, async () => {
        await mkdir(dirname(real), { recursive: true });
        try {
          await writeFile(temporary, content, { flag: "wx" });
          await rename(temporary, real);
        } finally {
          await rm(temporary, { force: true });
        }
      });
      return { path: shown, bytes: Buffer.byteLength(content) };
    },
  });
}

async function textOf({ real }: ConfinedPath): Promise<string | undefined> {
  const found = await stat(real);
  return found.isFile() && found.size <= LARGEST_FILE ? unicodeText(await readFile(real)) : undefined;
}

/** The system's own messages hold absolute paths, which are no business of a model. */
async function named<T>(path: string | undefined, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const code = codeOf(error);
    if (error instanceof StepwellError || code === undefined) throw error;
    throw new Error(code === "ENOENT" ? `There is no "${path}".` : `"${path ?? "."}" cannot be used (${code}).`);
  }
}

/** A list that may have been cut short. */
function partial(name: string, items: JsonSchema): JsonSchema {
  return fields({ [name]: { type: "array", items }, truncated: { type: "boolean" } });
}

function fields(properties: Record<string, JsonSchema>, required = Object.keys(properties)): JsonSchema {
  return { type: "object", properties, required, additionalProperties: false };
}
