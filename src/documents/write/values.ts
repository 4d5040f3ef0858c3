/** A result that is data, as Markdown: a list of records is a table, and an object's fields are lines or sections. */

import { type Json, toJson } from "../../values/json.js";

type Fields = { [key: string]: Json };

const isFields = (value: Json | undefined): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** It fits on a line beside its name. Longer text is taken for Markdown. */
const isShort = (value: Json): boolean =>
  typeof value === "string" ? value.length <= 200 && !value.includes("\n") : typeof value !== "object" || !value;

export function markdownOf(value: unknown): string {
  return blockOf(toJson(value), 1);
}

/** The rows of a list or of one record, with a header. Nothing for any other value. */
export function rowsOf(value: unknown): string[][] | undefined {
  const json = toJson(value);
  if (Array.isArray(json))
    return tableOf(json) ?? (json.length > 0 ? [["value"], ...json.map((one) => [cellOf(one)])] : undefined);
  if (!isFields(json)) return undefined;
  const fields = Object.values(json);
  const holdsTable = fields.some((field) => (Array.isArray(field) ? tableOf(field) : String(field).includes("\n|")));
  if (!holdsTable) return tableOf([json]);
  return fields.length === 1 ? rowsOf(fields[0]) : undefined;
}

export function markdownTable([header = [], ...rows]: string[][]): string {
  const lineOf = (cells: string[]) => `| ${cells.map(escaped).join(" | ")} |`;
  return [lineOf(header), `|${" --- |".repeat(header.length)}`, ...rows.map(lineOf)].join("\n");
}

function blockOf(value: Json, level: number): string {
  if (typeof value === "string") return value;
  if (Array.isArray(value)) {
    if (value.every(isShort)) return value.map((item) => `- ${escaped(cellOf(item))}`).join("\n");
    const holdsProse = value.some(
      (item) => isFields(item) && Object.values(item).some((one) => String(one).includes("\n\n")),
    );
    const rows = holdsProse ? undefined : tableOf(value);
    return rows ? markdownTable(rows) : value.map((item) => blockOf(item, level)).join("\n\n---\n\n");
  }
  if (!isFields(value)) return cellOf(value);
  const parts = Object.entries(value).map(([name, field]) =>
    isShort(field)
      ? `**${escaped(name)}:** ${escaped(cellOf(field))}`
      : `${"#".repeat(Math.min(level, 6))} ${escaped(name)}\n\n${blockOf(field, level + 1)}`,
  );
  return parts.join("\n\n");
}

/** A list of lists has its header first. A field of a field gets a column such as `address.town`. */
function tableOf(items: Json[]): string[][] | undefined {
  if (items.length > 0 && items.every((item) => Array.isArray(item))) {
    const width = items.reduce((most, row) => Math.max(most, row.length), 1);
    return items.map((row) => Array.from({ length: width }, (_, index) => cellOf(row[index] ?? null)));
  }
  if (!items.every(isFields)) return undefined;
  const records = items.map((item) => new Map(flattened(item)));
  const names = [...new Set(records.flatMap((record) => [...record.keys()]))];
  return names.length > 0
    ? [names, ...records.map((record) => names.map((name) => record.get(name) ?? ""))]
    : undefined;
}

function flattened(fields: Fields, prefix = ""): [string, string][] {
  const hasDots = Object.keys(fields).some((name) => name.includes("."));
  return Object.entries(fields).flatMap(([name, field]) =>
    isFields(field) && !hasDots ? flattened(field, `${prefix}${name}.`) : [[prefix + name, cellOf(field)]],
  );
}

/** A fraction keeps the fifteen digits that a spreadsheet does, so 0.1 + 0.2 reads 0.3. */
function cellOf(value: Json): string {
  if (typeof value === "number") return String(Number.isInteger(value) ? value : Number(value.toPrecision(15)));
  if (Array.isArray(value) && value.every(isShort)) return value.map(cellOf).join("; ");
  return value === null ? "" : typeof value === "object" ? JSON.stringify(value) : String(value);
}

const escaped = (text: string): string =>
  text
    .replace(/[\\`*[\]<|~]|&(?=#?\w+;)|(?<![\p{L}\d])_|_(?![\p{L}\d])|^(?:[#>+-](?= ))/gu, "\\$&")
    .replace(/(?<=^\d+)[.)](?= )/, "\\$&")
    .replace(/\r\n?|\n/g, "<br>");
