/** Writes one table as CSV that Excel opens rightly: with a byte-order mark, and with no cell that it would run. */

import { tablesOf } from "./tables.js";
import { quoted, textOf, Unwritable, type Value } from "./text.js";

const FORMULA = /^(\t|\s*[=+\-@＝＋－＠])/;
/** A lone dash, and numbers with a sign. A long row of digits after a plus is a telephone number. */
const HARMLESS = /^(-+|(?!\+\d{5,}$)[-+][$€£¥₹]?\d[\d.,]*(e[-+]?\d+| ?[%$€£¥₹])?)$/i;
/** Another country's Excel splits at another separator. Quotes also tell some programs that 007 is text. */
const NEEDS_QUOTES = /[",;\t\n]|^\s|\s$|^(0\d+|\d{16,})$/;

export function write(text: string): Uint8Array {
  const { grids, prose } = tablesOf(text);
  const [{ rows = [], separator = "," } = {}, second] = grids;
  const [other] = prose;
  const rule = "A .csv file holds one table and nothing else";
  const wayOut = "An .xlsx file can hold more.";
  if (second) throw new Unwritable(`${rule}, but line ${second.line} begins another. Write one table. ${wayOut}`);
  if (other)
    throw new Unwritable(`${rule}, but line ${other.line} has ${quoted(other.text)}. Write the table alone. ${wayOut}`);
  // Semicolons go with decimal commas, so they are kept.
  return fileOf(rows, separator === ";" ? ";" : ",");
}

/** Rows of values, the header first. */
export function writeValues(rows: Value[][]): Uint8Array {
  return fileOf(
    rows.map((row) => row.map(textOf)),
    ",",
  );
}

function fileOf(rows: string[][], separator: string): Uint8Array {
  // An empty line would be no row.
  const lines = rows.map((row) => `${row.map(cellOf).join(separator) || '""'}\r\n`);
  return new TextEncoder().encode(`\uFEFF${lines.join("")}`);
}

function cellOf(text: string): string {
  const safe = FORMULA.test(text) && !HARMLESS.test(text) ? `'${text}` : text;
  return NEEDS_QUOTES.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}
