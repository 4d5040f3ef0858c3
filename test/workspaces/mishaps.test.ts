import { renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { latch } from "../support/engines.js";
import { tempDir } from "../support/files.js";
import { A, B, bench, C, contract, echo, out, PLAIN } from "./support.js";

const CHECKPOINT = `JOB outline\n\n## Process\n\n1. **[Checkpoint 1]** Show the angles.\n\n## Outputs\n\n- \`output/output.md\`\n`;

/** Leaves the second stage in the middle of its call. `finish` lets the reply come. */
async function midCall() {
  const held = latch();
  const at = await bench(PLAIN, async (request, index) => {
    if (index === 1) await held;
    return echo(request);
  });
  await at.ws.next();
  const advance = at.ws.next();
  await at.server.received(2);
  await expect.poll(at.states).toEqual(["done", "running", "pending"]);
  const finish = () => {
    held.open();
    return advance;
  };
  return { ...at, finish };
}

test("a stage that was cancelled and then changed is pending, and --keep runs it alone", async () => {
  const { ws, engine, runId, write, states, finish, jobs, server } = await midCall();
  await engine.cancel(await runId());
  await finish();
  write({ [contract(B)]: "JOB outline, shorter" });
  expect(await states()).toEqual(["done", "pending", "pending"]);
  await ws.next({ keep: true });
  expect(await states()).toEqual(["done", "review", "pending"]);
  expect([jobs(), server.requests[2].text]).toEqual([
    ["research", "outline", "outline"],
    expect.stringContaining("shorter"),
  ]);
});

test("a stage whose contract changes during its call finishes, and only then is stale", async () => {
  const { ws, write, states, finish, jobs } = await midCall();
  write({ [contract(B)]: "JOB outline, shorter" });
  await ws.sync();
  expect(await states()).toEqual(["done", "running", "pending"]);
  await finish();
  expect([await states(), jobs()]).toEqual([
    ["done", "stale", "pending"],
    ["research", "outline"],
  ]);
});

test.each([
  ["skipping", (ws) => ws.skip(C)],
  ["resetting", (ws) => ws.reset({ from: C })],
])("%s a later stage does not throw away the call that is under way", async (_, act) => {
  const { ws, finish, jobs, read } = await midCall();
  await act(ws);
  await finish();
  expect([read(out(B)), jobs()]).toEqual([expect.stringMatching(/^outline/), ["research", "outline"]]);
});

test("a job that was archived during a call makes none when it is restored", async () => {
  const { ws, engine, runId, finish, jobs, states } = await midCall();
  const id = await runId();
  const archived = ws.newJob({ name: "May" });
  await expect.poll(async () => (await engine.get(id)).steps[0].output.pausedAt).toBe(B);
  await finish();
  await archived;
  await ws.restore("may");
  await ws.restore("may");
  expect([await states(), jobs()]).toEqual([
    ["done", "pending", "pending"],
    ["research", "outline"],
  ]);
});

test("status says what is asked where an output was written during its stage's call", async () => {
  const { write, finish, stages } = await midCall();
  write({ [out(B)]: "Mine." });
  await finish();
  expect((await stages())[1].asking).toEqual([expect.stringContaining("changed on disk")]);
});

test("skipping a later stage leaves a checkpoint open", async () => {
  const { ws, stages } = await bench({ ...PLAIN, [contract(B)]: CHECKPOINT });
  const [review] = (await ws.runAll()).run.reviews;
  await ws.skip(C);
  expect((await stages())[1]).toMatchObject({ state: "asking", reviewId: review.id });
});

test("next --keep does not approve an output that it has just made", async () => {
  const { ws, engine, write, states, server, jobs } = await bench(
    { ...PLAIN, [contract(B)]: CHECKPOINT },
    (request, index) => (index === 2 ? new Promise(() => {}) : echo(request)),
  );
  const [review] = (await ws.runAll()).run.reviews;
  await engine.answer(review.id, "The first.");
  const waited = engine.wait(review.runId);
  await server.received(3);
  await engine.cancel(review.runId);
  await waited;
  write({ [contract(B)]: `${CHECKPOINT}\nBe short.` });
  expect(await states()).toEqual(["done", "stale", "pending"]);
  await ws.next({ keep: true });
  expect(await states()).toEqual(["done", "review", "pending"]);
  expect(jobs()).not.toContain("draft");
});

test("status sees a stale stage beyond one that was renamed, and none that was kept", async () => {
  const { ws, dir, write, states, jobs } = await bench();
  await ws.runAll();
  write({ [contract(C)]: "JOB draft, shorter" });
  await ws.next({ keep: true });
  renameSync(join(dir, "stages", A), join(dir, "stages/01_notes"));
  expect(await states()).toEqual(["done", "stale", "done"]);
  await ws.next({ keep: true });
  expect([await states(), jobs().length]).toEqual([["done", "done", "done"], 3]);
});

test("an output that is saved in another letter case makes nothing stale", async () => {
  const { ws, dir, states } = await bench();
  await ws.runAll();
  renameSync(join(dir, out(A)), join(dir, out(A, "Output.MD")));
  expect(await states()).toEqual(["done", "done", "done"]);
});

test("a restored job follows its input file again, unless another job has changed it", async () => {
  const { ws, write, states } = await bench({ ...PLAIN, "notes.md": "May." });
  await ws.next({ input: { "notes.md": "May." } });
  await ws.newJob({ name: "may" });
  write({ "notes.md": "June." });
  await ws.restore("may");
  expect((await states())[0]).toBe("review");
  await ws.newJob();
  write({ "notes.md": "May." });
  await ws.restore("may");
  write({ "notes.md": "May, corrected." });
  expect((await states())[0]).toBe("stale");
});

const withLinks = test.skipIf(process.platform === "win32");

withLinks("an output folder that leads out of the workspace fails before any call", async () => {
  const { ws, dir, jobs, remove, states } = await bench();
  symlinkSync(tempDir({}), join(dir, "stages", A, "output"));
  expect((await ws.next()).run.error.message).toContain("is not inside the workspace");
  expect(jobs()).toEqual([]);
  remove(`stages/${A}/output`);
  await ws.next();
  expect((await states())[0]).toBe("review");
});

withLinks.each([contract(B), "CONTEXT.md", "stepwell.config.ts", ".env"])(
  "no stage writes the file that %s links to",
  async (link) => {
    const { ws, dir, read } = await bench(
      {
        ...PLAIN,
        [contract(A)]: "JOB research\n\n## Outputs\n\n- `../../shared/[name].md`\n",
        "shared/real.md": "JOB mine",
      },
      '<file path="shared/real.md">\nOverwritten.</file>',
    );
    rmSync(join(dir, link), { force: true });
    symlinkSync(join(dir, "shared/real.md"), join(dir, link));
    expect((await ws.next()).run.error.message).toContain("links to");
    expect(read("shared/real.md")).toBe("JOB mine");
  },
);

withLinks("a link among a job's files comes back from the archive", async () => {
  const { ws, dir, read } = await bench({ ...PLAIN, [out(A)]: "One.", "shared/map.md": "A map." });
  symlinkSync("../../../shared/map.md", join(dir, out(A, "map.md")));
  await ws.newJob({ name: "may" });
  expect(read(out(A, "map.md"))).toBeUndefined();
  await ws.restore("may");
  expect(read(out(A, "map.md"))).toBe("A map.");
});

test("a cancelled job takes in a change before it is woken", async () => {
  const { ws, engine, runId, finish, jobs } = await midCall();
  const id = await runId();
  await engine.cancel(id);
  await finish();
  await ws.skip(B);
  const types = (await engine.events(id)).map(({ type }) => type);
  const since = types.slice(types.indexOf("workflow_cancelled"));
  expect(since.slice(0, since.indexOf("workflow_resumed"))).toContain("step_edited");
  expect(jobs()).toEqual(["research", "outline"]);
});

test("keeping a stage that is finished starts no other", async () => {
  const { ws, states, jobs } = await bench();
  await ws.runAll();
  await ws.reset({ from: C });
  await ws.next({ keep: true, stage: A });
  expect([await states(), jobs().length]).toEqual([["done", "done", "pending"], 3]);
  await ws.next();
  expect(jobs().slice(3)).toEqual(["draft"]);
});
