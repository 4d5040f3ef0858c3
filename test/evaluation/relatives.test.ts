import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { generateText } from "ai";
import { agent, defineTool, evidenceOf, review, step, tool, waitFor, workflow } from "stepwell";
import { languageModel } from "stepwell/ai";
import { expect, test } from "vitest";
import { verifyRun } from "../../src/door/evidence/verify.js";
import { signingSettings } from "../door/support.js";
import { latch } from "../support/engines.js";
import { reply } from "../support/steps.js";
import { bad, desk, good, writer } from "./support.js";

test("a pure step that calls languageModel is tried on its new input, and its control on the recorded one", async () => {
  const write = async ({ input }) => (await generateText({ model: languageModel(), prompt: input })).text;
  const make = (prompt) =>
    workflow("sdk", async (topic) =>
      review("Ready?", await step("draft", write, { input: `${prompt} ${topic}`, pure: true })),
    );
  const { engine, past, sent } = await desk();
  await past(make("Write."), 1);
  const { cases, calls } = await engine.evaluate(make("Write clearly."));
  expect([cases, calls, sent()]).toMatchObject([[{ outcome: "fixed" }], 2, ["Write clearly. 1", "Write. 1"]]);
});

test("a step that is added is paid for and scored against the recorded result, and one that is removed costs nothing", async () => {
  const make = (isPolished) =>
    workflow("polish", async (topic) => {
      const draft = await agent("draft", { prompt: "Write.", input: topic });
      return review("Ready?", isPolished ? await agent("polish", { prompt: "Say it clearly.", input: draft }) : draft);
    });
  const plain = await desk();
  await plain.past(make(false), 1);
  expect(await plain.engine.evaluate(make(true))).toMatchObject({
    calls: 1,
    cases: [{ outcome: "fixed", control: { value: bad(1) } }],
  });
  const polished = await desk();
  await polished.past(make(true), 1);
  const result = await polished.engine.evaluate(make(false));
  expect(result).toMatchObject({ calls: 0, cases: [{ outcome: "differs", control: { value: good(1) } }] });
});

test("a result that was kept over a deploy is made anew, since today's prompt never gave it", async () => {
  const make = (prompt) =>
    workflow("kept", { onChange: "keep" }, async (topic) => {
      await review("Ready?", await agent("draft", { prompt, input: topic }));
      return waitFor("end");
    });
  const { engine } = await desk();
  const run = await reply(engine, await engine.run(make("Write."), 1), { action: "approve", value: good(1) });
  engine.add(make("Write clearly."));
  await engine.signal(run.id, "end");
  await engine.wait(run.id, { until: "end" });
  expect((await engine.evaluate("kept")).cases).toMatchObject([{ outcome: "fixed", control: { value: bad(1) } }]);
});

const audited = (prompt) =>
  workflow("audited", { policies: ["audit_full"] }, async (topic) =>
    review("Ready?", await agent("draft", { prompt, input: topic })),
  );

/** The last record of each run in the audit log, other than the real one. */
function endsOfCopies(log, real) {
  const records = readFileSync(log, "utf8").trim().split("\n").map(JSON.parse);
  const last = new Map(
    records.filter(({ trace_id: id }) => id && id !== real.id).map((one) => [one.trace_id, one.type]),
  );
  return [...last.values()];
}

test("under audit_full, an evaluation's copies are in the audit log before they are thrown away", async () => {
  const { settings } = signingSettings();
  const { engine, past } = await desk(writer, settings);
  const [run] = await past(audited("Write."), 1);
  await engine.evaluate(audited("Write clearly."));
  expect(endsOfCopies(settings.auditLog, run)).toEqual(Array(2).fill(expect.stringMatching(/completed|cancelled/)));
  expect(await engine.trials.runs()).toEqual([]);
});

/** One past run. The audit log breaks during the next model call, and the desk's `mend` puts it back. */
async function withBreakingLog() {
  const { settings } = signingSettings();
  const { auditLog: log } = settings;
  const [faults, next] = [[], { isBreaking: false }];
  const script = (request) => {
    if (next.isBreaking) {
      renameSync(log, `${log}.away`);
      mkdirSync(log);
    }
    next.isBreaking = false;
    return writer(request);
  };
  const all = await desk(script, { ...settings, onError: (error) => faults.push(error) });
  const [run] = await all.past(audited("Write."), 1);
  await verifyRun(all.engine, run.id);
  next.isBreaking = true;
  const mend = () => {
    rmSync(log, { recursive: true });
    renameSync(`${log}.away`, log);
  };
  return { ...all, run, log, faults, mend };
}

test("once the audit log has broken an evaluation makes no call and keeps its copies, which a later one logs", async () => {
  const { engine, run, log, faults, mend, sent } = await withBreakingLog();
  await engine.evaluate(audited("Write clearly."));
  const kept = await engine.trials.runs();
  expect([sent().length, kept.length > 0, faults[0].code]).toEqual([1, true, "audit_behind"]);
  mend();
  await engine.evaluate(audited("Write clearly."));
  expect(endsOfCopies(log, run).length).toBeGreaterThanOrEqual(kept.length);
  expect(await engine.trials.runs()).toEqual([]);
});

test("a run is not deleted while the audit log cannot be written, and the log then catches up with waiting runs too", async () => {
  const { engine, run, log, mend } = await withBreakingLog();
  const waiting = await engine.run(audited("Write."), 2);
  await expect(engine.delete(run.id)).rejects.toMatchObject({
    code: "audit_behind",
    message: expect.stringContaining(log),
  });
  expect((await engine.peek(run.id)).status).toBe("completed");
  mend();
  expect(await engine.delete(run.id)).toEqual([run.id]);
  expect(readFileSync(log, "utf8")).toContain(waiting.id);
});

test.runIf(existsSync("/dev/full"))(
  "once the audit log's disk is full, calls are refused until it has room",
  async () => {
    const [{ settings }, told] = [signingSettings(), latch()];
    symlinkSync("/dev/full", settings.auditLog);
    const { engine, sent } = await desk(writer, { ...settings, onError: told.open });
    const flow = audited("Write.");
    const first = await engine.run(flow, 1);
    expect((await told).code).toBe("audit_behind");
    const refused = await engine.run(flow, 2);
    expect([refused.error?.message, sent().length]).toEqual([expect.stringContaining("ENOSPC"), 1]);
    rmSync(settings.auditLog);
    expect((await engine.run(flow, 3)).status).toBe("waiting");
    expect(readFileSync(settings.auditLog, "utf8")).toContain(first.id);
  },
);

test("under audit_full, a fork's evidence and log verify after the original is deleted, also beside an evaluation", async () => {
  const look = defineTool({ name: "look", description: "Looks.", input: { type: "object" }, run: () => 1 });
  const make = (prompt) =>
    workflow("audited", { policies: ["audit_full"] }, async () =>
      review("Ready?", await agent("draft", { prompt, input: await tool(look, {}) })),
    );
  const { engine, past } = await desk(writer, signingSettings().settings);
  const [run] = await past(make("Write."), 1);
  const fork = await engine.wait((await engine.fork(run.id)).id);
  expect((await engine.evaluate(make("Write clearly."))).corrected.fixed).toBe(1);
  await engine.delete(run.id);
  expect([(await evidenceOf(engine, fork.id)).verified, (await verifyRun(engine, fork.id)).ok]).toEqual([true, true]);
});
