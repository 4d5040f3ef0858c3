/** Checks the files of a request, and gives their bytes. */
import { StepwellError } from "../errors.js";
import type { ModelFile } from "./contract.js";

interface Attachment {
  bytes: Uint8Array;
  mediaType: string;
  name: string | undefined;
}

export function attachmentOf(file: ModelFile): Attachment {
  const { mediaType, name } = file;
  const type = String(mediaType)
    .trim()
    .toLowerCase()
    .replace(/^image\/jpg$/, "image/jpeg");
  if (!/^(image\/[\w.+-]+|application\/pdf)$/.test(type))
    throw refusal(file, `has the media type "${mediaType}". Models take images and PDFs as files; give text as input.`);
  return { bytes: bytesOf(file), mediaType: type, name };
}

export function bytesOf(file: ModelFile): Uint8Array {
  const bytes = typeof file.data === "string" ? fromBase64(file.data) : file.data;
  if (!(bytes instanceof Uint8Array))
    throw refusal(
      file,
      "must have bytes, base64 or a data: URL as its data, not a path or an address. Read it in a step.",
    );
  if (bytes.length === 0) throw refusal(file, "is empty.");
  return bytes;
}

function refusal({ name }: ModelFile, problem: string): StepwellError {
  return new StepwellError("bad_input", `The file ${name ?? "for the model"} ${problem}`, { retryable: false });
}

function fromBase64(text: string): Uint8Array | undefined {
  const base64 = text.replace(/^data:[^,]*;base64,/, "");
  return /[^\w+/=\s-]/.test(base64) ? undefined : Buffer.from(base64, "base64");
}
