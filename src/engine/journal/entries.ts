/**
 * The journal's entries: the stored format of a run. Each is one line of JSON.
 *
 * A run's worker writes what it does. Anyone may append an answer, a signal or a request, which takes
 * effect when the worker has read it. So only the worker decides the order in which results are released.
 */

import type { RESTORED_ENTRY } from "../../store/restores.js";
import type { Packed } from "../../values/packed.js";
import type { Assignee } from "../../values/review-terms.js";
import type { Answerer, Mode, OnChange, Provenance, ReviewForm, ReviewKind, Usage, Why } from "../contracts.js";

export interface Failure {
  code: string;
  message: string;
  step?: string | undefined;
  details?: Packed | undefined;
  /** What was thrown, where it was not Stepwell's own error. */
  thrown?: Packed | undefined;
  /** A summary of what was thrown. Release 0.1.0 wrote this in place of `thrown`. */
  cause?: { name: string; message: string; code?: string | undefined; stack?: string | undefined } | undefined;
}

export type Outcome = { output: Packed; error?: undefined } | { error: Failure };

/** What is known of a record when its step begins. */
export interface Header {
  id: number;
  /** The scope, the name and the call's own `key` option: with `parent`, the step's identity. */
  path: string;
  /** The step's key in its run, by which people name it, such as `draft#2`. Absent where that is its path. */
  key?: string | undefined;
  name: string;
  kind: string;
  /** Absent for `work`. */
  mode?: Mode | undefined;
  fp: string;
  args: Packed;
  /** The place of the result that was released last before the call. */
  after: number;
  /** Tells apart records that have the same identity and fingerprint. */
  n?: number | undefined;
  /** The group that made the call. */
  parent?: number | undefined;
  once?: true | undefined;
  /** The `once` record that this call may be a repeat of. */
  doubt?: number | undefined;
  child?: string | undefined;
  replaces?: number | undefined;
  why?: Why | undefined;
  /** For a redo because of new code: the id of that code. */
  code?: string | undefined;
  /** The place that it takes over from the record that it replaces. */
  place?: number | undefined;
  /** How many times in a row a review has been asked anew before its answer could be used. */
  again?: number | undefined;
}

/** A difference that a person must settle: the record, and the fingerprint that the call has now. */
export interface Difference {
  id: number;
  fp: string;
  /** The id of the loaded code that made the call. */
  code?: string | undefined;
}

/** Arguments that differ on every replay, such as a prompt that holds the time. */
export interface Moving {
  paths: string[][];
  /** The hash of the other arguments, in which a difference still counts. */
  rest: string;
}

/** What a child run tells its parent beside its result, so that the parent can act as if the child's steps were its own. */
export interface ChildReport {
  /** The number of entries that the child had when it came to this end. */
  seq: number;
  /** The child did no work after a wait that fell due at this time. The parent orders it among its own waits by this time. */
  dueAt?: number | undefined;
  /** The child's `seq` at which one of its results last changed. */
  changedSeq?: number | undefined;
  /** It holds failed steps that a `resume` would retry. */
  hasFailures?: true | undefined;
  /** It holds a `once` record that took effect and that it no longer calls. */
  hasUnclaimedOnce?: true | undefined;
}

/** How a run ended, as its row holds it. */
export type RunResult = Outcome & { report?: ChildReport | undefined };

/** A run's input. */
export interface Input {
  /** As its schema made it. */
  input: Packed;
  /** As it was given, where that differs. */
  given?: Packed | undefined;
  /** The hash of the schema, or "" if there was none. Release 0.1.0 wrote neither this nor `given`. */
  schema?: string | undefined;
}

/** What the workflow's code says of who may answer a review, and how. They are no part of what it shows. */
export interface Terms {
  deadline?: number | undefined;
  assignee?: Assignee | undefined;
  /** Absent for one. */
  approvals?: number | undefined;
  escalate?: { at: number; to: Assignee } | undefined;
  editable?: false | readonly string[] | undefined;
}

/** What has happened to a review while it has been open. */
export interface Standing {
  /** In place of `assignee`. */
  reassigned?: Assignee | undefined;
  /** Those who have approved it, where it needs more. */
  approvedBy?: string[] | undefined;
  /** The feedback that came with those approvals. */
  remarks?: { by: string; feedback: Packed }[] | undefined;
  escalatedAt?: number | undefined;
  /** Its assignees have been told that the deadline is near. */
  reminded?: true | undefined;
}

