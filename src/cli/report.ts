/** Says how a run stands, and what to type next. */
import { existsSync } from "node:fs";
import { relative } from "node:path";
import type { Run } from "../engine/runs.js";
import type { Project } from "../project/project.js";
import { findRoot } from "../project/roots.js";
import { isDbFile } from "../project/settings.js";
import { wireRun } from "../project/wire.js";
import type { Cli } from "./cli.js";
import { reviewText, waysToAnswer } from "./review-text.js";
import { framesOf, style } from "./style.js";
import type { Awaited } from "./waits.js";
import { count, duration, indent, moment, quoted, statusOf, textOf } from "./words.js";

const MOST_REVIEWS = 5;

export interface Rested extends Run {
  /** The signals that it and its children wait for, where they were looked up. */
  signals?: Awaited[];
  /** It was resumed after a failure, and no step was retried. */
  retriedNothing?: boolean;
}

interface ReportOptions {
  /** The exit code for a run that waits. The default is 0. */
  waiting?: number;
  /** Added to the JSON. */
  extra?: object;
}

/** The output goes to standard output, and the rest to standard error. Gives the exit code. */
export function reportRun(cli: Cli, project: Project, run: Rested, { waiting = 0, extra }: ReportOptions = {}): number {
  if (run.status === "queued" && cli.flags.model !== undefined)
    cli.notice("a worker uses its own default model, not --model.");
  if (cli.json) cli.printJson({ ...wireRun(run), ...extra });
  else tell(cli, project, run);
  return run.status === "failed" || run.status === "cancelled" ? 1 : run.status === "waiting" ? waiting : 0;
}

/** A command that reaches this project's runs from where the user is. */
export function commandLine(cli: Cli, project: Project, rest: string): string {
  const { cwd } = cli.host;
  const { db } = cli.flags;
  const isHere = existsSync(cwd) && findRoot(cwd) === project.root;
  const way = relative(cwd, project.root);
  const dir =
    isHere || way === "" || db !== undefined
      ? ""
      : ` -C ${quoted(way.length < project.root.length ? way : project.root)}`;
  // A URL may hold a password.
  const where = db === undefined ? "" : ` --db ${isDbFile(db) ? quoted(cli.flags.dir ? project.db : db) : "<url>"}`;
  return `stepwell${dir} ${rest}${where}`;
}

export function suggest(cli: Cli, project: Project, commands: string[]): void {
  for (const rest of commands) cli.say(`  ${style.cyan(commandLine(cli, project, rest))}`);
}

function tell(cli: Cli, project: Project, run: Rested): void {
  const { id, status, error, output, reviews, wakeAt, signals = [] } = run;
  const heading = `${style.bold(run.workflow)} ${statusOf(status)}  ${style.dim(`run ${id}`)}`;
  const next = (...commands: string[]): void => suggest(cli, project, commands);
  cli.say(`\n${heading}`);
  if (error) {
    cli.say(indent(`${error.step === undefined ? "" : `${error.step}: `}${error.message}`));
    for (const frame of error.code === "workflow_error" ? framesOf(error.stack).slice(0, 1) : [])
      cli.say(`  ${style.dim(frame)}`);
    const stuck = run.retriedNothing ? error.step : undefined;
    if (run.retriedNothing)
      cli.say(
        `\nNothing was retried: ${stuck === undefined ? "no step is to blame. Correct the code, or a step's result." : "other steps began after that one had failed. To do it again, rerun it."}`,
      );
    cli.say("");
    next(
      `show ${quoted(id)}${error.step === undefined ? "" : ` ${quoted(error.step)}`}`,
      stuck === undefined
        ? `resume ${quoted(id)}${error.code === "no_model" ? " --model <model>" : ""}`
        : `rerun ${quoted(id)} ${quoted(stuck)}`,
    );
  } else if (status === "completed") {
    if (output !== undefined && cli.host.stdout.isTTY) cli.say("");
    if (output !== undefined) cli.print(textOf(output));
  } else if (reviews.length > 0) {
    for (const review of reviews.slice(0, MOST_REVIEWS)) {
      // In a terminal the person has just seen it in full.
      cli.print(`\n${cli.fit(reviewText(cli.interactive ? { ...review, input: undefined } : review))}\n`);
      next(...waysToAnswer(review));
    }
    if (reviews.length > MOST_REVIEWS) {
      cli.say(`\nAnd ${count(reviews.length - MOST_REVIEWS, "more review")}:`);
      next(`reviews --run ${quoted(id)}`);
    }
  } else if (signals.length > 0) {
    cli.say(
      `  ${signals.some(({ runId }) => runId === id) ? "It" : "A child run"} waits for a signal${wakeAt === undefined ? "" : `, until ${moment(wakeAt)}`}.\n`,
    );
    next(...signals.map(({ runId, name }) => `signal ${quoted(runId)} ${quoted(name)} [json]`));
  } else if (status === "waiting" && wakeAt !== undefined) {
    cli.say(
      `  It is due at ${moment(wakeAt)}, in ${duration(wakeAt - Date.now())}. A worker carries it on then, or resume it yourself.\n`,
    );
    next(`show ${quoted(id)}`, `resume ${quoted(id)}`, "worker");
  } else if (status === "waiting") {
    cli.say("  It waits for a child run.\n");
    next(`show ${quoted(id)}`);
  } else if (status === "queued") cli.say("  A worker that has this workflow will take it.");
}
