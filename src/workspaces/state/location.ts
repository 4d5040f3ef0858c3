/** A workspace's folder together with the engine that runs it. */
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import type { Engine, RunContext } from "../../engine/index.js";
import { isPostgresUrl } from "../../store/address.js";
import { digest } from "../../values/ids.js";
import type { Tags } from "../../values/tags.js";
import { exampleOf, plainOutput, readWorkspace, type Stage, type Workspace } from "../contracts/index.js";
import { keyByHost, keyOfFolder, keyOfSetting, makeId } from "./identity.js";
import type { Queueing } from "./queueing.js";
import { type Guarded, guardedFiles, writeRefusal } from "./writing.js";

export type Layout = Workspace & Guarded;

/** The commands that a person has allowed for good in this workspace. */
interface Allowance {
  has(command: string): boolean | Promise<boolean>;
  add(command: string): void | Promise<void>;
}

export interface Folder {
  /** A real path. */
  dir: string;
  trusted: boolean;
  /** In the trial of a proposal: its text, by the path of the file that it would change. */
  replaced?: Workspace["replaced"];
}

export interface WorkspaceOptions {
  /** The engine's database: a file or a URL. Without it, a folder that is moved starts a new job. */
  db?: string | undefined;
  /** What the database knows it by, wherever it lies. It counts only on PostgreSQL. */
  workspaceId?: string | undefined;
  /** Lets its inputs reach its git repository, and its front matter name any model. */
  trusted?: boolean | undefined;
  allowance?: Allowance | undefined;
  /** Makes the workspace's `.stepwell/` and gives its path. */
  stateFolder?: (() => string) | undefined;
  /** What its jobs' runs start with. */
  context?: RunContext | undefined;
}

/** All that is known of a workspace before an engine is opened. */
export interface Location extends Folder, Omit<WorkspaceOptions, "db" | "trusted" | "workspaceId"> {
  /** Names this folder in the database. */
  key: string;
}

export interface OpenWorkspace extends Location {
  engine: Engine;
  /** The job that an operation is about. By default, the current one. */
  job?: string | undefined;
  /** For the job's run, if an operation starts it. */
  tags?: Tags | undefined;
  queueing?: Queueing | undefined;
}

/** The name of its workflow. */
export function nameOfWorkspace(dir: string): string {
  return (
    basename(dir)
      .replace(/[\p{Cc}\p{Cs}]/gu, " ")
      .slice(0, 100) || "workspace"
  );
}

/** On PostgreSQL it gives the folder an id, unless it has one or the caller `onlyLooks`. */
export function locationOf(given: string, options: WorkspaceOptions, onlyLooks = false): Location {
  const { db, workspaceId, trusted = false, ...rest } = options;
  const dir = realPath(resolve(given));
  if (!isPostgresUrl(db)) return { dir, trusted, key: keyOf(dir, db), ...rest };
  const known = workspaceId === undefined ? keyOfFolder(dir) : keyOfSetting(workspaceId);
  const key = known ?? (onlyLooks || !existsSync(dir) ? keyByHost(dir) : makeId(dir, rest.stateFolder));
  return { dir, trusted, key, ...rest };
}

/**
 * On SQLite, a folder that holds its database, or lies in the project that does, is known by the way from one to the other,
 * so both can be moved or copied together. Any other is known by its host and path.
 */
function keyOf(dir: string, db: string | undefined): string {
  const home = db === undefined || db === ":memory:" ? undefined : homeOf(db);
  const way = home === undefined ? ".." : relative(home, dir);
  const isNear = way.split(sep)[0] !== ".." && !isAbsolute(way);
  return isNear ? `workspace:${digest(JSON.stringify(way.split(sep)))}` : keyByHost(dir);
}

function homeOf(db: string): string {
  const folder = realPath(dirname(resolve(db)));
  return basename(folder) === ".stepwell" ? dirname(folder) : folder;
}

function realPath(path: string): string {
  return existsSync(path) || dirname(path) === path
    ? realpathSync.native(path)
    : join(realPath(dirname(path)), basename(path));
}

/** The workspace as it is on disk now, without the outputs that no stage may write. */
export async function readLayout({ dir, trusted, replaced }: Folder): Promise<Layout> {
  const workspace = await readWorkspace(dir, { trusted, replaced });
  const layout = { ...workspace, guarded: guardedFiles(workspace) };
  const confined = (stage: Stage): Stage => {
    const outputs = stage.contract.outputs.filter(({ path }) => !writeRefusal(layout, exampleOf(path)));
    return { ...stage, contract: { ...stage.contract, outputs: outputs.length > 0 ? outputs : [plainOutput(stage)] } };
  };
  return { ...layout, stages: layout.stages.map(confined) };
}
