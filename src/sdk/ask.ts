/** `ask` and `review`: steps that a person completes. */

import { askToApprove } from "../door/approval.js";
import { decisionSchema, rejection, unanswered } from "../door/decisions.js";
import type { Reply } from "../engine/index.js";
import type { JsonSchema } from "../values/json-schema.js";
import { checkOptions, misuse } from "../values/options.js";
import { isPlainObject } from "../values/plain.js";
import { distinctNames, type ReviewTerms, TERM_NAMES, termsIn, termsProblem } from "../values/review-terms.js";
import { parse, requireJsonSchema, type Schema } from "../values/schemas.js";
import {
  type Accepted,
  checkText,
  type Infer,
  type InferInput,
  inScope,
  type Key,
  keyOf,
  resultCheck,
} from "./calls.js";

export interface Decision {
  action: "approve" | "reject";
  feedback?: string;
  /** Who answered, where they said. */
  by?: string;
  /** When, as ISO text. */
  at: string;
}

export interface ReviewOptions extends ReviewTerms {
  /** What `show` calls the step. By default, the prompt. */
  name?: string | undefined;
  key?: Key | undefined;
}

interface AskOptions<Answer> extends ReviewOptions {
  /** What the person is shown. Without it, the question is asked anew whenever a step before it changes. */
  input?: unknown;
  /** The answer once `timeoutMs` has passed. Without it, the step then fails with `timeout`. */
  default?: Answer;
}

const PLAIN = decisionSchema();
const STAMPED = decisionSchema({ by: { type: "string" }, at: { type: "string" } });

export function ask<S extends Schema>(
  prompt: string,
  options: AskOptions<InferInput<S>> & { returns: S },
): Promise<Infer<S>>;
export function ask(prompt: string, options?: AskOptions<Omit<Decision, "by" | "at">>): Promise<Decision>;
export function ask<S extends Schema | undefined = undefined>(
  prompt: string,
  options: AskOptions<Accepted<S, Omit<Decision, "by" | "at">>> & { returns?: S },
): Promise<unknown>;
export function ask(prompt: string, options: AskOptions<unknown> & { returns?: Schema } = {}): Promise<unknown> {
  const what = `ask("${String(prompt).slice(0, 60)}")`;
  return inScope(what, (scope) => {
    checkOptions(what, options, ["name", "key", "input", "returns", "default", ...TERM_NAMES]);
    const { input, returns, timeoutMs } = options;
    const terms = checkedTerms(what, options);
    if (returns && (terms.approvals ?? 1) > 1)
      throw misuse(what, "approvals counts approvals, so it cannot go with returns. Use review for a value.");
    // A plain decision changes nothing of what it is shown.
    if (!returns) terms.editable = undefined;
    if ("default" in options && timeoutMs === undefined) throw misuse(what, "default needs timeoutMs.");
    const json = returns && requireJsonSchema(returns, `${what}: returns`);
    const fit = (value: unknown, subject: string): Promise<unknown> =>
      parse(returns ?? PLAIN, value, "bad_answer", subject);
    return scope.call<unknown>({
      kind: "ask",
      mode: "review",
      ...identityOf(what, prompt, options),
      args: { prompt, input, returns: json },
      hiddenInputs: !("input" in options),
      likely: returns ? undefined : { action: "approve" },
      accept:
        resultCheck(what, returns, "bad_answer").accept ??
        ((value) => parse(STAMPED, value, "bad_input", "The new answer")),
      async body(task) {
        const fallback = "default" in options ? await fit(options.default, `${what}: default`) : undefined;
        const accept = returns && ((answer: unknown) => fit(answer, "The answer"));
        const reply = await task.ask({ kind: "ask", prompt, input, schema: json ?? PLAIN, terms, accept });
        if (!reply && !("default" in options)) throw unanswered(prompt, terms);
        const given = reply ?? { answer: fallback, at: task.startedAt + (timeoutMs ?? 0) };
        task.note(reply ? { by: reply.by, channel: reply.channel } : { timedOut: true });
        if (reply?.approvedBy.length && (reply.answer as Decision).action === "approve")
          task.note({ approvedBy: distinctNames([...reply.approvedBy, reply.by]) });
        return returns ? given.answer : stamped(given);
      },
    });
  });
}

export function review<S extends Schema>(
  prompt: string,
  value: Infer<S>,
  options: ReviewOptions & { returns: S },
): Promise<Infer<S>>;
export function review<T>(prompt: string, value: T, options?: ReviewOptions): Promise<T>;
export function review<S extends Schema | undefined = undefined>(
  prompt: string,
  value: NoInfer<Infer<S>>,
  options: ReviewOptions & { returns?: S },
): Promise<unknown>;
export function review(
  prompt: string,
  value: unknown,
  options: ReviewOptions & { returns?: Schema } = {},
): Promise<unknown> {
  const what = `review("${String(prompt).slice(0, 60)}")`;
  return inScope(what, (scope) => {
    checkOptions(what, options, ["name", "key", "returns", ...TERM_NAMES]);
    const terms = checkedTerms(what, options);
    const { returns } = options;
    const json = returns && requireJsonSchema(returns, `${what}: returns`);
    // Without a schema, an edit must at least be the same sort of thing as the value.
    const valueSchema = json ?? sortOf(value);
    const accept = (edit: unknown): Promise<unknown> =>
      parse(returns ?? valueSchema, edit, "bad_input", "The edited value");
    return scope.call({
      kind: "review",
      mode: "review",
      ...identityOf(what, prompt, options),
      args: { prompt, input: value, returns: json },
      accept,
      assume: () => value,
      async body(task) {
        const verdict = await askToApprove(task, { kind: "gate", prompt, schema: valueSchema, terms, accept });
        if (!verdict) throw unanswered(prompt, terms);
        if (verdict.action === "approve") return verdict.value;
        throw rejection(`"${prompt}" was rejected`, verdict.by, verdict.feedback);
      },
    });
  });
}

function checkedTerms(what: string, options: ReviewTerms): ReviewTerms {
  const problem = termsProblem(options);
  if (problem) throw misuse(what, problem);
  return termsIn(options);
}

function identityOf(
  what: string,
  prompt: string,
  { name = prompt, key }: ReviewOptions,
): { name: string; key: string | undefined } {
  checkText(what, "its prompt", prompt);
  checkText(what, "name", name);
  return { name, key: keyOf(what, key) };
}

function stamped({ answer, by, at }: Reply): Decision {
  return { ...(answer as Decision), ...(by === undefined ? {} : { by }), at: new Date(at).toISOString() };
}

function sortOf(value: unknown): JsonSchema {
  if (Array.isArray(value)) return { type: "array" };
  if (isPlainObject(value)) return { type: "object" };
  const type = typeof value;
  return ["string", "number", "boolean"].includes(type) ? { type } : {};
}
