/** Who may answer a review, how many must, until when, and what they may change. No term is part of a fingerprint. */

import { isRecord } from "./plain.js";

/** A person or a group, or a list of them. Letter case does not count. */
export type Assignee = string | readonly string[];

export interface ReviewTerms {
  /** Only these may answer. By default, anyone who may answer reviews. */
  assignee?: Assignee | undefined;
  /** How many different people must approve the same content. One rejection decides. */
  approvals?: number | undefined;
  /** No answer is taken after this long. */
  timeoutMs?: number | undefined;
  /** After this long, `to` may answer too, and is told. */
  escalate?: { afterMs: number; to: Assignee } | undefined;
  /** `false`, or the fields that a person may change, such as `note` or `lines.price`. By default, all. */
  editable?: boolean | readonly string[] | undefined;
}

export const TERM_NAMES = ["assignee", "approvals", "timeoutMs", "escalate", "editable"] as const;

export const AN_ASSIGNEE = "a name or a group, or a list of up to 100 of them";

export function isName(value: unknown): value is string {
  return typeof value === "string" && /^[^\p{Cc}\p{Cs}]{1,200}$/u.test(value) && value.trim() !== "";
}

/** One mailbox, with nothing in it that a header would read as more. */
export function isAddress(value: unknown): value is string {
  return isName(value) && /^[^\s@<>()[\],;:"\\]+@[^\s@<>()[\],;:"\\]+$/.test(value);
}

export function isAssignee(value: unknown): value is Assignee {
  return isName(value) || (Array.isArray(value) && value.length > 0 && value.length <= 100 && value.every(isName));
}

export function listOf(assignee: Assignee | undefined): string[] {
  return [assignee ?? []].flat();
}

/** The form in which names are compared. */
export function foldName(name: string): string {
  return name.normalize().trim().toLowerCase();
}

/** Each person once, as first spelt. A blank name is nobody. */
export function distinctNames(names: readonly (string | undefined)[]): string[] {
  const named = names.filter((name) => name !== undefined).filter((name) => name.trim() !== "");
  return named.filter((name, index) => named.findIndex((one) => foldName(one) === foldName(name)) === index);
}

/** Only the terms, of options that may hold more. */
export function termsIn({ assignee, approvals, timeoutMs, escalate, editable }: ReviewTerms): ReviewTerms {
  return { assignee, approvals, timeoutMs, escalate, editable };
}

/** What is wrong with terms that a user has written, as a sentence. Nothing if they are sound. */
export function termsProblem({ assignee, approvals, timeoutMs, escalate, editable }: ReviewTerms): string | undefined {
  const shown = (value: unknown): string => (typeof value === "string" ? `the text "${value}"` : String(value));
  const isTime = (ms: unknown): boolean => typeof ms === "number" && Number.isFinite(ms) && ms >= 1;
  if (assignee !== undefined && !isAssignee(assignee)) return `assignee must be ${AN_ASSIGNEE}.`;
  if (approvals !== undefined && !(Number.isInteger(approvals) && approvals >= 1))
    return `approvals must be a whole number, 1 or more, not ${shown(approvals)}.`;
  if (timeoutMs !== undefined && !isTime(timeoutMs))
    return `timeoutMs must be a number, 1 or more, not ${shown(timeoutMs)}.`;
  if (editable !== undefined && typeof editable !== "boolean" && !(Array.isArray(editable) && editable.every(isName)))
    return "editable must be false, or a list of the fields that may be changed.";
  if (escalate === undefined) return undefined;
  if (!isRecord(escalate) || Object.keys(escalate).sort().join() !== "afterMs,to" || !isTime(escalate.afterMs))
    return "escalate must be { afterMs, to }, with a time in milliseconds and who may then answer.";
  if (!isAssignee(escalate.to)) return `escalate.to must be ${AN_ASSIGNEE}.`;
  if (escalate.afterMs >= (timeoutMs ?? Number.POSITIVE_INFINITY))
    return "escalate.afterMs must be less than timeoutMs, or the review would close first.";
  return undefined;
}
