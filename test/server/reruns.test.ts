import { agent, workflow } from "stepwell";
import { expect, test } from "vitest";
import { modelServer } from "../support/model-server.js";
import { newServer } from "./support.js";

test("an admin prices and reruns a workflow's failed steps, and nobody else may", async () => {
  const server = await modelServer([{ text: "Fine", usage: { input: 40, output: 2 } }, { status: 400 }, "Mended"]);
  const flow = workflow("flow", () => agent("mark", { prompt: "Mark it." }));
  const { engine, client, clientOf, tokenFor } = await newServer({ model: server.model, workflows: [flow] });
  for (const id of ["good", "bad"]) await engine.run(flow, undefined, { id });
  const which = { workflow: "flow", failed: true };
  await expect(clientOf(await tokenFor("run")).rerunAll(which)).rejects.toMatchObject({ code: "forbidden" });
  expect(await client.rerunAll({ ...which, dry_run: true })).toMatchObject({ dry_run: true, calls: 1, tokens: 42 });
  expect(await client.estimate("good", [{ step: "mark", rerun: true }])).toMatchObject({ calls: 1, tokens: 42 });
  expect(server.requests).toHaveLength(2);
  expect(await client.rerunAll(which)).toEqual({
    dry_run: false,
    runs: [{ run_id: "bad", steps: [{ run_id: "bad", step: "mark/turn:1" }], skipped: [] }],
  });
  expect((await engine.wait("bad")).output).toBe("Mended");
  await expect(client.rerunAll({ failed: true })).rejects.toMatchObject({ code: "bad_usage" });
});
