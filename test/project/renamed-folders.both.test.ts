import { cpSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { stepwell } from "../cli/support.js";
import { newDb, onPostgres } from "../support/engines.js";
import { tempDir, writeFiles } from "../support/files.js";

const stagesOf = (name) => ({
  [`workflows/${name}/stages/01_draft/CONTEXT.md`]: "Write.",
  [`workflows/${name}/stages/02_title/CONTEXT.md`]: "Give it a title.",
});

describe.each(onPostgres ? [{}, { STEPWELL_WORKSPACE_ID: "office" }] : [{}])("in a project with %j", (settings) => {
  const isByPath = !onPostgres || "STEPWELL_WORKSPACE_ID" in settings;

  async function project(...names) {
    const root = tempDir(Object.assign({ "package.json": "{}", "list.csv": "topic\ntides\n" }, ...names.map(stagesOf)));
    const env = { STEPWELL_MODEL: "offline", ...(onPostgres && { STEPWELL_DB: await newDb() }), ...settings };
    const at = (name) => join(root, "workflows", name);
    const run = (...args) => stepwell([...args, "--json"], { cwd: root, env });
    const inside = (name, ...args) => stepwell([...args, "--json"], { cwd: at(name), env });
    await run("trust", ".");
    const ids = [];
    for (const name of names) ids.push((await run("run", name, "--input", `About ${name}.`)).json.run_id);
    return {
      root,
      ids,
      at,
      run,
      inside,
      jobOf: async (name) => (await inside(name, "status")).json.run_id,
      rename: (from, to) => renameSync(at(from), at(to)),
      copy: (from, to) => cpSync(at(from), at(to), { recursive: true }),
    };
  }

  test("a renamed workspace keeps its current job, its named jobs, its batches and its reviews", async () => {
    const { ids, run, inside, jobOf, rename, root } = await project("old");
    await inside("old", "next", "--job", "ann", "--input", "Dunes.");
    await run("run", "old", "--each", "list.csv", "--batch", "week");
    const jobs = (await inside("old", "jobs")).json;
    expect(jobs).toHaveLength(2);
    const table = async (name) => {
      await run("export", name, "--batch", "week", "--to", `${name}.csv`);
      return readFileSync(join(root, `${name}.csv`), "utf8");
    };
    const rows = await table("old");
    expect(rows).toContain("row 2");
    rename("old", "new");
    // Another workspace takes the name before any command has seen the rename.
    writeFiles(root, stagesOf("old"));
    expect(await jobOf("old")).toBeFalsy();
    expect([await jobOf("new"), (await inside("new", "jobs")).json]).toEqual([ids[0], jobs]);
    expect(await table("new")).toBe(rows);
    await run("run", "new", "--each", "list.csv", "--batch", "week");
    expect((await run("runs")).json.map(({ workflow }) => workflow)).toEqual(Array(3).fill("new"));
    const reviews = (await run("reviews")).json;
    expect(reviews.map(({ workflow }) => workflow)).toEqual(Array(3).fill("new"));
    await run("approve", reviews.find(({ run_id }) => run_id === ids[0]).review_id);
    expect((await inside("new", "status")).json.stages.map(({ state }) => state)).toEqual(["done", "review"]);
    await inside("new", "run", ".", "--job", "ann", "--all");
    expect((await run("prune", "--older-than", "0")).json.run_ids).toEqual([]);
  });

  test.runIf(onPostgres)("a look at an empty database leaves it fit for a restore", async () => {
    const { root, run } = await project("old");
    await run("db", "backup", "copy.db");
    const options = { cwd: root, env: { ...settings, STEPWELL_DB: await newDb() } };
    await stepwell(["runs"], options);
    expect(await stepwell(["db", "restore", "copy.db"], options)).toMatchObject({ code: 0 });
  });

  test("a copy takes no jobs, though it is opened first or has the original's name", async () => {
    const { ids, jobOf, inside, rename, copy } = await project("old");
    copy("old", "copy");
    rename("old", "new");
    copy("new", "old");
    await inside("copy", "jobs");
    expect((await inside("copy", "next")).json.run_id).not.toBe(ids[0]);
    expect([await jobOf("old"), await jobOf("new")].map((id) => id === ids[0])).toEqual([false, true]);
  });

  test("two workspaces that swap names keep their own jobs, and one may take a deleted one's name", async () => {
    const { ids, at, root, inside, jobOf, rename } = await project("one", "two");
    rename("one", "between");
    rename("two", "one");
    rename("between", "two");
    expect([await jobOf("two"), await jobOf("one")]).toEqual(ids);
    rmSync(at("one"), { recursive: true });
    rename("two", "one");
    const { json, stderr } = await inside("one", "status");
    expect(json.run_id).toBe(ids[0]);
    if (!isByPath) return;
    expect(stderr).toMatch(/kept for a folder workflows.one-earlier/);
    writeFiles(root, stagesOf("one-earlier"));
    expect(await jobOf("one-earlier")).toBe(ids[1]);
  });

  test.runIf(isByPath)("a folder that may be a copy is told how to get the jobs, and that works", async () => {
    const { ids, at, inside, jobOf, rename, copy } = await project("old");
    copy("old", "new");
    rmSync(at("old"), { recursive: true });
    for (const command of ["status", "jobs"])
      expect((await inside("new", command)).stderr).toMatch(/workflows.old has jobs, and is gone.*workflows.new/);
    expect(await jobOf("new")).toBeFalsy();
    rename("new", "old");
    expect(await jobOf("old")).toBe(ids[0]);
    rename("old", "new");
    expect(await jobOf("new")).toBe(ids[0]);
    expect((await inside("new", "status")).stderr).toBe("");
  });
});
