/** Three agents read a git diff while the tests run. A person then decides, with the findings and the diff in view. */
import { agent, ask, bash, parallel, workflow } from "stepwell";
import { z } from "zod";

const CONCERNS = {
  correctness: "logic that is wrong, and cases that are missed",
  security: "untrusted input, leaked secrets and missing checks of access",
  upkeep: "what the next maintainer would misread, and behaviour that has no test",
};

const Input = z.object({
  repo: z.string().describe("The repository's absolute path"),
  base: z.string().default("HEAD").describe("What to compare the working tree with"),
  test: z.array(z.string()).min(1).default(["npm", "test"]).describe("A program and its arguments"),
});

const Report = z.object({
  findings: z.array(z.object({ file: z.string(), blocking: z.boolean(), message: z.string() })),
});

export default workflow(
  "review-diff",
  { description: "Reviews a git diff, runs the tests, and asks a person.", input: Input },
  async ({ repo, base, test }) => {
    const git = await bash(["git", "diff", "--end-of-options", base, "--"], { name: "diff", cwd: repo });
    if (git.exitCode !== 0) throw new Error(`git diff failed: ${git.stderr}`);
    if (git.stdoutTruncated) throw new Error("The diff is over 1 MB. Review it in parts.");
    const diff = git.stdout;
    if (diff === "") throw new Error(`Nothing has changed since ${base}.`);

    const testing = bash(test, { name: "tests", cwd: repo, timeoutMs: 600_000 });
    const reports = await parallel(
      Object.entries(CONCERNS).map(
        ([key, concern]) =>
          () =>
            agent("read", {
              key,
              prompt: `Review this diff for ${concern}. Report only what you can point to.`,
              input: diff,
              returns: Report,
              mockOutput: { findings: [] },
            }),
      ),
    );
    const findings = reports.flatMap((report) => report.findings);
    const { exitCode, stdout, stderr } = await testing;
    const tests = exitCode === 0 ? "passed" : `failed with exit code ${exitCode}:\n${(stdout + stderr).slice(-2000)}`;

    // The diff is part of what is shown, so an approval never carries over to other code.
    const { action, by, feedback } = await ask("Approve this change?", { input: { diff, tests, findings } });
    return { approved: action === "approve", by, feedback, testsPassed: exitCode === 0, findings };
  },
);
