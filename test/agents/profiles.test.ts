import { agent, workflow } from "stepwell";
import { testEngine } from "stepwell/testing";
import { expect, test } from "vitest";
import { adder, calling, inMemory, resultsIn, withModel } from "./support.js";

const as = (profile, options) => workflow("one", () => agent("work", { prompt: "Do it.", profile, ...options }));
const twoModels = ({ provider }) => ({
  models: {
    main: provider("compatible", { model: "compatible/main" }),
    spare: provider("compatible", { model: "compatible/spare" }),
  },
  profiles: { safe: { model: "main", fallbackModels: ["spare"] } },
});

test("a fallback model answers when the first fails, and the step says so", async () => {
  const { engine } = await withModel(
    ({ body }) => (body.model === "main" ? { status: 401 } : "From spare."),
    twoModels,
  );
  const run = await engine.run(as("safe"), undefined);
  expect(run.output).toBe("From spare.");
  const notes = { model: "compatible/spare", degraded: true, warnings: [expect.stringContaining("main failed")] };
  expect((await engine.get(run.id)).steps[0].notes).toMatchObject(notes);
});

test("a model that has asked for a pause is passed over until the pause ends", async () => {
  const limited = { status: 429, headers: { "retry-after": "60" } };
  const { engine, server } = await withModel([limited, "Done."], twoModels);
  await engine.run(as("safe"), undefined);
  await engine.run(as("safe"), undefined);
  engine.skip(61_000);
  await engine.run(as("safe"), undefined);
  expect(server.requests.map(({ body }) => body.model)).toEqual(["main", "spare", "spare", "main"]);
});

test("when every model fails, the turn is retried if any of them may recover", async () => {
  const { engine } = await withModel([{ status: 503 }, { status: 401 }, "Back."], twoModels);
  expect((await engine.run(as("safe"), undefined)).output).toBe("Back.");
});

test("guardrails stop an input before the call, and an output before anyone sees it", async () => {
  const guardrails = {
    input: (text) => !text.includes("password"),
    output: [async (text) => ({ passed: !text.includes("guarantee"), feedback: "No promises." })],
  };
  const { engine, server } = await withModel("We guarantee it.", { profiles: { careful: { guardrails } } });
  const seen = [];
  engine.subscribe((event) => seen.push(JSON.stringify(event)));
  expect((await engine.run(as("careful", { input: "my password" }), undefined)).error.code).toBe("guardrail");
  expect(server.requests).toHaveLength(0);
  expect((await engine.run(as("careful"), undefined)).error.message).toContain("output: No promises.");
  expect(server.requests).toHaveLength(1);
  expect(seen.join()).not.toContain("guarantee");
});

test("a guardrail that gives no verdict lets nothing through", async () => {
  const engine = await inMemory({
    profiles: { odd: { guardrails: { output: () => "fine" } } },
    agents: { work: "Hi." },
  });
  expect((await engine.run(as("odd"), undefined)).error.message).toContain("must give true, false or");
});

test("the profile that a run executes under holds for its agents and its children", async () => {
  const strict = { limits: { turns: 2 }, guardrails: { input: (text) => !text.includes("secret") } };
  const { engine, server } = await withModel(calling("add", { a: 1, b: 1 }), { profiles: { strict } });
  const under = (child) =>
    engine.run(
      workflow("parent", () => child()),
      undefined,
      { context: { profile: "strict" } },
    );
  expect((await under(as(undefined, { input: "secret" }))).error.code).toBe("guardrail");
  expect((await under(as(undefined, { tools: [adder().add], limits: { turns: 9 } }))).error.message).toContain(
    "2 turns",
  );
  expect(server.requests).toHaveLength(2);
});

const team = () => ({
  lead: { instructions: "You lead.", subagents: ["maths", "prose"], tools: [adder().add] },
  maths: { instructions: "You count.", description: "Does sums." },
  prose: { instructions: "You write." },
});

test("a delegate gets only its message and its own tools, and a failure fills only its own slot", async () => {
  const tasks = [
    { agent: "maths", message: "Count." },
    { agent: "prose", message: "Write." },
  ];
  const { engine, server } = await withModel(
    (request) => {
      if (request.text.includes("You count.")) return "Four.";
      if (request.text.includes("You write.")) return { status: 400, message: "Bad request." };
      return resultsIn(request)[0] ?? calling("spawn_subagents", { tasks });
    },
    { profiles: team() },
  );
  const run = await engine.run(as("lead"), undefined);
  expect(JSON.parse(run.output)).toEqual([
    { agent: "maths", output: "Four." },
    { agent: "prose", error: expect.stringContaining("Bad request") },
  ]);
  const spawn = server.requests[0].body.tools[1].function;
  expect([spawn.name, spawn.parameters.properties.agent.enum]).toEqual(["spawn_subagent", ["maths", "prose"]]);
  expect(spawn.description).toContain("maths: Does sums.");
  expect(server.requests.find(({ text }) => text.includes("You count."))).toMatchObject({
    text: "You count.\nCount.",
    tools: [],
  });
  const { steps, usage } = await engine.get(run.id);
  expect(steps.find(({ name }) => name === "maths")).toMatchObject({ parent: "work", output: "Four." });
  expect(steps[0].usage).toEqual(usage);
});

test("an agent that is not allowed, or too many tasks, goes back to the model", async () => {
  const toolCalls = [
    { name: "spawn_subagent", input: { agent: "lead", message: "Go." } },
    { name: "spawn_subagents", input: { tasks: Array(9).fill({ agent: "maths", message: "Go." }) } },
  ];
  const { engine, server } = await withModel([{ toolCalls }, "Alone."], { profiles: team() });
  expect((await engine.run(as("lead"), undefined)).output).toBe("Alone.");
  expect(resultsIn(server.requests[1]).join("\n")).toMatch(/"maths","prose".*more than 8/s);
});

const chain = (length) =>
  Object.fromEntries(Array.from({ length }, (_, n) => [`p${n}`, { subagents: n + 1 < length ? [`p${n + 1}`] : [] }]));

test.each([
  [{ a: { subagents: ["b"] }, b: { subagents: ["a"] } }, "a > b > a"],
  [{ a: { subagents: ["c"] } }, 'its subagent "c"'],
  [chain(7), "more than 5 deep"],
  [{ a: { instruction: "Hi" } }, 'no option "instruction"'],
  [{ a: { guardrails: { input: "strict" } } }, "each a function"],
  [{ a: { budget: { dollars: 1 } } }, "budget must be"],
])("bad profiles are refused when the settings are read: %#", async (profiles, message) => {
  await expect(testEngine({ profiles })).rejects.toThrow(message);
});
