/** A folder workspace on an engine. The CLI, the server and `Pipeline` all call this. */

import type { Exported } from "../documents/write/export.js";
import type { Engine, Provenance, RunContext } from "../engine/index.js";
import { StepwellError } from "../errors.js";
import type { Described } from "../sdk/workflow.js";
import { decodeUnicode } from "../system/text.js";
import { checkName } from "../values/ids.js";
import { checkOptions } from "../values/options.js";
import { type GivenTags, readTags } from "../values/tags.js";
import { type Content, type Context, type Files, findStage, type Stage } from "./contracts/index.js";
import type { JobDefinition } from "./job/attached.js";
import { defineJob } from "./job/definition.js";
import { changesOf, type SourceChange } from "./operations/changes.js";
import type { StageExportOptions } from "./operations/export.js";
import { restore, setAside } from "./operations/jobs.js";
import { type JobSummary, listJobs, summaryOf } from "./operations/listing.js";
import {
  type MaterialItem,
  materialOf,
  materialText,
  removeMaterial,
  replaceMaterial,
  supply,
  type WhichMaterial,
} from "./operations/material.js";
import { type MaterialText, textOf } from "./operations/material-text.js";
import { openJob, type Use } from "./operations/named.js";
import { type Advance, advance, withoutInput } from "./operations/next.js";
import type { NextOptions } from "./operations/next-stage.js";
import { type OutputFile, outputIn, save, stageIn } from "./operations/outputs.js";
import { preview } from "./operations/preview.js";
import { reset, skip, stop } from "./operations/reset.js";
import { carryOn, inProgress, isInProgress } from "./operations/start.js";
import { readStatus, type WorkspaceStatus } from "./operations/status.js";
import { type OutputVersion, type RevertOptions, revert, versionsOf } from "./operations/versions.js";
import { checkStage } from "./stage/model.js";
import { hashFiles, type JobPlan } from "./state/job.js";
import { checkJobName } from "./state/job-names.js";
import { lookUpJob, updateLedger } from "./state/ledger.js";
import { type Layout, locationOf, type OpenWorkspace, readLayout, type WorkspaceOptions } from "./state/location.js";
import { type Queueing, readQueueing } from "./state/queueing.js";
import type { Move } from "./state/records.js";
import { inTurn } from "./state/turns.js";
import { readIfThere } from "./state/writing.js";
import { type GivingOptions, give } from "./sync/giving.js";
import { asMaterial, givenSets } from "./sync/material.js";
import { findRun, neededBy, takeSnapshot } from "./sync/snapshot.js";
import { settle, sync } from "./sync/sync.js";

export type { GateAnswer, GateInput } from "./job/gate.js";
export type { JobSummary } from "./operations/listing.js";
export type { MaterialItem } from "./operations/material.js";
export type { Advance } from "./operations/next.js";
export type { NextOptions } from "./operations/next-stage.js";
export type { OutputFile } from "./operations/outputs.js";
export type { StageState, StageStatus, WorkspaceStatus } from "./operations/status.js";
export type { WorkspaceOptions } from "./state/location.js";
export type { GivingOptions } from "./sync/giving.js";
export type { MaterialText, OutputVersion, RevertOptions, SourceChange };

/** How often one `runAll` runs a stage that is stale again each time. */
const MOST_RUNS = 3;

/** `run`: the job as a whole. Its `input` is for the first stage, and for each that reads from the conversation. */
type RunOptions = Omit<NextOptions, "stage" | "material" | "expect" | "isAll">;

type About = Pick<OpenWorkspace, "job" | "tags" | "queueing">;

type StartOptions = Pick<RunOptions, "input" | keyof GivingOptions | keyof Provenance>;

/** What an engine needs in order to work a workspace's jobs and to sync them. */
export function workspaceWorkflow(dir: string, options: WorkspaceOptions = {}): Described<unknown> {
  const definition = defineJob(locationOf(dir, options));
  return { definition, name: definition.name, description: undefined, inputSchema: undefined, outputSchema: undefined };
}

export class Workspace {
  readonly name: string;
  /** A real path. */
  readonly dir: string;
  /** @internal */
  readonly definition: JobDefinition;
  readonly #workspace: OpenWorkspace;

  private constructor(engine: Engine, definition: JobDefinition, about: About = {}) {
    this.definition = definition;
    this.#workspace = { ...definition.location, engine, ...about };
    this.name = definition.name;
    this.dir = definition.location.dir;
  }

