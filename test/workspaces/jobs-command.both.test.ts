import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sqliteBinding } from "../../src/store/sqlite/binding.js";
import { stepwell } from "../cli/support.js";
import { fill } from "../release/placeholders.mjs";
import { newDb, onPostgres } from "../support/engines.js";
import { tempDir, writeFiles } from "../support/files.js";
import { modelServer } from "../support/model-server.js";
import { query } from "../support/postgres.mjs";
import { COMMAND, ROOT, startNode } from "../support/processes.js";
import { A, B, contract, declared, out, writing } from "./support.js";

const TWO = { [contract(A)]: "Mark it.", [contract(B)]: "Comment on it." };
const read = (...path) => readFileSync(join(...path), "utf8");
const statesOf = ({ stages }) => stages.map(({ state }) => state);

/** Commands that must succeed, and give their JSON. */
function commandsIn(cwd, env) {
  return async (...args) => {
    const result = await stepwell([...args, "--json"], { cwd, env: { STEPWELL_MODEL: "offline", ...env } });
    expect(result.code, result.stdout + result.stderr).toBe(0);
    return result.json;
  };
}

/** The command as a process, after `code` has run in it. */
const after = (code, args, options) =>
  startNode(["--import", `data:text/javascript,${encodeURIComponent(code)}`, COMMAND, ...args], options).done;

const PRELUDE =
  'import fs from "node:fs"; import os from "node:os"; import { syncBuiltinESMExports } from "node:module";';

test("every command of a workspace takes --job", async () => {
  const [cwd, env] = [tempDir(TWO), { STEPWELL_DB: await newDb() }];
  const json = commandsIn(cwd, env);
  const ann = (...args) => json(...args, "--job", "ann");
  const { run_id } = await ann("next", "--input", "Ann writes well.");
  expect(await json("jobs")).toMatchObject([{ name: "ann", run_id, stage: A, state: "review" }]);
  expect([statesOf(await ann("status")), statesOf(await json("status"))]).toEqual([
    ["review", "pending"],
    ["pending", "pending"],
  ]);
  expect((await commandsIn(join(cwd, "jobs/ann/stages"), env)("status")).job).toBe("ann");
  writeFiles(cwd, { [`jobs/ann/${out(A)}`]: "Top marks." });
  expect([(await ann("context", B)).prompt, (await ann("material")).material]).toMatchObject([
    expect.stringContaining("Top marks."),
    [{ name: "input" }],
  ]);
  await ann("export", "--to", "ann.md");
  await json("run", ".", "--all", "--job", "bob", "--input", "Bob writes too.");
  await ann("skip", B);
  expect([read(cwd, "ann.md").trim(), (await ann("insights")).jobs, (await json("insights")).jobs]).toEqual([
    "Top marks.",
    1,
    2,
  ]);
  const { stdout } = await stepwell(["approve", run_id], { cwd, env });
  expect(stdout).toContain(join("jobs/ann", out(A)));
  await ann("reset");
  expect(["ann", "bob"].map((name) => existsSync(join(cwd, "jobs", name, out(A))))).toEqual([false, true]);
  rmSync(join(cwd, "jobs/bob"), { recursive: true });
  expect((await json("prune", "--older-than", "0")).run_ids).toHaveLength(1);
});

test.each(["before", "after"])("a job that is killed just %s it adds to a log adds to it once", async (when) => {
  const LOG = "shared/log.md";
  const cwd = tempDir({ [contract(A)]: declared("a", [], [`\`../../${LOG}\` (append)`]), [LOG]: "# Log\n" });
  const server = await modelServer(writing(() => ({ [LOG]: "- marked\n" })));
  writeFiles(cwd, { "stepwell.config.mjs": `export default ${JSON.stringify({ model: server.model })};` });
  const env = { STEPWELL_DB: await newDb(), STEPWELL_MODEL: "" };
  const json = commandsIn(cwd, env);
  await json("trust", ".");
  const kill = `${PRELUDE} const real = fs.renameSync;
    fs.renameSync = (from, to) => {
      if (${when === "after"} || !to.endsWith("log.md")) real(from, to);
      if (to.endsWith("log.md")) process.kill(process.pid, "SIGKILL");
    };
    syncBuiltinESMExports();`;
  expect((await after(kill, ["next", "--job", "ann"], { cwd, env })).code).not.toBe(0);
  for (const name of ["bob", "ann"]) await json("run", ".", "--all", "--job", name);
  expect([read(cwd, LOG), server.requests.length]).toEqual(["# Log\n- marked\n- marked\n", 4]);
});

