import { agent, workflow } from "stepwell";
import { expect, test } from "vitest";
import { newEngine } from "../support/engines.js";

test("an agent with one turn is shown as one step, with its model and its prompt", async () => {
  const engine = await newEngine({ model: "offline" });
  const flow = workflow("one", () => agent("sum", { prompt: "Summarise.", input: "The pump failed at noon." }));
  const run = await engine.run(flow, undefined);
  expect(run.output).toContain("The pump failed at noon.");
  const { steps } = await engine.get(run.id);
  expect(steps).toMatchObject([
    {
      key: "sum",
      kind: "agent",
      notes: { model: "offline", prompt: "Summarise.\n\n<input>\nThe pump failed at noon.\n</input>" },
    },
  ]);
});
