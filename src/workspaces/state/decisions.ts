/** What a person decides about a job, as changes to its run. Gates and commands share these. */

import type { Change, Engine, Provenance, StepView } from "../../engine/index.js";
import { codeOf, StepwellError } from "../../errors.js";
import { ownValue } from "../../values/plain.js";
import type { Files } from "../contracts/index.js";
import { type JobPlan, PLAN, resultOf, type StageResult, type StepKind, stepOf } from "./job.js";

const MOST_TRIES = 20;

/** Gives the changes to make to a run that has these steps. */
export type Decision = (steps: readonly StepView[]) => Change[];

export async function steer(engine: Engine, runId: string, decide: Decision, who: Provenance): Promise<void> {
  await untilSettled(async () => {
    const changes = decide((await engine.get(runId)).steps);
    if (changes.length > 0) await engine.unhooked.change(runId, changes, who);
  });
}

/** A change is refused if the run moved on after it was read. It is then worked out again. */
export async function untilSettled<T>(work: (isFirst: boolean) => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await work(tries === 1);
    } catch (error) {
      if (codeOf(error) !== "conflict" || tries === MOST_TRIES) throw error;
    }
  }
}

export function replan(steps: readonly StepView[], change: (plan: JobPlan) => JobPlan): Change {
  const step = steps.find(({ key }) => key === PLAN);
  if (!step?.output)
    throw new StepwellError(
      "not_begun",
      'No worker has taken up this job yet. Start one, or run "stepwell next" with no --input.',
    );
  return { step: PLAN, value: change(step.output as JobPlan), expect: step.hash };
}

export function reruns(steps: readonly StepView[], stage: string, ...kinds: StepKind[]): Change[] {
  return kinds
    .flatMap((kind) => stepOf(steps, kind, stage) ?? [])
    .filter(({ status }) => status !== "pending")
    .map(({ key }) => ({ step: key, rerun: true }));
}

export function redoing(steps: readonly StepView[], stage: string): Change[] {
  return reruns(steps, stage, "stage", "gate");
}

function stagesFrom(steps: readonly StepView[], first: string, last: string): string[] {
  const { stages = [] } = (steps.find(({ key }) => key === PLAN)?.output ?? {}) as Partial<JobPlan>;
  return stages.slice(stages.indexOf(first), stages.indexOf(last) + 1);
}

const changesFiles = (result: StageResult | undefined): boolean => (result?.changes ?? result?.replaces) !== undefined;

/** A stage on the way back that changed files which were there before it runs again too, since those are restored. */
export function sendingBack(from: string, to: string, text: string | undefined): Decision {
  return (steps) => {
    const draft = resultOf(stepOf(steps, "stage", to))?.files ?? {};
    const noted = replan(steps, (plan) => ({
      ...plan,
      skipped: plan.skipped.filter((name) => name !== to),
      feedback: text
        ? { ...plan.feedback, [to]: [...(ownValue(plan.feedback, to) ?? []), { text, draft }] }
        : plan.feedback,
    }));
    const undone = stagesFrom(steps, to, from)
      .slice(1)
      .filter((name) => changesFiles(resultOf(stepOf(steps, "stage", name))));
    const gate = from === to || undone.includes(from) ? [] : reruns(steps, from, "gate");
    return [noted, ...[to, ...undone].flatMap((name) => redoing(steps, name)), ...gate];
  };
}

export function skipping(stage: string): Decision {
  return (steps) => [
    replan(steps, (plan) => ({ ...plan, skipped: [...new Set([...plan.skipped, stage])] })),
    ...redoing(steps, stage),
  ];
}

/** The plan once a person has said that what is left of these stages' outputs may go. */
export function replacingEdits(plan: JobPlan, stages: string[]): JobPlan {
  const { editedInPart } = plan;
  return editedInPart ? { ...plan, editedInPart: editedInPart.filter((name) => !stages.includes(name)) } : plan;
}

export function withAnswers(plan: JobPlan, stage: string, answers: Files): JobPlan {
  const given = ownValue(plan.given, stage);
  return { ...plan, given: { ...plan.given, [stage]: { ...given, answers: { ...given?.answers, ...answers } } } };
}
