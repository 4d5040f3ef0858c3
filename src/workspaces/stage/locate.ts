/** Finds the file and line that a part of a stage's prompt came from, for a policy's error. */
import type { Locate } from "../../door/guard.js";
import { StepwellError } from "../../errors.js";
import { isRecord } from "../../values/plain.js";
import { type Boundary, lineAt, type Part, readContent } from "../contracts/index.js";

type Source = Pick<Part, "path" | "text" | "given"> & Partial<Pick<Part, "layer" | "section" | "format">>;

export function locator(boundary: Boundary, parts: readonly Part[]): Locate {
  return (text, { start, end }) => {
    const found = text.slice(start, end);
    const line = text.slice(text.lastIndexOf("\n", start) + 1).split("\n", 1)[0] as string;
    const sources = [...fileReadIn(text), ...parts.filter((part) => part.text === text), ...parts];
    // The whole line tells "Ann" in one file from "Annual" in another. A tool's result has its lines in JSON.
    for (const wanted of [line, found]) {
      const source = sources.find((one) => one.text?.includes(wanted));
      if (source) return placeIn(boundary, source, wanted);
    }
    const named = parts.find(({ path }) => path.includes(found));
    return named && `the name of ${named.path}`;
  };
}

/** A part may be one section of its file. The lines of a document are those of its text, as `context` shows it. */
function placeIn(boundary: Boundary, source: Source, wanted: string): string {
  const { path, text = "", given, layer, section, format } = source;
  // Material may lie in a named job's folder, and is usually the whole file.
  const isWhole = layer === 4 && section === undefined && format === undefined;
  const onDisk = given ? undefined : isWhole ? text : plainText(boundary, path);
  const whole = onDisk?.includes(wanted) ? onDisk : text;
  const line = lineAt(whole, whole.indexOf(wanted));
  return given || whole === onDisk ? `${path}:${line}` : `${path}, line ${line} of its text`;
}

function plainText(boundary: Boundary, path: string): string | undefined {
  try {
    const content = readContent(boundary, path);
    return typeof content === "string" ? content : undefined;
  } catch (error) {
    if (error instanceof StepwellError) return undefined;
    throw error;
  }
}

/** The file, if the text is a result of the tool `read_file`. */
function fileReadIn(text: string): Source[] {
  try {
    const result: unknown = JSON.parse(text);
    const { path, text: read } = isRecord(result) ? result : ({} as Record<string, unknown>);
    return typeof path === "string" && typeof read === "string" ? [{ path, text: read }] : [];
  } catch {
    return [];
  }
}
