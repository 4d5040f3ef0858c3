/** Finds the run or review that an argument names, and the project and workflow that can carry it on. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Engine } from "../engine/engine.js";
import type { Review } from "../engine/reviews.js";
import type { Run } from "../engine/runs.js";
import { codeOf, messageOf, StepwellError } from "../errors.js";
import type { Project } from "../project/project.js";
import { isFolder, isInside } from "../project/settings.js";
import { sourceOf, type Target } from "../project/targets.js";
import { knownFolders, STATE_FOLDER } from "../project/trust.js";
import type { Cli } from "./cli.js";
import { quoted } from "./words.js";

/** The engine only looks and steers. */
export interface Place {
  project: Project;
  engine: Engine;
}

export interface Located extends Place {
  run: Run;
}

/** The project here. If it has no runs and just one workspace below it does, that workspace. */
export async function lookHere(cli: Cli): Promise<Place> {
  const here = await cli.project();
  const below = here.hasDb ? [] : workspacesBelow(here);
  const project = below.length === 1 ? await cli.project(below[0]) : here;
  if (project !== here) cli.say(cli.style.dim(`In ${here.label(project.root)}:`));
  else if (below.length > 1)
    cli.say(
      `Each workspace keeps its own runs. Choose one with: ${below.map((dir) => `-C ${quoted(here.label(dir))}`).join(", ")}`,
    );
  return { project, engine: await project.engine(false) };
}

export function findRun(cli: Cli, prefix = ""): Promise<Located> {
  return search(cli, async (place) => ({
    ...place,
    run: await place.engine.peek(await place.engine.resolve("run", prefix)),
  }));
}

/** A run's id stands for its one open review. */
export function findReview(cli: Cli, prefix = ""): Promise<Located & { review: Review }> {
  return search(cli, async ({ project, engine }) => {
    const id = await engine.resolve("review", prefix).catch((error) => onlyReviewOf(engine, prefix, error));
    const review = await engine.review(id);
    return { project, engine, review, run: await engine.peek(review.runId) };
  });
}

async function onlyReviewOf(engine: Engine, prefix: string, notFound: unknown): Promise<string> {
  const runId = codeOf(notFound) === "not_found" && (await engine.resolve("run", prefix).catch(() => undefined));
  if (!runId) throw notFound;
  const ids = (await engine.reviews({ runId, limit: 6 })).map(({ id }) => id);
  if (ids[0] !== undefined && ids.length === 1) return ids[0];
  if (ids.length === 0) throw new StepwellError("conflict", `Run ${runId} has no open review.`);
  throw new StepwellError("ambiguous", `Run ${runId} has several open reviews. Name one: ${ids.join(", ")}`);
}

/** Here first, and then in the user's own workspaces below here, since `run DIR` keeps its runs in DIR. */
async function search<Found>(cli: Cli, find: (place: Place) => Promise<Found>): Promise<Found> {
  const here = await cli.project();
  const lookIn = async (project: Project): Promise<Found> => find({ project, engine: await project.engine(false) });
  try {
    return await lookIn(here);
  } catch (error) {
    if (codeOf(error) !== "not_found") throw error;
    const others = await Promise.allSettled(workspacesBelow(here).map((dir) => cli.project(dir).then(lookIn)));
    const found = others.filter((other) => other.status === "fulfilled");
    if (found.length > 1)
      throw new StepwellError("ambiguous", "Several workspaces have such an id. Choose one with -C DIR.");
    if (found[0]) return found[0].value;
    throw error;
  }
}

function workspacesBelow({ settings, root, cwd }: Project): string[] {
  if (settings.db !== undefined) return [];
  return knownFolders().filter(
    (dir) => dir !== root && isInside(cwd, dir) && existsSync(join(dir, STATE_FOLDER, "runs.db")),
  );
}

export interface Ready extends Located {
  /** The run at the top of its tree, which is the one to carry on. */
  top: Run;
  /** Missing where the run does not say where its workflow is, as when a program started it. */
  target: Target | undefined;
}

/** Loads the run's workflow into an engine that will work it, or, with `detach`, into one that will not. */
export async function makeReady(cli: Cli, found: Located, detach: boolean): Promise<Ready> {
  let top = found.run;
  while (top.parentId !== undefined) top = await found.engine.peek(top.parentId);
  const project = await projectOfRun(cli, found.project, top);
  const target = await project.targetOfRun(top, found.engine).catch((error) => {
    if (codeOf(error) !== "bad_workflow") throw error;
    if (detach) return undefined;
    throw new StepwellError(
      "bad_workflow",
      `${messageOf(error)}\nFix it, or add --detach to leave the run to a worker.`,
      { cause: error },
    );
  });
  const engine = await project.engine(target && !detach ? "own" : false);
  if (target) await project.attach(engine, target);
  return { project, engine, run: found.run, top, target };
}

/** A run goes on with the settings of the project that started it, and with its `--model` unless another is given. */
function projectOfRun(cli: Cli, here: Project, { context }: Run): Promise<Project> | Project {
  const began = sourceOf(context)?.root;
  const isElsewhere = began !== undefined && began !== here.root && !isInside(here.root, here.db) && isFolder(began);
  const model = cli.flags.model === undefined && typeof context.model === "string" ? context.model : undefined;
  if (!isElsewhere && model === undefined) return here;
  return cli.project(isElsewhere ? began : here.root, { db: here.db, ...(model && { model }) });
}
