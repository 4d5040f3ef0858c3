/** Backing a database up, restoring one, and copying one from SQLite to PostgreSQL. */

import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { isAlive } from "../../engine/index.js";
import { codeOf, StepwellError } from "../../errors.js";
import { isPostgresUrl } from "../../store/address.js";
import type { Sql } from "../../store/driver.js";
import { Leases } from "../../store/leases.js";
import { forgetCopy, markAsCopied, markAsRestored } from "../../store/restores.js";
import { SqliteDriver } from "../../store/sqlite/driver.js";
import { Store } from "../../store/store.js";
import { renameSync } from "../../system/renames.js";
import { readBackup, writeBackup } from "./file.js";
import { allTables, lastingTables } from "./tables.js";
import { type Contents, transfer } from "./transfer.js";

interface Transferred {
  runs: number;
  /** The count and the hash of each table, which were the same on both sides. */
  tables: Contents;
}

export interface Backup extends Transferred {
  file: string;
  bytes: number;
  at: number;
}

export interface Filled extends Transferred {
  /** Names the database that was written, without its password. */
  db: string;
  /** The file that holds what was in it before, if anything was. */
  replaced?: string | undefined;
}

export interface Restored extends Filled {
  /** Unknown for a file that `backup` did not make. */
  backupAt?: number | undefined;
  /** The runs that will ask before a `once` step. */
  guarded: number;
}

export interface FillOptions {
  /** Replaces what the database holds. */
  force?: boolean | undefined;
  /** Gives the path at which to keep that. */
  keepAt(): string;
  /** Fits what has arrived to its new database, in the same transaction. */
  settle(sql: Sql): Promise<void>;
}

const SIDE_FILES = ["-wal", "-shm"];

/** It reads one moment of the database through a connection of its own, so workers go on meanwhile. */
export async function backUp(db: string | undefined, given: string, force = false): Promise<Backup> {
  if (db === undefined) throw new StepwellError("bad_usage", "A database in memory cannot be backed up.");
  const file = resolve(given);
  refuseOwnFile(db, file);
  const known = existsSync(file) && statSync(file);
  if (known && !known.isFile()) throw new StepwellError("bad_usage", `${file} is no file. Name one for the backup.`);
  if (known && !force) throw new StepwellError("conflict", `${file} is there already. To replace it, add --force.`);
  if (SIDE_FILES.some((ending) => existsSync(file + ending)))
    throw new StepwellError("conflict", `${file} is a database that is in use, or was. Choose another file.`);
  const { at, tables } = await withStore(db, (store) => store.snapshot((sql) => writeBackup(sql, file, Date.now())));
  return { file, bytes: statSync(file).size, at, ...transferred(tables) };
}

/** All of it happens in one transaction, so a restore that fails leaves the database as it was. */
export async function restore(db: string, given: string, options: FillOptions): Promise<Restored> {
  const file = resolve(given);
  refuseOwnFile(db, file);
  return readBackup(file, async (from, manifest) => {
    const work = (store: Store): Promise<Restored> =>
      store.transaction(async (to) => {
        const replaced = await makeRoom(store, to, options);
        const tables = await transfer(from, to);
        await options.settle(to);
        const guarded = await markAsRestored(to, manifest?.at);
        return { db: store.label, replaced, backupAt: manifest?.at, guarded, ...transferred(tables) };
      });
    try {
      return await withStore(db, work);
    } catch (error) {
      if (isPostgresUrl(db) || !isUnreadable(error)) throw error;
      const replaced = await setAside(db, error, options);
      return { ...(await withStore(db, work)), replaced };
    }
  });
}

/** Nothing can be written to the source meanwhile. It keeps all its runs, but takes no worker until it is confirmed. */
export async function copy(db: string, url: string, options: FillOptions): Promise<Filled> {
  if (isPostgresUrl(db))
    throw new StepwellError(
      "bad_usage",
      "The database is PostgreSQL already. To move it, use db backup and db restore.",
    );
  if (!isPostgresUrl(url))
    throw new StepwellError("bad_usage", "db copy takes a postgres:// URL. For a copy in a file, use db backup.");
  return withStore(db, (source) =>
    withStore(url, (target) =>
      // The source commits first, so that no crash leaves both databases in use.
      target.transaction(async (to) => {
        const fill = async (from: Sql): Promise<Filled> => {
          const replaced = await makeRoom(target, to, options);
          const tables = await transfer(from, to);
          await forgetCopy(to);
          await options.settle(to);
          return { db: target.label, replaced, ...transferred(tables) };
        };
        const filled = await source.transaction(async (from) => {
          await refuseLiveWorkers(source.label, new Leases(from.all, source.dialect));
          // The source's transaction would take an error of the target's for its own.
          const [outcome] = await Promise.allSettled([fill(from)]);
          if (outcome.status === "fulfilled") await markAsCopied(from, target.label);
          return outcome;
        });
        if (filled.status === "rejected") throw filled.reason;
        return filled.value;
      }),
    ),
  );
}

