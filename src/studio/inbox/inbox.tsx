/** Every open review, oldest first, beside the one that is being read. */

import { useEffect } from "preact/hooks";
import type { Page, Review } from "stepwell/client";
import { type Loaded, useLive } from "../data/live.js";
import { go, leadOn, linkTo, route, setQuery } from "../data/route.js";
import { api, mayRead } from "../data/session.js";
import { useKeys } from "../ui/keys.js";
import { Ago, Await, BackLink, Badge, Button, Empty, PageHead, Select } from "../ui/parts.js";
import { Some } from "../ui/value.js";
import { outline, titled } from "../ui/words.js";
import { FORMS, headlineOf, KINDS, kindWords, stageWorkOf } from "./kinds.js";
import { ReviewPane } from "./review.js";

type Reviews = Page<"reviews", Review>;

const MOST = 500;

export function openReviews(): Promise<Reviews> {
  return api.reviews({ limit: MOST });
}

export function Inbox({ loaded, id, query }: { loaded: Loaded<Reviews>; id?: string; query: Record<string, string> }) {
  const { workflow } = query;
  const kind = query.kind as Review["kind"] | undefined;
  const isFiltered = Boolean(workflow || kind);
  const filtered = useLive(
    async () => (isFiltered ? api.reviews({ workflow, kind, limit: MOST }) : undefined),
    [workflow, kind],
  );
  const known = useLive(async () => (mayRead() ? api.workflows() : []), [], "");
  const listed = isFiltered ? filtered : loaded;
  const reviews = listed.data?.reviews ?? [];
  const at = reviews.findIndex((review) => review.review_id === id);
  const linkOf = (review?: Review): string => linkTo(review ? ["reviews", review.review_id] : ["reviews"], query);
  const move = (to: Review | undefined): void => to && go(linkOf(to));
  useKeys({ j: () => move(reviews[at + 1]), k: () => move(reviews[Math.max(at - 1, 0)]) });
  const first = reviews.find((review) => !answered.has(review.review_id));
  useEffect(() => {
    if (!id && first && matchMedia("(min-width: 960px)").matches) leadOn("reviews", linkOf(first));
  }, [id, first?.review_id]);
  useEffect(() => document.querySelector(".queue [aria-current]")?.scrollIntoView({ block: "nearest" }), [id]);
  const onAnswered = (done: Review): void => {
    answered.add(done.review_id);
    if (route.value.path[1] !== done.review_id) return;
    go(linkOf([...reviews.slice(at + 1), ...reviews].find((review) => !answered.has(review.review_id))));
  };
  const names = new Set([
    ...(known.data ?? []).map(({ name }) => name),
    ...(loaded.data?.reviews ?? []).map((one) => one.workflow),
  ]);
  return (
    <div class={`inbox ${id ? "reading" : ""} ${!id && reviews.length === 0 ? "bare" : ""}`}>
      <div class="queue">
        <PageHead title="Inbox" />
        <div class="filters">
          <Select
            label="Workflow"
            value={workflow}
            options={[
              ["", "All workflows"],
              ...[...names].sort().map((name): [string, string] => [name, titled(name)]),
            ]}
            onChange={(value) => setQuery({ workflow: value })}
          />
          <Select
            label="Kind"
            value={kind}
            options={[["", "All kinds"], ...KINDS]}
            onChange={(value) => setQuery({ kind: value })}
          />
        </div>
        <Await loaded={listed} what="the inbox">
          {(page) => (
            <>
              {reviews.length === 0 && <Nothing isFiltered={isFiltered} />}
              <Some items={reviews}>
                {(shown) => (
                  <ul aria-label="Open reviews">
                    {shown.map((review) => (
                      <Item
                        key={review.review_id}
                        review={review}
                        link={linkOf(review)}
                        isOpen={review.review_id === id}
                      />
                    ))}
                  </ul>
                )}
              </Some>
              {page?.next && (
                <p class="muted small">These are the oldest {MOST}. More appear as you answer or filter them.</p>
              )}
            </>
          )}
        </Await>
      </div>
      {id && (
        <div class="reader">
          <BackLink to={linkOf()}>Inbox</BackLink>
          <ReviewPane key={id} id={id} onAnswered={onAnswered} onMove={(to) => go(linkOf(to))} />
        </div>
      )}
    </div>
  );
}

/** The list may still hold a review for a moment after it was answered here. */
const answered = new Set<string>();

function Item({ review, link, isOpen }: { review: Review; link: string; isOpen: boolean }) {
  return (
    <li>
      <a href={link} aria-current={isOpen ? "true" : undefined}>
        <span class="spread small muted">
          <span class="clip">{titled(review.workflow)}</span>
          <Ago time={review.created_at} suffix=" waiting" />
        </span>
        <strong>{headlineOf(review).slice(0, 200)}</strong>
        <span class="glimpse">
          <Badge>{kindWords(review.kind)}</Badge>
          {review.assignee !== undefined && <Badge>For {[review.assignee].flat().join(", ").slice(0, 30)}</Badge>}
          <span class="clip">{glimpseOf(review)}</span>
        </span>
      </a>
    </li>
  );
}

function glimpseOf(review: Review): string {
  if (!FORMS[review.form].isQuoted) return "";
  const work = Object.values(stageWorkOf(review)?.files ?? {}).find((text) => typeof text === "string") ?? review.input;
  return wordsIn(work, [])
    .join(" · ")
    .replace(/[#*`>|]+/g, "");
}

/** The first few values in a value, without their names. */
function wordsIn(value: unknown, found: string[]): string[] {
  if (typeof value === "object" && value !== null) {
    for (const part of Object.values(value)) if (found.length < 8) wordsIn(part, found);
  } else
    found.push(
      ...outline(value)
        .slice(0, 160)
        .split("\n")
        .filter((line) => /[\p{L}\d]/u.test(line)),
    );
  return found;
}

function Nothing({ isFiltered }: { isFiltered: boolean }) {
  return isFiltered ? (
    <Empty icon="inbox" title="No reviews match">
      <Button onClick={() => setQuery({ workflow: undefined, kind: undefined })}>Show all</Button>
    </Empty>
  ) : (
    <Empty icon="done" title="Nothing is waiting for you">
      <p>When a run needs an approval or an answer, it appears here by itself.</p>
      {mayRead() && <a href={linkTo(["workflows"])}>Start a workflow</a>}
    </Empty>
  );
}
