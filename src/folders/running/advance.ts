/** `next`: sync, approve what is finished, run one stage, and stop. */
import type { Provenance } from "../../engine/contracts.js";
import { newRunId } from "../../engine/ids.js";
import type { Review } from "../../engine/reviews.js";
import type { Run } from "../../engine/runs.js";
import { StepwellError } from "../../errors.js";
import { type Plan, resultOf, stepOf } from "../job.js";
import { type Files, findStage, type Stage } from "../reading/index.js";
import { type Comparison, compare } from "./comparison.js";
import { defineJob, vouched } from "./definition.js";
import type { GateInput } from "./gate.js";
import { updateLedger } from "./ledger.js";
import { follow } from "./material.js";
import { isEmpty } from "./outputs.js";
import type { Site } from "./site.js";
import { stageNamed, stubRefusal } from "./sources.js";
import { changedSteps } from "./stale.js";
import { type StageStatus, statusOf } from "./status.js";
import { redoing, withGiven } from "./steering.js";
import { sync } from "./sync.js";

export interface NextOptions extends Provenance {
  /** Runs this stage, again if it has run. */
  stage?: string | undefined;
  /** Accepts stale stages as they stand. With `stage`, only that one. */
  keep?: boolean | undefined;
  /** Allows a redo to replace a person's edit. */
  redo?: boolean | undefined;
  /** Material for the stage that runs, by name. */
  input?: Files | undefined;
  /** In place of the material of the job as a whole. */
  material?: Files | undefined;
  /** Returns once the stage has been set going. */
  detach?: boolean | undefined;
  signal?: AbortSignal | undefined;
  /** Told of the stage that is about to run, before anything is recorded. It may throw to refuse. */
  before?: ((stage: Stage) => unknown) | undefined;
}

export interface Advance {
  run: Run;
  /** The stages that got a new result. */
  ran: string[];
}

const GLANCE_MS = 300;
/** A job that no worker takes up in this many glances is left in the queue. */
const MOST_GLANCES = 100;

const isFinished = ({ state }: StageStatus): boolean => state === "done" || state === "review";

export async function advance(site: Site, options: NextOptions): Promise<Advance> {
  const { by, channel, messageId, material } = options;
  const who = { by, channel, messageId };
  if (options.keep && options.redo) throw new StepwellError("bad_usage", "Choose either --keep or --redo.");
  if (material) await follow(site, material);
  if (material && (await compare(site, site)).run)
    await sync(site, { ...who, hold: true, also: () => ({ plan: { material } }) });
  const comparison = await compare(site, site);
  const { stages } = await statusOf(comparison, site);
  const unseen = options.stage === undefined ? unseenIn(comparison, stages) : undefined;
  const target = unseen ?? targetOf(stages, options);
  const isAgain = target !== undefined && options.stage !== undefined && !options.keep && isFinished(target);
  if (target) await checkRunnable(stageNamed(comparison.layout, target.name), target, options);
  else if (options.input)
    throw new StepwellError(
      "bad_usage",
      'Every stage is done, so none would read --input. Name one with --stage, or start another job with "stepwell new".',
    );
  if (options.input) await follow(site, options.input);
  const decided = (plan: Plan): Plan => ({
    ...(options.input && target ? withGiven(plan, target.name, "material", options.input) : plan),
    ...(material && { material }),
    skipped: plan.skipped.filter((name) => name !== target?.name),
  });
  const isTold = target?.state === "asking" && options.input !== undefined;
  const runId = await carryOn(site, comparison, who, decided, isAgain || isTold ? target?.name : undefined);
  const run = await new Driver(site, runId, comparison, stages, target, { ...options, ...who }).drive();
  return { run, ran: unseen ? [unseen.name] : await ranSince(site, comparison, runId) };
}

/** Starts the job if there is none, and otherwise syncs it. It answers nothing. */
export async function carryOn(
  site: Site,
  comparison: Comparison,
  who: Provenance,
  decided: (plan: Plan) => Plan,
  again?: string,
): Promise<string> {
  const { run } = comparison;
  if (!run) {
    // Outputs that are about to be replaced have to be adopted first.
    const { runId } = await startJob(site, {
      ...decided(comparison.plan),
      ...(again && { pausedAt: nameAfter(comparison, again) }),
    });
    if (again === undefined) return runId;
    await site.engine.wait(runId, { until: "rest" });
  } else if (run.status === "cancelled") await site.engine.resume(run.id, who);
  const also = ({ plan, steps }: Comparison) => ({ plan: decided(plan), changes: again ? redoing(steps, again) : [] });
  return (await sync(site, { ...who, hold: false, also })).ledger.runId as string;
}

function nameAfter({ stages }: Comparison, name: string): string | undefined {
  return stages.find(({ stage, result }) => !result && stage.name !== name)?.stage.name;
}

export async function startJob(site: Site, plan: Plan): Promise<{ runId: string }> {
  const fresh = newRunId();
  const { runId = fresh } = await updateLedger(site, (ledger) => (ledger.runId ? ledger : { ...ledger, runId: fresh }));
  vouched.add(plan);
  await site.engine.start(
    { definition: site.engine.workflows.find(({ queue }) => queue === site.key) ?? defineJob(site) },
    plan as never,
    { id: runId, context: site.context },
  );
  return { runId };
}

/** A stage whose files a crash kept from the disk. Nobody has read them, so `next` writes them and approves nothing. */
function unseenIn({ stages }: Comparison, statuses: StageStatus[]): StageStatus | undefined {
  return statuses.find(
    ({ state, edited }, index) => state === "review" && !edited && !isEmpty(stages[index]?.drift?.unwritten ?? {}),
  );
}

