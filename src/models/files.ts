/** Checks the images and PDFs of a request, and gives their bytes. */
import { StepwellError } from "../errors.js";
import type { ModelFile } from "./contract.js";

interface Attachment {
  bytes: Uint8Array;
  mediaType: string;
  name: string | undefined;
}

export function attachmentOf({ data, mediaType, name }: ModelFile): Attachment {
  const refuse = (problem: string): StepwellError =>
    new StepwellError("bad_input", `The file ${name ?? "for the model"} ${problem}`, { retryable: false });
  const type = String(mediaType)
    .trim()
    .toLowerCase()
    .replace(/^image\/jpg$/, "image/jpeg");
  if (!/^(image\/[\w.+-]+|application\/pdf)$/.test(type))
    throw refuse(`has the media type "${mediaType}". Models take images and PDFs as files; give text as input.`);
  const bytes = typeof data === "string" ? fromBase64(data) : data;
  if (!(bytes instanceof Uint8Array))
    throw refuse("must have bytes, base64 or a data: URL as its data, not a path or an address. Read it in a step.");
  if (bytes.length === 0) throw refuse("is empty.");
  return { bytes, mediaType: type, name };
}

function fromBase64(text: string): Uint8Array | undefined {
  const base64 = text.replace(/^data:[^,]*;base64,/, "");
  return /[^\w+/=\s-]/.test(base64) ? undefined : Buffer.from(base64, "base64");
}
