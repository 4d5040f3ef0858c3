/**
 * The engine's operations. Every surface calls these, and has no rules of its own.
 *
 * Read the folders in this order, the lowest layer first. Each imports only those before it, and `docs/architecture.md` goes with them.
 *
 * 1. `contracts.ts`: what a workflow and a call are.
 * 2. `journal/`: the entries that are stored (`entries.ts`), and the history that they are folded into (`history.ts`).
 * 3. `views/`: runs, steps, reviews and events, as people see them.
 * 4. `replay/`: which record a call gets, or why it is redone (`replay.ts`, `change-rules.ts`). It does no I/O.
 * 5. `execute/`: one pass of the workflow function (`pass.ts`), and the bodies and waits of its steps (`step.ts`).
 * 6. `worker/`: claiming runs, and holding one until it is suspended (`held-run.ts`).
 * 7. `operations/`: what a caller does to a run: answer, edit, resume, signal, wait.
 *
 * Members that are marked as internal serve this package's own surfaces. They are left out of the published types.
 */

import { StepwellError } from "../errors.js";
import { isPostgresUrl } from "../store/address.js";
import type { Documents } from "../store/documents.js";
import type { WorkerRow } from "../store/leases.js";
import type { Store } from "../store/store.js";
import { Classes } from "../values/classes.js";
import { readMoment } from "../values/moments.js";
import { checkOptions } from "../values/options.js";
import type { Values } from "../values/pack.js";
import type { Assignee } from "../values/review-terms.js";
import { readTags } from "../values/tags.js";
import type { Labels, Stats, StatsOptions } from "./contracts.js";
import { type Answerer, type Definition, LIMITS, type Provenance, type Receipt, type Runnable } from "./contracts.js";
import { type ForecastStep, previewStart, type StartPreview } from "./execute/forecast.js";
import { checkAttach, launch } from "./journal/create.js";
import { Database, type Observer } from "./journal/database.js";
import type { Entry } from "./journal/entries.js";
import { isAlive } from "./journal/liveness.js";
import { isAddressedTo, mayAnswer, namesOf, type Team } from "./journal/terms.js";
import { answerReview, assignReview } from "./operations/answer.js";
import { type AnswerOutcome, answerOutcome } from "./operations/answer-outcome.js";
import { BulkRerun, type RerunAllOptions, type Reruns } from "./operations/bulk-rerun.js";
import { JudgementCounter } from "./operations/count-judgements.js";
import { deleteRun, noteQuotes, pruneRuns } from "./operations/delete.js";
import { type Change, type ChangeOptions, Editor } from "./operations/edit.js";
import type { EvaluateOptions, Evaluation, EvaluationForecast } from "./operations/evaluate.js";
import { type ForkOptions, forkRun } from "./operations/fork.js";
import { countReviews, listReviews, type ReviewCountOptions } from "./operations/list-reviews.js";
import { listRuns } from "./operations/list-runs.js";
import {
  checkAmong,
  type EngineOptions,
  type Given,
  type ListOptions,
  type PruneOptions,
  positive,
  type ReviewOptions,
  readPriority,
  START_OPTIONS,
  type StartOptions,
} from "./operations/options.js";
import { type ResumeOptions, resumeRun } from "./operations/resume.js";
import { type SignalOptions, signalEntry, signalRun } from "./operations/signal.js";
import { readStats, StatsMonitor } from "./operations/stats.js";
import { type ChangeTerms, cancelRun } from "./operations/steer.js";
import { type LiveEvent, Subscribers } from "./operations/subscribers.js";
import { Trials } from "./operations/trials.js";
import { type WaitOptions, waitAtMost, waitForRun } from "./operations/wait.js";
import { type Activity, activityOf } from "./views/activity.js";
import { type Aftermath, aftermathOf } from "./views/aftermath.js";
import { type EventReader, type FollowOptions, newEvents, type RunEvent, readEvents } from "./views/events.js";
import { type Glance, glancesOf } from "./views/glance.js";
import { shownLabels } from "./views/labels.js";
import { findReview, type Review } from "./views/reviews.js";
import { roundsOf } from "./views/rounds.js";
import { type Run, type RunDetail, type RunSummary, toDetail, toRun, toSummary } from "./views/runs.js";
import { findRecorded, type StepVersion, versionsOf } from "./views/steps.js";
import { Catalog, queueOf } from "./worker/catalog.js";
import { catchStrays } from "./worker/strays.js";
import { Worker } from "./worker/worker.js";

