/**
 * Finds again what has been found once. The rules see "Okonkwo" in "Dr. Okonkwo" and would miss it in "Okonkwo agreed".
 * A text is known in any case and with any separators, as in `maria_berg.txt`, and a name by each of its words too.
 */
import { isAlsoWord } from "./lexicon.js";
import { lazily, type Span } from "./spans.js";

interface Known {
  type: string;
  text: string;
  /** Where in `text` its first token begins, and where its last one ends. */
  from: number;
  to: number;
}

interface Token {
  start: number;
  end: number;
  /** Without case and accents. */
  folded: string;
}

/** These scripts put no space after a name, so each of their characters is a token. */
const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}]`;
const TOKEN = String.raw`\p{N}+|(?:\p{Lu}\p{M}*)+[\p{Ll}\p{M}]*|\p{Ll}[\p{Ll}\p{M}]*|${UNSPACED}|\p{L}(?:(?!${UNSPACED})[\p{Lo}\p{Lm}\p{M}])*`;
const TOKENS = lazily(TOKEN, "gu");
/** In JSON, the `n` of `\nBerg` is no part of a word. */
const TOKENS_IN_JSON = lazily(String.raw`(?<!\\(?=[nrt]))(?:${TOKEN})`, "gu");
/** Words of a name that do not tell one person from another. */
const NO_NAME = /^(?:van|von|de[rnl]?|della|d[aiu]|dos|l[ae]|bin|ibn|al|ter|mrs?|ms|miss|dr|prof|sir|jr|sr|and|the)$/i;
/** A shorter number or phrase is known only as it was written. */
const SHORTEST_LOOSE = 7;

export class KnownTexts {
  /** By the folded tokens, joined. */
  readonly #known = new Map<string, Map<string, Known>>();
  /** The lengths of those keys, by their first character. */
  readonly #lengths = new Map<string, Set<number>>();
  /** Those with no letter or digit, with their types. */
  readonly #symbols = new Map<string, string>();

  add(type: string, text: string): void {
    this.#addWhole(type, text);
    if (type === "PERSON") for (const word of wordsOfName(text)) this.#addWhole(type, word);
  }

  /** The spans may overlap. */
  find(text: string): Span[] {
    const patterns = this.#known.size === 0 ? [] : /\\[nrt]/.test(text) ? [TOKENS(), TOKENS_IN_JSON()] : [TOKENS()];
    const spans = patterns.flatMap((pattern) => this.#findAmong(text, tokensOf(text, pattern)));
    for (const [symbols, type] of this.#symbols)
      for (let start = text.indexOf(symbols); start >= 0; start = text.indexOf(symbols, start + symbols.length))
        spans.push({ type, start, end: start + symbols.length });
    return spans;
  }

  #addWhole(type: string, text: string): void {
    const tokens = tokensOf(text, TOKENS());
    const [first, last] = [tokens[0], tokens.at(-1)];
    const key = tokens.map(({ folded }) => folded).join("");
    // An initial or a flat's number alone would be found all over the place.
    if (/^(?:[a-z]|\d\d?)$/.test(key) && text.length < 4) return;
    if (!first || !last || key === "") {
      if (text.length >= 4) this.#symbols.set(text, type);
      return;
    }
    const alike = this.#known.get(key) ?? new Map<string, Known>();
    if (!alike.has(text)) this.#known.set(key, alike.set(text, { type, text, from: first.start, to: last.end }));
    this.#lengths.set(key.charAt(0), (this.#lengths.get(key.charAt(0)) ?? new Set<number>()).add(key.length));
  }

  #findAmong(text: string, tokens: Token[]): Span[] {
    const joined = tokens.map(({ folded }) => folded).join("");
    // By an offset in `joined`: where in the text a word ends there.
    const ends = new Int32Array(joined.length + 1);
    let offset = 0;
    for (const { start, end, folded } of tokens) {
      offset += folded.length;
      ends[offset] = end;
      // A genitive or a plural, as in "Bergs".
      if (folded.length > 4 && folded.endsWith("s") && text[start] !== folded[0]) ends[offset - 1] = end - 1;
    }
    const spans: Span[] = [];
    offset = 0;
    for (const { start, folded } of tokens) {
      for (const length of this.#lengths.get(folded.charAt(0)) ?? []) {
        const end = ends[offset + length];
        if (!end) continue;
        const key = joined.slice(offset, offset + length);
        for (const known of this.#known.get(key)?.values() ?? []) spans.push(...match(text, start, end, key, known));
      }
      offset += folded.length;
    }
    return spans;
  }
}

/** Those that could stand for the person alone. */
export function wordsOfName(name: string): string[] {
  return (name.match(/\p{L}[\p{L}\p{M}]+/gu) ?? []).filter((word) => !NO_NAME.test(word));
}

/** The same text in any case, with or without accents and separators, has the same key. */
export function keyOf(text: string): string {
  return tokensOf(text, TOKENS())
    .map(({ folded }) => folded)
    .join("");
}

function tokensOf(text: string, pattern: RegExp): Token[] {
  return Array.from(text.matchAll(pattern), ({ 0: token, index: start }) => ({
    start,
    end: start + token.length,
    folded: (/^\w+$/.test(token) ? token : token.normalize("NFKD").replace(/\p{M}/gu, "")).toLowerCase(),
  }));
}

/** The tokens from `start` to `end` have the known text's key. Gives their span if they are that text. */
function match(text: string, start: number, end: number, key: string, known: Known): Span[] {
  const { type, from, to } = known;
  const isInFigure =
    /^\d{1,6}$/.test(key) &&
    (/\d[.,]$/.test(text.slice(Math.max(0, start - 2), start)) || /^\.\d/.test(text.slice(end, end + 2)));
  if (start >= from && text.startsWith(known.text, start - from) && end - start === to - from)
    return isInFigure ? [] : [{ type, start: start - from, end: start - from + known.text.length }];
  const written = text.slice(start, end);
  const isWord = (some: string): boolean => /^[\p{L}\p{M}]+$/u.test(some);
  const fits = isWord(known.text.slice(from, to))
    ? isWord(written) && key.length > 2 && (/^\p{Lu}/u.test(written) || !isAlsoWord(key))
    : key.length >= SHORTEST_LOOSE && !/[^\p{L}\p{M}\p{N}]{4}/u.test(written);
  return fits ? [{ type, start, end }] : [];
}
