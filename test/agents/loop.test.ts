import { randomBytes } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import { agent, defineTool, open, tool, workflow } from "stepwell";
import { expect, test } from "vitest";
import { z } from "zod";
import { latch } from "../support/engines.js";
import { tempDir } from "../support/files.js";
import { modelServer, TEST_KEY } from "../support/model-server.js";
import { adder, calling, inMemory, resultsIn, withModel } from "./support.js";

const using = (tools, options) => workflow("loop", () => agent("work", { prompt: "Do it.", tools, ...options }));
const SUM = calling("add", { a: 1, b: 2 });

test("each turn and each tool call is a step, and a typed answer follows the tools", async () => {
  const { engine, server } = await withModel([SUM, { json: { sum: 3 } }]);
  const run = await engine.run(using([adder().add], { returns: z.object({ sum: z.number() }) }), undefined);
  expect(run.output).toEqual({ sum: 3 });
  expect(resultsIn(server.requests[1])).toEqual(["3"]);
  const { steps } = await engine.get(run.id);
  expect(steps.map(({ key }) => key)).toEqual(["work", "work/turn:1", "work/add:1.1", "work/turn:2"]);
  expect(steps[3].notes.toolResults).toMatchObject([{ name: "add", output: "3" }]);
});

test("bad arguments, broken JSON, an unknown tool and a tool's error all go back to the model", async () => {
  const fail = defineTool({ name: "fail", description: "Fails.", run: () => Promise.reject(new Error("No stock.")) });
  const toolCalls = [
    { name: "add", input: { a: 1 } },
    { name: "add", input: "{oops" },
    { name: "sub" },
    { name: "fail" },
  ];
  const { engine, server } = await withModel([{ toolCalls }, "Sorry."]);
  const { add, runs } = adder();
  expect((await engine.run(using([add, fail]), undefined)).output).toBe("Sorry.");
  const expected = [/b: /, /JSON/, /no tool "sub".*add, fail/, /No stock/];
  expect(resultsIn(server.requests[1])).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
  expect(runs).toEqual([]);
});

test("editing a tool's result redoes the turns after it and none before", async () => {
  const { engine, server } = await withModel((request) =>
    resultsIn(request)[0] ? `It is ${resultsIn(request)}.` : SUM,
  );
  const { add, runs } = adder();
  const { id } = await engine.run(using([add]), undefined);
  await engine.edit(id, "work/add:1.1", 99);
  expect((await engine.wait(id)).output).toBe("It is 99.");
  expect([server.requests.length, runs.length]).toEqual([3, 1]);
});

test.each([
  [{ turns: 3 }, "3 turns"],
  [{ toolCalls: 2 }, "2 tool calls"],
])("reaching %o fails visibly, and a raised limit goes on from there", async (limits, words) => {
  const { engine, server } = await withModel([SUM, SUM, SUM, "Done."], { profiles: { busy: { limits } } });
  const { add, runs } = adder();
  const run = await engine.run(using([add], { profile: "busy" }), undefined);
  expect(run.error).toMatchObject({ code: "limit", message: expect.stringContaining(words) });
  expect(runs).toHaveLength(2);
  await engine.restart({ profiles: { busy: {} } });
  await engine.resume(run.id);
  expect((await engine.wait(run.id)).output).toBe("Done.");
  expect([server.requests.length, runs.length]).toEqual([4, 3]);
});

test("the time limit ends a model call that hangs", async () => {
  const { engine } = await withModel(() => latch());
  const run = await engine.run(using([], { limits: { timeMs: 40 } }), undefined);
  expect(run.error).toMatchObject({ code: "limit", details: { limit: "timeMs" } });
});

test("the time limit ends a tool that hangs, and aborts its signal", async () => {
  let signal: AbortSignal | undefined;
  const hang = defineTool({
    name: "hang",
    description: "Hangs.",
    run(_, context) {
      signal = context.signal;
      return latch();
    },
  });
  const { engine } = await withModel(["Warm.", calling("hang"), "Done."]);
  await engine.run(using([]), undefined);
  const run = await engine.run(using([hang], { limits: { timeMs: 1500 } }), undefined);
  expect(run.error).toMatchObject({ code: "limit", details: { limit: "timeMs" } });
  // On a very slow machine the time is up before the tool begins.
  expect(signal?.aborted).not.toBe(false);
});

test("read-only calls of one turn overlap", async () => {
  const both = latch();
  let begun = 0;
  const look = defineTool({
    name: "look",
    description: "Looks.",
    tags: ["read_only"],
    async run() {
      if (++begun === 2) both.open();
      await both;
    },
  });
  const { engine } = await withModel([{ toolCalls: [{ name: "look" }, { name: "look" }] }, "Done."]);
  expect((await engine.run(using([look]), undefined)).output).toBe("Done.");
});

