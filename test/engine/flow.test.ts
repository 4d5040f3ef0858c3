// Who goes next: limits, turns, priorities and delayed starts.
import { ask, sleep, step, waitFor, workflow } from "stepwell";
import { testEngine } from "stepwell/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { Store } from "../../src/store/store.js";
import { latch, newDb, newEngine } from "../support/engines.js";

const range = (count) => Array.from({ length: count }, (_, n) => n);
const ended = (engine, runs) => Promise.all(runs.map(({ id }) => engine.wait(id, { until: "end" })));
const statuses = (engine, runs) => Promise.all(runs.map(async ({ id }) => (await engine.peek(id)).status));
const byCustomer = ({ customer }) => customer;

/** Queues runs while no worker is up, each a millisecond after the last. */
async function queued(db, starts) {
  let time = Date.now() - 60_000;
  const engine = await newEngine({ db, work: false, clock: () => ++time });
  const runs = [];
  for (const [wf, input, options] of starts) runs.push(await engine.start(wf, input, options));
  return runs;
}

/** Workflows that note the order in which their runs begin. */
function noting() {
  const order = [];
  const make = (name, options = {}) =>
    workflow(name, options, (input) => step("note", () => void order.push(input.label), { input }));
  return { order, make };
}

/** Bodies that note how many of one customer are at work at once. Each stays until `together` of its customer are. */
function crowd(together) {
  const [atWork, most, gates] = [{}, {}, {}];
  const body = async ({ input: { customer } }) => {
    atWork[customer] = (atWork[customer] ?? 0) + 1;
    most[customer] = Math.max(most[customer] ?? 0, atWork[customer]);
    gates[customer] ??= latch();
    if (atWork[customer] >= together) gates[customer].open();
    await gates[customer];
    await new Promise(setImmediate);
    atWork[customer]--;
  };
  return { most, body };
}

test("a limit for each key holds across workers, and is used in full", async () => {
  const [{ most, body }, db] = [crowd(2), await newDb()];
  const wf = workflow("sync", { concurrency: { limit: 2, key: byCustomer } }, (input) => step("call", body, { input }));
  const workers = await Promise.all(range(3).map(() => newEngine({ db, workflows: [wf] })));
  const runs = await Promise.all(range(60).map((n) => workers[n % 3].start(wf, { customer: "abcd"[n % 4], n })));
  expect(new Set((await ended(workers[0], runs)).map(({ status }) => status))).toEqual(new Set(["completed"]));
  expect(most).toEqual({ a: 2, b: 2, c: 2, d: 2 });
});

test("a run that waits holds no slot, and needs one again to go on", async () => {
  const [begun, held] = [latch(), latch()];
  const wf = workflow("one", { concurrency: { limit: 1 } }, (isSlow) =>
    isSlow ? step("slow", () => begun.open() ?? held) : ask("Go?"),
  );
  const engine = await newEngine();
  const asking = await engine.run(wf, false);
  const slow = await engine.start(wf, true);
  await begun;
  await engine.answer(asking.reviews[0].id, { action: "approve" });
  // A run that is queued later has been claimed and has ended, so the worker has looked.
  await engine.run(workflow("other", { concurrency: { limit: 1 } }, () => 1));
  expect(await statuses(engine, [asking, slow])).toEqual(["queued", "running"]);
  held.open();
  expect(await ended(engine, [asking, slow])).toMatchObject([{ status: "completed" }, { status: "completed" }]);
});

test("a child keeps its own limit, also on a worker that has yet to learn of it", async () => {
  const [{ most, body }, db] = [crowd(1), await newDb()];
  const child = workflow("call", { concurrency: { limit: 1 } }, async (n) => {
    await waitFor("go");
    await step("call", body, { input: { customer: "all", n } });
  });
  const parent = workflow("many", () => Promise.all(range(6).map((n) => child(n))));
  const first = await newEngine({ db });
  const run = await first.run(parent);
  await first.close();
  const sender = await newEngine({ db, work: false });
  for (const { id } of await sender.list({ parentId: run.id })) await sender.signal(id, "go");
  expect(await ended(await newEngine({ db, workflows: [parent] }), [run])).toMatchObject([{ status: "completed" }]);
  expect(most).toEqual({ all: 1 });
});

