/** A CSV file or a workbook as a list: an entry for each row, with the row as an input that fits the schema. */

import { readSheets, type SheetCells } from "../../documents/index.js";
import { nearestOrAll } from "../../system/suggest.js";
import { some } from "../../values/counts.js";
import { type JsonSchema, typeOf } from "../../values/json-schema.js";
import { ownValue } from "../../values/plain.js";
import { badList, checkLength, type Entry, hashValue, keyField, type List } from "./entry.js";
import { cellReader, essenceOf, type Field, fieldFor, fieldsOf, isNumeric, textOf, typedIn } from "./fields.js";
import { Doubt, markOf } from "./notation.js";
import { type Column, findTable, type Table } from "./table.js";

export interface RowOptions {
  /** What each row must become. Without one, every cell is text. */
  schema?: JsonSchema | undefined;
  /** Whether a column that the schema does not name is passed on. */
  takesOthers: boolean;
  sheet?: string | undefined;
  encoding?: string | undefined;
}

type Filling = Column & { field: Field };

export async function readRows(bytes: Uint8Array, name: string, options: RowOptions): Promise<List> {
  const { schema = {}, encoding } = options;
  const fields = fieldsOf(schema);
  const isField = (heading: string): boolean => fieldFor(fields, heading) !== undefined;
  const sheets = (await readSheets(bytes, { name, encoding })).filter(({ rows }) => rows.length > 0);
  const sheet = chooseSheet(sheets, name, options.sheet);
  if (!sheet) return { entries: [], notices: [] };
  checkLength(name, sheet.rows.length - 1);
  const table = findTable(sheet, name, isField);
  const fillings = fillingsOf(table, name, fields, options);
  const cellsOf = ({ at }: Column) => table.rows.map(({ cells }) => cells[at]);
  // Where decimals are written with a comma, spreadsheets put semicolons between the cells.
  const marks = fillings.filter(({ field }) => isNumeric(field.schema)).flatMap((one) => typedIn(cellsOf(one)));
  const isPlain = sheet.separator === "," && !marks.some((text) => text.includes(","));
  const usualMark = markOf(marks) ?? (isPlain ? "." : undefined);
  const readers = fillings.map((one) => ({ ...one, read: cellReader(one.field, cellsOf(one), usualMark) }));
  const columnCalled = (heading: string | undefined) => table.columns.find((one) => one.heading === heading);
  const headings = table.columns.map(({ heading }) => heading);
  const key = columnCalled(
    keyField(headings, (heading) => cellsOf(columnCalled(heading) as Column).map((cell) => (cell ? textOf(cell) : ""))),
  );
  const entries = table.rows.map(({ number, cells, doubt }): Entry => {
    const problems = doubt ? [`Row ${number} ${doubt}.`] : [];
    let value: unknown = {};
    for (const { heading, at, field, read } of doubt ? [] : readers)
      try {
        value = withField(value, field.path, read(cells[at]));
      } catch (error) {
        if (!(error instanceof Doubt)) throw error;
        problems.push(`Row ${number}, ${heading}: "${cells[at]?.text.slice(0, 60)}" ${error.message}.`);
      }
    const own = key && cells[key.at];
    return {
      source: `row ${number}`,
      label: own && !own.isFaulty ? textOf(own) : undefined,
      hash: hashValue(problems.length > 0 ? Array.from(cells, (cell) => cell?.text) : value),
      content: { kind: "value", value },
      problem: problems.join(" ") || undefined,
    };
  });
  const others = sheets.filter((one) => one !== sheet).map((one) => one.name);
  const unknown = fields.length > 0 ? headings.filter((heading) => !isField(heading)) : [];
  const notices = [
    `${sheet.separator ? name : `The sheet "${sheet.name}"`} is read with the columns ${some(headings, 20)}.`,
    ...(others.length > 0 && options.sheet === undefined ? [`Left out, as other sheets: ${some(others)}.`] : []),
    ...table.notices,
    ...readers.flatMap(({ heading, at, field, read }) => {
      const empty = table.rows.filter(({ cells, doubt }) => !doubt && !cells[at]).map(({ number }) => String(number));
      const isNeeded = fields.includes(field) && read(undefined) === "";
      return isNeeded && empty.length > 0
        ? `The input needs ${heading}, and gets empty text in row ${some(empty)}.`
        : [];
    }),
    ...(unknown.length > 0 && !options.takesOthers ? [`Left out, as no field of the input: ${some(unknown)}.`] : []),
  ];
  return { entries, notices };
}

