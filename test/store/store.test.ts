// What every database must do.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ask, open, step, workflow } from "stepwell";
import { expect, onTestFinished, test } from "vitest";
import { SqliteDriver } from "../../src/store/sqlite/driver.js";
import { Store } from "../../src/store/store.js";
import { newDb, newEngine, onPostgres } from "../support/engines.js";
import { freePort, query } from "../support/postgres.mjs";

async function newStore(db, options) {
  const store = await Store.open(db ?? (await newDb()), options);
  onTestFinished(() => store.close());
  return store;
}

function create(store, id, more = {}) {
  const run = { id, workflow: "w", queue: "w", parentId: null, rootId: id, depth: 0, inputHash: "", context: "{}" };
  const state = { status: "queued", session: null, turn: null, worker: null, wakeAt: 1, createdAt: 1, updatedAt: 1 };
  const rest = {
    awaitsSignal: 0,
    version: null,
    versionOf: null,
    title: null,
    batch: null,
    priority: 0,
    lane: "",
    result: null,
    tokens: 0,
    cost: 0,
  };
  return store.write({ runId: id, after: 0, entries: ["start"], create: { ...run, ...state, ...rest, ...more } });
}

const texts = (store, id) => store.entries(id, 0, 10_000);

test("writes that arrive together share a commit, and one that is fenced off spoils no other", async () => {
  let commits = 0;
  const store = await newStore(undefined, { faultPoint: (point) => point === "after-commit" && commits++ });
  const ids = Array.from({ length: 50 }, (_, n) => `r${n}`);
  await Promise.all(ids.map((id) => create(store, id)));
  expect(commits).toBe(1);

  await store.amend((amendment) => amendment.append("r7", "outsider"));
  const landed = await Promise.all(ids.map((runId) => store.write({ runId, after: 1, entries: ["a", "b"] })));
  expect(ids.filter((_, n) => !landed[n])).toEqual(["r7"]);
  expect([await texts(store, "r7"), await texts(store, "r8")]).toEqual([
    ["start", "outsider"],
    ["start", "a", "b"],
  ]);
});

test("a write that is fenced off leaves none of its effects", async () => {
  const store = await newStore();
  await create(store, "r");
  const release = { status: "completed", wakeAt: null, result: "x", at: 2 };
  expect(await store.write({ runId: "r", after: 0, entries: ["late"], release, chunks: [["h", "d"]] })).toBe(false);
  expect([(await store.run("r")).status, await store.chunks(["h"])]).toEqual(["queued", []]);
});

test("a very large write lands whole", async () => {
  const store = await newStore();
  await create(store, "r");
  await store.write({ runId: "r", after: 1, entries: Array.from({ length: 30_000 }, (_, n) => String(n)) });
  expect(await store.entries("r", 30_000, 10)).toEqual(["29999"]);
});

test("entries come back in order and by the page, whatever their size", async () => {
  const store = await newStore();
  await create(store, "r");
  const entries = ["é", "x".repeat(50_000), "last"];
  await store.write({ runId: "r", after: 1, entries });
  const pages = await Promise.all([0, 2, 4].map((after) => store.entries("r", after, 2)));
  expect(pages).toEqual([["start", "é"], entries.slice(1), []]);
});

test("many who read families at once each get their own run, with what is unfinished below it", async () => {
  const store = await newStore();
  await create(store, "top", { status: "completed" });
  await create(store, "done", { parentId: "top", status: "completed" });
  await create(store, "below", { parentId: "done" });
  await create(store, "alone");
  const expected = { top: ["below", "top"], done: ["below", "done"], alone: ["alone"], absent: [] };
  const asked = Array(50).fill(Object.keys(expected)).flat();
  const families = await Promise.all(asked.map((id) => store.family(id)));
  expect(families.map((rows) => rows.map(({ id }) => id).sort())).toEqual(asked.map((id) => expected[id]));
  expect(families.at(-2)).toEqual([await store.run("alone")]);
});

test("each due run is claimed by one worker, within its queues", async () => {
  const db = await newDb();
  const stores = [await newStore(db), await newStore(db), await newStore(db)];
  const ids = Array.from({ length: 30 }, (_, n) => `r${n}`);
  await Promise.all(ids.map((id) => create(stores[0], id)));
  await create(stores[0], "later", { status: "waiting", wakeAt: 99 });
  await create(stores[0], "other", { queue: "other" });
  const claims = await Promise.all(
    stores.map((store, n) =>
      store.queues.claim({ worker: `w${n}`, queues: ["w"] }, { queue: "w", priority: 0, lane: "" }, 12, 5),
    ),
  );
  expect(
    claims
      .flat()
      .map(({ id }) => id)
      .sort(),
  ).toEqual(ids.sort());
  expect(await stores[0].queues.heads({ worker: "w0", queues: ["w"] })).toEqual([
    { queue: "w", dueAt: 99, priority: null, lane: null },
  ]);
});