export interface Asked extends Terms, Standing {
  id: string;
  topic: string;
  record?: number | undefined;
  /** Other runs may be waiting for it too, so only its run's end withdraws it. */
  shared?: true | undefined;
  differences?: Difference[] | undefined;
  /** The records of the reviews that the present code does not come to. */
  dropped?: number[] | undefined;
  step: string | null;
  kind: ReviewKind;
  /** Absent in stored format 1. */
  form?: ReviewForm | undefined;
  prompt: Packed;
  input: Packed;
  schema: Packed;
  /** Why the last answer to this question could not be used. */
  problem?: string | undefined;
  correction?: Packed | undefined;
  repeats?: true | undefined;
  hash: string;
}

/** How the records that replay comes to have changed since the last suspension. */
export interface Progress {
  left?: number[] | undefined;
  reached?: number[] | undefined;
  /** Of the records that it has left, those that hold a person's review and that no change explains. */
  expected?: number[] | undefined;
}

interface Effort {
  notes?: Packed | undefined;
  usage?: Usage | undefined;
  /** When the body went to work, where that was after a wait or a restart. It is only shown. */
  from?: number | undefined;
}

interface Ending extends Effort {
  id: number;
  /** Present, with `began`, if no `step_started` was written. */
  step?: Header | undefined;
  began?: number | undefined;
  /** Results are released in the order of their places. */
  place: number;
  /** It differs from the result that it replaces. */
  changed?: true | undefined;
  /** The number of the signal that it used. */
  signal?: number | undefined;
  /** The earlier `once` record that a person said has already done this step's work. */
  takes?: number | undefined;
  report?: ChildReport | undefined;
}

/** Without `exact`, which release 0.1.0 did not write, a request applies to whatever record has replaced this one since. */
interface AboutRecord extends Provenance {
  id: number;
  exact?: true | undefined;
}

/** Why a run's `once` steps may have been done: by another run of the tree, before the database was restored, or in a copy of it. */
export type OnceGuard = true | "restored";

interface FromParent {
  guardOnce?: OnceGuard | undefined;
}

/** A change that waits for `changes_applied`. */
export type Request =
  | ({ type: "step_edited"; output: Packed } & AboutRecord)
  /** With `bulk`, nobody looked at the step, so the request gives way to an edit that got in before it. */
  | ({ type: "step_rerun"; bulk?: true | undefined } & AboutRecord)
  | { type: "child_changed"; child: string }
  /** With `fromCode`, it is the parent's code that has changed, and no result. */
  | ({ type: "input_changed"; fromCode?: true | undefined } & Input & FromParent)
  /** The parent has replayed. `upstream` is the change that came before this child there, by the parent's `seq`. */
  | ({
      type: "parent_changed";
      upstream?: { seq: number; label: string } | undefined;
      onChange?: OnChange | undefined;
    } & FromParent);

export interface Resumption extends Provenance {
  /** The run had failed, or holds failures, and they are retried. */
  retry?: boolean;
  /** The failed records that stay as they are. */
  spared?: number[] | undefined;
  /** The `once` records that are retried although the person has not named them. Each asks first. */
  unnamed?: number[] | undefined;
  onChange?: OnChange | undefined;
}

/** The entries before this one were copied from another run. */
export interface Forking extends Provenance {
  from: string;
  /** By the `id` that the workflow gives a child, the id of that child's copy. */
  named?: Record<string, string> | undefined;
  /** The copy was made for a `Trial`. */
  isTrial?: true | undefined;
}

