/** One run: where it stands, its timeline, and the step that is chosen. */
import { useMemo, useState } from "preact/hooks";
import type { Aftermath, Receipt, Run, RunDetail } from "stepwell/client";
import { useCell, useDraft } from "../data/cell.js";
import { useAction, useLive } from "../data/live.js";
import { linkTo, setQuery } from "../data/route.js";
import { api, may } from "../data/session.js";
import { headlineOf } from "../inbox/kinds.js";
import { Download } from "../ui/download.js";
import { Confirm, toast } from "../ui/overlays.js";
import { Ago, Await, Button, Facts, Failure, Notice, PageHead, State } from "../ui/parts.js";
import { Tabs } from "../ui/tabs.js";
import { isNothing, Value } from "../ui/value.js";
import { counted, dated, figure, money, titled } from "../ui/words.js";
import { RunEvidence } from "./evidence.js";
import { isOver, tookOf } from "./list.js";
import { marksOf, rowId } from "./rows.js";
import { StepPane } from "./step.js";
import { Steps } from "./steps.js";
import { type RunWatch, useRun } from "./watch.js";

export function RunPage({ id, query }: { id: string; query: Record<string, string> }) {
  const { watch, loaded } = useRun(id);
  return (
    <div class={`page wide run ${query.step ? "reading" : ""}`}>
      <Await loaded={loaded} what="this run">
        {(run) => <RunView run={run} watch={watch} query={query} />}
      </Await>
    </div>
  );
}

function RunView({ run, watch, query }: { run: Run; watch: RunWatch; query: Record<string, string> }) {
  const id = run.run_id;
  const details = useCell(watch.details);
  const detail = details.get(id);
  const [receipt, setReceipt] = useDraft<Receipt>(`receipt ${id}`);
  const version = `${detail?.updated_at} ${detail?.status} ${detail?.steps.filter((step) => step.ended_at).length}`;
  const aftermath = useLive(async () => receipt && api.aftermath(receipt), [receipt], version).data;
  const marks = useMemo(() => marksOf(aftermath, receipt?.steps ?? []), [aftermath]);
  const stepRun = query.run ?? id;
  // A review may name a step that is shown as part of the one around it.
  const steps = details.get(stepRun)?.steps;
  const step =
    steps?.find(({ key }) => key === query.step) ?? steps?.findLast(({ key }) => query.step?.startsWith(`${key}/`));
  return (
    <>
      <Head run={run} detail={detail} />
      <Standing run={run} />
      {aftermath && (
        <Consequences
          aftermath={aftermath}
          isGoing={run.status === "running" || run.status === "queued"}
          onDismiss={() => setReceipt(undefined)}
        />
      )}
      <div class="run-body">
        <Steps id={id} watch={watch} marks={marks} also={stepRun} chosen={step && rowId(stepRun, step.key)} />
        <section class="card step-pane" aria-label={step ? "The step" : "The run's result"}>
          {step ? (
            <StepPane
              key={rowId(stepRun, step.key)}
              runId={stepRun}
              brief={step}
              reviews={run.reviews}
              watch={watch}
              onChanged={(given) => {
                setReceipt(given);
                watch.touch();
              }}
            />
          ) : (
            <Outcome run={run} detail={detail} />
          )}
        </section>
      </div>
    </>
  );
}

