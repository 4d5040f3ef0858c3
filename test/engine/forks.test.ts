import { setImmediate } from "node:timers/promises";
import { ask, bash, review, step, waitFor, workflow } from "stepwell";
import { expect, test } from "vitest";
import { latch, newDb, newEngine } from "../support/engines.js";
import { select } from "../support/sql.js";
import { recorder, reply } from "../support/steps.js";

const forked = async (engine, run, options) => engine.wait((await engine.fork(run.id, options)).id);

function letters() {
  const { work, take } = recorder();
  const polish = workflow("polish", async (text) => [await work("spell", text), await work("font", 0)].join(" "));
  const wf = workflow("letter", { title: (to) => `To ${to}`, tags: (to) => ({ to }) }, async (to) => {
    const draft = await work("draft", to);
    return [await polish(draft), await polish("footer", { id: `footer-${to}` }), await work("stamp", 0)].join(" | ");
  });
  return { wf, take };
}

test("a fork begins with the run's results, redoes what its changes reach in its own children, and leaves the run as it is", async () => {
  const { wf, take } = letters();
  const engine = await newEngine();
  const run = await engine.run(wf, "ann");
  const tree = async () =>
    Promise.all([run, ...(await engine.list({ parentId: run.id }))].map(({ id }) => engine.events(id)));
  const before = await tree();
  take();

  const plain = await forked(engine, run);
  expect([plain.output, plain.forkedFrom, plain.title, take()]).toEqual([run.output, run.id, "To ann", []]);

  const changed = await forked(engine, run, { id: "mine", changes: [{ step: "draft", value: "Dear Ann" }], by: "bo" });
  expect([changed.id, take()]).toEqual(["mine", ["spell:Dear Ann"]]);
  expect(changed.output).toBe("spell(Dear Ann) font(0) | spell(footer) font(0) | stamp(0)");
  const { steps } = await engine.get("mine");
  expect(steps.map(({ copiedFrom }) => copiedFrom)).toEqual([undefined, undefined, run.id, run.id]);
  expect(await tree()).toEqual(before);
  expect((await engine.list({ search: "mine", tags: { to: "ann" } })).map(({ id }) => id)).toEqual(["mine"]);
});

test("a child with an id is copied too, so another input for it is no conflict with the original", async () => {
  const { work } = recorder();
  const child = workflow("child", (text) => work("upper", text));
  const wf = workflow("parent", async () => child(await work("text", 0, "a"), { id: "named" }));
  const engine = await newEngine();
  const run = await engine.run(wf);
  const once = await forked(engine, run, { changes: [{ step: "text", value: "b" }] });
  const twice = await forked(engine, once, { changes: [{ step: "text", value: "c" }] });
  const outputs = await Promise.all(["named", once.id, twice.id].map(async (id) => (await engine.peek(id)).output));
  expect(outputs).toEqual(["upper(a)", "upper(b)", "upper(c)"]);
});

test("a fork shares long values, and keeps them when the original is deleted", async () => {
  const long = Array.from({ length: 30_000 }, (_, n) => `word ${n}`).join(" ");
  const child = workflow("child", () => step("long", () => long));
  const wf = workflow("parent", async () => `${(await child()).length} ${await waitFor("go")}`);
  const db = await newDb();
  const engine = await newEngine({ db });
  const run = await engine.run(wf);
  const stored = async () => Number((await select(db, "SELECT COUNT(*) AS n FROM stepwell_chunks"))[0].n);
  const chunks = await stored();
  const fork = await forked(engine, run);
  expect([chunks > 0, await stored()]).toEqual([true, chunks]);
  await engine.cancel(run.id);
  await engine.delete(run.id);
  await engine.close();

  const later = await newEngine({ db, workflows: [wf] });
  await later.signal(fork.id, "go", "now");
  expect((await later.wait(fork.id)).output).toBe(`${long.length} now`);
});

test("a fork asks its own reviews, also in a child, and keeps the answers that were given", async () => {
  const child = workflow("child", (text) => review("Second?", text));
  const wf = workflow("two", async () => child(await review("First?", "a")));
  const engine = await newEngine();
  const run = await reply(engine, await engine.run(wf), { action: "approve", value: "b" });
  const fork = await forked(engine, run);
  expect(fork.reviews.map(({ prompt, input }) => [prompt, input])).toEqual([["Second?", "b"]]);
  expect((await reply(engine, fork, { action: "approve", value: "c" })).output).toBe("c");
  await engine.rerun(fork.id, "First?");
  await engine.wait(fork.id);
  expect((await engine.peek(run.id)).reviews).toEqual(run.reviews);
  const [answered] = (await engine.events(run.id)).filter(({ type }) => type === "review_answered");
  expect((await engine.review(answered.reviewId)).status).toBe("answered");
});

test("a once step that had run is not repeated unasked", async () => {
  const { work, take } = recorder();
  const payer = workflow("payer", (sum) => work("pay", sum, "paid", { once: true }));
  const wf = workflow("refund", async () => payer(await work("sum", 0, 10)));
  const engine = await newEngine();
  const run = await engine.run(wf);
  take();
  expect((await forked(engine, run)).status).toBe("completed");
  const other = await forked(engine, run, { changes: [{ step: "sum", value: 20 }] });
  expect([other.reviews.map(({ kind }) => kind), take()]).toEqual([["once"], []]);
});

