// A stage's outputs go different ways at once: one is edited, another deleted, changed in the journal or not writable.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { newDb, newEngine } from "../support/engines.js";
import { A, B, bench, contract, declared, out, writing } from "./support.js";

const [X, Y] = [out(A, "x.md"), out(A, "y.md")];

/** The first stage is at its gate. `editInJournal` changes its file x, and no worker hears of it. */
async function atGate() {
  const db = await newDb();
  const files = { [contract(A)]: declared("a", [], ["`output/x.md`", "`output/y.md`"]), [contract(B)]: "JOB b" };
  const script = writing((_, take) => ({ "x.md": `x ${take}`, "y.md": `y ${take}` }));
  const first = await bench(files, script, { config: { db } });
  const { run } = await first.ws.next();
  const editInJournal = async () => {
    const { output } = (await first.engine.history(run.id, A)).at(-1);
    await first.engine.close();
    const other = await newEngine({ db, work: false });
    await other.edit(run.id, A, { ...output, files: { ...output.files, [X]: "In the journal" } });
    return bench({}, script, { config: { db }, dir: first.dir });
  };
  return { ...first, run, editInJournal };
}

describe.each([
  ["together", [["edit", "delete"]], "stage-gate"],
  ["after the edit", [["edit"], ["delete"]], "stage-gate"],
  // The stage has no result that could hold this edit, so a review records it before the file is replaced.
  ["before the edit", [["delete"], ["edit"]], "disk-conflict"],
])("an edit of one output, where the deletion of another is recorded %s,", (_, rounds, form) => {
  async function synced() {
    const all = await atGate();
    const acts = { edit: () => all.write({ [Y]: "Mine" }), delete: () => all.remove(X) };
    for (const round of rounds) {
      for (const act of round) acts[act]();
      await all.ws.sync();
      await all.engine.wait(all.run.id);
    }
    return all;
  }

  test("is replaced only with a person's word, and is carried over if they say so", async () => {
    const { ws, engine, run, stages, read, server, answer, texts } = await synced();
    expect((await stages())[0]).toMatchObject({ state: "pending", edited: true });
    await expect(ws.next()).rejects.toThrow("would replace your edit");
    await engine.resume(run.id);
    await engine.wait(run.id);
    expect(read(Y)).toBe("Mine");
    const [review] = (await ws.next({ redo: true, keepEdits: true })).run.reviews;
    expect(review.form).toBe(form);
    if (form === "disk-conflict") await answer(review, { action: "redo" });
    expect(await texts(A)).toContain("Mine");
    expect([read(X), server.requests.at(-1).text]).toEqual(["x 2", expect.stringContaining("+Mine")]);
    expect(server.requests.at(-1).text).not.toContain("-x 1");
    expect((await stages())[0].state).toBe("review");
  });

  test.each([
    ["a reset", ({ ws }) => ws.reset()],
    ["its deletion", ({ remove }) => remove(Y)],
  ])("holds nothing up after %s", async (_what, act) => {
    const all = await synced();
    await act(all);
    expect((await all.ws.next()).ran).toEqual([A]);
  });
});

test("an edit in the journal that is not on disk yet is no conflict for a redo", async () => {
  const { ws, remove, read } = await (await atGate()).editInJournal();
  remove(Y);
  const { run } = await ws.next({ redo: true });
  expect([run.reviews.map(({ form }) => form), read(X)]).toEqual([["stage-gate"], "x 2"]);
});

describe("while an output cannot be written", () => {
  async function blocked() {
    const all = await (await atGate()).editInJournal();
    all.remove(X);
    mkdirSync(join(all.dir, X));
    return all;
  }

  test("another can be edited, and edited again", async () => {
    const { ws, engine, runId, write, remove, read } = await blocked();
    write({ [Y]: "Mine" });
    await expect(ws.sync()).rejects.toMatchObject({ code: "write_failed" });
    remove(X);
    write({ [Y]: "Mine again" });
    await ws.sync();
    const { reviews } = await engine.wait(await runId());
    expect([reviews.map(({ form }) => form), read(X), read(Y)]).toEqual([
      ["stage-gate"],
      "In the journal",
      "Mine again",
    ]);
  });

  test.each([
    ["skipped", (ws) => ws.skip(A)],
    ["reset", (ws) => ws.reset()],
  ])("its stage can be %s", async (_, act) => {
    const { ws, write, read, texts } = await blocked();
    write({ [Y]: "Mine" });
    await act(ws);
    expect([read(Y), await texts(A)]).toEqual([undefined, expect.arrayContaining(["Mine"])]);
  });
});
