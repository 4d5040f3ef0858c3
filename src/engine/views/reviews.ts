/** Reviews as people and programs see them. */

import { StepwellError } from "../../errors.js";
import type { ReviewRow, ReviewStatus } from "../../store/rows.js";
import type { JsonSchema } from "../../values/json-schema.js";
import type { Values } from "../../values/pack.js";
import type { Reply, ReviewForm, ReviewKind } from "../contracts.js";
import type { Database } from "../journal/database.js";
import type { Asked } from "../journal/entries.js";
import { toReply } from "../journal/reviews.js";
import { inferredTerms } from "./format-1.js";

export interface Review {
  id: string;
  runId: string;
  workflow: string;
  /** Null where the review is about the run as a whole. */
  step: string | null;
  kind: ReviewKind;
  /** How it is shown and answered. Its kind, unless a workspace asks it. */
  form: ReviewForm;
  prompt: string;
  input: unknown;
  /** What the answer must fit. */
  schema: JsonSchema;
  /** Of what the review shows. */
  hash: string;
  /** Why the last answer to this question could not be used. */
  problem?: string;
  /** The only person who may answer. */
  assignee?: string;
  /** From this time on no answer is taken. */
  deadline?: number;
  status: ReviewStatus;
  createdAt: number;
  reply?: Reply;
}

export function toReview(row: ReviewRow, values: Values): Review {
  const { id, runId, workflow, status, createdAt } = row;
  const { step, kind, form, hash, prompt, input, schema, problem, assignee, deadline }: Asked = JSON.parse(
    row.question,
  );
  const shown = values.unpack({ prompt, input, schema }) as Pick<Review, "prompt" | "input" | "schema">;
  const terms = form ? { form } : inferredTerms({ kind, step, ...shown });
  const review: Review = { id, runId, workflow, step, kind, ...terms, ...shown, hash, status, createdAt };
  if (problem !== undefined) review.problem = problem;
  if (assignee !== undefined) review.assignee = assignee;
  if (deadline !== undefined) review.deadline = deadline;
  if (row.reply !== null) review.reply = toReply(JSON.parse(row.reply), values);
  return review;
}

export async function toReviews(db: Database, rows: ReviewRow[]): Promise<Review[]> {
  const texts = rows.flatMap((row) => [row.question, row.reply ?? ""]);
  const values = await db.load(db.values(), texts, rows[0]?.runId);
  return rows.map((row) => toReview(row, values));
}

export async function findReview(db: Database, id: string): Promise<Review> {
  const row = await db.store.review(id);
  if (!row) throw new StepwellError("not_found", `There is no review "${id}". "stepwell reviews" lists the open ones.`);
  return (await toReviews(db, [row]))[0] as Review;
}
