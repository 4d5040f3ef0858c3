/** What a spec's references ask of its input. */
import type { JsonSchema } from "../engine/schemas.js";
import { messageOf, StepwellError } from "../errors.js";
import type { Plan } from "./planned.js";
import { follow, type Reference, usesIn } from "./references.js";
import { Shape } from "./typing.js";

/** Each reference to the input, with what its place takes. */
function needsOf({ steps, output }: Plan): { reference: Reference; wanted: Shape }[] {
  const places = steps.map(({ args, callee }) => ({ template: args, schema: callee?.input }));
  return [...places, ...(output ? [{ template: output, schema: undefined }] : [])].flatMap(({ template, schema }) =>
    usesIn(template)
      .filter(({ reference }) => reference.root === "input")
      .map(({ reference, at, whole }) => ({ reference, wanted: whole ? new Shape(schema).at(at) : Shape.UNKNOWN })),
  );
}

/** Every step runs, so input that lacks anything that is referred to could only fail later. */
export function checkInput(plan: Plan, input: unknown): void {
  const problems = new Set<string>();
  for (const { reference } of needsOf(plan)) {
    try {
      follow(input, reference);
    } catch (error) {
      problems.add(messageOf(error));
    }
  }
  if (problems.size === 0) return;
  const message = `The input of "${plan.name}" is incomplete:\n  ${[...problems].join("\n  ")}`;
  throw new StepwellError("bad_input", message, { details: { problems: [...problems] } });
}

/** For forms and clients, where the spec has no `input_schema`. */
export function impliedInput(plan: Plan): JsonSchema | undefined {
  const fields = new Map<string, JsonSchema>();
  for (const { reference, wanted } of needsOf(plan)) {
    const [field, deeper] = reference.path;
    if (field === undefined || /^\d+$/.test(String(field))) return undefined;
    fields.set(String(field), { ...(deeper === undefined && wanted.standalone), ...fields.get(String(field)) });
  }
  return { type: "object", properties: Object.fromEntries(fields), required: [...fields.keys()] };
}
