/** The `read_document` tool. */
import { readFile, stat } from "node:fs/promises";
import { checkFileSize, type DocumentText, isDocument, readDocument } from "../../documents/index.js";
import { codeOf, StepwellError } from "../../errors.js";
import { Confinement, type FileView } from "../confine.js";
import { defineTool, stayingInside } from "../contract.js";

/** Every project has this tool, so it reads no source code, settings or keys. */
const PLAIN = /\.(csv|tsv|txt|md)$/i;

export const readDocumentTool = stayingInside(
  defineTool<{ path?: string; data?: string; name?: string; encoding?: string }, DocumentText>({
    name: "read_document",
    description:
      "Reads a Word, Excel, PowerPoint, OpenDocument, RTF, EPUB, PDF, HTML, mail, subtitle, CSV or text file as Markdown. " +
      "Give its path, or else its data and name.",
    tags: ["files", "read_only", "offline"],
    input: {
      type: "object",
      properties: {
        path: { type: "string", minLength: 1, description: "From the project's folder." },
        data: { type: "string", description: "The file's bytes in base64." },
        name: { type: "string", minLength: 1, description: "With data: the file's name, with its extension." },
        encoding: { type: "string", description: "For a text file that is not UTF-8, such as windows-1252." },
      },
      additionalProperties: false,
    },
    output: {
      type: "object",
      properties: {
        text: { type: "string" },
        omitted: { type: "array", items: { type: "string" }, description: "What was not carried over." },
        format: { type: "string" },
      },
      required: ["text", "omitted", "format"],
      additionalProperties: false,
    },
    async run({ path, data, name, encoding }, { dir, signal, fileView }) {
      if (path !== undefined && data === undefined && name === undefined)
        return readDocument(await bytesAt(path, dir, await fileView?.()), { name: path, encoding, signal });
      if (path !== undefined || data === undefined || name === undefined)
        throw refusal("bad_arguments", "read_document takes either path, or both data and name.");
      const base64 = data.replace(/^data:[^,]*;base64,/, "");
      if (/[^\w+/=\s-]/.test(base64)) throw refusal("bad_arguments", `The data of ${name} is not base64.`);
      return readDocument(Buffer.from(base64, "base64"), { name, encoding, signal });
    },
  }),
);

async function bytesAt(path: string, dir: string, view: FileView | undefined): Promise<Uint8Array> {
  const { real } = await new Confinement(dir, ["."], view).locate(path);
  try {
    const found = await stat(real);
    if (!found.isFile() || !(isDocument(real) || PLAIN.test(real)))
      throw refusal("unreadable_file", `${path} is not a document, nor a .csv, .tsv, .txt or .md file.`);
    checkFileSize(path, found.size);
    return await readFile(real);
  } catch (error) {
    if (error instanceof StepwellError) throw error;
    // The system's own messages hold absolute paths, which are no business of a model.
    const code = codeOf(error);
    throw code === "ENOENT"
      ? refusal("not_found", `There is no ${path}.`)
      : refusal("unreadable_file", `${path} cannot be opened (${code}).`);
  }
}

function refusal(code: string, message: string): StepwellError {
  return new StepwellError(code, message, { retryable: false });
}
