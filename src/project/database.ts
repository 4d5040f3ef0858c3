/** Backing up, restoring, confirming and copying a project's database, and what to tell of that afterwards. */

import { join } from "node:path";
import { StepwellError } from "../errors.js";
import { type Confirmed, confirm, copiedMessage, type Unconfirmed } from "../store/restores.js";
import { randomId } from "../values/ids.js";
import { checkOptions } from "../values/options.js";
import type { Backup, Filled, FillOptions, Restored } from "./backup/operations.js";
import { ProjectFolder } from "./folder.js";
import { isDbFile } from "./settings.js";

export interface DatabaseOptions {
  /** The project's database, in place of the one that its settings name. */
  db?: string | undefined;
  /** Replaces the backup's file, or what is in the database that is written. The latter is kept in a file. */
  force?: boolean | undefined;
}

/** Writes the project's database as of one moment to a file, while workers go on. */
export async function backupDatabase(file: string, options: DatabaseOptions = {}): Promise<Backup> {
  return backupOf(await projectOf("backupDatabase", options), file, options.force);
}

/** Fills the project's database from a backup. Its unfinished runs then ask before a `once` step, and its tokens are off. */
export async function restoreDatabase(file: string, options: DatabaseOptions = {}): Promise<Restored> {
  return restoreIn(await projectOf("restoreDatabase", options), file, options.force);
}

/** Turns a restored database's tokens and nodes on again, or lets workers back onto a file that was copied. */
export async function confirmDatabase(options: Pick<DatabaseOptions, "db"> = {}): Promise<Confirmed> {
  checkOptions("confirmDatabase", options, ["db"]);
  return confirmIn(await projectOf("confirmDatabase", options));
}

/** Copies the project's SQLite database to PostgreSQL. No worker starts on the file after that. */
export async function copyDatabase(url: string, options: DatabaseOptions = {}): Promise<Filled> {
  return copyFrom(await projectOf("copyDatabase", options), url, options.force);
}

export async function backupOf(project: ProjectFolder, file: string, force = false): Promise<Backup> {
  const { backUp } = await import("./backup/operations.js");
  return backUp(existingDb(project), file, force);
}

export async function confirmIn(project: ProjectFolder): Promise<Confirmed> {
  const { withStore } = await import("./backup/operations.js");
  return withStore(existingDb(project), (store) => store.transaction(confirm));
}

export async function restoreIn(project: ProjectFolder, file: string, force = false): Promise<Restored> {
  if (project.db === ":memory:") throw new StepwellError("bad_usage", "A database in memory cannot be restored.");
  const db = project.prepareDb(true);
  const { restore } = await import("./backup/operations.js");
  return restore(db, file, fillOptions(project, db, force));
}

export async function copyFrom(project: ProjectFolder, url: string, force = false): Promise<Filled> {
  const { copy } = await import("./backup/operations.js");
  return copy(existingDb(project), url, fillOptions(project, url, force));
}

function existingDb(project: ProjectFolder): string {
  const db = project.prepareDb(false);
  if (db !== ":memory:") return db;
  const where = isDbFile(project.db) ? `at ${project.label(project.db)}` : "on disk";
  throw new StepwellError("not_found", `There is no database ${where}. For another project's, add -C DIR or --db.`);
}

/** For `doctor`, and for a worker as it starts. */
export function warningsOf({ restored, copied }: Unconfirmed): string[] {
  const time = (at: number): string => new Date(at).toISOString();
  const source = restored?.backupAt === undefined ? "an older copy" : `a backup of ${time(restored.backupAt)}`;
  return [
    restored &&
      `The database went back in time: it was restored from ${source}. Its unfinished runs ask before a once step, and its ` +
        'tokens and nodes are off. Look at "stepwell token --list", revoke again what had been revoked, and run: stepwell db confirm',
    copied && copiedMessage(copied),
  ].filter((warning) => warning !== undefined);
}

function projectOf(what: string, options: DatabaseOptions): Promise<ProjectFolder> {
  checkOptions(what, options, ["db", "force"]);
  return ProjectFolder.load({ options: { db: options.db } });
}

function fillOptions(project: ProjectFolder, db: string, force: boolean): FillOptions {
  const keepAt = (): string => {
    const name = `replaced-${new Date().toISOString().slice(0, 10)}-${randomId(4)}.db`;
    return isDbFile(db) ? `${db}.${name}` : join(project.stateFolder(), name);
  };
  const settle: FillOptions["settle"] = async (sql) =>
    (await import("./backup/workspaces.js")).rekeyWorkspaces(sql, project, db);
  return { force, keepAt, settle };
}
