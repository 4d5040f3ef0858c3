/** Compares a workspace's disk with its journal, by decoded text and never by times. It changes nothing. */

import type { Change } from "../../engine/editing.js";
import type { Review } from "../../engine/reviews.js";
import type { RunDetail } from "../../engine/runs.js";
import type { StepView } from "../../engine/steps.js";
import { hashOf, Values } from "../../engine/values.js";
import { codeOf } from "../../errors.js";
import { newPlan, PLAN, type Plan, resultOf, type StageResult, stepOf } from "../job.js";
import type { Files, Stage } from "../reading/index.js";
import { isEmpty } from "../records.js";
import { type Ledger, readLedger } from "./ledger.js";
import { withFollowed } from "./material.js";
import { adoptable, asOnDisk, type Drift, driftOf, unrecorded } from "./outputs.js";
import { type Folder, type Layout, readLayout, type Site } from "./site.js";
import { readSources, type Sources } from "./sources.js";
import { redoing, reruns } from "./steering.js";

export interface Compared {
  stage: Stage;
  step: StepView | undefined;
  skipped: boolean;
  /** What its result is once the disk has been taken in. Nothing if it has yet to run. */
  result: StageResult | undefined;
  /** A person wrote some of the files that a redo would replace. */
  edited: boolean;
  /** Where the journal has a result. */
  drift: Drift | undefined;
  /** Its files as a person has left them, where that differs from the journal. */
  onDisk: Files | undefined;
  /** Where they differ from what the run last read. */
  sources: Sources | undefined;
  /** To the stage and its gate. */
  changes: Change[];
}

export interface Comparison {
  layout: Layout;
  ledger: Ledger;
  run: RunDetail | undefined;
  steps: StepView[];
  /** With the stages that are on disk now, and the outputs that only it can hold. */
  plan: Plan;
  /** As the journal has it. Nothing until a worker has begun the job. */
  recordedPlan: Plan | undefined;
  stages: Compared[];
}

/** Without a site there is no database, and so no job. */
export async function compare(folder: Folder, site: Site | undefined): Promise<Comparison> {
  // A run commits, then writes, then notes the write. So a write that is noted here is seen in the other two.
  const ledger = await readLedger(site);
  const run = site && ledger.runId !== undefined ? await findRun(site, ledger.runId) : undefined;
  const layout = await readLayout(folder);
  const steps = run?.steps ?? [];
  const recordedPlan = steps.find(({ key }) => key === PLAN)?.output as Plan | undefined;
  const names = layout.stages.map(({ name }) => name);
  const known = recordedPlan ?? (run?.input as Plan | undefined) ?? newPlan(names);
  const plan = withFollowed(layout, ledger, { ...known, stages: names });
  const comparison: Comparison = { layout, ledger, run, steps, plan, recordedPlan, stages: [] };
  for (const stage of layout.stages) comparison.stages.push(await compareStage(comparison, stage));
  const open = comparison.stages.filter(({ drift, step }) => !drift && step?.status !== "running");
  return { ...comparison, plan: withFound(comparison, open) };
}

/** The run may not come to a stage for a long time, and by then a person may have replaced or deleted its files. */
export function withFound({ layout, ledger, plan }: Comparison, stages: Compared[]): Plan {
  const files: Files = Object.assign({}, ...stages.map(({ stage }) => unrecorded(layout, ledger, stage)));
  return isEmpty(files) ? plan : { ...plan, found: { ...plan.found, ...files } };
}

export async function findRun({ engine }: Site, runId: string): Promise<RunDetail | undefined> {
  try {
    return await engine.get(runId);
  } catch (error) {
    if (codeOf(error) === "not_found") return undefined;
    throw error;
  }
}

/** The missing input that a review from inside a stage asks for. Nothing for a checkpoint or any other question. */
export function neededBy(review: Review | undefined): string | undefined {
  return review?.kind === "ask" ? (review.input as { needs?: string } | undefined)?.needs : undefined;
}

async function compareStage(comparison: Comparison, stage: Stage): Promise<Compared> {
  const { layout, ledger, plan, steps } = comparison;
  const step = stepOf(steps, "stage", stage.name);
  const skipped = plan.skipped.includes(stage.name);
  const base = { stage, step, skipped, edited: false, result: undefined, drift: undefined, onDisk: undefined };
  if (skipped) return { ...base, sources: undefined, changes: [] };
  const read = stepOf(steps, "sources", stage.name);
  const fresh = read && read.status !== "running" ? await readSources(layout, ledger, plan, stage.name) : undefined;
  const sources = fresh && hashOf(new Values().pack(fresh, stage.name)) !== read?.hash ? fresh : undefined;
  const compared: Compared = { ...base, sources, changes: [] };
  const recorded = resultOf(step);
  return step && recorded ? withResult(comparison, compared, step, recorded) : withoutResult(comparison, compared);
}

function withResult(comparison: Comparison, compared: Compared, step: StepView, recorded: StageResult): Compared {
  const { layout, ledger, steps } = comparison;
  const { stage } = compared;
  const drift = driftOf(layout, ledger, stage, recorded);
  const wasEdited = step.edit !== undefined || recorded.adopted === true;
  if (isEmpty(drift.edited) && drift.gone.length === 0)
    return { ...compared, drift, result: recorded, edited: wasEdited };
  const { files, whole } = asOnDisk(layout, ledger, stage, recorded, drift);
  const result = { ...recorded, files };
  const isEdit = whole || !isEmpty(drift.edited);
  const changes = [
    ...(isEdit ? [{ step: step.key, value: result, expect: step.hash }] : []),
    ...(whole ? [] : redoing(steps, stage.name)),
  ];
  const edited = isEdit || (wasEdited && !isEmpty(files));
  return { ...compared, drift, onDisk: files, changes, edited, result: whole ? result : undefined };
}

function withoutResult({ layout, ledger, steps, run }: Comparison, compared: Compared): Compared {
  const { stage, step, sources } = compared;
  if (step?.status === "running") return compared;
  const files = adoptable(layout, ledger, stage);
  const again = reruns(steps, stage.name, "stage");
  if (files) return { ...compared, result: { files, from: [], adopted: true }, edited: true, changes: again };
  // A stage that waits for an input has done no work, so there is nothing to ask about.
  const isAsking = run?.reviews.some((review) => review.step?.startsWith(`${step?.key}/`) && neededBy(review));
  return sources && isAsking ? { ...compared, changes: again } : compared;
}
