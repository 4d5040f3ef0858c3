/** Fits a table's columns to the fields of an input schema, and its cells to their types. */

import type { Cell } from "../../documents/index.js";
import { messageOf } from "../../errors.js";
import { DATE_KEYWORD } from "../../values/dates.js";
import { parseJson } from "../../values/json.js";
import {
  branchesOf,
  choicesOf,
  isRequired,
  type JsonSchema,
  propertiesOf,
  referent,
  typeOf,
} from "../../values/json-schema.js";
import { plainName } from "./entry.js";
import { currencyOf, Doubt, markOf, orderOf, ROUNDED, readDate, readNumber } from "./notation.js";

export interface Field {
  /** Empty where the cell is the whole input. */
  path: string[];
  schema: JsonSchema;
  isRequired: boolean;
  isNullable: boolean;
}

const DEEPEST = 4;
/** A formula's error, as it is saved in a CSV file. */
const SAVED_ERROR = /^#(N\/A|REF!|VALUE!|DIV\/0!|NAME\?|NUM!|NULL!)$/;
const YES = /^(true|yes|y|t|1|x|✓|wahr|ja|vrai|oui|s[ií]|verdadero)$/i;
const NO = /^(false|no|n|f|0|falsch|nein|faux|non|falso)$/i;

/** Without its reference, and without the null that it may also be. */
export function essenceOf(schema: JsonSchema, root: JsonSchema): JsonSchema {
  const own = (referent(schema.$ref, root) as JsonSchema | undefined) ?? schema;
  const [only, other] = branchesOf(own).filter(({ type }) => type !== "null");
  return only && !other ? ((referent(only.$ref, root) as JsonSchema | undefined) ?? only) : own;
}

/** Each field, and each field of a field, which a column such as `address.town` fills. */
export function fieldsOf(
  root: JsonSchema,
  schema = essenceOf(root, root),
  above: Field | undefined = undefined,
): Field[] {
  return Object.entries(propertiesOf(schema)).flatMap(([name, own]) => {
    const field: Field = {
      path: [...(above?.path ?? []), name],
      schema: essenceOf(own, root),
      isRequired: (above?.isRequired ?? true) && isRequired(schema, name) && own.default === undefined,
      isNullable: [own, ...branchesOf(own)].some(({ type }) => [type].flat().includes("null")),
    };
    return [field, ...(field.path.length < DEEPEST ? fieldsOf(root, field.schema, field) : [])];
  });
}

export function fieldFor(fields: Field[], heading: string): Field | undefined {
  const plain = plainName(heading);
  return (
    fields.find(({ path }) => path.join(".") === heading) ??
    fields.find(({ path }) => plain !== "" && plainName(path.join("")) === plain) ??
    fields.find(({ schema }) => plain !== "" && typeof schema.title === "string" && plainName(schema.title) === plain)
  );
}

export const isNumeric = (schema: JsonSchema): boolean => ["number", "integer"].includes(typeOf(schema) as string);

/** The texts that have only their spelling to go by. */
export const typedIn = (cells: (Cell | undefined)[]): string[] =>
  cells.flatMap((cell) => (cell && cell.value === undefined ? cell.text : []));

/** A date is ISO text, since a workbook shows it in the order of some country. */
export function textOf({ text, value }: Cell): string {
  if (typeof value === "string") return value;
  // A CSV file keeps leading zeros from Excel by writing ="007".
  return text.replace(/^="([^"]*)"$/, "$1");
}

/** Reads the cells of one column. `usualMark` is the decimal mark of the rest of the table. It throws a `Doubt`. */
export function cellReader(
  { schema, isRequired, isNullable }: Field,
  cells: (Cell | undefined)[],
  usualMark: ReturnType<typeof markOf>,
): (cell: Cell | undefined) => unknown {
  const read = valueReader(schema, cells, usualMark);
  const isText = (typeOf(schema) ?? "string") === "string" && !choicesOf(schema);
  return (cell) => {
    if (cell?.isFaulty || SAVED_ERROR.test(cell?.text ?? ""))
      throw new Doubt("is no value. Mend the formula, and save the list again");
    if (cell && cell.value === undefined && ROUNDED.test(cell.text) && typeOf(schema) !== "number")
      throw new Doubt("is a long number whose digits a spreadsheet has dropped. Format its column as text");
    if (cell) return read(cell);
    if (!isRequired) return undefined;
    return isNullable ? null : isText ? "" : typeOf(schema) === "array" ? [] : undefined;
  };
}

function valueReader(
  schema: JsonSchema,
  cells: (Cell | undefined)[],
  usualMark: ReturnType<typeof markOf>,
): (cell: Cell) => unknown {
  const [type, choices] = [typeOf(schema), choicesOf(schema)];
  if (type === "boolean") return readTruth;
  if (isNumeric(schema)) return numberReader(cells, usualMark, type === "integer");
  if (choices) return (cell) => choiceOf(textOf(cell), choices);
  if (schema.format === "date" || schema.format === "date-time") return dateReader(schema, cells);
  if (type === "object") return ({ text }) => readJson(text);
  if (type !== "array") return textOf;
  const read = valueReader((schema.items ?? {}) as JsonSchema, [], usualMark);
  return (cell) => (cell.text.startsWith("[") ? readJson(cell.text) : partsOf(cell).map(read));
}

function numberReader(cells: (Cell | undefined)[], usualMark: ReturnType<typeof markOf>, isWhole: boolean) {
  const mark = markOf(typedIn(cells)) ?? usualMark;
  const currencies = [...new Set(cells.flatMap((cell) => currencyOf(cell?.text ?? "") ?? []))];
  return (cell: Cell): number => {
    if (currencies.length > 1 && currencyOf(cell.text))
      throw new Doubt(`is in a column that mixes ${currencies.join(" and ")}. Give the currency a column of its own`);
    return typeof cell.value === "number" ? cell.value : readNumber(textOf(cell), mark, isWhole);
  };
}

function dateReader(schema: JsonSchema, cells: (Cell | undefined)[]) {
  const order = orderOf(typedIn(cells));
  return (cell: Cell): string => {
    const date = readDate(textOf(cell), order).replace(/T00:00:00$/, "");
    if (/T[\d:.]+$/.test(date) && schema.format !== "date")
      throw new Doubt("does not say its time zone. Write it as 2026-01-31T09:00:00+01:00");
    return schema.format === "date" || schema[DATE_KEYWORD] || date.includes("T") ? date : `${date}T00:00:00Z`;
  };
}

function readTruth({ text, value }: Cell): boolean {
  if (typeof value === "boolean") return value;
  if (YES.test(text) || NO.test(text)) return YES.test(text);
  throw new Doubt("is neither yes nor no");
}

/** One that fits none is left to the schema, whose refusal lists them. */
function choiceOf(text: string, choices: unknown[]): unknown {
  const loose = (one: unknown): string =>
    String(one)
      .toLowerCase()
      .replace(/[\s_-]+/g, " ");
  const [near, other] = choices.filter((choice) => loose(choice) === loose(text));
  return choices.includes(text) || near === undefined || other !== undefined ? text : near;
}

function partsOf(cell: Cell): Cell[] {
  if (cell.value !== undefined) return [cell];
  const parts = cell.text.split(/[;\n]/.test(cell.text) ? /[;\n]/ : ",");
  return parts.flatMap((part) => (part.trim() === "" ? [] : { text: part.trim() }));
}

function readJson(text: string): unknown {
  try {
    return parseJson(text, "it");
  } catch (error) {
    throw new Doubt(`must be JSON, and ${messageOf(error).replace(/\.$/, "")}`);
  }
}
