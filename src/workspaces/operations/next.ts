/** `next`: sync, approve what is finished, run one stage, and stop. */

import type { Provenance, Run } from "../../engine/index.js";
import { StepwellError } from "../../errors.js";
import { ownValue } from "../../values/plain.js";
import { type Files, findStage, isScript, type Stage } from "../contracts/index.js";
import { checkStage } from "../stage/model.js";
import { replacingEdits } from "../state/decisions.js";
import { hashFiles, type JobPlan, resultOf, stepOf } from "../state/job.js";
import { editsOf, lastWhole } from "../state/kept-edits.js";
import type { OpenWorkspace } from "../state/location.js";
import { isEmpty, without } from "../state/maps.js";
import { inTurn } from "../state/turns.js";
import { readBack } from "../sync/documents.js";
import { unrecorded } from "../sync/drift.js";
import { give } from "../sync/giving.js";
import { type Snapshot, type StageSnapshot, takeSnapshot } from "../sync/snapshot.js";
import { byLabel, isRuledOut, readSources, stageNamed, stubRefusal } from "../sync/sources.js";
import { settle, sync } from "../sync/sync.js";
import { historyOf } from "../sync/undo.js";
import { isLeftToReview, type NextOptions, NextStage, wouldReplace } from "./next-stage.js";
import { carryOn, refuseIfDelayed } from "./start.js";
import { readStatus, type StageStatus } from "./status.js";

export interface Advance {
  run: Run;
  /** The stages that got a new result. */
  ran: string[];
}

const isFinished = ({ state }: StageStatus): boolean => state === "done" || state === "review";

export async function advance(workspace: OpenWorkspace, options: NextOptions): Promise<Advance> {
  // The turn is given up before the stage works, so that a person can steer meanwhile.
  const { runId, snapshot, stages, target, unseen } = await inTurn(workspace, () => prepare(workspace, options));
  const run = await new NextStage(workspace, runId, snapshot, stages, target, options).drive();
  return { run, ran: unseen ? [unseen.name] : await ranSince(workspace, snapshot, runId) };
}

interface Prepared {
  runId: string;
  snapshot: Snapshot;
  stages: StageStatus[];
  target: StageStatus | undefined;
  unseen: StageStatus | undefined;
}

export function checkChoices({ keep, redo, keepEdits }: NextOptions): void {
  if (keep && redo) throw new StepwellError("bad_usage", "Choose either --keep or --redo.");
  if (keepEdits && !redo)
    throw new StepwellError("bad_usage", "--keep-edits carries your edits into a redo, so give --redo too.");
}

/** Chooses the stage to run, and records the disk and what the caller has decided. */
async function prepare(workspace: OpenWorkspace, options: NextOptions): Promise<Prepared> {
  const { by, channel, messageId, material, input, encoding } = options;
  const who = { by, channel, messageId };
  checkChoices(options);
  const how = { encoding, for: options.for };
  if (!material && !input && (encoding ?? options.for) !== undefined) throw withoutInput();
  const toJob = material && (await give(workspace, await takeSnapshot(workspace), { ...how, files: material }));
  if (toJob) await sync(workspace, { ...who, hold: true, also: ({ plan }) => ({ plan: toJob(plan) }) });
  const { snapshot, status } = await statusWithReturned(workspace, who);
  const { stages } = status;
  if (!options.isAll) refuseIfDelayed(snapshot);
  if (options.expect) checkGates(stages, options.expect);
  const unseen = options.stage === undefined ? unseenIn(snapshot, stages) : undefined;
  const target = unseen ?? targetOf(stages, options);
  const isAgain = target !== undefined && options.stage !== undefined && !options.keep && isFinished(target);
  if (target && !isLeftToReview(snapshot, target, options))
    checkRunnable(workspace, stageNamed(snapshot.layout, target.name), target, options);
  if (!target && options.input)
    throw new StepwellError(
      "bad_usage",
      'Every stage is done, so none would read --input. Name one with --stage, or start another job with "stepwell new".',
    );
  const toStage =
    input &&
    target &&
    (await give(workspace, snapshot, { ...how, files: input, stage: target.name, asked: target.needs }));
  const kept = options.keep && !target ? await keptAhead(snapshot, stages, options.stage) : undefined;
  const compared = snapshot.stages.find(({ stage }) => stage.name === target?.name && !unseen);
  const keptEdits = options.redo && compared && (await editsToKeep(workspace, snapshot, compared, options));
  // A result for the same sources would come back without a call, and so without the edits.
  const isForced = (options.keepEdits && target?.edited && compared?.drift && compared.result) || hasBadVerdict(target);
  const decided = (plan: JobPlan): JobPlan => ({
    ...replacingEdits((toStage ?? toJob)?.(plan) ?? plan, options.redo && target ? [target.name] : []),
    skipped: plan.skipped.filter((name) => name !== target?.name),
    ...(kept && { kept: { ...plan.kept, ...kept } }),
    ...(keptEdits && { keptEdits }),
  });
  const isTold = target?.state === "asking" && options.input !== undefined;
  const runId = await carryOn(workspace, snapshot, who, decided, {
    again: isAgain || isTold || isForced ? target?.name : undefined,
    hold: options.stage !== undefined && !target,
  });
  return { runId, snapshot, stages, target, unseen };
}

