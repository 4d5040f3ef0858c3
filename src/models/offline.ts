/** The built-in `offline` model: an extractive summary of the step's input, always labelled as one. */
import { StepwellError } from "../errors.js";
import { summarise, textsIn } from "../system/summary.js";
import { type Generate, type ModelRequest, textReply } from "./contract.js";

export const OFFLINE_LABEL = "> Offline summary: sentences picked from the input. No language model was used.";

export const generateOffline: Generate = async (request) => {
  if (request.schema) throw refusal("cannot give a typed reply (returns)");
  if (request.tools?.length) throw refusal("cannot call tools");
  if (request.messages.some((message) => message.role === "user" && message.files?.length))
    throw refusal("cannot read images");
  const picked = summarise(sourceOf(request).replaceAll(OFFLINE_LABEL, ""));
  if (picked.length === 0) throw refusal("found no text to summarise");
  const text = `${OFFLINE_LABEL}\n\n${picked.map((sentence) => `- ${sentence}\n`).join("")}`;
  request.onText?.(text);
  return textReply(text, { inputTokens: 0, outputTokens: 0 });
};

function refusal(problem: string): StepwellError {
  const message = `The offline model only summarises text, and ${problem}. Choose another with --model or STEPWELL_MODEL.`;
  return new StepwellError("model_unsupported", message, { retryable: false });
}

/** A step with no input has only its prompt to summarise. */
function sourceOf({ input, messages }: ModelRequest): string {
  const given = textsIn(input).join("\n\n");
  return given.trim() ? given : messages.map((message) => (message.role === "user" ? message.text : "")).join("\n\n");
}
