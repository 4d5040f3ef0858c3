/** Where a stage stands, in a sentence, and the buttons that move it on. */
import { useState } from "preact/hooks";
import type { NextOptions, StageStatus } from "stepwell/client";
import { useAction, useLive } from "../data/live.js";
import { linkTo } from "../data/route.js";
import { api, may, mayAnswer, statusOf } from "../data/session.js";
import { headlineOf, inputWords } from "../inbox/kinds.js";
import { FileChanges, FileNotices, WhatToLookAt } from "../inbox/work.js";
import { Confirm, toast } from "../ui/overlays.js";
import { Button, Failure, Notice } from "../ui/parts.js";
import { Value } from "../ui/value.js";
import { explain, titled } from "../ui/words.js";
import { MaterialForm, MaterialList } from "./material.js";
import { SendBack } from "./send-back.js";
import type { StageProps } from "./stage-props.js";

export function StageActions({
  name,
  status,
  stage,
  hasUnsaved,
  onMoveOn,
}: StageProps & { hasUnsaved: boolean; onMoveOn(): void }) {
  const workspace = api.workspace(name);
  const { state, review_id: reviewId } = stage;
  const review = useLive(async () => (reviewId ? api.review(reviewId) : undefined), [reviewId], "").data;
  const action = useAction();
  const [dialog, setDialog] = useState<"redo" | "back" | "skip" | undefined>(undefined);
  const title = titled(stage.name);
  const at = status.stages.indexOf(stage);
  // A stage that has run may be settled while an edit before it is at its gate. One that has not must wait for that gate.
  const isPassed = (one: StageStatus): boolean =>
    one.state === "done" || (one.state === "review" && state !== "pending" && !one.reviewer);
  const blocker = status.stages.slice(0, at).find((one) => !isPassed(one));
  const unapproved = status.stages.slice(0, at).flatMap((one) => (one.state === "review" ? titled(one.name) : []));
  const after = status.stages.find((one) => one.state !== "done" && one.state !== "review");
  const isConflict = review?.form === "disk-conflict";
  const needsInbox = review && (isConflict || (state === "asking" && !stage.needs));
  const canAct =
    may("review") &&
    (state !== "review" || !stage.reviewer || (review !== undefined && mayAnswer(review))) &&
    !blocker &&
    !needsInbox;
  const takesMaterial =
    canAct && !stage.stub && (state === "asking" ? review !== undefined : state === "pending" && at === 0);
  const isNew = takesMaterial && state === "pending";
  const missing = useLive(
    async () => (isNew ? (await workspace.context(stage.name)).missing : []),
    [stage.name, isNew],
  );
  const needs = (missing.data ?? []).flatMap(({ path, reason, required }) =>
    reason === "absent" && required ? path : [],
  );
  const disabled = action.isBusy || hasUnsaved;
  const expect = status.stages.flatMap((one) => (one.state === "review" && one.hash) || []);
  const next = (options?: NextOptions): Promise<unknown> => workspace.next({ ...options, expect }).then(onMoveOn, tell);
  // `next` passes every gate that is open, and runs the stage after them. A named reviewer's gate takes an answer.
  const runsNext = after?.state === "pending" && !after.stub && !stage.reviewer;
  const approve = (): Promise<unknown> =>
    reviewId && !runsNext ? api.answer(reviewId, { action: "approve" }, { channel: "studio" }).then(onMoveOn) : next();
  const onClose = (): void => setDialog(undefined);
  const button = (words: string, work: () => Promise<unknown>, icon: "play" | "check") => (
    <Button look="primary" icon={icon} disabled={disabled} onClick={() => action.run(work)}>
      {words}
    </Button>
  );
  return (
    <>
      <header class="spread top wrap">
        <div>
          <h2>{title}</h2>
          <p class="muted">
            {hasUnsaved
              ? "Save or discard your edit before you go on."
              : blocker && state === "pending"
                ? `It comes after ${titled(blocker.name)}.`
                : standing(stage)}
          </p>
        </div>
        {needsInbox && (
          <a class="button primary" href={linkTo(["reviews", review.review_id])}>
            Answer in the inbox
          </a>
        )}
        {canAct && (
          <div class="row">
            {["pending", "asking", "failed"].includes(state) && (
              <Button look="quiet" onClick={() => setDialog("skip")}>
                Skip
              </Button>
            )}
            {["review", "done", "stale"].includes(state) && (
              <Button
                look={state === "stale" ? "primary" : "quiet"}
                icon="redo"
                disabled={disabled}
                onClick={() => setDialog("redo")}
              >
                Redo
              </Button>
            )}
            {state === "stale" && (
              <Button
                icon="check"
                disabled={disabled}
                onClick={() => action.run(() => next({ stage: stage.name, keep: true }))}
              >
                Keep as it is
              </Button>
            )}
            {state === "review" && review && (
              <Button icon="back" disabled={disabled} onClick={() => setDialog("back")}>
                Send back
              </Button>
            )}
            {state === "review" &&
              button(runsNext ? `Approve and run ${titled(after.name)}` : "Approve", approve, "check")}
            {state === "pending" && !takesMaterial && !stage.stub && button(`Run ${title}`, next, "play")}
            {state === "failed" && button("Try again", next, "play")}
          </div>
        )}
      </header>
      <Failure error={action.error} />
      {stage.error && (
        <Notice tone="bad" title="This stage failed">
          <span class="lines">{stage.error.message}</span>
        </Notice>
      )}
      {state === "stale" && (
        <Notice tone="warn" title="Changed since this was made">
          <Value isExact value={stage.changed} />
        </Notice>
      )}
      {(state === "asking" || isConflict) && review && (
        <Notice tone="warn">{stage.needs ? `It needs ${inputWords(stage.needs)}` : headlineOf(review)}</Notice>
      )}
      <FileNotices notices={stage.notices} />
      {state === "review" && review && <WhatToLookAt review={review} />}
      {state === "review" && review && <FileChanges review={review} />}
      {takesMaterial && <MaterialList name={name} status={status} stage={stage} />}
      {takesMaterial && (
        <MaterialForm
          draftName={`material ${name} ${stage.name}`}
          needs={needs.length > 1 ? needs : undefined}
          isNeeded={state === "asking"}
          verb={state === "asking" ? "Send and carry on" : `Run ${title}`}
          send={(input) => (state === "asking" && input ? workspace.supply(stage.name, input) : next({ input }))}
        />
      )}
      {dialog === "redo" && (
        <Confirm
          title={`Redo ${title}?`}
          verb="Redo"
          work={() => next({ stage: stage.name, redo: stage.edited })}
          onClose={onClose}
        >
          <p>
            It is made afresh from its inputs as they are now.{" "}
            {stage.edited ? "That replaces an edit, which" : "The present output"} stays among the versions.
          </p>
          {unapproved.length > 0 && <p>This also approves what is in review before it: {unapproved.join(", ")}.</p>}
        </Confirm>
      )}
      {dialog === "skip" && (
        <Confirm
          title={`Skip ${title}?`}
          verb="Skip"
          work={() => workspace.skip(stage.name).then(onMoveOn)}
          onClose={onClose}
        >
          <p>This job goes on without it. You can still run it later.</p>
        </Confirm>
      )}
      {dialog === "back" && review && <SendBack review={review} title={title} onClose={onClose} onSent={onMoveOn} />}
    </>
  );
}

/** After a conflict the page may move to another stage, and this pane's own notice would go with it. */
function tell(error: unknown): never {
  if (statusOf(error) === 409) toast(explain(error));
  throw error;
}

function standing({ state, skipped, stub, reviewer, verdict, ruled_out: why }: StageStatus): string {
  if (why) return `It does not run in this job, since ${why}.`;
  if (skipped) return "It was skipped in this job.";
  if (!may("review") && state !== "running" && state !== "done") return "Taking it further needs the reviewer role.";
  if (stub && state === "pending") return "Its instructions have yet to be written.";
  const said = verdict === undefined ? "" : `Its verdict is “${verdict}”. `;
  return (
    said +
    {
      pending: "Ready to run.",
      running: "At work. Its output appears here when it is ready.",
      asking: "It needs something from you.",
      review: reviewer ? `Ready for ${reviewer} to review.` : "Read it, edit it if you like, and approve it.",
      done: "Done.",
      stale: "What it was made from has changed. Redo it, or keep it.",
      failed: "Nothing was lost. Mend the cause and try again.",
    }[state]
  );
}
