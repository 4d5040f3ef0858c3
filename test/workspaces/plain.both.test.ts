import { renameSync } from "node:fs";
import { join } from "node:path";
import { Workspace } from "stepwell/folders";
import { describe, expect, test } from "vitest";
import { latch, newDb, newEngine } from "../support/engines.js";
import { A, B, bench, C, contract, echo, jobOf, out, PLAIN } from "./support.js";

describe("a plain workspace", () => {
  test("next runs one stage at a time, and an edit is the next stage's input word for word", async () => {
    const { ws, server, states, write, read, jobs } = await bench({ ...PLAIN, "references/style.md": "No jargon." });
    expect(await states()).toEqual(["pending", "pending", "pending"]);
    expect((await ws.next()).ran).toEqual([A]);
    expect(read(out(A))).toMatch(/^research /);
    expect(await states()).toEqual(["review", "pending", "pending"]);
    const edit = "  My *own* <b>finding</b> — $& {{x}}\n\n\ttabbed\n";
    write({ [out(A)]: edit });
    expect((await ws.next()).ran).toEqual([B]);
    expect(server.requests[1].body.messages[0]).toEqual({ role: "system", content: "Be brief." });
    expect(server.requests[1].text).toContain(edit);
    expect(server.requests[1].text).toContain("No jargon.");
    await ws.next();
    expect(server.requests[2].text).not.toContain("finding");
    expect(await ws.next()).toMatchObject({ ran: [], run: { status: "completed" } });
    expect(await states()).toEqual(["done", "done", "done"]);
    expect(jobs()).toEqual(["research", "outline", "draft"]);
  });

  test.each(["deleted", "emptied"])(
    "a %s output makes its stage the next, and the same result stops there",
    async (how) => {
      const { ws, states, write, remove, read, jobs } = await bench();
      await ws.runAll();
      const before = read(out(B));
      if (how === "deleted") remove(out(B));
      else write({ [out(B)]: " \r\n" });
      expect(await states()).toEqual(["done", "pending", "done"]);
      expect((await ws.next()).ran).toEqual([B]);
      expect(read(out(B))).toBe(before);
      expect(await states()).toEqual(["done", "review", "done"]);
      await ws.runAll();
      expect(jobs()).toEqual(["research", "outline", "draft", "outline"]);
    },
  );

  test("outputs that are there before any run are adopted, and so is one written for a stage that failed", async () => {
    const script = (request) => (jobOf(request) === "outline" ? { status: 401 } : echo(request));
    const { ws, states, write, read, jobs, server } = await bench({ ...PLAIN, [out(A)]: "Mine." }, script);
    expect(await states()).toEqual(["done", "pending", "pending"]);
    expect((await ws.next()).run.status).toBe("failed");
    expect(read(out(B))).toBeUndefined();
    expect(await states()).toEqual(["done", "failed", "pending"]);
    write({ [out(B)]: "My outline." });
    expect(await states()).toEqual(["done", "done", "pending"]);
    expect((await ws.next()).ran).toEqual([C]);
    expect(jobs()).toEqual(["outline", "draft"]);
    expect(server.requests[1].text).toContain("My outline.");
  });

  test("a failed call stops the line, and next tries it once more", async () => {
    const { ws, read, server } = await bench(PLAIN, [{ status: 401 }, { status: 401 }, "Found."]);
    expect(await ws.runAll()).toMatchObject({ ran: [], run: { status: "failed" } });
    expect((await ws.next()).run.status).toBe("failed");
    expect([server.requests.length, read(out(A))]).toEqual([2, undefined]);
    expect((await ws.next()).ran).toEqual([A]);
    expect(read(out(A))).toBe("Found.");
  });

  test("a failed redo leaves the earlier output on disk", async () => {
    const { ws, write, read, states } = await bench(PLAIN, ["First.", { status: 401 }, "Second."]);
    await ws.next();
    write({ [contract(A)]: "JOB research, anew" });
    await ws.next();
    expect([read(out(A)), (await states())[0]]).toEqual(["First.", "failed"]);
    await ws.next();
    expect(read(out(A))).toBe("Second.");
  });

  test("a contract that is still empty is refused by name, before there is a run", async () => {
    const { ws, runId } = await bench({ ...PLAIN, [contract(A)]: "\n" });
    await expect(ws.next()).rejects.toThrow(contract(A));
    expect(await runId()).toBeUndefined();
  });

  test("a file saved again with a mark, other line ends or as UTF-16 has not changed", async () => {
    const { ws, write, states, jobs } = await bench(
      { ...PLAIN, [contract(A)]: "JOB research\nby café" },
      "Né\r\nici\n",
    );
    await ws.runAll();
    write({ [out(A)]: "\ufeffNé\r\nici\r\n", [contract(A)]: Buffer.from("\ufeffJOB research\r\nby café", "utf16le") });
    expect(await states()).toEqual(["done", "done", "done"]);
    expect(await ws.sync()).toBe(false);
    expect(jobs()).toHaveLength(3);
  });

  test("names in another letter case are found, and written to as they are spelled", async () => {
    const files = {
      "Stages/01_a/context.md": "JOB a",
      "Stages/01_a/Output/OUTPUT.md": "Mine.",
      "Stages/02_b/Context.MD": "JOB b",
    };
    const { ws, server, read } = await bench(files);
    expect((await ws.next()).ran).toEqual(["02_b"]);
    expect(server.requests[0].text).toContain("Mine.");
    await ws.next({ stage: "a", redo: true });
    expect(read("Stages/01_a/Output/OUTPUT.md")).toMatch(/^a /);
  });
});

