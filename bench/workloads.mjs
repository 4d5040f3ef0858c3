// One engine on one database: node workloads.mjs ENGINE DB [cold]. It does each workload that it is sent, and replies with its time.
import assert from "node:assert/strict";
import { flood, timed } from "./common.mjs";

const [name, db, cold] = process.argv.slice(2);
const engine = await (await import(`./engines/${name}.mjs`)).connect(db);

const chain = async (steps) => assert.equal(await engine.chain(steps), steps);
const workloads = {
  chain: () => timed(() => chain(1000)),
  runs: () => timed(() => flood(1000, 100, () => chain(3))),
  fan: () => timed(async () => assert.deepEqual(await engine.fan(1000), [...Array(1000).keys()])),
  async answer() {
    if (!engine.pause) return null;
    // With the question, that makes the 1,000 steps that OpenWorkflow allows.
    const resume = await engine.pause(999);
    return timed(async () => assert.equal(await resume(1), 1000));
  },
};

if (cold) {
  await chain(3);
  await engine.close();
  process.exit();
}
process.on("message", async (workload) => process.send({ ms: await workloads[workload]() }));
process.on("disconnect", () => process.exit());
process.send({});
