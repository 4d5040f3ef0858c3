// When outputs on disk count as done: ones left from before, ones that git brings back, and ones that a person keeps.
import { describe, expect, test } from "vitest";
import { A, B, bench, C, contract, declared, echo, out, PLAIN } from "./support.js";

describe("an output that was there before the job", () => {
  const LEFT = { ...PLAIN, [out(B)]: "Last month's outline.", [out(C)]: "Last month's draft." };

  test("is stale once a stage that it reads has a new result, and a review asks", async () => {
    const { ws, states, answer, read, jobs, texts } = await bench(LEFT);
    const { run } = await ws.runAll({ input: { input: "A new topic." } });
    expect([run.reviews.map(({ kind }) => kind), await states()]).toEqual([["changed"], ["done", "stale", "done"]]);
    await answer(run.reviews[0], { action: "redo" });
    expect([read(out(B)), await states()]).toEqual([expect.stringMatching(/^outline/), ["done", "review", "stale"]]);
    expect([jobs(), (await texts(B))[0]]).toEqual([["research", "outline"], "Last month's outline."]);
  });

  test.each([
    ["redo", ["research", "outline", "draft"]],
    ["keep", ["research"]],
  ])("is shown as stale before the run has come to it, and %s settles it", async (word, paid) => {
    const { ws, stages, jobs } = await bench(LEFT);
    await ws.next();
    expect((await stages())[1]).toMatchObject({ state: "stale", changed: [out(A)] });
    await expect(ws.next()).rejects.toThrow(/--redo.*--keep/);
    expect((await ws.runAll({ [word]: true })).run.status).toBe("completed");
    expect(jobs()).toEqual(paid);
  });

  test("is stale in the first stage, when the job is given material", async () => {
    const { ws, states, jobs } = await bench({ ...LEFT, [out(A)]: "Last month's research." });
    expect((await ws.runAll({ input: { input: "A new topic." } })).run.reviews).toMatchObject([{ kind: "changed" }]);
    expect([await states(), jobs()]).toEqual([["stale", "done", "done"], []]);
  });

  test("is done if it was written after the stage before, or does not read that stage", async () => {
    const { ws, write, states, jobs } = await bench({
      ...LEFT,
      [contract(C)]: declared("c", ["`../../CONTEXT.md`"], ["`output/output.md`"]),
    });
    await ws.next();
    write({ [out(B)]: "My outline of the new research." });
    await ws.runAll();
    expect([await states(), jobs()]).toEqual([["done", "done", "done"], ["research"]]);
  });

  test("leaves no mark on the stage once it is deleted", async () => {
    const { ws, remove, states } = await bench(LEFT);
    await ws.next();
    remove(out(B));
    remove(out(C));
    await ws.runAll();
    expect(await states()).toEqual(["done", "done", "done"]);
  });
});