function targetOf(stages: StageStatus[], { stage, keep }: NextOptions): StageStatus | undefined {
  const first = stages.find((one) => !isFinished(one) && !(keep && one.state === "stale"));
  if (stage === undefined) return first;
  const named = findStage({ stages }, stage);
  if (first && stages.indexOf(first) < stages.indexOf(named)) {
    const advice =
      first.state === "stale" ? "Redo it first, or add --keep" : `Run it first, or: stepwell skip ${first.name}`;
    throw new StepwellError("conflict", `${first.name} comes before ${named.name} and is ${first.state}. ${advice}.`);
  }
  return keep && (named.state === "stale" || isFinished(named)) ? undefined : named;
}

async function checkRunnable(stage: Stage, target: StageStatus, { redo, input, before }: NextOptions): Promise<void> {
  if (input && target.state === "asking" && target.needs === undefined) {
    const message = `${target.name} is under way, and waits for an answer that --input cannot give: stepwell answer ${target.reviewId}`;
    throw new StepwellError("conflict", message);
  }
  if (target.stub) throw stubRefusal(stage);
  if (target.edited && !redo) throw wouldReplace(target);
  await before?.(stage);
}

function wouldReplace({ name, state, changed }: StageStatus): StepwellError {
  const why =
    state === "stale"
      ? `${name} is stale, since ${changed.join(", ")} changed, but redoing it`
      : `Running ${name} again`;
  const keep = state === "stale" ? ", or --keep to accept it as it stands" : "";
  const message = `${why} would replace your edit. Add --redo to replace it (the edit stays in the history)${keep}.`;
  return new StepwellError("conflict", message, { details: { stage: name } });
}

/** Answers what `next` may answer, until the target has run or something else stands in the way. */
class Driver {
  #resumed = false;

  constructor(
    private readonly site: Site,
    private readonly runId: string,
    private readonly before: Comparison,
    private readonly stages: StageStatus[],
    private target: StageStatus | undefined,
    private readonly options: NextOptions,
  ) {}

  async drive(): Promise<Run> {
    const { engine } = this.site;
    for (;;) {
      const run = await this.#wait();
      if (run.status === "failed" && (await this.#isOldFailure())) {
        this.#resumed = true;
        await engine.resume(this.runId, this.options);
      } else if (run.status !== "waiting" || !(await this.#answer(run.reviews))) return run;
    }
  }

  /** With `detach`, gives up as soon as the target is at work. */
  async #wait(): Promise<Run> {
    const { engine } = this.site;
    const { signal, detach } = this.options;
    if (!detach) return engine.wait(this.runId, { signal });
    for (let glances = 1; ; glances++) {
      const glance = AbortSignal.timeout(GLANCE_MS);
      try {
        return await engine.wait(this.runId, { until: "rest", signal: glance });
      } catch (error) {
        if (!glance.aborted) throw error;
      }
      const { steps } = await engine.get(this.runId);
      const isAtWork = stepOf(steps, "stage", this.target?.name ?? "")?.status === "running";
      if (isAtWork || glances === MOST_GLANCES) return engine.peek(this.runId);
    }
  }

  /** A failure is tried again once, and only if it was there before this call. */
  async #isOldFailure(): Promise<boolean> {
    const failures = ({ steps }: Pick<Comparison, "steps">): string =>
      JSON.stringify(steps.flatMap(({ key, error, endedAt }) => (error ? [key, endedAt] : [])));
    return !this.#resumed && failures(this.before) === failures(await this.site.engine.get(this.runId));
  }

  async #answer(reviews: Review[]): Promise<boolean> {
    const answers = reviews.flatMap((review) => {
      const answer = this.#gateAnswer(review) ?? this.#changeAnswer(review);
      return answer ? [{ review, answer }] : [];
    });
    const { by, channel, messageId } = this.options;
    const [first] = answers;
    if (first) await this.site.engine.answer(first.review.id, first.answer, { by, channel, messageId });
    return first !== undefined;
  }

  #gateAnswer({ kind, input }: Review): unknown {
    const { stage, reviewer } = kind === "gate" ? (input as GateInput) : { stage: undefined, reviewer: undefined };
    if (stage === undefined || reviewer !== undefined) return undefined;
    const index = this.stages.findIndex(({ name }) => name === stage);
    const limit = this.target ? this.stages.indexOf(this.target) : this.#keptLimit();
    return index < limit ? { action: "approve" } : undefined;
  }

  /** `--keep --stage` settles that stage, and approves nothing that would set another going. */
  #keptLimit(): number {
    const { stage } = this.options;
    return stage === undefined ? this.stages.length : this.stages.indexOf(findStage({ stages: this.stages }, stage));
  }

  #changeAnswer(review: Review): unknown {
    const [step] = changedSteps(review);
    const stale = this.stages.find(
      (one) => one.step !== undefined && (step === one.step || step?.startsWith(`${one.step}/`)),
    );
    if (!stale) return undefined;
    const { keep, redo, stage } = this.options;
    const index = this.stages.indexOf(stale);
    const limit = this.target ? this.stages.indexOf(this.target) : this.#keptLimit();
    if (index > limit) return undefined;
    if (keep && (stale !== this.target || stage === undefined)) return { action: "keep", only: [step] };
    if (stale.edited && !redo) throw wouldReplace({ ...stale, state: "stale" });
    this.target = stale;
    return { action: "redo", only: [step] };
  }
}

async function ranSince({ engine }: Site, before: Comparison, runId: string): Promise<string[]> {
  const { steps } = await engine.get(runId);
  return before.plan.stages.filter((name) => {
    const [old, now] = [stepOf(before.steps, "stage", name), stepOf(steps, "stage", name)];
    const result = resultOf(now);
    const isNew = old?.output === undefined || old.startedAt < (now?.startedAt ?? 0);
    return result !== undefined && !result.adopted && isNew;
  });
}
