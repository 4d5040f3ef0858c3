/** `validate_schema`: passes on data that fits a JSON Schema, and fails on data that does not. */

import { StepwellError } from "../../errors.js";
import type { JsonSchema } from "../../values/json-schema.js";
import { checkSchema, parse } from "../../values/schemas.js";
import { defineTool } from "../contract.js";

export interface Validated {
  valid: true;
  data: unknown;
  schema: string;
}

export const validateSchema = defineTool<{ data: unknown; schema: string | JsonSchema }, Validated>({
  name: "validate_schema",
  description: "Checks data against a JSON Schema and passes it on. Data that does not fit fails the step.",
  tags: ["pure", "offline", "pii_safe"],
  input: {
    type: "object",
    properties: {
      data: { description: "Any JSON value." },
      schema: { type: ["string", "object"], description: "The name of a file in schemas/, or a JSON Schema." },
    },
    required: ["data", "schema"],
    additionalProperties: false,
  },
  output: {
    type: "object",
    properties: {
      valid: { const: true },
      data: { description: "The data, with the schema's defaults filled in." },
      schema: { type: "string", description: "The schema's title." },
    },
    required: ["valid", "data", "schema"],
    additionalProperties: false,
  },
  async run({ data, schema: given }, { dir }) {
    try {
      const schema = typeof given === "string" ? (await import("./named-schemas.js")).namedSchema(given, [dir]) : given;
      checkSchema(schema, "The argument schema");
      const title = typeof schema.title === "string" ? schema.title : "inline";
      return { valid: true, data: await parse(schema, data, "invalid_data", `The data for ${title}`), schema: title };
    } catch (error) {
      if (!(error instanceof StepwellError)) throw error;
      throw new StepwellError(error.code, error.message, { details: error.details, retryable: false });
    }
  },
});
