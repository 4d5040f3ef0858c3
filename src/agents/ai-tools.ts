/** What the tool loop does for an AI SDK tool alone: it tells it of the conversation, and lets it word its result. */

import { argumentsFor } from "../door/door.js";
import type { ToolUse } from "../door/guard.js";
import { servicesOf } from "../door/services.js";
import type { Scope } from "../engine/index.js";
import { messageOf, StepwellError } from "../errors.js";
import { fromResultOutput, toModelMessages } from "../models/ai-messages.js";
import type { Message, ToolResult } from "../models/contract.js";
import { aiSideOf } from "../tools/ai-sdk.js";
import type { Tool } from "../tools/contract.js";

/** Any other tool is given back as it is. */
export function servingCall({ run }: Scope, tool: Tool, toolCallId: string, messages: readonly Message[]): Tool {
  const side = aiSideOf(tool);
  if (!side) return tool;
  const shared = servicesOf(run).door.sharesConversation(run, tool) ? messages : [];
  return side.serving({ toolCallId, messages: toModelMessages(shared) });
}

/** Nothing, unless the tool has a `toModelOutput`. That is workflow code, so it is called again on each replay. */
export function wordedResult(
  scope: Scope,
  use: ToolUse,
  toolCallId: string,
  output: unknown,
): Promise<Pick<ToolResult, "output" | "isError">> | undefined {
  const toModelOutput = aiSideOf(use.tool)?.toModelOutput;
  if (!toModelOutput) return undefined;
  const word = async () =>
    fromResultOutput(await toModelOutput({ toolCallId, input: await argumentsFor(use), output }));
  return scope.outside(word()).catch((cause) => {
    // The tool has run, so the model must not be told that it failed: it would call it again.
    const message = `The toModelOutput of the tool "${use.tool.name}" failed: ${messageOf(cause)}`;
    throw new StepwellError("tool_failed", message, { cause, retryable: false, details: { refused: true } });
  });
}
