/** Finds the faults of a target, or of a whole project, without running a step. */
import { relative, resolve, sep } from "node:path";
import { codeOf, messageOf, StepwellError } from "../errors.js";
import type { Problem } from "../folders/reading/types.js";
import { Services } from "../policy/services.js";
import type { Project } from "./project.js";
import { readSchedules } from "./schedules.js";
import { configFileIn } from "./settings.js";

/** A target that does not exist is refused. One that cannot be loaded is a problem. Paths are from `cwd`. */
export async function checkProject(
  load: () => Promise<Project>,
  cwd: string,
  text: string | undefined,
): Promise<Problem[]> {
  const problemOf = (path: string, error: unknown): Problem => {
    if (!(error instanceof StepwellError) || ["not_found", "untrusted"].includes(codeOf(error) ?? "")) throw error;
    const { line = 1, problem = messageOf(error) } = (error.details ?? {}) as { line?: number; problem?: string };
    return { severity: "error", file: relative(cwd, path).replaceAll(sep, "/") || ".", line, message: problem };
  };
  const problems: Problem[] = [];
  let project: Project;
  try {
    project = await load();
  } catch (error) {
    return [problemOf(resolve(cwd, configFileIn(cwd) ?? "stepwell.config.ts"), error)];
  }
  const attempt = async (path: string, work: () => unknown): Promise<void> => {
    try {
      await work();
    } catch (error) {
      problems.push(problemOf(path, error));
    }
  };
  const settingsFile = resolve(project.root, configFileIn(project.root) ?? "");
  await attempt(settingsFile, () => new Services(project.settings, { dir: project.root }));
  if (text !== undefined) await attempt(resolve(cwd, text), () => project.target(text));
  else {
    const { targets, broken } = await project.discover();
    if (targets.length + broken.length === 0)
      throw new StepwellError(
        "not_found",
        "There is no workflow here to check. Name a workspace or a file, or put one under workflows/.",
      );
    problems.push(...broken.map(({ path, error }) => problemOf(path, error)));
    if (broken.length === 0) await attempt(settingsFile, () => readSchedules(project, project.settings.schedules));
  }
  return problems;
}
