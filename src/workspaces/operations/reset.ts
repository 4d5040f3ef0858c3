/** Changes to a job that start no work: recording the disk, `stop`, `reset` and `skip`. */

import type { Provenance } from "../../engine/index.js";
import { StepwellError } from "../../errors.js";
import { ownValue } from "../../values/plain.js";
import { listOf } from "../../values/review-terms.js";
import { type Files, findFile, findStage, keyOfPrevious, type Previous } from "../contracts/index.js";
import { redoing, replacingEdits } from "../state/decisions.js";
import { forgetFinished } from "../state/finished.js";
import type { JobPlan } from "../state/job.js";
import { hashContent, hashesOf, stepOf } from "../state/job.js";
import { jobOf, noteWritten, rootOf, writtenBy } from "../state/ledger.js";
import type { Layout, OpenWorkspace } from "../state/location.js";
import { isEmpty, without } from "../state/maps.js";
import { savedFiles } from "../state/results.js";
import { isInOutput, readIfThere, removeFiles, writeRefusal } from "../state/writing.js";
import { unrecorded } from "../sync/drift.js";
import {
  isBackingOff,
  isUnderWay,
  type Snapshot,
  type StageSnapshot,
  takeSnapshot,
  withFound,
} from "../sync/snapshot.js";
import { isRuledOut } from "../sync/sources.js";
import { type Synced, type SyncOptions, settle, sync } from "../sync/sync.js";
import { restore, sharedPaths } from "../sync/undo.js";
import { ifBegun, recordAndWake, refuseIfDelayed, startJob } from "./start.js";

/**
 * Where the job must wait if the stages in `cleared` are to lose their results. A stage that is under way before
 * them all is left to go on, since stopping it would throw away a paid call or withdraw its question.
 */
function pauseBefore({ stages, plan }: Snapshot, cleared: string[] = []): Partial<JobPlan> {
  const isCleared = ({ stage }: StageSnapshot): boolean => cleared.includes(stage.name);
  const lacks = (one: StageSnapshot, index: number): boolean =>
    !plan.skipped.includes(one.stage.name) &&
    (isCleared(one) || (!one.result && !one.ruledOut && (!isUnderWay(one) || stages.slice(0, index).some(isCleared))));
  return { pausedAt: stages.find(lacks)?.stage.name };
}

/** Waits until the run has taken in a change, unless a stage is left at work: the run is then not suspended. */
async function awaitPause(workspace: OpenWorkspace, { job, stages, pausedAt }: Synced): Promise<void> {
  const first = stages.find(({ stage, running, skipped }) => !skipped && (running || stage.name === pausedAt));
  if (!first || first.stage.name === pausedAt || !isUnderWay(first)) await settle(workspace, job.runId as string);
}

/** Starts the job if there is none, and records the disk together with `also`. No new paid work begins. */
async function record(
  workspace: OpenWorkspace,
  found: Snapshot,
  who: Provenance,
  also: SyncOptions["also"],
  cleared?: string[],
): Promise<Synced> {
  refuseIfDelayed(found);
  const runId = found.run?.id ?? (await startJob(workspace, { ...found.plan, ...pauseBefore(found) }));
  return recordAndWake(workspace, found, who, async () => {
    if (!found.recordedPlan) await settle(workspace, runId);
    return sync(workspace, { ...who, hold: true, also, cleared }, ifBegun(found));
  });
}

/**
 * Has the job take in all that is on disk, and wait before any new paid work. Gives the job as it is then.
 * With `interrupt`, a stage that is at work is stopped too.
 */
export async function halt(
  workspace: OpenWorkspace,
  found: Snapshot,
  who: Provenance,
  interrupt = false,
): Promise<Snapshot> {
  const stopped = ({ stages }: Snapshot): string[] =>
    stages.flatMap(({ stage, running }) => (interrupt && running ? stage.name : []));
  await awaitPause(workspace, await record(workspace, found, who, (now) => ({ plan: pauseBefore(now, stopped(now)) })));
  return takeSnapshot(workspace);
}

/** Ends the stage that is at work, with its model call or its command. Gives its name, or nothing if there was none. */
export async function stop(workspace: OpenWorkspace, who: Provenance): Promise<string | undefined> {
  const found = await takeSnapshot(workspace);
  const name = found.stages.find((one) => one.running || isBackingOff(found, one))?.stage.name;
  if (name === undefined) return undefined;
  // A change waits for the call that is under way. Only a cancel ends it.
  await workspace.engine.unhooked.interrupt(found.job.runId as string, who);
  const { stages } = await halt(workspace, await takeSnapshot(workspace), who, true);
  return stages.some(({ stage, result }) => stage.name === name && result) ? undefined : name;
}

/** Gives the stages that are to run again. */
export async function reset(workspace: OpenWorkspace, from: string | undefined, who: Provenance): Promise<string[]> {
  const found = await takeSnapshot(workspace);
  const { stages } = found.plan;
  const names = from === undefined ? stages : stages.slice(stages.indexOf(findStage(found.layout, from).name));
  if (!found.run && !found.stages.some(({ result }) => result)) return names;
  await clear(workspace, found, names, who, (plan) => ({
    feedback: without(plan.feedback, names),
    skipped: plan.skipped.filter((name) => !names.includes(name)),
    ...afresh(found, plan, names),
  }));
  if (found.run) await forgetFinished(workspace, found.run.id);
  // A completed run does not list the steps that a verdict had taken from its path. Now that it is open again, it does.
  if (found.run?.status === "completed" && found.steps.some(isRuledOut))
    await clear(workspace, await takeSnapshot(workspace), names, who, () => ({}));
  return names;
}

