/** Reads a document as Markdown. */
import { messageOf, StepwellError } from "../errors.js";
import { requireInstalled } from "../packaging/installed.js";
import { formatByName } from "./kinds.js";

export interface ReadOptions {
  /** The file's name. Its extension says which format to expect, and errors name it. */
  name: string;
  /** For text that is not UTF-8, and neither has a byte-order mark nor declares its encoding. */
  encoding?: string | undefined;
}

export interface DocumentText {
  /** Markdown, with a marker wherever something was not carried over. */
  text: string;
  /** What was not carried over, for people: "2 pictures". */
  omitted: string[];
  format: string;
}

export async function readDocument(bytes: Uint8Array, { name, encoding }: ReadOptions): Promise<DocumentText> {
  try {
    const named = formatByName(name);
    if (named && ["html", "eml", "vtt", "srt"].includes(named))
      return { text: new TextDecoder(encoding, { fatal: true }).decode(bytes), omitted: [], format: named };
    const anydoc = requireInstalled<typeof import("@firecrawl/anydoc")>("@firecrawl/anydoc");
    const format = anydoc.formatFromBytes(bytes) ?? anydoc.formatFromPath(name);
    return { text: await anydoc.toMarkdownBytes(bytes, format), omitted: [], format: named ?? String(format) };
  } catch (cause) {
    const message = `${name} cannot be read: ${messageOf(cause)}`;
    throw new StepwellError("unreadable_file", message, { cause, retryable: false });
  }
}

/** A document's text as Markdown. Throws `unreadable_file`, with the file's name and the cause. */
export async function toMarkdown(bytes: Uint8Array, options: ReadOptions): Promise<string> {
  return (await readDocument(bytes, options)).text;
}