describe("staleness", () => {
  test("a changed reference marks only its readers, names itself, and is redone a stage at a time", async () => {
    const { ws, stages, states, write, remove, jobs } = await bench();
    await ws.runAll();
    write({ [`stages/${B}/references/tone.md`]: "Be warm." });
    expect((await stages()).map(({ changed }) => changed)).toEqual([[], [`stages/${B}/references/tone.md`], []]);
    expect(await ws.sync()).toBe(true);
    expect(await states()).toEqual(["done", "stale", "done"]);
    expect((await ws.next()).ran).toEqual([B]);
    expect((await stages())[2]).toMatchObject({ state: "stale", changed: [out(B)] });
    expect((await ws.next()).ran).toEqual([C]);
    remove(`stages/${B}/references`);
    await ws.runAll();
    expect(jobs().slice(3)).toEqual(["outline", "draft"]);
  });

  test("a shared reference marks every stage, and keep accepts them until something changes again", async () => {
    const { ws, states, write, jobs } = await bench();
    await ws.runAll();
    write({ "references/style.md": "Short words." });
    expect(await states()).toEqual(["stale", "stale", "stale"]);
    await ws.next({ keep: true, stage: "research" });
    expect(await states()).toEqual(["done", "stale", "stale"]);
    expect((await ws.next({ keep: true })).run.status).toBe("completed");
    expect(await states()).toEqual(["done", "done", "done"]);
    write({ [contract(C)]: "JOB draft, longer" });
    expect(await states()).toEqual(["done", "done", "stale"]);
    expect(jobs()).toHaveLength(3);
  });

  test("a redo that would replace an edit needs a word, and the edit stays in the history", async () => {
    const { ws, write, read, texts } = await bench();
    await ws.runAll();
    write({ [out(A)]: "New research.", [out(B)]: "My outline." });
    await expect(ws.next()).rejects.toThrow(/02_outline is stale.*--redo.*--keep/);
    await expect(ws.runAll()).rejects.toThrow("--redo");
    expect(read(out(B))).toBe("My outline.");
    expect((await ws.next({ redo: true })).ran).toEqual([B]);
    expect(await texts(B)).toEqual([expect.any(String), "My outline.", read(out(B))]);
  });

  test("stages that are inserted, renamed or removed are followed", async () => {
    const { ws, dir, write, remove, states, jobs } = await bench();
    await ws.runAll();
    write({ [contract("01b_check")]: "JOB check" });
    expect(await states()).toEqual(["done", "pending", "done", "done"]);
    expect((await ws.next()).ran).toEqual(["01b_check"]);
    expect(await states()).toEqual(["done", "review", "stale", "done"]);
    remove("stages/01b_check");
    renameSync(join(dir, "stages", C), join(dir, "stages/03_final"));
    expect((await ws.runAll()).run.status).toBe("completed");
    expect(jobs().slice(3)).toEqual(["check"]);
  });
});

