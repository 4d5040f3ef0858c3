import { agent, ask, review, sleep, step, tool, waitFor, workflow } from "stepwell";
import { testEngine } from "stepwell/testing";
import { expect, test } from "vitest";
import { z } from "zod";
import { adder, inMemory } from "./support.js";

const DAY = 86_400_000;

test("stand-ins replace agents, steps and tools by name, and answers are given as reviews open", async () => {
  const { add, runs } = adder();
  const flow = workflow("all", async () => [
    await agent("say", { prompt: "Hi.", input: "x", mockOutput: "unused" }),
    await agent("list", { prompt: "Hi.", returns: z.array(z.string()), mockOutput: ["mock"] }),
    await step("fetch", () => "real", { input: 5 }),
    await step("other", () => "real"),
    await tool(add, { a: 1, b: 2 }),
    await tool("search", { q: "pumps" }),
    await ask("How many?", { name: "count", returns: z.number() }),
    await review("Fine?", "text"),
  ]);
  const engine = await inMemory({
    agents: { say: ({ prompt, input }) => `${prompt} ${input}` },
    steps: { fetch: ({ input }) => input * 2 },
    tools: { add: 100, search: ({ q }) => [q] },
    answers: { count: 0, gate: ({ input }) => ({ action: "approve", value: `${input}!` }) },
  });
  expect((await engine.run(flow, undefined)).output).toEqual([
    "Hi. x",
    ["mock"],
    10,
    "real",
    100,
    ["pumps"],
    0,
    "text!",
  ]);
  expect(runs).toEqual([]);
});

test.each(["42", '"quoted"', '{"value":"x"}', "<think>a</think>b", "  spaced "])(
  "the stand-in %s comes back exactly",
  async (text) => {
    const engine = await inMemory({ agents: { say: text } });
    const flow = workflow("say", async () => [
      await agent("say", { prompt: "Plain." }),
      await agent("say", { prompt: "Typed.", returns: z.string() }),
    ]);
    expect((await engine.run(flow, undefined)).output).toEqual([text, text]);
  },
);

test("an agent with no stand-in, or with one that does not fit, fails and is named", async () => {
  const engine = await inMemory({ agents: { typed: { n: "one" } } });
  const flow = workflow("one", (name) => agent(name, { prompt: "Hi.", returns: z.object({ n: z.number() }) }));
  expect((await engine.run(flow, "missing")).error.message).toContain('"missing" has no stand-in');
  expect((await engine.run(flow, "typed")).error.message).toMatch(/stand-in for the agent "typed".*n: /);
});

test("the clock skips over sleeps and back-offs", async () => {
  const flaky = ({ attempt }) => (attempt < 3 ? Promise.reject(new Error("Down.")) : "Up.");
  const engine = await inMemory({ now: 0, agents: { flaky } });
  const flow = workflow("slow", () => sleep(30 * DAY).then(() => agent("flaky", { prompt: "Hi." })));
  expect((await engine.run(flow, undefined)).output).toBe("Up.");
  expect(engine.now()).toBe(30 * DAY + 3000);
});

test("a question's time limit passes only when the test lets it", async () => {
  const engine = await inMemory();
  const flow = workflow("late", () => ask("Which?", { returns: z.string(), timeoutMs: DAY, default: "none" }));
  const run = await engine.run(flow, undefined);
  engine.skip(DAY - 1);
  expect((await engine.wait(run.id)).status).toBe("waiting");
  engine.skip(1);
  expect((await engine.wait(run.id)).output).toBe("none");
  expect((await engine.run(flow, undefined, { until: "end" })).output).toBe("none");
});

test("restart plays a deploy on the same journal", async () => {
  const version = (prompt) => workflow("job", async () => [await agent("say", { prompt }), await waitFor("go")]);
  const engine = await inMemory({ agents: { say: ({ prompt }) => prompt } });
  const { id } = await engine.run(version("Old."), undefined);
  await engine.restart({ workflows: [version("New.")] });
  await engine.signal(id, "go", 1);
  expect((await engine.wait(id)).reviews).toMatchObject([{ kind: "changed" }]);
  await engine.resume(id, { onChange: "redo" });
  expect((await engine.wait(id)).output).toEqual(["New.", 1]);
});

test("an answer that cannot be used fails the test and does not loop", async () => {
  const engine = await inMemory({ answers: { ask: 3 } });
  const flow = workflow("even", () => ask("Even?", { returns: z.number().refine((n) => n % 2 === 0, "must be even") }));
  await expect(engine.run(flow, undefined)).rejects.toThrow("must be even");
});

test("an option that is not known is refused", async () => {
  await expect(testEngine({ agent: {} })).rejects.toThrow('"agent"');
});
