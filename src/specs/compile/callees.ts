/** What a step can call: the project's tools, and `agent` and `ask`, described in the same way. */

import type { Tool } from "../../tools/contract.js";
import type { Toolbox } from "../../tools/toolbox.js";
import type { JsonSchema } from "../../values/json-schema.js";
import { isRecord } from "../../values/plain.js";
import { isStandard, ownJsonSchemaOf } from "../../values/schemas.js";

export interface Callee {
  name: string;
  description: string;
  tags: readonly string[];
  input: JsonSchema | undefined;
  output: JsonSchema | undefined;
  /** Its schema throws away the arguments that it does not list. */
  dropsUnknown: boolean;
  /** Missing for `agent` and `ask`. */
  tool?: Tool;
}

const TEXT = { type: "string", minLength: 1 };

const PEOPLE = { type: ["string", "array"], minLength: 1, items: TEXT, minItems: 1 };

const AGENT: Callee = {
  name: "agent",
  description: "A model's work. The output is text, or a value that fits the JSON Schema in returns.",
  tags: [],
  input: {
    type: "object",
    properties: {
      prompt: TEXT,
      input: { description: "What the model works on." },
      returns: { type: "object" },
      model: TEXT,
      profile: TEXT,
      tools: { type: "array", items: TEXT, description: "The tools that the model may call." },
      mock_output: { description: "The output under --mock." },
    },
    required: ["prompt"],
    additionalProperties: false,
  },
  output: { type: "string" },
  dropsUnknown: false,
};

const ASK: Callee = {
  name: "ask",
  description:
    "Waits for a person to approve; a rejection stops the run. With a JSON Schema in returns, gives their answer.",
  tags: ["pii_safe"],
  input: {
    type: "object",
    properties: {
      prompt: TEXT,
      input: { description: "What the person is shown." },
      returns: { type: "object" },
      timeout_ms: { type: "number", minimum: 1 },
      default: { description: "The answer if timeout_ms passes." },
      assignee: { ...PEOPLE, description: "Only these people or groups may answer." },
      approvals: { type: "integer", minimum: 1, description: "How many different people must approve." },
      escalate: {
        type: "object",
        description: "After this long, to may answer too.",
        properties: { after_ms: { type: "number", minimum: 1 }, to: PEOPLE },
        required: ["after_ms", "to"],
        additionalProperties: false,
      },
      editable: {
        type: ["boolean", "array"],
        items: TEXT,
        description: "The fields of input that the answer may change.",
      },
    },
    required: ["prompt"],
    additionalProperties: false,
  },
  output: {
    type: "object",
    properties: { action: { enum: ["approve", "reject"] }, feedback: TEXT, by: TEXT, at: TEXT },
    required: ["action", "at"],
    additionalProperties: false,
  },
  dropsUnknown: false,
};

/** A tool of the project that is named `agent` or `ask` takes that name's place. */
export function calleeNamed(tools: Toolbox, name: string): Callee | undefined {
  const tool = tools.find(name);
  if (!tool) return [AGENT, ASK].find((own) => own.name === name);
  const { description, tags, input, output } = tool;
  const schemas = { input: ownJsonSchemaOf(input), output: output && ownJsonSchemaOf(output) };
  return { name, description, tags, ...schemas, dropsUnknown: isStandard(input), tool };
}

/** Without the MCP servers' tools, which take a connection to list. */
export function calleeNames(tools: Toolbox): string[] {
  return [...new Set([...tools.all, AGENT, ASK].map(({ name }) => name))].sort();
}

/** `agent` and `ask` give what their `returns` says. */
export function outputOf(callee: Callee, args: Record<string, unknown>): JsonSchema | undefined {
  if (callee.tool || args.returns === undefined) return callee.output;
  return isRecord(args.returns) ? args.returns : undefined;
}
