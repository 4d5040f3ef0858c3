/** Goes through the texts in any value, and knows the label of the field that holds each. */
import { isSecret, isTopic, labelOf, VAGUE } from "./fields.js";

export type Change = (text: string, label: string, path: string) => string;

const COLUMNS = /^(?:columns|headers?|fields)$/i;
const SORT = /^(?:type|kind|system|key|name|label|field)$/i;

/** A copy with every string, key, URL and long whole number changed. Bytes and dates are left as they are. */
export function mapTexts(value: unknown, change: Change, label = "", path = "", columns?: string[]): unknown {
  if (typeof value === "string") return change(value, label, path);
  if (
    typeof value === "bigint" ||
    value instanceof URL ||
    (Number.isInteger(value) && Number(value) >= (isSecret(label) ? 100 : 1e6))
  ) {
    const changed = change(String(value), label, path);
    return changed === String(value) ? value : changed;
  }
  if (typeof value !== "object" || value === null || value instanceof Date || ArrayBuffer.isView(value)) return value;
  if (value instanceof Set) return new Set(mapTexts([...value], change, label, path) as unknown[]);
  if (Array.isArray(value)) return mapList(value, change, label, path, columns);
  const fields: [unknown, unknown][] = value instanceof Map ? [...value] : Object.entries(value);
  const named = (names: RegExp): unknown[] =>
    fields.filter(([key]) => typeof key === "string" && names.test(key)).map(([, item]) => item);
  const topic = named(SORT)
    .map((sort) => (typeof sort === "string" && sort.length <= 40 ? labelOf(sort) : ""))
    .find(isTopic);
  const header = headerOf(named(COLUMNS)[0]);
  const entries = fields.map(([key, item]): [unknown, unknown] => {
    const changed = mapTexts(key, change, "", path);
    const name = String(changed);
    const inner = labelOf(name, (VAGUE.test(name) && topic) || label);
    return [
      changed,
      mapTexts(item, change, inner, `${path}/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`, header),
    ];
  });
  return value instanceof Map ? new Map(entries) : Object.fromEntries(entries);
}

/** Each text of a value, with the labels under which it stands. `walk` is for what `mapTexts` should not see whole. */
export function textsOf<T>(value: T, walk: (value: T, change: Change) => unknown = mapTexts): Map<string, Set<string>> {
  const texts = new Map<string, Set<string>>();
  walk(value, (text, label) => {
    texts.set(text, (texts.get(text) ?? new Set<string>()).add(label));
    return text;
  });
  return texts;
}

/** A list of lists is a table. Its columns are named beside it, or by its first row. */
function mapList(list: unknown[], change: Change, label: string, path: string, columns?: string[]): unknown[] {
  const header = columns ?? headerOf(list[0]);
  return list.map((item, index) => {
    const at = `${path}/${index}`;
    if (!header || !Array.isArray(item) || (!columns && index === 0)) return mapTexts(item, change, label, at);
    return item.map((cell, column) => mapTexts(cell, change, labelOf(header[column] ?? "", label), `${at}/${column}`));
  });
}

function headerOf(row: unknown): string[] | undefined {
  return Array.isArray(row) && row.every((name) => typeof name === "string") ? row : undefined;
}
