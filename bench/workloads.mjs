// Measures one engine on one database, and prints milliseconds: node workloads.mjs ENGINE DB [cold]
import assert from "node:assert/strict";
import { flood, median, repeat, timed } from "./common.mjs";

const [name, db, cold] = process.argv.slice(2);
const engine = await (await import(`./engines/${name}.mjs`)).connect(db);

const chain = async (steps) => assert.equal(await engine.chain(steps), steps);
const workloads = {
  chain: () => timed(() => chain(1000)),
  runs: () => timed(() => flood(1000, 100, () => chain(3))),
  fan: () => timed(async () => assert.deepEqual(await engine.fan(1000), [...Array(1000).keys()])),
  async answer() {
    // With the question, that makes the 1,000 steps that OpenWorkflow allows.
    const resume = await engine.pause(999);
    return timed(async () => assert.equal(await resume(1), 1000));
  },
};
if (!engine.pause) delete workloads.answer;

const results = {};
if (cold) await chain(3);
// The first round warms up, and is left out.
else
  for (const [workload, measure] of Object.entries(workloads))
    results[workload] = median((await repeat(6, measure)).slice(1));
await engine.close();
console.log(JSON.stringify(results));
process.exit();
