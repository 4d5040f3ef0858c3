import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newEngine } from "../support/engines.js";
import { tempDir, writeFiles } from "../support/files.js";
import { commandsIn } from "./projects.js";

function workspace(front, files = {}) {
  const dir = tempDir({
    "CONTEXT.md": `---\n${front}\n---\nBe brief.`,
    "stages/01_sum/CONTEXT.md": "Sum up.",
    ...files,
  });
  return { dir, ...commandsIn(dir) };
}

test("a worker starts a job for a file, follows a schedule that is added, and doctor names what it could not read", async () => {
  const { dir, run, json, terminal } = workspace("watch: inbox/", { "inbox/cut.docx": "PK\x03\x04\0\0" });
  await run("trust", ".");
  const worker = terminal(["worker", "--model", "offline"]);
  writeFiles(dir, { "inbox/Ann.txt": "An essay" });
  await expect.poll(() => worker.output.stdout, { timeout: 50_000 }).toMatch(/"job":"Ann","file":"inbox\/Ann.txt"/);
  await expect.poll(() => worker.output.stdout, { timeout: 50_000 }).toMatch(/trigger_refused.*cut.docx starts no job/);
  const { checks } = await json("doctor");
  expect(checks.filter(({ part, status }) => part === "schedules" && status !== "ok")).toMatchObject([
    { message: expect.stringContaining("inbox/cut.docx starts no job") },
  ]);
  writeFiles(dir, { "CONTEXT.md": '---\nschedule: { cron: "* * * * * *" }\n---\nBe brief.' });
  await worker.until(/"job":"\d{4}-\d\d-\d\d-\d{4}/);
});

test("the tick that was missed shows in doctor, and its job is made up once", async () => {
  const { dir, run, json, terminal } = workspace(
    `schedule: { cron: "0 0 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} *" }`,
  );
  await run("trust", ".");
  const work = async (pattern) => {
    const worker = terminal(["worker", "--model", "offline"]);
    await worker.until(pattern);
    worker.signal();
    return (await worker.done).stdout;
  };
  await work(/worker_started/);
  const { documents } = await newEngine({ db: join(dir, ".stepwell/runs.db"), work: false });
  const [{ id, data }] = await documents.list("schedules");
  await documents.put("schedules", id, { ...data, through: data.through - 2 * 365 * 86_400_000 });
  expect((await run("doctor")).stdout).toMatch(/has missed 2 ticks/);
  expect(await work(/job_started/)).toMatch(/"level":"warn","type":"ticks_missed".*"missed":2.*"made_up":true/);
  expect(await work(/worker_started/)).not.toMatch(/ticks_missed|job_started/);
  expect(await json("jobs")).toHaveLength(1);
});

test("a workspace that is not trusted starts nothing, and says so", async () => {
  const { dir, run, terminal } = workspace('watch: inbox/\nschedule: { cron: "* * * * * *" }');
  expect((await run("check")).stdout).toMatch(/until the workspace is trusted/);
  const worker = terminal(["worker"]);
  await worker.until(/start nothing, since this workspace is not trusted/);
  worker.signal();
  await worker.done;
  const { documents } = await newEngine({ db: join(dir, ".stepwell/runs.db"), work: false });
  expect([existsSync(join(dir, "inbox")), await documents.list("schedules")]).toEqual([false, []]);
});

test.each([
  ['schedule: { cron: "61 * * * *" }', "error", /minute/],
  ['schedule: { cron: "0 7 * * 1", timezone: Mars/Olympus }', "error", /Mars\/Olympus/],
  ['schedule: { cron: "0 7 * * 1", zone: UTC }', "error", /"zone" is not a key/],
  ["schedule:\n  cron: */5 * * * *", "error", /Put the pattern in quotes/],
  ['schedule: "0 7 * * 1"', "error", /must be written as schedule: \{ cron/],
  ["watch: [a, b]", "error", /one folder/],
  ["watch: inbox/*.pdf", "error", /one folder/],
  ["watch: ../inbox", "error", /not inside the workspace/],
  ["watch: .", "error", /holds the stage 01_sum/],
  ["watch: stages/inbox", "error", /taken for a stage/],
  ["watch: stages/01_sum/output/", "error", /each job would start another/],
  ["watch: references/", "error", /reads for every job/],
  ["watch: .stepwell", "error", /private/],
  ["watch: jobs/", "error", /named jobs/],
  ["watch: CONTEXT.md", "error", /is a file/],
  ["wach: inbox/", "warning", /Did you mean "watch"/],
  ["title: x\n---\nwatch: inbox/", "warning", /very top/],
])("check reports %j", async (front, severity, message) => {
  const { run, json } = workspace(front, { "references/style.md": "Plain words." });
  await run("trust", ".");
  expect((await json("check")).problems).toMatchObject([
    { severity, file: "CONTEXT.md", message: expect.stringMatching(message) },
  ]);
});