export class Engine {
  /** @internal */
  readonly trials: Trials;
  readonly #db: Database;
  readonly #catalog: Catalog;
  readonly #editor: Editor;
  readonly #worker: Worker | undefined;
  readonly #options: EngineOptions;
  readonly #subscribers: Subscribers;
  readonly #given = new Map<string, Runnable>();
  #monitor: StatsMonitor | undefined;
  #counter: JudgementCounter | undefined;
  #begun = false;
  #loading: Promise<void> | undefined;
  #adding: Promise<unknown> | undefined;
  readonly #stops: (() => void)[] = [];
  #closing: Promise<void> | undefined;

  /** @internal The engine closes the store when it is closed. It does nothing until `begin`. */
  constructor(store: Store, options: EngineOptions) {
    const { work = true, concurrency = 100, leaseMs = 30_000, clock, scrub = (text) => text } = options;
    this.#options = options;
    this.#subscribers = new Subscribers(options);
    const limits = { ...LIMITS, ...options.limits };
    for (const [name, value] of Object.entries({ concurrency, leaseMs, ...limits })) positive(name, value);
    this.#db = new Database(
      store,
      clock ?? Date.now,
      limits,
      scrub,
      options.services,
      this.#observer(),
      options.notices ?? false,
      { groups: options.groups, engineAssignee: options.engineAssignee },
      new Classes(options.types),
    );
    if (options.maskFor) this.#db.maskFor = options.maskFor;
    this.#catalog = new Catalog(this.#db);
    this.#editor = new Editor(this.#db, this.#catalog);
    const mayOverflow = options.concurrency === undefined;
    const settings = { concurrency, mayOverflow, leaseMs, staysHeld: !clock, ownOnly: work === "own" };
    this.#worker = work ? new Worker(this.#db, this.#catalog, settings) : undefined;
    this.trials = new Trials(this.#db, this.#catalog, this.#worker, options.beforeDelete);
    for (const workflow of options.workflows ?? []) {
      this.#catalog.refuseNamesake(workflow.definition);
      this.add(workflow);
    }
  }

