/** Stands for a tool that only a node has. That node checks its arguments, and nothing more is known of it here. */
import { StepwellError } from "../errors.js";
import type { Tool } from "./contract.js";

function run(): never {
  throw new StepwellError("unknown_tool", "Only a node has this tool, so its target cannot include local.", {
    retryable: false,
  });
}

export function elsewhere(name: string): Tool {
  return { name, description: name, input: {}, output: undefined, tags: [], once: false, approval: false, run };
}

export function isElsewhere(tool: Tool): boolean {
  return tool.run === run;
}
