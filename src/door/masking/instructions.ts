/** What a model is told about the placeholders that it is sent. It has no example, since a model would copy one. */
import { keyOf, wordsOfName } from "../../pii/known.js";
import { typeOf } from "../../pii/placeholders.js";
import type { Entry } from "./table.js";

const RULES =
  "Some data here is replaced by placeholders: a kind, an underscore and a number, in square brackets. " +
  "Wherever you mean such data, in tool calls too, write its placeholder exactly as it stands, and the real value will be put back. " +
  "Never alter, escape or translate a placeholder, and never make one up.";
const COMMAS = "A value may hold commas, so put quotes around a placeholder in CSV.";
const MOST_RELATIONS = 100;
/** A word that more names share says little about any of them. */
const MOST_OWNERS = 3;

export function instructionsFor(entries: readonly Entry[]): string {
  const hasCommas = entries.some(({ text }) => /[,;]/.test(text));
  return [RULES, ...(hasCommas ? [COMMAS] : []), ...relationsAmong(entries).slice(0, MOST_RELATIONS)].join(" ");
}

/** "Maria Berg", "MARIA BERG" and "Berg" have a placeholder each, so that each comes back as it was written. */
function relationsAmong(entries: readonly Entry[]): string[] {
  const firstByKey = new Map<string, Entry>();
  const relations: string[] = [];
  for (const entry of entries) {
    const first = firstByKey.get(keyOf(entry.text));
    if (first) relations.push(`${first.placeholder} is also written ${entry.placeholder}.`);
    else firstByKey.set(keyOf(entry.text), entry);
  }
  const owners = new Map<Entry, string[]>();
  for (const { placeholder, text } of firstByKey.values()) {
    const words = typeOf(placeholder) === "PERSON" ? wordsOfName(text) : [];
    for (const [index, word] of words.length > 1 ? words.entries() : []) {
      const part = firstByKey.get(keyOf(word));
      const verb = index === 0 ? "begins with" : index === words.length - 1 ? "ends with" : "contains";
      const sentence = `${placeholder} ${verb} ${part?.placeholder}.`;
      if (part && !owners.get(part)?.push(sentence)) owners.set(part, [sentence]);
    }
  }
  return [...relations, ...[...owners.values()].filter((sentences) => sentences.length <= MOST_OWNERS).flat()];
}