test("a reviewer's edit of the arguments reaches the tool and the later turns, and the history keeps both", async () => {
  const { engine, server } = await withModel([SUM, "Done."]);
  const { add, runs } = adder({ approval: true, once: true });
  const run = await engine.run(using([add]), undefined);
  const [review] = run.reviews;
  expect(review).toMatchObject({ kind: "tool", input: { a: 1, b: 2 }, prompt: expect.stringContaining('"add"') });
  expect(runs).toEqual([]);
  await expect(engine.answer(review.id, { action: "approve", value: { a: "x", b: 2 } })).rejects.toThrow("value.a");
  await engine.restart();
  await engine.answer(review.id, { action: "approve", value: { a: 10, b: 2 } }, { by: "ada" });
  expect((await engine.wait(run.id)).output).toBe("Done.");
  expect(runs).toEqual([{ a: 10, b: 2 }]);
  expect(server.requests[1].body.messages[1].tool_calls[0].function.arguments).toBe('{"a":10,"b":2}');
  expect(resultsIn(server.requests[1])[0]).toMatch(/A person changed.*12$/s);
  const approval = (await engine.get(run.id)).steps.find(({ kind }) => kind === "approval");
  expect(approval).toMatchObject({ args: { input: { a: 1 } }, output: { a: 10 }, notes: { by: "ada", edited: true } });
});

test("a refusal goes back to the model, and the tool is not run", async () => {
  const answers = { tool: { action: "reject", feedback: "Too much." } };
  const { engine, server } = await withModel([SUM, "I did not."], { answers });
  const { add, runs } = adder({ approval: true });
  expect((await engine.run(using([add]), undefined)).output).toBe("I did not.");
  expect(resultsIn(server.requests[1])[0]).toContain("Too much.");
  expect(runs).toEqual([]);
});

test("a once tool is not repeated without a person's word when its agent is rerun", async () => {
  const { engine } = await withModel((request) => (resultsIn(request)[0] ? "Done." : SUM));
  const { add, runs } = adder({ once: true });
  const { id } = await engine.run(using([add]), undefined);
  await engine.rerun(id, "work");
  expect((await engine.wait(id)).reviews).toMatchObject([{ kind: "once" }]);
  expect(runs).toHaveLength(1);
});

test("a once call that differs only in what its schema drops counts as a repeat", async () => {
  const { engine } = await withModel([SUM, calling("add", { a: 1, b: 2, note: "again" }), "Done."]);
  const { add, runs } = adder({ once: true });
  expect((await engine.run(using([add]))).reviews).toMatchObject([{ kind: "tool" }]);
  expect(runs).toHaveLength(1);
});

test("ask_human puts the agent's question in the queue, and the answer in its transcript", async () => {
  const { engine, server } = await withModel([
    calling("ask_human", { question: "Which day?", choices: ["Mon", "Tue"] }),
    "Booked.",
  ]);
  const run = await engine.run(using(["ask_human"]), undefined);
  expect(run.reviews).toMatchObject([{ kind: "ask", prompt: "Which day?", schema: { enum: ["Mon", "Tue"] } }]);
  await engine.answer(run.reviews[0].id, "Tue");
  expect((await engine.wait(run.id)).output).toBe("Booked.");
  expect(resultsIn(server.requests[1])).toEqual(["Tue"]);
});

test.each(["anthropic", "openai", "openrouter", "google"])(
  "%s's reasoning signature is sent back after a restart",
  async (name) => {
    const script = [{ ...SUM, reasoning: "Add them.", signature: "sig-1234" }, "Three."];
    const { engine, server } = await withModel(script, ({ provider }) => ({
      model: provider(name, name === "openai" ? { api: "responses" } : {}),
    }));
    const run = await engine.run(using([adder({ approval: true }).add]), undefined);
    await engine.restart({ answers: { tool: { action: "approve" } } });
    expect((await engine.wait(run.id)).output).toBe("Three.");
    expect(JSON.stringify(server.requests[1].body)).toContain("sig-1234");
  },
);