/** The one that is named, or else the only one in sight that has a table. */
function chooseSheet(sheets: SheetCells[], name: string, wanted: string | undefined): SheetCells | undefined {
  const namesOf = (all: SheetCells[]): string[] => all.map((sheet) => sheet.name);
  if (wanted !== undefined) {
    if (sheets[0]?.separator) throw badList(`--sheet names a sheet of a workbook, and ${name} is none.`);
    const sheet = sheets.find((one) => one.name.toLowerCase() === wanted.toLowerCase());
    if (sheet) return sheet;
    throw badList(`${name} has no sheet "${wanted}" with content.${nearestOrAll(wanted, namesOf(sheets))}`);
  }
  const shown = sheets.filter(({ isHidden }) => !isHidden);
  const isTable = ({ name, rows }: SheetCells): boolean => rows.length > 1 && !/^(notes?|read ?me|about)$/i.test(name);
  const [first = shown[0], ...others] = shown.filter(isTable);
  if (others.length === 0) return first;
  throw badList(`${name} has several sheets: ${some(namesOf(shown))}. Name the one with the list: --sheet NAME.`);
}

/** Which field each column fills. Throws where a field that every row needs has no column. */
function fillingsOf({ columns }: Table, name: string, fields: Field[], options: RowOptions): Filling[] {
  const { schema: root = {}, takesOthers } = options;
  const [schema, headings] = [
    essenceOf(root, root),
    some(
      columns.map(({ heading }) => `"${heading}"`),
      20,
    ),
  ];
  if ((typeOf(schema) ?? "object") !== "object") {
    const field = { path: [], schema, isRequired: true, isNullable: false };
    if (columns.length === 1) return columns.map((column) => ({ ...column, field }));
    throw badList(
      `The workflow's input is one ${typeOf(schema)}, so ${name} must have one column. It has ${headings}.`,
    );
  }
  const fillings = columns.flatMap((column): Filling[] => {
    const field = fieldFor(fields, column.heading);
    if (field) return [{ ...column, field }];
    const { additionalProperties: more } = schema;
    const own = { path: [column.heading], schema: typeof more === "object" ? (more as JsonSchema) : {} };
    const isRequired = fields.length === 0 && typeOf(own.schema) === undefined;
    return takesOthers || fields.length === 0 ? [{ ...column, field: { ...own, isRequired, isNullable: false } }] : [];
  });
  const within = (inner: string[], outer: string[]): boolean => outer.every((part, at) => inner[at] === part);
  for (const one of fillings) {
    const twin = fillings.find((other) => other !== one && within(other.field.path, one.field.path));
    if (twin)
      throw badList(
        `In ${name}, "${one.heading}" and "${twin.heading}" both stand for ${one.field.path.join(".")}. Rename one.`,
      );
  }
  const isFilled = ({ path }: Field): boolean =>
    fillings.some(({ field }) => within(field.path, path) || within(path, field.path));
  const lacking = fields.filter((field) => field.isRequired && !isFilled(field)).map(({ path }) => path.join("."));
  if (lacking.length > 0)
    throw badList(`${name} has no column for ${some(lacking)}, which the input needs. Its columns are ${headings}.`);
  if (fillings.length > 0) return fillings;
  const known = some(fields.map(({ path }) => path.join(".")));
  throw badList(`No column of ${name} is a field of the input. It has ${headings}, and the input takes ${known}.`);
}

function withField(whole: unknown, [name, ...rest]: string[], value: unknown): unknown {
  if (name === undefined) return value;
  const fields = (whole ?? {}) as Record<string, unknown>;
  return value === undefined ? whole : { ...fields, [name]: withField(ownValue(fields, name), rest, value) };
}
