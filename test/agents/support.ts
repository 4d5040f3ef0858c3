import { defineTool } from "stepwell";
import { testEngine } from "stepwell/testing";
import { onTestFinished } from "vitest";
import { z } from "zod";
import { modelServer } from "../support/model-server.js";

/** A reply that calls one tool. */
export const calling = (name, input = {}) => ({ toolCalls: [{ name, input }] });

/** The text of the tool results that a chat request holds. */
export const resultsIn = ({ body }) =>
  body.messages.filter(({ role }) => role === "tool").map(({ content }) => content);

/** An engine in memory, with a clock that skips, that is closed when the test ends. */
export async function inMemory(options = {}) {
  const faults = [];
  const engine = await testEngine({ onError: (error) => faults.push(error), ...options });
  onTestFinished(async () => {
    await engine.close();
    if (faults.length > 0) throw faults[0];
  });
  return engine;
}

/** The same, with a scripted model server as its default model. */
export async function withModel(script, options = {}) {
  const server = await modelServer(script);
  const engine = await inMemory({
    model: server.model,
    ...(typeof options === "function" ? options(server) : options),
  });
  return { server, engine };
}

/** A tool that adds, and the arguments that it has been run with. */
export function adder(more = {}) {
  const runs = [];
  const add = defineTool({
    name: "add",
    description: "Adds two numbers.",
    input: z.object({ a: z.number(), b: z.number() }),
    run(args) {
      runs.push(args);
      return args.a + args.b;
    },
    ...more,
  });
  return { add, runs };
}