describe("no version is lost", () => {
  test("reset clears the files, runs nothing, and keeps even edits that were never synced", async () => {
    const { ws, write, read, states, texts, jobs } = await bench();
    await ws.runAll();
    write({ [out(C)]: "My last words." });
    expect(await ws.reset({ from: "outline" })).toEqual([B, C]);
    expect([read(out(B)), read(out(C)), jobs().length]).toEqual([undefined, undefined, 3]);
    expect(await states()).toEqual(["done", "pending", "pending"]);
    expect(await texts(C)).toContain("My last words.");
    expect((await ws.next()).ran).toEqual([B]);
    expect(await states()).toEqual(["done", "review", "pending"]);
  });

  test("reset keeps outputs that no run had seen", async () => {
    const { ws, engine, read, texts, runId, jobs } = await bench({ ...PLAIN, [out(A)]: "One.", [out(C)]: "Three." });
    await ws.reset();
    expect([read(out(A)), read(out(C)), jobs()]).toEqual([undefined, undefined, []]);
    expect(await texts(A)).toEqual(["One."]);
    expect(JSON.stringify(await engine.history(await runId(), "plan"))).toContain("Three.");
    expect((await ws.runAll()).ran).toEqual([A, B, C]);
  });

  test("an output written ahead of the job is recorded, each time, though it is deleted before its turn", async () => {
    const { ws, engine, write, remove, runId, jobs } = await bench({ ...PLAIN, [out(C)]: "Before any run." });
    await ws.next();
    write({ [out(C)]: "While the job waits." });
    expect([await ws.sync(), await ws.sync()]).toEqual([true, false]);
    remove(out(C));
    await ws.runAll();
    const plans = await engine.history(await runId(), "plan");
    expect([...new Set(plans.map(({ output }) => output.found[out(C)]))]).toEqual([
      "Before any run.",
      "While the job waits.",
    ]);
    expect(jobs()).toEqual(["research", "outline", "draft"]);
  });

  test.each([
    ["keep", "Typed meanwhile."],
    ["redo", "Second."],
  ])("a file edited while its stage is redone opens a review, and %s settles it", async (action, left) => {
    const held = latch();
    const script = async (_request, index) => ["First.", index === 1 && (await held), "Outline."][index];
    const { ws, server, write, read, answer, texts } = await bench(PLAIN, script);
    await ws.next();
    const redoing = ws.next({ stage: A });
    await server.received(2);
    write({ [out(A)]: "Typed meanwhile." });
    held.open("Second.");
    const [review] = (await redoing).run.reviews;
    expect([review.kind, read(out(A))]).toEqual(["changed", "Typed meanwhile."]);
    expect((await answer(review, { action })).reviews).toMatchObject([
      { kind: "gate", input: { files: { [out(A)]: left } } },
    ]);
    expect(read(out(A))).toBe(left);
    expect(await texts(A)).toEqual(expect.arrayContaining(["First.", "Second.", "Typed meanwhile."]));
  });

  test("a result that was committed and never written is written by the next sync", async () => {
    const db = await newDb();
    const { ws, engine, read, runId, write } = await bench(PLAIN, echo, { config: { db } });
    await ws.next();
    const id = await runId();
    const idle = await newEngine({ db, work: false });
    await engine.close();
    const other = Workspace.attach(idle, ws.dir);
    await idle.edit(id, A, "From the journal.");
    expect(read(out(A))).toMatch(/^research/);
    await other.sync();
    expect(read(out(A))).toBe("From the journal.");
    write({ [out(A)]: "And by hand." });
    await other.sync();
    expect((await other.versions(A)).at(-1).files).toEqual({ [out(A)]: "And by hand." });
  });

  test("saving an output needs the hash that was read", async () => {
    const { ws, write, read } = await bench();
    await ws.next();
    const { path, hash } = await ws.output(A);
    write({ [path]: "Someone else's." });
    await expect(ws.save(A, path, "Mine.", { expect: hash })).rejects.toMatchObject({ code: "conflict" });
    await expect(ws.save(A, contract(A), "Mine.", { expect: hash })).rejects.toMatchObject({ code: "not_found" });
    await ws.save(A, path, "Mine.", { expect: (await ws.output(A)).hash, by: "ada" });
    expect([read(path), (await ws.versions(A)).at(-1).edit.by]).toEqual(["Mine.", "ada"]);
  });

  test("prune leaves the current job, and a named one", async () => {
    const { ws, engine } = await bench();
    await ws.runAll();
    expect(await engine.prune({ olderThanMs: 0 })).toEqual([]);
    await ws.newJob({ name: "old" });
    expect(await engine.prune({ olderThanMs: 0 })).toEqual([]);
    await ws.restore("old");
    expect(await ws.runAll()).toMatchObject({ ran: [], run: { status: "completed" } });
  });
});
