/**
 * What an operation knows of a job: its folder, its ledger and its run, and where the disk differs from the journal.
 * Files are compared by their decoded text and never by times. Taking a snapshot changes nothing.
 */

import type { Change, Review, RunDetail, StepView } from "../../engine/index.js";
import { codeOf } from "../../errors.js";
import { Values } from "../../values/pack.js";
import { hashOf } from "../../values/packed.js";
import { ownValue } from "../../values/plain.js";
import { type Files, ruledOut, type Stage, verdictPath } from "../contracts/index.js";
import { redoing, reruns } from "../state/decisions.js";
import {
  hashContent,
  hashesOf,
  hashFiles,
  type JobPlan,
  newPlan,
  PLAN,
  resultOf,
  type StageResult,
  stepOf,
} from "../state/job.js";
import { type Job, noJob, readLedger, rootOf, writtenBy } from "../state/ledger.js";
import { type Folder, type Layout, type OpenWorkspace, readLayout } from "../state/location.js";
import { isEmpty, lookUp, without } from "../state/maps.js";
import { savedFiles, withContents } from "../state/results.js";
import { withStanding } from "../state/standing.js";
import { readIfThere } from "../state/writing.js";
import { adoption, readBack } from "./documents.js";
import { adoptable, asOnDisk, type Drift, unrecorded } from "./drift.js";
import { earlierOnDisk } from "./earlier.js";
import { withFollowed } from "./material.js";
import { ownDrift } from "./others.js";
import { withPrevious } from "./previous.js";
import { carriedSources, isYetToFollow, renamedPlan } from "./renamed.js";
import { byLabel, readSources, type Sources } from "./sources.js";
import { sharedPaths } from "./undo.js";

export interface StageSnapshot {
  stage: Stage;
  step: StepView | undefined;
  /** By a person, or by a verdict. */
  skipped: boolean;
  /** Why the verdicts leave it out. */
  ruledOut?: string;
  /** What its result is once the disk has been taken in. Nothing if it has yet to run. */
  result: StageResult | undefined;
  /** A person wrote some of the files that a redo would replace. */
  edited: boolean;
  /** Where the journal has a result. */
  drift: Drift | undefined;
  /** Its files as a person has left them, where that differs from the journal. */
  onDisk: Files | undefined;
  /** Its files are an earlier result for the same sources, which the run has yet to take. */
  isBack?: true;
  /** For outputs that wait to be adopted: their hash, and what the stage would have read when they were first seen. */
  foundWith?: NonNullable<JobPlan["foundWith"]>[string];
  /** Its sources as they are now, once the run has read them. */
  read?: Sources | undefined;
  /** Where they differ from what the run last read. */
  sources: Sources | undefined;
  /** The files and sections that differ from those that its work stands for. */
  outdated: string[];
  /** A process that is still alive is making it. */
  running: boolean;
  /** A question from inside it is open. A step that was interrupted waits too, but for nobody. */
  question: Review | undefined;
  /** The edits and reruns of the stage and its gate that a sync must record. */
  changes: Change[];
}

export interface Snapshot {
  /** As the job sees it. */
  layout: Layout;
  job: Job;
  run: RunDetail | undefined;
  /** The `seq` of the journal's last entry just before the run was read. */
  head: number | undefined;
  steps: StepView[];
  /** With the stages that are on disk now, and in `found` the files of stages that have no result to hold them. */
  plan: JobPlan;
  /** As the journal has it. Nothing until a worker has begun the job. */
  recordedPlan: JobPlan | undefined;
  stages: StageSnapshot[];
}

/** It reads all the job's files, so an operation takes another only after a conflict or a wait. */
export function takeSnapshot(workspace: OpenWorkspace): Promise<Snapshot> {
  return snapshotOf(workspace, workspace);
}