test("a child that an edit gives another key waits for a slot of that key", async () => {
  const [held, begun, order] = [latch(), latch(), []];
  onTestFinished(held.open);
  const call = workflow("call", { concurrency: { limit: 1, key: byCustomer } }, (input) =>
    input.isSlow
      ? step("slow", () => begun.open() ?? held)
      : step("note", () => void order.push(input.customer), { input }),
  );
  const parent = workflow("parent", async () => call({ customer: await step("who", () => "a") }));
  const engine = await newEngine();
  const run = await engine.run(parent);
  await engine.start(call, { customer: "b", isSlow: true });
  await begun;
  const [child] = await engine.list({ parentId: run.id });
  await engine.edit(run.id, "who", "b");
  // Two runs of the child's first key have had their turns since it was woken.
  await vi.waitUntil(async () => order.length > 1 || (await engine.peek(child.id)).status !== "completed", 60_000);
  for (const _ of range(2)) await engine.run(call, { customer: "a" });
  expect(order).toEqual([..."aaa"]);
  held.open();
  await ended(engine, [run]);
  expect(order).toEqual([..."aaab"]);
});

test("a queued run that gets a signal keeps its place", async () => {
  const [{ order, make }, db] = [noting(), await newDb()];
  const wf = make("one", { concurrency: { limit: 1 } });
  const runs = await queued(
    db,
    [..."abc"].map((label) => [wf, { label }]),
  );
  await (await newEngine({ db, work: false })).signal(runs[0].id, "word");
  await ended(await newEngine({ db, workflows: [wf] }), runs);
  expect(order).toEqual([..."abc"]);
});

test("a run that has begun goes on behind hundreds of keys that all wait for one rate", async () => {
  const limits = { concurrency: { limit: 2, key: byCustomer }, rateLimit: { limit: 1, perMs: 3_600_000 } };
  const wf = workflow("sync", limits, () => waitFor("go"));
  const engine = await newEngine();
  const first = await engine.run(wf, { customer: "first" });
  await Promise.all(range(350).map((customer) => engine.start(wf, { customer })));
  await engine.signal(first.id, "go");
  expect((await engine.wait(first.id)).status).toBe("completed");
  expect(await engine.list({ status: "queued", limit: 400 })).toHaveLength(350);
});

test("a workflow with a limit of one may call itself", async () => {
  const down = workflow("down", { concurrency: { limit: 1 } }, async (n) => (n === 0 ? 0 : 1 + (await down(n - 1))));
  expect((await (await newEngine()).run(down, 3)).output).toBe(3);
});

test("a deploy that adds a limit, or takes it away, reaches the runs that are queued", async () => {
  for (const [before, after, together] of [
    [{}, { concurrency: { limit: 2, key: byCustomer } }, 2],
    [{ concurrency: { limit: 1 } }, {}, 8],
    [{ concurrency: { limit: 1, key: byCustomer } }, { concurrency: { limit: 3, key: byCustomer } }, 3],
  ]) {
    const [{ most, body }, db] = [crowd(together), await newDb()];
    const version = (options) => workflow("sync", options, (input) => step("call", body, { input }));
    const runs = await queued(
      db,
      range(16).map((n) => [version(before), { customer: "ab"[n % 2], n }]),
    );
    await ended(await newEngine({ db, workflows: [version(after)] }), runs);
    expect(most).toEqual({ a: together, b: together });
  }
});

test("no more runs begin in any period than the rate allows, for each key and across workers", async () => {
  const db = await newDb();
  let now = Date.now();
  const clock = () => now;
  const rateLimit = { limit: 2, perMs: 60_000, key: byCustomer };
  const wf = workflow("rated", { rateLimit }, () => waitFor("go"));
  const [one, other] = [
    await newEngine({ db, clock, workflows: [wf] }),
    await newEngine({ db, clock, workflows: [wf] }),
  ];
  const runs = [];
  const start = async (customer) => {
    now++;
    runs.push(await (runs.length % 2 ? one : other).start(wf, { customer }));
  };
  /** A customer of its own, whose run shows that the workers have looked. */
  const looked = () => one.run(wf, { customer: `look ${now}` });
  await start("a");
  await one.wait(runs[0].id);
  now += 30_000;
  for (const customer of "aaab") await start(customer);
  await Promise.all([one.wait(runs[1].id), one.wait(runs[4].id), looked()]);
  expect(await statuses(one, runs)).toEqual(["waiting", "waiting", "queued", "queued", "waiting"]);

  // A run that has begun goes on, whatever the rate.
  await one.signal(runs[0].id, "go");
  await ended(one, [runs[0]]);
  now += 30_000;
  await Promise.all([one.wait(runs[2].id), looked()]);
  expect(await statuses(one, runs.slice(2, 4))).toEqual(["waiting", "queued"]);
});

