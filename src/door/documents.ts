/**
 * Which of a request's files go to a model as files, and which as text. An image goes as it is. So does a PDF, to a
 * model that can see one and under no privacy policy. All else becomes text, before any policy or guardrail looks.
 */
import { type DocumentText, nameFor, noticesOn, readDocument } from "../documents/index.js";
import { codeOf, StepwellError } from "../errors.js";
import type { Message, ModelFile, ModelRequest } from "../models/contract.js";
import { bytesOf } from "../models/files.js";
import { tagged } from "../system/tags.js";
import type { Locate } from "./guard.js";

export interface WithText {
  request: ModelRequest;
  /** The files that became text, in order. */
  documents: (DocumentText & { name: string })[];
  hasPdfFile: boolean;
}

/** What a file lost in becoming text, in a sentence for people. */
export interface Omission {
  path: string;
  message: string;
}

/** An agent sends its files again at every turn. */
const converted = new WeakMap<ModelFile, DocumentText>();

export function hasFiles({ messages }: ModelRequest): boolean {
  return messages.some((message) => message.role === "user" && message.files?.length);
}

export async function withDocumentsAsText(
  request: ModelRequest,
  seesPdfs: boolean,
  signal: AbortSignal,
): Promise<WithText> {
  const documents: WithText["documents"] = [];
  const messages: Message[] = [];
  let hasPdfFile = false;
  for (const message of request.messages) {
    if (message.role !== "user" || !message.files) {
      messages.push(message);
      continue;
    }
    const [texts, files]: [string[], ModelFile[]] = [[message.text], []];
    for (const file of message.files) {
      const type = file.mediaType.trim().toLowerCase();
      const name = nameFor(file.name, type);
      if (type.startsWith("image/")) files.push(file);
      else if (type === "application/pdf" && seesPdfs) {
        await refuseIfUnopenable(file, name, signal);
        files.push(file);
        hasPdfFile = true;
      } else {
        const document = await textOf(file, name, signal);
        documents.push({ ...document, name });
        texts.push(tagged("file", { name, omitted: document.omitted.join(", ") }, document.text));
      }
    }
    messages.push({ role: "user", text: texts.join("\n\n"), files: files.length > 0 ? files : undefined });
  }
  return { request: { ...request, messages }, documents, hasPdfFile };
}

/** Whether a server said that it cannot take the PDF, which only its refusal tells of a text-only model. */
export function isPdfRefusal(error: unknown): boolean {
  const isRefusal = error instanceof StepwellError && /^model_(request|unsupported)$/.test(error.code);
  return isRefusal && /pdf|\bfiles?\b|input_file|document|message format|content[ ._\w[\]]*type/i.test(error.message);
}

export function omissionsIn({ documents }: WithText): Omission[] {
  return documents.flatMap((one) => noticesOn(one.name, one).map((message) => ({ path: one.name, message })));
}

/** Finds what a policy objects to in the documents' text, where `outer` does not know the place. */
export function locatorFor({ documents }: WithText, outer: Locate | undefined): Locate {
  return (text, span) => {
    const line = text.slice(text.lastIndexOf("\n", span.start) + 1).split("\n", 1)[0] ?? "";
    const found = documents.find((document) => document.text.includes(line));
    const before = found?.text.slice(0, found.text.indexOf(line));
    return found ? `${found.name}, line ${before?.split("\n").length} of its text` : outer?.(text, span);
  };
}

async function textOf(file: ModelFile, name: string, signal: AbortSignal): Promise<DocumentText> {
  const document =
    converted.get(file) ?? (await readDocument(bytesOf(file), { name, encoding: file.encoding, signal }));
  converted.set(file, document);
  return document;
}

/** A scan may go to a model that sees it. A PDF that is locked or cut short would only be paid for and refused. */
async function refuseIfUnopenable(file: ModelFile, name: string, signal: AbortSignal): Promise<void> {
  const { buffer, byteOffset, length } = bytesOf(file);
  const bytes = Buffer.from(buffer, byteOffset, length);
  if (!bytes.includes("/Encrypt") && (bytes.includes("%%EOF") || !bytes.includes(" obj"))) return;
  await textOf(file, name, signal).catch((error: StepwellError) => {
    if (codeOf(error) !== "unreadable_file" || error.details?.cause) throw error;
  });
}