  /** @internal */
  async begin(): Promise<this> {
    await this.#worker?.start();
    this.#begun = true;
    const unwatch = this.#db.store.watch(() => {
      this.#worker?.wake(true);
      this.#db.wakeups.wakeAll();
      this.#db.wakeups.wakeWatchers();
    });
    this.#stops.push(unwatch);
    if (this.#worker) this.#stops.push(catchStrays(this.#subscribers.onError));
    this.#db.store.onDocument = () => this.#db.wakeups.wakeWatchers();
    return this;
  }

  /** @internal */
  get documents(): Documents {
    return this.#db.store.documents;
  }

  /**
   * Calls `listener` soon after any process starts, suspends, ends or steers a run, opens a review or changes a
   * document. A wake-up may be spurious, and on PostgreSQL lost with a connection. Gives a function that stops it.
   * @internal
   */
  onWake(listener: () => void): () => void {
    return this.#db.wakeups.watch(listener);
  }

  /** @internal Settles once every workflow's `onAdd` has. */
  get whenAdded(): Promise<unknown> | undefined {
    return this.#adding;
  }

  /** @internal */
  get workspaceKeys(): Store["workspaceKeys"] {
    return this.#db.store.workspaceKeys;
  }

  /** @internal The database's URL, if it is a server. */
  get serverAddress(): string | undefined {
    const { address } = this.#db.store;
    return isPostgresUrl(address) ? address : undefined;
  }

  /** @internal For what is done to the database as a whole. */
  get store(): Store {
    return this.#db.store;
  }

  /** @internal What it was opened with. */
  get services(): unknown {
    return this.#db.services;
  }

  /** @internal The workflows that were given to `open` or `add`, as they were given. */
  get runnables(): Runnable[] {
    return [...this.#given.values()];
  }

  /** @internal */
  get workflows(): Definition[] {
    return this.#catalog.definitions;
  }

  /** @internal A workflow need not have been added, but a name must have been. */
  definitionOf(workflow: Runnable | string): Definition {
    return this.#catalog.find(workflow);
  }

  /** Lets this engine work the workflow's runs, in place of any workflow of the same name. */
  add(workflow: Runnable): void {
    this.#given.set(queueOf(workflow.definition), workflow);
    this.#load(workflow.definition)?.catch(this.#db.observer.fault);
  }

  /** Returns once the run is on disk. */
  async start<Input>(
    workflow: Runnable<Input> | string,
    ...[input, options = {}]: Given<Input, StartOptions>
  ): Promise<RunSummary> {
    checkOptions("start", options, START_OPTIONS);
    checkAmong("session.mode", options.session?.mode, ["followup", "interrupt"]);
    const definition = this.#catalog.find(workflow);
    await this.#load(definition);
    const spec = {
      definition,
      input,
      id: options.id,
      context: options.context ?? {},
      queue: queueOf(definition),
      session: options.session?.id,
      tags: options.tags === undefined ? undefined : readTags("start", options.tags),
      batch: options.batch,
      priority: readPriority(options.priority),
      startsAt: readMoment("start", "at", options.at, this.#db.now(), true),
    };
    const { row, created } = await launch(this.#db, this.#worker, spec);
    if (!created) checkAttach(this.#db, row, spec);
    else if (options.session?.mode === "interrupt")
      for (const id of await this.#db.store.ahead(options.session.id, row.turn ?? 0))
        await cancelRun(this.#db, id, {}, true);
    return toSummary(this.#db, row);
  }

  /** Starts a run, and returns when it ends or waits. */
  async run<Input, Output>(
    workflow: Runnable<Input, Output> | string,
    ...[input, options = {}]: Given<Input, StartOptions & WaitOptions>
  ): Promise<Run<Output>> {
    checkOptions("run", options, [...START_OPTIONS, "until", "signal"]);
    const { until = "rest", signal, ...starting } = options;
    checkAmong("until", until, UNTIL);
    const { id } = await this.start<unknown>(workflow as Runnable<unknown> | string, input, starting);
    return waitForRun(this.#db, this.#worker, id, { until, signal }) as Promise<Run<Output>>;
  }

  /** @internal Checks the input, and runs the workflow's code as far as it goes without a result. No run is made and no work is done. */
  async previewStart(
    workflow: Runnable | string,
    input: unknown,
    { context = {} }: Pick<StartOptions, "context"> = {},
  ): Promise<StartPreview> {
    return previewStart(this.#db, { definition: this.#catalog.find(workflow), input, context, queue: "" });
  }

  /** Returns when the run ends or needs a person or a signal. */
  wait<Output>(workflow: Runnable<never, Output>, runId: string, options?: WaitOptions): Promise<Run<Output>>;
  wait(runId: string, options?: WaitOptions): Promise<Run>;
  async wait(first: Runnable | string, second?: string | WaitOptions, third?: WaitOptions): Promise<Run> {
    const options = (typeof second === "string" ? third : second) ?? {};
    checkOptions("wait", options, ["until", "signal"]);
    checkAmong("until", options.until, UNTIL);
    if (typeof second !== "string") return waitForRun(this.#db, this.#worker, String(first), options);
    const definition = this.#catalog.find(first);
    await this.#load(definition);
    const run = await waitForRun(this.#db, this.#worker, second, options);
    checkWorkflow(run, definition);
    return run;
  }

  /** @internal Like `wait`, but gives nothing once the time is up. */
  waitAtMost(runId: string, timeoutMs: number, options: WaitOptions): Promise<Run | undefined> {
    return waitAtMost(this.#db, this.#worker, runId, timeoutMs, options);
  }

  /** The run with its steps, which takes a reading of its whole journal. */
  async get(runId: string): Promise<RunDetail> {
    return toDetail(this.#db, await this.#db.row(runId));
  }

  /** The run without its steps. */
  async peek(runId: string): Promise<Run> {
    return toRun(this.#db, await this.#db.row(runId));
  }

  /** What the run and those below it are doing or waiting for, and how long they have worked. */
  async activity(runId: string): Promise<Activity> {
    return activityOf(this.#db, await this.#db.row(runId));
  }

  /** @internal What a row of a list says of each of these runs, by its id. It reads one entry of each journal. */
  glances(runIds: readonly string[]): Promise<Map<string, Glance>> {
    return glancesOf(this.#db, runIds);
  }

  /** Newest first. */
  async list(options: ListOptions = {}): Promise<RunSummary[]> {
    await this.#queueSettled(options?.workflow);
    return listRuns(this.#db, options);
  }

  /** Until its `onAdd` has ended, a workflow's runs may be in the queue that an earlier release gave them. */
  async #queueSettled(workflow: ListOptions["workflow"]): Promise<void> {
    const definition = typeof workflow === "object" ? workflow?.definition : undefined;
    if (definition?.onAdd) await (this.#catalog.has(definition) ? this.#adding : definition.onAdd(this));
  }

  /** @internal Its title and tags for a list or a log: masked, if its policies ask for that. */
  shownLabels(run: RunSummary): Promise<Labels> {
    return shownLabels(this.#db, run);
  }

  /** Runs, failures, tokens, cost, time, and how long reviews wait. */
  async stats(options: StatsOptions = {}): Promise<Stats[]> {
    await this.#queueSettled(options?.workflow);
    const { judgementsOf } = this.#options;
    this.#counter ??= judgementsOf && new JudgementCounter(this.#db, (runId) => judgementsOf(this as never, runId));
    return readStats(this.#db, options, this.#counter);
  }

  /** @internal By workflow and status, for one who asks again and again. Changes to old runs show with a delay. */
  monitoredStats(): Promise<Stats[]> {
    this.#monitor ??= new StatsMonitor(this.#db);
    return this.#monitor.read();
  }

  /** The open reviews, oldest first. */
  async reviews(options: ReviewOptions = {}): Promise<Review[]> {
    await this.#queueSettled(options?.workflow);
    return listReviews(this.#db, options);
  }

  /** How many reviews are open. */
  async countReviews(options: ReviewCountOptions = {}): Promise<number> {
    await this.#queueSettled(options?.workflow);
    return countReviews(this.#db, options);
  }

  /** Each time that this review's question was asked, oldest first: the review, and up to 20 before and after it. */
  rounds(reviewId: string): Promise<Review[]> {
    return roundsOf(this.#db, reviewId);
  }

  /** Whether the workflow's own checks took the answer. `waitMs` is how long to wait for a worker to come to it. */
  async answerOutcome(reviewId: string, options: { waitMs?: number | undefined } = {}): Promise<AnswerOutcome> {
    checkOptions("answerOutcome", options, ["waitMs"]);
    return answerOutcome(this.#db, reviewId, options.waitMs ?? 0);
  }

  /** @internal */
  get team(): Team {
    return this.#db.team;
  }

  /** @internal The workflows that have a run which a worker holds, or which is queued. */
  workflowsAtWork(): Promise<string[]> {
    return this.#db.store.leases.workflowsAtWork();
  }

  /** @internal Whether a review with these terms is put to this person now, by name or through a group. */
  isAddressedTo(terms: Pick<Review, "assignee" | "escalate">, who: Provenance): boolean {
    return isAddressedTo(terms, namesOf(who, this.#db.team), this.#db.now());
  }

  /** @internal The same, or it has no assignee. */
  mayAnswer(terms: Pick<Review, "assignee" | "escalate">, who: Provenance): boolean {
    return mayAnswer(terms, namesOf(who, this.#db.team), this.#db.now());
  }

  /** One review, open or not. */
  review(reviewId: string): Promise<Review> {
    return findReview(this.#db, reviewId);
  }

  /** @internal The whole id of the one run or review whose id is or begins with `prefix`. */
  async resolve(what: "run" | "review", prefix: string): Promise<string> {
    const ids = prefix === "" ? [] : await this.#db.store.idsStartingWith(`${what}s`, prefix, 6);
    if (ids[0] === undefined)
      throw new StepwellError("not_found", `There is no ${what} "${prefix}". "stepwell ${what}s" lists them.`);
    if (ids.length === 1 || ids[0] === prefix) return ids[0];
    throw new StepwellError("ambiguous", `"${prefix}" could be more than one ${what}: ${ids.join(", ")}`);
  }

  /** @internal A command that works its own run counts. A killed process, whose lease is still there, does not. */
  async liveWorkers(): Promise<WorkerRow[]> {
    return (await this.#db.store.leases.workers()).filter(isAlive);
  }

  async events(runId: string, options: Pick<FollowOptions, "after"> = {}): Promise<RunEvent[]> {
    const events: RunEvent[] = [];
    for await (const event of readEvents(this.#db, runId, options, false)) events.push(event);
    return events;
  }

  /** The run's events as they come, from any process, until it ends. */
  follow(runId: string, options: FollowOptions = {}): AsyncGenerator<RunEvent> {
    return readEvents(this.#db, runId, options, true);
  }

  /** @internal For one who follows many runs. */
  reader(runId: string): EventReader {
    const loaded = this.#db.newLoadedRun();
    return {
      read: async () => {
        const events: RunEvent[] = [];
        for await (const event of newEvents(this.#db, runId, loaded)) events.push(event);
        return events;
      },
    };
  }

  /** @internal The `seq` of the last event of each of these runs that exists. */
  heads(runIds: readonly string[]): Promise<Map<string, number>> {
    return this.#db.store.heads(runIds);
  }

  /** @internal What a run and all below it have spent, without a reading of their journals. */
  spent(runId: string): Promise<{ tokens: number; cost: number }> {
    return this.#db.store.spent(runId);
  }

  /** Hears what this engine's own worker commits and streams, in every run. Gives a function that stops it. */
  subscribe(listener: (event: LiveEvent) => void): () => void {
    return this.#subscribers.subscribe(listener);
  }

  /** Where the review needs more approvals, it is still open afterwards. */
  async answer(reviewId: string, answer: unknown, who: Provenance = {}): Promise<Review> {
    const review = this.#hasHooks() ? await this.#db.store.review(reviewId) : undefined;
    if (review?.status === "open") await this.#beforeChange(review.runId, reviewId);
    return answerReview(this.#db, reviewId, answer, who);
  }

  /** Puts an open review to other people or groups, in place of its assignee. */
  assign(reviewId: string, to: Assignee, who: Provenance = {}): Promise<Review> {
    return assignReview(this.#db, reviewId, to, who);
  }

  /** Replaces a step's result. `expect` is the hash of the result that was read, where it must not have changed since. */
  edit(
    runId: string,
    step: string,
    value: unknown,
    options: ChangeOptions & { expect?: string } = {},
  ): Promise<Receipt> {
    return this.change(runId, [{ step, value, expect: options.expect }], options);
  }

  rerun(runId: string, step: string, who: Provenance = {}): Promise<Receipt> {
    return this.change(runId, [{ step, rerun: true }], who);
  }

  /** Reruns the steps that failed, or that have a name, in a run, a batch or a workflow. It leaves out `once` steps and people's edits. */
  async rerunAll(options: RerunAllOptions): Promise<Reruns> {
    return (await this.bulkRerun(options)).all();
  }

  /** @internal The same, a run at a time. */
  async bulkRerun(options: RerunAllOptions): Promise<BulkRerun> {
    await this.#queueSettled(options?.workflow);
    return new BulkRerun(this.#db, this.#editor, (runId) => this.#beforeChange(runId), options);
  }

  /** Several edits and reruns at once. */
  async change(runId: string, changes: readonly Change[], who: ChangeOptions = {}): Promise<Receipt> {
    await this.#beforeChange(runId);
    return this.#editor.change(runId, changes, who);
  }

  /** A new run that begins with this one's results, its children's included. Returns once that is on disk. */
  async fork(runId: string, options: ForkOptions = {}): Promise<RunSummary> {
    if (this.#adding) await this.#adding;
    const row = await forkRun(this.#db, { catalog: this.#catalog, editor: this.#editor }, runId, options);
    this.#worker?.follow(row.id);
    return toSummary(this.#db, row);
  }

  /** Tries today's code, or another model, on past runs, and compares its results with what people accepted. It changes no run. */
  evaluate(workflow: Runnable | string, options: EvaluateOptions & { dryRun: true }): Promise<EvaluationForecast>;
  evaluate(workflow: Runnable | string, options?: EvaluateOptions & { dryRun?: false }): Promise<Evaluation>;
  evaluate(workflow: Runnable | string, options: EvaluateOptions): Promise<Evaluation | EvaluationForecast>;
  async evaluate(workflow: Runnable | string, options: EvaluateOptions = {}): Promise<Evaluation | EvaluationForecast> {
    const { evaluate } = this.#options;
    if (!evaluate) throw new StepwellError("bad_usage", "This engine has no models. Make it with open().");
    return evaluate(this as never, workflow, options);
  }

  /** @internal Has the run's workflow record what has happened to the run outside the engine, as it does before any change. */
  sync(runId: string): Promise<void> {
    return this.#beforeChange(runId);
  }

  /** @internal The same operations without `Definition.beforeChange`, for the code that implements it. */
  readonly unhooked = {
    answer: (reviewId: string, answer: unknown, who: Answerer) => answerReview(this.#db, reviewId, answer, who),
    change: (runId: string, changes: readonly Change[], who: Provenance, terms?: ChangeTerms) =>
      this.#editor.change(runId, changes, who, terms),
    resume: (runId: string, options: ResumeOptions) => resumeRun(this.#db, runId, options),
    /** Cancels a run that the caller is about to resume, so nobody is told that it has ended. */
    interrupt: (runId: string, who: Provenance) => cancelRun(this.#db, runId, who, true, true),
  };

  /** What would become of each step, with these changes made. It does no work and writes nothing. */
  forecast(runId: string, changes: readonly Change[] = []): Promise<ForecastStep[]> {
    return this.#editor.forecast(runId, changes);
  }

  /** @internal The same for a `resume`. */
  forecastResume(runId: string): Promise<ForecastStep[]> {
    return this.#editor.forecastResume(runId);
  }

  aftermath(receipt: Receipt): Promise<Aftermath> {
    return aftermathOf(this.#db, receipt);
  }

  /** Every version of a step, oldest first. */
  async history(runId: string, step: string): Promise<StepVersion[]> {
    const { status } = await this.#db.row(runId);
    const loaded = (await this.#db.look(runId)).asRequested();
    return versionsOf(loaded, findRecorded(loaded.history, step, status));
  }

  /** @internal The key of the step that a key, a unique prefix or a unique name stands for. */
  async resolveStep(runId: string, step: string): Promise<string> {
    const { status } = await this.#db.row(runId);
    return findRecorded((await this.#db.look(runId)).history, step, status).key;
  }

  /** @internal Whether `resume` would retry any step of this failed run. */
  async wouldRetry(runId: string): Promise<boolean> {
    return (await this.#db.look(runId)).history.retry.length > 0;
  }

  /** Wakes a run. If it has failed, the steps that are retried are named. */
  async resume(runId: string, options: ResumeOptions = {}): Promise<{ retried: string[] }> {
    await this.#beforeChange(runId);
    return { retried: await resumeRun(this.#db, runId, options) };
  }

  /** Gives a value to the run's `waitFor` of that name. It is delivered once for each `messageId`. */
  async signal(runId: string, name: string, value?: unknown, options: SignalOptions = {}): Promise<void> {
    checkOptions("signal", options, ["by", "channel", "messageId", "groups", "orStart"]);
    const { orStart, ...who } = options;
    if (orStart) {
      checkOptions("signal: orStart", orStart, ["workflow", "input", "context"]);
      const { input, context = {} } = orStart;
      const definition = this.#catalog.find(orStart.workflow);
      await this.#load(definition);
      const signal = (values: Values): Entry => signalEntry(name, value, who, this.#db.now(), values);
      const spec = { definition, input, id: runId, context, queue: queueOf(definition), signal };
      const known = await this.#db.store.run(runId);
      const { row, created } = known ? { row: known, created: false } : await launch(this.#db, this.#worker, spec);
      if (created) return;
      checkWorkflow(row, definition);
    }
    await this.#beforeChange(runId);
    await signalRun(this.#db, runId, name, value, who);
  }

  async cancel(runId: string, who: Provenance = {}): Promise<void> {
    await cancelRun(this.#db, runId, who);
  }

  /** Deletes whole finished run trees, and the values that nothing else uses. Gives the runs' ids. */
  prune(options: PruneOptions): Promise<string[]> {
    return pruneRuns(this.#db, options, this.#deletionHooks());
  }

  /** Deletes a finished run with its children, the webhooks, mail and proposals that hold its text, and the values that nothing else uses. Gives the runs' ids. */
  delete(runId: string): Promise<string[]> {
    return deleteRun(this.#db, runId, this.#deletionHooks());
  }

  /** @internal Call it before one of Stepwell's own runs takes text from others, so that it is deleted with them. Gives those that have gone. */
  noteQuotes(quoterId: string, runIds: readonly string[]): Promise<string[]> {
    return noteQuotes(this.#db, quoterId, runIds);
  }

  /** Steps at work get `graceMs` to finish, and are then aborted. Unfinished runs go back to the queue. */
  close({ graceMs = 10_000 }: { graceMs?: number } = {}): Promise<void> {
    const finish = async (): Promise<void> => {
      await this.#worker?.stop(graceMs);
      for (const stop of this.#stops) stop();
      this.#db.wakeups.wakeAll(new StepwellError("closed", "The engine has been closed."));
      await this.#options.onClose?.();
      await this.#db.store.close();
    };
    this.#closing ??= finish();
    return this.#closing;
  }

  /** Gives a promise if other workers must be told first. */
  #load(definition: Definition): Promise<void> | undefined {
    if (this.#catalog.has(definition)) return this.#loading;
    this.#catalog.add(definition);
    if (definition.onAdd) {
      this.#adding = Promise.all([this.#adding, definition.onAdd(this)]);
      this.#adding.then(() => this.#worker?.wake(true), this.#db.observer.fault);
    }
    const loading = this.#begun ? this.#worker?.codeChanged() : undefined;
    const done = (): void => {
      if (this.#loading === loading) this.#loading = undefined;
    };
    this.#loading = loading;
    loading?.then(done, done);
    return loading;
  }

  #deletionHooks() {
    return { beforeDelete: this.#options.beforeDelete, pins: () => this.#options.pins?.(this) };
  }

  #hasHooks(): boolean {
    return this.#catalog.definitions.some(({ beforeChange }) => beforeChange);
  }

  async #beforeChange(runId: string, reviewId?: string): Promise<void> {
    if (this.#adding) await this.#adding;
    const row = this.#hasHooks() ? await this.#db.store.run(runId) : undefined;
    const definition = row?.parentId === null ? await this.#catalog.definitionFor(row) : undefined;
    if (row) await definition?.beforeChange?.(this.#db.info(row), reviewId);
  }

  #observer(): Observer {
    const subscribers = this.#subscribers;
    return {
      committed: (run, seq, entry, loaded) => {
        if (!entry.type.startsWith("step_")) this.#db.wakeups.wakeWatchers();
        subscribers.committed(run, seq, entry, loaded);
      },
      streamed: (text) => subscribers.publish(text),
      fault: (error, runId) => {
        if (this.#closing) return;
        if (runId === undefined) this.#db.wakeups.wakeAll(error);
        else this.#db.wakeups.wake(runId, error);
        subscribers.onError(error, runId);
      },
      wake: (changed) => {
        this.#worker?.wake(changed);
        this.#db.wakeups.wakeWatchers();
      },
    };
  }
}

const UNTIL = ["rest", "input", "end"];

function checkWorkflow({ id, workflow }: Pick<Run, "id" | "workflow">, { name }: Definition): void {
  if (workflow !== name)
    throw new StepwellError("conflict", `Run ${id} is of the workflow "${workflow}", not "${name}".`);
}
