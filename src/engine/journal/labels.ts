/** A run's labels, which are its title and its tags: made from its input, and stored beside it so that it can be found. */

import { messageOf } from "../../errors.js";
import type { StoredLabels } from "../../store/rows.js";
import { misuse } from "../../values/options.js";
import type { Values } from "../../values/pack.js";
import type { Packed } from "../../values/packed.js";
import { searchable } from "../../values/search.js";
import { readTags, type Tags, tagPairs } from "../../values/tags.js";
import type { Definition, Labels, RunContext, RunMask } from "../contracts.js";
import type { Scrub } from "./failures.js";

const LONGEST_TITLE = 300;

/** Gives nothing for a run that has no privacy policy. */
export type MaskFor = (context: RunContext) => Promise<RunMask | undefined>;

interface Labelled {
  id: string;
  context: RunContext;
  definition: Definition;
  /** As its schema made it. */
  input: Packed;
  values: Values;
  /** Its starter's, which win over the workflow's. */
  tags?: Tags | undefined;
}

export function makesLabels({ title, tags }: Definition): boolean {
  return title !== undefined || tags !== undefined;
}

/** Nothing for a run with neither title nor tags. Throws if the workflow's functions do, or give what is no label. */
export async function labelsFor(
  db: { scrub: Scrub; maskFor: MaskFor },
  run: Labelled,
): Promise<StoredLabels | undefined> {
  const { id, definition, values } = run;
  const what = `workflow("${definition.name}")`;
  const made = (option: "title" | "tags"): unknown => {
    try {
      return definition[option]?.(values.unpack(run.input) as never) ?? undefined;
    } catch (error) {
      throw misuse(what, `its ${option} function threw: ${db.scrub(messageOf(error))}`);
    }
  };
  const text = made("title") ?? "";
  if (typeof text !== "string") throw misuse(what, `its title function must give a string, not ${typeof text}.`);
  const title = oneLine(db.scrub(text));
  const given = Object.entries({ ...readTags(what, made("tags") ?? {}), ...run.tags });
  if (title === "" && given.length === 0) return undefined;
  const tags = readTags(what, Object.fromEntries(given.map(([name, value]) => [name, db.scrub(value)])));
  const mask = await db.maskFor(run.context);
  return { title, tags, words: wordsOf(id, mask?.labels({ title, tags }, run.input) ?? { title, tags }, mask) };
}

/** What a search looks in, the error aside. `mask` is the one that the labels have been through. */
export function wordsOf(id: string, { title = "", tags }: Labels, mask?: RunMask): string {
  const text = [title, ...tagPairs(tags)].join(" ");
  return searchable(`${id} ${mask?.withoutPlaceholders(text) ?? text}`);
}

/** It is cut between words, since a mask would not know half an address. */
function oneLine(text: string): string {
  const line = text.replace(/[\s\p{Cc}\p{Cs}]+/gu, " ").trim();
  if (line.length <= LONGEST_TITLE) return line;
  const start = line.slice(0, LONGEST_TITLE);
  const end = start.lastIndexOf(" ");
  return `${end > 0 ? start.slice(0, end) : start.replace(/\p{Cs}$/u, "")}…`;
}
