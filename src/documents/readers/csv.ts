/** CSV and TSV files as a table. Every value stays the text that it is. */
import { CsvError, parse } from "csv-parse/sync";
import { Unreadable } from "../limits.js";
import type { Block } from "./blocks.js";
import { cellOf } from "./markdown.js";
import type { Reading } from "./reading.js";
import { Sheet } from "./sheet.js";

const SEPARATORS = ["\t", ";", ",", "|"];
const SAMPLE_ROWS = 200;

export function readCsv(given: string, format: "csv" | "tsv", reading: Reading): Block[] {
  // Excel's own way to name the separator.
  const [declaration = "", declared] = /^"?sep=(.)"?\n/i.exec(given) ?? [];
  const text = given.slice(declaration.length);
  const delimiter = declared ?? separatorOf(text, format);
  const sheet = new Sheet();
  let row = 0;
  const on_record = (cells: string[]): undefined => {
    for (const [column, cell] of cells.entries())
      if (reading.cells) reading.cells.add(row, column, { text: cell.trim() });
      else sheet.add(row, column, cellOf(cell));
    row++;
  };
  try {
    parse(text, { ...optionsFor(text, delimiter), on_record });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new Unreadable(
      `a quotation mark in row ${row + 1} is never closed. Close it, or save the file again as CSV.`,
    );
  }
  reading.cells?.endSheet({ name: reading.name, isHidden: false, separator: delimiter });
  return sheet.blocks(reading);
}

function optionsFor(text: string, delimiter: string) {
  // Databases write tab-separated text with no quoting, and a value may then begin with a quotation mark.
  const isUnquoted = delimiter === "\t" && /(^|\t)"[^"\t\n]*"[^"\t\n]/m.test(text);
  return {
    delimiter,
    quote: isUnquoted ? false : '"',
    relax_column_count: true,
    relax_quotes: true,
    ltrim: delimiter !== "\t",
  };
}

/**
 * The separator that cuts the most rows into the same number of values. Between equals, the comma gives way, since
 * it is also a decimal mark.
 */
function separatorOf(text: string, format: "csv" | "tsv"): string {
  // A heading, and under it one column of numbers with decimal commas.
  if (/^[^,;\t|\n]+(\n-?[\d.]*(,\d+)?)+$/.test(text.slice(0, 2000).replace(/\n.*$/, ""))) return ";";
  let best = { separator: format === "tsv" ? "\t" : ",", rows: 0 };
  for (const separator of format === "tsv" && text.includes("\t") ? [] : SEPARATORS) {
    const options = { ...optionsFor(text, separator), to: SAMPLE_ROWS, skip_records_with_error: true };
    const widths = parse(text, { ...options, skip_empty_lines: true }).map(({ length }) => length);
    const rows = Math.max(0, ...widths.map((width) => (width > 1 ? widths.filter((one) => one === width).length : 0)));
    // One column, in which a few values have a semicolon or a bar.
    const isChance = separator !== "," && rows * 2 <= widths.length && widths[0] === 1 && widths.at(-1) === 1;
    if (rows > best.rows && !isChance) best = { separator, rows };
  }
  return best.separator;
}
