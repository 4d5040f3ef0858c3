/** A project: a folder with its settings, its database and its workflows. Every surface starts from one. */
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import type { Provenance } from "../engine/contracts.js";
import type { Engine } from "../engine/engine.js";
import type { RunSummary } from "../engine/runs.js";
import { messageOf, StepwellError } from "../errors.js";
import type { Described } from "../sdk/workflow.js";
import { didYouMean } from "../system/suggest.js";
import { type Config, checkConfig } from "./config.js";
import {
  configFileIn,
  defaultDb,
  findRoot,
  isDbFile,
  isFolder,
  isInside,
  isWorkspace,
  readConfigFile,
  settingsFilesIn,
  settingsFromEnv,
  withDbFrom,
} from "./settings.js";
import { candidatesIn, loadPath, looksLikePath, sourceOf, type Target, targetOf } from "./targets.js";
import { hasForeignState, isTrusted, makeStateFolder, STATE_FOLDER } from "./trust.js";

export interface ProjectOptions {
  /** What relative paths start from. The project is found from here upwards. */
  cwd?: string | undefined;
  /** The project's folder, where it is known. */
  at?: string | undefined;
  /** Flags or the options of `open`. They come before every other setting. */
  options?: Config | undefined;
  /** Told what the user should know, such as that a stranger's settings were ignored. */
  notice?: ((text: string) => void) | undefined;
}

/** A workflow's file that could not be loaded. */
export interface Broken {
  path: string;
  error: unknown;
}

export type Work = boolean | "own";

export class Project {
  readonly #engines = new Map<Work, Promise<Engine>>();
  #makesDb = false;
  #discovered: Promise<{ targets: Target[]; broken: Broken[] }> | undefined;

  /** Told of faults that belong to no step, as is the settings' `onError`. Set it before an engine is opened. */
  onFault: ((error: unknown, runId?: string) => void) | undefined;

  private constructor(
    readonly root: string,
    readonly cwd: string,
    readonly settings: Config,
    readonly isWorkspace: boolean,
    /** False only for a workspace that this user has not trusted. Running a code project is trusting it. */
    readonly trusted: boolean,
    readonly notice: (text: string) => void,
  ) {}

  static async load({ cwd: given = ".", at, options = {}, notice = warn }: ProjectOptions = {}): Promise<Project> {
    const cwd = realFolder(resolve(given));
    const root = at === undefined ? findRoot(cwd) : realFolder(resolve(cwd, at));
    const workspace = isWorkspace(root);
    const trusted = !workspace || isTrusted(root);
    const ignored = trusted ? [] : settingsFilesIn(root);
    if (ignored.length > 0)
      notice(
        `Ignoring ${ignored.join(" and ")}: this workspace is not trusted. To use them: stepwell trust ${labelOf(cwd, root)}`,
      );
    const own = withDbFrom(cwd, checkConfig(options, "The options"));
    const file = trusted ? await readConfigFile(root) : {};
    return new Project(root, cwd, { ...file, ...settingsFromEnv(cwd), ...own }, workspace, trusted, notice);
  }

  /** A file's absolute path, or a URL. */
  get db(): string {
    return this.settings.db ?? defaultDb(this.root);
  }

  /** False where opening an engine would make the database. */
  get hasDb(): boolean {
    return !isDbFile(this.db) || existsSync(this.db);
  }

  /** A path as the user would type it. */
  label(path: string): string {
    return labelOf(this.cwd, path);
  }

  /** Makes `.stepwell/` if it is not there, and gives its path. */
  stateFolder(): string {
    this.#refuseForeignState();
    return makeStateFolder(this.root, { signed: this.isWorkspace });
  }

  /**
   * The project's engine, opened once for each way of working.
   * - `"own"` works only the runs that it starts or waits for.
   * - `true` works every run of the project's workflows, and starts the schedules.
   * - `false` only looks and steers. Where there is no database yet, it makes none and finds nothing.
   */
  engine(work: Work = "own"): Promise<Engine> {
    const engine = this.#engines.get(work) ?? this.#open(work);
    this.#engines.set(work, engine);
    return engine;
  }

  /** Before any answer or steering. It does nothing unless the run is a workspace's job. */
  async sync(engine: Engine, runId: string, who?: Provenance): Promise<void> {
    await (await import("../folders/attached.js")).syncRun(engine, runId, who);
  }

