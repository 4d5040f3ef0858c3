/** What one file may cost to read, with its attachments. docs/documents.md states these figures. */
import { grouped } from "../values/counts.js";

const MB = 1_000_000;

export const LIMITS = {
  fileBytes: 100 * MB,
  unpackedBytes: 250 * MB,
  /** Files in a zip container. */
  parts: 20_000,
  /** Pages of a PDF, or slides. */
  pages: 2000,
  /** Rows times columns, over all tables. Empty rows and columns of a sheet do not count. */
  cells: 2_000_000,
  /** Elements of XML or HTML that are held at once. A sheet is read row by row, so its cells are not among them. */
  elements: 1_500_000,
  /** Elements within elements. */
  depth: 200,
  /** Mail attached to mail. */
  mailDepth: 10,
  characters: 50_000_000,
  /** Of the process that reads: its JavaScript heap, and all its memory. */
  heapMb: 512,
  memoryBytes: 800 * MB,
  seconds: 120,
} as const;

const WORDS = {
  fileBytes: `it is larger than ${LIMITS.fileBytes / MB} MB`,
  unpackedBytes: `it unpacks to more than ${LIMITS.unpackedBytes / MB} MB`,
  parts: `it has more than ${grouped(LIMITS.parts)} parts`,
  pages: `it has more than ${grouped(LIMITS.pages)} pages`,
  cells: `it has more than ${grouped(LIMITS.cells)} cells`,
  elements: `it has more than ${grouped(LIMITS.elements)} elements`,
  depth: `it is nested more than ${LIMITS.depth} levels deep`,
  mailDepth: `it has mail within mail more than ${LIMITS.mailDepth} levels deep`,
  characters: `it has more than ${grouped(LIMITS.characters)} characters`,
  memoryBytes: "it takes too much memory",
  seconds: `it takes more than ${LIMITS.seconds} seconds`,
};

type Limit = keyof typeof WORDS;

/** Why a file cannot be read. The message follows "NAME cannot be read: ". */
export class Unreadable extends Error {
  readonly details: { limit?: Limit; cause?: "locked" | "damaged" };

  constructor(message: string, details: Unreadable["details"] = {}) {
    super(message);
    this.details = details;
  }
}

export function pastLimit(limit: Limit): Unreadable {
  return new Unreadable(`${WORDS[limit]}, which is past the limit for one file. Split it into smaller files.`, {
    limit,
  });
}

export function checkLimit(limit: Limit, amount: number): void {
  if (amount > LIMITS[limit]) throw pastLimit(limit);
}

export function damaged(detail: string): Unreadable {
  return new Unreadable(`it is damaged (${detail.replace(/\.$/, "")}). Save it again, or get another copy.`, {
    cause: "damaged",
  });
}

export function locked(): Unreadable {
  return new Unreadable("it is locked with a password or encrypted. Save a copy that opens without one.", {
    cause: "locked",
  });
}
