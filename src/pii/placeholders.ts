/** Placeholders in a model's text: putting values back, also in a stream, and telling one that was made up or garbled. */
import { PLACEHOLDER, TYPES } from "./detect.js";

/** Text that is nearly a placeholder, such as `PERSON_1`, `[Person 1]` or `[PERSON]`. */
export interface Lookalike {
  /** Without its brackets. */
  written: string;
  start: number;
  type: string;
  /** The placeholder that it resembles, if it has a number. */
  resembles: string | undefined;
  isBracketed: boolean;
}

/** What a model was sent, as far as its reply is judged by it. */
export interface Sent {
  /** What each placeholder stands for. One that was in the text from the start may stand for itself. */
  values: ReadonlyMap<string, string>;
  /** The types of the placeholders that stand for personal data. */
  types: ReadonlySet<string>;
  /** The lookalikes, which the model may quote. */
  lookalikes: readonly Lookalike[];
}

const BEGUN = /\[(?:[A-Z][A-Z\d_]{0,47})?$/;
/** As Markdown escapes one. */
const SEPARATOR = String.raw`(?:\\{1,2}_|[ _#-])`;

export function typeOf(placeholder: string): string {
  return placeholder.slice(1, placeholder.lastIndexOf("_"));
}

/** One pass, so a value that looks like a placeholder stays as it is. */
export function restoreText(text: string, values: Sent["values"]): string {
  return text.replace(PLACEHOLDER, (found) => values.get(found) ?? found);
}

/** Holds back the end of each piece while it may be the start of a placeholder. */
export function restoringStream(values: Sent["values"], emit: (text: string) => void) {
  let held = "";
  const release = (upTo: number): void => {
    if (upTo > 0) emit(restoreText(held.slice(0, upTo), values));
    held = held.slice(upTo);
  };
  return {
    write(text: string): void {
      held += text;
      release(BEGUN.exec(held)?.index ?? held.length);
    },
    end: (): void => release(held.length),
  };
}

/** Those of the given types. Placeholders themselves are passed over. */
export function lookalikesIn(text: string, types: ReadonlySet<string>): Lookalike[] {
  if (types.size === 0) return [];
  const byLetters = new Map([...types].map((type) => [type.replaceAll("_", ""), type]));
  const names = [...types].sort((one, other) => other.length - one.length).join("|");
  const pattern = new RegExp(
    String.raw`(?<![a-z\d])(${names.replaceAll("_", SEPARATOR)})(?:${SEPARATOR}{0,3}(\d{1,7})(?!\d)|(?=[\]\\_]))`,
    "gi",
  );
  const rest = text.replace(PLACEHOLDER, (found) => " ".repeat(found.length));
  return Array.from(rest.matchAll(pattern), ({ 0: written, 1: name = "", 2: number, index: start }) => {
    const type = byLetters.get(name.toUpperCase().replace(/[^A-Z\d]/g, "")) ?? name;
    const isBracketed = /[[{［【] ?$/.test(rest.slice(Math.max(0, start - 2), start));
    return { written, start, type, isBracketed, resembles: number && `[${type}_${Number(number)}]` };
  });
}

/** The first placeholder in a model's text that was not sent, or not in that form. */
export function strayIn(text: string, { values, types, lookalikes }: Sent): string | undefined {
  for (const { 0: found, index } of text.matchAll(PLACEHOLDER)) {
    const type = typeOf(found);
    // In code, `rows[INDEX_1]` is none. Where nothing was masked, neither is a `[STEP_1]` of the model's own.
    const couldBeOne =
      TYPES.has(type) ||
      types.has(type) ||
      (types.size > 0 && !/(?<!\\)\w$/.test(text.slice(Math.max(0, index - 2), index)));
    const isQuoted = (one: Lookalike): boolean => one.isBracketed && `[${one.written.replaceAll("\\", "")}]` === found;
    if (couldBeOne && !values.has(found) && !lookalikes.some(isQuoted)) return found;
  }
  const quotable = new Set(lookalikes.map(({ written }) => written));
  const garbled = lookalikesIn(text, types).find((one) => !quotable.has(one.written) && isGarbled(one, values));
  return garbled?.written;
}

/** "Email 1" as a heading, a field `address_1` and a blank such as "[Address]" are ordinary text. */
function isGarbled({ written, type, resembles, isBracketed }: Lookalike, values: Sent["values"]): boolean {
  const isUpper = written === written.toUpperCase();
  if (resembles === undefined) return isBracketed && isUpper;
  if (isBracketed || (isUpper && written.includes("_"))) return true;
  return values.has(resembles) && (isUpper || (type === "PERSON" && /^P|_/.test(written)));
}
