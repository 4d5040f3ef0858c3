/** JSON lines, and a list of values that a program gives. Each value is taken as it is. */

import { messageOf } from "../../errors.js";
import { parseJson } from "../../values/json.js";
import { isRecord, ownValue } from "../../values/plain.js";
import { badList, checkLength, type Entry, hashValue, keyField, type List } from "./entry.js";

interface Line {
  source: string;
  value: unknown;
  problem?: string;
}

export function readLines(text: string, name: string): List {
  const lines = text.split("\n").flatMap((line, index): Line[] => {
    const source = `line ${index + 1}`;
    try {
      return line.trim() === "" ? [] : [{ source, value: parseJson(line, `Line ${index + 1}`) }];
    } catch (error) {
      return [{ source, value: line, problem: messageOf(error) }];
    }
  });
  // Lines of an indented file, such as `"tea"` at the end of a list, can be JSON by chance.
  if (/^\s*[[{]\s*\n/.test(text))
    throw badList(`${name} is indented JSON. Put each item on one line, or make it one list and name it .json.`);
  return listOf(lines, name);
}

export function readValues(values: unknown, name: string): List {
  if (!Array.isArray(values)) throw badList(`${name} must hold one list, with a value for each item.`);
  return listOf(
    values.map((value, index) => ({ source: `item ${index + 1}`, value })),
    name,
  );
}

function listOf(lines: Line[], name: string): List {
  checkLength(name, lines.length);
  const records = lines.map(({ value }) => value).filter(isRecord);
  const textOf = (record: unknown, field: string | undefined): string => {
    const value = isRecord(record) && field !== undefined ? ownValue(record, field) : undefined;
    return typeof value === "string" || typeof value === "number" ? String(value).trim() : "";
  };
  const key = keyField(Object.keys(records[0] ?? {}), (field) => records.map((record) => textOf(record, field)));
  const entries = lines.map(
    ({ source, value, problem }): Entry => ({
      source,
      label: textOf(value, key) || undefined,
      hash: hashValue(value),
      content: { kind: "value", value },
      problem,
    }),
  );
  return { entries, notices: [] };
}
