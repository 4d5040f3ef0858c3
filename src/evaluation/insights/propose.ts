/** `insights --propose`: starts a proposal from some corrections, and tries it on others. */

import { policiesOf } from "../../door/policies/in-force.js";
import { isPrivate } from "../../door/policies/set.js";
import { servicesOf } from "../../door/services.js";
import type { Engine, EvaluateOptions, Evaluation, Rewrite, Run, RunContext, Runnable } from "../../engine/index.js";
import { StepwellError } from "../../errors.js";
import { isFinished } from "../../store/rows.js";
import { newRunId } from "../../values/ids.js";
import { checkOptions } from "../../values/options.js";
import { isJobDefinition } from "../../workspaces/job/attached.js";
import { CODE, stepsDue } from "../code-form.js";
import { settingFor } from "../evaluate.js";
import { isOutOfBudget, MODEL_FAILED } from "../incomplete.js";
import { makerOf } from "../makers.js";
import { rejectionsIn } from "../places.js";
import { partRuns } from "./held-out.js";
import type { SourceFile } from "./literals.js";
import { CHANGE, EVALUATION, type ProposalInput, proposalWorkflow, type Tried } from "./proposal.js";
import { narrowed, type Recurring, summarise } from "./summary.js";
import { type RunsCounted, visitsOf } from "./visits.js";

export interface ProposalOptions extends RunsCounted {
  /** A stage, or the name of a review or an edited step. By default, the one whose edits recur most. */
  stage?: string | undefined;
  source?: SourceFile | undefined;
  /** For the proposal's run. */
  context?: RunContext | undefined;
}

export type TrialOptions = Pick<EvaluateOptions, "allow" | "budget" | "by" | "onProgress" | "signal">;

export interface ProposeOptions extends TrialOptions, Pick<ProposalOptions, "stage" | "runs" | "since" | "context"> {
  /** Told the id of the proposal's run, before its change is drafted. */
  onStarted?: ((runId: string) => void) | undefined;
}

const OPTIONS = ["stage", "runs", "since", "context", "allow", "budget", "by", "onStarted", "onProgress", "signal"];

/** Drafts a change and tries it. Gives the proposal's run when that has ended or needs a person. */
export async function propose(engine: Engine, about: Runnable, options: ProposeOptions): Promise<Run> {
  checkOptions("propose", options, OPTIONS);
  const { stage, runs, since, context, onStarted, ...trial } = options;
  // Bad options are refused before a draft is paid for.
  await settingFor(engine, about, trial);
  const id = await startProposal(engine, about, { stage, runs, since, context });
  onStarted?.(id);
  const drafted = await engine.wait(id, { signal: trial.signal });
  return (await tryProposal(engine, about, id, trial)) ? engine.wait(id, { signal: trial.signal }) : drafted;
}

/** Gives the id of its run. One for the same stage that has not ended is given again, and not paid for twice. */
export async function startProposal(engine: Engine, about: Runnable, options: ProposalOptions): Promise<string> {
  const visits = await visitsOf(engine, about.definition, options);
  const { stages, recurring } = narrowed(summarise(visits), options.stage);
  const stage = recurring[0]?.stage;
  const isJob = isJobDefinition(about.definition);
  if (stage === undefined) {
    const most = Math.max(0, ...stages.map((one) => Math.max(one.edited, one.sent_back)));
    const lead = most < 2 ? "There are too few corrections. " : "";
    const message = `${lead}No edit has recurred in two ${isJob ? "jobs" : "runs"}, so there is nothing to propose.`;
    throw new StepwellError("nothing_to_propose", message);
  }
  servicesOf(engine).models.get();
  const workflow = proposalWorkflow(about, options.source);
  engine.add(workflow);
  const open = (await engine.list({ workflow })).find((run) => !isFinished(run.status) && run.context.stage === stage);
  if (open) return open.id;
  const { draftedFrom, ...parted } = partRuns(stage, visits.byName.get(stage) ?? []);
  const prompts = isJob ? undefined : await promptsOf(engine, about, stage, draftedFrom);
  const policies = await policiesOver(engine, about, draftedFrom);
  if (isPrivate(policies)) parted.recurring = parted.recurring.map(withoutPhrases);
  const context = { ...options.context, stage, policies, draftedFrom: draftedFrom.length };
  const id = newRunId();
  const [gone] = await engine.noteQuotes(id, draftedFrom);
  if (gone !== undefined)
    throw new StepwellError("conflict", `Run ${gone} was deleted while its corrections were being read. Try again.`);
  return (await engine.start(workflow, { stage, ...parted, prompts }, { id, context })).id;
}

