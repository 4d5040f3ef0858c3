import { ask, review, sleep, waitFor, workflow } from "stepwell";
import { expect, test } from "vitest";
import { COLD, newEngine } from "../support/engines.js";
import { edit, recorder, reply, rerun } from "../support/steps.js";

/** A run that waits at a question, and a way to give the engine its next version. */
async function waitingRun(options = {}, stepOptions = {}) {
  const { work, take } = recorder();
  const version = (one, two) =>
    workflow("deployed", options, async () => {
      const base = await work("base", undefined, "");
      const results = [await work("one", base + one, undefined, stepOptions), await work("two", two)];
      await ask("Go?", { input: 0 });
      await ask("Sure?", { input: 0 });
      return results;
    });
  const engine = await newEngine();
  const run = await engine.run(version("v1", "v1"));
  take();
  return { engine, run, take, deploy: (one, two) => engine.add(version(one, two)) };
}

test("inserting, renaming and reordering steps gives no step another's result", async () => {
  const { work, take } = recorder();
  const engine = await newEngine();
  const run = await engine.run(
    workflow("w", async () => [await work("a", 1), await work("b", 1), await work("c", 1), await ask("Go?")]),
  );
  take();
  engine.add(
    workflow("w", async () => {
      const results = [await work("new", 1), await work("b", 1), await work("a", 1), await work("renamed", 1)];
      await ask("Go?");
      return results;
    }),
  );
  expect((await reply(engine, run)).output).toEqual(["new(1)", "b(1)", "a(1)", "renamed(1)"]);
  expect(take()).toEqual(["new:1", "renamed:1"]);
});

test.each([
  ["keep", ["one(v1)", "two(v1)"], []],
  ["redo", ["one(v2)", "two(v2)"], ["one:v2", "two:v2"]],
])("new arguments open one review for the batch: %s", async (action, output, ran) => {
  const { engine, run, take, deploy } = await waitingRun();
  deploy("v2", "v2");
  const asking = await reply(engine, run);
  expect(asking.reviews[0].input.changes).toMatchObject([
    { step: "one", reason: "code", diff: "input:\n-v1\n+v2" },
    { step: "two" },
  ]);
  expect(take()).toEqual([]);
  expect([(await reply(engine, await reply(engine, asking, { action }))).output, take()]).toEqual([output, ran]);
});

test("a batch can be settled step by step", async () => {
  const { engine, run, deploy } = await waitingRun();
  deploy("v2", "v2");
  const rest = await reply(engine, await reply(engine, run), { action: "keep", only: ["one"] });
  expect(rest.reviews[0].step).toBe("two");
  expect((await reply(engine, await reply(engine, rest, { action: "redo" }))).output).toEqual(["one(v1)", "two(v2)"]);
});

test.each([
  [{ onChange: "keep" }, {}, "one(v1)"],
  [{ onChange: "redo" }, {}, "one(v2)"],
  [{ onChange: "redo" }, { onChange: "keep" }, "one(v1)"],
])("onChange settles a difference in advance: %o %o", async (options, stepOptions, result) => {
  const { engine, run, deploy } = await waitingRun(options, stepOptions);
  deploy("v2", "v1");
  expect((await reply(engine, await reply(engine, run))).output[0]).toBe(result);
});

test.each([
  ["before the review opens", false],
  ["while it is open", true],
])("resume settles differences %s", async (_, opened) => {
  const { engine, run, take, deploy } = await waitingRun();
  deploy("v2", "v1");
  if (opened) await reply(engine, run);
  await engine.resume(run.id, { onChange: "redo" });
  expect((await engine.wait(run.id)).reviews).toMatchObject([{ kind: "ask" }]);
  expect(take()).toEqual(["one:v2"]);
});

test("a difference is settled before an edit applies, and keep holds until an edit reaches the step", async () => {
  const { engine, run, take, deploy } = await waitingRun();
  deploy("v2", "v2");
  const asking = await edit(engine, run, "base", "x");
  await engine.answer(asking.reviews.find(({ kind }) => kind === "changed").id, { action: "keep" });
  const done = await reply(engine, await reply(engine, await engine.wait(run.id)));
  expect([done.output, take()]).toEqual([["one(xv2)", "two(v1)"], ["one:xv2"]]);
});

test("an edit that has been passed does not excuse a later difference", async () => {
  const { engine, run, deploy } = await waitingRun();
  await edit(engine, run, "base", "x");
  deploy("v1", "v2");
  expect((await reply(engine, run)).reviews).toMatchObject([{ kind: "changed", step: "two" }]);
});

