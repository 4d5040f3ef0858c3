/** What an answer would change of what its review shows, and whether the review allows that. */

import { isDeepStrictEqual } from "node:util";
import { StepwellError } from "../../errors.js";
import { differingParts } from "../../values/diff.js";
import { namesField, namesFile } from "../../values/editable.js";
import { toJson } from "../../values/json.js";
import { branchesOf, type JsonSchema, propertiesOf, referent } from "../../values/json-schema.js";
import { isPlainObject } from "../../values/plain.js";
import type { Review } from "../views/reviews.js";

const DEEPEST = 4;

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
    const variants = variantsOf(schema);
    if (!isPlainObject(input) || !isPlainObject(answer)) {
      const asksForIt = variants.some(({ type }) =>
        [type].flat().some((one) => (one === "integer" ? "number" : one) === typeof input),
      );
      return answer !== null && (asksForIt || typeof input === typeof answer) ? [input, answer] : undefined;
    }
    // The answer to a question is no edit, but for the fields that the question also shows.
    const holders = [answer, ...variants.map(propertiesOf)];
    const shared = Object.keys(input).filter((key) => holders.some((holder) => Object.hasOwn(holder, key)));
    const part = (whole: Record<string, unknown>): object => Object.fromEntries(shared.map((key) => [key, whole[key]]));
    return [part(input), part(answer)];
  }
  const { action, value, verdict }: Record<string, unknown> = isPlainObject(answer) ? answer : {};
  if (action !== "approve") return undefined;
  if (form !== "stage-gate") return value === undefined ? undefined : [input, value];
  const shown = input as { files: Record<string, unknown>; verdict?: string };
  const edited = typeof value === "string" ? { [Object.keys(shown.files)[0] ?? ""]: value } : (value as object);
  const before = { ...shown.files, verdict: shown.verdict };
  return [before, { ...before, ...edited, verdict: verdict ?? shown.verdict }];
}

/** The schema, and each alternative within it. */
function variantsOf(schema: JsonSchema, root = schema, depth = 0): JsonSchema[] {
  const inner = [
    ...branchesOf(schema),
    ...[schema.allOf ?? [], referent(schema.$ref, root) ?? []].flat(),
  ] as JsonSchema[];
  return [schema, ...(depth < DEEPEST ? inner.flatMap((one) => variantsOf(one, root, depth + 1)) : [])];
}
