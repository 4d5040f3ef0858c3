import { execFileSync } from "node:child_process";
import { testEngine } from "stepwell/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { tempDir, writeFiles } from "../../test/support/files.js";
import reviewDiff from "./review-diff.js";

const FINDING = { file: "sum.cjs", blocking: true, message: "It subtracts." };

/** A run that waits for its approval, on a change that breaks the repository's test. */
async function reviewOfBrokenChange() {
  const repo = tempDir({ "sum.cjs": "module.exports = (a, b) => a + b;\n" });
  const git = (...args: string[]) => execFileSync("git", args, { cwd: repo, stdio: "ignore" });
  git("init");
  git("add", ".");
  git("-c", "user.name=Ada", "-c", "user.email=ada@example.com", "commit", "-m", "Add sum");
  writeFiles(repo, { "sum.cjs": "module.exports = (a, b) => a - b;\n" });

  const read = vi.fn(({ key, input }) => ({
    findings: key === "correctness" && input.includes("a - b") ? [FINDING] : [],
  }));
  const engine = await testEngine({ agents: { read } });
  onTestFinished(() => engine.close());
  const command = [process.execPath, "-e", "process.exit(require('./sum.cjs')(1, 2) === 3 ? 0 : 1)"];
  const run = await engine.run(reviewDiff, { repo, test: command });
  expect(run.reviews).toMatchObject([{ input: { findings: [FINDING], tests: expect.stringContaining("failed") } }]);
  return { repo, engine, read, run };
}

test("a restart and a struck-out finding repeat no agent's work", async () => {
  const { engine, read, run } = await reviewOfBrokenChange();
  await engine.restart();
  await engine.edit(run.id, "read:correctness", { findings: [] });
  const [review] = (await engine.wait(run.id)).reviews;
  await engine.answer(review.id, { action: "reject", feedback: "The tests fail." }, { by: "ada" });

  const { output } = await engine.wait(reviewDiff, run.id);
  expect(output).toEqual({ approved: false, by: "ada", feedback: "The tests fail.", testsPassed: false, findings: [] });
  expect(read).toHaveBeenCalledTimes(3);
});

test("a mended change is read and tested again, and needs its own approval", async () => {
  const { repo, engine, read, run } = await reviewOfBrokenChange();
  writeFiles(repo, { "sum.cjs": "module.exports = (a, b) => b + a;\n" });
  await engine.rerun(run.id, "diff");
  const [review] = (await engine.wait(run.id)).reviews;
  await expect(engine.answer(run.reviews[0].id, { action: "approve" })).rejects.toMatchObject({ code: "conflict" });
  await engine.answer(review.id, { action: "approve" });

  expect((await engine.wait(reviewDiff, run.id)).output).toMatchObject({
    approved: true,
    testsPassed: true,
    findings: [],
  });
  expect(read).toHaveBeenCalledTimes(6);
});
