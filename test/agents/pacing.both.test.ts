import { once } from "node:events";
import { createServer } from "node:http";
import { agent, parallel, StepwellError, workflow } from "stepwell";
import { expect, onTestFinished, test, vi } from "vitest";
import { Documents } from "../../src/store/documents.js";
import { Store } from "../../src/store/store.js";
import { latch, newDb, newEngine } from "../support/engines.js";
import { tempDir } from "../support/files.js";
import { modelServer, TEST_KEY } from "../support/model-server.js";
import { BUILT, startNode } from "../support/processes.js";

const HOUR_MS = 3_600_000;
const LIMITED = { status: 429, headers: { "retry-after": "3600" } };

/** Each call's prompt is the workflow's name. Only a worker that has the workflow takes its runs. */
const fanOf = (name, options) =>
  workflow(name, (count) =>
    parallel(
      Array.from({ length: count }, (_, key) => () => agent("work", { key, prompt: name, ...options })),
      { limit: count },
    ),
  );

const WORKER = `
import { agent, open, parallel, workflow } from "${BUILT}";
const { name, count, ...settings } = JSON.parse(process.argv[2]);
const calls = Array.from({ length: count }, (_, key) => () => agent("work", { key, prompt: name }));
const engine = await open(settings);
console.log("ready");
await new Promise((resolve) => process.stdin.once("data", resolve));
const run = await engine.run(workflow(name, () => parallel(calls, { limit: count })), null, { until: "rest" });
console.log("rests", JSON.stringify({ status: run.status, wakeAt: run.wakeAt }));
`;

/** A process that makes `count` calls at once when it is told to go. */
async function startWorker(settings) {
  const cwd = tempDir({ "worker.mjs": WORKER });
  const worker = startNode(["worker.mjs", JSON.stringify(settings)], { cwd, input: null });
  await worker.until(/ready/);
  const go = () => {
    worker.child.stdin.write("go\n");
    const rested = worker.until(/rests (.*)\n/).then(([, json]) => JSON.parse(json));
    rested.catch(() => {});
    return rested;
  };
  return { ...worker, go };
}

/** `until` resolves once the model's shared record passes the test. */
async function watchPace(db) {
  const store = await Store.open(db);
  const stored = () => store.documents.list("paces");
  let look = () => {};
  const unwatch = store.watch(() => look());
  onTestFinished(() => {
    unwatch();
    return store.close();
  });
  const until = (isMet) =>
    new Promise((resolve, reject) => {
      look = () => stored().then(([one]) => one && isMet(one.data) && resolve(one.data), reject);
      look();
    });
  return { store, stored, until };
}

test("three processes together keep to a model's concurrency, and use all of it", async () => {
  const release = latch();
  let [active, most] = [0, 0];
  const server = await modelServer(async () => {
    most = Math.max(most, ++active);
    await release;
    active--;
    return "Done.";
  });
  const settings = { db: await newDb(), model: server.provider("compatible", { concurrency: 2 }), count: 6 };
  const pace = await watchPace(settings.db);
  const workers = await Promise.all(["a", "b", "c"].map((name) => startWorker({ ...settings, name })));
  const runs = Promise.all(workers.map((worker) => worker.go()));
  await Promise.race([
    server.received(3),
    Promise.all([server.received(2), pace.until(({ line }) => line.length === 3)]),
  ]);
  release.open();
  expect((await runs).map(({ status }) => status)).toEqual(["completed", "completed", "completed"]);
  expect([server.requests.length, most]).toEqual([18, 2]);
  await pace.until(({ inFlight, line }) => inFlight.length + line.length === 0);
});

test("a killed worker's call in flight and its turn lapse with its lease", async () => {
  const server = await modelServer(({ text }) => (text === "doomed" ? latch() : "Done."));
  const settings = { db: await newDb(), model: server.provider("compatible", { concurrency: 1 }) };
  const pace = await watchPace(settings.db);
  const doomed = await startWorker({ ...settings, name: "doomed", count: 2 });
  doomed.go();
  await Promise.all([server.received(1), pace.until(({ line }) => line.length === 1)]);
  const run = (await newEngine(settings)).run(fanOf("heir"), 2);
  await pace.until(({ line }) => line.length === 2);
  expect(server.requests).toHaveLength(1);
  await doomed.kill();
  expect((await run).output).toEqual(["Done.", "Done."]);
});

test("the calls of a killed worker still count against the rate, and those beyond it hold no worker", async () => {
  const server = await modelServer("Done.");
  // One call in 100 minutes.
  const settings = { db: await newDb(), model: server.provider("compatible", { requestsPerMinute: 0.01 }) };
  const workers = await Promise.all(["a", "b"].map((name) => startWorker({ ...settings, name, count: 2 })));
  const runs = await Promise.all(workers.map((worker) => worker.go()));
  await Promise.all(workers.map((worker) => worker.kill()));
  const later = await (await newEngine(settings)).run(fanOf("later"), 1, { until: "rest" });
  for (const { status, wakeAt } of [...runs, later])
    expect([status, wakeAt > Date.now() + HOUR_MS]).toEqual(["waiting", true]);
  expect(server.requests).toHaveLength(1);
});

