/**
 * `--watch`. Node cannot unload a module, so each version of the code gets a process of its own, a generation. This
 * process runs none of the code. It holds the port, starts a generation when the code changes, and retires the one
 * before only when the new one is at work.
 */

import cluster, { type Worker } from "node:cluster";
import { relative } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { messageOf, StepwellError } from "../../errors.js";
import type { Cli } from "../cli.js";
import { GENERATION, type ToGeneration, type ToSupervisor } from "./messages.js";
import { Sources } from "./sources.js";

const LOOK_MS = 200;

export interface ReloadReport {
  reloaded(files: string[]): void;
  failed(message: string): void;
}

interface Generation {
  process: Worker;
  exit: Promise<number>;
  /** The changes that it was started for. */
  files: string[];
  hasLoaded?: boolean;
  failure?: string;
}

/** Runs this same command line until it is stopped, and gives its exit code. */
export async function supervise(cli: Cli, report: ReloadReport): Promise<number> {
  if (!cluster.isPrimary)
    throw new StepwellError("bad_usage", "--watch starts processes of its own, which a cluster's worker cannot do.");
  return new Supervisor(cli, report).run();
}

class Supervisor {
  readonly #sources = new Sources();
  readonly #living = new Set<Generation>();
  #current: Generation | undefined;
  #candidate: Generation | undefined;
  #changed: string[] = [];
  /** Set when the generation in charge has ended by itself. */
  #exitCode: number | undefined;

  constructor(
    private readonly cli: Cli,
    private readonly report: ReloadReport,
  ) {}

  async run(): Promise<number> {
    const { stopped } = this.cli;
    this.#start([]);
    while (!stopped.aborted && this.#exitCode === undefined) {
      await delay(LOOK_MS);
      this.#look();
    }
    if (!this.#candidate?.hasLoaded) this.#dropCandidate();
    for (const generation of this.#living) send(generation, "stop");
    await Promise.all([...this.#living].map(({ exit }) => exit));
    return this.#exitCode ?? 0;
  }

  #look(): void {
    try {
      this.#changed = [...new Set([...this.#changed, ...this.#sources.look()])];
    } catch (error) {
      // A file went away while it was being looked at.
      if (!(error instanceof Error && "syscall" in error)) throw error;
    }
    // One that has loaded may have begun work, so it gets its turn first.
    if (this.#changed.length === 0 || !this.#current || this.#candidate?.hasLoaded) return;
    const files = [...new Set([...(this.#candidate?.files ?? []), ...this.#changed.splice(0)])];
    this.#dropCandidate();
    this.#start(files);
  }

  #dropCandidate(): void {
    this.#candidate?.process.process.kill("SIGKILL");
    this.#candidate = undefined;
  }

  #start(files: string[]): void {
    this.#sources.beginLoading();
    const process = cluster.fork({ [GENERATION]: this.#current ? "replacement" : "first" });
    const exit = new Promise<number>((resolve) => {
      process.process.on("close", (code) => resolve(code ?? 1));
      process.on("error", (error) => {
        generation.failure ??= messageOf(error);
        if (process.process.pid === undefined) resolve(1);
      });
    });
    const generation: Generation = { process, exit, files };
    this.#candidate = generation;
    this.#living.add(generation);
    process.on("message", (message: ToSupervisor) => this.#hear(generation, message));
    void exit.then((code) => this.#ended(generation, code));
  }

  #hear(generation: Generation, message: ToSupervisor): void {
    if (message?.stepwell === "sources") this.#sources.add(message.files, message.root);
    else if (message?.stepwell === "loaded") generation.hasLoaded = true;
    else if (message?.stepwell === "failed") generation.failure = message.message;
    else if (message?.stepwell === "ready" && generation === this.#candidate) void this.#promote(generation);
  }

  async #promote(generation: Generation): Promise<void> {
    const old = this.#current;
    [this.#current, this.#candidate] = [generation, undefined];
    this.#sources.setBroken(false);
    if (!old) return;
    const retired = new Promise<void>((resolve) =>
      old.process.on("message", (message: ToSupervisor) => message?.stepwell === "retired" && resolve()),
    );
    send(old, "retire");
    await Promise.race([retired, old.exit]);
    this.report.reloaded(generation.files.map((file) => relative(this.cli.cwd, file)));
  }

  #ended(generation: Generation, code: number): void {
    this.#living.delete(generation);
    const isCandidate = generation === this.#candidate;
    if (isCandidate) this.#candidate = undefined;
    if (generation === this.#current || (isCandidate && !this.#current)) this.#exitCode ??= code;
    else if (isCandidate && !this.cli.stopped.aborted) {
      this.#sources.setBroken(true);
      this.report.failed(generation.failure ?? `The process that loaded it ended with exit code ${code}.`);
    }
  }
}

/** One that has just ended needs no telling. */
function send({ process }: Generation, word: ToGeneration["stepwell"]): void {
  if (process.isConnected()) process.send({ stepwell: word } satisfies ToGeneration, () => {});
}
