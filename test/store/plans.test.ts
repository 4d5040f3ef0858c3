// PostgreSQL keeps a prepared statement's plan, and has no figures for a table until it has analysed it.
import { step, workflow } from "stepwell";
import { expect, test, vi } from "vitest";
import { newDb, newEngine, onPostgres } from "../support/engines.js";
import { query } from "../support/postgres.mjs";

const RUNS = 4000;
const AT_ONCE = 50;

test.runIf(onPostgres)("in a new database, a run reads no more rows for the runs that came before it", async () => {
  const db = await newDb();
  const quick = workflow("quick", () => step("one", () => 1));
  const engine = await newEngine({ db, workflows: [quick, workflow("other", () => 2), workflow("third", () => 3)] });
  for (let done = 0; done < RUNS; done += AT_ONCE)
    await Promise.all(Array.from({ length: AT_ONCE }, () => engine.run(quick)));
  await engine.close();
  const figures = `SELECT n_tup_ins::int AS made, n_tup_upd::int AS ended, (idx_tup_fetch + seq_tup_read)::int AS read
    FROM pg_stat_user_tables WHERE relid = 'stepwell_runs'::regclass`;
  // A connection reports its figures as it closes, or when it has been idle for a while.
  const [{ read }] = await vi.waitUntil(
    async () => {
      const rows = await query(db, figures);
      return rows[0].made === RUNS && rows[0].ended === RUNS && rows;
    },
    { timeout: 30_000 },
  );
  expect(read / RUNS).toBeLessThan(10);
});
