/** The life of `serve` and `worker`: by themselves, or with `--watch` as one generation under `supervisor.ts`. */

import { once } from "node:events";
import { resolve } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { messageOf, StepwellError } from "../../errors.js";
import type { Project } from "../../project/project.js";
import { isFile } from "../../system/paths.js";
import type { Cli } from "../cli.js";
import { GENERATION, type ToGeneration, type ToSupervisor } from "./messages.js";
import type { ReloadReport } from "./supervisor.js";

/** Nobody waits for old code's steps, so they get long to finish. */
const RETIRING_MS = 600_000;
const REPORT_MS = 500;

export interface Service {
  /** Older code is at work, and stays so until `ready`. */
  readonly isReplacement: boolean;
  /** Loads the project's workflows. Call it before any work begins. */
  load(project: Project): Promise<void>;
  /** Says that the work has begun, and returns when it is to end. */
  ready(): Promise<"stop" | "retire">;
  /** Closes the project, with `graceMs` for the steps at work after a stop. `quiet` resolves when no request is taken any more. */
  close(project: Project, graceMs: number, quiet?: Promise<unknown>): Promise<void>;
}

/** With `watch`, `work` is done in other processes. Gives the exit code. */
export async function runService(
  cli: Cli,
  watch: boolean | undefined,
  report: ReloadReport,
  work: (service: Service) => Promise<void>,
): Promise<number> {
  const generation = process.env[GENERATION];
  if (watch && generation === undefined) return (await import("./supervisor.js")).supervise(cli, report);
  if (!watch) return work(alone(cli)).then(() => 0);
  // A command that a step runs is no generation.
  delete process.env[GENERATION];
  const { followLoadedFiles } = await import("./loaded-files.js");
  const service = new Watched(cli, generation === "replacement", followLoadedFiles());
  try {
    await work(service);
    return 0;
  } catch (error) {
    if (!service.isReplacement || service.isReady) throw error;
    await service.fail(error);
    return 2;
  }
}

function alone({ stopped }: Cli): Service {
  return {
    isReplacement: false,
    load: async () => {},
    ready: () => aborted(stopped).then(() => "stop"),
    close: (project, graceMs, quiet) => Promise.resolve(quiet).then(() => project.close({ graceMs })),
  };
}

class Watched implements Service {
  isReady = false;
  readonly #stopped: Promise<"stop">;
  readonly #retired: Promise<"retire">;
  #isRetired = false;

  constructor(
    cli: Cli,
    readonly isReplacement: boolean,
    private readonly newFiles: () => string[],
  ) {
    const told = <Word extends ToGeneration["stepwell"]>(word: Word): Promise<Word> =>
      new Promise((done) => process.on("message", (message: ToGeneration) => message?.stepwell === word && done(word)));
    this.#stopped = Promise.race([told("stop"), aborted(cli.stopped)]).then(() => "stop");
    this.#retired = told("retire");
    setInterval(() => this.#reportFiles(), REPORT_MS).unref();
  }

  async load(project: Project): Promise<void> {
    const { root, settings, db } = project;
    if (db === ":memory:")
      throw new StepwellError("bad_usage", "--watch needs a database that outlasts a process, and :memory: does not.");
    const scheduled = (settings.schedules ?? []).flatMap(({ workflow }) =>
      typeof workflow === "string" && isFile(resolve(root, workflow)) ? resolve(root, workflow) : [],
    );
    await send({ stepwell: "sources", files: scheduled, root });
    await project.workflows();
    await send({ stepwell: "loaded" });
  }

  async ready(): Promise<"stop" | "retire"> {
    this.isReady = true;
    await this.#reportFiles();
    await send({ stepwell: "ready" });
    const word = await Promise.race([this.#stopped, this.#retired]);
    this.#isRetired = word === "retire";
    return word;
  }

  async close(project: Project, graceMs: number, quiet?: Promise<unknown>): Promise<void> {
    if (!this.#isRetired) return Promise.resolve(quiet).then(() => project.close({ graceMs }));
    await Promise.all([quiet, project.stopTriggers()]);
    const closed = project.close({ graceMs: Math.max(graceMs, RETIRING_MS) });
    await send({ stepwell: "retired" });
    // The runs of a process that ends are taken up like those of any dead worker.
    await Promise.race([closed, this.#stopped.then(() => delay(graceMs)).then(() => process.exit(0))]);
  }

  async fail(error: unknown): Promise<void> {
    await this.#reportFiles();
    await send({ stepwell: "failed", message: messageOf(error) });
  }

  async #reportFiles(): Promise<void> {
    const files = this.newFiles();
    if (files.length > 0) await send({ stepwell: "sources", files });
  }
}

function send(message: ToSupervisor): Promise<unknown> {
  return new Promise((sent) => process.send?.(message, undefined, {}, sent));
}

async function aborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, "abort");
}