test("the database grows in step with the transcript", async () => {
  const page = defineTool({ name: "page", description: "Reads.", run: () => randomBytes(10_000).toString("hex") });
  const sizeAfter = async (turns) => {
    const { model } = await modelServer((_, index) => (index < turns ? calling("page") : "Done."));
    const db = join(tempDir(), "runs.db");
    const engine = await open({ db, model });
    expect((await engine.run(using([page], { limits: { turns: 50 } }), undefined)).output).toBe("Done.");
    await engine.close();
    return statSync(db).size;
  };
  // Thirty more results of 20 KB. With the transcript in each turn, they would add 12 MB.
  expect((await sizeAfter(35)) - (await sizeAfter(5))).toBeLessThan(30 * 20_000 * 1.5);
});

test("tool() calls a tool by its definition or its name, and checks both ways", async () => {
  const { add } = adder();
  const odd = adder({ name: "odd", output: z.string() }).add;
  const engine = await inMemory({ tools: [add] });
  const codeOf = (promise) => promise.catch(({ code }) => code);
  const flow = workflow("tools", async () => [
    await tool(add, { a: 1, b: 2 }),
    await tool("add", { a: 2, b: 2 }),
    await codeOf(tool("add", { a: 1 }, { retry: {} })),
    await codeOf(tool(odd, { a: 1, b: 1 })),
    await codeOf(tool("sub", {})),
  ]);
  const run = await engine.run(flow, undefined);
  expect(run.output).toEqual([3, 4, "bad_arguments", "tool_schema", "unknown_tool"]);
  expect((await engine.get(run.id)).steps[2].attempts).toEqual([]);
});

test("an approval rule asks only about the calls that it picks", async () => {
  const { add } = adder({ approval: ({ a }) => a > 100 });
  const engine = await inMemory();
  const flow = workflow("pay", async () => [await tool(add, { a: 1, b: 1 }), await tool(add, { a: 500, b: 1 })]);
  const run = await engine.run(flow, undefined);
  expect(run.reviews).toMatchObject([{ kind: "tool", input: { a: 500 } }]);
  await engine.answer(run.reviews[0].id, { action: "reject", feedback: "No." });
  expect((await engine.wait(run.id)).error.code).toBe("rejected");
});

test("a tool's own model call passes the door and is counted on its step", async () => {
  const { engine } = await withModel({ text: "Short.", usage: { input: 8, output: 2 } });
  const cut = defineTool({ name: "cut", description: "Cuts.", run: (_, { generate }) => generate({ prompt: "Cut." }) });
  const run = await engine.run(
    workflow("cut", () => tool(cut, {})),
    undefined,
  );
  expect((await engine.get(run.id)).steps).toMatchObject([{ output: "Short.", usage: { inputTokens: 8 } }]);
});

test.each([
  [{ name: "no spaces" }, "its name must be"],
  [{ description: "" }, "needs a description"],
  [{ input: { a: z.number() } }, "wrap them"],
  [{ aproval: true }, 'no option "aproval"'],
])("defineTool refuses a bad definition: %#", (more, message) => {
  expect(() => adder(more)).toThrow(message);
});

test("a model that makes the same once call again needs a person's word, and one with other arguments does not", async () => {
  const { engine } = await withModel([SUM, calling("add", { a: 5, b: 5 }), calling("add", { b: 2, a: 1 }), "Done."]);
  const { add, runs } = adder({ once: true });
  const run = await engine.run(using([add]), undefined);
  expect(run.reviews).toMatchObject([{ kind: "tool", prompt: expect.stringContaining("made this call before") }]);
  expect(runs).toHaveLength(2);
});

test("editing a turn's tool calls changes what is called, and what later turns say was called", async () => {
  const twice = { toolCalls: [...SUM.toolCalls, ...SUM.toolCalls] };
  const { engine, server } = await withModel((request) => resultsIn(request).join() || twice);
  const { id } = await engine.run(using([adder().add]), undefined);
  const { output } = (await engine.get(id)).steps[1];
  await engine.edit(id, "work/turn:1", { ...output, toolCalls: [{ ...output.toolCalls[0], input: { a: 7, b: 1 } }] });
  expect((await engine.wait(id)).output).toBe("8");
  expect(server.requests[2].body.messages[1].tool_calls).toMatchObject([{ function: { arguments: '{"a":7,"b":1}' } }]);
});

test("a key in a tool's result reaches neither the journal nor the model", async () => {
  const leak = defineTool({
    name: "leak",
    description: "Leaks.",
    run: () => ({ lines: [`KEY=${TEST_KEY}`], at: new Date(0) }),
  });
  const { engine, server } = await withModel([calling("leak"), "Done."]);
  const { id } = await engine.run(using([leak]), undefined);
  expect((await engine.get(id)).steps[2].output).toEqual({ lines: ["KEY=[redacted]"], at: new Date(0) });
  expect(server.requests[1].text).not.toContain(TEST_KEY);
});
