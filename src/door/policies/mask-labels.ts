/** Masks a run's title and tags, and the text that a search may look in. */

import type { Engine, Labels, RunContext, RunMask } from "../../engine/index.js";
import { PLACEHOLDER } from "../../pii/detect.js";
import { KnownTexts } from "../../pii/known.js";
import { textsOf } from "../../pii/texts.js";
import { searchable } from "../../values/search.js";
import { authorityOf } from "./authority.js";
import { isMasked } from "./mask.js";

/** For the engine's option `maskFor`. */
export function runMaskFor(engine: Engine, context: RunContext): RunMask | undefined {
  if (!isMasked(engine, context)) return undefined;
  const { policies } = authorityOf(engine.services);
  return {
    labels(labels, input) {
      const redactor = policies.redactor();
      redactor.know(personalIn({ input, tags: labels.tags }, labels, engine));
      return redactor.redact(labels).value;
    },
    text: (text) => policies.redactor().redact(text).value,
    withoutPlaceholders: (text) => text.replace(PLACEHOLDER, " "),
  };
}

/**
 * A field such as `surname` is masked for its name, which it loses when it is put in a title. So what is personal in
 * `source` is looked for in the labels too. Texts that share no word with them are not read.
 */
function personalIn(source: unknown, { title = "", tags = {} }: Labels, engine: Engine): KnownTexts {
  const wordsOf = (text: string): string[] => searchable(text).match(/\p{L}+|\p{N}+/gu) ?? [];
  const labels = searchable([title, ...Object.entries(tags).flat()].join(" "));
  const [finder, known] = [authorityOf(engine.services).policies.finder(), new KnownTexts()];
  for (const [text, fields] of textsOf(source)) {
    if (!wordsOf(text).some((word) => word.length > 1 && labels.includes(word))) continue;
    for (const field of fields)
      for (const { type, start, end } of finder.find(text, field)) known.add(type, text.slice(start, end));
  }
  return known;
}
