import { ask, parallel, StepwellError, step, workflow } from "stepwell";
import { expect, test } from "vitest";
import { z } from "zod";
import { COLD, latch, newEngine } from "../support/engines.js";
import { recorder, reply } from "../support/steps.js";

const turns = async (count) => {
  for (let turn = 0; turn < count; turn++) await new Promise(setImmediate);
};

test.each([
  ["parallel", (calls) => parallel(calls)],
  ["Promise.all", (calls) => Promise.all(calls.map((call) => call()))],
])("when two of a hundred calls under %s fail, resume makes exactly two calls", async (_, all) => {
  const { work, take } = recorder();
  const broken = new Set([17, 83]);
  const body = (n) => async () => {
    await turns((n * 37) % 11);
    if (broken.delete(n)) throw new Error(`no ${n}`);
    return n;
  };
  const numbers = Array.from({ length: 100 }, (_, n) => n);
  const engine = await newEngine();
  const run = await engine.run(
    workflow("wide", () => all(numbers.map((n) => () => work("call", n, body(n), { key: n })))),
  );
  expect([run.status, run.error.message, take().length]).toEqual(["failed", "no 17", 100]);
  expect((await engine.resume(run.id)).retried.sort()).toEqual(["call:17", "call:83"]);
  expect([(await engine.wait(run.id)).output, take().sort()]).toEqual([numbers, ["call:17", "call:83"]]);
});

test("resume does not retry a failure that the workflow dealt with", async () => {
  const { work, take } = recorder();
  let up = false;
  const flaky = () => (up ? "ok" : Promise.reject(new Error("down")));
  const wf = workflow("billing", async () => {
    const paid = await work("card", 1, flaky).catch(() => work("invoice", 1));
    try {
      return [paid, await work("ship", 1, flaky)];
    } catch {
      throw new Error("Shipping failed");
    }
  });
  const engine = await newEngine();
  const run = await engine.run(wf);
  expect(run.error).toMatchObject({ code: "workflow_error", message: "Shipping failed" });
  up = true;
  take();
  expect(await engine.resume(run.id)).toEqual({ retried: ["ship"] });
  expect([(await engine.wait(run.id)).output, take()]).toEqual([["invoice(1)", "ok"], ["ship:1"]]);
});

test("a caught error is the same on the first pass and on replay", async () => {
  const seen = [];
  const wf = workflow("caught", async () => {
    const fail = () => Promise.reject(Object.assign(new TypeError("gone"), { code: "ENOENT" }));
    const error = await step("read", fail).catch((thrown) => thrown);
    seen.push([
      error instanceof StepwellError,
      error.code,
      error.message,
      error.step,
      error.cause.name,
      error.cause.code,
    ]);
    await ask("Go?");
  });
  const engine = await newEngine(COLD);
  await reply(engine, await engine.run(wf));
  expect(seen).toEqual(Array(2).fill([true, "step_failed", "gone", "read", "TypeError", "ENOENT"]));
});

test("retries back off as asked, and a long back-off holds no worker", async () => {
  let now = 0;
  const attempts = [];
  const body = ({ attempt }) => {
    attempts.push([attempt, now]);
    throw attempt === 4 ? new StepwellError("busy", "later", { retryAfterMs: 10_800_000 }) : new Error("down");
  };
  const retry = { maxAttempts: 5, backoffMs: 100, backoffMultiplier: 3, maxBackoffMs: 500 };
  const engine = await newEngine({ clock: () => now });
  let run = await engine.run(workflow("patient", () => step("call", body, { retry })));
  while (run.status === "waiting") {
    now = run.wakeAt;
    run = await engine.wait(run.id, { until: "rest" });
  }
  expect(attempts).toEqual([
    [1, 0],
    [2, 100],
    [3, 400],
    [4, 900],
    [5, 10_800_900],
  ]);
  expect((await engine.get(run.id)).steps[0].attempts).toHaveLength(4);
});

test("a step that outlasts its time is aborted and fails", async () => {
  const aborted = latch();
  const body = ({ signal }) =>
    new Promise(() => signal.addEventListener("abort", () => aborted.open(signal.reason.code)));
  const run = await (await newEngine()).run(workflow("slow", () => step("hang", body, { timeoutMs: 5 })));
  expect([run.error.code, await aborted]).toEqual(["timeout", "timeout"]);
});

test("bad input creates no run, and bad output fails it", async () => {
  const wf = workflow("typed", { input: z.object({ n: z.number() }), output: { type: "string" } }, ({ n }) => n);
  const engine = await newEngine();
  await expect(engine.run(wf, { n: "1" })).rejects.toMatchObject({
    code: "bad_input",
    message: expect.stringContaining("n: "),
  });
  expect(await engine.list()).toEqual([]);
  expect((await engine.run(wf, { n: 1 })).error.code).toBe("workflow_schema");
});

test("an id attaches for the same input, whatever the order of its keys, and is a conflict for other input", async () => {
  const { work, take } = recorder();
  const wf = workflow("once", () => work("a"));
  const engine = await newEngine();
  const runs = await Promise.all([
    engine.run(wf, { a: 1, b: 2 }, { id: "x" }),
    engine.run(wf, { b: 2, a: 1 }, { id: "x" }),
  ]);
  expect([runs.map(({ status }) => status), take()]).toEqual([["completed", "completed"], ["a"]]);
  await expect(engine.run(wf, { a: 2 }, { id: "x" })).rejects.toMatchObject({ code: "conflict" });
});

test("a run past the limit of steps fails with the reason", async () => {
  const wf = workflow("endless", async () => {
    for (let n = 0; ; n++) await step("s", () => n, { input: n }).catch(() => {});
  });
  const run = await (await newEngine({ limits: { steps: 5 } })).run(wf);
  expect(run.error).toMatchObject({ code: "limit", message: expect.stringContaining("5 steps") });
});

test("the engine refuses an option that it does not know, before it does anything", async () => {
  const engine = await newEngine();
  const wf = workflow("w", () => 1);
  const { id } = await engine.run(wf);
  const misuses = [
    () => engine.prune({ olderThanMs: 0, dry_run: true }),
    () => engine.run(wf, 1, { runId: "x" }),
    () => engine.run(wf, 1, { id: ".." }),
    () => engine.wait(id, { until: "ended" }),
    () => engine.list({ state: "failed" }),
    () => engine.reviews({ run: id }),
  ];
  for (const misuse of misuses) await expect(misuse()).rejects.toMatchObject({ code: "bad_usage" });
  expect(await engine.list()).toMatchObject([{ id }]);
});
