/** Decides whether what was streamed is a reply. An empty or cut-off one never is. */
import { estimateTokenCount } from "tokenx";
import type { Message, ModelReply, ModelRequest, ModelUsage } from "../contract.js";
import { splitThinking } from "../reading.js";
import { systemOf } from "../shapes.js";
import { type Fault, fault } from "./faults.js";
import type { Transcript } from "./transcript.js";

const WHOLE = /^(stop|stop_sequence|eos|eos_token|end|end_turn|completed?|tool[-_](calls|use)|function_call)$/i;
const TOO_LONG = /length|max_tokens|max_output|context_window/i;
/** Below this many tokens, estimates are too rough to compare. */
const SMALLEST_CHECKED_PROMPT = 500;

/** Nothing, if the reply is whole. */
export function faultIn(transcript: Transcript, maxOutputTokens: number | undefined): Fault | undefined {
  const { unified, raw } = transcript.finish;
  const reason = (unified === undefined || unified === "other" ? raw : unified) ?? "";
  if (TOO_LONG.test(reason)) {
    const count = transcript.usage.outputTokens;
    const limit = maxOutputTokens
      ? `its length limit (maxOutputTokens is ${maxOutputTokens})`
      : `the server's length limit${count ? `, after ${count} tokens` : ""}`;
    const fix = "Raise maxOutputTokens in the model's settings or the server's context size, or ask for less.";
    return fault("model_length", `was cut off at ${limit}. ${fix}`);
  }
  if (/content.filter/.test(reason))
    return fault("model_refused", `declined to answer (${raw ?? reason}). Change the prompt or the input.`);
  if (!WHOLE.test(reason))
    return fault(
      "model_stream",
      `stopped before its reply was complete${raw ? `, giving "${raw}" as the reason` : ""}.`,
      true,
    );
  if (transcript.toolCalls.length > 0 || splitThinking(transcript.text).answer.trim()) return undefined;
  const thought = transcript.text.trim() || transcript.parts.some(({ type }) => type === "reasoning");
  const problem = thought
    ? "gave an empty reply: all that it wrote was reasoning. If that goes on, lower its reasoning effort or use another model."
    : "gave an empty reply. If that goes on, check the prompt or use another model.";
  return fault("model_empty", problem, true);
}

export function replyOf(transcript: Transcript, request: ModelRequest, id: string): ModelReply {
  const { toolCalls, parts } = transcript;
  const message = { role: "assistant", parts } as const;
  const warnings = [...new Set(transcript.warnings)];
  const prompt = [systemOf(request) ?? "", ...request.messages.map(textOf)].join("\n");
  let usage = reportedUsage(transcript);
  if (!usage) {
    usage = { inputTokens: estimateTokenCount(prompt), outputTokens: estimateTokenCount(textOf(message)) };
    warnings.push(`${id} reported no token counts, so this step's are estimates.`);
  }
  const read = usage.inputTokens;
  // Estimating is slow on a long prompt, and a count that is plausible for its bytes makes it needless.
  const sent = read > 0 && read * 6 < Buffer.byteLength(prompt) ? estimateTokenCount(prompt) : 0;
  if (sent > SMALLEST_CHECKED_PROMPT && read < sent / 2)
    warnings.push(
      `${id} counted ${read} prompt tokens of about ${sent} sent, so its server has probably truncated the prompt. ` +
        "Raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH), or send less.",
    );
  return { text: splitThinking(transcript.text).answer, toolCalls, message, usage, warnings };
}

export function reportedUsage({ usage }: Transcript): ModelUsage | undefined {
  const { inputTokens = 0, outputTokens = 0, cost } = usage;
  if (inputTokens + outputTokens === 0) return undefined;
  return cost === undefined ? { inputTokens, outputTokens } : { inputTokens, outputTokens, cost };
}

/** Earlier reasoning is left out, as many providers leave it out of their count. */
function textOf(message: Message): string {
  if (message.role === "user") return message.text;
  if (message.role === "tool")
    return message.results.map(({ output }) => (typeof output === "string" ? output : "")).join("\n");
  return message.parts
    .map((part) => (part.type === "tool-call" ? JSON.stringify(part.input) : part.type === "text" ? part.text : ""))
    .join("\n");
}