test("a lease ends by the database's clock, and cannot be renewed afterwards", async () => {
  const store = await newStore();
  await store.leases.join("live", "h", 1, 60_000);
  await store.leases.join("late", "h", 2, -1000);
  await create(store, "r", { worker: "late", wakeAt: null });
  for (const id of ["live", "late"]) await store.leases.endIfExpired(id);
  expect([await store.leases.renew("live", 1), await store.leases.renew("late", 1)]).toEqual([true, false]);
  expect(await store.leases.orphans()).toEqual([{ id: "r", worker: "late" }]);
});

test("stores that open an empty database together all get its tables", async () => {
  const db = await newDb();
  const stores = await Promise.all([1, 2, 3, 4].map(() => newStore(db)));
  expect(await Promise.all(stores.map((store, n) => create(store, `r${n}`)))).toEqual([true, true, true, true]);
});

test("a database from a newer version is refused, untouched", async () => {
  const db = await newDb();
  await (await Store.open(db)).close();
  const sql = "UPDATE stepwell_schema SET version = 999";
  if (onPostgres) await query(db, sql);
  else {
    const driver = new SqliteDriver(db);
    await driver.all(sql);
    await driver.close();
  }
  const state = async () =>
    onPostgres ? query(db, "SELECT * FROM stepwell_schema") : readFileSync(db).toString("base64");
  const before = await state();
  await expect(Store.open(db)).rejects.toMatchObject({ code: "newer_database" });
  expect(await state()).toEqual(before);
});

test("what is not a database is refused with the cause, and without the password", async () => {
  if (onPostgres) {
    const refusal = await open({ db: `postgres://me:hunter2@127.0.0.1:${await freePort()}/db` }).catch(
      (error) => error,
    );
    expect(refusal.message).toMatch(/^postgres:\/\/me@127.*Check that PostgreSQL is running/);
    return;
  }
  const db = await newDb();
  writeFileSync(db, "Dear diary, ".repeat(100));
  await expect(open({ db })).rejects.toThrow("not a SQLite database");
  expect(readFileSync(db, "utf8")).toBe("Dear diary, ".repeat(100));
  await expect(open({ db: dirname(db) })).rejects.toMatchObject({ code: "bad_database" });
  await expect(open({ db: "mysql://127.0.0.1/db" })).rejects.toThrow("not mysql://");
});

test("a look-up with a NUL in it finds nothing", async () => {
  const engine = await newEngine();
  await engine.run(
    workflow("w", () => ask("Go?")),
    undefined,
    { id: "a" },
  );
  for (const lookUp of [engine.get("a\0"), engine.cancel("a\0"), engine.review("a\0"), engine.resolve("run", "\0")].map(
    (one) => one.catch((error) => error),
  ))
    expect((await lookUp).code).toBe("not_found");
  expect(await engine.list({ workflow: "w\0" })).toEqual([]);
});

test.skipIf(onPostgres)(
  "SQLite syncs each commit through the drive's cache, which macOS must be asked for",
  async () => {
    const driver = new SqliteDriver(await newDb());
    onTestFinished(() => driver.close());
    await driver.prepare();
    const settings = [...(await driver.all("PRAGMA synchronous")), ...(await driver.all("PRAGMA fullfsync"))];
    expect(settings).toEqual([{ synchronous: 2 }, { fullfsync: 1 }]);
  },
);

test("prune takes whole finished trees and their values, and leaves what others use", async () => {
  const shared = "shared words ".repeat(500);
  const child = workflow("child", (text) => step("echo", () => [text, text.repeat(300), shared]));
  const parent = workflow("parent", async ({ text, wait, fail }) => {
    const result = await child(text);
    if (wait) await ask("Go?");
    if (fail) throw new Error("no");
    return result;
  });
  const db = await newDb();
  const engine = await newEngine({ db });
  const old = await engine.run(parent, { text: "TOP-SECRET" });
  const failed = await engine.run(parent, { text: "f", fail: true });
  const waiting = await engine.run(parent, { text: "w", wait: true });

  await engine.documents.put("pins", failed.id, {});
  expect(await engine.prune({ olderThanMs: 0, dryRun: true })).toHaveLength(2);
  await engine.documents.delete("pins", failed.id);
  expect(await engine.prune({ olderThanMs: 3_600_000 })).toEqual([]);
  expect(await engine.prune({ olderThanMs: 0, dryRun: true })).toHaveLength(4);
  expect(await engine.prune({ olderThanMs: 0, statuses: ["completed"] })).toContain(old.id);
  expect((await engine.list({ parentId: null })).map(({ id }) => id).sort()).toEqual([failed.id, waiting.id].sort());
  expect(await engine.list()).toHaveLength(4);
  expect((await engine.get(waiting.id)).steps[0].output[2]).toBe(shared);
  const stored = onPostgres
    ? JSON.stringify(await query(db, "SELECT data FROM stepwell_chunks UNION ALL SELECT data FROM stepwell_journal"))
    : readdirSync(dirname(db))
        .map((name) => readFileSync(join(dirname(db), name), "latin1"))
        .join();
  expect([stored.includes("shared words"), stored.includes("TOP-SECRET")]).toEqual([true, false]);
  await expect(engine.prune({ olderThanMs: 0, statuses: ["waiting"] })).rejects.toMatchObject({ code: "bad_usage" });
});
