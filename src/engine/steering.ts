/** What a person can do to a run from outside: change steps, resume, signal, cancel. */
import { StepwellError } from "../errors.js";
import type { Amendment } from "../store/amendment.js";
import { isFinished, type RunRow } from "../store/rows.js";
import type { NewDocument } from "../store/statements.js";
import type { OnChange, Provenance } from "./contracts.js";
import { type Core, unknownRun } from "./core.js";
import type { ChangedStep } from "./differences.js";
import type { Entry, EntryOf, Request } from "./entries.js";
import type { History } from "./history.js";
import { checkName } from "./ids.js";
import type { StepRecord } from "./record.js";
import { answerReview, provenanceOf, toReviews } from "./reviews.js";
import { type JsonSchema, parse } from "./schemas.js";
import type { Values } from "./values.js";

export interface Terms {
  /** Where the journal must end. */
  expectedHead?: number | undefined;
  /** A cancelled run takes the requests and stays cancelled, so that it does no stale work when it is resumed. */
  evenIfCancelled?: boolean | undefined;
}

/** Appends requests, and wakes the run and any finished run above it. Gives the first one's number. */
export function request(
  core: Core,
  runId: string,
  requests: (Request & { at: number })[],
  values: Values,
  { expectedHead, evenIfCancelled }: Terms,
): Promise<number> {
  return core.amend(async (amendment) => {
    const run = (await amendment.lock(runId)) ?? unknownRun(runId);
    if (run.status === "cancelled" && !evenIfCancelled)
      throw new StepwellError("conflict", `Run ${runId} was cancelled. Resume it before you change it.`);
    let first: number | undefined;
    for (const entry of requests) {
      const data = JSON.stringify(entry);
      const seq = await amendment.append(runId, data, { chunks: values.chunksOf(data) });
      first ??= seq;
    }
    if (expectedHead !== undefined && first !== expectedHead + 1)
      throw new StepwellError("conflict", `Run ${runId} moved on while it was being edited. Look at it again.`);
    if (run.status !== "cancelled") await reopen(amendment, run, core.now());
    return first ?? 0;
  });
}

/** Queues a run. If it had ended, its parents have used its result, so they must look at it again. */
async function reopen(amendment: Amendment, run: RunRow, at: number): Promise<void> {
  await amendment.wake(run.id, at);
  if (!isFinished(run.status)) return;
  for (const id of await amendment.parents(run.id)) {
    const parent = await amendment.lock(id);
    if (!parent) continue;
    await amendment.append(id, JSON.stringify({ type: "child_changed", at, child: run.id } satisfies Entry));
    if (parent.status !== "cancelled") await reopen(amendment, parent, at);
  }
}

export interface ResumeOptions extends Provenance {
  /** Settles the differences that new code makes, in place of a review. */
  onChange?: OnChange | undefined;
}

/** Gives the keys of the failed steps that will be retried. */
export async function resumeRun(core: Core, runId: string, options: ResumeOptions): Promise<string[]> {
  const { onChange } = options;
  if (onChange !== undefined && onChange !== "keep" && onChange !== "redo")
    throw new StepwellError("bad_usage", 'onChange must be "keep" or "redo".');
  const who = provenanceOf(options);
  const [retried, failedBelow] = await planRetries(core, await core.row(runId));
  if (onChange) await settleOpenReviews(core, runId, onChange, who);
  const below = onChange ? (await core.store.family(runId)).map((row) => row.id) : [];
  const entry = { at: core.now(), onChange, ...who };
  await core.amend(async (amendment) => {
    const run = (await amendment.lock(runId)) ?? unknownRun(runId);
    if (!onChange && run.status !== "waiting" && run.status !== "failed" && run.status !== "cancelled") return;
    for (const id of new Set([...failedBelow, ...below])) if (id !== runId) await resumeIn(amendment, id, entry);
    await resumeIn(amendment, runId, entry);
    await reopen(amendment, run, entry.at);
  });
  return retried;
}

/** A redo that would replace a person's edit is left for its own review. */
async function settleOpenReviews(core: Core, runId: string, action: OnChange, who: Provenance): Promise<void> {
  for (const { id, input } of await toReviews(
    core,
    await core.store.openReviews({ runId, kind: "changed", limit: 100_000 }),
  )) {
    const { changes } = input as { changes: ChangedStep[] };
    const only = changes.filter(({ edited }) => action === "keep" || !edited).map(({ step }) => step);
    if (only.length > 0)
      await answerReview(core, id, only.length === changes.length ? { action } : { action, only }, who);
  }
}

