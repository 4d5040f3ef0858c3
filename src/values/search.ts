/** The form in which a search and the text that it looks in are compared. */
import { misuse } from "./options.js";

const MOST_WORDS = 20;
const LONGEST = 500;

/** Without letter case. Going through capitals makes `ß` equal `SS`, and the dotted and dotless `i` of Turkish one letter. */
export function searchable(text: string): string {
  return text
    .toLowerCase()
    .toUpperCase()
    .toLowerCase()
    .normalize()
    .replaceAll("ς", "σ")
    .replaceAll("i\u0307", "i")
    .replace(/[\p{Cc}\p{Cs}]/gu, " ");
}

/** The words that a text must all hold. `what` names the operation in an error. */
export function searchWords(what: string, search: unknown): string[] {
  const isShort = typeof search === "string" && search.length <= LONGEST;
  const words = isShort ? searchable(search).split(/\s+/).filter(Boolean) : undefined;
  if (words && words.length <= MOST_WORDS) return words;
  throw misuse(what, `search must be text of ${MOST_WORDS} words and ${LONGEST} characters at most.`);
}
