import { cpSync, existsSync, readdirSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { initWorkspace, Pipeline } from "stepwell/folders";
import { expect, test } from "vitest";
import { KEYS, startStepwell, stepwell } from "../cli/support.js";
import { latch } from "../support/engines.js";
import { tempDir, writeFiles } from "../support/files.js";
import { modelServer } from "../support/model-server.js";
import { COMMAND, ROOT, startCli, startNode } from "../support/processes.js";
import { A, B, C, contract, echo, jobOf, out, PLAIN } from "./support.js";

const OFFLINE = { STEPWELL_MODEL: "offline" };
const read = (dir, path) => readFileSync(join(dir, path), "utf8");
const statesIn = async (cwd) => (await stepwell(["status", "--json"], { cwd })).json.stages.map(({ state }) => state);

test("a script lays out a workspace, and runs, edits, empties and resets it", async () => {
  const server = await modelServer(echo);
  const dir = initWorkspace(join(tempDir(), "report"), {
    stages: ["research", "outline", "draft"],
    system: "For a school board.",
  });
  const pipeline = new Pipeline(dir, { model: server.model });
  expect((await pipeline.status()).map(({ name, state }) => [name, state])).toEqual(
    [A, B, C].map((name) => [name, "pending"]),
  );
  await expect(pipeline.runNext()).rejects.toMatchObject({ code: "stub_contract" });
  writeFiles(dir, { [contract(A)]: "JOB research", [contract(B)]: "JOB outline", [contract(C)]: "JOB draft" });
  expect(await pipeline.runNext()).toEqual({ stage: A, outputPath: join(dir, out(A)), output: read(dir, out(A)) });
  expect((await pipeline.runAll()).map(({ stage }) => stage)).toEqual([B, C]);
  expect(await pipeline.runNext()).toBeUndefined();
  writeFiles(dir, { [out(B)]: "" });
  expect((await pipeline.runNext()).stage).toBe(B);
  writeFiles(dir, { "references/style.md": "Three rules." });
  await pipeline.reset();
  expect(await pipeline.runAll()).toHaveLength(3);
  expect(server.requests.at(-1).text).toMatch(/For a school board.[\s\S]*Three rules./);
  await pipeline.reset({ from: "draft" });
  const failing = new Pipeline(dir, { model: (await modelServer({ status: 401 })).model });
  await expect(failing.runNext()).rejects.toThrow(/key/i);
});

test.each([
  [["init", ".", "--stages", "a"], "already a workspace"],
  [["init", "other", "--stages", "a,../b"], "cannot name a stage"],
  [["status", "nowhere"], "no folder"],
  [["next"], "No model is set"],
  [["run", ".", "--model", "offline", "--input", '{"a":'], "not valid JSON"],
  [["next", "--model", "offline", "--input", "notes.md"], "no file notes.md"],
  [["next", "--model", "offline", "--input", "@data.bin"], "not text"],
  [["next", "--keep", "--redo"], "either"],
  [["reset", "--from", "nine"], "01_research"],
  [["restore", "march"], 'no job "march"'],
])("%j is refused with one message, and makes no run", async (args, message) => {
  const cwd = tempDir({ ...PLAIN, "data.bin": Buffer.from([0, 1, 2, 0, 255, 0, 0]) });
  const { code, json } = await stepwell([...args, "--json"], { cwd });
  expect([code, json.error.message]).toEqual([2, expect.stringContaining(message)]);
  expect((await stepwell(["status", "--json"], { cwd })).json.run_id).toBeUndefined();
});

test("status changes no file, and makes no database", async () => {
  const cwd = tempDir(PLAIN);
  const snapshot = () =>
    readdirSync(cwd, { recursive: true })
      .filter((path) => !/-(shm|wal)$/.test(path) && statSync(join(cwd, path)).isFile())
      .map((path) => [path, read(cwd, path)]);
  await statesIn(cwd);
  expect(existsSync(join(cwd, ".stepwell"))).toBe(false);
  await stepwell(["run", ".", "--all"], { cwd, env: OFFLINE });
  writeFiles(cwd, { [out(A)]: "Edited." });
  const before = snapshot();
  expect((await stepwell(["status"], { cwd: join(cwd, "stages", B) })).stdout).toMatch(
    /02_outline +stale +stages\/01_research\/output\/output.md changed/,
  );
  expect(snapshot()).toEqual(before);
});

test("run stops at a gate, approve and reject carry on, and a moved or copied folder keeps its job", async () => {
  const server = await modelServer(echo);
  const home = tempDir();
  writeFiles(join(home, "first"), PLAIN);
  const at = (name) => ({ cwd: join(home, name), env: server.env });
  const started = await stepwell(["run", "first", "--input", "About tides.", "--json"], at("."));
  expect([started.code, server.requests[0].text]).toEqual([3, expect.stringContaining("About tides.")]);
  renameSync(join(home, "first"), join(home, "moved"));
  const approved = await stepwell(["approve", started.json.reviews[0].review_id, "--json"], at("moved"));
  cpSync(join(home, "moved"), join(home, "copy"), { recursive: true });
  await stepwell(["trust"], at("copy"));
  await stepwell(["reject", approved.json.reviews[0].review_id, "--to", A, "--feedback", "Again."], at("copy"));
  expect([await statesIn(join(home, "moved")), await statesIn(join(home, "copy"))]).toEqual([
    ["done", "review", "pending"],
    ["review", "stale", "pending"],
  ]);
  expect(server.requests.map(jobOf)).toEqual(["research", "outline", "research"]);
});

test("edit, resume --keep and show work on a job as on any run", async () => {
  const at = { cwd: tempDir(PLAIN), env: OFFLINE };
  const id = (await stepwell(["run", ".", "--all", "--json"], at)).json.run_id;
  writeFiles(at.cwd, { "references/style.md": "It makes all three stale." });
  expect((await stepwell(["resume", id, "--keep", "--json"], at)).json.status).toBe("completed");
  await stepwell(["edit", id, "outline", "--value", '"By command."'], at);
  expect([read(at.cwd, out(B)), await statesIn(at.cwd)]).toEqual(["By command.", ["done", "review", "stale"]]);
  expect((await stepwell(["show", id, "3"], at)).stdout).toMatch(/Made from[\s\S]*02_outline\/output\/output.md/);
});

test("a file of the workspace that was given as input is followed until its job is archived", async () => {
  const server = await modelServer(echo);
  const at = { cwd: tempDir({ ...PLAIN, "notes/may.md": "May." }), env: server.env };
  await stepwell(["next", "--input", "notes/may.md"], at);
  writeFiles(at.cwd, { "notes/may.md": "May, corrected." });
  expect((await stepwell(["status"], at)).stdout).toMatch(/01_research +stale +notes\/may.md changed/);
  expect((await stepwell(["next", "--json"], at)).json.ran).toEqual([A]);
  expect(server.requests[1].text).toContain("May, corrected.");
  expect((await stepwell(["new", "--name", "may"], at)).stderr).toContain("stepwell next --input FILE");
  writeFiles(at.cwd, { "notes/may.md": "June." });
  await stepwell(["restore", "may"], at);
  expect(await statesIn(at.cwd)).toEqual(["review", "pending", "pending"]);
});

test("next says how to send a stage back, and reject then says where the job stands", async () => {
  const at = { cwd: tempDir(PLAIN), env: OFFLINE };
  const [, id] = (await stepwell(["next"], at)).stderr.match(/To send it back: stepwell reject (\w+)/);
  const { stdout, stderr } = await stepwell(["reject", id, "--feedback", "Shorter."], at);
  expect(stderr).toContain("To run 02_outline: stepwell next");
  expect(stdout).toMatch(/01_research +review[\s\S]*02_outline +pending/);
});

test("in a terminal a gate is edited in place, and a stale stage asks keep or redo", async () => {
  const cwd = tempDir({ ...PLAIN, "editor.cjs": 'require("fs").writeFileSync(process.argv[2], "From my editor.")' });
  const options = {
    cwd,
    terminal: true,
    env: { ...OFFLINE, EDITOR: `"${process.execPath}" "${join(cwd, "editor.cjs")}"` },
  };
  const run = startStepwell(["run", "."], options);
  await run.reply(/01_research is ready/, KEYS.down, KEYS.enter);
  await run.until(/From my editor/);
  await run.reply(/01_research is ready/, KEYS.enter);
  await run.reply(/02_outline is ready/, KEYS.interrupt);
  expect([(await run.done).code, read(cwd, out(B))]).toEqual([3, expect.stringContaining("From my editor.")]);
  writeFiles(cwd, { [contract(A)]: "JOB research, anew" });
  const next = startStepwell(["next"], options);
  await next.reply(/01_research is stale/, KEYS.down, KEYS.enter);
  await next.done;
  expect([await statesIn(cwd), read(cwd, out(A))]).toEqual([["done", "review", "pending"], "From my editor."]);
});

test("in a terminal a missing input is read from a file, and run offers to redo a stale stage", async () => {
  const server = await modelServer(echo);
  const cwd = tempDir({ [contract(A)]: "JOB a\n\n## Inputs\n\n- (conversation) The notes\n", "my notes.md": "Tides." });
  const options = { cwd, terminal: true, env: server.env };
  const run = startStepwell(["run", "."], options);
  await run.reply(/needs this from you: The notes/, KEYS.down, KEYS.enter);
  await run.reply(/Which file/, "my notes.md", KEYS.enter);
  await run.reply(/01_research is ready/, KEYS.enter);
  await run.done;
  expect(server.requests[0].text).toContain("Tides.");
  writeFiles(cwd, { "CONTEXT.md": "Be brief." });
  const again = startStepwell(["run", "."], options);
  await again.reply(/01_research is stale: CONTEXT.md changed/, KEYS.enter);
  await again.reply(/01_research is ready/, KEYS.enter);
  expect([(await again.done).code, server.requests[1].text]).toEqual([0, expect.stringContaining("Be brief.")]);
});

test("a remembered command is not asked about again until trust is revoked, and never sees a model's key", async () => {
  const server = await modelServer();
  const command = JSON.stringify([process.execPath, "-p", "'key: ' + process.env.STEPWELL_API_KEY"]);
  const at = { cwd: tempDir({ [contract(A)]: `---\nrun: ${command}\n---\nPrint it.` }), env: server.env };
  const asked = async (...args) => (await stepwell([...args, "--json"], at)).json.reviews[0];
  await asked("answer", (await asked("next")).review_id, '{"action": "approve", "remember": true}');
  expect(read(at.cwd, out(A))).toBe("key: undefined\n");
  expect((await asked("next", "--stage", "1")).kind).toBe("gate");
  await stepwell(["trust", "--revoke"], at);
  expect((await asked("next", "--stage", "1")).kind).toBe("tool");
});

test("Ctrl-C in the middle of a stage says how to carry on", async () => {
  const server = await modelServer([{ text: "Half of it", pause: latch() }, "Whole."]);
  const at = { cwd: tempDir(PLAIN), env: server.env };
  const first = startStepwell(["next"], at);
  await server.received(1);
  first.signal();
  expect(await first.done).toMatchObject({ code: 130, stderr: expect.stringContaining("To carry on: stepwell next") });
  expect((await stepwell(["next", "--json"], at)).json.ran).toEqual([A]);
});

test("a process that is killed in the middle of a stage leaves no output, and next carries on", async () => {
  const server = await modelServer([{ text: "Half of it", pause: latch() }, "Whole."]);
  const cwd = tempDir(PLAIN);
  const first = startCli(["next"], { cwd, env: server.env });
  await server.received(1);
  await expect.poll(async () => (await statesIn(cwd))[0], { timeout: 20_000 }).toBe("running");
  await first.kill();
  expect([existsSync(join(cwd, out(A))), (await statesIn(cwd))[0]]).toEqual([false, "pending"]);
  await stepwell(["reset", "--from", "3"], { cwd, env: server.env });
  expect(server.requests).toHaveLength(1);
  await stepwell(["next"], { cwd, env: server.env });
  expect([read(cwd, out(A)), await statesIn(cwd)]).toEqual(["Whole.", ["review", "pending", "pending"]]);
});

test("resume of a cancelled job reads the contract as it is now", async () => {
  const server = await modelServer([{ text: "Half of it", pause: latch() }, "Whole."]);
  const options = { cwd: tempDir(PLAIN), env: server.env };
  const first = startCli(["next"], options);
  await server.received(1);
  await first.kill();
  const { run_id } = JSON.parse((await stepwell(["status", "--json"], options)).stdout);
  await stepwell(["cancel", run_id], options);
  writeFiles(options.cwd, { [contract(A)]: "JOB research, shorter" });
  await stepwell(["resume", run_id], options);
  expect(server.requests.map(({ text }) => text.includes("shorter"))).toEqual([false, true]);
});

test.each([
  ["writeFileSync", 1, []],
  ["renameSync", 1, []],
  ["renameSync", 2, ["a.md"]],
])("after a kill at %s number %i, next writes the committed files and calls no model", async (call, count, left) => {
  const server = await modelServer('<file path="a.md">\nOne.\n</file>\n<file path="b.md">\nTwo.\n</file>');
  const cwd = tempDir({
    [contract(A)]: "JOB a\n\n## Outputs\n\n- `output/a.md`\n- `output/b.md`\n",
    "kill.cjs": `const fs = require("fs"), real = fs.${call};
      let calls = 0;
      fs.${call} = (path, ...rest) =>
        /output.\\.stepwell-/.test(path) && ++calls === ${count} ? process.kill(process.pid, "SIGKILL") : real(path, ...rest);
      require("module").syncBuiltinESMExports();`,
  });
  const listed = () => readdirSync(join(cwd, "stages", A, "output")).sort();
  await startNode(["--require", "./kill.cjs", COMMAND, "next"], { cwd, env: server.env }).done;
  expect(listed().filter((name) => !name.startsWith("."))).toEqual(left);
  await stepwell(["next"], { cwd, env: server.env });
  expect([listed(), read(cwd, out(A, "b.md")), server.requests.length]).toEqual([["a.md", "b.md"], "Two.\n", 1]);
  expect(await statesIn(cwd)).toEqual(["review"]);
});

test("npm start turns the example's log into a brief, offline, in a copy", async () => {
  const { code, stdout } = await startNode([join(ROOT, "scripts/start.mjs")], { env: { TMPDIR: tempDir() } }).done;
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/Model: offline[\s\S]*The brief:[\s\S]*Checkout began failing/),
  ]);
});

