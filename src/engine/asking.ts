/** A step's side of a review: opening it, or finding it again after a restart, and waiting for the answer. */
import { messageOf } from "../errors.js";
import type { Attempt } from "./attempt.js";
import type { Question, Reply } from "./contracts.js";
import type { EntryOf } from "./entries.js";
import type { ReviewRecord } from "./history.js";
import { derivedId, randomId } from "./ids.js";
import { askedOf, reviewRow, toReply } from "./reviews.js";
import type { StepRun } from "./step-run.js";

export async function askInRun(owner: StepRun, attempt: Attempt, question: Question): Promise<Reply | undefined> {
  const { pass, record } = owner;
  const { values } = pass.options.reading;
  const { deadline, accept } = question;
  let problem: string | undefined;
  for (let turn = 0; ; turn++) {
    const review = findOrOpen(owner, `${record.id}.${record.round}.${turn}.${question.topic ?? ""}`, question, problem);
    pass.awaitedReviews.add(review.asked.id);
    await attempt.until("person", (now) => (review.reply ? Math.min(review.reply.at, deadline ?? now, now) : deadline));
    if (!review.reply && !review.closed) await expire(owner, review);
    if (!review.reply) return undefined;
    const reply = toReply(review.reply, values);
    try {
      return accept ? { ...reply, answer: await accept(reply.answer) } : reply;
    } catch (error) {
      problem = messageOf(error);
    }
  }
}

function findOrOpen(owner: StepRun, topic: string, question: Question, problem: string | undefined): ReviewRecord {
  const { core, reading } = owner.pass.options;
  const known = reading.history.topics.get(topic);
  if (known && (known.reply || !known.closed || known.closed === "expired")) return known;
  const { id, key } = owner.record;
  const review = { ...askedOf(randomId(), topic, key, question, reading.values), record: id, problem };
  owner.journal.append({ type: "review_opened", at: core.now(), review });
  return reading.history.topics.get(topic) as ReviewRecord;
}

/** An answer may land just before this does. It is then in the history, and it counts. */
async function expire({ pass, journal }: StepRun, review: ReviewRecord): Promise<void> {
  pass.settling++;
  await journal.commit({ type: "review_closed", at: pass.options.core.now(), id: review.asked.id, status: "expired" });
  pass.settling--;
}

/** The review's id comes from its topic, so however many steps and workers ask, there is one. */
export async function askShared(
  { pass }: StepRun,
  attempt: Attempt,
  ownerId: string,
  question: Question & { topic: string },
): Promise<Reply> {
  const { core, reading } = pass.options;
  for (let turn = 0; ; ) {
    const seen = pass.newsCount;
    const id = derivedId(JSON.stringify([ownerId, question.topic, turn]), 12);
    const row = await attempt.outside(core.store.review(id));
    if (row?.reply)
      return toReply(JSON.parse(row.reply), await attempt.outside(core.load(reading.values, [row.reply])));
    if (row && row.status !== "open") {
      turn++;
      continue;
    }
    const review = { ...askedOf(id, id, null, question, reading.values), shared: true as const };
    const entry: EntryOf<"review_opened"> = { type: "review_opened", at: core.now(), review };
    const data = JSON.stringify(entry);
    const open = async (): Promise<void> => {
      const opened = await core.amend(async (amendment) => {
        const run = await amendment.lock(ownerId);
        if (!run || (await amendment.review(id))) return undefined;
        const effects = {
          opened: [reviewRow(run, entry)],
          chunks: reading.values.chunksOf(data),
          documents: core.notices(core.info(run), entry),
        };
        return { run, seq: await amendment.append(ownerId, data, effects) };
      });
      if (opened) core.observer.committed(core.info(opened.run), opened.seq, entry, reading);
    };
    if (!row) await attempt.outside(open());
    await attempt.until("person", (now) => (pass.newsCount === seen ? undefined : now));
  }
}
