/** How often people edit each stage's output, over all of a workspace's jobs, and the edits that keep coming back. */

import type { Engine, StepVersion } from "../../engine/index.js";
import { ownValue } from "../../values/plain.js";
import type { Files } from "../contracts/index.js";
import { type JobPlan, PLAN, type StageResult, stepOf } from "../state/job.js";
import type { Workspace } from "../workspace.js";
import { describeEdit, type Edit, likeness, type Trait } from "./edits.js";

/** In the shape that goes on the wire. */
export interface Insights {
  jobs: number;
  stages: StageInsight[];
  /** Those of the most jobs first. */
  recurring: Recurring[];
}

export interface StageInsight {
  name: string;
  /** The jobs in which the stage made its output, and those of them in which a person changed it. */
  jobs: number;
  edited: number;
  edit_rate: number;
  words_added: number;
  words_removed: number;
  /** The jobs in which it was sent back with feedback. */
  sent_back: number;
}

export interface Recurring extends Pick<Trait, "kind" | "description"> {
  stage: string;
  jobs: number;
  examples: string[];
}

/** What happened to one stage in one job. */
interface Visit {
  edits: Edit[];
  feedback: string[];
}

/** Over the jobs that are in the journal, or with `isAlone` over `workspace`'s own. An edit on disk counts once a sync has recorded it. */
export async function insightsOf(engine: Engine, workspace: Workspace, isAlone = false): Promise<Insights> {
  const { stages } = await workspace.layout();
  const runIds = isAlone ? [(await workspace.status()).runId ?? []].flat() : await jobsOf(engine, workspace);
  const visits = new Map(stages.map(({ name }): [string, Visit[]] => [name, []]));
  for (const id of runIds) {
    const { steps } = await engine.get(id);
    const planStep = steps.find(({ kind }) => kind === PLAN);
    const plans = planStep ? await engine.history(id, planStep.key) : [];
    for (const [name, list] of visits) {
      const step = stepOf(steps, "stage", name);
      const edits = step && editsIn(await engine.history(id, step.key));
      const said = plans.flatMap(({ output }) => ownValue((output as JobPlan | undefined)?.feedback, name) ?? []);
      if (edits) list.push({ edits, feedback: [...new Set(said.map(({ text }) => text))] });
    }
  }
  return {
    jobs: runIds.length,
    stages: [...visits].map(([name, list]) => summarise(name, list)),
    recurring: [...visits]
      .flatMap(([name, list]) => recurringIn(name, list))
      .sort((one, other) => other.jobs - one.jobs),
  };
}

/** Oldest first. */
async function jobsOf(engine: Engine, { definition }: Workspace): Promise<string[]> {
  const ids: string[] = [];
  for (;;) {
    const page = await engine.list({ workflow: { definition }, after: ids.at(-1) });
    if (page.length === 0) return ids.reverse();
    ids.push(...page.map(({ id }) => id));
  }
}

/** From each text that the stage made to the last form that a person gave it. Nothing if it never made one. */
function editsIn(versions: StepVersion[]): Edit[] | undefined {
  const drafts: { made: Files; final: Files }[] = [];
  let draft: (typeof drafts)[number] | undefined;
  for (const { output, edit } of versions) {
    const result = output as StageResult | undefined;
    if (!result || (result.returned && !edit)) continue;
    if (edit && draft) draft.final = result.files;
    if (edit) continue;
    draft = result.adopted ? undefined : { made: result.files, final: result.files };
    if (draft) drafts.push(draft);
  }
  if (drafts.length === 0) return undefined;
  return drafts.flatMap(({ made, final }) =>
    Object.keys({ ...made, ...final }).flatMap((path) => {
      const [before, after] = [made[path] ?? "", final[path] ?? ""];
      const isEdit = typeof before === "string" && typeof after === "string" && before.trim() !== after.trim();
      return isEdit ? [describeEdit(before, after)] : [];
    }),
  );
}

function summarise(name: string, visits: Visit[]): StageInsight {
  const edits = visits.flatMap((visit) => visit.edits);
  const edited = visits.filter((visit) => visit.edits.length > 0).length;
  return {
    name,
    jobs: visits.length,
    edited,
    edit_rate: edited / Math.max(1, visits.length),
    words_added: edits.reduce((sum, { added }) => sum + added, 0),
    words_removed: edits.reduce((sum, { removed }) => sum + removed, 0),
    sent_back: visits.filter(({ feedback }) => feedback.length > 0).length,
  };
}

/** An edit recurs when it is made in two jobs or more, however often it is made in one. */
function recurringIn(stage: string, visits: Visit[]): Recurring[] {
  const feedback = visits.flatMap((visit) => visit.feedback);
  const complaint = (text: string): Trait => {
    const first = feedback.find((other) => likeness(other, text) >= 0.4) ?? text;
    return { kind: "feedback", description: `it is sent back with feedback like "${first}"`, example: text };
  };
  const found = new Map<string, Recurring>();
  for (const visit of visits) {
    const traits = [...visit.edits.flatMap((edit) => edit.traits), ...visit.feedback.map(complaint)];
    for (const { kind, description, example } of new Map(traits.map((trait) => [trait.description, trait])).values()) {
      const { jobs = 0, examples = [] } = found.get(description) ?? {};
      found.set(description, {
        stage,
        kind,
        description,
        jobs: jobs + 1,
        examples: [...examples, example].slice(0, 3),
      });
    }
  }
  return [...found.values()].filter(({ jobs }) => jobs > 1);
}
