/** Makes a file from Markdown. Each writer is loaded when it is first needed. */

import { StepwellError } from "../../errors.js";
import { FORMATS, type Format } from "./formats.js";
import { printable, Unwritable } from "./text.js";

export interface WriteOptions {
  format: Format;
  /** For `docx`: the bytes of a Word file whose styles, page set-up, headers and footers are taken. Its text is not. */
  template?: Uint8Array | undefined;
  /** The file's name, for messages. It has no effect on the bytes. */
  name?: string | undefined;
}

type Writer = { write(text: string, template?: Uint8Array): Uint8Array | Promise<Uint8Array> };

const WRITERS: Record<Format, () => Promise<Writer>> = {
  docx: () => import("./docx.js"),
  xlsx: () => import("./xlsx.js"),
  csv: () => import("./csv.js"),
  pdf: () => import("./pdf.js"),
  html: () => import("./html.js"),
};

/**
 * A Word, PDF or HTML file from Markdown, or a workbook or CSV file from Markdown tables or CSV text. The same text
 * gives the same bytes. Nothing that the text links to is fetched or read.
 *
 * Fails with `unwritable_text` if another text would do: `details.feedback` then tells a model what to change.
 * Fails with `bad_template` if the template is at fault.
 */
export async function fromMarkdown(text: string, options: WriteOptions): Promise<Uint8Array> {
  const { format, template, name = `The .${format} file` } = options ?? {};
  if (!FORMATS.includes(format))
    throw invalid(`The format must be one of ${FORMATS.join(", ")}, but it is ${JSON.stringify(format)}.`);
  if (typeof text !== "string") throw invalid("fromMarkdown takes its text as a string.");
  if (template !== undefined && format !== "docx")
    throw invalid(`A template gives its styles to a .docx file, and cannot be used for .${format}.`);
  if (template !== undefined && !(template instanceof Uint8Array))
    throw invalid("The template must be the bytes of a Word file, such as readFile gives.");
  const { write } = await WRITERS[format]();
  try {
    return await write(printable(text.replace(/^\uFEFF/, "")), template);
  } catch (error) {
    if (!(error instanceof Unwritable)) throw error;
    const details = { feedback: error.message };
    throw new StepwellError("unwritable_text", `${name} cannot be written. ${error.message}`, { details });
  }
}

const invalid = (message: string) => new StepwellError("bad_usage", message, { retryable: false });
