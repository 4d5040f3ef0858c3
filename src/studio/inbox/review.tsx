/** One review: its question, its work, its earlier rounds, and what became of it. */
import { useLayoutEffect } from "preact/hooks";
import type { Review } from "stepwell/client";
import { inTab, useDraft } from "../data/cell.js";
import { useLive } from "../data/live.js";
import { linkTo } from "../data/route.js";
import { addresseesOf, api, may, mayAnswer, mayRead } from "../data/session.js";
import { Markdown } from "../ui/markdown.js";
import { Copy } from "../ui/overlays.js";
import { Ago, Await, Badge, Button, Notice } from "../ui/parts.js";
import { isNothing, Value } from "../ui/value.js";
import { isRecord, own, titled } from "../ui/words.js";
import { AnswerForm } from "./answer.js";
import { buttonsOf, type Draft, headlineOf, kindWords, neededBy, stageWorkOf, verbOf } from "./kinds.js";
import { Terms } from "./terms.js";

interface PaneProps {
  id: string;
  onAnswered(review: Review): void;
  onMove(to: Review): void;
}

export function ReviewPane({ id, ...on }: PaneProps) {
  const loaded = useLive(() => api.review(id), [id]);
  const status = loaded.data?.status;
  // The rounds are dear to read. Those before an open review never change, and a closed one may get a successor.
  const rounds = useLive(() => api.rounds(id), [id], !status || status === "open" ? "open" : undefined);
  return (
    <Await loaded={rounds.data || rounds.error ? loaded : {}} what="this review">
      {(review) => <ReviewView review={review} rounds={rounds.data ?? []} {...on} />}
    </Await>
  );
}

const LONGEST_HEADLINE = 220;

function ReviewView({
  review,
  rounds,
  onAnswered,
  onMove,
}: Omit<PaneProps, "id"> & { review: Review; rounds: Review[] }) {
  const [draft, setDraft] = useDraft<Draft>(draftName(review));
  const at = rounds.findIndex((round) => round.review_id === review.review_id);
  const earlier = rounds.slice(0, Math.max(at, 0));
  const newer = rounds.slice(at + 1).findLast((round) => round.status === "open");
  const isOpen = review.status === "open";
  useLayoutEffect(() => {
    if (isOpen && !draft) setDraft(inherited(review, earlier));
  }, []);
  const headline = headlineOf(review);
  const stage = isOpen && (stageWorkOf(review) ?? neededBy(review)) ? String(own(review.input, "stage")) : undefined;
  // The workspace's page shows its current job alone.
  const current = useLive(
    async () => (stage && mayRead() ? (await api.workspace(review.workflow).status()).run_id : undefined),
    [review.workflow, stage],
    review.review_id,
  );
  const source =
    stage && (current.data === review.run_id || !("data" in current))
      ? linkTo(["workspaces", review.workflow], { stage })
      : linkTo(["runs", review.run_id], { step: review.step ?? undefined });
  const isLong = headline.length > LONGEST_HEADLINE || headline.includes("\n");
  return (
    <article class="review stack">
      <header>
        <div class="spread">
          <div class="meta">
            <Badge tone={isOpen ? "warn" : "plain"}>{kindWords(review.kind)}</Badge>
            {mayRead() ? <a href={source}>{titled(review.workflow)}</a> : <span>{titled(review.workflow)}</span>}
            <span>
              Asked <Ago time={review.created_at} />
            </span>
            {earlier.length > 0 && earlier.length < 20 && <span>Round {earlier.length + 1}</span>}
          </div>
          <Copy text={new URL(linkTo(["reviews", review.review_id]), location.href).href}>Copy link</Copy>
        </div>
        <h2>{isLong ? `${kindWords(review.kind)} from ${titled(review.workflow)}` : headline}</h2>
        {isLong && <Markdown text={headline} />}
        {neededBy(review) && <p class="muted small">{review.prompt}</p>}
      </header>
      <Terms review={review} />
      {!isOpen && <Closed review={review} hasDraft={Boolean(draft)} onNewer={newer && (() => onMove(newer))} />}
      {isOpen && review.problem && (
        <Notice tone="bad" title="The last answer could not be used">
          {review.problem}
        </Notice>
      )}
      {isOpen && draft?.isCarried && (
        <Notice
          tone="warn"
          title="What you typed was for an earlier version"
          actions={<Button onClick={() => setDraft({})}>Discard it</Button>}
        >
          It is kept below. Check it against what has changed before you send it.
        </Notice>
      )}
      {isOpen && !mayAnswer(review) && (
        <Notice>
          You may read this review.{" "}
          {review.assignee !== undefined && (may("review") || may("answer"))
            ? `Only ${addresseesOf(review).join(" or ")} can answer it.`
            : "Answering it takes the reviewer role."}
        </Notice>
      )}
      <AnswerForm
        review={review}
        earlier={earlier}
        draft={draft}
        setDraft={setDraft}
        onAnswered={() => {
          setDraft(undefined);
          onAnswered(review);
        }}
      />
    </article>
  );
}

function draftName({ review_id }: Review): string {
  return `review ${review_id}`;
}

/** What was typed for a version that has since been replaced, or else the answer that was just turned down. */
function inherited(review: Review, earlier: Review[]): Draft | undefined {
  for (const round of earlier.toReversed()) {
    if (round.status === "answered") break;
    const draft = inTab.get<Draft>(draftName(round));
    if (draft?.answer !== undefined || draft?.edit) return { ...draft, isCarried: true };
  }
  const answer = review.problem ? earlier.at(-1)?.reply?.answer : undefined;
  if (answer === undefined) return undefined;
  if (!buttonsOf(review) || !isRecord(answer) || review.kind === "once") return { answer };
  const { value, ...rest } = answer;
  return { answer: rest, edit: value === undefined ? undefined : { value } };
}

const ENDINGS: Record<string, [title: string, why: string]> = {
  superseded: ["This work has changed", "An answer to this version would no longer count."],
  withdrawn: ["This is no longer needed", "Its run was cancelled, or went another way."],
  expired: ["The time to answer has passed", "The run did not wait any longer."],
};

function Closed({ review, hasDraft, onNewer }: { review: Review; hasDraft: boolean; onNewer?: () => void }) {
  const { reply } = review;
  const action = buttonsOf(review) && own(reply?.answer, "action");
  const isRecounted = review.approvals !== undefined && own(reply?.answer, "value") !== undefined;
  const verb = isRecounted ? "Edited" : action ? verbOf(review, String(action))[1] : "Answered";
  const [title, why] = ENDINGS[review.status] ?? [`${verb} by ${reply?.by ?? "someone else"}`];
  const said = action && isRecord(reply?.answer) ? { ...reply.answer } : reply?.answer;
  if (action && isRecord(said)) delete said.action;
  return (
    <>
      <Notice
        tone={reply && !hasDraft ? "good" : "warn"}
        title={title}
        actions={
          onNewer && (
            <Button look="primary" onClick={onNewer}>
              Open the new version
            </Button>
          )
        }
      >
        <span>
          {reply ? (
            <>
              The answer came <Ago time={reply.at} />.
            </>
          ) : (
            why
          )}
          {isRecounted && " An edit starts the count of approvals again."}
          {hasDraft && " What you typed was not sent, and is kept below."}
        </span>
      </Notice>
      {!isNothing(said) && (
        <section class="card stack" aria-label="The answer">
          <p class="eyebrow">The answer</p>
          <Value value={said} />
        </section>
      )}
    </>
  );
}
