import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { sqliteBinding } from "../../src/store/sqlite/binding.js";
import { onPostgres } from "./engines.js";
import { query } from "./postgres.mjs";

function withFile(db, work) {
  const connection = new (sqliteBinding())(db);
  try {
    connection.exec("PRAGMA busy_timeout = 30000");
    return work(connection);
  } finally {
    connection.close();
  }
}

/** Runs statements on a test's database, behind the engine's back. */
export async function execute(db, sql) {
  await (onPostgres ? query(db, sql) : withFile(db, (connection) => connection.exec(sql)));
}

export async function select(db, sql) {
  return onPostgres ? query(db, sql) : withFile(db, (connection) => connection.prepare(sql).all());
}

/** The tables that have the word, in any letter case, and "file" if SQLite's files do. */
export async function placesOf(db, word) {
  const has = (text) => text.toLowerCase().includes(word.toLowerCase());
  const tables = onPostgres
    ? "SELECT tablename AS name FROM pg_tables WHERE schemaname = current_schema()"
    : "SELECT name FROM sqlite_master WHERE type = 'table'";
  const places = [];
  for (const { name } of await select(db, `${tables} ORDER BY name`))
    if (has(JSON.stringify(await select(db, `SELECT * FROM ${name}`)))) places.push(name);
  const files = onPostgres ? [] : [db, `${db}-wal`].filter(existsSync);
  // Closing a file would drop this process's locks on it, so another process reads it.
  const read = "for (const file of process.argv.slice(1)) process.stdout.write(fs.readFileSync(file))";
  const bytes = files.length > 0 ? execFileSync(process.execPath, ["-e", read, ...files], { maxBuffer: 1e8 }) : "";
  return has(String(bytes)) ? [...places, "file"] : places;
}
