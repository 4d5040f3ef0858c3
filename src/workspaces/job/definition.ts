/**
 * A workspace as an ordinary workflow. After the `plan` step, each stage has four: `sources` reads its files,
 * the stage itself makes its outputs, `write` puts them on disk, and `gate` asks a person. A fifth, `conflict`, is there only
 * where the disk and the journal have both changed. A stage that a verdict rules out has only `sources`, which says so, and
 * `write`, which takes its files from the disk. Its result stays in the journal, for when the verdict changes back.
 *
 * `sources` and `write` cost nothing and have hidden inputs, so the engine does them again after any change.
 * A stage's arguments are its sources' texts, so it is stale exactly when one of them differs.
 */

import type { Services } from "../../door/services.js";
import type { Engine, Task } from "../../engine/index.js";
import { StepwellError } from "../../errors.js";
import { ownValue } from "../../values/plain.js";
import { type Files, type Missing, refuseFaults, type Stage, verdictFault } from "../contracts/index.js";
import { carryOut, chore, pause, question, SOME_TEXT, scope } from "../stage/calls.js";
import { replan, reruns, withAnswers } from "../state/decisions.js";
import { adoptEarlierJobs } from "../state/identity.js";
import { hashFiles, type JobPlan, PLAN, type StageResult } from "../state/job.js";
import { findJob, jobOf } from "../state/ledger.js";
import { type Location, nameOfWorkspace, type OpenWorkspace, readLayout } from "../state/location.js";
import { without } from "../state/maps.js";
import { standingSources, withoutStanding, withStanding } from "../state/standing.js";
import { writtenResult } from "../sync/contents.js";
import { adoption } from "../sync/documents.js";
import { adoptable } from "../sync/drift.js";
import { earlierOnDisk } from "../sync/earlier.js";
import { byLabel, isAskable, readSources, type Sources, stageNamed, stubRefusal } from "../sync/sources.js";
import { readStamped } from "../sync/stamps.js";
import { syncJob } from "../sync/sync.js";
import type { JobDefinition } from "./attached.js";
import { deliver } from "./delivery.js";
import { hasGate, passGate } from "./gate.js";

export function defineJob(location: Location): JobDefinition {
  const name = nameOfWorkspace(location.dir);
  return {
    name,
    location,
    queue: location.key,
    context: (inherited) => ({ ...inherited, workspace: location.dir }),
    onAdd: (engine) => adoptEarlierJobs(engine as Engine, location.dir, location.key),
    async fileView(engine, runId) {
      const workspace = { ...location, engine };
      return (await findJob(workspace, runId)) && (await import("../stage/view.js")).fileViewOf(workspace, runId);
    },
    async beforeChange(run, reviewId) {
      const engine = (run.services as Services | undefined)?.engine;
      if (engine) await syncJob({ ...location, engine }, run.id, reviewId);
    },
    async beforeStart(runId, services) {
      const engine = (services as Services | undefined)?.engine;
      // A run that the ledger does not name would be the job of no folder.
      if (!engine || !(await findJob({ ...location, engine }, runId)))
        throw new StepwellError("bad_input", `"${name}" is a workspace. Its job is started by "next" or "run".`);
    },
    async aroundFork(run, fork) {
      const engine = (run.services as Services | undefined)?.engine;
      if (!engine) throw new StepwellError("bad_usage", "Forking a job needs an engine that was made with open().");
      await (await import("./fork.js")).forkJob({ ...location, engine }, run.id, fork);
    },
    parseInput: async (input) => input,
    async execute(input) {
      const { run } = scope();
      // An engine that only forecasts, as for `status`, has no `services`. It runs no step, so nothing asks for the workspace's engine.
      const services = run.services as Services | undefined;
      services?.door.enter(run);
      const workspace = { ...location, engine: services?.engine as Engine };
      const plan = await scope().call({ kind: PLAN, mode: "work", name: PLAN, args: {}, body: () => input as JobPlan });
      let last: { stage: string; files: Files } | undefined;
      // A fork's plan still has the name of the job that it was copied from.
      let path = typeof run.context.job === "string" ? { ...plan, job: run.context.job } : plan;
      for (const stage of plan.stages) {
        if (plan.pausedAt === stage) await pause();
        const sources = plan.skipped.includes(stage) ? undefined : await sourcesOf(workspace, plan, stage);
        if (sources?.ruledOut !== undefined) path = { ...path, stages: path.stages.filter((one) => one !== stage) };
        if (sources && sources.ruledOut === undefined)
          last = { stage, files: await runStage(workspace, path, sources) };
        else await deliver(workspace, stage, { files: {} });
      }
      return last;
    },
  };
}

