/** A person's "approve" or "reject", as gates, plain questions, tool approvals and budgets all take it. */

import { StepwellError } from "../errors.js";
import type { JsonSchema } from "../values/json-schema.js";
import type { ReviewTerms } from "../values/review-terms.js";

export interface Ruling {
  action: "approve" | "reject";
  feedback?: string;
  /** In place of what was shown. */
  value?: unknown;
}

const FIELDS = { action: { enum: ["approve", "reject"] }, feedback: { type: "string" } };

/** `more` adds fields. */
export function decisionSchema(more: Record<string, JsonSchema> = {}): JsonSchema {
  return { type: "object", properties: { ...FIELDS, ...more }, required: ["action"], additionalProperties: false };
}

/** `what` begins the message, as in `"Ready?" was rejected`. */
export function rejection(what: string, by: string | undefined, feedback: string | undefined): StepwellError {
  const message = `${what}${by ? ` by ${by}` : ""}${feedback ? `: ${feedback}` : "."}`;
  return new StepwellError("rejected", message, { details: { feedback, by } });
}

export function unanswered(prompt: string, { timeoutMs, approvals = 1 }: ReviewTerms): StepwellError {
  const what = approvals > 1 ? "There were not enough approvals of" : "Nobody answered";
  return new StepwellError("timeout", `${what} "${prompt}" within its timeoutMs of ${timeoutMs}.`);
}