  /** Lets the engine work the workspace's jobs. It reads nothing yet. */
  static attach(engine: Engine, dir: string, options: WorkspaceOptions = {}): Workspace {
    const definition = defineJob(locationOf(dir, { ...options, db: options.db ?? engine.serverAddress }));
    engine.add({ definition });
    return new Workspace(engine, definition);
  }

  /** @internal For a definition that the engine already has. */
  static of(engine: Engine, definition: JobDefinition): Workspace {
    return new Workspace(engine, definition);
  }

  /**
   * The same operations, for the job of that name. `next` and `runAll` start one that is not there. The job `ann` of
   * the batch `essays` is named `essays/ann`.
   */
  job(name: string, { batch }: { batch?: string | undefined } = {}): Workspace {
    const whole = batch === undefined || name.startsWith(`${batch}/`) ? name : `${batch}/${name}`;
    checkJobName(whole);
    return this.#with({ job: whole.normalize("NFC") });
  }

  /** The same operations. A job that one of them starts has these tags. */
  tagged(tags: GivenTags = {}): Workspace {
    return this.#with({ tags: readTags("tagged", { ...this.#workspace.tags, ...readTags("tagged", tags) }) });
  }

  /** The same operations. A job that one of them starts has this `priority`, and begins no sooner than `at`. */
  queued(options: Queueing): Workspace {
    checkOptions("queued", options, ["priority", "at"]);
    return this.#with({ queueing: readQueueing("queued", options) });
  }