/**
 * A completed run does not list the steps that a verdict took from its path. Where a changed verdict brings one back, the
 * change is recorded first, so that its result and any edit of it are seen.
 */
async function statusWithReturned(workspace: OpenWorkspace, who: Provenance): ReturnType<typeof readStatus> {
  const read = await readStatus(workspace);
  const { run, stages, steps } = read.snapshot;
  const isBack = ({ stage, skipped }: StageSnapshot): boolean =>
    !skipped && isRuledOut(stepOf(steps, "sources", stage.name));
  if (run?.status !== "completed" || !stages.some(isBack)) return read;
  await sync(workspace, { ...who, hold: true }, read.snapshot);
  await settle(workspace, run.id);
  return readStatus(workspace);
}

/** The plan's `keptEdits` for a redo of this stage. One without `keepEdits` drops those that it had. Nothing where they stay as they are. */
async function editsToKeep(
  workspace: OpenWorkspace,
  { layout, job, plan }: Snapshot,
  { stage, step, result, onDisk, edited }: StageSnapshot,
  { keepEdits }: NextOptions,
): Promise<JobPlan["keptEdits"]> {
  if (!keepEdits) return plan.keptEdits && without(plan.keptEdits, [stage.name]);
  if (!edited) return undefined;
  if (isScript(stage)) {
    const message = `${stage.name} is a script, which cannot be told of your edit. Add --keep to accept it as it stands, or only --redo to replace it (the edit stays in the history).`;
    throw new StepwellError("conflict", message, { details: { stage: stage.name } });
  }
  // Where a file has been deleted, there is no result, but the others may have been edited.
  const versions = await historyOf(workspace, job, stage.name);
  const recorded = resultOf(step) ?? lastWhole(versions);
  const left =
    result ??
    (recorded && {
      ...recorded,
      files: {
        ...recorded.files,
        ...(await readBack(workspace, onDisk ?? unrecorded(layout, job, stage), recorded)).files,
      },
    });
  const edits = left ? editsOf(versions, left) : [];
  const earlier = (ownValue(plan.keptEdits, stage.name) ?? []).map(({ text: _, ...edit }) => edit);
  return { ...plan.keptEdits, [stage.name]: [...earlier, ...edits] };
}

const hasBadVerdict = (stage: StageStatus | undefined): boolean => stage?.error?.code === "bad_verdict";