describe("files that a change of branch brings back", () => {
  const TRACKED = [A, B, C].flatMap((stage) => [contract(stage), out(stage)]);
  const commit = ({ read }) => Object.fromEntries(TRACKED.map((path) => [path, read(path)]));
  const varying = (request, index) => `${echo(request)} ${index}`;
  const DONE = Array(3).fill({ state: "done", edited: false });

  test.each([
    ["another contract", ({ write }) => write({ [contract(A)]: "JOB research, anew" })],
    ["a redo", ({ ws }) => ws.next({ stage: A })],
    ["a reset", ({ ws }) => ws.reset()],
    [
      "feedback",
      async ({ ws, answer }) =>
        answer((await ws.next({ stage: A })).run.reviews[0], { action: "reject", feedback: "More." }),
    ],
  ])("are done and not edited, to and fro, where the other branch had %s", async (_what, change) => {
    const at = await bench(PLAIN, varying);
    await at.ws.runAll();
    const main = commit(at);
    await change(at);
    await at.ws.runAll();
    const [other, calls] = [commit(at), at.jobs().length];
    for (const branch of [main, other, main]) {
      at.write(branch);
      expect(await at.stages()).toMatchObject(DONE);
      expect(await at.ws.next()).toMatchObject({ ran: [], run: { status: "completed" } });
      expect([await at.stages(), commit(at), at.jobs().length]).toMatchObject([DONE, branch, calls]);
    }
  });

  test("are done where the stage writes only a file that it shares", async () => {
    const files = { [contract(A)]: "JOB research\n## Outputs\n- `../../shared/terms.md`", "shared/terms.md": "Old.\n" };
    const at = await bench(files, varying);
    await at.ws.runAll();
    const main = at.read("shared/terms.md");
    await at.ws.next({ stage: A });
    await at.ws.runAll();
    const [other, calls] = [at.read("shared/terms.md"), at.jobs().length];
    expect(other).not.toBe(main);
    for (const text of [main, other]) {
      at.write({ "shared/terms.md": text });
      expect(await at.stages()).toMatchObject(DONE.slice(2));
      expect(await at.ws.next()).toMatchObject({ ran: [], run: { status: "completed" } });
      expect([at.read("shared/terms.md"), at.jobs().length]).toEqual([text, calls]);
    }
    await at.ws.reset();
    expect([at.read("shared/terms.md"), await at.states()]).toEqual(["Old.\n", ["pending"]]);
  });

  test("keep a person's edit an edit, and a kept stage kept", async () => {
    const at = await bench(PLAIN, varying);
    await at.ws.runAll();
    at.write({ [out(A)]: "My research." });
    await at.ws.runAll({ keep: true });
    const main = commit(at);
    await at.ws.reset();
    await at.ws.runAll();
    at.write(main);
    const expected = [{ state: "done", edited: true }, ...DONE.slice(1)];
    expect(await at.stages()).toMatchObject(expected);
    await at.ws.next();
    expect([await at.stages(), at.jobs().length]).toMatchObject([expected, 6]);
  });

  test("are in review if nobody approved them, and can be redone at once", async () => {
    const { ws, read, write, states, jobs } = await bench(PLAIN, varying);
    await ws.next();
    const first = read(out(A));
    await ws.next({ stage: A });
    write({ [out(A)]: first });
    expect(await states()).toEqual(["review", "pending", "pending"]);
    expect((await ws.next({ stage: A })).ran).toEqual([A]);
    expect([read(out(A)), jobs().length]).toEqual([expect.stringMatching(/ 2$/), 3]);
  });

  test("are an edit where their sources did not come back with them", async () => {
    const { ws, read, write, stages } = await bench(PLAIN, varying);
    await ws.next();
    const first = read(out(A));
    write({ [contract(A)]: "JOB research, anew" });
    await ws.next();
    write({ [out(A)]: first });
    expect((await stages())[0]).toMatchObject({ state: "review", edited: true });
  });
});

describe("keeping one stage", () => {
  async function behindAGate() {
    const at = await bench();
    await at.ws.runAll();
    at.write({ [contract(B)]: "JOB outline, anew" });
    await at.ws.next();
    expect(await at.states()).toEqual(["done", "review", "stale"]);
    await at.ws.next({ stage: C, keep: true });
    return at;
  }

  test("approves no stage before it, and still holds once that one is approved", async () => {
    const { ws, states, jobs } = await behindAGate();
    expect(await states()).toEqual(["done", "review", "done"]);
    expect(await ws.next()).toMatchObject({ ran: [], run: { status: "completed" } });
    expect([await states(), jobs().length]).toEqual([["done", "done", "done"], 4]);
  });

  test("holds only for the sources that it was kept with", async () => {
    const { write, states } = await behindAGate();
    write({ [out(B)]: "Another outline." });
    expect(await states()).toEqual(["done", "review", "stale"]);
  });

  test("does not stand in the way of a redo", async () => {
    const { ws, read, states, server } = await behindAGate();
    expect((await ws.next({ stage: C })).ran).toEqual([C]);
    expect([server.requests.at(-1).text.includes(read(out(B))), await states()]).toEqual([
      true,
      ["done", "done", "review"],
    ]);
  });

  test("keeps no stale stage before it", async () => {
    const { ws, write, states } = await bench();
    await ws.runAll();
    write({ "references/style.md": "Short words." });
    await ws.next({ stage: C, keep: true });
    expect(await states()).toEqual(["stale", "stale", "done"]);
  });
});

test("checks say which version they judged, and pass no text that was edited since", async () => {
  const audited = declared("a", [], ["`output/output.md`"], "## Audit\n\n- Dates: every event has a date\n");
  const verdict = { json: { checks: [{ number: 1, passed: true, note: "All there." }] } };
  const { ws, engine, write, stages, runId } = await bench({ [contract(A)]: audited }, ["Dated.", verdict]);
  await ws.next();
  const [{ hash, checks }] = await stages();
  expect(checks).toMatchObject([{ passed: true, judged: hash }]);
  write({ [out(A)]: "Undated." });
  const outdated = [{ passed: null, judged: hash, note: expect.stringMatching(/before the edit passed: All there/) }];
  expect((await stages())[0].checks).toMatchObject(outdated);
  await ws.sync();
  expect((await engine.wait(await runId())).reviews[0].input.checks).toMatchObject(outdated);
  write({ [out(A)]: "Dated." });
  expect((await stages())[0]).toMatchObject({ edited: false, checks: [{ passed: true }] });
});
