/**
 * Takes the jobs along when a stage's folder is renamed. To a job the stage is then a new one, which adopts the outputs
 * that it finds. So only an accepted result may go along, and the job is told what that result was made from.
 */

import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { ForecastStep, Provenance } from "../../engine/index.js";
import { StepwellError } from "../../errors.js";
import { ownValue } from "../../values/plain.js";
import type { Files, Stage } from "../contracts/index.js";
import { hasGate, isGuarded } from "../job/gate.js";
import { recordPlan } from "../operations/reset.js";
import { forecastOf } from "../operations/status.js";
import { hashFiles, type JobPlan, resultOf, stepOf } from "../state/job.js";
import { allFilesIn } from "../state/job-folders.js";
import { aboutJob, type Job, updateLedger } from "../state/ledger.js";
import type { OpenWorkspace } from "../state/location.js";
import { isEmpty } from "../state/maps.js";
import { definitionOf, type Renamed } from "../state/records.js";
import { withoutMarks } from "../sync/opened.js";
import { isYetToFollow, renamedPlan } from "../sync/renamed.js";
import { type Snapshot, type StageSnapshot, takeSnapshot } from "../sync/snapshot.js";
import { byLabel } from "../sync/sources.js";
import type { StagePlan } from "./stage-plan.js";

const MOST_JOBS = 200;
const IDLE_WAIT_MS = 2000;

/** A job that has something of a stage which is renamed. */
export interface Carried {
  job: Job;
  /** By the stage's old name: what its result stands for. */
  sources: Map<string, Files>;
}

const busy = (message: string): StepwellError => new StepwellError("conflict", message, { retryable: false });
const called = ({ name }: Job): string => (name === undefined ? "the current job" : `the job "${name}"`);

/** Throws `conflict` if a job would lose something. */
export async function jobsToCarry(workspace: OpenWorkspace, jobs: Job[], plan: StagePlan): Promise<Carried[]> {
  const names = [...plan.renames.keys(), ...(plan.removed ? [plan.removed.name] : [])];
  if (names.length === 0) return [];
  if (await isAtWork(workspace))
    throw busy("A job is at work in this workspace. Try again when it has come to a stop.");
  if (jobs.length > MOST_JOBS)
    throw busy(`This workspace has over ${MOST_JOBS} jobs, too many to take along. Stages can still be added.`);
  const carried: Carried[] = [];
  for (const job of jobs) {
    const snapshot = await takeSnapshot(aboutJob(workspace, job));
    const touched = snapshot.stages.filter((one) => names.includes(one.stage.name) && isTouched(snapshot, one, plan));
    const isNamed = JSON.stringify(keysOf(renamedPlan(snapshot.plan, plan))) !== JSON.stringify(keysOf(snapshot.plan));
    if (touched.length === 0 && !isNamed) continue;
    for (const one of touched) refuseIfLoses(snapshot, one, plan);
    const forecast = await forecastOf(snapshot, aboutJob(workspace, job));
    const sources = touched.flatMap((one) =>
      one.result ? [[one.stage.name, standingOf(one, snapshot.plan, forecast)] as const] : [],
    );
    carried.push({ job, sources: new Map(sources) });
  }
  return carried;
}

async function isAtWork(workspace: OpenWorkspace): Promise<boolean> {
  const [{ engine }, definition] = [workspace, definitionOf(workspace)];
  for (const status of ["queued", "running"] as const)
    if (definition && (await engine.list({ workflow: { definition }, status, limit: 1 })).length > 0) return true;
  return false;
}

/** A job that only takes in a saved file is at work for a moment, which is no reason to refuse. */
export async function awaitIdle(workspace: OpenWorkspace): Promise<void> {
  const end = performance.now() + IDLE_WAIT_MS;
  while (performance.now() < end && (await isAtWork(workspace))) await delay(50);
}

function isTouched({ job, plan }: Snapshot, { stage, step, result }: StageSnapshot, { container }: StagePlan): boolean {
  const folder = join(job.root, posix.join(container, stage.name));
  const hasFiles = job.isAside && existsSync(folder) && allFilesIn(folder).length > 0;
  return (
    Boolean(result ?? resultOf(step) ?? hasFiles) ||
    Boolean(step?.status === "waiting") ||
    keysOf(plan).includes(stage.name)
  );
}