test("a 429 to a worker that is then killed holds back the others, and sends them to their fallback", async () => {
  const server = await modelServer([LIMITED, "Done."]);
  const spare = { ...server.model, model: "compatible/spare" };
  const settings = { db: await newDb(), model: server.model, models: { spare } };
  const first = await startWorker({ ...settings, name: "first", count: 1 });
  await first.go();
  await first.kill();
  const engine = await newEngine({ ...settings, profiles: { safe: { fallbackModels: ["spare"] } } });
  expect((await engine.run(fanOf("safe", { profile: "safe" }), 1)).output).toEqual(["Done."]);
  const held = await (await newEngine(settings)).run(fanOf("held"), 1, { until: "rest" });
  expect(held.wakeAt).toBeGreaterThan(Date.now() + HOUR_MS / 2);
  expect(server.requests.map(({ body }) => body.model)).toEqual(["test", "spare"]);
});

test("a pause holds only for the server that asked for it", async () => {
  const [limited, other] = await Promise.all([modelServer([LIMITED]), modelServer("Done.")]);
  const db = await newDb();
  await (await newEngine({ db, model: limited.model })).run(fanOf("first"), 1, { until: "rest" });
  const moved = await (await newEngine({ db, model: other.model })).run(fanOf("moved"), 1, { until: "rest" });
  expect(moved.output).toEqual(["Done."]);
});

test("workers take turns at a model, whatever their backlogs", async () => {
  const release = latch();
  const server = await modelServer(() => release.then(() => "Done."));
  const settings = { db: await newDb(), model: server.provider("compatible", { concurrency: 1 }) };
  const pace = await watchPace(settings.db);
  const [busy, modest] = [await newEngine(settings), await newEngine(settings)];
  const backlog = busy.run(fanOf("busy"), 8);
  await Promise.all([server.received(1), pace.until(({ line }) => line.length === 1)]);
  const one = modest.run(fanOf("modest"), 1);
  await pace.until(({ line }) => line.length === 2);
  release.open();
  await Promise.all([backlog, one]);
  expect(server.requests.findIndex(({ text }) => text === "modest")).toBe(2);
});

test("a cancelled run's worker leaves the line, and nothing is written while calls only wait", async () => {
  const release = latch();
  const server = await modelServer(() => release.then(() => "Done."));
  const settings = { db: await newDb(), model: server.provider("compatible", { concurrency: 1 }) };
  const pace = await watchPace(settings.db);
  const [holder, waiter] = [await newEngine(settings), await newEngine(settings)];
  const held = holder.run(fanOf("held"), 1);
  await server.received(1);
  const { id } = await waiter.start(fanOf("cancelled"), 5);
  await pace.until(({ line }) => line.length === 1);
  await waiter.cancel(id);
  await pace.until(({ line }) => line.length === 0);
  // The place, and the coming and the going of the other worker.
  expect((await pace.stored())[0].version).toBe(3);
  release.open();
  await held;
  expect(server.requests).toHaveLength(1);
});

test("a model without limits costs a call one read and no write, also where it has a fallback", async () => {
  const server = await modelServer("Done.");
  const engine = await newEngine({ model: server.model, profiles: { safe: { fallbackModels: ["offline"] } } });
  const [reads, writes] = [vi.spyOn(Documents.prototype, "get"), vi.spyOn(Documents.prototype, "put")];
  onTestFinished(() => void vi.restoreAllMocks());
  await engine.run(fanOf("plain"), 1);
  await engine.run(fanOf("safe", { profile: "safe" }), 1);
  await engine.run(fanOf("offline", { model: "offline" }), 1);
  await engine.close();
  expect([server.requests.length, reads.mock.calls.length, writes.mock.calls.length]).toEqual([2, 2, 0]);
});

test("a write whose reply is lost fails no call and leaks no place", async () => {
  const server = await modelServer("Done.");
  const engine = await newEngine({ model: server.provider("compatible", { concurrency: 1 }) });
  const { put } = Documents.prototype;
  onTestFinished(() => void vi.restoreAllMocks());
  vi.spyOn(Documents.prototype, "put").mockImplementationOnce(async function (...given) {
    await put.apply(this, given);
    throw new StepwellError("store_unsure", "The connection was lost.");
  });
  const run = await engine.run(fanOf("unsure"), 2);
  expect(run.output).toEqual(["Done.", "Done."]);
  expect((await engine.get(run.id)).steps.flatMap(({ attempts }) => attempts)).toEqual([]);
});

test("what workers share of a model holds neither its key nor its address", async () => {
  const server = createServer((_, response) => response.writeHead(LIMITED.status, LIMITED.headers).end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const secret = "Zx9Qm2Lp7Rt4Vb8Nc3Kd6Hs1Wy5";
  const baseUrl = `http://127.0.0.1:${server.address().port}/${secret}/v1`;
  const model = { model: "compatible/test", baseUrl, apiKey: TEST_KEY, concurrency: 1, requestsPerMinute: 5 };
  const db = await newDb();
  const engine = await newEngine({ db, model });
  await engine.run(fanOf("secret"), 1, { until: "rest" });
  const stored = await (await watchPace(db)).stored();
  expect(Object.keys(stored[0].data.pauses)).toHaveLength(1);
  for (const part of [TEST_KEY, secret, "127.0.0.1"]) expect(JSON.stringify(stored)).not.toContain(part);
});