/** Without an open workspace there is no database, and so no job. `contracts` saves reading them again for each of many jobs. */
export async function snapshotOf(
  folder: Folder,
  workspace: OpenWorkspace | undefined,
  contracts?: Layout,
): Promise<Snapshot> {
  // A run commits, then writes, then notes the write. So a write that is noted here is seen in the other two.
  const job = workspace ? await readLedger(workspace) : noJob(folder);
  const { runId } = job;
  const head = workspace && runId !== undefined ? await headOf(workspace, runId) : undefined;
  const run = workspace && runId !== undefined ? await findRun(workspace, runId) : undefined;
  const layout = rootOf(contracts ?? (await readLayout(folder)), job);
  const steps = run?.steps ?? [];
  const recordedPlan = steps.find(({ key }) => key === PLAN)?.output as JobPlan | undefined;
  const names = layout.stages.map(({ name }) => name);
  const stored = recordedPlan ?? (run?.input as JobPlan | undefined) ?? newPlan(names);
  const known = isYetToFollow(job, stored, names) ? renamedPlan(stored, job.renamed) : stored;
  const plan = await withPrevious(workspace, layout, job, withFollowed(layout, job, { ...known, stages: names }));
  const snapshot: Snapshot = { layout, job, run, head, steps, plan, recordedPlan, stages: [] };
  const isHeld = workspace !== undefined && run?.status === "running" && (await hasWorker(workspace));
  const reasons = ruledOut(layout, plan.skipped);
  for (const stage of layout.stages)
    snapshot.stages.push(await compareStage(workspace, snapshot, stage, isHeld, reasons.get(stage.name)));
  const open = snapshot.stages.filter(({ drift, running }) => !drift && !running);
  const { editedInPart: _, ...standing } = standingIn(withFound(snapshot, open), snapshot.stages);
  const editedInPart = snapshot.stages.flatMap(({ stage, edited, result }) => (edited && !result ? stage.name : []));
  return { ...snapshot, plan: { ...standing, ...(editedInPart.length > 0 && { editedInPart }) } };
}

/** What the plan says of outputs that are gone, or that the journal has taken in, no longer holds. */
function standingIn(plan: JobPlan, stages: StageSnapshot[]): JobPlan {
  const found = stages.flatMap(({ stage, foundWith, running }) => {
    const entry = running ? ownValue(plan.foundWith, stage.name) : foundWith;
    return entry ? [[stage.name, entry]] : [];
  });
  const unmade = stages.flatMap(({ stage, result, isBack }) => (result && !isBack ? [] : stage.name));
  return withStanding(plan, Object.fromEntries(found), without(plan.kept ?? {}, unmade));
}

/** A live worker frees the runs of a dead one. With none, a run that was killed still looks as if it were at work. */
async function hasWorker({ engine }: OpenWorkspace): Promise<boolean> {
  return (await engine.liveWorkers()).length > 0;
}

/** It is at work or waits for an answer, and would go on as it is. So leaving it alone starts no paid work. */
export function isUnderWay({ running, question, outdated, changes }: StageSnapshot): boolean {
  return (running || question !== undefined) && outdated.length === 0 && changes.length === 0;
}

/** The time for which the job was started with `at`, for as long as that is still to come. */
export function beginningOf({ run, recordedPlan }: Snapshot): number | undefined {
  return !recordedPlan && run?.status === "waiting" && (run.wakeAt ?? 0) > Date.now() ? run.wakeAt : undefined;
}

/** A call of the stage has failed, and the run is suspended until it is due to be tried again. */
export function isBackingOff({ run }: Snapshot, { step, result, question }: StageSnapshot): boolean {
  return run?.status === "waiting" && run.wakeAt !== undefined && step?.status === "waiting" && !result && !question;
}

/** The run may not come to a stage for a long time, and by then a person may have replaced or deleted its files. */
export function withFound({ layout, job, plan }: Snapshot, stages: StageSnapshot[]): JobPlan {
  const files: Files = Object.assign({}, ...stages.map(({ stage }) => unrecorded(layout, job, stage)));
  return isEmpty(files) ? plan : { ...plan, found: { ...plan.found, ...files } };
}

export async function headOf({ engine }: OpenWorkspace, runId: string): Promise<number | undefined> {
  return (await engine.heads([runId])).get(runId);
}

export async function findRun({ engine }: OpenWorkspace, runId: string): Promise<RunDetail | undefined> {
  try {
    return await engine.get(runId);
  } catch (error) {
    if (codeOf(error) === "not_found") return undefined;
    throw error;
  }
}

