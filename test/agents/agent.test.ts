import { agent, ask, parallel, step, workflow } from "stepwell";
import { expect, test } from "vitest";
import { z } from "zod";
import { latch, nextEvent } from "../support/engines.js";
import { inMemory, withModel } from "./support.js";

const one = (options) => workflow("one", () => agent("work", { prompt: "Do it.", ...options }));

test("an agent with one turn is shown as one step, with its model, prompt, tokens and cost", async () => {
  const { engine, server } = await withModel(
    { text: "Done.", usage: { input: 1000, output: 100 } },
    ({ provider }) => ({
      model: provider("compatible", { price: { input: 2, output: 10 } }),
      profiles: { terse: { instructions: "Be brief." } },
    }),
  );
  const run = await engine.run(one({ input: { ids: new Set([1n]) }, profile: "terse" }), undefined);
  const { steps, usage } = await engine.get(run.id);
  const prompt = 'Do it.\n\n<input>\n{\n  "ids": [\n    "1"\n  ]\n}\n</input>';
  const notes = { model: "compatible/test", system: "Be brief.", prompt };
  expect(steps).toMatchObject([{ key: "work", kind: "agent", output: "Done.", notes, usage }]);
  expect(usage).toEqual({ inputTokens: 1000, outputTokens: 100, cost: 0.003 });
  expect(server.requests[0].body.messages.map(({ content }) => content)).toEqual(["Be brief.", prompt]);
});

test("a typed reply is repaired, made by its schema, and both calls are counted", async () => {
  const usage = { input: 10, output: 5 };
  const { engine } = await withModel([
    { json: { n: "x" }, usage },
    { json: { n: 2 }, usage },
  ]);
  const run = await engine.run(
    one({ returns: z.object({ n: z.number(), unit: z.string().default("kg") }) }),
    undefined,
  );
  expect(run.output).toEqual({ n: 2, unit: "kg" });
  expect((await engine.get(run.id)).usage).toMatchObject({ inputTokens: 20, outputTokens: 10 });
  await expect(engine.edit(run.id, "work", { n: "x" })).rejects.toThrow("n:");
});

test("passing faults are retried, lasting ones are not, and what a failed call used is counted", async () => {
  const { engine, server } = await withModel([
    { status: 500 },
    { text: "Cut", finish: "length", usage: { input: 9, output: 7 } },
  ]);
  const run = await engine.run(one({}), undefined);
  expect(run.error.code).toBe("model_length");
  expect(server.requests).toHaveLength(2);
  expect((await engine.get(run.id)).usage.outputTokens).toBe(7);
});

test("a model that took in far less than was sent leaves a warning on the step", async () => {
  const { engine } = await withModel({ text: "Fine.", usage: { input: 500, output: 2 } });
  const run = await engine.run(one({ input: "Many different words here. ".repeat(4000) }), undefined);
  expect((await engine.get(run.id)).steps[0].notes.warnings.join()).toMatch(/500/);
});

test("a call that outlasts timeoutMs is aborted", async () => {
  const { engine } = await withModel(() => latch());
  const run = await engine.run(one({ timeoutMs: 30, retry: { maxAttempts: 1 } }), undefined);
  expect(run.error).toMatchObject({ code: "timeout", message: expect.stringContaining("timeoutMs of 30") });
});

test("the reply is streamed to whoever watches, and cancelling ends the call", async () => {
  const { engine, server } = await withModel({ text: "First second", pause: latch() });
  const text = nextEvent(engine, ({ type }) => type === "text");
  const { id } = await engine.start(one({}), undefined);
  expect((await text).text).toContain("First");
  await engine.cancel(id);
  await server.requests[0].closed;
  expect((await engine.peek(id)).status).toBe("cancelled");
});

test("a new default model or limit changes nothing, and new instructions are put to a person", async () => {
  const flow = workflow("two", async () => {
    await agent("work", { prompt: "Do it.", profile: "writer" });
    await ask("First?", { input: 1 });
    await ask("Second?", { input: 2 });
  });
  const { engine, server } = await withModel("Done.", { profiles: { writer: { instructions: "Write." } } });
  const { id, reviews } = await engine.run(flow, undefined);
  await engine.restart({ model: "offline", profiles: { writer: { instructions: "Write.", limits: { turns: 3 } } } });
  await engine.answer(reviews[0].id, { action: "approve" });
  const second = await engine.wait(id);
  expect(second.reviews).toMatchObject([{ prompt: "Second?" }]);
  await engine.restart({ profiles: { writer: { instructions: "Sing." } } });
  await engine.answer(second.reviews[0].id, { action: "approve" });
  expect((await engine.wait(id)).reviews).toMatchObject([{ kind: "changed", step: "work" }]);
  expect(server.requests).toHaveLength(1);
});

