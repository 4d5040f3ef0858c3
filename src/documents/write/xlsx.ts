/** Writes a workbook with a sheet for each table. Text beside the tables goes on a last sheet, "Notes". */

import writeWorkbook, { type Cell, type Sheet } from "write-excel-file/node";
import { type Figure, figuresOf } from "./cells.js";
import { widthInDigits } from "./columns.js";
import { type Grid, tablesOf } from "./tables.js";
import { LONGEST_CELL, quoted, textOf, Unwritable, type Value } from "./text.js";
import { setText, textIn, unzip, zip } from "./zip.js";

/** Excel's own limits. */
const [MOST_COLUMNS, LONGEST_NAME] = [16_384, 31];
/** Excel keeps this name of a sheet for itself. */
const RESERVED = ["history"];
/** In digits. */
const [NARROWEST, WIDEST, NOTES_WIDTH] = [9, 60, 100];
/** In points. */
const [LINE_HEIGHT, TALLEST] = [15, 409];

export async function write(text: string): Promise<Uint8Array> {
  const { grids, prose } = tablesOf(text);
  const taken = new Set(RESERVED);
  const sheets = grids.map((grid, index) =>
    sheetOf(grid, nameOf(grid.heading?.text ?? "", `Sheet${index + 1}`, taken)),
  );
  const inNames = new Set(grids.map(({ heading }, index) => heading?.text === sheets[index]?.sheet && heading));
  const notes = prose.filter((passage) => !inNames.has(passage));
  if (notes.length > 0) {
    const data = notes.map((note) => [textCell(note.text, NOTES_WIDTH)]);
    sheets.push({ sheet: nameOf("Notes", "", taken), data, columns: [{ width: NOTES_WIDTH }] });
  }
  return fileOf(sheets);
}

/** One sheet of values, the header first. Only a number becomes a number: text stays text, whatever it looks like. */
export function writeValues(rows: Value[][], name: string): Promise<Uint8Array> {
  const figureOf = (value: Value): Figure | undefined =>
    typeof value === "number" && Number.isFinite(value)
      ? { value, format: Number.isInteger(value) && Math.abs(value) >= 1e11 ? "0" : "General" }
      : undefined;
  const grid = { rows: rows.map((row) => row.map(textOf)), line: 1 };
  const figures = rows.slice(1).map((row) => row.map(figureOf));
  return fileOf([sheetOf(grid, nameOf(name, "Sheet1", new Set(RESERVED)), figures)]);
}

async function fileOf(sheets: Sheet<Buffer>[]): Promise<Uint8Array> {
  const bytes = await writeWorkbook(sheets, { fontFamily: "Calibri", fontSize: 11 }).toBuffer();
  const parts = unzip(bytes);
  for (const path of parts.keys())
    if (/^xl\/worksheets\/[^/]+$/.test(path)) setText(parts, path, withLayout(textIn(parts, path)));
  const strings = "xl/sharedStrings.xml";
  setText(parts, strings, textIn(parts, strings).replaceAll("<t>", '<t xml:space="preserve">'));
  return zip(parts);
}

/** A sheet prints one page wide. Its rows' heights are estimates, which a spreadsheet may correct. */
const withLayout = (sheet: string): string =>
  sheet
    .replace(/<worksheet [^>]*>/, '$&<sheetPr><pageSetUpPr fitToPage="1"/></sheetPr>')
    .replace("<cols>", `<sheetFormatPr defaultRowHeight="${LINE_HEIGHT}"/><cols>`)
    .replaceAll(' customHeight="1"', "")
    .replace("</worksheet>", '<pageSetup paperSize="9" fitToHeight="0" orientation="landscape"/></worksheet>');

function sheetOf(grid: Grid, sheet: string, figures = figuresOf(grid)): Sheet<Buffer> {
  const [header = [], ...rows] = grid.rows;
  if (header.length > MOST_COLUMNS)
    throw new Unwritable(`The table at line ${grid.line} has more than a sheet's 16,384 columns. Write fewer.`);
  const head = header.map((text, column): Cell => {
    const align = figures.some((row) => row[column]) ? "right" : "left";
    return { ...textCell(text), align, fontWeight: "bold", backgroundColor: "#E8EDF4" };
  });
  const body = rows.map((row, index) =>
    row.map((text, column): Cell => {
      const figure = figures[index]?.[column];
      if (!figure) return text === "" ? null : textCell(text);
      const format = figure.format === "General" ? {} : { format: figure.format };
      return { type: Number, value: figure.value, alignVertical: "top", ...format };
    }),
  );
  const columns = header.map((_, column) => {
    const widest = grid.rows.reduce((most, row) => Math.max(most, widestLine(row[column] ?? "")), 0);
    return { width: Math.min(WIDEST, Math.max(NARROWEST, Math.ceil(widest * 1.1) + 2)) };
  });
  return { sheet, data: [head, ...body], columns, stickyRowsCount: 1 };
}

const widestLine = (text: string): number =>
  text.split("\n").reduce((most, line) => Math.max(most, widthInDigits(line)), 0);

function textCell(text: string, width = WIDEST) {
  if (text.length > LONGEST_CELL)
    throw new Unwritable(`A cell holds at most 32,767 characters, but ${quoted(text)} has more. Shorten it.`);
  // The format "@" keeps it text when a person edits the cell. Old Excel shows a long text in that format as ####.
  const format = /^[=+\-@\d]/.test(text) && text.length < 256 ? { format: "@" } : {};
  // The file format reads _x0041_ as "A". The library would drop U+FFFD.
  const value = text.replace(/_(?=x[\da-f]{4}_)/gi, "_x005F_").replaceAll("\uFFFD", "?");
  // LibreOffice does not fit a row to wrapped text when it opens a file.
  const lines = text.split("\n").reduce((sum, line) => sum + Math.ceil((widthInDigits(line) * 1.15 + 1) / width), 0);
  const height = lines > 1 ? { height: Math.min(TALLEST, lines * LINE_HEIGHT) } : {};
  return { type: String, value, wrap: true, alignVertical: "top", ...format, ...height } as const;
}

/** A name that Excel accepts, and that no other sheet has. */
function nameOf(wanted: string, otherwise: string, taken: Set<string>): string {
  const stem = wanted.replace(/[\s\\/?*:[\]]+/g, " ").replace(/^[' ]+/, "") || otherwise;
  for (let count = 1; ; count++) {
    const suffix = count === 1 ? "" : ` ${count}`;
    const name = stem.slice(0, LONGEST_NAME - suffix.length).replace(/[' \p{Cs}]+$/u, "") + suffix;
    if (taken.has(name.toLowerCase())) continue;
    taken.add(name.toLowerCase());
    return name;
  }
}
