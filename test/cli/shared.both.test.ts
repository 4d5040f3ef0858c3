import { expect, test } from "vitest";
import { newDb } from "../support/engines.js";
import { BRIEF, project } from "./projects.js";

test("the commands run, edit, answer and prune in the database that --db names", async () => {
  const { json, done } = project(BRIEF);
  const db = ["--db", await newDb()];
  await json("run", "flow.mjs", "--id", "r", ...db);
  expect((await json("edit", "r", "note:b", "--text", "better", ...db)).redone[0].step).toBe("draft");
  expect((await json("approve", "r", ...db)).output).toBe("note a\nbetter\nnote c");
  expect(done().slice(5)).toEqual(["draft"]);
  expect(await json("runs")).toEqual([]);
  await expect
    .poll(async () => (await json("prune", "--older-than", "0", ...db)).run_ids, { timeout: 30_000 })
    .toEqual(["r"]);
});
