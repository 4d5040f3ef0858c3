/** Puts together the steps of a keep-or-redo review that differ in the same way, so that the difference is shown once. */

import type { ChangedStep } from "../../engine/index.js";
import { libraries } from "../../packaging/libraries.cjs";
import { alike } from "../terminal/alike.js";

/** Past this many edits, two texts are compared as they stand. */
const MOST_EDITS = 200;

/** The same words go and come in the same fields. The text around them, such as each step's own item, may be different. */
export function sharedDifferences(changes: readonly ChangedStep[]): ChangedStep[][] {
  const known = new Map<string, string>();
  return alike(changes, ({ reason, edited, once, changed, diff }) => {
    if (!known.has(diff)) known.set(diff, changedWords(diff));
    return [reason, edited, once, changed, known.get(diff)];
  });
}

function changedWords(diff: string): string {
  // A diff that was cut off, or given up, does not hold all that changed.
  if (diff.endsWith("\n…") || diff.includes("\n(rewritten: ")) return diff;
  const lines = diff.split("\n");
  const side = (sign: string): string =>
    lines.flatMap((line) => (line.startsWith(sign) ? line.slice(1) : /^[-+ …]/.test(line) ? [] : line)).join("\n");
  const parts = libraries.diff().diffWordsWithSpace(side("-"), side("+"), { maxEditLength: MOST_EDITS });
  const changed = parts?.filter(({ added, removed }) => added || removed) ?? [];
  return changed.length > 0 ? JSON.stringify(changed.map(({ added, value }) => [added, value])) : diff;
}
