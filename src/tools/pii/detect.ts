/** Finds personal data in a text. */
import { addresses } from "./addresses.js";
import { birthDates, cards, emails, ibans, ipAddresses, nationalIds, phones } from "./identifiers.js";
import { names } from "./names.js";
import { type Compiled, matchPatterns } from "./patterns.js";
import type { Span } from "./spans.js";

/** Where two findings cover the same text, the earlier rule names it. */
const NUMBER_RULES = [ibans, cards, nationalIds, ipAddresses, birthDates, phones, addresses];

export const PLACEHOLDER = /\[[A-Z][A-Z\d_]{0,39}_\d{1,7}\]/g;

/** In order, and never overlapping: findings that overlap become one, of the longer one's type. */
export function detect(original: string, patterns: Compiled = []): Span[] {
  const hidden = original.replace(PLACEHOLDER, (found) => "]".repeat(found.length));
  const text = plain(hidden);
  const own = matchPatterns(hidden, patterns).filter(({ start, end }) => !/^\]+$/.test(hidden.slice(start, end)));
  const numbers = /\d/.test(text) ? NUMBER_RULES.flatMap((rule) => rule(text)) : [];
  return merge([...own, ...emails(text), ...numbers, ...names(text)]);
}

export function merge(spans: Span[]): Span[] {
  const merged: Span[] = [];
  for (const span of spans.sort((one, other) => one.start - other.start)) {
    const last = merged.at(-1);
    if (!last || span.start >= last.end) merged.push({ ...span });
    else {
      if (span.end - span.start > last.end - last.start) last.type = span.type;
      last.end = Math.max(last.end, span.end);
    }
  }
  return merged;
}

/** The same length, with the spaces, dashes and digits of word processors, and the escapes of JSON, made plain. */
function plain(text: string): string {
  return text
    .replace(/\\[nrt"]/g, (escaped) => (escaped[1] === '"' ? ' "' : " \n"))
    .replace(/[\u00a0\u2000-\u200a\u202f\r]/g, " ")
    .replace(/[\u2010-\u2013\u2212]/g, "-")
    .replace(/[\uff01-\uff5e]/g, (wide) => String.fromCharCode(wide.charCodeAt(0) - 0xfee0));
}