function Head({ run, detail }: { run: Run; detail: RunDetail | undefined }) {
  const [isCancelling, setCancelling] = useState(false);
  const action = useAction();
  const resume = (): void => action.run(() => api.resume(run.run_id).then(() => toast("Resumed")));
  const canResume =
    run.status === "failed" || run.status === "cancelled" || (run.status === "waiting" && run.reviews.length === 0);
  const { total_tokens: tokens = 0, cost = 0 } = detail?.usage ?? {};
  return (
    <>
      <PageHead
        title={titled(run.workflow)}
        back={run.parent_id ? [linkTo(["runs", run.parent_id]), "The run that started it"] : [linkTo(["runs"]), "Runs"]}
        about={
          <>
            <State state={run.status} />
            <span>
              Started <Ago time={run.created_at} />
            </span>
            {isOver(run) && <span>Took {tookOf(run)}</span>}
            {tokens > 0 && <span>{counted(tokens, "token")}</span>}
            {cost > 0 && <span>{money(cost)}</span>}
            <span class="id">{run.run_id}</span>
          </>
        }
      >
        {may("admin") && canResume && (
          <Button look={isOver(run) ? "primary" : undefined} icon="play" disabled={action.isBusy} onClick={resume}>
            Resume
          </Button>
        )}
        {run.status === "completed" && !isNothing(run.output) && (
          <Download load={(format) => api.export(run.run_id, { format })} />
        )}
        {may("run") && !isOver(run) && <Button onClick={() => setCancelling(true)}>Cancel run</Button>}
      </PageHead>
      <Failure error={action.error} />
      {isCancelling && (
        <Confirm
          isDanger
          title="Cancel this run?"
          verb="Cancel the run"
          work={() => api.cancel(run.run_id)}
          onClose={() => setCancelling(false)}
        >
          <p>
            Work in progress stops, and its open reviews are withdrawn. Finished steps are kept, and you can resume it
            later.
          </p>
        </Confirm>
      )}
    </>
  );
}

function Standing({ run: { error, reviews, status, wake_at } }: { run: Run }) {
  const [first] = reviews;
  if (error && status === "failed")
    return (
      <Notice
        tone="bad"
        title="This run failed"
        actions={
          error.step && <Button onClick={() => setQuery({ step: error.step, run: undefined })}>Show the step</Button>
        }
      >
        <span class="lines">{error.message}</span>
      </Notice>
    );
  if (first)
    return (
      <Notice
        tone="warn"
        title={reviews.length > 1 ? `Waiting for ${figure(reviews.length)} answers` : "Waiting for an answer"}
        actions={
          <a class="button" href={linkTo(["reviews", first.review_id])}>
            Open the review
          </a>
        }
      >
        {headlineOf(first).slice(0, 200)}
      </Notice>
    );
  return status === "waiting" && wake_at ? <Notice>It carries on by itself at {dated(wake_at)}.</Notice> : null;
}

function Consequences({
  aftermath: { redone, reused, added },
  isGoing,
  onDismiss,
}: {
  aftermath: Aftermath;
  isGoing: boolean;
  onDismiss(): void;
}) {
  return (
    <Notice tone="busy" actions={<Button look="quiet" icon="cross" label="Dismiss" onClick={onDismiss} />}>
      <span>
        <strong>{isGoing ? "Since your change, so far:" : "Since your change:"}</strong>{" "}
        {counted(redone.length, "step")} redone, {figure(reused.length)} reused
        {added.length > 0 && `, ${figure(added.length)} new`}.
      </span>
    </Notice>
  );
}

function Outcome({ run, detail }: { run: Run; detail: RunDetail | undefined }) {
  const { input_tokens: read = 0, output_tokens: written = 0, cost = 0 } = detail?.usage ?? {};
  const hasTools = detail?.steps.some(({ kind }) => kind === "tool" || kind === "child") ?? false;
  const result = () =>
    run.status === "completed" ? (
      <Value value={run.output} />
    ) : (
      <p class="muted">There is no result yet. Choose a step to see what it did.</p>
    );
  return (
    <Tabs
      label="About the run"
      tabs={[
        ["Result", result],
        !isNothing(detail?.input) && ["Input", () => <Value value={detail?.input} />],
        read + written > 0 && [
          "Usage",
          () => (
            <Facts
              facts={[
                ["Tokens read", figure(read)],
                ["Tokens written", figure(written)],
                ["Cost", cost > 0 && money(cost)],
              ]}
            />
          ),
        ],
        hasTools && ["Evidence", () => <RunEvidence runId={run.run_id} version={run.updated_at} />],
      ]}
    />
  );
}