export type Entry = { at: number } & (
  | Request
  /** `nonce` salts the idempotency keys. */
  | ({ type: "workflow_started"; nonce: string } & Input & FromParent)
  /** The input, as a new schema makes it. */
  | ({ type: "input_refitted" } & Input)
  /** `noted` is what the body had noted by the time this was written, such as its prompt. It is only shown. */
  | { type: "step_started"; step: Header; noted?: Packed | undefined }
  /** A `once` body is about to run. */
  | { type: "step_armed"; id: number }
  /** In a trial, the step goes no further. Without a reason, the run that was copied had got no further either. */
  | { type: "step_stopped"; id: number; reason?: string | undefined }
  /** The server that the body waits for has gone silent, or is heard again. These are shown, and replay ignores them. */
  | { type: "step_silent"; id: number; since: number; absentNodes?: string | undefined }
  | { type: "step_heard"; id: number }
  | ({ type: "attempt_failed"; id: number; error: Failure; retryAt: number } & Effort)
  | ({ type: "step_completed"; output: Packed } & Ending)
  /** For a group, `retry` has the failed steps inside it, and `culprit` the key of the one whose error it passed on. */
  | ({ type: "step_failed"; error: Failure; retry?: number[] | undefined; culprit?: string | undefined } & Ending)
  /** It lost a `race`. */
  | ({ type: "step_cancelled"; id: number } & Effort)
  | ({ type: "step_kept"; moving?: Moving | undefined } & Difference)
  /** A call has matched it exactly since it was kept or redone. `order` is the hash of that call's arguments, unsorted. */
  | { type: "step_matched"; id: number; order?: string | undefined }
  /** An earlier version matches again. */
  | { type: "step_restored"; id: number; replaces?: number | undefined }
  /** The record's child run has been sent a `parent_changed`. If the record had ended, it is open again. */
  | { type: "child_updated"; id: number }
  | { type: "review_opened"; review: Asked }
  /** `isForOthers` says that it is now put to other people. */
  | ({ type: "review_amended"; id: string; isForOthers?: true | undefined } & Terms)
  | ({ type: "review_assigned"; id: string; to: Assignee } & Provenance)
  /** An approval that leaves the review open, since it needs more. `hash` is of what was approved. */
  | ({ type: "review_approved"; id: string; answer: Packed; hash?: string | undefined } & Provenance & { by: string })
  | { type: "review_escalated"; id: string; to: Assignee }
  | { type: "review_reminded"; id: string }
  /** Stored format 1 has no `hash`. */
  | ({ type: "review_answered"; id: string; answer: Packed; hash?: string | undefined } & Answerer)
  | { type: "review_closed"; id: string; status: "superseded" | "withdrawn" | "expired" }
  /** A `resume` has said to go on without the reviews that these records hold. */
  | { type: "reviews_dropped"; ids: number[] }
  | ({ type: "signal_received"; name: string; value: Packed } & Provenance)
  /** The oldest `count` requests are now in force. */
  | { type: "changes_applied"; count: number }
  | ({ type: "workflow_resumed" } & Resumption)
  | ({ type: "workflow_forked" } & Forking)
  /** Without `progress`, the run stopped for a question of the engine's, and replay has confirmed nothing. */
  | {
      type: "workflow_waiting";
      wakeAt: number | null;
      progress?: Progress | undefined;
      onChange?: OnChange | undefined;
    }
  | { type: "workflow_completed"; output: Packed; retry?: number[] | undefined; progress?: Progress | undefined }
  | { type: "workflow_failed"; error: Failure; retry: number[]; progress?: Progress | undefined }
  /** Its parent no longer needs it. Its worker cancels it once the `once` bodies at work have ended. */
  | { type: "cancel_requested" }
  | ({ type: "workflow_cancelled"; error: Failure } & Provenance)
  /** Its worker stopped, or, if `lost`, died or lost its lease. */
  | { type: "workflow_interrupted"; lost?: true | undefined }
  /** A run that was at work in several crashes is now being tried apart from other such runs. */
  | { type: "workflow_probed" }
  /** The database has gone back in time to here. The store writes this, also after a run's end. */
  | { type: typeof RESTORED_ENTRY }
);

export type EntryOf<Type extends Entry["type"]> = Extract<Entry, { type: Type }>;

/** The store finds `once` bodies that have begun by this text, so `type` must be the first key of such an entry. */
export const ONCE_BEGUN = '{"type":"step_armed"';

/** The same holds for the entries that give a child run another input. */
export const INPUT_CHANGED = '{"type":"input_changed"';

/** The same holds for the entries of answers and signals. */
export const PEOPLES_WORDS = ['{"type":"review_answered"', '{"type":"signal_received"'];

export function onceBegunEntry(id: number, at: number): EntryOf<"step_armed"> {
  return { type: "step_armed", at, id };
}
