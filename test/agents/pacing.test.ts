import { agent, parallel, workflow } from "stepwell";
import { expect, test } from "vitest";
import { latch } from "../support/engines.js";
import { withModel } from "./support.js";

const fan = (count, options) =>
  workflow("fan", () =>
    parallel(Array.from({ length: count }, (_, key) => () => agent("work", { key, prompt: "Go.", ...options }))),
  );
const terms = (options) => (server) => ({ model: server.provider("compatible", options) });

test("a model's concurrency holds across runs", async () => {
  const full = latch();
  let active = 0;
  let most = 0;
  const script = async () => {
    most = Math.max(most, ++active);
    if (active === 2) full.open();
    await full;
    await new Promise(setImmediate);
    active--;
    return "Done.";
  };
  const { engine } = await withModel(script, terms({ concurrency: 2 }));
  const flow = fan(6);
  const runs = await Promise.all([1, 2, 3].map(() => engine.run(flow, undefined)));
  expect([runs.flatMap(({ output }) => output).length, most]).toEqual([18, 2]);
});

test("a cancelled run gives up its place in a model's queue", async () => {
  const { engine, server } = await withModel(
    (_, index) => (index === 0 ? latch() : "Done."),
    terms({ concurrency: 1 }),
  );
  const { id } = await engine.start(fan(3), undefined);
  await server.received(1);
  await engine.cancel(id);
  expect((await engine.run(fan(1), undefined)).output).toEqual(["Done."]);
  expect(server.requests).toHaveLength(2);
});

test("calls beyond a model's rate wait for the next minute, holding no worker", async () => {
  const minutes = [];
  const script = () => `Call ${minutes.push(engine.now() / 60_000)}.`;
  const { engine } = await withModel(script, (server) => ({ ...terms({ requestsPerMinute: 2 })(server), now: 0 }));
  const run = await engine.run(fan(5), undefined, { until: "rest" });
  expect(run).toMatchObject({ status: "waiting", wakeAt: 60_000 });
  expect((await engine.wait(run.id)).status).toBe("completed");
  expect(minutes).toEqual([0, 0, 1, 1, 2]);
});

test.each([
  [2000, 62_000],
  [30_000, 65_000],
])("a call that is first answered after %i ms counts against the rate until %i", async (ms, until) => {
  const times = [];
  const script = () => {
    if (times.push(engine.now()) === 1) engine.skip(ms);
    return "Done.";
  };
  const { engine } = await withModel(script, (server) => ({ ...terms({ requestsPerMinute: 1 })(server), now: 0 }));
  await engine.run(fan(2), undefined);
  expect(times).toEqual([0, until]);
});

test("one 429 holds back the model's other calls for as long as it says", async () => {
  const { engine, server } = await withModel([{ status: 429, headers: { "retry-after": "10800" } }, "Done."], {
    now: 0,
  });
  const flow = fan(1);
  const first = await engine.run(flow, undefined, { until: "rest" });
  const second = await engine.run(flow, undefined, { until: "rest" });
  expect([first.wakeAt, second.wakeAt, server.requests.length]).toEqual([10_800_000, 10_800_000, 1]);
  expect((await engine.wait(second.id)).output).toEqual(["Done."]);
});
