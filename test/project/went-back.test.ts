// A SQLite file that is put back by hand is noticed by the mark beside it, and nothing else is taken for that.
import { copyFileSync, cpSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { backupDatabase, confirmDatabase, step, waitFor, workflow } from "stepwell";
import { expect, test } from "vitest";
import { sqliteBinding } from "../../src/store/sqlite/binding.js";
import { newEngine } from "../support/engines.js";
import { tempDir } from "../support/files.js";
import { BUILT, startNode } from "../support/processes.js";

const pay = workflow("pay", async () => {
  await waitFor("go");
  return step("pay", () => "paid", { input: 1, once: true });
});

async function using(db, work) {
  const engine = await newEngine({ db, workflows: [pay] });
  return work(engine).finally(() => engine.close());
}

const begin = (db, id) => using(db, (engine) => engine.run(pay, null, { id }));

/** Carries the run on, and says whether it paid or asked. */
async function outcome(db, id) {
  const run = await using(db, (engine) => engine.signal(id, "go").then(() => engine.wait(id)));
  return run.output ?? run.reviews[0].kind;
}

async function waiting() {
  const root = tempDir();
  const db = join(root, "one/runs.db");
  await begin(db, "r");
  return { root, db, copy: join(root, "copy.db") };
}

/** By a rename, since on Node 20 this process may still have the old file open. */
function putBack(copy, db) {
  for (const ending of ["-wal", "-shm"]) rmSync(db + ending, { force: true });
  copyFileSync(copy, `${db}.new`);
  renameSync(`${db}.new`, db);
}

function vacuumInto(db, copy) {
  const connection = new (sqliteBinding())(db);
  connection.prepare("VACUUM INTO ?").run(copy);
  connection.close();
}

test("an older copy in the database's place is noticed, once for each time that it is put there", async () => {
  const { db, copy } = await waiting();
  vacuumInto(db, copy);
  expect(await outcome(db, "r")).toBe("paid");
  for (const _ of [1, 2]) {
    putBack(copy, db);
    expect(await outcome(db, "r")).toBe("once");
    expect((await confirmDatabase({ db })).restored).toBeDefined();
    expect((await confirmDatabase({ db })).restored).toBeUndefined();
  }
});

test("a backup is noticed wherever it is put by hand", async () => {
  const { db, copy } = await waiting();
  await backupDatabase(copy, { db });
  expect(await outcome(copy, "r")).toBe("once");
});

test("a worker that is killed loses nothing, and a copy from before its last once step is noticed", async () => {
  const { db, copy } = await waiting();
  await begin(db, "other");
  const script = `import { readFileSync } from "node:fs";
    import { setTimeout as delay } from "node:timers/promises";
    import { open, step, waitFor, workflow } from "${BUILT}";
    const mark = () => readFileSync(process.argv[1] + "-mark", "utf8");
    const moved = async (from) => { while (mark() === from) await delay(5); };
    const pay = workflow("pay", () => waitFor("go").then(() => step("pay", () => "paid", { input: 1, once: true })));
    const engine = await open({ db: process.argv[1], workflows: [pay] });
    const first = mark();
    await engine.run(pay);
    await moved(first);
    const second = mark();
    console.log("ready");
    await engine.wait("r", { until: "end" });
    await moved(second);
    console.log("paid");`;
  const worker = startNode(["--input-type=module", "-e", script, db]);
  await worker.until(/ready/);
  vacuumInto(db, copy);
  const steering = await newEngine({ db, work: false });
  await steering.signal("r", "go");
  await worker.until(/paid/);
  await worker.kill();
  await steering.close();
  expect(await outcome(db, "other")).toBe("paid");
  putBack(copy, db);
  expect(await outcome(db, "r")).toBe("once");
});

test("a folder that is moved or copied is not, even if its mark was copied later than its database", async () => {
  const { root, db, copy } = await waiting();
  vacuumInto(db, copy);
  await begin(db, "later");
  cpSync(join(root, "one"), join(root, "two"), { recursive: true });
  putBack(copy, join(root, "two/runs.db"));
  expect(await outcome(join(root, "two/runs.db"), "r")).toBe("paid");
  renameSync(join(root, "one"), join(root, "three"));
  expect(await outcome(join(root, "three/runs.db"), "r")).toBe("paid");
});

test("nor is a new database beside an old mark, or a mark that is half written or gone", async () => {
  const { db } = await waiting();
  await begin(db, "later");
  for (const ending of ["", "-wal", "-shm"]) rmSync(db + ending, { force: true });
  for (const id of ["a", "b", "c"]) await begin(db, id);
  expect(await outcome(db, "a")).toBe("paid");
  writeFileSync(`${db}-mark`, '{"path":');
  expect(await outcome(db, "b")).toBe("paid");
  rmSync(`${db}-mark`);
  expect(await outcome(db, "c")).toBe("paid");
});

test("an upgrade is not, and the copy from before it is", async () => {
  const root = tempDir();
  const [db, copy] = [join(root, "runs.db"), join(root, "copy.db")];
  const connection = new (sqliteBinding())(copy);
  const dump = readFileSync(new URL("../release/stored/0.1.0/sqlite/dump.sql", import.meta.url), "utf8");
  connection.exec(`BEGIN; ${dump} COMMIT`);
  connection.close();
  putBack(copy, db);
  expect((await confirmDatabase({ db })).restored).toBeUndefined();
  putBack(copy, db);
  expect((await confirmDatabase({ db })).tokens).toContain("editor");
});
