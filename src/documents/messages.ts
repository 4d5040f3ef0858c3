/** What passes between Stepwell and the process that reads a document. */
import type { Unreadable } from "./limits.js";

export interface ReadRequest {
  bytes: Uint8Array;
  name: string;
  encoding?: string | undefined;
}

export interface DocumentText {
  /** Markdown, with a marker wherever something was not carried over. */
  text: string;
  /** What was not carried over, for people: "2 pictures". */
  omitted: string[];
  /** Such as "docx", or "text" for a file that needed no converting. */
  format: string;
}

/** The fields of a `StepwellError`. */
export interface Refusal {
  code: string;
  message: string;
  details: Record<string, unknown> | undefined;
}

export type ReadReply = DocumentText | Refusal;

export function refusalOf(name: string, { message, details }: Unreadable): Refusal {
  return { code: "unreadable_file", message: `${name} cannot be read: ${message}`, details };
}