  /** @internal Makes the job if it is not there, and starts nothing. Gives the folder that holds its material and outputs. */
  async create(): Promise<string> {
    return (await openJob(this.#workspace, "start")).root;
  }

  /** @internal For the operations on batches. */
  get opened(): OpenWorkspace {
    return this.#workspace;
  }

  /** @internal Its stages and their contracts, as they are on disk. */
  layout(): Promise<Layout> {
    return readLayout(this.#workspace);
  }

  /** @internal No other change to the job from this engine comes between the calls that `work` makes. */
  inTurn<T>(work: () => Promise<T>): Promise<T> {
    return inTurn(this.#workspace, work);
  }

  /** It changes nothing. */
  async status(): Promise<WorkspaceStatus> {
    return (await readStatus(await this.#open("look"))).status;
  }

  /** Records what has changed on disk, and starts no paid work. Gives whether anything had. */
  async sync(who: Provenance = {}): Promise<boolean> {
    return (await this.#change(() => sync(this.#workspace, { ...who, hold: true }))).changed;
  }

  /** Accepts the finished stages' files as they are now, runs one stage, and stops. */
  async next(options: NextOptions = {}): Promise<Advance> {
    return advance(await this.#open("start"), options);
  }

  /** Like `next`, again and again, until the job is done or needs a person. */
  async runAll({ input, encoding, for: need, ...options }: RunOptions = {}): Promise<Advance> {
    const { stages } = await takeSnapshot(await this.#open("start"));
    for (const { stage, result, skipped } of stages) if (!result && !skipped) checkStage(this.#workspace, stage);
    const ran: string[] = [];
    for (let given: RunOptions = { input, encoding, for: need }, waitedFor = ""; ; given = {}) {
      const { run, ...step } = await advance(this.#workspace, {
        ...options,
        ...(await this.#addressed(given)),
        isAll: true,
      });
      const reviews = run.reviews.map(({ id }) => id).join();
      ran.push(...step.ran);
      // A file that a stage reads may change without end.
      if (step.ran.some((name) => ran.filter((one) => one === name).length >= MOST_RUNS)) return { run, ran };
      // With no review, somebody has paused the job, as `new` and `stop` do.
      if (run.status !== "waiting" || reviews === "" || reviews === waitedFor) return { run, ran };
      waitedFor = reviews;
    }
  }

  /** @internal Starts the job or carries on with it, and answers nothing. Gives its run's id at once. */
  async start({ input, encoding, for: need, ...options }: StartOptions = {}): Promise<string> {
    const snapshot = await takeSnapshot(await this.#open("start"));
    const first = snapshot.stages.find(({ result, skipped }) => !result && !skipped);
    if (first) checkStage(this.#workspace, first.stage);
    const { input: own, material, ...how } = await this.#addressed({ input, encoding, for: need });
    const [name, files] = [first?.stage.name, own ?? material];
    const to = own && { stage: name, asked: neededBy(first?.question) };
    const decided = files ? await give(this.#workspace, snapshot, { ...how, ...to, files }) : (plan: JobPlan) => plan;
    const runId = await carryOn(this.#workspace, snapshot, options, decided, { again: own && name });
    const isFailed = snapshot.run?.status === "failed" && (await settle(this.#workspace, runId)).status === "failed";
    if (isFailed) await this.#workspace.engine.unhooked.resume(runId, options);
    return runId;
  }

  /** @internal What the job's run was started with. */
  async runContext(): Promise<RunContext> {
    const job = await lookUpJob(this.#workspace);
    const runId = job?.isGone ? undefined : job?.runId;
    return (runId === undefined ? undefined : await findRun(this.#workspace, runId))?.context ?? {};
  }

  /** @internal Has the job's run, if there is none yet, start with this id. */
  async claim(id: string): Promise<void> {
    checkName("A run's id", id);
    const { runId } = await openJob(this.#workspace, "start");
    if (runId === id) return;
    if (runId !== undefined)
      throw new StepwellError(
        "conflict",
        `This job is run ${runId}. To start another, give --job NAME, or set this one aside with "stepwell new".`,
      );
    if (await findRun(this.#workspace, id))
      throw new StepwellError("conflict", `There is already a run "${id}". Choose another id.`);
    await updateLedger(this.#workspace, (ledger) => ({ ...ledger, runId: ledger.runId ?? id }));
  }

  /** Gives a stage material, in place of what it had for that purpose. One that was asking for it goes on. */
  supply(stage: string, input: Files, options: Provenance & GivingOptions = {}): Promise<void> {
    return this.#change(() => supply(this.#workspace, stage, input, options));
  }

  /** What this job has been given, and the working files that lie in the workspace. */
  async material(): Promise<MaterialItem[]> {
    return materialOf(await takeSnapshot(await this.#open("look")));
  }

  /** An item of `material()` as the stages read it. `stage` and `for` choose among several of one name. */
  async materialText(name: string, which: WhichMaterial = {}): Promise<MaterialText> {
    return materialText(await takeSnapshot(await this.#open("look")), name, which);
  }

  /** The same for a file that has yet to be given. It throws what giving it would, and keeps nothing in the job. */
  async previewMaterial(
    name: string,
    content: Content,
    { stage, encoding }: { stage?: string | undefined; encoding?: string | undefined } = {},
  ): Promise<MaterialText> {
    const layout = await this.layout();
    const reader = stage === undefined ? (layout.stages[0] as Stage) : findStage(layout, stage);
    return textOf(layout, reader, name, Object.values(asMaterial({ [name]: content }))[0] as Content, encoding);
  }

  /** Puts one file in the place of an item of `material()`, and gives that item. The rest of the material stays. */
  replaceMaterial(
    name: string,
    input: Files,
    options: Provenance & WhichMaterial & Pick<GivingOptions, "encoding"> = {},
  ): Promise<MaterialItem[]> {
    return this.#change(() => replaceMaterial(this.#workspace, name, input, options));
  }

  /** Takes an item of `material()` from the job, and gives it. `stage` and `for` choose among several of one name. */
  removeMaterial(
    name: string,
    options: Provenance & Pick<MaterialItem, "stage" | "for"> = {},
  ): Promise<MaterialItem[]> {
    return this.#change(() => removeMaterial(this.#workspace, name, options));
  }

  /** Has every stage from this one run again. Their files leave the disk, and stay in the history. */
  reset({ from, ...who }: Provenance & { from?: string | undefined } = {}): Promise<string[]> {
    return this.#change(() => reset(this.#workspace, from, who));
  }

  skip(stage: string, who: Provenance = {}): Promise<string> {
    return this.#change(() => skip(this.#workspace, stage, who));
  }

  /** What a stage would be sent if it ran now, in this job. It changes nothing. */
  async context(name: string): Promise<Context> {
    return preview(this.#workspace, await takeSnapshot(await this.#open("look")), name);
  }

  /** One of a stage's outputs. By default, its first. */
  async output(stage: string, path?: string): Promise<OutputFile> {
    const snapshot = await takeSnapshot(await this.#open("look"));
    return outputIn(snapshot, stageIn(snapshot, stage), path);
  }

  /** A stage's output as a file, with any edit that is on disk. By default, of the last stage with a result. It changes nothing. */
  async export(options: StageExportOptions): Promise<Exported> {
    return (await import("./operations/export.js")).exportStage(await this.#open("look"), options);
  }

  /** A person's edit of an output. It is a conflict unless the file still has the hash `expect`. */
  save(stage: string, path: string, text: string, options: Provenance & { expect: string }): Promise<OutputFile> {
    return this.#change(() => save(this.#workspace, stage, path, text, options));
  }

  /** Every version of a stage's outputs in this job, oldest first. */
  async versions(stage: string): Promise<OutputVersion[]> {
    return versionsOf(await this.#open("look"), stage);
  }

  /** Makes one of `versions()` the stage's result, as a person's edit. No version is lost, and no stage is run. */
  revert(stage: string, version: number, options: RevertOptions = {}): Promise<void> {
    return this.#change(() => revert(this.#workspace, stage, version, options));
  }

  /** How each file that made a stage stale differs from what the stage read. */
  async changes(stage: string): Promise<SourceChange[]> {
    return changesOf(await this.#open("look"), stage);
  }

  /** Ends the stage that is at work, which then waits for `next`. Gives its name, or nothing if none was. */
  stop(who: Provenance = {}): Promise<string | undefined> {
    return this.#change(() => stop(this.#workspace, who));
  }

  async contract(stage: string): Promise<{ path: string; text: string }> {
    const snapshot = await takeSnapshot(await this.#open("look"));
    const path = stageIn(snapshot, stage).stage.contractPath;
    const content = readIfThere(snapshot.layout, path) ?? "";
    return { path, text: typeof content === "string" ? content : decodeUnicode(content, path) };
  }

  /** Makes the current job a named one, called `name` or after its date, so that the next can begin. Gives nothing if there was none. */
  async newJob({ name, ...who }: Provenance & { name?: string | undefined } = {}): Promise<JobSummary | undefined> {
    const current = this.#current("new");
    return inTurn(current, async () => this.#summaryOf(await setAside(current, name?.normalize("NFC"), who)));
  }

  /** Makes a named job the current one. Gives the job that was set aside to make way. */
  async restore(name: string, who: Provenance = {}): Promise<JobSummary | undefined> {
    const current = this.#current("restore");
    return inTurn(current, async () => this.#summaryOf(await restore(current, name, who)));
  }

  /** The named jobs, or a batch's, oldest first. */
  jobs({ batch }: { batch?: string | undefined } = {}): Promise<JobSummary[]> {
    return listJobs({ ...this.#workspace, job: undefined }, batch);
  }

  #with(changes: About): Workspace {
    const { engine, job, tags, queueing } = this.#workspace;
    return new Workspace(engine, this.definition, { job, tags, queueing, ...changes });
  }

  async #open(use: Use): Promise<OpenWorkspace> {
    if (this.#workspace.job !== undefined) await openJob(this.#workspace, use);
    return this.#workspace;
  }

  #change<T>(work: () => Promise<T>): Promise<T> {
    return this.inTurn(() => this.#open("change").then(work));
  }

  #current(operation: string): OpenWorkspace {
    if (this.#workspace.job === undefined) return this.#workspace;
    throw new StepwellError(
      "bad_usage",
      `"${operation}" changes which job is the current one, so it takes no other job.`,
    );
  }

  async #summaryOf(move: Move | undefined): Promise<JobSummary | undefined> {
    return move && summaryOf(this.#workspace, await this.layout(), move.job);
  }

  /** Input to a job that is asking for some answers that question, and makes no earlier stage stale. Any other job in progress takes none. */
  async #addressed({
    input,
    encoding,
    for: need,
  }: RunOptions): Promise<Pick<NextOptions, "input" | "material" | keyof GivingOptions>> {
    if (!input && (encoding ?? need) !== undefined) throw withoutInput();
    if (!input) return {};
    const { snapshot, status } = await readStatus(this.#workspace);
    const isAsking = status.stages.some(({ state }) => state === "asking");
    const { material, given } = snapshot.plan;
    const sets = [material, ...Object.values(given).flatMap(({ supplied = {} }) => Object.values(supplied))];
    const hash = hashFiles(asMaterial(input));
    // The same command again only carries on.
    const isSame = sets.map(hashFiles).includes(hash) && (encoding ?? need) === undefined;
    const isKnown = givenSets(snapshot.plan).map(hashFiles).includes(hash);
    if (!isKnown && !isAsking && isInProgress(snapshot)) throw inProgress(snapshot);
    return isSame ? {} : { encoding, for: need, [isAsking ? "input" : "material"]: input };
  }
}
