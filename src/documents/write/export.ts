/** Gives a result as a file of the format that was asked for. The result may be Markdown, a document or data. */

import { posix } from "node:path";
import { codeOf, messageOf, StepwellError } from "../../errors.js";
import { parseJson } from "../../values/json.js";
import { isDocument } from "../kinds.js";
import { showsHidden } from "../notices.js";
import { type DocumentText, readDocument } from "../read.js";
import { EXPORT_FORMATS, type ExportFormat, exportFormatOf, MEDIA_TYPES } from "./formats.js";
import { printable, quoted, Unwritable } from "./text.js";
import { markdownOf, markdownTable, rowsOf } from "./values.js";
import { fromMarkdown } from "./write.js";

export interface ExportOptions {
  format: ExportFormat;
  /** For `docx`: the bytes of a Word file whose styles, page set-up, headers and footers are taken. */
  template?: Uint8Array | undefined;
}

export interface Exported {
  /** A name to save it under. */
  name: string;
  mediaType: string;
  bytes: Uint8Array;
  /** What to know before passing it on: that it is stale or not yet approved, or what it leaves out. */
  warnings: string[];
}

export interface Source {
  /** A file's name, whose ending says what `content` is. A run's result has a name with no ending. */
  name: string;
  /** Text, the bytes of a file, or any other recorded value. */
  content: unknown;
  /** The Markdown that `content` was made from, which is truer than reading it back. */
  markdown?: string | undefined;
}

const REMARK =
  /\[(?:(comment|page header|page footer)(?: by [^:\]]*)?: (?:[^[\]\n]|\[[^[\]\n]*\]|\[)*\]|(?:page \d+|merged with \w+)\])/g;
const PLAIN = /^(|\.md|\.markdown|\.txt)$/;

export async function exportFile(source: Source, options: ExportOptions): Promise<Exported> {
  const { format, template } = options;
  if (!EXPORT_FORMATS.includes(format))
    throw new StepwellError("bad_usage", `The format must be one of ${EXPORT_FORMATS.join(", ")}.`);
  if (template && format !== "docx")
    throw new StepwellError(
      "bad_usage",
      `A template gives its styles to a .docx file, and cannot be used for .${format}.`,
    );
  const name = `${posix.parse(source.name).name}.${format}`;
  const warnings: string[] = [];
  const mediaType = format === "md" ? "text/markdown; charset=utf-8" : MEDIA_TYPES[format];
  try {
    const made = await convert(source, options, warnings);
    return { name, mediaType, bytes: typeof made === "string" ? new TextEncoder().encode(made) : made, warnings };
  } catch (error) {
    if (!(error instanceof Unwritable) && codeOf(error) !== "unwritable_text") throw error;
    const reason = error instanceof StepwellError ? error.details?.feedback : (error as Error).message;
    throw new StepwellError("unwritable_text", `${source.name} cannot be exported as .${format}. ${reason}`);
  }
}

async function convert(source: Source, { format, template }: ExportOptions, warnings: string[]) {
  const { name, content, markdown } = source;
  const ending = posix.extname(name).toLowerCase();
  const isFile = typeof content === "string" || content instanceof Uint8Array;
  if (isFile && exportFormatOf(name) === format && !template) {
    // A scan has no text either, and is a sound file. So this only warns.
    if (content instanceof Uint8Array && markdown === undefined && isDocument(name))
      await readDocument(content, { name }).catch((error) => warnings.push(messageOf(error)));
    return content;
  }

  const isTable = format === "csv" || format === "xlsx";
  let value = markdown ?? content;
  // A template may have given it a header and a footer, which its Markdown lacks.
  if (markdown !== undefined && ending === ".docx" && content instanceof Uint8Array)
    withoutRemarks(name, await readDocument(content, { name }), warnings);
  if (value instanceof Uint8Array || (markdown === undefined && typeof value === "string" && isDocument(name))) {
    // The mark says that the text is UTF-8 by now, whatever a page declares.
    const bytes = typeof value === "string" ? Buffer.from(`\uFEFF${value}`) : value;
    const read = await readDocument(bytes, { name });
    if (read.format === format && !template) return bytes;
    value = withoutRemarks(name, read, warnings);
  } else if (typeof value === "string" && markdown === undefined && !PLAIN.test(ending))
    value = /^\.[ct]sv$/.test(ending) ? await tableIn(value, isTable) : valueIn(value, name, ending);

  const rows = isTable && typeof value !== "string" ? rowsOf(value) : undefined;
  const text = rows ? csvOf(rows) : markdownOf(value);
  if (text.trim() === "") throw new Unwritable("It is empty.");
  if (format === "md") return text.replace(/\n?$/, "\n");
  return fromMarkdown(format === "csv" && !rows ? withoutHeadings(text, warnings) : text, { format, template });
}

/** The readers show a model what stands beside a document's text. Whoever is handed the file should not get the comments. */
function withoutRemarks(name: string, { text, omitted }: DocumentText, warnings: string[]): string {
  const left = new Set(omitted);
  const body = text.replace(REMARK, (_, kind?: string) => {
    if (kind) left.add(kind === "comment" ? "its comments" : `its ${kind}`);
    return "";
  });
  if (left.size > 0) warnings.push(`Not carried over from ${name}: ${[...left].join(", ")}.`);
  if (showsHidden(body)) warnings.push(`What ${name} hides is shown in this file, and is marked as hidden.`);
  return body.replace(/^\n+/, "");
}

/** What a text file that is not Markdown holds. Code is shown as code. */
function valueIn(text: string, name: string, ending: string): unknown {
  if (ending === ".json") return parseJson(text, name);
  if (ending === ".jsonl") return text.split("\n").flatMap((line) => (line.trim() ? [parseJson(line, name)] : []));
  const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), 3));
  return `${fence}${ending.slice(1)}\n${text.trimEnd()}\n${fence}`;
}

async function tableIn(csv: string, asCsv: boolean): Promise<string> {
  const { rows, separator } = (await import("./tables.js")).csvGrid(printable(csv.replace(/^\uFEFF/, "")), 1, true);
  return asCsv ? csvOf(rows, separator) : markdownTable(rows);
}

const csvOf = (rows: string[][], separator = ","): string =>
  rows.map((row) => row.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(separator)).join("\n");

/** A table under a title is still a table. With any other text it is left as it is, for the writer to refuse. */
function withoutHeadings(text: string, warnings: string[]): string {
  const [headings = ""] = /^\s*(?:#{1,6} .*\n\s*)+/.exec(text) ?? [];
  if (headings === "" || headings === text) return text;
  warnings.push(`A .csv file has no title, so this is left out: ${quoted(headings.replace(/^\s*#+/gm, ""))}.`);
  return headings.replace(/[^\n]/g, "") + text.slice(headings.length);
}
