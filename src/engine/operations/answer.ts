/** Answering and reassigning a review. Its terms are checked here, so they hold on every surface and with no worker. */

import { StepwellError } from "../../errors.js";
import { CONFLICT } from "../../store/driver.js";
import type { ReviewRow, ReviewStatus, RunRow } from "../../store/rows.js";
import type { RunTransaction } from "../../store/run-transaction.js";
import type { Values } from "../../values/pack.js";
import { canonical } from "../../values/packed.js";
import { isRecord } from "../../values/plain.js";
import { AN_ASSIGNEE, type Assignee, foldName, isAssignee } from "../../values/review-terms.js";
import { parse } from "../../values/schemas.js";
import type { Answerer, Provenance } from "../contracts.js";
import type { Database } from "../journal/database.js";
import type { Asked, EntryOf } from "../journal/entries.js";
import { provenanceOf } from "../journal/reviews.js";
import {
  addressees,
  assigneeRows,
  dueEscalation,
  mayAnswer,
  namesOf,
  type TermsEntry,
  withEntry,
} from "../journal/terms.js";
import { loadReview, type Review, toReview } from "../views/reviews.js";
import { editsIn, refuseLocked } from "./editable.js";

type Answer = EntryOf<"review_answered">;

/**
 * Exactly one answer wins. The same answer again changes nothing; another is a conflict. An approval that is not the
 * last one needed is counted, and leaves the review open.
 */
export async function answerReview(db: Database, id: string, answer: unknown, who: Answerer): Promise<Review> {
  const { row: first, values } = await loadReview(db, id);
  const seen = toReview(first, values);
  const packed = values.pack(answer, "answer");
  const entry: Answer = {
    type: "review_answered",
    at: db.now(),
    id,
    answer: packed,
    hash: seen.hash,
    ...provenanceOf(who),
    ...(who.unseen && { unseen: true }),
  };
  const names = namesOf(who, db.team);
  refuseOthers(seen, names, entry);
  if (seen.status === "open") await parse(seen.schema, answer, "bad_answer", "The answer");
  const last = await db.amend(async (transaction) => {
    const { run, row } = await lockReview(transaction, first);
    const review = toReview(row, values);
    refuseOthers(review, names, entry);
    if (row.status !== "open") return repeated(review, row, entry);
    if (entry.at >= (review.deadline ?? Number.POSITIVE_INFINITY)) throw closedReview(id, "expired");
    const effect = effectOf(review, answer, entry);
    if (effect === "none") return row;
    const writer = new ReviewWriter(db, transaction, run, row, values);
    await writer.catchUp(entry.at);
    if (effect === "counts") return writer.amend({ ...entry, type: "review_approved", by: entry.by as string });
    return writer.close(entry);
  });
  await db.load(values, [last.reply ?? ""]);
  return toReview(last, values);
}

/** In place of its assignee. Approvals that have been given stand, and so does its escalation. */
export async function assignReview(db: Database, id: string, to: Assignee, who: Provenance): Promise<Review> {
  if (!isAssignee(to)) throw new StepwellError("bad_usage", `A review is assigned to ${AN_ASSIGNEE}.`);
  const { row: first, values } = await loadReview(db, id);
  const entry: TermsEntry = { type: "review_assigned", at: db.now(), id, to, ...provenanceOf(who) };
  const last = await db.amend(async (transaction) => {
    const { run, row } = await lockReview(transaction, first);
    const { status, deadline = Number.POSITIVE_INFINITY } = toReview(row, values);
    if (status !== "open" || entry.at >= deadline) throw closedReview(id, status === "open" ? "expired" : status);
    return new ReviewWriter(db, transaction, run, row, values).amend(entry);
  });
  return toReview(last, values);
}

async function lockReview(
  transaction: RunTransaction,
  { id, runId }: ReviewRow,
): Promise<{ run: RunRow; row: ReviewRow }> {
  // A transaction's statements are carried out in the order in which they were sent.
  const [run, row] = await Promise.all([transaction.lock(runId), transaction.review(id)]);
  if (!run || !row) throw closedReview(id, "withdrawn");
  return { run, row };
}

function refuseOthers(review: Review, names: string[], { by, at }: Answer): void {
  if (mayAnswer(review, names, at)) return;
  const from = by === undefined ? "This answer names nobody" : `This answer is from ${by}`;
  throw new StepwellError(
    "forbidden",
    `Only ${addressees(review, at).join(" or ")} can answer review ${review.id}. ${from}.`,
  );
}