  /** Steps at work get `graceMs` to finish. Their runs then go back to the queue. */
  async close(options: { graceMs?: number } = {}): Promise<void> {
    const engines = await Promise.allSettled(this.#engines.values());
    await Promise.all(engines.map((engine) => engine.status === "fulfilled" && engine.value.close(options)));
  }

  /** The workflows of the settings and those under `workflows/`, or the workspace that this project is. */
  async workflows(): Promise<Target[]> {
    const { targets, broken } = await this.discover();
    if (broken[0]) throw broken[0].error;
    return targets;
  }

  /** Like `workflows`, but a file that cannot be loaded does not hide the rest. */
  discover(): Promise<{ targets: Target[]; broken: Broken[] }> {
    this.#discovered ??= this.#discover();
    return this.#discovered;
  }

  /** A TARGET: a workspace, a file, or a workflow's name. Never pass it text from a request; search `workflows()` instead. */
  async target(text: string, from = this.cwd): Promise<Target> {
    const path = resolve(from, text);
    if (existsSync(path) && (!isFolder(path) || isWorkspace(path))) return this.#mainOf(realpathSync(path));
    const { targets, broken } = looksLikePath(text) ? { targets: [], broken: [] } : await this.discover();
    const named = targets.find(({ workflow }) => workflow.name === text);
    const clash = broken.find(({ error }) => error instanceof StepwellError && error.details?.workflow === text);
    if (clash) throw clash.error;
    if (named) return named;
    if (broken[0]) throw (broken.find((one) => basename(one.path).startsWith(`${text}.`)) ?? broken[0]).error;
    throw unknownTarget(text, path, targets);
  }

  /** The workflow of a run, or of the run at the top of its tree. Nothing if the run does not say where that is. */
  async targetOfRun(run: RunSummary, engine: Engine): Promise<Target | undefined> {
    if (run.parentId !== undefined) return this.targetOfRun(await engine.peek(run.parentId), engine);
    const isIt = ({ workflow }: Target): boolean => workflow.name === run.workflow;
    const path = this.#sourcePath(run);
    const isListed = path === undefined || basename(path) === configFileIn(dirname(path));
    const { targets } = isListed ? await this.discover() : await loadPath(this, path);
    const found = targets.find(isIt) ?? targets.find((target) => !isListed && target.form === "workspace");
    return found ?? (await this.discover()).targets.find(isIt);
  }

  /** A project that keeps its database within it takes its runs along when it is moved or copied. */
  #sourcePath({ context }: RunSummary): string | undefined {
    const source = sourceOf(context);
    if (!source) return undefined;
    const [here, there] = [resolve(this.root, source.path), resolve(source.root, source.path)];
    return (isInside(this.root, this.db) ? [here, there] : [there, here]).find((path) => existsSync(path));
  }

  async #mainOf(path: string): Promise<Target> {
    const { targets, main } = await loadPath(this, path);
    if (main) return main;
    const names = targets.map(({ workflow }) => workflow.name).join(", ");
    const problem = names
      ? `exports several workflows (${names}). Make one its default export, or put the file under workflows/ and run one by name.`
      : 'exports no workflow. Add: export default workflow("name", async () => { ... })';
    throw new StepwellError("bad_workflow", `${this.label(path)} ${problem}`);
  }

  async #discover(): Promise<{ targets: Target[]; broken: Broken[] }> {
    const settingsFile = join(this.root, configFileIn(this.root) ?? "");
    const targets = (this.settings.workflows ?? []).map((one) =>
      targetOf(this, "code", settingsFile, one as Described),
    );
    const broken: Broken[] = [];
    const paths = this.trusted ? candidatesIn(join(this.root, "workflows"), isWorkspace) : [];
    for (const path of this.isWorkspace ? [this.root, ...paths] : paths) {
      try {
        for (const target of (await loadPath(this, path)).targets) this.#addOnce(targets, target);
      } catch (error) {
        broken.push({ path, error });
      }
    }
    return { targets, broken };
  }

  #addOnce(targets: Target[], target: Target): void {
    const { name, definition } = target.workflow;
    const other = targets.find(({ workflow }) => workflow.name === name);
    if (!other) targets.push(target);
    else if (other.workflow.definition !== definition) {
      const files = `${this.label(other.path)} and ${this.label(target.path)}`;
      throw new StepwellError("bad_workflow", `Two workflows are named "${name}", in ${files}. Rename one.`, {
        details: { workflow: name },
      });
    }
  }

  #refuseForeignState(): void {
    if (this.trusted || !hasForeignState(this.root)) return;
    throw new StepwellError(
      "untrusted",
      `${this.label(join(this.root, STATE_FOLDER))} was not made by you on this machine, and its runs could hold anything. ` +
        `Delete it, or if you trust where it came from: stepwell trust ${this.label(this.root)}`,
    );
  }

  /** The database to open, with its folder made or checked. After `create`, an engine that only looks makes it too. */
  prepareDb(create: boolean): string {
    const isOwn = isDbFile(this.db) && isInside(join(this.root, STATE_FOLDER), this.db);
    if (isOwn && create) this.stateFolder();
    else if (isOwn) this.#refuseForeignState();
    this.#makesDb ||= create;
    return this.#makesDb || this.hasDb ? this.db : ":memory:";
  }

  async #open(work: Work): Promise<Engine> {
    const { openEngine } = await import("./engines.js");
    const targets = work === true ? await this.workflows() : [];
    const workflows = targets.map(({ workflow }) => workflow);
    const onError = (error: unknown, runId?: string): void => {
      this.settings.onError?.(error, runId);
      if (this.onFault) this.onFault(error, runId);
      // A command that drives its own run is thrown the same fault.
      else if (work === true && !this.settings.onError) this.notice(messageOf(error));
    };
    return openEngine(this, this.prepareDb(work !== false), { ...this.settings, work, workflows, onError });
  }
}

function realFolder(path: string): string {
  if (isFolder(path)) return realpathSync(path);
  throw new StepwellError("not_found", `There is no folder ${path}.`);
}

function labelOf(cwd: string, path: string): string {
  const way = relative(cwd, path) || ".";
  return way.length <= path.length ? way : path;
}

function unknownTarget(text: string, path: string, targets: Target[]): StepwellError {
  if (isFolder(path))
    return new StepwellError(
      "not_found",
      `${text} is not a workspace: it has no stages. "stepwell init ${text}" lays one out.`,
    );
  const names = targets.map(({ workflow }) => workflow.name);
  const beside = isFolder(dirname(path)) ? readdirSync(dirname(path)) : [];
  const advice =
    didYouMean(basename(text), [...names, ...beside]) || (names[0] ? ` Known workflows: ${names.join(", ")}.` : "");
  const what = looksLikePath(text) ? "file or folder" : "folder, file or workflow";
  return new StepwellError("not_found", `There is no ${what} "${text}".${advice}`);
}

function warn(text: string): void {
  console.error(`stepwell: ${text}`);
}
