/** Drives a run in the foreground: shows its progress, and asks its reviews where a person is there. */

import { maskedRun } from "../../api/masked.js";
import { servicesOf } from "../../door/services.js";
import type { Engine, Review, Run } from "../../engine/index.js";
import { codeOf, messageOf } from "../../errors.js";
import { lackOf } from "../../project/check.js";
import type { Project } from "../../project/project.js";
import { type Cli, interrupted } from "../cli.js";
import { askUnless } from "../terminal/prompts.js";
import { quoted } from "../terminal/words.js";
import { type Progress, withProgress } from "./progress.js";
import { commandLine, type Rested } from "./report.js";
import { awaitedBy } from "./waits.js";

/** A run that sleeps for longer than this is left to a worker or to `resume`. */
const LONGEST_SLEEP_MS = 120_000;

/** `answered` goes on with the run, `leave` leaves the review open, and `ask` treats it as any other. */
export type Handling = "answered" | "leave" | "ask";

export interface DriveOptions {
  /** Starts or changes the run once progress is being shown, and gives its id. */
  begin(): Promise<string> | string;
  /** Sees each open review first, with progress paused. It may answer through the engine. */
  onReview?(review: Review): Promise<Handling> | Handling;
  /** Called each time the run is suspended or ends, before any review is looked at. */
  onRest?(run: Run): Promise<unknown>;
}

/** Returns when the run has ended, or waits for what this command cannot give. Its workflow must be in `project.engine()`. */
export async function drive(cli: Cli, project: Project, options: DriveOptions): Promise<Run> {
  const engine = await project.engine();
  const lack = cli.flags.model !== undefined && !cli.flags.mock && lackOf(servicesOf(engine), undefined);
  if (lack) throw lack;
  const signal = cli.stopped;
  return withProgress(cli, engine, async (progress) => {
    const id = await options.begin();
    try {
      return await maskedRun(engine, await new Foreground(cli, engine, progress, options).drive(id));
    } catch (error) {
      if (!signal.aborted) throw error;
      throw interrupted(
        `Stopped. What has finished is kept. To carry on: ${commandLine(cli, project, `resume ${quoted(id)}`)}`,
      );
    }
  });
}

class Foreground {
  readonly #left = new Set<string>();
  /** The person has closed a form, and wants no more of them. */
  #dismissed = false;

  constructor(
    private readonly cli: Cli,
    private readonly engine: Engine,
    private readonly progress: Progress,
    private readonly options: DriveOptions,
  ) {}

  async drive(id: string): Promise<Rested> {
    for (;;) {
      const run = await this.engine.wait(id, { until: "rest", signal: this.cli.stopped });
      await this.options.onRest?.(run);
      if (run.error?.step !== undefined) return { ...run, needsRerun: !(await this.engine.wouldRetry(id)) };
      if (run.status !== "waiting") return run;
      const fresh = run.reviews.filter((review) => !this.#left.has(review.id));
      if (fresh.length > 0 && (await this.progress.paused(() => this.#handleAll(fresh)))) continue;
      if (run.reviews.length > 0) return run;
      const awaited = await awaitedBy(this.engine, id);
      if (awaited.signals.length > 0 || !(await this.#sleepThrough(run))) return { ...run, awaited };
    }
  }

  /** Whether the run may have moved on. */
  async #handleAll(reviews: Review[]): Promise<boolean> {
    let moved = false;
    for (const review of reviews) {
      if (this.#dismissed) break;
      const isStale = moved && (await this.engine.review(review.id)).status !== "open";
      if (isStale || (await this.#handleWhileOpen(review))) moved = true;
      else this.#left.add(review.id);
    }
    return moved;
  }

  /** A form is taken away when its review is answered elsewhere or runs out of time. */
  async #handleWhileOpen(review: Review): Promise<boolean> {
    const closed = new AbortController();
    const look = async (): Promise<void> => {
      if ((await this.engine.review(review.id)).status !== "open") closed.abort();
    };
    const timer = this.cli.interactive ? setInterval(() => look().catch(() => {}), 500) : undefined;
    try {
      return await askUnless(AbortSignal.any([closed.signal, this.cli.stopped]), () => this.#handle(review));
    } catch (error) {
      const code = codeOf(error);
      if (code === "interrupted" && !closed.signal.aborted) this.#dismissed = true;
      else if (code === "interrupted") this.cli.say("That review has been closed meanwhile.\n");
      else if (code === "conflict" && (await this.engine.review(review.id)).status !== "open")
        this.cli.say(messageOf(error));
      else throw error;
      return !this.#dismissed;
    } finally {
      clearInterval(timer);
    }
  }

  async #handle(review: Review): Promise<boolean> {
    if (!this.engine.mayAnswer(review, this.cli.who)) return false;
    const handling = (await this.options.onReview?.(review)) ?? "ask";
    if (handling !== "ask" || !this.cli.interactive) return handling === "answered";
    const { askReview } = await import("../reviews/review-form.js");
    return askReview(this.cli, this.engine, review);
  }

  /** False where the wait is long. */
  async #sleepThrough({ id, wakeAt }: Run): Promise<boolean> {
    if (wakeAt === undefined || wakeAt - Date.now() > LONGEST_SLEEP_MS) return false;
    await this.engine.waitAtMost(id, wakeAt - Date.now() + 1, { until: "end", signal: this.cli.stopped });
    return true;
  }
}
