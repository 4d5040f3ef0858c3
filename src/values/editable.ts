/** Which parts of a value the names in a review's `editable` stand for. */

import { isPlainObject, ownValue } from "./plain.js";

/** `lines.price` stands for the price of every line, and `lines.0.price` for that of the first. */
export function namesField(name: string, path: string[]): boolean {
  const isUnder = (keys: string[]): boolean => `${keys.join(".")}.`.startsWith(`${name}.`);
  return isUnder(path) || isUnder(path.filter((key) => !/^\d+$/.test(key)));
}

/** By its path, or the last parts of that. */
export function namesFile(name: string, [path = ""]: string[]): boolean {
  return `/${path.toLowerCase()}`.endsWith(`/${name.toLowerCase()}`);
}

/** What was shown, with only the named fields taken from the edit. A schema's transforms and defaults then change no other. */
export function withFieldsOf(shown: unknown, edit: unknown, names: readonly string[], path: string[] = []): unknown {
  if (names.some((name) => namesField(name, path))) return edit;
  const part = (old: unknown, now: unknown, key: string): unknown => withFieldsOf(old, now, names, [...path, key]);
  if (Array.isArray(shown) && Array.isArray(edit))
    return shown.map((item, index) => part(item, edit[index], `${index}`));
  if (!isPlainObject(shown) || !isPlainObject(edit)) return shown;
  const fields = Object.keys({ ...shown, ...edit }).map((key) => [
    key,
    part(ownValue(shown, key), ownValue(edit, key), key),
  ]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}
