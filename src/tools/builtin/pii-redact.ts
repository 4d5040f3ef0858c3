/** The `pii_redact` tool. */

import type { Patterns } from "../../pii/patterns.js";
import { type Entity, Redactor } from "../../pii/redact.js";
import { defineTool } from "../contract.js";

const OFFSET = { type: "integer", minimum: 0 };

export const piiRedact = defineTool<
  { text: unknown; patterns?: Patterns },
  { redacted_text: unknown; entities: Entity[] }
>({
  name: "pii_redact",
  description:
    "Replaces names, emails, phones, addresses, cards, IBANs, national ids, IP addresses and dates of birth with placeholders.",
  tags: ["pure", "offline", "pii_safe", "redacts"],
  input: {
    type: "object",
    properties: {
      text: { description: "Text, or any JSON value." },
      patterns: {
        type: "object",
        additionalProperties: { type: "string" },
        description: "More to take out: regular expressions, by the type that a match is given.",
      },
    },
    required: ["text"],
    additionalProperties: false,
  },
  output: {
    type: "object",
    properties: {
      redacted_text: { description: "Of the same shape as the text that was given." },
      entities: {
        type: "array",
        items: {
          type: "object",
          properties: { type: { type: "string" }, start: OFFSET, end: OFFSET, path: { type: "string" } },
          required: ["type", "start", "end"],
          additionalProperties: false,
        },
      },
    },
    required: ["redacted_text", "entities"],
    additionalProperties: false,
  },
  async run({ text, patterns }, { pii, signal }) {
    const redactor = new Redactor({ ...pii, patterns: { ...patterns, ...pii?.patterns } });
    await redactor.consult(text, signal);
    const { value, entities } = redactor.redact(text);
    return { redacted_text: value, entities };
  },
});
