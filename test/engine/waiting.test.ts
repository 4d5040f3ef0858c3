import { ask, sleep, step, waitFor, workflow } from "stepwell";
import { expect, test } from "vitest";
import { z } from "zod";
import { newDb, newEngine } from "../support/engines.js";
import { approve, reply } from "../support/steps.js";

test.each([
  ["answer", 500],
  ["timer", 1500],
])(
  "the %s wins a race if it came first, however late the run wakes and however often it replays",
  async (winner, answerAt) => {
    let now = 0;
    const winners = new Set();
    const wf = workflow("race", async () => {
      winners.add(await Promise.race([sleep(1000).then(() => "timer"), ask("Go?").then(() => "answer")]));
      for (let round = 0; round < 100; round++) await waitFor("tick");
    });
    const db = await newDb();
    const clock = () => now;
    const first = await newEngine({ db, clock });
    const run = await first.run(wf);
    await first.close();
    now = answerAt;
    await (await newEngine({ db, clock, work: false })).answer(run.reviews[0].id, approve);
    now = 2000;
    const engine = await newEngine({ db, clock, workflows: [wf] });
    while ((await engine.wait(run.id)).status === "waiting") await engine.signal(run.id, "tick");
    expect([...winners]).toEqual([winner]);
  },
);

test("a signal that comes early is kept across a restart, and delivered once", async () => {
  const wf = workflow("early", async () => {
    await ask("Go?");
    return [await waitFor("paid"), await waitFor("paid", { timeoutMs: 1 }).catch((error) => error.code)];
  });
  const db = await newDb();
  const first = await newEngine({ db });
  const run = await first.run(wf);
  await first.signal(run.id, "paid", 5);
  await first.close();
  const second = await newEngine({ db, workflows: [wf] });
  expect((await reply(second, run)).output).toEqual([5, "timeout"]);
  await expect(second.signal(run.id, "paid")).rejects.toMatchObject({ code: "conflict" });
});

test("a signal that does not fit an open wait is refused", async () => {
  const engine = await newEngine();
  const run = await engine.run(workflow("typed", () => waitFor("paid", { returns: z.object({ cents: z.number() }) })));
  await expect(engine.signal(run.id, "paid", { cents: "5" })).rejects.toThrow("cents: must be number");
  await engine.signal(run.id, "paid", { cents: 5 });
  expect((await engine.wait(run.id)).output).toEqual({ cents: 5 });
});

test("a sleeping run holds no worker, and wakes by itself", async () => {
  const engine = await newEngine({ concurrency: 1 });
  const long = await engine.run(workflow("long", () => sleep(3_600_000)));
  expect(long.status).toBe("waiting");
  const short = await engine.run(
    workflow("short", () => sleep(60).then(() => step("after", () => "awake"))),
    undefined,
    { until: "end" },
  );
  expect(short.output).toBe("awake");
});

test("a worker takes only runs whose workflow it has", async () => {
  const db = await newDb();
  const [mine, theirs] = [workflow("mine", () => 1), workflow("theirs", () => 2)];
  const client = await newEngine({ db, work: false });
  const [other, own] = [await client.start(theirs), await client.start(mine)];
  await newEngine({ db, workflows: [mine] });
  expect((await client.wait(own.id)).output).toBe(1);
  expect((await client.peek(other.id)).status).toBe("queued");
});

test("an engine that works its own runs leaves the workflow's other runs alone", async () => {
  const db = await newDb();
  const wf = workflow("w", () => 1);
  const other = await (await newEngine({ db, work: false })).start(wf);
  const engine = await newEngine({ db, work: "own" });
  await engine.run(wf);
  expect((await engine.peek(other.id)).status).toBe("queued");
  expect((await engine.wait(other.id)).output).toBe(1);
});

test("a follower in another engine sees every event once, in order, to the end", async () => {
  const db = await newDb();
  const engine = await newEngine({ db });
  const run = await engine.run(workflow("told", async () => (await step("a", () => 1)) && (await ask("Go?")).action));
  const other = await newEngine({ db, work: false });
  const events = [];
  for await (const event of other.follow(run.id, { after: 1 })) {
    events.push(event);
    if (event.type === "workflow_waiting") await other.answer(run.reviews[0].id, approve, { by: "ada" });
  }
  expect(events).toEqual((await engine.events(run.id)).slice(1));
  expect(events.filter(({ type }) => type !== "step_started")).toMatchObject([
    { type: "step_completed", step: "a", output: 1 },
    { type: "review_opened", step: "Go?", kind: "ask" },
    { type: "workflow_waiting" },
    { type: "review_answered", by: "ada", answer: approve },
    { type: "step_completed", step: "Go?" },
    { type: "workflow_completed", output: "approve" },
  ]);
});

test("a signal goes to the latest wait, not to one that lost a race", async () => {
  let now = 0;
  const wf = workflow("reminders", async () => {
    for (let round = 1; ; round++) if (await Promise.race([waitFor("go"), sleep(1000)])) return round;
  });
  const engine = await newEngine({ clock: () => now });
  const run = await engine.run(wf);
  now = 1000;
  await engine.wait(run.id, { until: "rest" });
  await engine.signal(run.id, "go", true);
  expect((await engine.wait(run.id, { until: "rest" })).output).toBe(2);
});
