/** `unit_convert`: a value from one unit to another of the same dimension. */
import { defineTool } from "../contract.js";
import { convert, DIMENSIONS, unitOf } from "./units.js";

interface Args {
  value: number;
  from_unit: string;
  to_unit: string;
}

export interface Conversion {
  value: number;
  unit: string;
  dimension: string;
}

export const unitConvert = defineTool<Args, Conversion>({
  name: "unit_convert",
  description: `Converts a number between units of ${DIMENSIONS.join(", ")}.`,
  tags: ["pure", "offline", "pii_safe"],
  input: {
    type: "object",
    properties: {
      value: { type: "number" },
      from_unit: { type: "string", description: "A name or a symbol, such as km, pounds, celsius, m/s or MiB." },
      to_unit: { type: "string" },
    },
    required: ["value", "from_unit", "to_unit"],
    additionalProperties: false,
  },
  output: {
    type: "object",
    properties: {
      value: { type: "number" },
      unit: { type: "string", description: "The symbol of the unit that to_unit was read as." },
      dimension: { enum: DIMENSIONS },
    },
    required: ["value", "unit", "dimension"],
    additionalProperties: false,
  },
  run({ value, from_unit, to_unit }) {
    const to = unitOf(to_unit);
    return { value: convert(value, unitOf(from_unit), to), unit: to.symbol, dimension: to.dimension };
  },
});
