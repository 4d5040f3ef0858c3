import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { latch, newDb } from "../support/engines.js";
import { tempDir } from "../support/files.js";
import { modelServer } from "../support/model-server.js";
import { BUILT, startNode } from "../support/processes.js";
import { calling, resultsIn } from "./support.js";

/** Starts or carries on the run "job", answers what is open if told to, and prints how it stands. */
const script = (body) => `
import { appendFileSync } from "node:fs";
import { agent, ask, defineTool, open, workflow } from "${BUILT}";
const flow = workflow("job", async () => { ${body} });
const engine = await open({ workflows: [flow] });
if (process.argv[2]) await engine.answer((await engine.reviews())[0].id, JSON.parse(process.argv[2]));
const run = await engine.run(flow, undefined, { id: "job" });
console.log(run.status, JSON.stringify(run.output));
if (run.status !== "waiting") await engine.close();
else setInterval(() => {}, 1000);
`;

async function project(body, server) {
  const cwd = tempDir({ "job.mjs": script(body) });
  const env = { ...server.env, STEPWELL_DB: await newDb() };
  return { cwd, start: (...args) => startNode(["job.mjs", ...args], { cwd, env }) };
}

test("a run that is killed at its question is answered from a new process, with one model call in all", async () => {
  const server = await modelServer("A draft.");
  const body = `const draft = await agent("draft", { prompt: "Write." });
    return [draft, (await ask("Good?", { input: draft })).action];`;
  const { start } = await project(body, server);
  const first = start();
  await first.until(/waiting/);
  await first.kill();
  expect((await start('{"action":"approve"}').done).stdout).toContain('completed ["A draft.","approve"]');
  expect(server.requests).toHaveLength(1);
});

test("a kill in the ninth turn repeats none of the first eight, nor any tool call", async () => {
  const server = await modelServer((request, index) => {
    const done = resultsIn(request).length;
    if (index === 8) return latch();
    return done < 10 ? calling("mark", { n: done + 1 }) : "Ten marks.";
  });
  const body = `const mark = defineTool({ name: "mark", description: "Marks.", input: { type: "object" },
      run: ({ n }) => { appendFileSync("marks", n + " "); return n; } });
    return agent("count", { prompt: "Count.", tools: [mark] });`;
  const { cwd, start } = await project(body, server);
  const first = start();
  await server.received(9);
  await first.kill();
  expect((await start().done).stdout).toContain('completed "Ten marks."');
  expect(server.requests.map((request) => resultsIn(request).length)).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 8, 9, 10]);
  expect(server.requests[9].body).toEqual(server.requests[8].body);
  expect(readFileSync(join(cwd, "marks"), "utf8")).toBe("1 2 3 4 5 6 7 8 9 10 ");
});
