// Costs that must not grow with a run's history or with the queue. Each measure gets a process of its own, and prints
// its milliseconds: node growth.mjs MEASURE SIZE DB [EMPTY_DB]
import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { ask, open, parallel, step, waitFor, workflow } from "../dist/index.js";
import { flood, median, repeat, timed } from "./common.mjs";
import { chain } from "./engines/stepwell.mjs";

const WARM_UP = 100;
const SAMPLES = 21;

let onStep = () => {};
/** A step that ends the time which `untilStep` is taking. */
const observed = (input) => step("observed", () => onStep(input), { input });

/** The time from the start of `act` until an observed step has run, which must be given `expected`. */
async function untilStep(expected, act) {
  const ran = new Promise((resolve) => {
    onStep = (input) => resolve({ input, at: performance.now() });
  });
  const start = performance.now();
  const [{ input, at }] = await Promise.all([ran, act()]);
  assert.equal(input, expected);
  return at - start;
}

const question = (n) => ask("How many?", { key: n, input: n, returns: { type: "number" } });
const asking = workflow("asking", question);
/** The step after each answer is the top run's, so that a child's answer has to reach its parent. */
const fanOf = (askFor) =>
  workflow("fan", (width) => parallel(Array.from({ length: width }, (_, n) => async () => observed(await askFor(n)))));

const listener = workflow("listener", async () => {
  let sum = 0;
  for (let value = await waitFor("number"); value !== null; value = await waitFor("number"))
    sum += await step("take", ({ input }) => input, { input: value });
  return sum;
});
const edited = workflow("edited", async () =>
  step("double", ({ input }) => input * 2, { input: await step("draft", () => -1) }),
);
/** Its runs keep every slot of the worker busy. */
const bulk = workflow("bulk", () => step("wait", () => delay(500)));
const urgent = workflow("urgent", observed);

function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

async function queueBulk(db, count) {
  const client = await open({ db, work: false });
  await flood(count, 500, () => client.start(bulk));
  return client;
}

/** Each answer finds the run waiting. `wait` is not used to see that, since it reads all the open reviews. */
async function oneAnswer(askFor, width, db) {
  const engine = await open({ db, workflows: [asking] });
  const { reviews } = await engine.run(fanOf(askFor), width);
  assert.equal(reviews.length, width);
  const samples = Math.min(SAMPLES, width - 1);
  const times = await repeat(samples, async (n) => {
    const ms = await untilStep(n, () => engine.answer(reviews[Math.floor((n * width) / samples)].id, n));
    while ((await engine.list({ workflow: "fan", limit: 1 }))[0].status !== "waiting") await delay(5);
    return ms;
  });
  return { ms: median(times) };
}

const measures = {
  /** The CPU of this process, so without a PostgreSQL server's. The run waits again before each signal. */
  async signals(size, db) {
    const engine = await open({ db });
    const cost = async (count) => {
      const { id } = await engine.run(listener);
      const before = cpuMs();
      await repeat(count, (n) => engine.signal(id, "number", n).then(() => engine.wait(id)));
      const ms = cpuMs() - before;
      await engine.signal(id, "number", null);
      assert.equal((await engine.wait(id)).output, (count * (count - 1)) / 2);
      return ms;
    };
    await cost(WARM_UP);
    return { ms: await cost(size) };
  },

  asks: (size, db) => oneAnswer(question, size, db),
  children: (size, db) => oneAnswer((n) => asking(n, { key: n }), size, db),

  /** The run has ended before each edit, and the step after the edited one is redone. */
  async edits(size, db) {
    const engine = await open({ db });
    const cost = async (count) => {
      const { id } = await engine.run(edited);
      const edit = async (n) => {
        await engine.edit(id, "draft", n);
        assert.equal((await engine.wait(id)).output, n * 2);
      };
      return timed(() => repeat(count, edit));
    };
    await cost(WARM_UP);
    return { ms: await cost(size) };
  },

  /** Another engine starts the runs, so that the worker has to find each in the queue. */
  async backlog(size, db) {
    const client = await queueBulk(db, size);
    await open({ db, workflows: [bulk, urgent] });
    const isLeft = async (status) => (await client.list({ workflow: "bulk", status, limit: 1 })).length > 0;
    while (!(await isLeft("running"))) await delay(5);
    const times = [];
    // A run that had to wait for the whole backlog must not be outvoted by those that came after it.
    do {
      const id = `urgent-${times.length}`;
      times.push(await untilStep(id, () => client.start(urgent, id, { id })));
      assert.equal((await client.wait(id)).status, "completed");
    } while (times.length < SAMPLES && (await isLeft("queued")));
    return { ms: median(times) };
  },

  /** A run of three steps. The two databases take turns, so that a slow spell of the machine falls on both. */
  async unserved(size, db, emptyDb) {
    const client = await queueBulk(db, size);
    const engines = await Promise.all([emptyDb, db].map((one) => open({ db: one, workflows: [chain] })));
    const perRun = async (engine) =>
      (await timed(() => repeat(10, async () => assert.equal((await engine.run(chain, 3)).output, 3)))) / 10;
    const rounds = (await repeat(4 + SAMPLES, () => repeat(2, (n) => perRun(engines[n])))).slice(4);
    assert.deepEqual(await client.list({ workflow: "bulk", status: "running" }), []);
    return { emptyMs: median(rounds.map(([ms]) => ms)), ms: median(rounds.map(([, ms]) => ms)) };
  },
};

const [name, size, ...dbs] = process.argv.slice(2);
console.log(JSON.stringify(await measures[name](Number(size), ...dbs)));
process.exit();
