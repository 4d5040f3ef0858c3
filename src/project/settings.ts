/** Finds a project's folder, and reads its settings: options first, then the environment and `.env`, then the file. */
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { parseEnv } from "node:util";
import { StepwellError } from "../errors.js";
import { isWorkspace as hasStages } from "../folders/reading/workspace.js";
import { decodeText } from "../system/text.js";
import { type Config, checkConfig } from "./config.js";
import { hasForeignState, isOwnState, isTrusted, STATE_FOLDER } from "./trust.js";

const CONFIG_FILES = ["ts", "mts", "js", "mjs", "cjs"].map((ending) => `stepwell.config.${ending}`);

export function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

export function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

export function configFileIn(dir: string): string | undefined {
  return CONFIG_FILES.find((name) => isFile(join(dir, name)));
}

/** The folder that holds the stages is not a workspace of its own. */
export function isWorkspace(dir: string): boolean {
  return hasStages(dir) && !(/^(stages|phases)$/i.test(basename(dir)) && !existsSync(join(dir, "CONTEXT.md")));
}

/** The nearest folder, from `dir` upwards, that passes the test. The search stops at a repository's top and below the home. */
export function nearest(dir: string, test: (folder: string) => boolean): string | undefined {
  for (let folder = dir; ; folder = dirname(folder)) {
    if (test(folder)) return folder;
    const above = dirname(folder);
    if (above === folder || above === homedir() || existsSync(join(folder, ".git"))) return undefined;
    // Anyone can put a settings file in a folder such as /tmp.
    if (process.platform !== "win32" && (statSync(above, { throwIfNoEntry: false })?.mode ?? 0) & 0o002)
      return undefined;
  }
}

export function findRoot(dir: string): string {
  const root = nearestRoot(dir);
  return (isWorkspace(root) && ownerOf(root)) || root;
}

function nearestRoot(dir: string): string {
  const marks = [...CONFIG_FILES, STATE_FOLDER, "package.json"];
  const root = nearest(dir, (folder) => marks.some((name) => existsSync(join(folder, name))) || isWorkspace(folder));
  if (root === undefined || isWorkspace(root)) return root ?? dir;
  // A settings file among a workspace's stages makes no project there, or a stranger could have it run unasked.
  const holdsIt = (folder: string): boolean =>
    /^(stages|phases|\d)/i.test(relative(folder, root)) && isWorkspace(folder);
  return nearest(root, holdsIt) ?? root;
}

/**
 * The project whose `workflows/` a workspace lies in, unless the workspace has runs of its own. That project may be
 * a stranger's too. It counts if this user has run it or trusts it, or is in it with nothing there to distrust.
 */
function ownerOf(workspace: string, here?: string): string | undefined {
  const folder = nearest(dirname(workspace), (dir) => basename(dir) === "workflows");
  if (folder === undefined || existsSync(defaultDb(workspace))) return undefined;
  const owner = dirname(folder);
  if (isTrusted(owner) || isOwnState(owner)) return owner;
  const isHarmless = settingsFilesIn(owner).length === 0 && !hasForeignState(owner);
  return owner === here && (isHarmless || isTrusted(workspace)) ? owner : undefined;
}

export function defaultDb(root: string): string {
  return join(root, STATE_FOLDER, "runs.db");
}

/** The project that a workspace or a workflow's file belongs to, where that is not the one around `cwd`. */
export function homeOf(path: string, cwd: string): string | undefined {
  if (isFile(path)) return nearest(dirname(realpathSync(path)), (dir) => configFileIn(dir) !== undefined);
  if (!isWorkspace(path)) return undefined;
  return ownerOf(path, findRoot(cwd)) ?? path;
}

/** Both are absolute. A URL is in no folder. */
export function isInside(folder: string, path: string): boolean {
  if (!isAbsolute(path)) return false;
  const way = relative(folder, path);
  return !/^\.\.([\\/]|$)/.test(way) && !isAbsolute(way);
}

/** The files that are left alone in a folder that is not trusted. */
export function settingsFilesIn(root: string): string[] {
  return [...CONFIG_FILES, ".env"].filter((name) => isFile(join(root, name)));
}

/** The project's own settings file. Reading it also adds the project's `.env` to the environment. */
export async function readConfigFile(root: string): Promise<Config> {
  loadDotEnv(join(root, ".env"));
  const name = configFileIn(root);
  if (!name) return {};
  const { importFile } = await import("./modules.js");
  const exported = await importFile(join(root, name), name);
  const given = name.endsWith(".cjs") ? (exported.default ?? exported) : exported.default;
  if (given === undefined)
    throw new StepwellError(
      "bad_settings",
      `${name} has no default export. End it with: export default defineConfig({ ... })`,
    );
  return withDbFrom(root, checkConfig(given, name));
}

/**
 * Like `readConfigFile`, but it runs nothing, and so finds only a `db` that is written out as text.
 * `unsure` is the file's name if it may set one in another way.
 */
export function skimConfigFile(root: string): { config: Config; unsure?: string } {
  loadDotEnv(join(root, ".env"));
  const name = configFileIn(root);
  const text = name === undefined ? "" : (decodeText(readFileSync(join(root, name))) ?? "");
  const code = text.replace(/(["'`])(?:\\.|(?!\1)[^\\\n])*\1|\/\/.*|\/\*[\s\S]*?\*\//g, (piece, quote) =>
    quote ? piece : "",
  );
  const mentions = code.match(/(?<=[{,]\s*["']?)db["']?\s*[:,}]/g) ?? [];
  const db = /[{,]\s*["']?db["']?\s*:\s*["']([^"'\\]+)["']\s*[,}]/.exec(code)?.[1];
  if (db !== undefined && mentions.length === 1) return { config: withDbFrom(root, { db }) };
  return { config: {}, ...(name !== undefined && mentions.length > 0 && { unsure: name }) };
}

export function settingsFromEnv(cwd: string): Config {
  const { STEPWELL_DB: db, STEPWELL_MODEL: model } = process.env;
  return withDbFrom(cwd, { ...(db ? { db } : {}), ...(model ? { model } : {}) });
}

/** Makes a database's path absolute. */
export function withDbFrom(dir: string, config: Config): Config {
  return config.db === undefined ? config : { ...config, db: dbFrom(dir, config.db) };
}

export function isDbFile(db: string): boolean {
  return db !== ":memory:" && !/^[a-z][a-z0-9+]+:\/\//i.test(db);
}

function dbFrom(dir: string, db: string): string {
  return isDbFile(db) ? resolve(dir, db) : db;
}

function loadDotEnv(file: string): void {
  if (!isFile(file)) return;
  const text = decodeText(readFileSync(file));
  if (text === undefined) throw new StepwellError("bad_settings", `${file} is not a text file.`);
  for (const [name, value = ""] of Object.entries(parseEnv(text)))
    process.env[name] ||= name === "STEPWELL_DB" && value ? dbFrom(dirname(file), value) : value;
}
