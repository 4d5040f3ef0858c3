import { expect, test } from "vitest";
import { checkWorkspace } from "../../../src/workspaces/setup/check.js";
import { tempDir } from "../../support/files.js";
import { A, B, bench, C, contract } from "../support.js";

const withKeys = (keys) => ({
  [contract(A)]: "---\nverdict: [pass, fail]\n---\nJOB research",
  [contract(B)]: `---\nmodel: offline\n${keys}\n---\nJOB outline`,
  [contract(C)]: "JOB draft",
  "shared/style.md": "Plain.",
  "input/a.md": "A.",
});

test.each([
  ["verdict: pass", 3, "two short names or more"],
  ["verdict: { a: b }", 3, "two short names or more"],
  ["verdict: [pass, Pass]", 3, 'lists "Pass" twice'],
  ["when: pass", 3, "must give a stage and its verdict"],
  ["when: { reserch: pass }", 3, 'no stage "reserch"'],
  ["when: { draft: pass }", 3, "does not come before"],
  ["when: { outline: pass }", 3, "does not come before"],
  ["when:\n  research: maybe", 4, '"maybe" is no verdict of 01_research, which gives: pass, fail'],
  ["when:\n  research:", 4, "gives no verdict"],
  ["when:\n  research: pass\n  01: fail", 5, "twice"],
  ["when: { research: pass", 3, "not valid YAML"],
  ["each: [a, b]", 3, "one path, folder or glob"],
  ["each: (conversation)", 3, "must name files"],
  ["each: output/*", 3, "own output"],
  ["each: ../03_draft/output/*", 3, "runs later"],
  ["each: input/*\nrun: echo", 3, "is for a model"],
  ["each: input/*\noutputs: [a.md, b.md]", 3, "has one output"],
  ["each: input/*\noutputs: [all.json]", 3, "cannot be joined"],
  ["inputs:\n  - input/a.md\n  - { path: output/output.md, job: last }", 5, 'must be "previous"'],
  ["inputs:\n  - { job: previous }", 4, 'needs a "path"'],
  ["inputs:\n  - { path: output/output.md, job: previous, required: true }", 4, "the first job has none"],
  ["outputs:\n  - { path: a.md, job: previous }", 4, "is for inputs"],
  ["inputs: [{ path: shared/style.md, job: previous }]", 3, "no job has its own"],
  ["inputs: [{ path: .env, job: previous }]", 3, "is private"],
])("check finds the fault in %j, with its line", async (keys, line, words) => {
  const { ok, problems } = await checkWorkspace(tempDir(withKeys(keys)));
  expect(problems).toContainEqual({
    severity: "error",
    file: contract(B),
    line,
    message: expect.stringContaining(words),
  });
  expect(ok).toBe(false);
});

test("check passes the right use of every key, and warns of one in the root's front matter", async () => {
  const keys =
    "when: { research: [pass, fail] }\nverdict: [true, false]\neach: input/*\ninputs: [{ path: output/, job: previous }]";
  expect((await checkWorkspace(tempDir(withKeys(keys)))).problems).toEqual([]);
  const { problems } = await checkWorkspace(
    tempDir({ ...withKeys(keys), "CONTEXT.md": "---\neach: input/*\n---\nHello." }),
  );
  expect(problems).toMatchObject([{ severity: "warning", file: "CONTEXT.md", line: 2 }]);
});

test("a condition that cannot be read stops the job before any call, and never lets its stage run", async () => {
  const job = await bench(withKeys("when: { research: passed }"), "Fine.\nVerdict: pass");
  await expect(job.ws.runAll()).rejects.toThrow(`${contract(B)}:3: "passed" is no verdict`);
  const [gate] = (await job.ws.next()).run.reviews;
  expect((await job.answer(gate, { action: "approve" })).error.code).toBe("bad_contract");
  expect(job.jobs()).toEqual(["research"]);
});
