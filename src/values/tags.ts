/** A run's tags: what may be one. Names and values go into an index, which limits their length. */
import { misuse } from "./options.js";
import { isPlainObject } from "./plain.js";

export type Tags = Readonly<Record<string, string>>;

/** A tag whose value is `undefined` is left out, so that an optional field of an input can be one. */
export type GivenTags = Readonly<Record<string, string | undefined>>;

export const MOST_TAGS = 50;
const NAME = /^[^\p{Cc}\p{Cs}=]{1,64}$/u;
const VALUE = /^[^\p{Cc}\p{Cs}]{0,400}$/u;

/** `what` names their source in an error. */
export function readTags(what: string, given: unknown): Tags {
  if (!isPlainObject(given)) throw misuse(what, 'tags must be an object of strings, such as { customer: "acme" }.');
  const tags = Object.entries(given).filter(([, value]) => value !== undefined);
  if (tags.length > MOST_TAGS) throw misuse(what, `a run has ${MOST_TAGS} tags at most, not ${tags.length}.`);
  for (const [name, value] of tags) {
    if (!NAME.test(name))
      throw misuse(what, `a tag's name must be 1 to 64 characters, without "=" or control characters.`);
    if (typeof value !== "string")
      throw misuse(what, `the tag "${name}" must be a string, not ${value === null ? "null" : typeof value}.`);
    if (!VALUE.test(value))
      throw misuse(what, `the tag "${name}" must be one line of 400 characters at most, without control characters.`);
  }
  return Object.fromEntries(tags) as Tags;
}

/** For a filter. There a tag that was left out would choose more runs than were meant, so it is refused. */
export function readTagFilter(what: string, given: unknown): Tags {
  const tags = readTags(what, given);
  const missing = Object.keys(given as object).find((name) => !Object.hasOwn(tags, name));
  if (missing !== undefined) throw misuse(what, `the tag "${missing}" must be a string, not undefined.`);
  return tags;
}

/** From texts such as `customer=acme`, as a command line or an address holds them. */
export function tagsFromPairs(what: string, pairs: readonly string[]): Tags {
  const tags = new Map<string, string>();
  for (const pair of pairs) {
    const [, name, value = ""] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (name === undefined) throw misuse(what, `write a tag as NAME=VALUE, such as customer=acme, not "${pair}".`);
    if ((tags.get(name) ?? value) !== value) throw misuse(what, `a run has one value for the tag "${name}", not two.`);
    tags.set(name, value);
  }
  return readTags(what, Object.fromEntries(tags));
}

export function tagPairs(tags: Tags = {}): string[] {
  return Object.entries(tags).map(([name, value]) => `${name}=${value}`);
}
