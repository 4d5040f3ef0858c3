// PostgreSQL keeps a prepared statement's plan, and has no figures for a table until it has analysed it.
import pg from "pg";
import { ask, step, workflow } from "stepwell";
import { expect, onTestFinished, test, vi } from "vitest";
import { newDb, newEngine, onPostgres } from "../support/engines.js";
import { query } from "../support/postgres.mjs";

const AT_ONCE = 50;
const quick = workflow("quick", () => step("one", () => 1));

/**
 * By table. A connection reports its figures as it closes, so this waits until they count every run. Partial indexes are
 * left out: their dead entries are read at each wake-up, and other tests on the server cause any number of those.
 */
function rowsRead(db, runs) {
  const figures = `SELECT relname, n_tup_ins::int AS made, (seq_tup_read + (SELECT SUM(idx_tup_read)
      FROM pg_stat_user_indexes one JOIN pg_index USING (indexrelid) WHERE one.relid = tables.relid AND indpred IS NULL))::int AS read
    FROM pg_stat_user_tables tables WHERE schemaname = current_schema()`;
  const look = async () => {
    const tables = Object.fromEntries((await query(db, figures)).map((row) => [row.relname, row]));
    return tables.stepwell_runs.made === runs && tables;
  };
  return vi.waitUntil(look, { timeout: 30_000 });
}

test.runIf(onPostgres)("in a new database, a run reads no more rows for the runs that came before it", async () => {
  const [db, runs] = [await newDb(), 4000];
  const engine = await newEngine({ db, workflows: [quick, workflow("other", () => 2), workflow("third", () => 3)] });
  for (let done = 0; done < runs; done += AT_ONCE)
    await Promise.all(Array.from({ length: AT_ONCE }, () => engine.run(quick)));
  await engine.close();
  expect((await rowsRead(db, runs)).stepwell_runs.read / runs).toBeLessThan(30);
});

test.runIf(onPostgres)("many who wait at once read no other run's family", async () => {
  const [db, old] = [await newDb(), 50_000];
  await (await newEngine({ db })).close();
  await query(
    db,
    `INSERT INTO stepwell_runs (id, workflow, queue, root_id, depth, input_digest, context, status, created_at, updated_at)
       SELECT n, 'old', 'old', n - n % 100, 0, '', '{}', 'completed', n, n FROM generate_series(0, ${old - 1}) n;
     INSERT INTO stepwell_links SELECT id, root_id FROM stepwell_runs WHERE id <> root_id;
     ANALYZE stepwell_runs, stepwell_links`,
  );
  const before = await rowsRead(db, old);
  const parent = workflow("parent", async () => ask("Go?", { input: await quick() }));
  const engine = await newEngine({ db });
  await Promise.all(Array.from({ length: AT_ONCE }, () => engine.run(parent)));
  await engine.close();
  const after = await rowsRead(db, old + 2 * AT_ONCE);
  for (const table of ["stepwell_runs", "stepwell_links"])
    expect(after[table].read - before[table].read, table).toBeLessThan(old);
});

test.runIf(onPostgres)("a run goes on while a table that it does not use is locked", async () => {
  const db = await newDb();
  await (await newEngine({ db })).close();
  const upkeep = new pg.Client(db);
  await upkeep.connect();
  onTestFinished(() => upkeep.end());
  await upkeep.query("BEGIN; LOCK TABLE stepwell_search_blocks IN ACCESS EXCLUSIVE MODE");
  expect((await (await newEngine({ db })).run(quick)).output).toBe(1);
});