/** What the plan must forget for these stages to start anew. The previous job is chosen again once no other stage reads it. */
function afresh({ layout }: Snapshot, { keptEdits, resets, previous }: JobPlan, names: string[]): Partial<JobPlan> {
  const counted = layout.stages.flatMap(({ name, contract }) =>
    contract.each && names.includes(name) ? [[name, (ownValue(resets, name) ?? 0) + 1]] : [],
  );
  const isStillRead = layout.stages.some(({ name, contract }) => contract.previous && !names.includes(name));
  return {
    ...(keptEdits && { keptEdits: without(keptEdits, names) }),
    ...(counted.length > 0 && { resets: { ...resets, ...Object.fromEntries(counted) } }),
    ...(previous && {
      previous: isStillRead ? { ...previous, inputs: inputsBeside(previous, layout, names) } : undefined,
    }),
  };
}

function inputsBeside({ inputs }: Previous, { stages }: Layout, names: string[]): Previous["inputs"] {
  const cleared = stages.filter(({ name }) => names.includes(name));
  return without(
    inputs,
    cleared.flatMap((stage) => stage.contract.previous?.map((input) => keyOfPrevious(stage, input)) ?? []),
  );
}

export async function skip(workspace: OpenWorkspace, stage: string, who: Provenance): Promise<string> {
  const found = await takeSnapshot(workspace);
  const { name, contract } = findStage(found.layout, stage);
  const gate = stepOf(found.steps, "gate", name)?.key;
  const open = found.run?.reviews.find(({ step }) => step === gate);
  const { assignee, approvals = 1 } = open ?? contract.settings.terms ?? {};
  if (approvals > 1)
    throw new StepwellError("forbidden", `${name} needs the approval of ${approvals} people, so one cannot skip it.`);
  if (!workspace.engine.mayAnswer(open ?? { ...(assignee && { assignee }) }, who))
    throw new StepwellError("forbidden", `Only ${listOf(assignee).join(" or ")} can approve or skip ${name}.`);
  await clear(workspace, found, [name], who, (plan) => ({ skipped: [...new Set([...plan.skipped, name])] }));
  return name;
}

/** Changes the plan, and has the job wait before any new paid work. */
export async function recordPlan(
  workspace: OpenWorkspace,
  found: Snapshot,
  who: Provenance,
  decided: (plan: JobPlan) => JobPlan,
): Promise<void> {
  const also = (now: Snapshot) => {
    const plan = decided(now.plan);
    return { plan: { ...plan, ...pauseBefore({ ...now, plan }) } };
  };
  await awaitPause(workspace, await record(workspace, found, who, also));
}

/** Takes the results from stages, then their own files from the disk, and their changes from any others. Every file is in the journal first. */
async function clear(
  workspace: OpenWorkspace,
  taken: Snapshot,
  names: string[],
  who: Provenance,
  decide: (plan: JobPlan) => Partial<JobPlan>,
): Promise<void> {
  const cleared = ({ stages }: Snapshot): StageSnapshot[] => stages.filter(({ stage }) => names.includes(stage.name));
  const also = (found: Snapshot) => {
    const noted = withFound(found, cleared(found));
    const unseen = unseenIn(found, cleared(found));
    const kept = isEmpty(unseen) ? noted : { ...noted, found: { ...noted.found, ...unseen } };
    const plan = { ...replacingEdits(kept, names), ...decide(found.plan) };
    const changes = names.flatMap((name) => redoing(found.steps, name));
    return { plan: { ...plan, ...pauseBefore({ ...found, plan }, names) }, changes };
  };
  const synced = await record(workspace, taken, who, also, names);
  const { layout } = synced;
  // The last stage's changes come out first.
  for (const one of cleared(synced).reverse()) {
    const { stage } = one;
    const noted = await jobOf(workspace, synced.job.runId as string);
    const shared = sharedPaths(stage, writtenBy(noted, stage.name));
    const job = await restore(workspace, layout, noted, stage, shared);
    removeFiles(
      rootOf(layout, job),
      pathsOf(synced, one).filter((path) => !shared.includes(path)),
    );
    await noteWritten(workspace, job, stage.name, { hashes: {}, foreign: writtenBy(job, stage.name).foreign });
  }
  await awaitPause(workspace, synced);
}

/** The stages' own files that no result holds as they are, as where a later stage and a person have both added to one. */
function unseenIn(snapshot: Snapshot, cleared: StageSnapshot[]): Files {
  const { layout, job, stages } = snapshot;
  const known = stages.flatMap(({ stage, result, onDisk }) => [
    writtenBy(job, stage.name).hashes,
    hashesOf(onDisk ?? (result ? savedFiles(result) : {})),
  ]);
  const files = cleared
    .flatMap((one) => pathsOf(snapshot, one))
    .map((path) => [path, readIfThere(rootOf(layout, job), path) ?? ""] as const);
  return Object.fromEntries(
    files.filter(([path, content]) => !known.some((hashes) => hashes[path] === hashContent(content))),
  );
}

function pathsOf({ layout, job }: Snapshot, { stage, result, skipped }: StageSnapshot): string[] {
  const found = skipped ? unrecorded(layout, job, stage) : {};
  const paths = Object.keys({ ...writtenBy(job, stage.name).hashes, ...result?.files, ...found });
  const root = rootOf(layout, job);
  return paths.filter(
    (path) => isInOutput(stage, path) && !writeRefusal(root, path) && findFile(root, path) !== undefined,
  );
}
