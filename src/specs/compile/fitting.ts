/** Checks, before anything runs, that references lead somewhere and that values fit where they are put, a run's input included. */

import { messageOf, StepwellError } from "../../errors.js";
import type { Path } from "../../system/data.js";
import { didYouMean } from "../../system/suggest.js";
import type { JsonSchema } from "../../values/json-schema.js";
import { check } from "../../values/schemas.js";
import type { Report } from "./draft.js";
import type { CompiledSpec } from "./planned.js";
import { follow, nameOf, pathText, type Reference, type Template, usesIn } from "./references.js";
import { Shape } from "./typing.js";

/** Follows a reference through the schema of its root. `report` is told if it cannot have a value. */
export function shapeAt(root: Shape, reference: Reference, report: Report = () => {}): Shape {
  let shape = root;
  for (const [index, key] of reference.path.entries()) {
    const part = shape.part(key);
    if (part instanceof Shape) {
      shape = part;
      continue;
    }
    const { fields, kind } = shape;
    const holder = nameOf(reference, index);
    const hint = didYouMean(String(key), fields) || ` It has: ${fields.join(", ")}.`;
    // A caller may send more than input_schema lists, but a tool's output schema is all that it promises.
    if (part.absent === "undeclared" && reference.root === "input")
      report([], `${reference.text}: input_schema does not list "${key}".${hint}`, "warning");
    else if (fields.length > 0) report([], `${reference.text}: ${holder} has no "${key}".${hint}`);
    else report([], `${reference.text}: ${holder} is ${kind}, and has no "${key}".`);
    return Shape.UNKNOWN;
  }
  return shape;
}

export interface Fitting {
  /** Who takes the value, for messages: a tool's name, or `output_schema`. */
  taker: string;
  /** Whether the taker throws away the fields that it does not list, as zod does. */
  dropsUnknown: boolean;
  shapeOf(reference: Reference): Shape;
  report: Report;
}

const OF_KIND = {
  text: new Shape({ type: "string" }),
  list: new Shape({ type: "array" }),
  fields: new Shape({ type: "object" }),
};

export async function checkFit(template: Template, wanted: Shape, fitting: Fitting, at: Path = []): Promise<void> {
  const { taker, report } = fitting;
  const place = at.length > 0 ? `${pathText(at)} of ${taker}` : `the value for ${taker}`;
  if (template.kind === "value") {
    const schema = wanted.standalone;
    const [problem] = (schema && (await check(schema, template.value)).problems) ?? [];
    if (problem) report(at, `${place} ${problem.replace(/^[^:]*: /, "")}, not ${JSON.stringify(template.value)}.`);
    return;
  }
  const [only, second] = template.kind === "text" ? template.parts : [];
  if (template.kind === "text" && only === undefined) return;
  const reference = typeof only === "object" && second === undefined ? only : undefined;
  const given = reference ? fitting.shapeOf(reference) : OF_KIND[template.kind];
  if (!given.overlaps(wanted))
    report(at, `${place} must be ${wanted.kind}, but ${reference?.text ?? "this"} is ${given.kind}.`);
  else if (template.kind === "fields") await checkFields(template.fields, wanted, fitting, at);
  else if (template.kind === "list")
    for (const [index, item] of template.items.entries()) {
      const part = wanted.part(index);
      if (part instanceof Shape) await checkFit(item, part, fitting, [...at, index]);
    }
}

async function checkFields(fields: [string, Template][], wanted: Shape, fitting: Fitting, at: Path): Promise<void> {
  const { taker, dropsUnknown, report } = fitting;
  const missing = new Set(wanted.required.filter((key) => !fields.some(([given]) => given === key)));
  for (const [key, inner] of fields) {
    const path = [...at, key];
    const part = wanted.part(key);
    if (part instanceof Shape) {
      await checkFit(inner, part, fitting, path);
      continue;
    }
    const hint = didYouMean(key, wanted.fields) || ` It takes: ${wanted.fields.join(", ") || "nothing"}.`;
    const isError = part.absent === "forbidden" || dropsUnknown;
    report(path, `${taker} takes no "${pathText(path)}".${hint}`, isError ? "error" : "warning");
    // A misspelt name is one fault, not also a missing one.
    if (isError) for (const name of missing) if (didYouMean(key, [name])) missing.delete(name);
  }
  for (const key of missing) report(at, `${taker} needs "${pathText([...at, key])}".`);
}

/** What a reference asks of the spec's input. */
interface Need {
  reference: Reference;
  /** What its place takes. */
  wanted: Shape;
  /** False where a Standard Schema may convert a value that its JSON Schema would refuse. */
  isExact: boolean;
}

function needsOf({ steps, output }: CompiledSpec): Need[] {
  const places = [...steps, ...(output ? [{ args: output, callee: undefined }] : [])];
  return places.flatMap(({ args, callee }) =>
    usesIn(args)
      .filter(({ reference }) => reference.root === "input")
      .map(({ reference, at, whole }) => ({
        reference,
        wanted: whole ? new Shape(callee?.input).at(at) : Shape.UNKNOWN,
        isExact: !callee?.dropsUnknown,
      })),
  );
}

/** Every step runs, so input that lacks a value, or has one that a tool would refuse, could only fail later. */
export async function checkInput(plan: CompiledSpec, input: unknown): Promise<void> {
  const problems = new Set<string>();
  for (const { reference, wanted, isExact } of needsOf(plan)) {
    try {
      const value = follow(input, reference);
      const schema = isExact && wanted.types ? wanted.standalone : undefined;
      for (const problem of (schema && (await check(schema, value)).problems) ?? [])
        problems.add(`${reference.text}: ${problem.replace("(the whole value): ", "")}.`);
    } catch (error) {
      problems.add(messageOf(error));
    }
  }
  if (problems.size === 0) return;
  const message = `The input of "${plan.name}" does not fit:\n  ${[...problems].join("\n  ")}`;
  throw new StepwellError("bad_input", message, { details: { problems: [...problems] } });
}

/** For forms and clients, where the spec has no `input_schema`. */
export function impliedInput(plan: CompiledSpec): JsonSchema | undefined {
  const fields = new Map<string, JsonSchema>();
  for (const { reference, wanted } of needsOf(plan)) {
    const [field, deeper] = reference.path;
    if (field === undefined || /^\d+$/.test(String(field))) return undefined;
    fields.set(String(field), { ...(deeper === undefined && wanted.standalone), ...fields.get(String(field)) });
  }
  return { type: "object", properties: Object.fromEntries(fields), required: [...fields.keys()] };
}
