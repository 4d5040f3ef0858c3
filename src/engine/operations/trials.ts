/** The runs of trials: forking one for a `Trial`, working it, reading it and throwing it away. */

import { codeOf, StepwellError } from "../../errors.js";
import type { RunRow } from "../../store/rows.js";
import type { Definition, ForkOrigin, RecordView } from "../contracts.js";
import { loadParser } from "../execute/dry-pass.js";
import { forecastOf } from "../execute/forecast.js";
import { contextWithIds, copyTree } from "../journal/copy.js";
import { launch } from "../journal/create.js";
import { type Database, unknownRun } from "../journal/database.js";
import { resumeIn } from "../journal/transitions.js";
import { TRIAL } from "../journal/trial-names.js";
import { RecordViews } from "../views/records.js";
import type { Run } from "../views/runs.js";
import { type Catalog, queueOf } from "../worker/catalog.js";
import type { Worker } from "../worker/worker.js";
import type { EngineOptions } from "./options.js";
import { resumeRun } from "./resume.js";
import { cancelRun } from "./steer.js";
import { waitForRun } from "./wait.js";

/** Its definition is named `TRIAL`, and has a queue that no other run has, so that no worker with other code takes it. */
export interface TrialWork {
  definition: Definition;
  id: string;
  /** Names the trials that belong together. */
  batch: string;
  /** The real run that it is about. It is deleted with that one. */
  sourceId: string;
  /** With this, the run is no fork: it starts from nothing, and has only the context of its source. */
  fresh?: { input: unknown } | undefined;
  /** For a run that an earlier call has left failed. */
  shouldRetry(error: { code: string }): boolean;
  signal?: AbortSignal | undefined;
}

type BeforeDelete = EngineOptions["beforeDelete"];

export class Trials {
  constructor(
    private readonly db: Database,
    private readonly catalog: Catalog,
    private readonly worker: Worker | undefined,
    private readonly beforeDelete: BeforeDelete,
  ) {}

  /** By the engine's clock. */
  now(): number {
    return this.db.now();
  }

  /** Nothing for an engine that works no runs. */
  get workerId(): string | undefined {
    return this.worker?.id;
  }

  /** Replays the run and its children under a trial's definition, so that its rules hear of each step that is due. It writes nothing. */
  async forecast(runId: string, definition: Definition): Promise<void> {
    const { db } = this;
    await loadParser();
    const [run, loaded] = [db.info(await db.row(runId)), await db.read(runId)];
    loaded.history.assumeApplied();
    await forecastOf({ db, run, loaded, definition, code: db.codeOf(definition) });
  }

  /** Makes the run, or replays the one that an earlier call has made. Returns when it has ended or can go no further. */
  async work(work: TrialWork): Promise<Run> {
    const { db, catalog, worker } = this;
    const { definition, id, signal } = work;
    if (!worker) throw new StepwellError("bad_usage", "An evaluation needs an engine that works runs.");
    await loadParser();
    const known = await db.store.run(id);
    if (known) await this.#wake(known, work);
    else if (!work.fresh) await this.#fork(work);
    catalog.add(definition);
    try {
      if (!known && work.fresh) await this.#start(work, work.fresh.input);
      worker.follow(id);
      worker.wake(false);
      return await waitForRun(db, worker, id, { until: "input", signal });
    } catch (error) {
      if (signal?.aborted) await cancelRun(db, id, {}, true);
      throw error;
    } finally {
      catalog.remove(definition);
    }
  }

  /** `copied` has the records that replay came to when a trial's run was forked, and `sourceId` the run that it was copied from. */
  async read(runId: string): Promise<{ records: RecordView[]; copied: RecordView[]; sourceId: string | undefined }> {
    const loaded = (await this.db.read(runId)).asRequested();
    const copied = new RecordViews(loaded, true).all().filter(({ isReached }) => isReached);
    return { records: new RecordViews(loaded).all(), copied, sourceId: loaded.history.fork?.from };
  }

  /** The top runs of a batch of trials, or of all. */
  runs(batch?: string): Promise<RunRow[]> {
    return trialRuns(this.db, batch);
  }

  /** False if they stay, because the audit log that must have their calls cannot be written. That is reported. */
  async discard(batch: string): Promise<boolean> {
    try {
      await discard(this.db, await this.runs(batch), this.beforeDelete);
      return true;
    } catch (error) {
      if (codeOf(error) !== "audit_behind") throw error;
      this.db.observer.fault(error);
      return false;
    }
  }

  #fork({ id, sourceId, definition, batch }: TrialWork): Promise<void> {
    const at = this.db.now();
    return this.db.amend(async (transaction) => {
      const source = (await transaction.lock(sourceId)) ?? unknownRun(sourceId);
      await copyTree(transaction, source, { id, at, who: {}, trial: { queue: queueOf(definition), batch } });
      await resumeIn(transaction, id, { at, onChange: "redo" });
    });
  }

  async #start({ id, sourceId, definition, batch }: TrialWork, input: unknown): Promise<void> {
    const { db } = this;
    const forkOf: ForkOrigin = { id: sourceId, onceBegun: 0, words: [], wasCompleted: true };
    const context = { ...contextWithIds(await db.row(sourceId), () => id), forkOf };
    await launch(db, this.worker, { definition, input, id, batch, context, queue: queueOf(definition) });
  }

  /** The code may have changed since, so every run of the tree replays. */
  async #wake({ id, status, result }: RunRow, { shouldRetry }: TrialWork): Promise<void> {
    const { db } = this;
    if (status === "failed" && shouldRetry(JSON.parse(result ?? "").error)) await resumeRun(db, id, { bulk: true });
    await db.amend(async (transaction) => {
      await transaction.lock(id);
      await resumeIn(transaction, id, { at: db.now(), onChange: "redo" });
      await transaction.wakeDescendants(id, db.now());
    });
  }
}

/** A trial holds all that its source did, so it goes when that has gone. Gives whether there was any. */
export async function discardOrphans(db: Database, beforeDelete: BeforeDelete): Promise<boolean> {
  const orphans: RunRow[] = [];
  for (const row of await trialRuns(db))
    if (!(await db.store.run((db.info(row).context.forkOf as ForkOrigin).id))) orphans.push(row);
  await discard(db, orphans, beforeDelete);
  return orphans.length > 0;
}

function trialRuns(db: Database, batch?: string): Promise<RunRow[]> {
  return db.store.runs({ workflow: TRIAL, batch, limit: 1_000_000 });
}

/** The end of its evaluation and the deletion of its source may do this at the same time. */
async function discard(db: Database, trials: RunRow[], beforeDelete: BeforeDelete): Promise<void> {
  if (trials.length === 0) return;
  for (const { id } of trials)
    for (const member of await db.store.family(id))
      await cancelRun(db, member.id, {}, true).catch((error) => codeOf(error) === "not_found" || Promise.reject(error));
  await beforeDelete?.();
  for (const { id } of trials) await db.store.discard(id);
}
