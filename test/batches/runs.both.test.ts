import { join } from "node:path";
import { strFromU8, unzipSync } from "fflate";
import { ask, exportBatch, review, runBatch, sleep, step, workflow } from "stepwell";
import { expect, test } from "vitest";
import { z } from "zod";
import { latch, newDb, newEngine } from "../support/engines.js";
import { tempDir, writeFiles } from "../support/files.js";

const csv = (text) => ({ name: "list.csv", bytes: Buffer.from(text) });
const marks = ({ items }) =>
  items
    .map(({ name, added, changed, missing }) => [name, added && "added", changed && "changed", missing && "missing"])
    .map((words) => words.filter(Boolean).join(" "));
const statuses = ({ items }) => items.map(({ status }) => status);
const records = async (engine, flow, batch = "list") =>
  Buffer.from((await exportBatch(engine, flow, { batch, format: "jsonl" })).bytes)
    .toString()
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

async function counting() {
  const engine = await newEngine({ work: "own" });
  const did = [];
  const flow = workflow("pay", (input) => step("pay", () => did.push(input), { input }));
  return { engine, flow, did, run: (each, options) => runBatch(engine, flow, { each, ...options }) };
}

test("a list that is given again, sorted and saved another way, adds what is new and reports what has changed", async () => {
  const { run, did } = await counting();
  const first = await run(csv("id,sum\n1,10\n2,20\n3,30"));
  const second = await run(csv("sum;id\n40;4\n31;3\n10;1"));
  expect(marks(second)).toEqual(["4 added", "3 changed", "1", "2 missing"]);
  expect(second.items[2].runId).toBe(first.items[0].runId);
  expect(second.notices).toContain("Changed since they were started, and left as they are: 3.");
  expect(did.map(({ sum }) => sum).sort()).toEqual(["10", "20", "30", "40"]);
});

test("rows without an id are known by their content, so that inserting one repeats none", async () => {
  const { run, did } = await counting();
  await run(csv("kind,sum\ntea,1\ntea,2\ntea,3"));
  expect(marks(await run(csv("kind,sum\ntea,9\ntea,1\ntea,22\ntea,3\ntea,3")))).toEqual([
    "row-2-2 added",
    "row-2",
    "row-3 changed",
    "row-4",
    "row-6 added",
  ]);
  expect(did).toHaveLength(5);
});

test("a bad row starts once it is mended, and a file keeps its name when a namesake comes", async () => {
  const { run } = await counting();
  expect(statuses(await run(csv("id,sum\n1,10\n2,2,0")))).toEqual(["completed", "failed"]);
  expect(marks(await run(csv("id,sum\n1,10\n2,20")))).toEqual(["1", "2 added"]);

  const dir = tempDir({ "notes/ann.txt": "One\n" });
  await run(join(dir, "notes"));
  writeFiles(dir, { "notes/ann.txt": "One\r\n", "notes/ann.md": "Two", "other/notes/bo.md": "Three" });
  expect(marks(await run(join(dir, "notes")))).toEqual(["ann-md added", "ann"]);
  await expect(run(join(dir, "other/notes"))).rejects.toThrow(/"notes" was made from .*--batch/);
  expect(marks(await run(join(dir, "other/notes"), { batch: "notes" }))[0]).toBe("bo added");
});

test("a pruned item is not run again, but one that has changed or never began is", async () => {
  const { run, did, engine } = await counting();
  await run(csv("id,sum\n1,10\n2,20"));
  await engine.prune({ olderThanMs: 0 });
  const stop = new AbortController();
  await expect(run(csv("id,sum\n3,30"), { signal: stop.signal, onNotice: () => stop.abort() })).rejects.toThrow();
  const second = await run(csv("id,sum\n1,10\n2,21"));
  expect([marks(second), second.notices.at(-1)]).toEqual([["2 added"], expect.stringMatching(/since deleted: row 2/)]);
  expect(marks(await run(csv("id,sum\n2,21\n3,30")))).toEqual(["2", "3 added"]);
  expect(did).toHaveLength(4);
});

test("two calls at once, from two engines, start each item once", async () => {
  const db = await newDb();
  const did = [];
  const flow = workflow("pay", (input) => step("pay", () => did.push(input), { input }));
  const engines = [await newEngine({ db, work: "own" }), await newEngine({ db, work: "own" })];
  const each = [1, 2, 3, 4, 5, 6];
  const [one, other] = await Promise.all(engines.map((engine) => runBatch(engine, flow, { each, batch: "b" })));
  expect(one.items.map(({ runId }) => runId)).toEqual(other.items.map(({ runId }) => runId));
  expect(did.sort()).toEqual(each);
});

test("a batch that was stopped carries on, and waits through a short sleep", async () => {
  const engine = await newEngine({ work: "own", concurrency: 1 });
  const [did, stop, stopped] = [[], new AbortController(), latch()];
  const flow = workflow("nap", async (input) => {
    const work = async () => {
      if (did.push(input) !== 2) return;
      stop.abort();
      await stopped;
    };
    await step("work", work, { input });
    await sleep(20);
  });
  const options = { each: ["a", "b", "c"], batch: "b" };
  await expect(runBatch(engine, flow, { ...options, signal: stop.signal })).rejects.toThrow(/abort/);
  stopped.open();
  expect((await records(engine, flow, "b"))[2]).toMatchObject({ item: "item-3", state: "pending", run_id: null });
  const seen = [];
  const batch = await runBatch(engine, flow, { ...options, onProgress: (progress) => seen.push(progress) });
  expect([statuses(batch), did]).toEqual([Array(3).fill("completed"), options.each]);
  expect(seen.at(-1)).toMatchObject({ total: 3, done: 3, waiting: 0, failed: 0, msLeft: 0 });
});