/** The missing input that a review from inside a stage asks for. Nothing for a checkpoint or any other question. */
export function neededBy(review: Review | undefined): string | undefined {
  return review?.form === "missing-input" ? (review.input as { needs: string }).needs : undefined;
}

/** Looks for an earlier result on disk, other than the present one. */
type Earlier = (present?: StageResult) => Promise<StageResult | undefined>;

async function compareStage(
  workspace: OpenWorkspace | undefined,
  snapshot: Snapshot,
  stage: Stage,
  isHeld: boolean,
  whyOut: string | undefined,
): Promise<StageSnapshot> {
  const { layout, job, plan, steps } = snapshot;
  const step = stepOf(steps, "stage", stage.name);
  const skipped = plan.skipped.includes(stage.name);
  const base = { stage, step, skipped, edited: false, result: undefined, drift: undefined, onDisk: undefined };
  if (skipped) return { ...base, sources: undefined, outdated: [], running: false, question: undefined, changes: [] };
  const read = stepOf(steps, "sources", stage.name);
  const fresh = read && read.status !== "running" ? await readSources(layout, job, plan, stage.name) : undefined;
  const sources = fresh && hashOf(new Values().pack(fresh, stage.name)) !== read?.hash ? fresh : undefined;
  if (whyOut !== undefined) {
    const out = { skipped: true, ruledOut: whyOut, outdated: [], running: false, question: undefined, changes: [] };
    return { ...base, ...out, sources, ...(step && (await lastEdit(snapshot, stage, step))) };
  }
  const isKept = fresh && ownValue(plan.kept, stage.name)?.hash === hashFiles(byLabel(fresh));
  const outdated = step && fresh && !isKept ? outdatedOf(step, read?.output as Sources | undefined, fresh) : [];
  const running = isHeld && step?.status === "running";
  const question = snapshot.run?.reviews.find((review) => isInside(step, review.step));
  const compared: StageSnapshot = { ...base, read: fresh, sources, outdated, running, question, changes: [] };
  const recorded = resultOf(step);
  const earlier: Earlier = async (present) =>
    workspace &&
    step &&
    earlierOnDisk(workspace, layout, job, fresh ?? (await readSources(layout, job, plan, stage.name)), present);
  return step && recorded
    ? withResult(snapshot, compared, step, recorded, earlier)
    : withoutResult(snapshot, compared, earlier);
}

/** The files of a stage that is ruled out are about to leave the disk, so an edit of them is recorded first. */
async function lastEdit({ layout, job }: Snapshot, stage: Stage, step: StepView): Promise<Partial<StageSnapshot>> {
  const recorded = resultOf(step);
  const edited = recorded ? (await ownDrift(layout, job, stage, recorded)).edited : {};
  if (!recorded || isEmpty(edited)) return {};
  const onDisk = { ...savedFiles(recorded), ...edited };
  const value = withContents(recorded, await readBack(layout, onDisk, recorded));
  return { onDisk, changes: [{ step: step.key, value, expect: step.hash }] };
}

/** A result that was kept stands for what was last read, and not for its own arguments. */
function outdatedOf(step: StepView, read: Sources | undefined, fresh: Sources): string[] {
  const sinceBegun = differences(step.args.sources as Files, byLabel(fresh));
  if (!read || read.ruledOut !== undefined || !resultOf(step) || !step.kept || sinceBegun.length === 0)
    return sinceBegun;
  return differences(byLabel(read), byLabel(fresh));
}

function isInside(step: StepView | undefined, key: string | null): boolean {
  return step !== undefined && key?.startsWith(`${step.key}/`) === true;
}

function differences(before: Files, after: Files): string[] {
  const [old, now] = [hashesOf(before), hashesOf(after)];
  return Object.keys({ ...old, ...now }).filter((label) => old[label] !== now[label]);
}

