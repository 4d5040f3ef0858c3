/** Finds personal data in a text. */
import { addresses } from "./addresses.js";
import { type Cell, cellsIn } from "./cells.js";
import { findUndisguised } from "./disguises.js";
import { isImpersonal, isTelling } from "./fields.js";
import { birthDates, cards, emails, ibans, ipAddresses, nationalIds } from "./identifiers.js";
import { names } from "./names.js";
import { type Compiled, matchPatterns } from "./patterns.js";
import { bankAccounts, cardDetails } from "./payments.js";
import { phones } from "./phones.js";
import { apiKeys, passwords } from "./secrets.js";
import type { Span } from "./spans.js";

/** Where two findings cover the same text, the earlier rule names it. */
const NUMBER_RULES = [ibans, cards, bankAccounts, cardDetails, nationalIds, ipAddresses, birthDates, phones, addresses];

export const PLACEHOLDER = /\[[A-Z][A-Z\d_]{0,39}_\d{1,7}\]/g;

/** All that the rules give. */
export const TYPES: ReadonlySet<string> = new Set([
  ...["PERSON", "ADDRESS", "EMAIL", "PHONE", "DATE_OF_BIRTH", "SSN", "NATIONAL_ID", "IP_ADDRESS"],
  ...["CREDIT_CARD", "CARD_EXPIRY", "CARD_CODE", "IBAN", "BANK_ACCOUNT", "PASSWORD", "API_KEY"],
]);

const LONGEST_CELL = 200;

/**
 * In order, and never overlapping: findings that overlap become one, of the longer one's type.
 * `label` names the field that holds the text, and is a cue, as in `{ "phone": "4673395" }`.
 */
export function detect(text: string, label: string, patterns: Compiled): Span[] {
  return merge(findUndisguised(text, (shown) => detectAsWritten(shown, label, patterns), names));
}

function detectAsWritten(original: string, label: string, patterns: Compiled): Span[] {
  const hidden = original.replace(PLACEHOLDER, (found) => "]".repeat(found.length));
  const text = plain(hidden);
  const own = labelled(hidden, label, (all) => matchPatterns(all, patterns));
  const cells = cellsIn(plain(original.replace(PLACEHOLDER, (found) => "0".repeat(found.length))));
  const inCells = cells
    .filter((cell) => isTelling(cell.label) && cell.end - cell.start <= LONGEST_CELL)
    .flatMap(({ label: column, start, end }) => labelled(text.slice(start, end), column, byRules, start));
  return merge([
    ...own.filter(({ start, end }) => !/^\]+$/.test(hidden.slice(start, end))),
    ...inCells,
    ...withoutThings(text, labelled(text, label, byRules), cells),
  ]);
}

function byRules(text: string): Span[] {
  const numbers = /\d/.test(text) ? NUMBER_RULES.flatMap((rule) => rule(text)) : [];
  return [...apiKeys(text), ...passwords(text), ...emails(text), ...numbers, ...names(text)];
}

/** What `find` finds in the text when its label stands before it. `offset` is where the text begins. */
function labelled(text: string, label: string, find: (text: string) => Span[], offset = 0): Span[] {
  const lead = label && `${label}: `;
  return find(lead + text)
    .filter(({ end }) => end > lead.length)
    .map(({ type, start, end }) => ({
      type,
      start: Math.max(start - lead.length, 0) + offset,
      end: end - lead.length + offset,
    }));
}

/** One word in a column of cities, products or the like is no person's name. */
function withoutThings(text: string, spans: Span[], cells: Cell[]): Span[] {
  const starts = new Set(cells.filter(({ label }) => isImpersonal(label)).map(({ start }) => start));
  return spans.filter(
    ({ type, start, end }) => type !== "PERSON" || !starts.has(start) || text.slice(start, end).includes(" "),
  );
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
    .replace(/\r(?!\n)/g, "\n")
    .replace(/[\u00a0\u2000-\u200a\u202f\r]/g, " ")
    .replace(/[\u2010-\u2013\u2212]/g, "-")
    .replace(/[\uff01-\uff5e]/g, (wide) => String.fromCharCode(wide.charCodeAt(0) - 0xfee0));
}
