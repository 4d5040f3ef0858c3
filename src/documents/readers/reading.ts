/** The state of one file's reading: its notes, what was left out, and how much of each limit is spent. */
import { checkLimit } from "../limits.js";
import { type Block, marker, type Span } from "./blocks.js";
import type { Cells } from "./cells.js";
import { lineOf, markdownOf } from "./markdown.js";

/** By its word in a marker, what several of a thing are called. */
const PLURALS = {
  picture: "pictures",
  chart: "charts",
  diagram: "diagrams",
  drawing: "drawings",
  equation: "equations",
  symbol: "symbols",
  "embedded object": "embedded objects",
  "audio or video": "audio or video clips",
  "hidden text": "hidden passages",
  "formula with no stored value": "formulas with no stored value",
};

export type Omission = keyof typeof PLURALS;

/** A mail shares these with its attachments. */
interface Totals {
  unpackedBytes: number;
  pages: number;
  cells: number;
  notes: number;
}

export class Reading {
  readonly name: string;
  readonly encoding: string | undefined;
  /** How many mails this file is inside. */
  readonly depth: number;
  /** Set where the cells of sheets are wanted. */
  cells: Cells | undefined;
  readonly #totals: Totals;
  readonly #notes: string[] = [];
  readonly #counts = new Map<Omission, number>();
  readonly #named = new Set<string>();

  constructor(name: string, encoding: string | undefined, mail?: Reading) {
    this.name = name;
    this.encoding = encoding;
    this.depth = mail ? mail.depth + 1 : 0;
    this.#totals = mail ? mail.#totals : { unpackedBytes: 0, pages: 0, cells: 0, notes: 0 };
  }

  /** Throws once the limit is passed. Call it before the work is done. */
  spend(limit: "unpackedBytes" | "pages" | "cells", amount: number): void {
    this.#totals[limit] += amount;
    checkLimit(limit, this.#totals[limit]);
  }

  /** Counts a thing that is not carried over, and gives the marker that stands in its place. */
  omit(what: Omission, detail?: string): Span {
    this.#counts.set(what, (this.#counts.get(what) ?? 0) + 1);
    return marker(what.startsWith("formula") ? what : `${what} not read`, detail);
  }

  /** For what has a name of its own, such as a page or an attachment. */
  omitNamed(words: string): void {
    this.#named.add(words);
  }

  /** Adds a footnote or an endnote, and gives the reference to it. */
  note(blocks: readonly Block[]): Span {
    const reference = `[^${++this.#totals.notes}]`;
    this.#notes.push(`${reference}: ${lineOf(blocks)}`);
    return { text: reference, isMarkdown: true };
  }

  finish(blocks: readonly Block[]): { text: string; omitted: string[] } {
    const text = markdownOf([...blocks, { kind: "markdown", text: this.#notes.join("\n\n") }]);
    const counted = [...this.#counts].map(([what, count]) => {
      const many = PLURALS[what];
      return `${count} ${count > 1 ? many : what.startsWith("formula") ? what : many.slice(0, -1)}`;
    });
    return { text: text && `${text}\n`, omitted: [...counted, ...this.#named] };
  }
}