/** Empties the database, once it is known that nobody works on it and that nothing is lost. */
async function makeRoom(store: Store, sql: Sql, options: FillOptions): Promise<string | undefined> {
  const tables = await allTables();
  await sql.script(store.dialect.lockTables(tables.map(({ name }) => name)));
  await refuseLiveWorkers(store.label, new Leases(sql.all, store.dialect));
  let isEmpty = true;
  for (const { name } of await lastingTables())
    isEmpty &&= (await sql.all(`SELECT 1 FROM ${name} LIMIT 1`)).length === 0;
  if (!isEmpty && !options.force) {
    const [{ runs = 0 } = {}] = await sql.all<{ runs: number }>("SELECT COUNT(*) AS runs FROM stepwell_runs");
    const held = runs > 0 ? `${runs} ${runs === 1 ? "run" : "runs"}` : "tokens, keys or other records";
    throw new StepwellError("conflict", `${store.label} is not empty: it holds ${held}. ${TO_REPLACE}`);
  }
  const kept = isEmpty ? undefined : options.keepAt();
  if (kept) await writeBackup(sql, kept, Date.now());
  for (const { name } of tables.toReversed()) await sql.all(`DELETE FROM ${name}`);
  return kept;
}

const TO_REPLACE = "To replace it, add --force, which keeps what is there in a file. Nothing was changed.";

async function refuseLiveWorkers(label: string, leases: Leases): Promise<void> {
  const alive = (await leases.workers()).filter(isAlive);
  if (alive.length === 0) return;
  const list = alive.slice(0, 5).map(({ pid, host }) => `process ${pid} on ${host.split("/")[0]}`);
  throw new StepwellError(
    "conflict",
    `${label} is being worked on, by ${list.join(", ")}. Stop every server, worker and command first. Nothing was changed.`,
  );
}

function isUnreadable(error: unknown): error is StepwellError {
  const isDamaged = codeOf(error) === "bad_database" && /damaged|not a SQLite/.test((error as Error).message);
  return isDamaged || codeOf(error) === "newer_database";
}

/** A SQLite file that is damaged, or of a newer release, cannot be emptied. It is moved out of the way whole. */
async function setAside(db: string, cause: StepwellError, options: FillOptions): Promise<string> {
  const driver = new SqliteDriver(db);
  try {
    await refuseLiveWorkers(db, new Leases(driver.all.bind(driver), driver.dialect));
  } catch (error) {
    if (codeOf(error) === "conflict") throw error;
  } finally {
    await driver.close();
  }
  const problem = cause.code === "newer_database" ? "was written by a newer Stepwell" : "cannot be read as a database";
  if (!options.force) throw new StepwellError("conflict", `${db} ${problem}. ${TO_REPLACE}`, { cause });
  const kept = options.keepAt();
  for (const ending of [...SIDE_FILES, ""]) if (existsSync(db + ending)) renameSync(db + ending, kept + ending);
  return kept;
}

function refuseOwnFile(db: string, file: string): void {
  const identity = (path: string): string | undefined => {
    const found = existsSync(path) ? statSync(path, { bigint: true }) : undefined;
    return found && `${found.dev} ${found.ino}`;
  };
  const isSame = (own: string): boolean => own === file || (existsSync(own) && identity(own) === identity(file));
  if (!isPostgresUrl(db) && ["", "-mark", ...SIDE_FILES].some((ending) => isSame(db + ending)))
    throw new StepwellError("bad_usage", `${file} is part of the database itself. Name another file.`);
}

function transferred(tables: Contents): Transferred {
  return { runs: tables.stepwell_runs?.rows ?? 0, tables };
}

export async function withStore<T>(db: string, work: (store: Store) => Promise<T>): Promise<T> {
  const store = await Store.open(db);
  try {
    return await work(store);
  } finally {
    await store.close();
  }
}
