/** Finds a JSON Schema by its name: in a `schemas/` folder, or among the two that come with the package. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf, StepwellError } from "../../errors.js";
import { parseData } from "../../system/data.js";
import { decodeUnicode } from "../../system/text.js";
import type { JsonSchema } from "../../values/json-schema.js";
import { checkSchema } from "../../values/schemas.js";

const ENDING = /(\.schema)?\.(jsonc?|ya?ml)$/i;

const words = (maxLength: number): JsonSchema => ({ minLength: 1, maxLength, pattern: "\\S" });

const BUILT_IN = new Map<string, JsonSchema>([
  [
    "feedback_v1",
    {
      title: "feedback_v1 (built in)",
      description: "A piece of feedback: its text, or a record that holds it under text.",
      type: ["string", "object"],
      ...words(100_000),
      properties: { text: { type: "string", ...words(100_000) }, rating: { type: "integer", minimum: 1, maximum: 5 } },
      required: ["text"],
    },
  ],
  [
    "hipaa_field_report",
    {
      title: "hipaa_field_report (built in)",
      description: "A field report: its text, or a record that is not empty. It says nothing about compliance.",
      type: ["string", "object"],
      ...words(1_000_000),
      minProperties: 1,
      properties: { notes: { type: "string", ...words(1_000_000) } },
    },
  ],
]);

/** `dirs` hold `schemas/` folders, and the first that has the name wins. The schema's `title` says which it was. */
export function namedSchema(name: string, dirs: readonly string[]): JsonSchema {
  for (const dir of dirs) {
    const [file, other] = filesIn(dir).filter((one) => one.replace(ENDING, "").toLowerCase() === name.toLowerCase());
    if (other) throw refusal(`The schema "${name}" could be schemas/${file} or schemas/${other}. Keep one.`);
    if (file) return { title: name, ...read(dir, file) };
  }
  const builtIn = BUILT_IN.get(name.toLowerCase());
  if (builtIn) return builtIn;
  throw refusal(
    `There is no schema "${name}". Add schemas/${name}.json, or use one of: ${schemaNames(dirs).join(", ")}.`,
  );
}

export function schemaNames(dirs: readonly string[]): string[] {
  return [...new Set([...dirs.flatMap(filesIn).map((file) => file.replace(ENDING, "")), ...BUILT_IN.keys()])];
}

/** A name is matched against a listing and never joined to a path, so it cannot lead out of the folder. */
function filesIn(dir: string): string[] {
  try {
    return readdirSync(join(dir, "schemas"))
      .filter((file) => ENDING.test(file) && !file.startsWith("."))
      .sort();
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return [];
    throw error;
  }
}

function read(dir: string, file: string): JsonSchema {
  const text = decodeUnicode(readFileSync(join(dir, "schemas", file)), `schemas/${file}`);
  const { value, faults } = parseData(text, file);
  if (faults[0]) throw refusal(`schemas/${file}:${faults[0].line}: ${faults[0].message}`);
  checkSchema(value, `schemas/${file}`);
  return value as JsonSchema;
}

function refusal(message: string): StepwellError {
  return new StepwellError("bad_schema", message, { retryable: false });
}