test("the manual model asks a person for the reply, and again if it does not fit", async () => {
  const engine = await inMemory({ model: "manual" });
  const run = await engine.run(one({ returns: z.object({ n: z.number() }) }), undefined);
  expect(run.reviews).toMatchObject([{ kind: "manual", input: expect.stringMatching(/^Do it\..*"n"/s) }]);
  await engine.answer(run.reviews[0].id, "I would say four.");
  const [again] = (await engine.wait(run.id)).reviews;
  expect(again.problem).toContain("does not fit");
  await engine.restart();
  await engine.answer(again.id, 'Sure:\n```json\n{ "n": 4 }\n```', { by: "ada" });
  expect((await engine.wait(run.id)).output).toEqual({ n: 4 });
  expect((await engine.get(run.id)).steps[0].notes).toMatchObject({ model: "manual", by: "ada" });
});

test("mockOutput is used in a mock run and in no other, and a mock run calls no model", async () => {
  const { engine, server } = await withModel("Real.", { mock: false });
  const mock = { context: { mock: true } };
  expect((await engine.run(one({ mockOutput: "Mock." }), undefined, mock)).output).toBe("Mock.");
  expect((await engine.run(one({}), undefined, mock)).error.message).toContain("no stand-in");
  expect((await engine.run(one({ returns: z.number(), mockOutput: "x" }), undefined, mock)).error.message).toContain(
    "mockOutput",
  );
  expect(server.requests).toHaveLength(0);
  expect((await engine.run(one({ mockOutput: "Mock." }), undefined)).output).toBe("Real.");
});

test.each([
  [{ profile: "wrter" }, 'There is no profile "wrter". Known profiles: writer.'],
  [{ prompt: " " }, "prompt must be text"],
  [{ model: { modelId: "m" } }, "Put an AI SDK model under models"],
  [{ temperature: 1 }, 'there is no option "temperature"'],
  [{ tools: ["nope"] }, 'There is no tool "nope"'],
  [{ tools: [{}] }, "tools must be a list of tools"],
  [{ limits: { turns: 0 } }, "limits must be"],
  [{ returns: z.bigint() }, "cannot be written as a JSON Schema"],
  [{ files: [{ data: "eA==" }] }, 'it needs a name such as "report.docx"'],
  [{ model: "offline", tools: ["ask_human"] }, "offline cannot call"],
])("an agent with bad options fails before any call, and says why: %#", async (options, message) => {
  const { engine, server } = await withModel("Hi.", { profiles: { writer: {} } });
  expect((await engine.run(one(options), undefined)).error.message).toContain(message);
  expect(server.requests).toHaveLength(0);
});

test("an image reaches the model, and other bytes make another call", async () => {
  const { engine, server } = await withModel("A dot.");
  const flow = workflow("look", async () => {
    const data = await step("photo", () => new Uint8Array([1, 2, 3]));
    return agent("see", { prompt: "What is it?", files: [{ data, mediaType: "image/png" }] });
  });
  const { id } = await engine.run(flow, undefined);
  await engine.edit(id, "photo", new Uint8Array([4, 5, 6]));
  await engine.wait(id);
  expect(server.requests.map(({ text }) => text.match(/base64,(\w+)/)[1])).toEqual(["AQID", "BAUG"]);
});

test("the limit of parallel bounds the model calls in flight", async () => {
  let active = 0;
  let most = 0;
  const { engine } = await withModel(async () => {
    most = Math.max(most, ++active);
    await new Promise(setImmediate);
    active--;
    return "Done.";
  });
  const branches = [1, 2, 3, 4, 5, 6].map((key) => () => agent("work", { key, prompt: "Go." }));
  const run = await engine.run(
    workflow("fan", () => parallel(branches, { limit: 1 })),
    undefined,
  );
  expect([run.output.length, most]).toEqual([6, 1]);
});
