/** Drives a run in the foreground: shows its progress, and asks its reviews where a person is there. */
import type { Review } from "../engine/reviews.js";
import type { Run } from "../engine/runs.js";
import type { Project } from "../project/project.js";
import { wireRun } from "../project/wire.js";
import type { Cli } from "./cli.js";

/** `answered` goes on with the run, `leave` leaves the review open, and `ask` treats it as any other. */
export type Handling = "answered" | "leave" | "ask";

export interface DriveOptions {
  /** Starts or changes the run once progress is being shown, and gives its id. */
  begin(): Promise<string> | string;
  /** Sees each open review first, with progress paused. It may answer through the engine. */
  onReview?(review: Review): Promise<Handling> | Handling;
  /** Called each time the run comes to rest or ends, before any review is looked at. */
  onRest?(run: Run): Promise<unknown>;
}

/** Returns when the run has ended, or waits for what this command cannot give. Its workflow must be in `project.engine()`. */
export async function drive(cli: Cli, project: Project, options: DriveOptions): Promise<Run> {
  const engine = await project.engine();
  const id = await options.begin();
  for (;;) {
    const run = await engine.wait(id, { signal: cli.stopped });
    await options.onRest?.(run);
    const handled = [];
    for (const review of run.reviews) handled.push(await options.onReview?.(review));
    if (!handled.includes("answered")) return run;
  }
}

/** Prints how a run stands, with `extra` added to its JSON. Gives the exit code: 1 if it failed, and `waiting` if it waits. */
export function reportRun(
  cli: Cli,
  _project: Project,
  run: Run,
  options: { waiting?: number; extra?: object } = {},
): number {
  cli.result({ ...wireRun(run), ...options.extra }, () => `${run.id} ${run.status}`);
  return run.status === "failed" || run.status === "cancelled"
    ? 1
    : run.status === "waiting"
      ? (options.waiting ?? 0)
      : 0;
}
