// Deleting one run, and pruning a choice of them.
import { existsSync, readFileSync } from "node:fs";
import { ask, step, waitFor, workflow } from "stepwell";
import { expect, test, vi } from "vitest";
import { signingEngine } from "../door/support.js";
import { latch, newDb, newEngine, onPostgres } from "../support/engines.js";
import { execute, select } from "../support/sql.js";
import { reply } from "../support/steps.js";

const long = (word) => `${word} `.repeat(1000);
const copy = workflow("copy", { tags: () => ({ kind: "copy" }) }, (text) => step("copy", () => text, { input: text }));
const refusal = (message) => ({ code: "conflict", message: expect.stringContaining(message) });

test("a run goes with its children, reviews, tags and own values, and leaves what others use", async () => {
  const db = await newDb();
  const engine = await newEngine({ db });
  const wf = workflow("w", { title: () => "Confidential" }, async () => [
    await copy(long("confidential")),
    await copy(long("common")),
    await ask("Confidential?"),
  ]);
  const { id } = await reply(engine, await engine.run(wf, undefined, { tags: { level: "confidential" } }));
  await engine.run(copy, long("common"), { id: "kept" });
  const tree = [id, ...(await engine.list({ parentId: id })).map((run) => run.id)];
  expect((await engine.delete(id)).sort()).toEqual(tree.sort());
  expect((await engine.peek("kept")).output).toBe(long("common"));
  if (!onPostgres)
    for (const file of [db, `${db}-wal`].filter(existsSync))
      expect(readFileSync(file, "latin1")).not.toMatch(/confidential/i);
  await expect(engine.delete(id)).rejects.toMatchObject({ code: "not_found" });
  await engine.delete("kept");
  for (const table of ["runs", "journal", "links", "reviews", "tags", "chunks", "chunk_uses"])
    expect([table, await select(db, `SELECT * FROM stepwell_${table}`)]).toEqual([table, []]);
});

test.skipIf(onPostgres)("a file too large to rewrite for one run has that run's rows overwritten", async () => {
  const db = await newDb();
  const engine = await newEngine({ db });
  const { id } = await engine.run(copy, long("confidential").repeat(10));
  await execute(
    db,
    "CREATE TABLE padding (data); INSERT INTO padding VALUES (zeroblob(101000000)); DROP TABLE padding",
  );
  await engine.delete(id);
  const file = readFileSync(db);
  expect([file.length > 100_000_000, file.includes("confidential"), readFileSync(`${db}-wal`).length]).toEqual([
    true,
    false,
    0,
  ]);
});

test("a run that is at work, waits or is queued is refused until it has been cancelled", async () => {
  const db = await newDb();
  const [engine, looker] = [await newEngine({ db }), await newEngine({ db, work: false })];
  const begun = latch();
  await engine.start(
    workflow("works", () => step("work", () => new Promise(begun.open))),
    undefined,
    { id: "running" },
  );
  await begun;
  await engine.run(
    workflow("waits", () => waitFor("go")),
    undefined,
    { id: "waiting" },
  );
  await looker.start(
    workflow("unserved", () => 1),
    undefined,
    { id: "queued" },
  );
  for (const id of ["running", "waiting", "queued"]) {
    await expect(looker.delete(id)).rejects.toMatchObject(refusal(`it is ${id}. Let it end, or cancel it`));
    await looker.cancel(id);
    // A worker may take a moment to notice.
    expect(await vi.waitFor(() => looker.delete(id), { timeout: 3_600_000 })).toEqual([id]);
  }
  expect((await engine.run(copy, "anew", { id: "running", until: "end" })).output).toBe("anew");
});

test("a finished run is refused while a child of it goes on", async () => {
  const engine = await newEngine();
  const begun = latch();
  const slow = workflow("slow", () => step("begin", () => begun.open()).then(() => waitFor("go")));
  const wf = workflow("w", () => Promise.race([slow(undefined, { id: "slow" }), step("quick", () => begun)]));
  await engine.run(wf, undefined, { id: "top", until: "end" });
  await expect(engine.delete("top")).rejects.toMatchObject(refusal("its child run slow is"));
  await engine.signal("slow", "go");
  await engine.wait("slow", { until: "end" });
  expect((await engine.delete("top")).sort()).toEqual(["slow", "top"]);
});

test("a run whose result another needs is refused, and a shared child stays for the run that is left", async () => {
  const engine = await newEngine();
  const user = workflow("user", (id) => copy("text", { id }));
  await engine.run(copy, "text", { id: "alone" });
  for (const [id, child] of [
    ["a", "alone"],
    ["b", "shared"],
    ["c", "shared"],
  ])
    await engine.run(user, child, { id, until: "end" });
  await expect(engine.delete("alone")).rejects.toMatchObject(refusal("run a has it as a child"));
  await expect(engine.delete("shared")).rejects.toMatchObject(refusal("it is part of run b"));
  expect([await engine.delete("a"), await engine.delete("alone"), await engine.delete("b")]).toEqual([
    ["a"],
    ["alone"],
    ["b"],
  ]);
  expect((await engine.delete("c")).sort()).toEqual(["c", "shared"]);
});

test("a run that is deleted as soon as it ends is in the audit log all the same", async () => {
  const db = await newDb();
  const { engine, settings, log } = await signingEngine({ db });
  const { id } = await engine.run(workflow("audited", { policies: ["audit_full"] }, () => step("pay", () => 1)));
  await engine.close();
  // As if its worker had died before it wrote the log.
  await execute(db, "DELETE FROM stepwell_documents WHERE run_id IS NOT NULL");
  const next = await newEngine({ db, ...settings, auditLog: `${log}.next` });
  await next.documents.put("audit-due", id, true, { runId: id });
  await next.delete(id);
  expect(readFileSync(`${log}.next`, "utf8")).toContain("workflow_completed");
});

test("prune takes only the trees whose top run has the workflow, batch and tags", async () => {
  const engine = await newEngine();
  const outer = workflow("outer", () => copy("text"));
  await engine.run(outer, undefined, { id: "a", tags: { customer: "acme" }, until: "end" });
  await engine.run(copy, "text", { id: "b", tags: { customer: "acme" } });
  await engine.run(copy, "text", { id: "c", tags: { customer: "globex" }, batch: "may" });
  const chosen = async (choice) => (await engine.prune({ olderThanMs: 0, dryRun: true, ...choice })).sort();
  expect(await chosen({ workflow: "copy" })).toEqual(["b", "c"]);
  expect(await chosen({ tags: { kind: "copy" } })).toEqual(["b", "c"]);
  expect(await chosen({ batch: "may" })).toEqual(["c"]);
  expect(await chosen({ tags: { customer: "acme" }, olderThanMs: 3_600_000 })).toEqual([]);
  for (const choice of [{ tags: { customer: undefined } }, { workflow: "" }, { workflow: null }, { batch: "" }])
    await expect(chosen(choice)).rejects.toMatchObject({ code: "bad_usage" });
  expect(await engine.prune({ olderThanMs: 0, workflow: copy, tags: { customer: "acme" } })).toEqual(["b"]);
  expect(await engine.prune({ olderThanMs: 0, tags: { customer: "acme" } })).toHaveLength(2);
  expect(await engine.list()).toMatchObject([{ id: "c" }]);
});