// The files and the dump are what 0.1.0 left after: run --all, new --name march, next, two edits, new --name con.
test.skipIf(onPostgres)("the archives of 0.1.0 become named jobs, and an unfinished one stays cancelled", async () => {
  const stored = join(ROOT, "test/workspaces/archived-by-0.1.0");
  const files = JSON.parse(read(stored, "files.json"));
  const cwd = tempDir(files);
  const connection = new (sqliteBinding())(join(cwd, ".stepwell/runs.db"));
  connection.exec(`BEGIN; ${fill(read(stored, "dump.sql"), cwd)} COMMIT`);
  connection.close();
  const json = commandsIn(cwd);
  await json("trust", ".");
  expect((await json("prune", "--older-than", "0")).run_ids).toEqual([]);
  const [march, con] = await json("jobs");
  expect([march, con]).toMatchObject([
    { name: "march", state: "done" },
    { name: "job-con", state: "cancelled" },
  ]);
  for (const [path, text] of Object.entries(files).filter(([path]) => path.includes("/jobs/")))
    expect(read(cwd, path.replace(".stepwell/", "").replace("/con/", "/job-con/"))).toBe(text);
  for (const args of [
    ["next", "--job", "job-con"],
    ["resume", con.run_id],
  ])
    expect((await stepwell(args, { cwd })).stderr).toContain('stepwell restore "job-con"');
  expect(statesOf(await json("restore", "job-con"))).toEqual(["review", "pending"]);
  expect(await json("next")).toMatchObject({ run_id: con.run_id, ran: ["02_brief"] });
  expect(read(cwd, "stages/02_brief/output/output.md")).toContain("a person corrected");
});

describe.runIf(onPostgres)("on a shared database", () => {
  const onHost = async (name, args, options) => {
    const code = `${PRELUDE} os.hostname = () => "${name}"; syncBuiltinESMExports();`;
    const { stdout, stderr } = await after(code, [...args, "--json"], options);
    expect(stdout, stderr).not.toBe("");
    return JSON.parse(stdout);
  };

  test("a workspace keeps its job under another host name, and with workspaceId at another path", async () => {
    const [cwd, env] = [tempDir(TWO), { STEPWELL_DB: await newDb() }];
    const { run_id } = await commandsIn(cwd, env)("run", ".", "--all");
    await commandsIn(cwd, env)("next", "--job", "ann");
    writeFiles(cwd, { [contract(B)]: "Comment kindly." });
    const status = await onHost("restarted", ["status"], { cwd, env });
    expect([status.run_id, statesOf(status)]).toEqual([run_id, ["done", "stale"]]);
    expect((await commandsIn(tempDir(TWO), env)("status")).run_id).toBeUndefined();

    const named = { ...env, STEPWELL_WORKSPACE_ID: "marking" };
    expect(await commandsIn(cwd, named)("next", "--job", "ann")).toMatchObject({ ran: [B] });
    const elsewhere = tempDir({ ...TWO, "stepwell.config.mjs": 'export default { workspaceId: "marking" };' });
    await commandsIn(elsewhere, env)("trust", ".");
    expect((await commandsIn(elsewhere, env)("status")).run_id).toBe(run_id);
  });

  test("a job that 0.1.0 began on another host goes on", async () => {
    const stored = join(ROOT, "test/release/stored/0.1.0");
    const cwd = tempDir();
    cpSync(join(stored, "project"), cwd, { recursive: true });
    const env = { STEPWELL_DB: await newDb() };
    await query(env.STEPWELL_DB, fill(read(stored, "postgres/dump.sql"), cwd));
    await commandsIn(cwd, env)("trust", ".");
    const before = await onHost("first", ["status", "workflows/notes-waiting"], { cwd, env });
    expect(statesOf(before)).toEqual(["done", "review"]);
    const run = await onHost("second", ["approve", before.stages[1].review_id], { cwd, env });
    expect(run).toMatchObject({ run_id: before.run_id, status: "completed" });
  });
});
