// The most that the database allows: synced one-row commits a second, on one connection.
import { DatabaseSync } from "node:sqlite";
import pg from "pg";
import { median, repeat, timed } from "./common.mjs";

const COMMITS = 2000;
const TABLE = "CREATE TABLE raw (n INTEGER PRIMARY KEY, data TEXT)";

export async function rawCommitRate(db) {
  const { insert, close } = db.startsWith("postgres") ? await postgres(db) : sqlite(db);
  let n = 0;
  const ms = median(await repeat(3, () => timed(() => repeat(COMMITS, () => insert(n++, "x".repeat(200))))));
  await close();
  return (COMMITS * 1000) / ms;
}

function sqlite(path) {
  const db = new DatabaseSync(path);
  db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; ${TABLE}`);
  const statement = db.prepare("INSERT INTO raw VALUES (?, ?)");
  return { insert: (...values) => statement.run(...values), close: () => db.close() };
}

async function postgres(url) {
  const client = new pg.Client(url);
  await client.connect();
  await client.query(TABLE);
  return {
    insert: (...values) => client.query({ name: "raw", text: "INSERT INTO raw VALUES ($1, $2)", values }),
    close: () => client.end(),
  };
}