/** The run cannot come to a stage that lies behind an open gate or another stale stage, so its keep waits in the plan. */
async function keptAhead(
  snapshot: Snapshot,
  stages: StageStatus[],
  stage: string | undefined,
): Promise<JobPlan["kept"]> {
  const index = stage === undefined ? -1 : stages.indexOf(findStage({ stages }, stage));
  const [named, compared] = [stages[index], snapshot.stages[index]];
  const before = stages.slice(0, index).find(({ state }) => state !== "done");
  if (named?.state !== "stale" || !compared || !before) return undefined;
  const { layout, job, plan } = snapshot;
  const now = byLabel(compared.read ?? (await readSources(layout, job, plan, named.name)));
  if (compared.drift && compared.step)
    return { [named.name]: { hash: hashFiles(now), sources: compared.step.args.sources as Files } };
  if (compared.foundWith) return { [named.name]: { hash: hashFiles(now), sources: compared.foundWith.sources } };
  throw new StepwellError("conflict", `${named.name} has no output to keep yet. Settle ${before.name} first.`);
}

export function withoutInput(): StepwellError {
  const advice =
    "For a file in the workspace, write its encoding in front matter: inputs: [{ path: input/, encoding: shift_jis }]";
  return new StepwellError("bad_usage", `--encoding and --for describe --input, so give that too. ${advice}`);
}

/** `next` approves whatever is at its gate, so a caller whose view is old would approve work that it never saw. */
function checkGates(stages: StageStatus[], expected: readonly string[]): void {
  if (stages.flatMap(({ state, hash }) => (state === "review" ? [hash] : [])).join() !== expected.join())
    throw new StepwellError("conflict", "The job has moved on since you read it. Look at it again before you go on.");
}

/** A stage whose files a crash kept from the disk. Nobody has read them, so `next` writes them and approves nothing. */
function unseenIn({ stages }: Snapshot, statuses: StageStatus[]): StageStatus | undefined {
  return statuses.find(
    ({ state, edited }, index) => state === "review" && !edited && !isEmpty(stages[index]?.drift?.unwritten ?? {}),
  );
}

/** The stage that `next` would run. */
export function targetOf(stages: StageStatus[], { stage, keep }: NextOptions): StageStatus | undefined {
  const first = stages.find((one) => !isFinished(one) && !(keep && one.state === "stale"));
  if (stage === undefined) return first;
  const named = findStage({ stages }, stage);
  if (named.ruledOut !== undefined) {
    const message = `${named.name} does not run in this job, since ${named.ruledOut}. To run it, change that verdict in its verdict.txt.`;
    throw new StepwellError("conflict", message);
  }
  if (first && stages.indexOf(first) < stages.indexOf(named)) {
    const advice =
      first.state === "stale" ? "Redo it first, or add --keep" : `Run it first, or: stepwell skip ${first.name}`;
    throw new StepwellError("conflict", `${first.name} comes before ${named.name} and is ${first.state}. ${advice}.`);
  }
  return keep && (named.state === "stale" || isFinished(named)) ? undefined : named;
}

function checkRunnable(
  workspace: OpenWorkspace,
  stage: Stage,
  target: StageStatus,
  { redo, input }: NextOptions,
): void {
  if (input && target.state === "asking" && target.needs === undefined) {
    const message = `${target.name} is under way, and waits for an answer that --input cannot give: stepwell answer ${target.reviewId}`;
    throw new StepwellError("conflict", message);
  }
  if (hasBadVerdict(target) && !redo) throw new StepwellError("bad_verdict", String(target.error?.message));
  if (target.stub) throw stubRefusal(stage);
  // A stage that has failed at its gate keeps its result, and is only asked about again.
  const keepsResult = target.state === "failed" && target.error?.step?.startsWith("gate:");
  if (target.edited && !redo && !keepsResult) throw wouldReplace(target);
  checkStage(workspace, stage);
}

async function ranSince({ engine }: OpenWorkspace, before: Snapshot, runId: string): Promise<string[]> {
  const { steps } = await engine.get(runId);
  return before.plan.stages.filter((name) => {
    const [old, now] = [stepOf(before.steps, "stage", name), stepOf(steps, "stage", name)];
    const result = resultOf(now);
    const isNew = old?.output === undefined || old.startedAt < (now?.startedAt ?? 0);
    return result !== undefined && !result.adopted && !result.returned && isNew;
  });
}
