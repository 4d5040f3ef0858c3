/** A file or a subfolder as the input of code or a spec. The input schema says what of it is wanted. */

import { mediaTypeFor, readDocument } from "../documents/index.js";
import { decodeText } from "../system/text.js";
import { some } from "../values/counts.js";
import { parseJson } from "../values/json.js";
import { type JsonSchema, typeOf } from "../values/json-schema.js";
import { badList, type FilesContent, plainName } from "./lists/entry.js";
import { essenceOf, fieldsOf } from "./lists/fields.js";

type Role = "text" | "name" | "path" | "file" | "files";

const ROLES: [Role, RegExp][] = [
  ["text", /^(text|contents?|body|document|markdown)$/],
  ["name", /^(name|filename)$/],
  ["path", /^(path|filepath)$/],
  ["file", /^file$/],
  ["files", /^files$/],
];

export interface FileEntry {
  source: string;
  content: FilesContent;
}

const isJson = ({ source, content }: FileEntry): boolean => !content.isFolder && /\.json$/i.test(source);

/** By field, what it takes. Nothing where the input is the text itself. Throws where the input has no place for a file. */
export function rolesOf(root: JsonSchema = {}, entry: FileEntry): [field: string, role: Role][] | undefined {
  const type = typeOf(essenceOf(root, root)) ?? "string";
  if (type === "string" || isJson(entry)) return undefined;
  const fields = fieldsOf(root).filter(({ path }) => path.length === 1);
  if (type === "object" && fields.length === 0) return ["name", "text"].map((role) => [role, role as Role]);
  const roles = fields.flatMap(({ path: [name = ""], schema }): [string, Role][] => {
    const role = ROLES.find(([, pattern]) => pattern.test(plainName(name)))?.[0];
    return role ? [[name, role === "file" && typeOf(schema) === "string" ? "path" : role]] : [];
  });
  const open = fields.filter(({ path, isRequired }) => isRequired && !roles.some(([name]) => name === path[0]));
  const hasContent = roles.some(([, role]) => role !== "name");
  if (hasContent && open.length === 0) return roles;
  const [only, other] = open;
  if (!hasContent && only && !other && (typeOf(only.schema) ?? "string") === "string")
    return [...roles, [only.path.join(), "text"]];
  const lacks = open.length > 0 ? `needs ${some(open.map(({ path }) => path.join()))}` : "has no field for a file";
  throw badList(
    `The workflow's input ${lacks}. Of a file it can be given only text, name, path, file or files. ` +
      "Give a table with a column for each field, or a folder of .json files.",
  );
}

export async function fileInput(schema: JsonSchema | undefined, entry: FileEntry, encoding?: string): Promise<unknown> {
  const { source, content } = entry;
  const files = Object.entries(content.load());
  const textOf = async ([name, bytes]: [string, Uint8Array]): Promise<string> =>
    /\.(md|txt|json|[ct]sv)$/i.test(name)
      ? decodeText(bytes, { name, encoding })
      : (await readDocument(bytes, { name, encoding })).text;
  const text = async (): Promise<string> => {
    const texts = await Promise.all(files.map(textOf));
    if (texts.every((one) => one.trim() === "")) throw badList(`${source} has no text.`);
    return content.isFolder
      ? files.map(([name], at) => `# ${name}\n\n${texts[at]?.trim()}\n`).join("\n")
      : texts.join();
  };
  const roles = rolesOf(schema, entry);
  if (!roles) return isJson(entry) && schema?.type !== "string" ? parseJson(await text(), source) : text();
  const attached = files.map(([name, bytes]) => ({
    name,
    mediaType: /\.(md|txt)$/i.test(name) ? "text/plain" : mediaTypeFor(name),
    data: new Uint8Array(bytes),
    ...(encoding !== undefined && { encoding }),
  }));
  const refuse = (problem: string): never => {
    throw badList(`${source} ${problem}.`);
  };
  const makers: Record<Role, () => unknown> = {
    text,
    name: () => source.replace(/\/$/, ""),
    path: () => content.path ?? refuse("was sent, so it has no path for the input"),
    file: () => (attached.length === 1 ? attached[0] : refuse("has several files, and the input takes one")),
    files: () => attached,
  };
  return Object.fromEntries(await Promise.all(roles.map(async ([field, role]) => [field, await makers[role]()])));
}
