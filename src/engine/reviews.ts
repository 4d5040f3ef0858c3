/** Reviews as they are stored and shown, and the answering of one. */
import { StepwellError } from "../errors.js";
import { CONFLICT } from "../store/driver.js";
import type { ReviewRow, ReviewStatus } from "../store/rows.js";
import type { Provenance, Question, Reply } from "./contracts.js";
import type { Core } from "./core.js";
import type { Asked, EntryOf } from "./entries.js";
import { type JsonSchema, parse } from "./schemas.js";
import { canonical, hashOf, type Values } from "./values.js";

export interface Review {
  id: string;
  runId: string;
  workflow: string;
  /** Null where the review is about the run as a whole. */
  step: string | null;
  /** `ask`, `gate`, `tool`, `manual`, `changed`, `once` or `budget`. */
  kind: string;
  prompt: string;
  input: unknown;
  /** What the answer must fit. */
  schema: JsonSchema;
  /** Of what the review shows. */
  hash: string;
  /** Why the last answer to this question could not be used. */
  problem?: string;
  status: ReviewStatus;
  createdAt: number;
  reply?: Reply;
}

export function askedOf(id: string, topic: string, step: string | null, question: Question, values: Values): Asked {
  const shown = {
    prompt: values.pack(question.prompt, "prompt"),
    input: values.pack(question.input, "input"),
    schema: values.pack(question.schema, "schema"),
  };
  return { id, topic, step, kind: question.kind, ...shown, hash: hashOf(shown) };
}

export function reviewRow(run: { id: string; workflow: string }, { review, at }: EntryOf<"review_opened">): ReviewRow {
  const { id, kind } = review;
  const question = JSON.stringify(review);
  return { id, runId: run.id, workflow: run.workflow, kind, status: "open", question, reply: null, createdAt: at };
}

export function toReview(row: ReviewRow, values: Values): Review {
  const { id, runId, workflow, kind, status, createdAt } = row;
  const { step, hash, prompt, input, schema, problem }: Asked = JSON.parse(row.question);
  const shown = values.unpack({ prompt, input, schema }) as Pick<Review, "prompt" | "input" | "schema">;
  const review: Review = { id, runId, workflow, step, kind, ...shown, hash, status, createdAt };
  if (problem !== undefined) review.problem = problem;
  if (row.reply !== null) review.reply = toReply(JSON.parse(row.reply), values);
  return review;
}

export async function toReviews(core: Core, rows: ReviewRow[]): Promise<Review[]> {
  const values = await core.load(
    core.values(),
    rows.flatMap((row) => [row.question, row.reply ?? ""]),
  );
  return rows.map((row) => toReview(row, values));
}

export function toReply({ answer, at, by, channel, messageId }: EntryOf<"review_answered">, values: Values): Reply {
  return { answer: values.unpack(answer), at, by, channel, messageId };
}

/** A schema made fit to stand inside another, where its own `$ref`s must still find it. */
export function embedded(schema: JsonSchema | undefined): JsonSchema {
  if (!schema) return {};
  const { $schema: _, ...rest } = schema;
  return JSON.stringify(rest).includes('"$ref"') ? { $id: "urn:stepwell:value", ...rest } : rest;
}

/** Only these fields of what a caller passed, and only as text. */
export function provenanceOf({ by, channel, messageId }: Provenance): Provenance {
  for (const [name, value] of Object.entries({ by, channel, messageId }))
    if (value !== undefined && typeof value !== "string") throw new StepwellError("bad_usage", `${name} must be text.`);
  return { by, channel, messageId };
}

export async function findReview(core: Core, id: string): Promise<Review> {
  const row = await core.store.review(id);
  if (!row) throw new StepwellError("not_found", `There is no review "${id}". "stepwell reviews" lists the open ones.`);
  return (await toReviews(core, [row]))[0] as Review;
}

/** Exactly one answer wins. The same answer again changes nothing; another is a conflict. */
export async function answerReview(core: Core, id: string, answer: unknown, who: Provenance): Promise<Review> {
  const review = await findReview(core, id);
  const values = core.values();
  const entry: EntryOf<"review_answered"> = {
    type: "review_answered",
    at: core.now(),
    id,
    answer: values.pack(answer, "answer"),
    ...provenanceOf(who),
  };
  if (review.status === "open") await parse(review.schema, answer, "bad_answer", "The answer");
  const data = JSON.stringify(entry);
  const winner = await core.amend(async (amendment) => {
    await amendment.lock(review.runId);
    const row = await amendment.review(id);
    if (row?.status !== "open") return earlierAnswer(id, row, entry);
    await amendment.append(row.runId, data, { chunks: values.chunksOf(data) });
    // Its worker closed it in the moment before the append. Trying again gives the reason.
    if (!(await amendment.answer(id, data))) throw new StepwellError(CONFLICT, "The review has just been closed.");
    await amendment.wake(row.runId, entry.at);
    if (JSON.parse(row.question).shared) await amendment.wakeDescendants(row.runId, entry.at);
    return entry;
  });
  return { ...review, status: "answered", reply: toReply(winner, values) };
}

function earlierAnswer(id: string, row: ReviewRow | undefined, entry: EntryOf<"review_answered">): typeof entry {
  if (row?.status === "answered" && row.reply !== null) {
    const earlier: typeof entry = JSON.parse(row.reply);
    if (canonical(earlier.answer) === canonical(entry.answer)) return earlier;
    const by = earlier.by === undefined ? "" : ` by ${earlier.by}`;
    throw new StepwellError("conflict", `Review ${id} has already been answered${by}, with a different answer.`);
  }
  const reason =
    row?.status === "superseded"
      ? "what it showed has changed"
      : row?.status === "expired"
        ? "its time ran out"
        : "its run no longer asks it";
  throw new StepwellError("conflict", `Review ${id} is closed: ${reason}. "stepwell reviews" lists the open ones.`, {
    details: { status: row?.status ?? "withdrawn" },
  });
}
