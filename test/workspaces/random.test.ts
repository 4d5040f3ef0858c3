import fc from "fast-check";
import { expect, test } from "vitest";
import { A, B, bench, C, contract, out } from "./support.js";

const stage = fc.constantFrom(A, B, C);
const act = fc.tuple(
  fc.constantFrom(
    "next",
    "next",
    "next",
    "keep",
    "edit",
    "delete",
    "contract",
    "reference",
    "reset",
    "skip",
    "sync",
    "back",
    "again",
  ),
  stage,
  fc.nat(2),
);

const RUNS = Number(process.env.STEPWELL_TEST_RUNS ?? 6);

test("whatever a writer does, next runs the one stage that status names, no edit is lost, and the job can finish", {
  timeout: 20_000 * RUNS,
}, async () => {
  const property = fc.asyncProperty(fc.array(act, { minLength: 8, maxLength: 14 }), async (acts) => {
    const { ws, engine, stages, write, read, remove, jobs, runId, answer } = await bench();
    const seen = new Set();
    for (const [what, name, number] of acts) {
      const [calls, before] = [jobs().length, await stages()];
      const due = before.find(
        ({ state }) => !["done", "review", ...(what === "keep" ? ["stale"] : [])].includes(state),
      );
      const onDisk = [A, B, C].flatMap((one) => (read(out(one))?.trim() ? [read(out(one))] : []));
      if (what === "edit" && !before.find((one) => one.name === name).skipped)
        write({ [out(name)]: `edit ${name} ${number}` });
      if (what === "delete" && read(out(name)) !== undefined) remove(out(name));
      if (what === "contract") write({ [contract(name)]: `JOB ${name.slice(3)} ${number}` });
      if (what === "reference") write({ "references/rule.md": `Rule ${number}` });
      if (what === "sync") await ws.sync();
      if (what === "reset") await ws.reset({ from: name });
      if (what === "skip") await ws.skip(name);
      if (what === "reset" || what === "skip") for (const text of onDisk) seen.add(text);
      if (what === "next" || what === "keep") {
        await ws.next(what === "keep" ? { keep: true } : { redo: true });
        expect(jobs().slice(calls).length).toBeLessThanOrEqual(1);
        if (due?.state === "pending")
          expect((await stages()).find((one) => one.name === due.name).state).not.toBe("pending");
      } else if (what === "again" && !due) await ws.next({ stage: name, redo: true });
      else if (what === "back" && !due && (await runId())) {
        const { run } = await ws.start().then(async (id) => ({ run: await engine.wait(id) }));
        if (run.reviews[0]?.kind === "gate")
          await answer(run.reviews[0], { action: "reject", feedback: `More ${number}` });
      } else expect(jobs()).toHaveLength(calls);
    }
    expect((await ws.runAll({ redo: true })).run.status).toBe("completed");
    for (const { name, state, skipped } of await stages())
      expect([state, read(out(name)) === undefined]).toEqual(["done", skipped]);
    const journal = JSON.stringify(await engine.events(await runId()));
    for (const text of seen) expect(journal).toContain(text);
    await engine.close();
  });
  await fc.assert(property, { seed: Number(process.env.STEPWELL_TEST_SEED ?? 7), numRuns: RUNS, endOnFailure: true });
});