function sourcesOf(workspace: OpenWorkspace, plan: JobPlan, name: string): Promise<Sources> {
  return scope().call<Sources>({
    kind: "sources",
    mode: "work",
    name: "sources",
    key: name,
    args: { stage: name },
    hiddenInputs: true,
    async body({ run }) {
      const job = await jobOf(workspace, run.id);
      const layout = await readLayout(workspace);
      const read = await readStamped(workspace, layout, job, () => readSources(layout, job, plan, name));
      const { badTerms } = read.stage.contract.settings;
      if (badTerms) throw new StepwellError("bad_contract", `${read.stage.contractPath}:${badTerms}`);
      if (read.ruledOut === undefined) refuseFaults(read.stage);
      // Conversions are kept there, and a workspace whose database lies elsewhere may not have the folder yet.
      if (read.parts.some(({ format }) => format)) workspace.stateFolder?.();
      return read;
    },
  });
}

async function runStage(workspace: OpenWorkspace, plan: JobPlan, sources: Sources): Promise<Files> {
  const { name } = sources.stage;
  const standing = standingSources(plan, name, byLabel(sources));
  let result: StageResult | undefined;
  result = await scope().call<StageResult>({
    kind: "stage",
    mode: "group",
    name,
    args: { stage: name, sources: standing ?? byLabel(sources), feedback: ownValue(plan.feedback, name) },
    onChange: "ask",
    pure: true,
    accept: (value) => writtenResult(workspace, sources.stage, result, value),
    async body(task) {
      const made = await makeResult(workspace, plan, sources, task, standing !== undefined);
      return { ...made, take: made.take ?? task.idempotencyKey };
    },
  });
  await deliver(workspace, name, result, sources.marks ?? {});
  // The outputs have been adopted with the sources that they were found with. With today's, the engine finds them stale.
  if (standing && ownValue(plan.foundWith, name))
    await carryOut(workspace, { at: name }, (steps) => [
      replan(steps, (now) => withStanding(now, without(now.foundWith ?? {}, [name]), now.kept)),
    ]);
  const fault = verdictFault(sources.stage, result.files);
  if (fault) throw fault;
  if (hasGate(sources.stage, result)) await passGate(workspace, plan, sources.stage, result);
  return result.files;
}

/** `isStanding`: the step's arguments are other sources than these, so nothing may be made under them. */
async function makeResult(
  workspace: OpenWorkspace,
  plan: JobPlan,
  sources: Sources,
  task: Task,
  isStanding: boolean,
): Promise<StageResult> {
  const { stage, missing } = sources;
  const found = await chore("look", {}, async ({ run }) => {
    const [layout, job] = [await readLayout(workspace), await jobOf(workspace, run.id)];
    const earlier = await earlierOnDisk(workspace, layout, job, sources);
    const files = adoptable(layout, job, stageNamed(layout, stage.name));
    return earlier ?? (files && adoption(layout, files));
  });
  const isAsFound = found?.adopted && ownValue(plan.foundWith, stage.name)?.files === hashFiles(found.files);
  if (isStanding && !isAsFound)
    await carryOut(workspace, { at: task.idempotencyKey }, (steps) => [
      replan(steps, (now) => withoutStanding(now, [stage.name])),
      ...reruns(steps, stage.name, "stage"),
    ]);
  if (found) return found;
  if (stage.contract.stub) throw stubRefusal(stage);
  const beyondHelp = missing.filter((input) => !isAskable(input));
  if (beyondHelp.length > 0) throw new StepwellError("missing_input", beyondHelp.map(located).join("\n"));
  if (missing[0]) await askFor(workspace, stage, missing[0]);
  // Looking at a workspace needs none of the code that calls models.
  if (!task.run.services) await pause();
  const { make } = await task.outside(import("../stage/make.js"));
  return make({
    workspace,
    runId: task.run.id,
    sources,
    feedback: ownValue(plan.feedback, stage.name) ?? [],
    edits: ownValue(plan.keptEdits, stage.name),
    resets: ownValue(plan.resets, stage.name) ?? 0,
  });
}

/** The answer joins the plan, so that it outlasts a redo of the stage. */
async function askFor(workspace: OpenWorkspace, { name }: Stage, input: Missing): Promise<never> {
  const prompt = input.reason === "absent" ? `${located(input)} Create it, or give its text here.` : input.message;
  const shown = { stage: name, needs: input.path };
  const reply = await question("input", input.path, shown, {
    kind: "ask",
    form: "missing-input",
    prompt,
    input: shown,
    schema: SOME_TEXT,
  });
  const answers = { [input.path]: reply.answer as string };
  return carryOut(workspace, reply, (steps) => [
    replan(steps, (plan) => withAnswers(plan, name, answers)),
    ...reruns(steps, name, "stage"),
  ]);
}

function located({ file, line, message }: Missing): string {
  return `${file}:${line}: ${message}`;
}