/** An edit closes the review however many approvals it needs, since the others must be shown what it has become. */
function effectOf(review: Review, answer: unknown, { by }: Answer): "closes" | "counts" | "none" {
  const { id, kind, approvals = 1, approvedBy = [], editable } = review;
  // A question that needs several approvals is a plain decision, and has nothing to edit.
  const edits = (approvals > 1 && kind !== "ask") || editable !== undefined ? editsIn(review, answer) : [];
  refuseLocked(review, edits);
  const action = isRecord(answer) ? answer.action : undefined;
  if (approvals === 1 || action === "reject") return "closes";
  const needs = `Review ${id} needs the approval of ${approvals} different people`;
  if (action !== "approve") throw new StepwellError("forbidden", `${needs}, so it can only be approved or rejected.`);
  if (!by?.trim()) throw new StepwellError("forbidden", `${needs}, and this answer names nobody.`);
  const isAgain = hasApproved(review, by);
  if (edits.length > 0 || approvedBy.length + (isAgain ? 0 : 1) >= approvals) return "closes";
  return isAgain ? "none" : "counts";
}

function hasApproved({ approvedBy = [] }: Review, by: string | undefined): boolean {
  return by !== undefined && approvedBy.some((name) => foldName(name) === foldName(by));
}

/** For an answer to a review that is closed. */
function repeated(review: Review, row: ReviewRow, entry: Answer): ReviewRow {
  if (row.status !== "answered" || row.reply === null) throw closedReview(row.id, row.status);
  const earlier: Answer = JSON.parse(row.reply);
  if (canonical(earlier.answer) === canonical(entry.answer)) return row;
  const approves = ({ answer }: Answer): boolean =>
    isRecord(answer) && answer.action === "approve" && answer.value === undefined;
  if (approves(earlier) && approves(entry) && hasApproved(review, entry.by)) return row;
  const by = earlier.by === undefined ? "" : ` by ${earlier.by}`;
  throw new StepwellError("conflict", `Review ${row.id} has already been answered${by}, with a different answer.`);
}

/** Writes a review's entries together with its row. Each method gives the row as it then is. */
class ReviewWriter {
  constructor(
    private readonly db: Database,
    private readonly transaction: RunTransaction,
    private readonly run: RunRow,
    private row: ReviewRow,
    private readonly values: Values,
  ) {}

  /** With no worker up, nobody has yet written down an escalation that is due. */
  async catchUp(now: number): Promise<void> {
    const entry = dueEscalation(JSON.parse(this.row.question), now);
    if (entry) await this.amend(entry);
  }

  async amend(entry: TermsEntry): Promise<ReviewRow> {
    const asked = withEntry(JSON.parse(this.row.question), entry);
    await this.#write(entry, { ...this.row, question: JSON.stringify(asked) });
    await this.transaction.setAssignees(asked.id, assigneeRows(asked));
    return this.row;
  }

  async close(entry: Answer): Promise<ReviewRow> {
    const { transaction, run } = this;
    const asked: Asked = JSON.parse(this.row.question);
    await this.#write(entry, { ...this.row, status: "answered", reply: JSON.stringify(entry) });
    // A gate in stored format 1 has rows too, and no form.
    if (assigneeRows(asked).length > 0 || !asked.form) await transaction.setAssignees(asked.id, []);
    await transaction.wake(run.id, entry.at);
    if (asked.shared) await transaction.wakeDescendants(run.id, entry.at);
    return this.row;
  }

  async #write(entry: TermsEntry | Answer, row: ReviewRow): Promise<void> {
    const { db, transaction, run } = this;
    const data = JSON.stringify(entry);
    const chunks = this.values.chunksOf(data);
    await transaction.append(run.id, data, { chunks, documents: db.notices(db.info(run), entry) });
    // Its worker closed or amended it in the moment before the append. The transaction is then tried again.
    if (!(await transaction.replaceReview(this.row, row)))
      throw new StepwellError(CONFLICT, "The review has just changed.");
    this.row = row;
  }
}

export function closedReview(id: string, status: ReviewStatus): StepwellError {
  const reasons: Partial<Record<ReviewStatus, string>> = {
    answered: "it has been answered",
    superseded: "what it showed has changed",
    expired: "its time ran out",
  };
  const reason = reasons[status] ?? "its run no longer asks it";
  return new StepwellError("conflict", `Review ${id} is closed: ${reason}. "stepwell reviews" lists the open ones.`, {
    details: { status },
  });
}