test.each([
  ["has not come to it", async () => {}, []],
  ["has done it since", (engine, run) => reply(engine, run), ["once"]],
  ["has another fork that has done it", async (engine, run) => reply(engine, await forked(engine, run)), ["once"]],
  [
    "is deleted, so that nobody knows",
    (engine, run) => engine.cancel(run.id).then(() => engine.delete(run.id)),
    ["once"],
  ],
])("a fork that comes to a once step, where the original %s", async (_, meanwhile, kinds) => {
  const { work } = recorder();
  const wf = workflow(
    "refund",
    async () => (await ask("Pay?", { input: 0 })) && work("pay", 10, "paid", { once: true }),
  );
  const engine = await newEngine();
  const run = await engine.run(wf);
  const fork = await forked(engine, run);
  await meanwhile(engine, run);
  expect((await reply(engine, fork)).reviews.map(({ kind }) => kind)).toEqual(kinds);
});

test.each([
  ["its fork", (engine, run) => forked(engine, run)],
  ["a fork of its fork", async (engine, run) => forked(engine, await forked(engine, run))],
])("a run asks before a once step that %s has done, also in a child and when that fork is gone", async (_, forkOf) => {
  const { work, take } = recorder();
  const payer = workflow("payer", (sum) => work("pay", sum, "paid", { once: true }));
  const wf = workflow("refund", async () => (await ask("Pay?", { input: 0 })) && payer(10));
  const engine = await newEngine();
  const run = await engine.run(wf);
  await engine.delete((await reply(engine, await forkOf(engine, run))).id);
  const asking = await reply(engine, run);
  expect(asking.reviews).toMatchObject([{ kind: "once", prompt: expect.stringContaining("a fork of this run") }]);
  expect(take()).toEqual(["pay:10"]);
  expect([(await reply(engine, asking, { action: "run" })).output, take()]).toEqual(["paid", ["pay:10"]]);
});

test.each([0, 1, 2, 3, 4, 5])(
  "a fork and its original that reach a once step %i turns apart do it once",
  async (turns) => {
    const { work, take } = recorder();
    const [together, arrived] = [latch(), new Set()];
    const wf = workflow("refund", async () => {
      await ask("Pay?", { input: 0 });
      const meet = async ({ runId }) => {
        if (arrived.add(runId).size === 2) together.open();
        await together;
        for (let turn = 0; runId === "first" && turn < turns; turn++) await setImmediate();
      };
      await step("meet", meet, { input: 0 });
      return work("pay", 10, "paid", { once: true });
    });
    const engine = await newEngine();
    const run = await engine.run(wf, undefined, { id: "first" });
    const ends = await Promise.all([run, await forked(engine, run)].map((one) => reply(engine, one)));
    const asked = ends.flatMap(({ reviews }) => reviews);
    expect(take().length + asked.length).toBe(2);
    expect(asked.map(({ prompt }) => prompt)).toEqual(asked.map(() => expect.stringContaining("fork")));
    expect(asked).not.toEqual([]);
    await engine.answer(asked[0].id, { action: "run" });
    expect([(await engine.wait(asked[0].runId)).output, take()]).toEqual(["paid", ["pay:10"]]);
  },
);

test("a fork that comes to a once step with nobody's help asks, since its unfinished original will come to it too", async () => {
  const { work, take } = recorder();
  const slow = latch();
  const wf = workflow("refund", async () => {
    await step("check", ({ runId }) => runId === "first" && slow, { input: 0 });
    return work("pay", 10, "paid", { once: true });
  });
  const engine = await newEngine();
  const run = await engine.start(wf, undefined, { id: "first" });
  expect((await forked(engine, run)).reviews.map(({ kind }) => kind)).toEqual(["once"]);
  slow.open();
  expect([(await engine.wait(run.id)).output, take()]).toEqual(["paid", ["pay:10"]]);
});

test("a fork of a failed run retries what failed, under another idempotency key, and asks before a once step", async () => {
  const keys = [];
  const flaky = ({ idempotencyKey }) => {
    if (keys.push(idempotencyKey) % 2 === 1) throw new Error("down");
    return "up";
  };
  const child = workflow("child", (once) => step("call", flaky, { input: 0, once }));
  const wf = workflow("parent", (once) => child(once));
  const engine = await newEngine();
  const run = await engine.run(wf, false);
  expect([(await forked(engine, run)).output, new Set(keys).size]).toEqual(["up", 2]);
  expect((await engine.peek(run.id)).status).toBe("failed");
  const paying = await forked(engine, await engine.run(wf, true));
  expect([paying.reviews.map(({ kind }) => kind), keys.length]).toEqual([["once"], 3]);
});

test("a fork of a cancelled run carries on, and a command with hidden arguments is not taken for changed", async () => {
  const command = [process.execPath, "-p", "process.env.WHO"];
  const wf = workflow(
    "greet",
    async () => (await bash(command, { env: { WHO: "somebody" } })).exitCode + (await waitFor("n")),
  );
  const engine = await newEngine();
  const run = await engine.run(wf);
  await engine.cancel(run.id);
  const fork = await forked(engine, run);
  await engine.signal(fork.id, "n", 2);
  expect([fork.reviews, (await engine.wait(fork.id)).output]).toEqual([[], 2]);
});

test("a fork that is refused makes no run", async () => {
  const { wf } = letters();
  const engine = await newEngine();
  const run = await engine.run(wf, "ann");
  const refusal = (...given) => engine.fork(...given).catch(({ code }) => code);
  expect([
    await refusal("nobody"),
    await refusal("footer-ann"),
    await refusal(run.id, { id: "footer-ann" }),
    await refusal(run.id, { changes: [{ step: "drfat", rerun: true }] }),
    await refusal(run.id, { changes: [{ step: "draft" }] }),
    await refusal(run.id, { change: [] }),
  ]).toEqual(["not_found", "conflict", "conflict", "not_found", "bad_usage", "bad_usage"]);
  expect(await engine.list({ parentId: null })).toHaveLength(1);
});
