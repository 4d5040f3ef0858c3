// The crash test: npm run chaos [-- --short] [-- --seed N] [-- --without concurrency,rateLimit,version,warm]
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { makeTempDir, useCleanEnv } from "../support/environment.mjs";
import { newSchema, startPostgres } from "../support/postgres.mjs";
import { silence } from "./silence.mjs";
import { storm } from "./storm.mjs";

/** What `--without` can take away, to show that its check then fails. */
const CHECKED = ["concurrency", "rateLimit", "version", "warm"];

const { values } = parseArgs({
  options: { short: { type: "boolean" }, seed: { type: "string", default: "1" }, without: { type: "string" } },
});
const without = values.without?.split(",") ?? [];
if (!without.every((name) => CHECKED.includes(name))) throw new Error(`--without takes: ${CHECKED.join(", ")}.`);
const size = values.short ? { runs: 100, kills: 20 } : { runs: 1000, kills: 200 };
const plan = { ...size, seed: Number(values.seed), without };
const ms = values.short ? 2000 : 330_000;

const root = makeTempDir();
useCleanEnv(root);
process.chdir(root);
const folder = (name) => mkdirSync(join(root, name), { recursive: true });

async function report(name, work) {
  const { counts, problems } = await work;
  console.log(`${problems.length > 0 ? "FAILED" : "ok"}  ${name}  ${JSON.stringify(counts)}`);
  for (const problem of problems.slice(0, 20)) console.log(`  ${problem}`);
  if (problems.length > 0) process.exitCode = 1;
}

// The storm crashes its server, so the silence has one of its own.
const [stormy, calm] = await Promise.all([startPostgres(), startPostgres()]);
try {
  const silences = Promise.all([
    report("silence, SQLite", silence({ db: join(root, "silence.db"), dir: folder("a"), ms })),
    report("silence, PostgreSQL", silence({ db: (await newSchema(calm.url)).url, dir: folder("b"), ms })),
  ]);
  await report("storm, SQLite", storm({ db: join(root, "storm.db"), dir: folder("c"), ...plan }));
  await report("storm, PostgreSQL", storm({ db: stormy.url, server: stormy, dir: folder("d"), ...plan }));
  await silences;
} finally {
  await Promise.all([stormy.stop(), calm.stop()]);
  process.chdir(join(root, ".."));
  rmSync(root, { recursive: true, force: true });
}