export async function resumeIn(amendment: Amendment, id: string, entry: ResumeOptions & { at: number }): Promise<void> {
  const run = await amendment.lock(id);
  if (!run) return;
  const retry = run.status === "failed";
  await amendment.append(id, JSON.stringify({ type: "workflow_resumed", retry, ...entry } satisfies Entry));
  await amendment.wake(id, entry.at);
}

/** The keys of the steps to retry, and the child runs that must be resumed for them. */
async function planRetries(core: Core, run: RunRow): Promise<[string[], string[]]> {
  if (run.status !== "failed") return [[], []];
  const { history } = await core.read(run.id);
  const below: string[] = [];
  for (const { header } of withInnerFailures(history, history.retry)) {
    const child = header.child === undefined ? undefined : await core.store.run(header.child);
    if (child?.status === "failed" || child?.status === "cancelled")
      below.push(child.id, ...(await planRetries(core, child))[1]);
  }
  return [history.retry.map((id) => history.record(id).key), below];
}

function withInnerFailures(history: History, ids: number[]): StepRecord[] {
  return ids
    .map((id) => history.record(id))
    .flatMap((record) => [record, ...withInnerFailures(history, record.retry ?? [])]);
}

/** A signal is kept until a wait takes it. One that does not fit a wait which is already open is refused. */
export async function signalRun(
  core: Core,
  runId: string,
  name: string,
  value: unknown,
  who: Provenance,
): Promise<void> {
  checkName("A signal's name", name);
  await core.row(runId);
  const { history, values } = await core.read(runId);
  const wait = history.records.find(
    (one) => one?.mode === "signal" && one.header.name === name && one.inUse && !one.outcome,
  );
  const { returns } = wait ? (values.unpack(wait.header.args) as { returns?: JsonSchema }) : {};
  if (returns) await parse(returns, value, "bad_input", `The signal "${name}"`);
  const at = core.now();
  const entry: Entry = { type: "signal_received", at, name, value: values.pack(value, "value"), ...provenanceOf(who) };
  const data = JSON.stringify(entry);
  await core.amend(async (amendment) => {
    const { status } = (await amendment.lock(runId)) ?? unknownRun(runId);
    if (status === "completed" || status === "cancelled")
      throw new StepwellError("conflict", `Run ${runId} is ${status}, so it waits for no signal.`);
    await amendment.append(runId, data, { chunks: values.chunksOf(data) });
    if (status !== "failed") await amendment.wake(runId, at);
  });
}

/** With `ifUnfinished`, a run that has already ended is no conflict. */
export function cancelRun(core: Core, runId: string, options: Provenance, ifUnfinished = false): Promise<void> {
  const who = provenanceOf(options);
  return core.amend(async (amendment) => {
    const run = (await amendment.lock(runId)) ?? unknownRun(runId);
    const { status } = run;
    if (status === "cancelled" || (ifUnfinished && isFinished(status))) return;
    if (isFinished(status)) throw new StepwellError("conflict", `Run ${runId} has already ${status}.`);
    const message = who.by === undefined ? "The run was cancelled." : `The run was cancelled by ${who.by}.`;
    const entry = {
      type: "workflow_cancelled",
      at: core.now(),
      error: { code: "cancelled", message },
      ...who,
    } as const;
    await cancelIn(amendment, runId, entry, core.notices(core.info(run), entry));
  });
}

export async function cancelChildren(amendment: Amendment, ids: string[], at: number): Promise<void> {
  const error = { code: "cancelled", message: "Its parent run no longer needs it.", details: { withParent: true } };
  for (const id of ids) {
    const child = await amendment.lock(id);
    if (child && !isFinished(child.status))
      await cancelIn(amendment, id, { type: "workflow_cancelled", at, error }, []);
  }
}

export function isCancelledWithParent({ status, result }: RunRow): boolean {
  return status === "cancelled" && JSON.parse(result ?? "{}").error?.details?.withParent === true;
}

async function cancelIn(
  amendment: Amendment,
  id: string,
  entry: EntryOf<"workflow_cancelled">,
  documents: NewDocument[],
): Promise<void> {
  const { at, error } = entry;
  const release = { status: "cancelled" as const, wakeAt: null, result: JSON.stringify({ error }), at };
  await amendment.append(id, JSON.stringify(entry), { release, documents });
  // Only now can its worker open no more reviews.
  await amendment.withdrawReviews(id);
  await cancelChildren(amendment, await amendment.ownChildren(id), at);
}