test("a rate limit goes by the database's clock, and the worker wakes when it lapses", async () => {
  const wf = workflow("rated", { rateLimit: { limit: 2, perMs: 200 } }, () => step("now", () => Date.now()));
  const engine = await newEngine();
  const before = Date.now();
  const runs = await ended(engine, await Promise.all(range(5).map(() => engine.start(wf))));
  expect(Math.max(...runs.map(({ output }) => output)) - before).toBeGreaterThanOrEqual(398);
});

test("workflows take turns, and so do the keys within one", async () => {
  const [{ order, make }, db] = [noting(), await newDb()];
  const [bulk, keyed] = [make("bulk"), make("keyed", { concurrency: { limit: 5, key: byCustomer } })];
  const runs = await queued(db, [
    ...range(6).map((n) => [bulk, { label: `bulk${n}` }]),
    ...[..."aaaabc"].map((customer) => [keyed, { customer, label: customer }]),
  ]);
  await ended(await newEngine({ db, workflows: [bulk, keyed], concurrency: 1 }), runs);
  const [even, odd] = [0, 1].map((rest) => order.filter((_, n) => n % 2 === rest));
  const [bulks, keys] = even[0] === "bulk0" ? [even, odd] : [odd, even];
  expect(bulks).toEqual(range(6).map((n) => `bulk${n}`));
  expect([keys.slice(0, 3).sort(), keys.slice(3)]).toEqual([[..."abc"], [..."aaa"]]);
});

test("a key is served behind hundreds of others that are at their limit", async () => {
  const [held, db] = [latch(), await newDb()];
  onTestFinished(held.open);
  const wf = workflow("sync", { concurrency: { limit: 1, key: byCustomer } }, ({ customer }) =>
    step("call", () => (customer === "new" ? "served" : held)),
  );
  const engine = await newEngine({ db, workflows: [wf], concurrency: 500 });
  await Promise.all(range(790).map((n) => engine.start(wf, { customer: n < 150 ? "big" : n % 320 })));
  expect((await engine.run(wf, { customer: "new" })).output).toBe("served");
});

test("a workflow with nothing at work can start a run on a full worker, unless concurrency is set", async () => {
  const held = latch();
  onTestFinished(held.open);
  const [bulk, urgent] = [workflow("bulk", () => step("slow", () => held)), workflow("urgent", () => "done")];
  const [free, capped] = [await newEngine(), await newEngine({ concurrency: 100 })];
  for (const engine of [free, capped]) await Promise.all(range(120).map(() => engine.start(bulk)));
  const waiting = await capped.start(urgent);
  expect((await free.run(urgent)).output).toBe("done");
  expect(await free.list({ status: "running", limit: 200 })).toHaveLength(100);
  expect(await statuses(capped, [waiting])).toEqual(["queued"]);
});

test("a higher priority goes first, across keys and workflows, and a child has its parent's", async () => {
  const [{ order, make }, db] = [noting(), await newDb()];
  const [plain, keyed] = [make("plain"), make("keyed", { concurrency: { limit: 1, key: byCustomer } })];
  const parent = workflow("parent", (input) => plain(input));
  const runs = await queued(db, [
    [plain, { label: "low" }, { priority: -1 }],
    [plain, { label: "usual" }],
    [keyed, { label: "two", customer: "a" }, { priority: 2 }],
    [keyed, { label: "nine", customer: "b" }, { priority: 9 }],
    [parent, { label: "five" }, { priority: 5 }],
  ]);
  await ended(await newEngine({ db, workflows: [plain, keyed, parent], concurrency: 1 }), runs);
  expect(order).toEqual(["nine", "five", "two", "usual", "low"]);
});

