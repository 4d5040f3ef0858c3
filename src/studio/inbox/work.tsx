/** What a review shows, by its kind, and what has changed in it since the last round. */
import type { Review } from "stepwell/client";
import { own } from "../form/schema.js";
import { Diff, Patch } from "../ui/diff.js";
import { FileView, isBinary } from "../ui/file.js";
import { Icon } from "../ui/icon.js";
import { Verbatim } from "../ui/markdown.js";
import { Copy } from "../ui/overlays.js";
import { Ago, Badge, Notice } from "../ui/parts.js";
import { Some, Value } from "../ui/value.js";
import { counted, fileName, money, titled } from "../ui/words.js";
import { type Check, stageWorkOf } from "./kinds.js";

export function Work({ review }: { review: Review }) {
  const { kind, input } = review;
  const stage = stageWorkOf(review);
  if (stage)
    return (
      <>
        {stage.look_at.length > 0 && (
          <Notice title="What to look at">
            <Value value={stage.look_at.length > 1 ? stage.look_at : stage.look_at[0]} depth={1} />
          </Notice>
        )}
        {Object.entries(stage.files).map(([path, content]) => (
          <div key={path}>
            <p class="eyebrow file">{fileName(path)}</p>
            <FileView path={path} content={content} />
          </div>
        ))}
      </>
    );
  if (kind === "manual" && typeof input === "string")
    return (
      <>
        <Copy text={input}>Copy the prompt</Copy>
        <Verbatim text={input} />
      </>
    );
  if (kind === "budget") return <Budget spent={own(input, "spent")} limit={own(input, "limit")} />;
  const changes = kind === "changed" && own(input, "changes");
  if (Array.isArray(changes)) return <ChangedSteps changes={changes} />;
  return <Value value={input} isExact={kind === "tool" || kind === "once"} />;
}

export function SinceLastRound({ review, last }: { review: Review; last: Review }) {
  const feedback = own(last.reply?.answer, "feedback");
  const [before, after] = [stageWorkOf(last)?.files, stageWorkOf(review)?.files];
  return (
    <>
      {last.reply && typeof feedback === "string" && feedback !== "" && (
        <blockquote class="said">
          <p class="small muted">
            {last.reply.by ?? "A reviewer"} wrote <Ago time={last.reply.at} />
          </p>
          <p class="lines">{feedback}</p>
        </blockquote>
      )}
      {before && after ? (
        <FilesDiff before={before} after={after} />
      ) : (
        <Diff before={last.input} after={review.input} />
      )}
    </>
  );
}

export function FilesDiff({ before, after }: Record<"before" | "after", Record<string, unknown>>) {
  return (
    <>
      {[...new Set([...Object.keys(after), ...Object.keys(before)])].map((path) => (
        <div key={path}>
          <p class="eyebrow file">{fileName(path)}</p>
          {isBinary(path) ? (
            <FileView path={path} content={after[path]} />
          ) : (
            <Diff before={before[path]} after={after[path]} />
          )}
        </div>
      ))}
    </>
  );
}

export function Checks({ checks }: { checks: Check[] }) {
  return (
    <ul class="checks">
      {checks.map(({ name, condition, passed, note }, index) => (
        <li key={index}>
          <Badge tone={passed === null ? "plain" : passed ? "good" : "bad"}>
            <Icon name={passed === null ? "info" : passed ? "done" : "failed"} />
            {passed === null ? "Not judged" : passed ? "Passed" : "Failed"}
          </Badge>
          <div>
            <strong>{name}</strong>
            {condition && condition !== name && <p>{condition}</p>}
            {note && <p class="muted">{note}</p>}
          </div>
        </li>
      ))}
    </ul>
  );
}

function Budget({ spent, limit }: { spent: unknown; limit: unknown }) {
  const measures = [
    ["tokens", (value: number) => counted(value, "token")],
    ["cost", money],
  ] as const;
  return (
    <>
      {measures.map(([name, say]) => {
        const [used, most] = [Number(own(spent, name) ?? 0), Number(own(limit, name))];
        return most > 0 ? (
          <div key={name} class="field">
            <p>
              <strong>{say(used)}</strong> spent, of {say(most)}
            </p>
            <div class="bar">
              <span class="fill" style={{ width: `${Math.min(used / most, 1) * 100}%` }} />
            </div>
          </div>
        ) : null;
      })}
    </>
  );
}

interface ChangedStep {
  step: string;
  reason: string;
  edited: boolean;
  diff: string;
}

export const REASONS: Record<string, string> = {
  rerun: "Someone asked for it to be done again",
  input: "Its input changed",
  upstream: "An earlier step changed",
  code: "The workflow was changed",
  inside: "Something inside it changed",
};

function ChangedSteps({ changes }: { changes: ChangedStep[] }) {
  return (
    <Some items={changes}>
      {(shown) =>
        shown.map(({ step, reason, edited, diff }) => (
          <div key={step} class="field">
            <div class="row">
              <strong>{titled(step)}</strong>
              <span class="muted">{REASONS[reason]}</span>
              {edited && <Badge tone="warn">A redo replaces a person's edit</Badge>}
            </div>
            <Patch text={diff} />
          </div>
        ))
      }
    </Some>
  );
}