/** If the proposal waits for its evaluation, makes that and hands it over. No file changes. After a crash, the same call carries on. */
export async function tryProposal(
  engine: Engine,
  about: Runnable,
  runId: string,
  options: TrialOptions,
): Promise<Evaluation | undefined> {
  const { steps, input, context } = await engine.get(runId);
  const rewrite = steps.find(({ key }) => key === CHANGE)?.output as Rewrite | undefined;
  if (!rewrite || !steps.some(({ name, status }) => name === EVALUATION && status === "waiting")) return undefined;
  const evaluation = await engine.evaluate(about, { ...options, runs: (input as ProposalInput).heldOut, rewrite });
  await engine.signal(runId, EVALUATION, summaryOf(evaluation, context.draftedFrom as number), { by: options.by });
  return evaluation;
}

/** A phrase is quoted in lower case and out of its sentence, where a detector would miss a name. The examples have it as it was written. */
function withoutPhrases(one: Recurring): Recurring {
  const isPhrase = one.kind === "replace" || one.kind === "remove" || one.kind === "add";
  return isPhrase ? { ...one, description: "the same phrase is changed in each example" } : one;
}

function summaryOf(evaluation: Evaluation, draftedFrom: number): Tried {
  const { id, verdict, reason, runs, corrected, accepted, isComplete } = evaluation;
  const stopped = new Set(evaluation.stopped.map(({ runId }) => runId)).size;
  const lines = [
    `Drafted from ${draftedFrom} runs, and tried on ${runs} that its model never saw.`,
    reason,
    corrected.cases > 0 &&
      `Of ${corrected.cases} corrected results, ${corrected.fixed} are fixed and ${corrected.closer} closer (control: ${corrected.control.fixed} and ${corrected.control.closer}).`,
    accepted.cases > 0 &&
      `Of ${accepted.cases} accepted results, ${accepted.same} stay the same (control: ${accepted.control.same}).`,
    stopped > 0 && `${stopped} of the runs stopped before their end.`,
    !isComplete && (isOutOfBudget(evaluation) ? "The budget ran out." : MODEL_FAILED),
  ];
  return { verdict, summary: lines.filter(Boolean).join("\n"), eval_id: id };
}

/** As today's code words them, since that is the text which a change has to fit. */
async function promptsOf(
  engine: Engine,
  about: Runnable,
  stage: string,
  runIds: readonly string[],
): Promise<NonNullable<ProposalInput["prompts"]>> {
  const makers: string[] = [];
  for (const runId of runIds) {
    const members = await CODE.read(engine, runId);
    for (const member of members)
      for (const place of [...member.places, ...rejectionsIn(member.records)].filter(({ name }) => name === stage)) {
        const maker = makerOf(place, member, members);
        if (maker?.kind === "agent") makers.push(maker.name);
      }
  }
  const [agent] = makers;
  const texts: string[] = [];
  if (agent !== undefined) {
    const setting = await settingFor(engine, about, { rerun: agent });
    for (const runId of runIds) {
      const calls = [...(await stepsDue(setting, runId)).values()].map(({ call }) => call);
      const prompt = calls.find(({ kind, name }) => kind === "agent" && name === agent)?.args.prompt;
      if (typeof prompt === "string") texts.push(prompt);
    }
  }
  if (agent !== undefined && texts.length > 0) return { agent, texts };
  const cause =
    agent === undefined
      ? `No agent made what people corrected at "${stage}"`
      : `Today's code does not come to the agent "${agent}" in those runs`;
  throw new StepwellError("nothing_to_propose", `${cause}, so there is no prompt to change.`);
}

/** The drafting model reads those runs' data, so their policies hold for it, and so do the workflow's of today. */
async function policiesOver(engine: Engine, { definition }: Runnable, runIds: readonly string[]): Promise<string[]> {
  const contexts: RunContext[] = [];
  for (const runId of runIds)
    for (const member of isJobDefinition(definition) ? [{ runId }] : await CODE.read(engine, runId)) {
      const { context } = await engine.peek(member.runId);
      contexts.push(context, definition.context?.(context, runId) ?? context);
    }
  return [...new Set(contexts.flatMap((context) => policiesOf(context, servicesOf(engine))))];
}
