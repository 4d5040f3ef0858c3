/** Moves every lasting row from one database into another of either kind, and checks that they all arrived. */

import { hash } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import { StepwellError } from "../../errors.js";
import { marks, type Param, type Sql, slices } from "../../store/driver.js";
import { lastingTables, type Table } from "./tables.js";

/** By table. The hash is of its rows, in any order. */
export type Contents = Record<string, { rows: number; hash: string }>;

const PAGE = 250;

/** `to` must be empty. Both must be in a transaction: `from` to stand still, and `to` to be undone if this throws. */
export async function transfer(from: Sql, to: Sql): Promise<Contents> {
  const sent = await contentsOf(from, ({ name, columns }, rows) =>
    to.bulk({ sql: `INSERT INTO ${name} (${listOf(columns)}) VALUES ?`, rows }),
  );
  const differing = differenceIn(sent, await contentsOf(to));
  if (!differing) return sent;
  throw new StepwellError("bad_copy", `The copy is not what was read (${differing}), so it was not kept.`);
}

/** Names the first table that differs. */
export function differenceIn(expected: Contents, found: Contents): string | undefined {
  for (const [name, { rows, hash }] of Object.entries(expected)) {
    const count = found[name]?.rows ?? 0;
    if (count !== rows) return `${name} has ${count} rows in place of ${rows}`;
    if (found[name]?.hash !== hash) return `the rows of ${name} have another hash`;
  }
  return undefined;
}

/** `take` is given the rows, a page at a time. */
export async function contentsOf(sql: Sql, take?: (table: Table, rows: Param[][]) => Promise<void>): Promise<Contents> {
  const contents: Contents = {};
  for (const table of await lastingTables()) {
    let [count, sum] = [0, 0n];
    for await (const rows of pagesOf(sql, table)) {
      count += rows.length;
      for (const row of rows) sum += BigInt(`0x${hash("sha256", JSON.stringify(row))}`);
      await take?.(table, rows);
    }
    contents[table.name] = { rows: count, hash: BigInt.asUintN(256, sum).toString(16).padStart(64, "0") };
  }
  return contents;
}

async function* pagesOf(sql: Sql, { name, columns, key }: Table): AsyncGenerator<Param[][]> {
  const select = `SELECT ${listOf(columns)} FROM ${name}`;
  if (key.length === 0) {
    const all = await sql.all<Record<string, Param>>(select);
    for (const page of slices(all, PAGE)) yield page.map((row) => valuesOf(row, columns));
    return;
  }
  const order = `ORDER BY ${listOf(key)} LIMIT ${PAGE}`;
  let page = await sql.all<Record<string, Param>>(`${select} ${order}`);
  for (let last = page.at(-1); last; last = page.at(-1)) {
    const after = valuesOf(last, key);
    yield page.map((row) => valuesOf(row, columns));
    // SQLite answers at once, and a server that is making a backup has other work to do.
    await nextTurn();
    page = await sql.all(`${select} WHERE (${listOf(key)}) > (${marks(key.length)}) ${order}`, after);
  }
}

function valuesOf(row: Record<string, Param>, columns: string[]): Param[] {
  return columns.map((column) => row[column] ?? null);
}

function listOf(columns: string[]): string {
  return columns.map((column) => `"${column}"`).join(", ");
}
