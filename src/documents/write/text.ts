/** What every writer does to the text first, and how it complains about it. */

/** The text cannot become this kind of file. The message is written to be understood by the model that wrote the text. */
export class Unwritable extends Error {}

/** XML cannot hold these, and no font draws them. With the `u` flag, `\p{Cs}` matches only half of a broken pair. */
const UNPRINTABLE = /[^\P{Cc}\t\n]|[\p{Cs}\uFFFE\uFFFF]/gu;

/** Every kind of line end becomes `\n`. Other control characters become U+FFFD, which shows that something was there. */
export function printable(text: string): string {
  return text.replace(/\r\n?|[\v\f\u0085\u2028\u2029]/g, "\n").replace(UNPRINTABLE, "\uFFFD");
}

/** The start of a text, for a message. It ends with a whole word, since a mask would not find half of an address. */
export function quoted(text: string): string {
  const words = text.trim().slice(0, 400).replace(/\s+/g, " ");
  return `"${words.length > 60 ? `${/^.{0,60}(?= )/u.exec(words)?.[0] ?? ""}…` : words}"`;
}

/** The blocks of Unicode that are written from right to left, as the inside of a character class. */
export const RIGHT_TO_LEFT = "\\u0590-\\u08FF\\uFB1D-\\uFDFF\\uFE70-\\uFEFC\\u{10800}-\\u{10FFF}\\u{1E800}-\\u{1EFFF}";

const BEGINS_RIGHT_TO_LEFT = new RegExp(`^\\P{L}*[${RIGHT_TO_LEFT}]`, "u");

/** A paragraph takes the direction of its first letter. */
export const isRightToLeft = (text: string): boolean => BEGINS_RIGHT_TO_LEFT.test(text);

/** One cell of a table whose types are known. */
export type Value = string | number | boolean | null;

export const textOf = (value: Value): string => (typeof value === "string" ? printable(value) : String(value ?? ""));

/** Excel's limit for one cell, in characters. */
export const LONGEST_CELL = 32_767;