test("a sample's gates stay open, the same on every call, and the others are answered as unseen", async () => {
  const engine = await newEngine({ work: "own" });
  const child = workflow("child", (n) => review("Second?", n));
  const flow = workflow("gated", async (n) => ({ n: await child(await review("First?", n)) }));
  const options = { each: [1, 2, 3, 4, 5], batch: "list", sample: 2, by: "ada" };
  const held = ({ items }) =>
    items.filter(({ status, sampled }) => status === "waiting" && sampled).map(({ name }) => name);
  const first = await runBatch(engine, flow, options);
  expect([held(first).length, statuses(first).filter((one) => one === "completed").length]).toEqual([2, 3]);
  expect(held(await runBatch(engine, flow, { ...options, each: [1, 2, 3, 4, 5, 6, 7] }))).toEqual(held(first));

  const passed = first.items.find(({ sampled }) => !sampled);
  const answered = (await engine.events(passed.runId)).find(({ type }) => type === "review_answered");
  expect(answered).toMatchObject({ by: "ada", unseen: true });
  expect((await engine.review(answered.reviewId)).reply).toMatchObject({ by: "ada", unseen: true });

  const [gate] = await engine.reviews();
  expect((await engine.answer(gate.id, { action: "approve", value: 9 }, { by: "bo" })).reply.unseen).toBeUndefined();
  await runBatch(engine, flow, { ...options, sample: undefined, all: true });
  const rows = await records(engine, flow);
  expect(rows.find((row) => row.run_id === passed.runId)).toMatchObject({ approved_by: "unseen", edited: null });
  expect(rows.find((row) => row.run_id === gate.runId)).toMatchObject({
    n: 9,
    approved_by: "bo (First?); unseen (Second?)",
    edited: "First?",
  });
});

test("all answers no question, and no gate that is for certain people", async () => {
  const engine = await newEngine({ work: "own" });
  const waits = {
    ask: () => ask("Refund?"),
    assigned: () => review("Fine?", 1, { assignee: "ada" }),
    counted: () => review("Fine?", 1, { approvals: 2 }),
  };
  const flow = workflow("guarded", (kind) => waits[kind]());
  const batch = await runBatch(engine, flow, { each: Object.keys(waits), batch: "b", all: true, by: "ada" });
  expect(statuses(batch)).toEqual(["waiting", "waiting", "waiting"]);
  expect((await engine.reviews()).flatMap(({ approvedBy = [] }) => approvedBy)).toEqual([]);
});

test("an export has a column for each field, and in a spreadsheet text stays text", async () => {
  const engine = await newEngine({ work: "own" });
  const flow = workflow("table", { input: z.object({ id: z.string() }) }, ({ id }) => {
    if (id === "bad") throw new Error("No such order.");
    return {
      code: "12",
      note: "=1+1",
      sum: -2.5,
      state: "CA",
      to: { zip: id },
      tags: ["a", "b"],
      long: "x".repeat(40_000),
    };
  });
  const { items } = await runBatch(engine, flow, { each: csv("id\n007\nbad") });
  const { id } = await engine.run(flow, { id: "9" }, { batch: "list" });
  const file = (format) => exportBatch(engine, flow, { batch: "list", format });

  const lines = Buffer.from((await file("csv")).bytes)
    .toString()
    .replace(/x{40000}/g, "x")
    .split("\r\n");
  expect(lines).toEqual([
    "\ufeffitem,state,code,note,sum,output.state,to.zip,tags,long,approved_by,edited,error,source,run_id",
    `"007",completed,12,'=1+1,-2.5,CA,"007","a; b",x,,,,row 2,${items[0].runId}`,
    `bad,failed,,,,,,,,,,No such order.,row 3,${items[1].runId}`,
    `${id},completed,12,'=1+1,-2.5,CA,9,"a; b",x,,,,,${id}`,
    "",
  ]);
  expect((await records(engine, flow))[0]).toMatchObject({ code: "12", sum: -2.5, tags: ["a", "b"] });

  const { bytes, warnings } = await file("xlsx");
  const sheet = strFromU8(unzipSync(bytes)["xl/worksheets/sheet1.xml"]);
  const numbers = [...sheet.matchAll(/<c (?![^>]*t="s")[^>]*><v>(.*?)<\/v>/g)].map(([, value]) => value);
  expect([numbers, sheet.includes("<f>")]).toEqual([["-2.5", "-2.5"], false]);
  expect(warnings).toEqual(["Not done, but failed: bad.", expect.stringMatching(/cut: texts of 007.*jsonl/)]);
  await expect(exportBatch(engine, flow, { batch: "lst", format: "csv" })).rejects.toThrow(/no batch "lst".*"list"/);
});