test("a high priority that is at its limit holds up no lower one", async () => {
  const held = latch();
  onTestFinished(held.open);
  const wf = workflow("sync", { concurrency: { limit: 1, key: byCustomer } }, ({ customer }) =>
    step("call", () => (customer === "a" ? held : "served")),
  );
  const engine = await newEngine();
  for (const priority of [3, 2, 1]) await engine.start(wf, { customer: "a" }, { priority });
  expect((await engine.run(wf, { customer: "b" })).output).toBe("served");
});

test("a delayed run begins at its time, whatever wakes it before, and after a restart", async () => {
  const engine = await testEngine({ now: Date.parse("2030-01-01T00:00Z") });
  onTestFinished(() => engine.close());
  const wf = workflow("later", async () => [await step("now", () => engine.now()), await waitFor("word")]);
  const at = Date.parse("2030-01-01T02:00Z");
  const runs = [];
  for (const given of [at, new Date(at), "2030-01-01T03:00+01:00", "2h"])
    runs.push(await engine.start(wf, null, { at: given }));
  for (const { id } of runs) await engine.signal(id, "word", "early");
  await engine.resume(runs[0].id);
  await engine.cancel(runs[1].id);
  await engine.resume(runs[1].id);
  await engine.restart();
  for (const { id } of runs) expect(await engine.peek(id)).toMatchObject({ status: "waiting", wakeAt: at });
  for (const { output } of await ended(engine, runs)) expect(output).toEqual([at, "early"]);
});

test("a delayed run that another has attached to is not begun by an answer for the whole tree", async () => {
  const db = await newDb();
  const [engine, at] = [await newEngine({ db }), Date.now() + 3_600_000];
  const later = workflow("later", () => 1);
  await engine.start(later, null, { id: "later", at });
  const parent = workflow("parent", () => later(null, { id: "later" }));
  const { id } = await engine.start(parent);
  await engine.wait(id, { until: "rest" });
  await engine.close();
  const store = await Store.open(db);
  onTestFinished(() => store.close());
  await store.amend((transaction) => transaction.wakeDescendants(id, Date.now()));
  expect(await store.run("later")).toMatchObject({ status: "waiting", wakeAt: at });
});

test("a delayed run is taken when its time comes, and one whose time is past at once", async () => {
  const [engine, at] = [await newEngine(), Date.now() + 150];
  const wf = workflow("later", () => step("now", () => Date.now()));
  await engine.signal((await engine.start(wf, null, { at, id: "soon" })).id, "early").catch(() => {});
  expect((await engine.wait("soon")).output).toBeGreaterThanOrEqual(at);
  expect((await engine.run(wf, null, { at: 0 })).status).toBe("completed");
});

test("timers that fall due all the time keep no queued run waiting", async () => {
  const engine = await newEngine();
  const ticking = workflow("ticking", { concurrency: { limit: 50 } }, async () => {
    for (;;) await sleep(1);
  });
  await Promise.all(range(5).map(() => engine.start(ticking)));
  expect((await engine.run(workflow("other", { concurrency: { limit: 1 } }, () => 1))).output).toBe(1);
});

test.each([
  [{ concurrency: 2 }, /concurrency: its options must be an object. It takes: limit, key/],
  [{ concurrency: { limit: 0 } }, /limit must be a whole number, 1 or more, not 0/],
  [{ concurrency: { limit: 1, key: "customer" } }, /key must be a function of the input/],
  [{ rateLimit: { limit: 1 } }, /perMs must be a whole number, 1 or more, not nothing/],
  [{ rateLimit: { limit: 1, perMs: 1, burst: 2 } }, /no option "burst"/],
])("the limits %j are refused", (options, message) => {
  expect(() => workflow("bad", options, () => 1)).toThrow(message);
});

test("a bad key, priority or time creates no run", async () => {
  const engine = await newEngine();
  const wf = workflow("keyed", { concurrency: { limit: 1, key: (input) => input.customer } }, () => 1);
  await expect(engine.start(wf, null)).rejects.toThrow(/concurrency.key: it threw: Cannot read/);
  await expect(engine.start(wf, { customer: {} })).rejects.toThrow(/must give text or a number, not object/);
  await expect(engine.start(wf, {}, { priority: 1.5 })).rejects.toThrow(/from -1000 to 1000, not 1.5/);
  await expect(engine.start(wf, {}, { at: "Monday" })).rejects.toThrow(/at must be how long from now/);
  expect(await engine.list()).toEqual([]);
});
