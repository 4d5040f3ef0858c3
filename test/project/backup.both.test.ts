import {
  closeSync,
  copyFileSync,
  existsSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import {
  agent,
  ask,
  backupDatabase,
  confirmDatabase,
  copyDatabase,
  createCapability,
  restoreDatabase,
  step,
  verifyCapability,
  waitFor,
  workflow,
} from "stepwell";
import { createToken, revokeToken } from "stepwell/server";
import { describe, expect, test } from "vitest";
import { Identity } from "../../src/nodes/process/identity.js";
import { signRequest } from "../../src/nodes/protocol.js";
import { enrolNode, inviteNode } from "../../src/nodes/registry.js";
import { allTables } from "../../src/project/backup/tables.js";
import { sqliteBinding } from "../../src/store/sqlite/binding.js";
import { Store } from "../../src/store/store.js";
import { stepwell } from "../cli/support.js";
import { signingSettings } from "../door/support.js";
import { newServer } from "../server/support.js";
import { latch, newDb, newEngine, onPostgres } from "../support/engines.js";
import { tempDir } from "../support/files.js";
import { cli } from "../support/processes.js";

const newFile = (name = "backup.db") => join(tempDir(), name);

/** Opens an engine for the length of some work. */
async function using(db, work, config = {}) {
  const engine = await newEngine({ db, ...config });
  return Promise.resolve(work(engine)).finally(() => engine.close());
}

async function sql(db, text) {
  const store = await Store.open(db);
  return store.transaction((one) => one.all(text)).finally(() => store.close());
}

/** Changes a file behind Stepwell's back. */
function tamper(file, text) {
  const connection = new (sqliteBinding())(file);
  connection.exec(text);
  connection.close();
}

/** A run that pays once after its signal, by itself, in a child that is waiting, and in one that has yet to start. */
function shop() {
  const paid = [];
  const pay = (who) =>
    step("pay", ({ idempotencyKey }) => void paid.push([who, idempotencyKey]), { input: who, once: true });
  const early = workflow("early", () => waitFor("go").then(() => pay("early")));
  const late = workflow("late", () => pay("late"));
  const order = workflow("order", async () => {
    await early(null, { id: "early" });
    await pay("own");
    await late(null);
  });
  const go = async (engine) => {
    await engine.signal("early", "go");
    return engine.wait("order");
  };
  return { paid, order, go, config: { workflows: [order] } };
}

const long = "é🙂\0".repeat(30_000);
const terms = { title: () => "A title", tags: () => ({ team: "a" }), rateLimit: { limit: 100, perMs: 3_600_000 } };
const reviewed = workflow("reviewed", terms, async () => {
  const text = await step("text", () => long);
  return { text, answer: await ask("Good?", { input: text.length, assignee: "ann" }) };
});

describe("a backup", () => {
  test("has every table and column of the database, so that none can be forgotten", async () => {
    const columns = await sql(
      await newDb(),
      onPostgres
        ? "SELECT table_name || '.' || column_name AS name FROM information_schema.columns WHERE table_schema = current_schema()"
        : "SELECT t.name || '.' || c.name AS name FROM sqlite_master t, pragma_table_xinfo(t.name) c WHERE t.type = 'table'",
    );
    const tables = await allTables();
    const known = tables.flatMap(({ name, columns }) => columns.map((column) => `${name}.${column}`));
    const own = /^stepwell_(schema|identity)\./;
    expect(known.sort()).toEqual(columns.flatMap(({ name }) => (own.test(name) ? [] : name)).sort());
  });

  test("comes back whole in either kind of database, with its reviews open", async () => {
    const [db, file] = [await newDb(), newFile()];
    const before = await using(db, async (engine) => engine.get((await engine.run(reviewed, null, { id: "r" })).id));
    const made = await backupDatabase(file, { db });
    expect([made.runs, made.bytes, readdirSync(join(file, ".."))]).toEqual([1, statSync(file).size, ["backup.db"]]);
    if (process.platform !== "win32") expect(statSync(file).mode & 0o077).toBe(0);
    const bytes = readFileSync(file);
    for (const target of [await newDb(), newFile("runs.db")]) {
      expect(await restoreDatabase(file, { db: target })).toMatchObject({ tables: made.tables, backupAt: made.at });
      const carryOn = async (engine) => {
        expect(await engine.get("r")).toEqual(before);
        expect(await engine.list({ tags: { team: "a" } })).toHaveLength(1);
        const [review] = await engine.reviews({ assignee: "ann" });
        await engine.answer(review.id, { action: "approve" }, { by: "ann" });
        return engine.wait("r");
      };
      expect((await using(target, carryOn, { workflows: [reviewed] })).output.text === long).toBe(true);
    }
    expect(readFileSync(file).equals(bytes)).toBe(true);
  });

  test("is of one moment while a worker writes, and its runs go on from there", async () => {
    const [db, file] = [await newDb(), newFile()];
    let isOver = false;
    const underWay = latch();
    const counter = workflow("counter", async () => {
      for (let count = 0; ; count++) {
        if (count === 40) underWay.open();
        if (await step("count", () => isOver, { input: `${count}`.padEnd(5000, "x") })) return count;
      }
    });
    const engine = await newEngine({ db });
    const ids = ["a", "b", "c", "d", "e", "f", "g", "h"];
    for (const id of ids) await engine.start(counter, null, { id });
    await underWay;
    await backupDatabase(file, { db });
    isOver = true;
    const target = await newDb();
    await restoreDatabase(file, { db: target });
    const ends = (one) => Promise.all(ids.map(async (id) => (await one.wait(id, { until: "end" })).status));
    expect(await using(target, ends, { workflows: [counter] })).toEqual(ids.map(() => "completed"));
  });

  test("replaces no file unasked, and never the database", async () => {
    const [db, file] = [await newDb(), newFile()];
    await using(db, () => {});
    writeFileSync(file, "mine");
    await expect(backupDatabase(file, { db })).rejects.toThrow("add --force");
    expect(readFileSync(file, "utf8")).toBe("mine");
    expect((await backupDatabase(file, { db, force: true })).runs).toBe(0);
    if (!onPostgres) await expect(backupDatabase(db, { db, force: true })).rejects.toThrow("the database itself");
  });

  test("can be downloaded by an admin alone", async () => {
    const { engine, client, clientOf, tokenFor } = await newServer();
    await engine.run(reviewed);
    await expect(clientOf(await tokenFor("review")).backup()).rejects.toMatchObject({ code: "forbidden" });
    const file = newFile();
    writeFileSync(file, Buffer.from(await new Response(await client.backup()).arrayBuffer()));
    expect((await restoreDatabase(file, { db: await newDb() })).runs).toBe(1);
  });
});

describe("a restore", () => {
  const idsIn = (db) => using(db, async (engine) => (await engine.list()).map(({ id }) => id), { work: false });

  async function backedUp() {
    const [db, file] = [await newDb(), newFile()];
    await using(db, (engine) => engine.run(reviewed, null, { id: "old" }));
    await backupDatabase(file, { db });
    await using(db, (engine) => engine.run(reviewed, null, { id: "new" }));
    return { db, file };
  }

  test("replaces a database only when forced and with no worker, and keeps what was there", async () => {
    const { db, file } = await backedUp();
    const cwd = tempDir({ "package.json": "{}" });
    const restore = (...flags) => stepwell(["db", "restore", file, "--db", db, "--json", ...flags], { cwd });
    expect((await restore()).json.error.message).toMatch(/holds 2 runs.*--force/);
    await using(db, async () =>
      expect((await restore("--force")).json.error.message).toContain(`process ${process.pid}`),
    );
    expect(await idsIn(db)).toEqual(["new", "old"]);
    const { replaced } = (await restore("--force")).json;
    expect(await idsIn(db)).toEqual(["old"]);
    expect((await restoreDatabase(replaced, { db: await newDb() })).runs).toBe(2);
  });

  test.each([
    ["cut short", (file) => writeFileSync(file, readFileSync(file).subarray(0, 50_000)), "is damaged"],
    ["changed", (file) => tamper(file, "UPDATE stepwell_runs SET cost = 1"), "stepwell_runs have another hash"],
    [
      "missing rows",
      (file) => tamper(file, "DELETE FROM stepwell_journal WHERE seq > 2"),
      "stepwell_journal has 2 rows",
    ],
    ["of a newer release", (file) => tamper(file, "UPDATE stepwell_schema SET version = 99"), "a newer Stepwell"],
    ["empty", (file) => writeFileSync(file, ""), "is not a backup"],
    ["a dump", (file) => writeFileSync(file, "-- PostgreSQL database dump\n".repeat(50)), "is not a backup"],
  ])("from a file that is %s is refused, and changes nothing", async (_, spoil, message) => {
    const { db, file } = await backedUp();
    spoil(file);
    const cwd = tempDir({ "package.json": "{}" });
    const result = await stepwell(["db", "restore", file, "--db", db, "--force"], { cwd });
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
    expect(await idsIn(db)).toEqual(["new", "old"]);
    const beside = onPostgres ? join(cwd, ".stepwell") : join(db, "..");
    expect(existsSync(beside) ? readdirSync(beside).filter((name) => name.includes("replaced")) : []).toEqual([]);
  });

  test.skipIf(onPostgres)("moves a damaged database aside when forced", async () => {
    const { file } = await backedUp();
    const db = newFile("runs.db");
    writeFileSync(db, "Not a database any more. ".repeat(100));
    await expect(restoreDatabase(file, { db })).rejects.toThrow(/cannot be read as a database.*--force/);
    const { replaced } = await restoreDatabase(file, { db, force: true });
    expect([await idsIn(db), readFileSync(replaced, "utf8").slice(0, 5)]).toEqual([["old"], "Not a"]);
  });

  test("takes a SQLite file of the first release, and leaves it as it is", async () => {
    const file = newFile();
    tamper(
      file,
      readFileSync(new URL("../release/stored/0.1.0/sqlite/dump.sql", import.meta.url), "utf8")
        .replace(/^/, "BEGIN;")
        .concat("COMMIT"),
    );
    const before = newFile();
    copyFileSync(file, before);
    expect((await restoreDatabase(file, { db: await newDb() })).runs).toBeGreaterThan(8);
    expect(readFileSync(file).equals(readFileSync(before))).toBe(true);
  });
});

describe("after a restore", () => {
  async function restored(db, since = async () => {}) {
    const [file, target] = [newFile(), await newDb()];
    await backupDatabase(file, { db });
    await since();
    await restoreDatabase(file, { db: target });
    return target;
  }

  test("unfinished runs and their children ask before each once step, confirmed or not, and new runs do not", async () => {
    const { paid, order, go, config } = shop();
    const db = await newDb();
    await using(db, (engine) => engine.run(order, null, { id: "order" }));
    const target = await restored(db, () => using(db, go, config));
    const before = paid.splice(0);
    await confirmDatabase({ db: target });
    const engine = await newEngine({ db: target, ...config });
    let run = await go(engine);
    for (const action of ["skip", "skip", "run"]) {
      expect(paid).toEqual([]);
      expect(run.reviews).toMatchObject([{ kind: "once", prompt: expect.stringContaining("database was restored") }]);
      await engine.answer(run.reviews[0].id, { action });
      run = await engine.wait("order");
    }
    expect([run.status, paid]).toEqual(["completed", [before[2]]]);
    const fresh = workflow("fresh", () => step("pay", () => "paid", { input: 1, once: true }));
    expect((await engine.run(fresh)).output).toBe("paid");
  });

  test("a person's word from before the backup does not let a once step run again", async () => {
    let [runs, isBroken] = [0, true];
    const body = () => (++runs && isBroken ? Promise.reject(new Error("Declined.")) : "paid");
    const flow = workflow("flow", () => step("pay", body, { input: 1, once: true }));
    const db = await newDb();
    await using(db, (engine) => engine.run(flow, null, { id: "r" }));
    isBroken = false;
    const first = await restored(db);
    const follow = async (engine) => {
      for await (const { type } of engine.follow("r")) expect(type).not.toBe("workflow_resumed");
      await engine.resume("r");
    };
    await using(first, follow, { work: false });
    const { reviews } = await using(first, (engine) => engine.wait("r"), { workflows: [flow] });
    await using(first, (engine) => engine.answer(reviews[0].id, { action: "run" }), { work: false });
    const again = await using(await restored(first), (engine) => engine.wait("r"), { workflows: [flow] });
    expect([again.reviews.map(({ kind }) => kind), runs]).toEqual([["once"], 1]);
  });

  test("tokens and nodes are off until it is confirmed, and can be revoked meanwhile", async () => {
    const db = await newDb();
    const { settings } = signingSettings();
    const issue = async (engine) => {
      const { token } = await inviteNode(engine, "edge");
      const { signer } = Identity.forToken(tempDir(), token);
      await enrolNode(engine, token, signer.publicKey);
      const [ann, bo] = [
        await createToken(engine, { name: "ann", roles: ["admin"] }),
        await createToken(engine, { name: "bo", roles: ["read"] }),
      ];
      return { signer, ann, bo, grant: (await createCapability(engine, { scopes: ["tool:*"], name: "job" })).token };
    };
    const { signer, ann, bo, grant } = await using(db, issue, settings);
    const target = await restored(db);
    const { engine, call, client, clientOf, tokenFor } = await newServer({ db: target, ...settings, work: false });
    const take = { session: "one", started_at: 1, lease_ms: 60_000, slots: 1, wait: false, tools: [], running: [] };
    const knock = async () =>
      (await call("POST", "/v1/nodes/take", take, { authorization: signRequest(signer, "take", "edge", take) })).status;
    const command = async (...args) => (await stepwell([...args, "--db", target], { cwd: tempDir() })).stdout;

    await expect(clientOf(ann).confirmDatabase()).rejects.toThrow("stepwell db confirm");
    await expect(verifyCapability(engine, grant)).rejects.toThrow("stepwell db confirm");
    expect(await knock()).toBe(503);
    expect((await clientOf(await tokenFor("read")).me()).name).toBe("read");
    expect(await command("doctor")).toMatch(/! database +The database went back in time.*db confirm/);
    expect((await command("token", "--list")).match(/off until db confirm/g)).toHaveLength(4);

    await revokeToken(engine, "bo");
    expect(await client.confirmDatabase()).toMatchObject({
      was_restored: true,
      tokens: ["ann", "job"],
      nodes: ["edge"],
    });
    expect([(await clientOf(ann).me()).name, await knock()]).toEqual(["ann", 200]);
    expect((await verifyCapability(engine, grant)).scopes).toEqual(["tool:*"]);
    await expect(clientOf(bo).me()).rejects.toThrow("revoked");
    expect(await command("doctor")).not.toContain("back in time");
    expect(await command("db", "confirm")).toContain("nothing to confirm");
  });
});

describe.skipIf(!onPostgres)("a copy to PostgreSQL", () => {
  test("has the waiting runs and the tokens, which go on as if nothing had happened", async () => {
    const { paid, order, go, config } = shop();
    const [db, url] = [newFile("runs.db"), await newDb()];
    const chat = workflow("chat", () =>
      agent("reply", { prompt: "Tides rise twice a day.", model: "offline", thread: 1 }),
    );
    const token = await using(db, async (engine) => {
      await Promise.all([engine.run(order, null, { id: "order" }), engine.run(reviewed), engine.run(chat)]);
      await expect(copyDatabase(url, { db })).rejects.toThrow("is being worked on");
      return createToken(engine, { name: "ann", roles: ["read"] });
    });
    expect(await copyDatabase(url, { db })).toMatchObject({ runs: 4 });
    await expect(copyDatabase(url, { db })).rejects.toThrow("is not empty");
    const doctor = async (one) => (await stepwell(["doctor", "--db", one], { cwd: tempDir() })).stdout;
    expect(await doctor(db)).toContain("was copied to postgres://");
    expect(await doctor(url)).not.toContain("! database");
    const { engine, clientOf } = await newServer({ db: url, ...config });
    expect((await clientOf(token).me()).name).toBe("ann");
    expect([(await go(engine)).status, paid.length]).toEqual(["completed", 3]);
  });

  async function copied() {
    const made = { ...shop(), db: newFile("runs.db"), url: await newDb() };
    await using(made.db, (engine) => engine.run(made.order, null, { id: "order" }));
    await copyDatabase(made.url, { db: made.db });
    await using(made.url, made.go, made.config);
    expect(made.paid).toHaveLength(3);
    return made;
  }

  /** Gives the number of `once` steps that asked. */
  async function skipAll(engine) {
    for (let asked = 0; ; asked++) {
      await engine.wait("order");
      const [review] = await engine.reviews();
      if (!review) return asked;
      await engine.answer(review.id, { action: "skip" }, { by: "ann" });
    }
  }

  test("ends all work on the file, which can still be read", async () => {
    const { db, paid, go, config } = await copied();
    const refusal = await using(db, go, config).catch((error) => error);
    expect(paid).toHaveLength(3);
    expect(refusal.message).toMatch(/was copied to postgres:.*stepwell db confirm/);
    expect((await using(db, (engine) => engine.get("order"), { work: false })).status).toBe("waiting");
  });

  test.each(["going back to the file", "a second copy"])("is not repeated unasked after %s", async (way) => {
    const { db, url, paid, go, config } = await copied();
    const isBack = way === "going back to the file";
    await (isBack ? confirmDatabase({ db }) : copyDatabase(url, { db, force: true }));
    const asked = await using(isBack ? db : url, (engine) => go(engine).then(() => skipAll(engine)), config);
    expect([paid.length, asked]).toEqual([3, 3]);
  });

  test("leaves no work to a worker that was taken for dead and comes back", async () => {
    const { paid, order, config } = shop();
    const [db, url, refused] = [newFile("runs.db"), await newDb(), latch()];
    const engine = await newEngine({ db, ...config, leaseMs: 1000, onError: refused.open });
    await engine.run(order, null, { id: "order" });
    // Its next renewal would bring it back, so the copy may need another try.
    await expect
      .poll(
        async () => {
          await sql(db, "UPDATE stepwell_workers SET expires_at = 0");
          return copyDatabase(url, { db }).catch(() => undefined);
        },
        { timeout: 60_000 },
      )
      .toBeDefined();
    await engine.signal("early", "go");
    await Promise.race([refused, engine.wait("order", { until: "end" }).catch(() => {})]);
    expect(paid).toEqual([]);
    expect((await refused).message).toContain("was copied to");
  });

  test("that is refused leaves the file in use", async () => {
    const { paid, order, go, config } = shop();
    const [db, url] = [newFile("runs.db"), await newDb()];
    await using(db, (engine) => engine.run(order, null, { id: "order" }));
    await using(url, (engine) => engine.run(reviewed));
    await expect(copyDatabase(url, { db })).rejects.toThrow("is not empty");
    expect([(await using(db, go, config)).status, paid.length]).toEqual(["completed", 3]);
  });

  test("has the jobs of a workspace that was moved since they began, and so has its backup in SQLite again", async () => {
    const home = tempDir({
      "old/stages/01_sum/CONTEXT.md": "Sum up: tides rise twice a day.",
      "old/stages/02_cut/CONTEXT.md": "Shorten the summary.",
    });
    let cwd = join(home, "old");
    const json = async (...args) => {
      const result = await stepwell([...args, "--model", "offline", "--json"], { cwd });
      expect(result.json, result.stdout + result.stderr).not.toHaveProperty("error");
      return result.json;
    };
    await json("next");
    await json("next", "--job", "ann");
    renameSync(cwd, join(home, "new"));
    cwd = join(home, "new");
    const jobs = async (...db) => [await json("status", ...db), await json("jobs", ...db)];
    const [current, [named]] = await jobs();
    expect([current.run_id, named.stage]).toEqual([expect.any(String), "01_sum"]);
    const [url, file] = [await newDb(), newFile()];
    await json("db", "copy", url);
    expect(await jobs("--db", url)).toEqual([current, [named]]);
    await json("next", "--job", "ann", "--db", url);
    await json("db", "backup", file, "--db", url);
    await json("db", "restore", file, "--force");
    expect(await jobs()).toEqual([current, [{ ...named, stage: "02_cut" }]]);
  });
});

test.skipIf(process.platform !== "linux")("a backup into a folder that cannot be made is refused", async () => {
  const db = await newDb();
  await newEngine({ db, work: false });
  const [cwd, deleted] = [tempDir({ taken: "A file" }), tempDir()];
  // A folder that is deleted while it is open is still there by this path, and takes no new folder.
  const handle = openSync(deleted, "r");
  rmdirSync(deleted);
  try {
    for (const folder of [`/proc/${process.pid}/fd/${handle}`, join(cwd, "taken")]) {
      const { code, stderr } = await cli(["db", "backup", `${folder}/new/monday.db`, "--db", db], { cwd });
      expect([code, stderr]).toEqual([2, expect.stringMatching(/monday.db cannot be written/)]);
    }
  } finally {
    closeSync(handle);
  }
});
