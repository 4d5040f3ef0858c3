/** `sync`: records in the journal what has changed on disk, and writes to disk what is newer in the journal. */

import { isDeepStrictEqual } from "node:util";
import {
  type Change,
  closedReview,
  type Provenance,
  type Run,
  type RunDetail,
  type StepView,
} from "../../engine/index.js";
import { StepwellError } from "../../errors.js";
import type { Files } from "../contracts/index.js";
import { replan, reruns, untilSettled } from "../state/decisions.js";
import { noteIfFinished } from "../state/finished.js";
import { hashContent, hashFiles, type JobPlan, ON_DISK, resultOf, type StageResult, stepOf } from "../state/job.js";
import { aboutJob, findJob, type Job, movedMeanwhile, readLedger, refuseIfAway } from "../state/ledger.js";
import type { OpenWorkspace } from "../state/location.js";
import { isEmpty } from "../state/maps.js";
import { savedFiles, withContents } from "../state/results.js";
import { inTurn } from "../state/turns.js";
import { readBack } from "./documents.js";
import { isBehind, reconcile } from "./reconcile.js";
import { headOf, type Snapshot, type StageSnapshot, takeSnapshot } from "./snapshot.js";

/** An engine that works no runs would wait for ever. */
const SETTLE_MS = 5000;

export interface SyncOptions extends Provenance {
  /** Pauses the run before the first stage that would do paid work. Otherwise only a person's edit pauses it. */
  hold: boolean;
  /** The stages whose files the caller is about to take off the disk. */
  cleared?: string[] | undefined;
  /** More to record in the same commit. */
  also?: ((snapshot: Snapshot) => { plan?: Partial<JobPlan>; changes?: Change[] }) | undefined;
}

export interface Synced extends Snapshot {
  /** Something was recorded, so the snapshot shows the run as it was before. */
  changed: boolean;
  /** The stage that the run now waits before. */
  pausedAt: string | undefined;
}

/** Works from `taken` if it is given, and from a new snapshot after a conflict. */
export function sync(workspace: OpenWorkspace, options: SyncOptions, taken?: Snapshot): Promise<Synced> {
  return untilSettled(async (isFirst) => {
    const snapshot = (isFirst && taken) || (await takeSnapshot(workspace));
    const { run, stages, plan, recordedPlan } = snapshot;
    // A job that no worker has begun has read nothing yet, and takes no decision.
    const isDecided = (): boolean => !isDeepStrictEqual({ ...plan, ...options.also?.(snapshot).plan }, plan);
    if (!run || !(recordedPlan || isDecided())) return { ...snapshot, changed: false, pausedAt: plan.pausedAt };
    await noteIfFinished(workspace, run);
    const { changes, pausedAt, again } = await changesOf(workspace, snapshot, run, options);
    if (changes.length > 0 || stages.some(isBehind)) await checkUnmoved(workspace, run, snapshot);
    const { by, channel, cleared = [] } = options;
    await reconcile(workspace, snapshot, { changes, again, cleared, who: { by, channel } });
    return { ...snapshot, changed: changes.length > 0, pausedAt };
  });
}

/** Before a person answers or steers the run. Throws if they are about to answer a review of files that have changed. */
export async function syncJob(found: OpenWorkspace, runId: string, reviewId: string | undefined): Promise<void> {
  const job = await findJob(found, runId);
  if (!job) return;
  refuseIfAway(job);
  const workspace = aboutJob(found, job);
  const isSynced = await inTurn(workspace, async () => {
    // It was moved while this waited for its turn.
    if ((await readLedger(workspace)).runId !== runId) return false;
    const { changed, run, stages } = await sync(workspace, { ...ON_DISK, hold: false });
    // The changes may close a review, or open one.
    const isMade = stages.every(({ result, skipped }) => result || skipped);
    if (changed && (run?.reviews.length || isMade)) await settle(workspace, runId);
    if (reviewId !== undefined) await refuseIfOutdated(workspace, runId, reviewId);
    return true;
  });
  if (!isSynced) await syncJob(found, runId, reviewId);
}

/** With no worker up, the review of files that have changed is still open. */
async function refuseIfOutdated({ engine }: OpenWorkspace, runId: string, reviewId: string): Promise<void> {
  if ((await engine.peek(runId)).status === "waiting") return;
  const { step, status } = await engine.review(reviewId);
  const forecast = status === "open" ? await engine.forecast(runId) : [];
  if (forecast.some((one) => one.step === step && (one.fate === "redo" || one.fate === "gone")))
    throw closedReview(reviewId, "superseded");
}

/** Waits, but not for long, until the run has taken in what was recorded. */
export async function settle({ engine }: OpenWorkspace, runId: string): Promise<Run> {
  return (await engine.waitAtMost(runId, SETTLE_MS, { until: "rest" })) ?? engine.peek(runId);
}