test.each(["new", "restore"])("a kill in the middle of %s leaves the job whole", async (command) => {
  const cwd = tempDir({
    ...PLAIN,
    [out(A)]: "One.",
    [out(B)]: "Two.",
    "kill.cjs": `const fs = require("fs"), real = fs.renameSync;
      fs.renameSync = (path, ...rest) => (/${B}/.test(path) ? process.kill(process.pid, "SIGKILL") : real(path, ...rest));
      require("module").syncBuiltinESMExports();`,
  });
  const [archive, restore] = [
    ["new", "--name", "may"],
    ["restore", "may"],
  ];
  if (command === "restore") await stepwell(archive, { cwd });
  const killed = await startNode(["--require", "./kill.cjs", COMMAND, ...(command === "new" ? archive : restore)], {
    cwd,
  }).done;
  expect([killed.code === 0, killed.stderr]).toEqual([false, ""]);
  const finished = command === "new" ? ["pending", "pending", "pending"] : ["done", "done", "pending"];
  expect(await statesIn(cwd)).toEqual(finished);
  await stepwell(restore, { cwd });
  expect([read(cwd, out(A)), read(cwd, out(B))]).toEqual(["One.", "Two."]);
  expect(await statesIn(cwd)).toEqual(["done", "done", "pending"]);
});
