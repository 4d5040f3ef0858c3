/** Runs as people and programs see them, and waiting for one to settle. */
import { isFinished, type RunRow, type RunStatus } from "../store/rows.js";
import { Listener } from "./bell.js";
import type { RunContext, Usage } from "./contracts.js";
import { type Core, type Reading, unknownRun } from "./core.js";
import type { Outcome } from "./entries.js";
import { addUsage } from "./record.js";
import { type Review, toReviews } from "./reviews.js";
import { type RunError, type StepView, stepViews, toRunError } from "./steps.js";
import type { Worker } from "./worker.js";

const POLL_MS = 500;
const MOST_REVIEWS = 100_000;

export interface RunSummary {
  id: string;
  workflow: string;
  status: RunStatus;
  parentId?: string;
  /** When a waiting run carries on by itself. */
  wakeAt?: number;
  context: RunContext;
  createdAt: number;
  updatedAt: number;
}

export interface Run<Output = unknown> extends RunSummary {
  output?: Output;
  error?: RunError;
  /** The open ones, those of its child runs included. */
  reviews: Review[];
}

export interface RunDetail extends Run {
  input: unknown;
  steps: StepView[];
  /** All that it has spent, on earlier versions of its steps and in its child runs too. */
  usage: Usage;
}

export interface WaitOptions {
  /**
   * Returns when the run has ended, and before that:
   * - `rest`: as soon as it waits for anything;
   * - `input`: as soon as it waits for a person or a signal, but not while it only sleeps;
   * - `end`: never.
   */
  until?: "rest" | "input" | "end" | undefined;
  signal?: AbortSignal | undefined;
}

export function toSummary(row: RunRow): RunSummary {
  const { id, workflow, status, createdAt, updatedAt } = row;
  const summary: RunSummary = { id, workflow, status, context: JSON.parse(row.context), createdAt, updatedAt };
  if (row.parentId !== null) summary.parentId = row.parentId;
  if (status === "waiting" && row.wakeAt !== null) summary.wakeAt = row.wakeAt;
  return summary;
}

export async function toRun(core: Core, row: RunRow): Promise<Run> {
  const run: Run = { ...toSummary(row), reviews: [] };
  if (row.result === null) {
    run.reviews = await toReviews(core, await core.store.openReviews({ runId: row.id, limit: MOST_REVIEWS }));
    return run;
  }
  const values = await core.load(core.values(), [row.result]);
  const outcome: Outcome = JSON.parse(row.result);
  if (outcome.error) run.error = toRunError(outcome.error, values);
  else run.output = values.unpack(outcome.output);
  return run;
}

export async function toDetail(core: Core, row: RunRow): Promise<RunDetail> {
  const reading = await core.read(row.id);
  const { history, values } = reading;
  history.assumeApplied();
  const steps = stepViews(reading, row.status);
  const usage = await usageBelow(core, row.id, reading, new Set([row.id]));
  return { ...(await toRun(core, row)), input: values.unpack(history.input), steps, usage };
}

async function usageBelow(core: Core, id: string, known: Reading | undefined, seen: Set<string>): Promise<Usage> {
  const { history } = known ?? (await core.read(id));
  let usage = history.records.reduce<Usage>((sum, record) => addUsage(sum, record?.usage), addUsage({}, {}));
  const children = history.records.flatMap((record) => record?.header.child ?? []);
  const { tokens, cost } = children.length > 0 ? await core.store.spent(id) : { tokens: 0, cost: 0 };
  if (tokens + cost === 0) return usage;
  for (const child of children)
    if (seen.size < seen.add(child).size) usage = addUsage(usage, await usageBelow(core, child, undefined, seen));
  return usage;
}

export async function waitForRun(
  core: Core,
  worker: Worker | undefined,
  id: string,
  options: WaitOptions,
): Promise<Run> {
  const { until = "input", signal } = options;
  const listener = new Listener();
  const abort = (): void => listener.ring(signal?.reason);
  signal?.throwIfAborted();
  signal?.addEventListener("abort", abort);
  core.bell.listen(listener, id);
  try {
    for (;;) {
      const execution = worker?.execution(id);
      while (execution && worker?.execution(id) === execution) await listener.next(POLL_MS);
      const left = execution?.left;
      if (left && isFinished(left.status) && !worker?.isWorking(id)) return await toRun(core, left);
      const family = await core.store.family(id);
      const row = family.find((member) => member.id === id) ?? unknownRun(id);
      if (isFinished(row.status)) return await toRun(core, row);
      for (const member of family) worker?.follow(member.rootId);
      const now = core.now();
      const isBusy = family.some(({ status, wakeAt }) => status !== "waiting" || (wakeAt !== null && wakeAt <= now));
      if (!isBusy && until !== "end") {
        const run = await toRun(core, row);
        const times = family.flatMap(({ wakeAt }) => wakeAt ?? []);
        if (times.length > 0) run.wakeAt = times.reduce((one, other) => Math.min(one, other));
        if (until === "rest" || run.reviews.length > 0 || times.length === 0) return run;
      }
      if (isBusy) worker?.poke(false);
      if (family.filter((member) => core.bell.listen(listener, member.id)).length === 0) await listener.next(POLL_MS);
    }
  } finally {
    signal?.removeEventListener("abort", abort);
    core.bell.leave(listener);
  }
}
