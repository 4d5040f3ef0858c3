/** What passes between Stepwell and the process that reads a document. */
import type { Unreadable } from "./limits.js";

export interface ReadRequest {
  bytes: Uint8Array;
  name: string;
  encoding?: string | undefined;
  /** Asks for `sheets` in place of the text. */
  wantsCells?: boolean | undefined;
}

export interface Cell {
  /** As the spreadsheet shows it. */
  text: string;
  /** What a workbook stores for a number, a date or a truth value. A date is ISO text, with no zone. */
  value?: number | boolean | string | undefined;
  isStruck?: boolean | undefined;
  /** It holds an error such as #N/A, or a formula that was never calculated. */
  isFaulty?: boolean | undefined;
}

export interface SheetRow {
  /** From 1, as the spreadsheet numbers it. */
  number: number;
  /** By column, from 0. An empty cell is a hole. */
  cells: (Cell | undefined)[];
  isHidden: boolean;
}

export interface SheetCells {
  name: string;
  isHidden: boolean;
  /** Of a CSV file. */
  separator?: string | undefined;
  /** Those that have any content. */
  rows: SheetRow[];
}

export interface DocumentText {
  /** Markdown, with a marker wherever something was not carried over. */
  text: string;
  /** What was not carried over, for people: "2 pictures". */
  omitted: string[];
  /** Such as "docx", or "text" for a file that needed no converting. */
  format: string;
  /** Only where they were asked for. */
  sheets?: SheetCells[] | undefined;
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
