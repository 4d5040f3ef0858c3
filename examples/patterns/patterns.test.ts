import { type StandInCall, type TestOptions, testEngine } from "stepwell/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { modelServer } from "../../test/support/model-server.js";
import evaluatorOptimizer from "./evaluator-optimizer.js";
import orchestratorWorkers from "./orchestrator-workers.js";
import parallel from "./parallel.js";
import routing from "./routing.js";
import sequential from "./sequential.js";
import config from "./stepwell.config.js";

async function engineWith(options: TestOptions) {
  const engine = await testEngine(options);
  onTestFinished(() => engine.close());
  return engine;
}

test("sequential: the second agent works on the first one's result, also after a person edits it", async () => {
  const engine = await engineWith({ agents: { explain: "A long note.", shorten: ({ input }) => `Short: ${input}` } });
  const run = await engine.run(sequential, { change: "Exports run in a queue." });
  expect(run.output).toEqual({ note: "A long note.", line: "Short: A long note." });

  await engine.edit(run.id, "explain", "A better note.");
  expect((await engine.wait(sequential, run.id)).output?.line).toBe("Short: A better note.");
});

test.each([
  ["payments", "From payments."],
  ["faults", "From faults."],
  ["other", "From a person."],
])("routing: a message for %s gets that desk's reply", async (desk, reply) => {
  const engine = await engineWith({
    agents: { sort: { desk }, payments: "From payments.", faults: "From faults." },
    answers: { "How should we reply?": "From a person." },
  });
  expect((await engine.run(routing, { message: "Help." })).output).toEqual({ desk, reply });
});

test("parallel: correcting one opinion redoes the advice and no other opinion", async () => {
  const weigh = vi.fn(({ key }: StandInCall) => `Good ${key}.`);
  const advise = ({ input }: StandInCall<{ opinion: string }[]>) => input.map(({ opinion }) => opinion).join(" ");
  const engine = await engineWith({ agents: { weigh, advise } });
  const run = await engine.run(parallel, { proposal: "Move the archive." });
  expect(run.output?.advice).toBe("Good cost. Good risk. Good schedule.");

  await engine.edit(run.id, "weigh:risk", "Too risky.");
  expect((await engine.wait(parallel, run.id)).output?.advice).toBe("Good cost. Too risky. Good schedule.");
  expect(weigh).toHaveBeenCalledTimes(3);
});

test("evaluator-optimizer: the judge's feedback reaches the next round", async () => {
  const engine = await engineWith({
    agents: {
      write: ({ input }: StandInCall<{ feedback?: string }>) => (input.feedback ? "Closed on Friday" : "News"),
      judge: ({ input }: StandInCall<{ subject: string }>) => ({
        passed: input.subject !== "News",
        feedback: "Vague.",
      }),
    },
  });
  const run = await engine.run(evaluatorOptimizer, { email: "We close on Friday." });
  expect(run.output).toEqual({ subject: "Closed on Friday", passed: true, rounds: 2 });
});

test("evaluator-optimizer: a judge that is never content ends it after three rounds, as not passed", async () => {
  const engine = await engineWith({ agents: { judge: { passed: false } } });
  const run = await engine.run(evaluatorOptimizer, { email: "We close on Friday." });
  expect(run.output).toMatchObject({ passed: false, rounds: 3 });
});

test("orchestrator-workers: the specialists that the model asks are steps under it", async () => {
  const tasks = [
    { agent: "venues", message: "A room for 80?" },
    { agent: "catering", message: "Lunch for 80?" },
  ];
  const server = await modelServer([
    { toolCalls: [{ name: "spawn_subagents", input: { tasks } }] },
    "Hall and buffet.",
  ]);
  const engine = await engineWith({
    profiles: config.profiles,
    model: server.model,
    mock: false,
    agents: { venues: "The hall.", catering: "A buffet." },
  });
  const run = await engine.run(orchestratorWorkers, { question: "What do we need for 80 guests?" });
  expect(run.output).toBe("Hall and buffet.");
  expect(server.requests[1].text).toMatch(/The hall\..*A buffet\./s);
  const { steps } = await engine.get(run.id);
  expect(steps.filter(({ kind }) => kind === "agent").map(({ name, parent }) => [name, parent])).toEqual([
    ["plan", undefined],
    ["venues", "plan"],
    ["catering", "plan"],
  ]);
});
