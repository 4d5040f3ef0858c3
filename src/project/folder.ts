/** Where a project is, what its settings say, whether it is trusted, and where its database lies. */
import { existsSync, realpathSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { StepwellError } from "../errors.js";
import { isFolder, isInside } from "../system/paths.js";
import { type Config, checkConfig } from "./config.js";
import { defaultDb, findRoot, isWorkspace, settingsFilesIn } from "./roots.js";
import { isDbFile, readConfigFile, settingsFromEnv, skimConfigFile, withDbFrom } from "./settings.js";
import { hasForeignState, isTrusted, makeStateFolder, STATE_FOLDER } from "./trust.js";

interface ProjectOptions {
  /** What relative paths start from. The project is found from here upwards. */
  cwd?: string | undefined;
  /** The project's folder, where it is known. */
  at?: string | undefined;
  /** Flags or the options of `open`. They come before every other setting. */
  options?: Config | undefined;
  /** The settings file is skimmed for `db`, and not run. */
  noCode?: boolean | undefined;
  /** Told what the user should know, such as that a stranger's settings were ignored. */
  notice?: ((text: string) => void) | undefined;
}

export class ProjectFolder {
  #makesDb = false;

  constructor(
    readonly root: string,
    readonly cwd: string,
    readonly settings: Config,
    readonly isWorkspace: boolean,
    /** False only for a workspace that this user has not trusted. Running a code project is trusting it. */
    readonly trusted: boolean,
    readonly notice: (text: string) => void,
  ) {}

  /** Finds the folder and reads its settings. */
  static async load<T extends ProjectFolder>(
    this: new (
      ...given: ConstructorParameters<typeof ProjectFolder>
    ) => T,
    { cwd: given = ".", at, options = {}, noCode, notice = warn }: ProjectOptions = {},
  ): Promise<T> {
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
    const skimmed = trusted && noCode ? skimConfigFile(root) : undefined;
    const file = skimmed?.config ?? (trusted ? await readConfigFile(root) : {});
    const settings = { ...file, ...settingsFromEnv(cwd), ...own };
    if (skimmed?.unsure && settings.db === undefined)
      notice(
        `this command does not run ${skimmed.unsure}, so it looks in the default database. For another, give --db or STEPWELL_DB.`,
      );
    if (skimmed?.unsureId && settings.workspaceId === undefined)
      notice(
        `this command does not run ${skimmed.unsureId}. Write its workspaceId as plain text, or set STEPWELL_WORKSPACE_ID.`,
      );
    return new this(root, cwd, settings, workspace, trusted, notice);
  }

  /** A file's absolute path, or a URL. */
  get db(): string {
    return this.settings.db ?? defaultDb(this.root);
  }

  /** False where opening an engine would make the database. */
  get hasDb(): boolean {
    return !isDbFile(this.db) || existsSync(this.db);
  }

  /** False for as long as the project has only been looked at. */
  get makesDb(): boolean {
    return this.#makesDb;
  }

  /** What a shared database knows one of the project's workspaces by, if the settings say. */
  workspaceId(dir: string): string | undefined {
    const { workspaceId } = this.settings;
    if (workspaceId === undefined || !isInside(this.root, dir)) return undefined;
    return dir === this.root ? workspaceId : `${workspaceId}/${relative(this.root, dir).replaceAll("\\", "/")}`;
  }

  /** A path as the user would type it. */
  label(path: string): string {
    return labelOf(this.cwd, path);
  }

  /** A workspace under `workflows/` is as trusted as the project around it. */
  trusts(workspace: string): boolean {
    return isInside(this.root, workspace) ? this.trusted : isTrusted(workspace);
  }

  /** Makes `.stepwell/` if it is not there, and gives its path. */
  stateFolder(): string {
    this.#refuseForeignState();
    return makeStateFolder(this.root, { signed: this.isWorkspace });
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
}

function realFolder(path: string): string {
  if (isFolder(path)) return realpathSync(path);
  throw new StepwellError("not_found", `There is no folder ${path}.`);
}

function labelOf(cwd: string, path: string): string {
  const way = relative(cwd, path) || ".";
  return way.length <= path.length ? way : path;
}

function warn(text: string): void {
  console.error(`stepwell: ${text}`);
}
