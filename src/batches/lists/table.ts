/** Finds the table in a sheet: its header, its rows, and the lines around them that are no items. */

import type { Cell, SheetCells, SheetRow } from "../../documents/index.js";
import { some } from "../../values/counts.js";
import { badList, plainName } from "./entry.js";
import { numbersIn } from "./notation.js";

export interface Column {
  heading: string;
  /** Its place in a row's cells. */
  at: number;
}

export interface Table {
  columns: Column[];
  rows: (SheetRow & { doubt?: string | undefined })[];
  notices: string[];
}

/** How far down the header may be, and how many rows show the table's width. */
const [MOST_ABOVE, SAMPLE_ROWS] = [20, 200];
const TOTAL = /^((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt(summe)?|somme|suma|合計|合计)\s*:?$/i;

const filled = ({ cells }: SheetRow): Cell[] => cells.filter((cell) => cell !== undefined);

/** `isField` says whether the input schema knows a heading. Throws where it cannot tell which row is the header. */
export function findTable({ rows, separator }: SheetCells, name: string, isField: (heading: string) => boolean): Table {
  const at = headerIn(rows, name, isField);
  const [header, body] = [rows[at] as SheetRow, rows.slice(at + 1)];
  const columns = columnsOf(header, body, name);
  const left = new Map<string, number[]>();
  const leave = (why: string, { number }: SheetRow): void => {
    const numbers = left.get(why) ?? [];
    left.set(why, numbers);
    numbers.push(number);
  };
  for (const row of rows.slice(0, at)) leave("above the header", row);
  const kept: Table["rows"] = [];
  for (const [index, row] of body.entries()) {
    const why = whyNoItem(row, header, () => body.slice(0, index));
    const isApart = row.number > (body[index - 1] ?? header).number + 1;
    if (why) leave(why, row);
    else kept.push({ ...row, doubt: doubtAbout(row, header, isApart, separator) });
  }
  const notices = [...left].map(
    ([why, numbers]) => `Left out, as ${why}: row${numbers.length > 1 ? "s" : ""} ${some(numbers.map(String))}.`,
  );
  return { columns, rows: kept, notices };
}

function headerIn(rows: SheetRow[], name: string, isField: (heading: string) => boolean): number {
  const top = rows.slice(0, MOST_ABOVE + 1);
  const isLabel = (row: SheetRow): boolean => filled(row)[0]?.text.endsWith(":") === true && filled(row).length <= 2;
  const known = top.map((row) => (isLabel(row) ? 0 : filled(row).filter(({ text }) => isField(text)).length));
  if (Math.max(...known) > 0) return known.indexOf(Math.max(...known));

  const width = usualWidth(rows.slice(0, SAMPLE_ROWS));
  const isGapAfter = (index: number): boolean => (rows[index + 1]?.number ?? 0) > (rows[index]?.number ?? 0) + 1;
  const isTitle = (row: SheetRow, index: number): boolean => {
    if (width === undefined) return isGapAfter(index) && index === 0 && rows.length > 2 && !isGapAfter(1);
    return filled(row).length < 2 || isLabel(row) || row.cells.length < width;
  };
  const at = top.findIndex((row, index) => !isTitle(row, index));
  const [header, above] = [top[at], top[at - 1]];
  const advice = "Put the names of the columns in its first row.";
  if (!header) throw badList(`${name} has no header in its first ${top.length} rows. ${advice}`);
  if (above && filled(above).length > 1 && !isLabel(above) && !isGapAfter(at - 1) && !valueIn(above))
    throw badList(
      `The header of ${name} could be row ${above.number} or row ${header.number}, which is wider. ` +
        "Name every column in one row, and leave an empty row between it and a title.",
    );
  const value = valueIn(header);
  if (value)
    throw badList(`${name} seems to have no header: row ${header.number} holds the value "${value.text}". ${advice}`);
  return at;
}

/** Where most rows of several cells end. Nothing for a single column. */
function usualWidth(rows: SheetRow[]): number | undefined {
  const counts = new Map<number, number>();
  const wide = rows.filter((row) => filled(row).length > 1);
  for (const { cells } of wide) counts.set(cells.length, (counts.get(cells.length) ?? 0) + 1);
  const isOneColumn = wide.length * 2 < rows.length && rows.length > 3 && filled(rows.at(-1) as SheetRow).length === 1;
  if (isOneColumn && !wide.some((row) => rows.indexOf(row) < 3)) return undefined;
  return [...counts].sort(([width, count], [other, its]) => its - count || width - other)[0]?.[0];
}

/** A cell that nobody would write as a heading. A year can be one, beside a word. */
function valueIn(row: SheetRow): Cell | undefined {
  return filled(row).find(({ text, value }, index) => {
    if (index > 0 && /^(19|20)\d\d$/.test(text)) return false;
    return value !== undefined || /^[-+\p{Sc}(]*\d[\d.,/: -]*[%\p{Sc})]?$|^\S+@\S+\.\w+$|^https?:\/\//u.test(text);
  });
}

function columnsOf(header: SheetRow, body: SheetRow[], name: string): Column[] {
  const columns = Array.from(header.cells, (cell, at) => ({ heading: cell?.text.replace(/\s+/g, " "), at }))
    .filter(({ heading, at }) => heading !== undefined || body.some(({ cells }) => cells[at]))
    .map(({ heading, at }) => ({ heading: heading ?? `column ${at + 1}`, at }));
  const seen = new Set<string>();
  for (const { heading } of columns)
    if (seen.size === seen.add(heading.toLowerCase()).size)
      throw badList(`${name} has two columns called "${heading}" in row ${header.number}. Rename one.`);
  return columns;
}

function whyNoItem(row: SheetRow, header: SheetRow, above: () => SheetRow[]): string | undefined {
  const textOf = (one: SheetRow): string => Array.from(one.cells, (cell) => plainName(cell?.text ?? "")).join();
  if (row.isHidden) return "hidden";
  if (filled(row).every(({ isStruck }) => isStruck)) return "struck through";
  if (row.cells.length === header.cells.length && textOf(row) === textOf(header)) return "the header again";
  return isCalledTotal(row) && addsUp(row, above()) ? "a total" : undefined;
}

const isCalledTotal = (row: SheetRow): boolean => TOTAL.test(filled(row)[0]?.text ?? "");

/** Whether one of its cells is the sum of its column, of all of it or since the last total. */
function addsUp({ cells }: SheetRow, above: SheetRow[]): boolean {
  const parts = [above.filter((row) => !isCalledTotal(row)), above.slice(above.findLastIndex(isCalledTotal) + 1)];
  return ([".", ","] as const).some((mark) => {
    const numberOf = (cell: Cell | undefined): number =>
      typeof cell?.value === "number" ? cell.value : (numbersIn(cell?.text ?? "")[mark] ?? 0);
    const sumOf = (rows: SheetRow[], at: number): number => rows.reduce((sum, row) => sum + numberOf(row.cells[at]), 0);
    return cells.some(
      (cell, at) => numberOf(cell) !== 0 && parts.some((rows) => Math.abs(sumOf(rows, at) - numberOf(cell)) < 0.005),
    );
  });
}

function doubtAbout(row: SheetRow, header: SheetRow, isApart: boolean, separator: string | undefined) {
  const [first, second] = filled(row);
  if (row.cells.length > header.cells.length) {
    const advice = separator ? `Put quotes around a cell that holds ${JSON.stringify(separator)}` : "Name that column";
    return `has "${row.cells.at(-1)?.text.slice(0, 60)}" beyond the last column of the header. ${advice}`;
  }
  if (isCalledTotal(row) && filled(header).length > 1)
    return `begins with "${first?.text}", and may be a total. Delete it, or give it another name`;
  if (!second && filled(header).length > (isApart ? 1 : 2))
    return "has only one cell, and may be a heading or a note. Delete it, or fill in another cell";
  if (filled(row).some(({ isStruck }) => isStruck)) return "is struck through in part. Delete it, or remove the line";
  return undefined;
}
