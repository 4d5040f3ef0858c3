/** What an answer would change of what its review shows, and whether the review allows that. */

import { isDeepStrictEqual } from "node:util";
import { StepwellError } from "../../errors.js";
import { differingParts } from "../../values/diff.js";
import { toJson } from "../../values/json.js";
import { propertiesOf } from "../../values/json-schema.js";
import { isPlainObject } from "../../values/plain.js";
import type { Review } from "../views/reviews.js";

/** The paths of the fields that differ. They are compared as JSON, which is how a person sees and sends them. */
export function editsIn(review: Review, answer: unknown): string[][] {
  const [shown, given] = comparedBy(review, answer) ?? [];
  return differingParts(toJson(shown), toJson(given))
    .filter(({ before, after }) => !isDeepStrictEqual(before, after))
    .map(({ path }) => path);
}

export function refuseLocked({ id, form, editable }: Review, edits: string[][]): void {
  if (editable === undefined) return;
  const allows = form === "stage-gate" ? namesFile : namesField;
  const locked = edits.filter((path) => !(editable || []).some((name) => allows(name, path)));
  if (locked.length === 0) return;
  const fields = locked.slice(0, 10).map((path) => path.join(".") || "the value");
  const open = editable && editable.length > 0 ? `Only ${editable.join(", ")} may be.` : "Nothing in it may be.";
  throw new StepwellError("forbidden", `Review ${id} does not let ${fields.join(", ")} be changed. ${open}`, {
    details: { problems: fields.map((field) => `${field}: may not be changed`) },
  });
}

function comparedBy({ kind, form, input, schema }: Review, answer: unknown): [unknown, unknown] | undefined {
  if (kind === "ask") {
    if (!isPlainObject(input) || !isPlainObject(answer))
      return typeof input === typeof answer ? [input, answer] : undefined;
    // The answer to a question is no edit, but for the fields that the question also shows.
    const asked = propertiesOf(schema);
    const shared = Object.keys(input).filter((key) => Object.hasOwn(asked, key) || Object.hasOwn(answer, key));
    const part = (whole: Record<string, unknown>): object => Object.fromEntries(shared.map((key) => [key, whole[key]]));
    return [part(input), part(answer)];
  }
  const { action, value } = isPlainObject(answer) ? answer : { action: undefined, value: undefined };
  if (action !== "approve" || value === undefined) return undefined;
  if (form !== "stage-gate") return [input, value];
  const { files } = input as { files: Record<string, unknown> };
  return [files, { ...files, ...(isPlainObject(value) ? value : { [Object.keys(files)[0] ?? ""]: value }) }];
}

/** `lines.price` stands for the price of every line, and `lines.0.price` for that of the first. */
function namesField(name: string, path: string[]): boolean {
  const isUnder = (keys: string[]): boolean => `${keys.join(".")}.`.startsWith(`${name}.`);
  return isUnder(path) || isUnder(path.filter((key) => !/^\d+$/.test(key)));
}

/** By its path, or the last parts of that. */
export function namesFile(name: string, [path = ""]: string[]): boolean {
  return `/${path.toLowerCase()}`.endsWith(`/${name.toLowerCase()}`);
}
