// A worker that still has a waiting run in memory goes on with it, and replays whenever that could differ.
import { ask, parallel, race, sleep, step, waitFor, workflow } from "stepwell";
import { expect, test } from "vitest";
import { latch, newDb, newEngine } from "../support/engines.js";

const WARM = { limits: { warmBytes: 50_000_000 } };
const approve = { action: "approve" };
const range = (count) => Array.from({ length: count }, (_, n) => n);

/** A conversation that counts how often its function is run from the top. */
function chat(suffix = "") {
  const seen = { passes: 0 };
  const wf = workflow("chat", async () => {
    seen.passes++;
    const said = [];
    for (let text = await waitFor("say"); text !== "bye"; text = await waitFor("say"))
      said.push(await step("reply", ({ input }) => input.toUpperCase(), { input: text + suffix }));
    return said;
  });
  return { wf, seen };
}

async function say(engine, id, ...texts) {
  for (const text of texts) {
    await engine.signal(id, "say", text);
    await engine.wait(id);
  }
  return engine.peek(id);
}

test("signals, answers, timers and a child's end are taken in without a replay, and hold no slot meanwhile", async () => {
  let passes = 0;
  const child = workflow("child", () => ask("Child?"));
  const wf = workflow("all", async () => {
    passes++;
    const word = await race({ word: () => waitFor("say"), late: () => sleep(3_600_000) });
    await ask("Go?");
    await sleep(300);
    await child();
    return word.value;
  });
  const engine = await newEngine({ ...WARM, concurrency: 1 });
  const [{ id }, other] = [await engine.run(wf), await engine.run(chat().wf)];
  let run = await say(engine, id, "hello");
  while (run.status === "waiting") {
    await engine.answer(run.reviews[0].id, approve);
    run = await engine.wait(id);
  }
  expect([run.output, passes, other.status]).toEqual(["hello", 1, "waiting"]);
});

test("what another worker has done meanwhile is never done again", async () => {
  const [{ wf }, db] = [chat(), await newDb()];
  const first = await newEngine({ db, ...WARM, work: "own", concurrency: 1 });
  const { id } = await first.run(wf);
  await say(first, id, "a");
  const busy = latch();
  await first.start(workflow("busy", () => step("hold", () => busy)));
  const second = await newEngine({ db, workflows: [wf] });
  await say(second, id, "b");
  await second.close();
  busy.open();
  expect((await say(first, id, "c", "bye")).output).toEqual(["A", "B", "C"]);
  expect((await first.get(id)).steps.filter(({ name }) => name === "reply")).toHaveLength(3);
});

test("an edit and a deploy reach a run that is in memory", async () => {
  const engine = await newEngine(WARM);
  const [edited, deployed] = [await engine.run(chat().wf), await engine.run("chat")];
  for (const { id } of [edited, deployed]) await say(engine, id, "a");
  await engine.edit(edited.id, "reply", "Ay");
  expect((await say(engine, edited.id, "b", "bye")).output).toEqual(["Ay", "B"]);
  engine.add(chat("!").wf);
  expect((await say(engine, deployed.id, "b")).reviews).toMatchObject([{ kind: "changed" }]);
});

test("a run that was pruned and started anew under its id begins afresh", async () => {
  const [{ wf }, db] = [chat(), await newDb()];
  const [worker, other] = [await newEngine({ db, ...WARM }), await newEngine({ db, work: false })];
  await worker.run(wf, null, { id: "same" });
  await say(worker, "same", "old");
  await other.cancel("same");
  await (await newEngine({ db, work: false, clock: () => Date.now() + 60_000 })).prune({ olderThanMs: 0 });
  await other.start(wf, null, { id: "same" });
  expect((await say(worker, "same", "new", "bye")).output).toEqual(["NEW"]);
});

test("the runs that have waited longest make way when the memory is full", async () => {
  const { wf, seen } = chat();
  const engine = await newEngine({ limits: { warmBytes: 100_000 } });
  const runs = [];
  for (const _ of range(6)) runs.push(await engine.run(wf));
  expect([(await say(engine, runs[5].id, "a", "bye")).output, seen.passes]).toEqual([["A"], 6]);
  expect([(await say(engine, runs[0].id, "a", "bye")).output, seen.passes]).toEqual([["A"], 7]);
});

test.each([1, 150])(
  "among many children, each that ends is noticed, %i at a time and on any worker",
  async (atOnce) => {
    const child = workflow("child", async (n) => (await ask("Go?", { input: n })) && n);
    const done = [];
    const wf = workflow("fan", () =>
      parallel(
        range(160).map(
          (n) => async () => step("after", ({ input }) => done.push(input) && input, { input: await child(n) }),
        ),
      ),
    );
    const db = await newDb();
    const engine = await newEngine({ db, ...WARM, workflows: [wf, child] });
    await newEngine({ db, workflows: [child] });
    const { id, reviews } = await engine.run(wf);
    const answer = (some) => Promise.all(some.map((review) => engine.answer(review.id, approve)));
    for (const turn of range(atOnce === 1 ? 4 : 1)) {
      await answer(reviews.splice(0, atOnce));
      await engine.wait(id);
      expect(done).toHaveLength((turn + 1) * atOnce);
    }
    await answer(reviews);
    expect((await engine.wait(id)).output).toEqual(range(160));
  },
);