function refuseIfLoses({ job, layout, steps, run }: Snapshot, compared: StageSnapshot, plan: StagePlan): void {
  const { stage, step, result, drift, question } = compared;
  const refuse = (problem: string, advice: string): never => {
    throw busy(`${stage.name} ${problem} in ${called(job)}, ${advice}.`);
  };
  if (stage.name === plan.removed?.name) refuse("has work", "so it cannot be removed. A job can skip it instead");
  if (job.isArchived) refuse("has work", "which is put away. Restore that job first");
  if (question) refuse("waits for an answer", "which it would lose. Answer it first");
  if (!result && resultOf(step)) refuse("has a result that is not in its folder", "so it must keep its name and place");
  if (!result) return;
  const gate = stepOf(steps, "gate", stage.name);
  const shown = gate?.args.files as Files | undefined;
  const isApproved =
    (gate?.output as { action?: string } | undefined)?.action === "approve" &&
    hashFiles(shown ?? {}) === hashFiles(result.files);
  const isBehind = drift && !(isEmpty(drift.contested) && isEmpty(drift.unwritten));
  if (isBehind || (hasGate(stage, result) && !isApproved))
    refuse("has a result that nobody has accepted yet", "and its review would be lost. Review it first");
  if (isGuarded(stage.contract.settings.terms ?? {}))
    refuse("has the approval of certain people", "which would be lost, so it must keep its name and place");
  if (result.changes || result.replaces || Object.keys(result.files).some((path) => !isOwn(stage, path)))
    refuse("has changed files that are not its own", "so it must keep its name and place");
  if (run && layout.stages.some(({ contract }) => contract.previous))
    refuse("has a result", "and later jobs read that job's files by their paths, so it must keep its name and place");
}

const isOwn = ({ outputDir }: Stage, path: string): boolean => path.startsWith(`${outputDir}/`);

/** The run may have read new sources and not been told what to do, so only a result that is known to hold stands for those. */
function standingOf(
  { stage, foundWith, read, step, outdated }: StageSnapshot,
  plan: JobPlan,
  forecast: ForecastStep[],
): Files {
  const madeFrom = foundWith?.sources ?? (step?.args.sources as Files | undefined) ?? {};
  if (!read || outdated.length > 0) return madeFrom;
  const isKept = ownValue(plan.kept, stage.name)?.hash === hashFiles(byLabel(read));
  return isKept || forecast.find((one) => one.step === step?.key)?.fate === "reuse" ? byLabel(read) : madeFrom;
}

/** The stages and the inputs that the plan holds something for. */
function keysOf({ given, feedback, skipped, keptEdits = {} }: JobPlan): string[] {
  const inputs = Object.values(given).flatMap(({ answers, supplied }) => Object.keys({ ...answers, ...supplied }));
  return [...Object.keys({ ...given, ...feedback, ...keptEdits }), ...skipped, ...inputs];
}

/** Call it before any folder is renamed. */
export async function noteRenames(workspace: OpenWorkspace, { job, sources }: Carried, plan: StagePlan): Promise<void> {
  const renamed: Renamed = {
    container: plan.container,
    renames: [...plan.renames],
    sources: Object.fromEntries([...sources].map(([name, files]) => [plan.moved(name), asFollowed(files, plan)])),
  };
  await updateLedger(aboutJob(workspace, job), (record) => ({ ...record, renamed }));
}

/** Records in the job's run what `noteRenames` has noted, if the folders were renamed. It starts no paid work. */
export async function carry(workspace: OpenWorkspace, job: Job, who: Provenance): Promise<void> {
  const about = aboutJob(workspace, job);
  const snapshot = await takeSnapshot(about);
  const { run, recordedPlan, plan } = snapshot;
  // Outputs that no run has seen are adopted when one begins.
  if (run && isYetToFollow(snapshot.job, recordedPlan ?? (run.input as JobPlan), plan.stages))
    await recordPlan(about, snapshot, who, (now) => now);
  await updateLedger(about, ({ renamed: _, ...record }) => record);
}

function asFollowed(sources: Files, { moved, follow }: StagePlan): Renamed["sources"][string] {
  return Object.fromEntries(
    Object.entries(withoutMarks(sources)).map(([label, content]) => [
      moved(label),
      typeof content === "string"
        ? follow(label.split(" § ")[0] as string, content)
        : { base64: Buffer.from(content).toString("base64") },
    ]),
  );
}
