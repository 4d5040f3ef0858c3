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