async function changesOf(
  workspace: OpenWorkspace,
  snapshot: Snapshot,
  run: RunDetail,
  options: SyncOptions,
): Promise<{ changes: Change[]; pausedAt: string | undefined; again: StageSnapshot[] }> {
  const { steps, stages, recordedPlan } = snapshot;
  const changes: Change[] = [];
  for (const compared of stages) {
    const { name } = compared.stage;
    if (compared.sources) changes.push(...reruns(steps, name, "sources"));
    changes.push(...(await bothVersions(workspace, snapshot, run, compared)), ...compared.changes);
    if (!options.hold && isDeadEnd(compared, steps)) changes.push(...reruns(steps, name, "stage"));
  }
  const also = options.also?.(snapshot);
  changes.push(...(also?.changes ?? []));
  const plan = { ...snapshot.plan, ...also?.plan };
  const [guarded] = plan.editedInPart ?? [];
  if (guarded === undefined) delete plan.editedInPart;
  const isQuiet = changes.length === 0 && isDeepStrictEqual(plan, recordedPlan);
  if (!options.hold) delete plan.pausedAt;
  else if (!isQuiet && !also?.plan?.pausedAt) Object.assign(plan, pauseOf(snapshot, plan, changes));
  if (guarded !== undefined) plan.pausedAt ??= guarded;
  if (!isDeepStrictEqual(plan, recordedPlan)) changes.unshift(replan(steps, () => plan));
  const again = stages.filter(({ isBack, step }) => isBack && also?.changes?.some((one) => one.step === step?.key));
  return { changes, pausedAt: plan.pausedAt, again };
}

/** A failure that no step inside the stage made would come again on a resume. Only a fresh start gets past it. */
function isDeadEnd({ step }: StageSnapshot, steps: StepView[]): boolean {
  const message = step?.error?.message;
  return (
    message !== undefined && !steps.some(({ parent, error }) => parent === step?.key && error?.message === message)
  );
}

/** A stage that is under way is left to go on. */
function pauseOf({ stages }: Snapshot, plan: JobPlan, changes: Change[]): Pick<JobPlan, "pausedAt"> {
  const first = stages.find(
    ({ stage, result, ruledOut }) => !result && !ruledOut && !plan.skipped.includes(stage.name),
  );
  const isLeft = (first?.running || first?.question) && !changes.some(({ step }) => step === first.step?.key);
  return first && !isLeft ? { pausedAt: first.stage.name } : {};
}

/** Where both have changed, the disk's version goes into the history. The run's `write` step then asks which is to stand. */
async function bothVersions(
  { engine }: OpenWorkspace,
  { layout, job }: Snapshot,
  run: RunDetail,
  { stage, step, drift, changes }: StageSnapshot,
): Promise<Change[]> {
  const recorded = resultOf(step);
  if (!step || !recorded || !drift) return [];
  const isAsked = stepOf(run.steps, "conflict", stage.name)?.status === "waiting";
  if (isEmpty(drift.contested)) return isAsked ? reruns(run.steps, stage.name, "write") : [];
  if (await areFromOtherJobs(job, drift.contested)) return [];
  const files = { ...savedFiles(recorded), ...drift.contested };
  const versions = (await engine.history(run.id, step.key)).map(({ output }) => output as StageResult | undefined);
  if (versions.some((version) => version && hashFiles(savedFiles(version)) === hashFiles(files))) return [];
  const back = changes.length > 0 ? [] : [{ step: step.key, value: recorded }];
  const value = withContents(recorded, await readBack(layout, files, recorded));
  return [{ step: step.key, value, expect: step.hash }, ...back];
}

/** Each is as another job wrote it. It is then in that job's history, and is nobody's edit of this one. */
async function areFromOtherJobs(job: Job, files: Files): Promise<boolean> {
  for (const [path, content] of Object.entries(files)) {
    const file = await job.sharedFile?.(path);
    if (!file || file.runId === job.runId || file.versions.at(-1) !== hashContent(content)) return false;
  }
  return true;
}

/** A stage that ended while the disk was being read would look like a person's edit, and files that were being moved as if deleted. */
async function checkUnmoved(workspace: OpenWorkspace, run: RunDetail, { head, job }: Snapshot): Promise<void> {
  const now = await readLedger(workspace);
  if (now.root !== job.root || now.runId !== job.runId) throw movedMeanwhile(job);
  if ((await headOf(workspace, run.id)) === head) return;
  const results = ({ steps }: RunDetail): unknown[] =>
    steps.flatMap(({ kind, hash }) => (kind === "stage" ? [hash] : []));
  if (!isDeepStrictEqual(results(run), results(await workspace.engine.get(run.id))))
    throw new StepwellError("conflict", `Run ${run.id} keeps moving on while its folder is read. Try again.`);
}