test("rerunning the step whose arguments changed needs no question", async () => {
  const { engine, run, take, deploy } = await waitingRun();
  deploy("v2", "v1");
  expect([(await rerun(engine, run, "one")).reviews, take()]).toEqual([run.reviews, ["one:v2"]]);
});

test.each(["keep", "redo"])("arguments that hold the time cause one question: %s", async (action) => {
  const { work } = recorder();
  let time = 0;
  const engine = await newEngine(COLD);
  let run = await engine.run(workflow("timed", async () => ask("Go?", { input: await work("stamp", time++) })));
  const kinds = [];
  while (run.status === "waiting") {
    kinds.push(run.reviews[0].kind);
    run = await reply(engine, run, { action: run.reviews[0].kind === "changed" ? action : "approve" });
  }
  expect([run.status, kinds]).toEqual([
    "completed",
    action === "keep" ? ["ask", "changed"] : ["ask", "changed", "ask"],
  ]);
});

test("a timer that is kept ends at its first date", async () => {
  let now = 1_000_000;
  const engine = await newEngine({ clock: () => now });
  const run = await engine.run(workflow("nap", { onChange: "keep" }, () => sleep(new Date(now + 100))));
  now += 100;
  expect((await engine.wait(run.id, { until: "rest" })).status).toBe("completed");
});

test("keep never carries an approval to other content", async () => {
  const version = (text) =>
    workflow("w", { onChange: "keep" }, async () => [await review("Ok?", text), await ask("End?", { input: 0 })]);
  const engine = await newEngine();
  const run = await reply(engine, await engine.run(version("A")));
  engine.add(version("B"));
  expect((await reply(engine, run)).reviews).toMatchObject([{ kind: "gate", input: "B" }]);
});

test("a failed step whose code was mended is retried without a question", async () => {
  const { work } = recorder();
  const version = (url) =>
    workflow("w", () => work("get", url, () => (url === "bad" ? Promise.reject(new Error("404")) : "ok")));
  const engine = await newEngine();
  const run = await engine.run(version("bad"));
  engine.add(version("good"));
  await engine.resume(run.id);
  expect((await engine.wait(run.id)).output).toBe("ok");
});

test("a second resume with redo applies a second change", async () => {
  const { engine, run, take, deploy } = await waitingRun();
  for (const version of ["v2", "v3"]) {
    deploy(version, "v1");
    await engine.resume(run.id, { onChange: "redo" });
    await engine.wait(run.id);
  }
  expect(take()).toEqual(["one:v2", "one:v3"]);
});

test("resume with redo leaves a person's edit to its own review", async () => {
  const { engine, run, take, deploy } = await waitingRun();
  await edit(engine, run, "two", "mine");
  deploy("v2", "v2");
  await reply(engine, run);
  await engine.resume(run.id, { onChange: "redo" });
  expect([(await engine.wait(run.id)).reviews, take()]).toMatchObject([[{ kind: "changed", step: "two" }], ["one:v2"]]);
});

test("a wait for a signal takes its new schema", async () => {
  const version = (type) => workflow("w", () => waitFor("n", { returns: { type } }));
  const engine = await newEngine();
  const run = await engine.run(version("string"));
  engine.add(version("number"));
  await engine.resume(run.id);
  await engine.wait(run.id);
  await engine.signal(run.id, "n", 5);
  expect((await engine.wait(run.id)).output).toBe(5);
});

test("after an item has left a list, new code is compared with the items that are still there", async () => {
  const { work, take } = recorder();
  const version = (mark) =>
    workflow("letters", async () => {
      for (const item of await work("list", undefined, () => "ab")) await work("save", item + mark);
      await ask("Go?", { input: 0 });
    });
  const engine = await newEngine();
  const { id } = await engine.run(version(1));
  await engine.edit(id, "list", "b");
  await engine.wait(id);
  take();
  for (const mark of [2, 1]) {
    engine.add(version(mark));
    await engine.resume(id);
    const changed = (await engine.wait(id)).reviews.find(({ kind }) => kind === "changed");
    expect(changed?.input.changes).toMatchObject([{ step: "save#2", reason: "code" }]);
    await engine.answer(changed.id, { action: "redo" });
    await engine.wait(id);
    expect(take()).toEqual([`save:b${mark}`]);
  }
});
