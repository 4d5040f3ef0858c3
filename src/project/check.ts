/** Finds the faults of a target, or of a whole project, without running a step. */

import { readFileSync } from "node:fs";
import { join, relative, resolve, sep } from "node:path";
import { PolicySet } from "../door/policies/set.js";
import { Services, servicesOf } from "../door/services.js";
import type { Engine } from "../engine/index.js";
import { codeOf, messageOf, StepwellError } from "../errors.js";
import { isFile, isFolder } from "../system/paths.js";
import type { Problem } from "../system/problem.js";
import { boundaryOf, readPolicies } from "../workspaces/contracts/index.js";
import type { Project } from "./project.js";
import { configFileIn, findRoot, homeOf, isWorkspace, nearest } from "./roots.js";
import { readSchedules } from "./schedules.js";
import { formOf, type Target } from "./targets.js";
import { isTrusted } from "./trust.js";

/**
 * A target that does not exist is refused. One that cannot be loaded is a problem.
 * A workspace's paths are from its folder, and none of its code is run. Other paths are from `cwd`.
 */
export async function checkTarget(
  load: () => Promise<Project>,
  cwd: string,
  text: string | undefined,
): Promise<Problem[]> {
  if (!isFolder(cwd)) throw new StepwellError("not_found", `There is no folder ${cwd}.`);
  const path = text === undefined ? (nearest(cwd, isWorkspace) ?? findRoot(cwd)) : resolve(cwd, text);
  if (isWorkspace(path)) return workspaceProblems(path);
  const root = (isFolder(path) ? path : homeOf(path, cwd)) ?? findRoot(cwd);
  const checker = new Checker(cwd, join(root, configFileIn(root) ?? ""));
  await checker.attempt(checker.settingsFile, async () =>
    checker.check(await load(), isFolder(path) ? undefined : text),
  );
  return checker.problems;
}

async function workspaceProblems(dir: string): Promise<Problem[]> {
  const { checkWorkspace } = await import("../workspaces/setup/check.js");
  return [...policyProblems(dir), ...(await checkWorkspace(dir, { trusted: isTrusted(dir) })).problems];
}

/** Settings are not run here, so where there are some, any name may be one of their `customPolicies`. */
function policyProblems(dir: string): Problem[] {
  const problemOf = (message: string, line = 1): Problem => ({ severity: "error", file: "CONTEXT.md", line, message });
  try {
    const names = readPolicies(boundaryOf(dir, true));
    return configFileIn(findRoot(dir)) ? [] : new PolicySet().unknown(names).map((message) => problemOf(message));
  } catch (error) {
    if (!(error instanceof StepwellError)) throw error;
    const { line, problem = error.message } = (error.details ?? {}) as { line?: number; problem?: string };
    return [problemOf(problem, line)];
  }
}

class Checker {
  readonly problems: Problem[] = [];

  constructor(
    private readonly cwd: string,
    readonly settingsFile: string,
  ) {}

  async check(project: Project, text: string | undefined): Promise<void> {
    const services = new Services(project.settings, { dir: project.root });
    const lack = services.models.hasDefault && lackOf(services, undefined);
    if (lack) this.#add("warning", this.settingsFile, messageOf(lack));
    if (text !== undefined && isFile(resolve(this.cwd, text)) && formOf(resolve(this.cwd, text)) === "spec")
      return this.#checkSpec(project, resolve(this.cwd, text));
    if (text !== undefined)
      return this.attempt(resolve(this.cwd, text), async () => this.#checkOne(project, await project.target(text)));
    const { targets, broken } = await project.discover();
    if (targets.length + broken.length === 0)
      throw new StepwellError(
        "not_found",
        `There is no workflow or stage in ${project.root}. Name a workspace or a file.`,
      );
    for (const { path, error } of broken)
      await (codeOf(error) === "bad_spec"
        ? this.#checkSpec(project, path)
        : this.attempt(path, () => Promise.reject(error)));
    for (const target of targets) await this.#checkOne(project, target);
    if (broken.length === 0) await readSchedules(project, project.settings.schedules);
  }

  async attempt(path: string, work: () => Promise<unknown>): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (!(error instanceof StepwellError) || ["not_found", "untrusted"].includes(error.code)) throw error;
      const {
        file = path,
        line,
        problem = error.message,
      } = (error.details ?? {}) as { file?: string; line?: number; problem?: string };
      this.#add("error", resolve(this.cwd, file), problem, line);
    }
  }

  async #checkOne(project: Project, { form, path, workflow, context }: Target): Promise<void> {
    if (form === "spec") return this.#checkSpec(project, path);
    if (form === "workspace") {
      for (const { severity, file, message, line } of await workspaceProblems(path))
        this.#add(severity, join(path, file), message, line);
      return;
    }
    // Code can be followed only as far as its first results, and only if it needs no input.
    const engine = await project.engine(false);
    const input = workflow.inputSchema?.type === "object" ? {} : undefined;
    const preview = await engine.previewStart(workflow, input, { context }).catch(() => undefined);
    const { error } = preview ?? {};
    // Without a schema, nothing says that the workflow can do without input, so the fault may be the missing input's.
    if (error && (workflow.inputSchema || error.code !== "workflow_error"))
      this.#add(workflow.inputSchema ? "error" : "warning", path, error.message);
  }

  async #checkSpec(project: Project, path: string): Promise<void> {
    this.problems.push(...(await (await import("./specs.js")).checkSpec(project, path)));
  }

  #add(severity: Problem["severity"], path: string, message: string, line = 1): void {
    this.problems.push({ severity, file: relative(this.cwd, path).replaceAll(sep, "/") || ".", line, message });
  }
}

/**
 * Refuses, before a run is made, a workflow that would fail at once for want of a model. Only the calls that need no
 * earlier result can be seen. A later one fails its run, which can then be resumed.
 */
export async function requireModel(engine: Engine, target: Target, input: unknown): Promise<void> {
  const services = servicesOf(engine);
  const lack = lackOf(services, undefined);
  if (!lack || services.settings.mock || !mayCallAgent(target)) return;
  const { calls } = await engine.previewStart(target.workflow, input, { context: target.context });
  for (const { kind, args } of calls) {
    const profile = args.profile as { model?: string; fallbackModels?: string[] } | undefined;
    const names = [(args.model as string | undefined) ?? profile?.model, ...(profile?.fallbackModels ?? [])];
    const lacks = kind === "agent" ? names.map((name) => lackOf(services, name)) : [];
    if (lacks[0] && lacks.every(Boolean)) throw lacks[0];
  }
}

/** The error that using the model would give: no model, an unknown name, a missing key. */
export function lackOf({ models }: Services, name: string | undefined): unknown {
  try {
    models.get(name);
    return undefined;
  } catch (error) {
    if (codeOf(error) !== "no_model") throw error;
    return error;
  }
}

/** A preview runs the top of the workflow's code once more, so a file that plainly has no agent is spared it. */
function mayCallAgent({ path }: Target): boolean {
  return !isFile(path) || /\bagent\b|from\s*["']\./.test(readFileSync(path, "utf8"));
}
