// Runs jobs and orders on three workers while killing and freezing them, and then checks the promises.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { open } from "../../dist/index.js";
import { startWorker } from "./crew.mjs";
import { checkOrders, placeOrders } from "./orders.mjs";
import { chaosWorkflows, endsFile } from "./workflows.mjs";

const LEASE_MS = 1000;
const DRAIN_MS = 120_000;
const FREEZE_EVERY = 10;
const RESTART_EVERY = 50;
const ORDERS_EVERY = 5;
/** Of the code on each of the three workers, until it is rolled back. */
const VERSIONS = [1, 1, 2];
/** A lease that no outage in the test outlasts. */
const LONG_LEASE_MS = 600_000;
/** By chance the kills may hit one run five times before it ends a step. It is then rightly stopped, and is resumed. */
const MOST_CRASH_LOOPS = 1;

/** The choices are seeded. The timing is the machine's. */
function generator(seed) {
  let state = seed >>> 0;
  return (below) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}

export const readEffects = (logFile) => readFileSync(logFile, "utf8").split("\n").slice(0, -1).map(JSON.parse);

export async function storm({ db, server, dir, runs, kills, seed, without }) {
  const random = generator(seed);
  const logFile = join(dir, "effects.log");
  for (const file of [logFile, endsFile(logFile)]) writeFileSync(file, "");
  const { job } = chaosWorkflows(logFile);
  const problems = [];
  const counts = { runs, kills, beforeCommit: 0, afterCommit: 0, freezes: 0, databaseCrashes: 0, onceReviews: 0 };
  const client = await open({ db, work: false });
  const hire = (version, more) => startWorker({ db, logFile, leaseMs: LEASE_MS, version, without, ...more }, problems);
  // This one is spared, so that version 1 never has a reason to take a run of version 2.
  const spared = await hire(2, { leaseMs: LONG_LEASE_MS, onlyOrders: true });
  const workers = await Promise.all(VERSIONS.map((version) => hire(version)));
  const orderOf = (version) => chaosWorkflows(logFile, { version, without }).order;
  const orders = placeOrders(client, { 1: orderOf(1), 2: orderOf(2) });
  const person = answerReviews(client, logFile, counts);

  const ids = Array.from({ length: runs }, (_, n) => `run-${n}`);
  const unstarted = [...ids];
  const startSome = (count) => Promise.all(unstarted.splice(0, count).map((id) => client.start(job, id, { id })));
  for (let kill = 1; kill <= kills; kill++) {
    await startSome(Math.ceil(unstarted.length / (kills - kill + 1)));
    if (kill % ORDERS_EVERY === 1 || kill === kills) await orders.burst();
    await delay(random(150));
    const victim = random(3);
    if (kill % FREEZE_EVERY === 0) {
      counts.freezes++;
      workers[(victim + 1) % 3].freeze(LEASE_MS * 1.6);
    }
    const [point, tally] = [[], ["before-commit", "beforeCommit"], ["after-commit", "afterCommit"]][random(3)];
    if (!point) await workers[victim].kill();
    else if (await workers[victim].killAt(point, 1 + random(3))) counts[tally]++;
    if (server && (kill % RESTART_EVERY === 0 || kill === kills)) {
      counts.databaseCrashes++;
      await server.crash();
      await server.start();
    }
    workers[victim] = await hire(VERSIONS[victim]);
  }
  // A rollback: version 1 has to finish all that is left.
  const rolledBackAt = Date.now();
  const newer = VERSIONS.indexOf(2);
  await Promise.all([spared.kill(), workers[newer].kill()]);
  workers[newer] = await hire(1);

  const signal = AbortSignal.timeout(DRAIN_MS);
  const endOf = (id) => client.wait(id, { until: "end", signal }).catch(() => client.peek(id));
  const ended = [];
  counts.crashLoops = 0;
  for (const id of [...ids, ...orders.placed.keys()]) {
    const { error } = await endOf(id);
    if (error?.code === "crash_loop" && ++counts.crashLoops <= MOST_CRASH_LOOPS) await client.resume(id);
    ended.push(await endOf(id));
  }
  const answers = await person.stop();
  await orders.stop();
  await Promise.all(workers.map((worker) => worker.kill()));
  const [effects, ends] = [logFile, endsFile(logFile)].map(readEffects);
  const ofOrders = await checkOrders({ client, placed: orders.placed, effects, ends, rolledBackAt });
  Object.assign(counts, ofOrders.counts);
  problems.push(...ofOrders.problems, ...check(ended, answers, effects));
  counts.takeovers = 0;
  for (const { id } of await client.list({ limit: runs * 2 + orders.placed.size }))
    counts.takeovers += (await client.events(id)).filter(({ type }) => type === "workflow_interrupted").length;
  if (counts.takeovers === 0) problems.push("No kill hit a run, so nothing was shown.");
  await client.close();
  return { counts, problems };
}

/** Answers as a careful person would: a once step is skipped if it turns out to have happened. */
function answerReviews(client, logFile, counts) {
  const acknowledged = new Map();
  let stopped = false;
  async function answer({ id, kind, input }) {
    if (kind === "ask") {
      await client.answer(id, `word ${id}`);
      acknowledged.set(input, [...(acknowledged.get(input) ?? []), `word ${id}`]);
      return;
    }
    const done = readEffects(logFile).find(({ step }) => step === input.input);
    await client.answer(id, done ? { action: "skip", value: done } : { action: "run" });
    counts.onceReviews++;
  }
  const loop = (async () => {
    for (; !stopped; await delay(20))
      for (const review of await client.reviews())
        await answer(review).catch((error) => {
          if (error.code !== "store_unsure") throw error;
        });
  })();
  return {
    async stop() {
      stopped = true;
      await loop;
      return acknowledged;
    },
  };
}

function* check(runs, answers, effects) {
  const byStep = new Map();
  for (const effect of effects) byStep.set(effect.step, [...(byStep.get(effect.step) ?? []), effect]);
  for (const { id, status, output, error } of runs) {
    if (status !== "completed") {
      yield `${id} is ${status}${error ? `: ${error.message}` : ""}`;
      continue;
    }
    for (const word of answers.get(id) ?? []) if (word !== output.answer) yield `${id} lost the answer "${word}"`;
    for (const { step, once, id: committed } of output.effects) {
      const all = byStep.get(step);
      const latest = all.reduce((one, other) => (BigInt(other.at) > BigInt(one.at) ? other : one));
      if (latest.id !== committed) yield `${step} ran again after the running that was committed`;
      if (once && all.length > 1) yield `${step} must run once, and ran ${all.length} times`;
    }
  }
}