async function withResult(
  snapshot: Snapshot,
  compared: StageSnapshot,
  step: StepView,
  recorded: StageResult,
  earlier: Earlier,
): Promise<StageSnapshot> {
  const { layout, job, steps } = snapshot;
  const { stage } = compared;
  const drift = await ownDrift(layout, job, stage, recorded);
  // A result from before the stage had to give a verdict takes the one that a person writes.
  const lacksVerdict = stage.contract.settings.verdict && !lookUp(recorded.files, verdictPath(stage));
  const verdict = lacksVerdict ? readIfThere(layout, verdictPath(stage)) : undefined;
  if (verdict !== undefined) drift.edited[verdictPath(stage)] = verdict;
  const wasEdited = step.edit !== undefined || isByHand(recorded);
  if (isEmpty(drift.edited) && drift.gone.length === 0)
    return { ...compared, drift, result: recorded, edited: wasEdited };
  const back = isEmpty(drift.contested) ? await earlier(recorded) : undefined;
  if (back) return withEarlier(snapshot, compared, back);
  const { files, whole } = asOnDisk(layout, job, stage, recorded, drift);
  const result = withContents(recorded, await readBack(layout, files, recorded));
  const isEdit = whole || !isEmpty(drift.edited);
  const changes = [
    ...(isEdit ? [{ step: step.key, value: result, expect: step.hash }] : []),
    ...(whole ? [] : redoing(steps, stage.name)),
  ];
  const edited = isEdit || (wasEdited && !isEmpty(files));
  return { ...compared, drift, onDisk: files, changes, edited, result: whole ? result : undefined };
}

const isByHand = ({ adopted, returned, holdsEdits }: StageResult): boolean =>
  (adopted ?? holdsEdits) === true || returned === "edit";

/** The stage is run again, and takes the version that it finds on disk. */
function withEarlier({ steps }: Snapshot, compared: StageSnapshot, result: StageResult): StageSnapshot {
  const changes = reruns(steps, compared.stage.name, "stage");
  return { ...compared, result, isBack: true, edited: isByHand(result), outdated: [], changes };
}

async function withoutResult(snapshot: Snapshot, compared: StageSnapshot, earlier: Earlier): Promise<StageSnapshot> {
  const { layout, job, plan, steps } = snapshot;
  const { stage, step, sources, outdated, running, question } = compared;
  // Its call is paid for already. It is stale once it has ended.
  if (running) return { ...compared, sources: undefined };
  const files = adoptable(layout, job, stage);
  const again = reruns(steps, stage.name, "stage");
  if (files) {
    const back = await earlier();
    if (back) return withEarlier(snapshot, compared, back);
    const result = await adoption(layout, files);
    const now = byLabel(compared.read ?? (await readSources(layout, job, plan, stage.name)));
    const [noted, hash] = [ownValue(plan.foundWith, stage.name), hashFiles(result.files)];
    const isRenamed = isYetToFollow(job, snapshot.recordedPlan, plan.stages);
    const carried = isRenamed ? carriedSources(job.renamed, stage.name) : undefined;
    const foundWith = !carried && noted?.files === hash ? noted : { files: hash, sources: carried ?? now };
    const isKept = ownValue(plan.kept, stage.name)?.hash === hashFiles(now);
    return {
      ...compared,
      result,
      foundWith,
      outdated: isKept ? [] : differences(foundWith.sources, now),
      edited: true,
      changes: again,
    };
  }
  // With no output there is nothing to keep, unless a person has been drawn into the work so far.
  const isShared =
    question !== undefined || steps.some(({ kind, key }) => kind === "checkpoint" && isInside(step, key));
  const need = neededBy(question);
  const isMoot = sources !== undefined && (outdated.length > 0 || sources.missing[0]?.path !== need);
  const startsOver = need ? isMoot : outdated.length > 0 && !isShared && !step?.error;
  return { ...compared, edited: !question && isEditedInPart(snapshot, stage), ...(startsOver && { changes: again }) };
}

/** For a stage with no result: some of its last one's files are still there, with an edit that nobody has said to replace. */
function isEditedInPart({ layout, job, plan }: Snapshot, stage: Stage): boolean {
  const written = writtenBy(job, stage.name);
  const shared = sharedPaths(stage, written);
  const own = Object.keys(written.hashes).filter((path) => !shared.includes(path));
  if (plan.editedInPart?.includes(stage.name)) return own.some((path) => readIfThere(layout, path) !== undefined);
  const changed = own.length > 0 ? unrecorded(layout, job, stage) : {};
  return own.some((path) => {
    const now = lookUp(changed, path);
    return now !== undefined && hashContent(now) !== hashContent(lookUp(plan.found ?? {}, path) ?? "");
  });
}
