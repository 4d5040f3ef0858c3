import { ask, step, waitFor, workflow } from "stepwell";
import { expect, test } from "vitest";
import { StepRecord } from "../../src/engine/journal/record.js";
import { newDb, newEngine } from "../support/engines.js";

const long = workflow("long", async () => {
  await Promise.all(Array.from({ length: 5100 }, (_, n) => step("count", () => n, { input: n })));
  const word = await waitFor("word");
  return step("repeat", () => String(word).repeat(1000), { input: word });
});

test("an engine that has looked at a run sees all that another process adds", async () => {
  const db = await newDb();
  const [worker, reader] = [await newEngine({ db, workflows: [long] }), await newEngine({ db, work: false })];
  const { id } = await worker.run(long);
  expect(await reader.get(id)).toEqual(await worker.get(id));
  await worker.signal(id, "word", "again ");
  await worker.wait(id, { until: "end" });
  const [one, other] = await Promise.all([reader.get(id), reader.get(id)]);
  expect(one.steps.at(-1).output).toBe("again ".repeat(1000));
  expect([one, other]).toEqual([await (await newEngine({ db, work: false })).get(id), one]);
});

test("a run that was pruned is not taken for a later one with its id", async () => {
  const echo = workflow(
    "echo",
    async (text) => (await step("say", () => text, { input: text })) && step("end", () => 1),
  );
  const db = await newDb();
  const now = Date.now();
  const [worker, reader] = [await newEngine({ db, clock: () => now }), await newEngine({ db, work: false })];
  await worker.run(echo, "first", { id: "same" });
  expect((await reader.get("same")).input).toBe("first");
  await (await newEngine({ db, work: false, clock: () => now + 1 })).prune({ olderThanMs: 0 });
  await worker.run(echo, "second", { id: "same" });
  expect(await reader.get("same")).toMatchObject({ input: "second", steps: [{ output: "second" }, {}] });
});

test("a forecast, and a change that no worker has taken, leave no trace in what is shown later", async () => {
  const order = workflow("order", async () => {
    const items = await step("items", () => 1);
    return ask("Go?", { input: await step("count", () => items + 1, { input: items }) });
  });
  const db = await newDb();
  const first = await newEngine({ db });
  const { id } = await first.run(order);
  await first.close();
  const reader = await newEngine({ db, work: false, workflows: [order] });
  const before = await reader.get(id);
  await reader.forecast(id, [{ step: "items", value: 5 }]);
  expect(await reader.get(id)).toEqual(before);
  await reader.edit(id, "items", 7);
  await reader.get(id);
  const worker = await newEngine({ db, workflows: [order] });
  await worker.wait(id);
  expect(await reader.get(id)).toEqual(await worker.get(id));
  expect((await reader.history(id, "items")).map(({ output }) => output)).toEqual([1, 7]);
});

test("a record's copy has every field", () => {
  const record = new StepRecord({ id: 0 }, undefined, undefined, 0, 0);
  for (const field of Object.keys(record)) record[field] = { field };
  expect(record.copy(record.group)).toStrictEqual(record);
});
