// What has no peer to compare with. Each measure gets a process of its own: node alone.mjs MEASURE DB
import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { ask, open, workflow } from "../dist/index.js";
import { flood, here, median, node, repeat, startScript, timed } from "./common.mjs";
import { chain } from "./engines/stepwell.mjs";
import { gated, held, now } from "./worker.mjs";

/** Half of the reviews are for one group, and the others for 200 people. All are escalated to one manager, later. */
const desk = workflow("desk", (n) =>
  ask("Refund?", {
    input: n,
    assignee: n % 2 ? "finance" : `person ${(n / 2) % 200}`,
    escalate: { afterMs: 86_400_000, to: "manager" },
  }),
);

const measures = {
  async long(db) {
    const engine = await open({ db });
    const perStep = async (steps) =>
      (await timed(async () => assert.equal((await engine.run(chain, steps)).output, steps))) / steps;
    const short = median((await repeat(6, () => perStep(1000))).slice(1));
    const ratio = (await perStep(100_000)) / short;
    return { ratio, megabytes: process.resourceUsage().maxRSS / 1000 };
  },

  async fill(db) {
    const engine = await open({ db, concurrency: 500 });
    let n = 0;
    await flood(100_000, 500, async () => assert.equal((await engine.run(desk, n++)).status, "waiting"));
    await engine.close();
    return {};
  },

  /** On a database that `fill` has filled. */
  async idle(db) {
    const engine = await open({ db, workflows: [desk], groups: { finance: ["person 7"] } });
    await delay(2000);
    const before = process.cpuUsage();
    const ms = await timed(() => delay(10_000));
    const { user, system } = process.cpuUsage(before);
    const worstPage = async (assignee, count, pages) => {
      let after;
      const page = async () => {
        const reviews = await engine.reviews({ assignee, limit: 100, after });
        assert.equal(reviews.length, count);
        after = reviews.at(-1)?.id;
      };
      return Math.max(...(await repeat(pages, () => timed(page))));
    };
    const pageMs = await worstPage(undefined, 100, 20);
    const own = [
      await worstPage("person 7", 100, 16),
      await worstPage("person 8", 100, 2),
      await worstPage("manager", 0, 2),
    ];
    return { percent: (user + system) / ms / 10, pageMs, ownPageMs: Math.max(...own) };
  },

  async pickup(db) {
    const client = await open({ db, work: false });
    const worker = startScript("worker.mjs", db);
    const times = await repeat(41, async (round) => {
      const { reviews } = await client.run(gated);
      // From a worker that has just been busy to one that has gone quiet.
      await delay(20 + ((round * 53) % 700));
      const began = worker.next();
      await client.answer(reviews[0].id, { action: "approve" });
      const answered = now();
      return (await began) - answered;
    });
    await worker.kill();
    return { medianMs: median(times.slice(1)), worstMs: Math.max(...times.slice(1)) };
  },

  async takeover(db) {
    const client = await open({ db, work: false });
    const times = await repeat(5, async () => {
      const { id } = await client.start(held);
      const first = startScript("worker.mjs", db);
      await first.next();
      const killed = now();
      await first.kill();
      const second = startScript("worker.mjs", db);
      const ms = (await second.next()) - killed;
      await client.cancel(id);
      await second.kill();
      return ms;
    });
    return { worstMs: Math.max(...times) };
  },

  /** On the example workspace, after it has been run to its end. */
  async status(dir) {
    const command = here("../dist/cli/main.js");
    await node(command, "run", dir, "--all", "--model", "offline");
    const time = async (...args) => median(await repeat(15, () => timed(() => node(...args))));
    return { ms: await time(command, "status", dir), bareMs: await time("-e", "0") };
  },
};

console.log(JSON.stringify(await measures[process.argv[2]](process.argv[3])));
process.exit();
