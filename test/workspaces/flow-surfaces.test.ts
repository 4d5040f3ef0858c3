import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Workspace } from "../../src/workspaces/workspace.js";
import { KEYS, startStepwell, stepwell } from "../cli/support.js";
import { newServer } from "../server/support.js";
import { newEngine } from "../support/engines.js";
import { tempDir, writeFiles } from "../support/files.js";
import { modelServer } from "../support/model-server.js";
import { A, B, bench, contract, declared, echo, jobOf, out } from "./support.js";

const BRANCHING = {
  [contract(A)]: "---\nverdict: [pass, fail]\n---\nJOB research",
  [contract(B)]: "---\nwhen: { research: pass }\n---\nJOB outline",
};
const failing = (request) => (jobOf(request) === "research" ? `${echo(request)}\nVerdict: fail` : echo(request));

test("a terminal's gate offers the other verdicts, and the job takes the path of the one that is chosen", async () => {
  const server = await modelServer(failing);
  const run = startStepwell(["run", "."], { cwd: tempDir(BRANCHING), terminal: true, env: server.env });
  await run.reply(/01_research is ready, with the verdict fail/, KEYS.down, KEYS.enter);
  await run.reply(/Which verdict/, KEYS.enter);
  await run.reply(/02_outline is ready/, KEYS.enter);
  expect([(await run.done).code, server.requests.map(jobOf)]).toEqual([0, ["research", "outline"]]);
});

test("approve takes a verdict, and history shows a stage that a later one has ruled out", async () => {
  const server = await modelServer(failing);
  const at = { cwd: tempDir(BRANCHING), env: server.env };
  const { run_id: id, stages } = (await stepwell(["next", "--json"], at)).json;
  expect(stages).toMatchObject([
    { verdict: "fail" },
    { skipped: true, ruled_out: "the verdict of 01_research is fail" },
  ]);
  await stepwell(["approve", id, "--verdict", "pass"], at);
  writeFiles(at.cwd, { [out(B)]: "My outline.", [out(A, "verdict.txt")]: "Fail" });
  expect((await stepwell(["run", ".", "--all"], at)).stdout).toMatch(
    /02_outline +skipped +the verdict of 01_research is fail/,
  );
  expect((await stepwell(["history", id, "outline"], at)).stdout).toContain("+My outline.");
});

test.each([
  [["next", "--redo", "--keep-edits"], []],
  [["next"], [/01_research is stale/]],
  [
    ["run", "."],
    [/01_research is stale/, /01_research is ready/],
  ],
])("%j carries a person's edit into the redo", async (args, [stale, gate]) => {
  const server = await modelServer(echo);
  const at = { cwd: tempDir({ [contract(A)]: "JOB research" }), env: server.env };
  await stepwell(["next"], at);
  writeFiles(at.cwd, { [out(A)]: "My words.", "CONTEXT.md": "Be brief." });
  const command = startStepwell(args, { ...at, terminal: true });
  if (stale) await command.reply(stale, KEYS.down, KEYS.down, KEYS.enter);
  if (gate) await command.reply(gate, KEYS.enter);
  expect((await command.done).code).toBe(0);
  expect(server.requests.map(({ text }) => text.includes("+My words."))).toEqual([false, true]);
});

test("over HTTP a verdict is changed at the gate, and a redo keeps an edit", async () => {
  const dir = join(tempDir(), "hiring");
  writeFiles(dir, BRANCHING);
  const model = await modelServer(failing);
  const engine = await newEngine({ model: model.model });
  Workspace.attach(engine, dir);
  const { client } = await newServer({ engine });
  const workspace = client.workspace("hiring");
  const { run_id: id, reviews } = await client.wait((await workspace.next()).run_id);
  await client.answer(reviews[0].review_id, { action: "approve", verdict: "pass" });
  await client.wait(id);
  expect((await workspace.status()).stages).toMatchObject([{ verdict: "pass" }, { state: "review" }]);
  await workspace.save("outline", await workspace.output("outline"), "My outline.");
  await workspace.next({ stage: "outline", redo: true, keep_edits: true });
  expect((await model.received(3)).text).toContain("+My outline.");
  await client.wait(id);
  expect(readFileSync(join(dir, out(B)), "utf8")).toMatch(/^outline /);
});

test.each([
  [`fs.writeFileSync("${out(A, "verdict.txt")}", "fail"); console.log("Done.")`, "fail\n"],
  ['console.log("Done.\\nVerdict: pass")', "pass\n"],
  ['console.log("Done.")', undefined],
])("an agent CLI that ends with %s has the verdict %j", async (ending, verdict) => {
  const program = `const fs = require("fs"); if (fs.existsSync("stages")) fs.writeFileSync("${out(A, "notes.md")}", "Notes."); ${ending}`;
  const files = {
    ...BRANCHING,
    [contract(A)]: `---\nverdict: [pass, fail]\n---\n${declared("research", [], ["output/notes.md"])}`,
  };
  const job = await bench(files, "", { config: { model: { command: [process.execPath, "-e", program] } } });
  const { run } = await job.ws.next();
  expect([job.read(out(A, "verdict.txt")), run.error?.code]).toEqual([
    verdict,
    verdict ? undefined : "missing_verdict",
  ]);
});
