/** A project: a folder with its settings, its database and its workflows. Every surface starts from one. */

import type { Engine, RunSummary } from "../engine/index.js";
import { codeOf, messageOf } from "../errors.js";
import { isJobDefinition } from "../workspaces/job/attached.js";
import type { Work } from "./config.js";
import { type Discovered, discover, findTarget, proposalsOf, targetOfRun } from "./discovery.js";
import { ProjectFolder } from "./folder.js";
import { followRenames } from "./follow-renames.js";
import { loadPath, type Target } from "./targets.js";
import type { TriggerEvent } from "./trigger-events.js";

export class Project extends ProjectFolder {
  readonly #engines = new Map<Work, Promise<Engine>>();
  readonly #triggersStopped = new AbortController();
  #keepers: { stop(): Promise<void> }[] = [];
  #discovered: Promise<Discovered> | undefined;

  /** Told of faults that belong to no step, as is the settings' `onError`. Set it before an engine is opened. */
  onFault: ((error: unknown, runId?: string) => void) | undefined;
  /** Told what the schedules and the watched folders do. Without it, only what goes wrong is told, as a notice. */
  onTrigger: ((event: TriggerEvent) => void) | undefined;

  /**
   * The project's engine, opened once for each way of working.
   * - `"own"` works only the runs that it starts or waits for.
   * - `true` works every run of the project's workflows, and starts the schedules and the watched folders.
   * - `false` only looks and steers. Where there is no database yet, it makes none and finds nothing.
   */
  engine(work: Work = "own"): Promise<Engine> {
    const engine = this.#engines.get(work) ?? this.#open(work);
    this.#engines.set(work, engine);
    return engine;
  }

  /** Starts nothing more by the clock or for a file. */
  async stopTriggers(): Promise<void> {
    this.#triggersStopped.abort();
    await this.#stopKeepers();
  }

  /** Aborted by `stopTriggers`. */
  get triggersStopped(): AbortSignal {
    return this.#triggersStopped.signal;
  }

  /** Steps at work get `graceMs` to finish. Their runs then go back to the queue. */
  async close(options: { graceMs?: number } = {}): Promise<void> {
    const engines = await Promise.allSettled(this.#engines.values());
    await this.#stopKeepers();
    await Promise.all(engines.map((engine) => engine.status === "fulfilled" && engine.value.close(options)));
  }

  /** The workflows of the settings and those under `workflows/`, or the workspace that this project is. */
  async workflows(): Promise<Target[]> {
    const { targets, broken } = await this.discover();
    if (broken[0]) throw broken[0].error;
    return targets;
  }

  /** Like `workflows`, but a file that cannot be loaded does not hide the rest. */
  discover(): Promise<Discovered> {
    this.#discovered ??= discover(this);
    return this.#discovered;
  }

  /** A TARGET: a workspace, a file, or a workflow's name. Never pass it text from a request; search `workflows()` instead. */
  target(text: string, from = this.cwd): Promise<Target> {
    return findTarget(this, text, from);
  }

  /** The workflow of a run that is no child. Nothing if the run does not say where that is. */
  targetOfRun(run: RunSummary): Promise<Target | undefined> {
    return targetOfRun(this, run);
  }

  /** Takes up a workspace that has been made under `workflows/` since the project's were found. */
  async serveWorkspace(dir: string): Promise<void> {
    const [engine, { targets }, { main }] = [await this.engine(true), await this.discover(), await loadPath(this, dir)];
    const definition = main?.workflow.definition;
    if (!main || !definition || !isJobDefinition(definition)) return;
    await followRenames(this, engine.store);
    targets.push(main);
    for (const { workflow } of [main, await proposalsOf(main)]) engine.add(workflow);
    const { TriggerKeeper } = await import("./triggers.js");
    if (!this.triggersStopped.aborted)
      this.#keepers.push(new TriggerKeeper(this, engine, definition, this.#onError(true)));
  }

  #onError(work: Work): (error: unknown, runId?: string) => void {
    return (error, runId) => {
      this.settings.onError?.(error, runId);
      if (this.onFault) this.onFault(error, runId);
      // A command that drives its own run is thrown the same fault, unless it is the audit log's.
      else if ((work === true || codeOf(error) === "audit_behind") && !this.settings.onError)
        this.notice(messageOf(error));
    };
  }

  async #open(work: Work): Promise<Engine> {
    const { openEngine } = await import("./engines.js");
    const targets = work === true ? await this.workflows() : [];
    const proposals = await Promise.all(
      targets.filter(({ form }) => form === "workspace").map((one) => proposalsOf(one)),
    );
    const workflows = [...targets, ...proposals].map(({ workflow }) => workflow);
    const onError = this.#onError(work);
    const engine = await openEngine(this, this.prepareDb(work !== false), {
      ...this.settings,
      work,
      workflows,
      onError,
    });
    const workspaces = targets.map(({ workflow }) => workflow.definition).filter(isJobDefinition);
    if (workspaces.length === 0) return engine;
    const { TriggerKeeper } = await import("./triggers.js");
    this.#keepers = workspaces.map((definition) => new TriggerKeeper(this, engine, definition, onError));
    return engine;
  }

  async #stopKeepers(): Promise<void> {
    await Promise.all(this.#keepers.map((keeper) => keeper.stop()));
  }
}
