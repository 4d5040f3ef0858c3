import { expect, test } from "vitest";
import { A, B, bench, contract, out } from "./support.js";

const reading = (path) => `---\ninputs: [{ path: "${path}", job: previous }]\n---\nJOB brief`;
const WEEKLY = { [contract(A)]: reading("output/output.md") };
const numbering = (_, index) => `Brief ${index + 1}`;
const lastPrompt = ({ server }) => server.requests.at(-1).text;

test("the first job runs, and its model and its gate are told that there is no previous one", async () => {
  const job = await bench({ ...WEEKLY, "input/news.md": "Rain." }, numbering);
  await job.ws.next();
  expect(lastPrompt(job)).toMatch(/Rain\.[\s\S]*There is no previous job/);
  expect((await job.stages())[0].notices[0].message).toContain("no other job had finished when this one began");
});

test("a job reads the file as the last finished job left it, with a person's edit, and passes over an unfinished job", async () => {
  const job = await bench(WEEKLY, numbering);
  await job.ws.runAll();
  job.write({ [out(A)]: "Brief 1, mended" });
  await job.ws.newJob({ name: "one" });
  await job.ws.job("unfinished").next();
  await job.ws.next();
  expect(lastPrompt(job)).toContain(`<input path="previous-job/${out(A)}">\nBrief 1, mended`);
  expect((await job.stages())[0].notices[0].message).toBe('output/output.md was read from the previous job, "one".');
});

test("what a job read is pinned: a job that finishes later, or an edit there, makes nothing stale until a reset", async () => {
  const job = await bench(WEEKLY, numbering);
  await job.ws.job("one").runAll();
  await job.ws.next();
  await job.ws.job("three").runAll();
  job.write({ [`jobs/one/${out(A)}`]: "Changed." });
  expect([await job.states(), (await job.ws.job("three").status()).stages[0].state]).toEqual([["review"], "done"]);
  await job.ws.next({ stage: A });
  expect(lastPrompt(job)).toContain("Brief 1");
  await job.ws.reset();
  await job.ws.next();
  expect(lastPrompt(job)).toContain("Brief 3");
});

test("a job that finished before the contract named it is the previous one, and gives only the file that is named", async () => {
  const job = await bench({ [contract(A)]: "JOB brief", [contract(B)]: "JOB send" }, numbering);
  await job.ws.runAll({ input: { "secret.md": "Salaries." } });
  job.write({ [contract(A)]: reading(`../${B}/output/`) });
  await job.ws.newJob();
  await job.ws.next();
  expect(lastPrompt(job)).toContain("Brief 2");
  expect(lastPrompt(job)).not.toMatch(/Brief 1|Salaries/);
});

test("a stage may read both this job's file and the previous job's at one path", async () => {
  const both = `---\ninputs: [../${A}/output/output.md, { path: ../${A}/output/output.md, job: previous }]\n---\nJOB compare`;
  const job = await bench({ [contract(A)]: "JOB brief", [contract(B)]: both }, numbering);
  await job.ws.runAll();
  await job.ws.job("two").runAll();
  expect(lastPrompt(job)).toMatch(/path="stages[^>]*>\nBrief 3[\s\S]*path="previous-job[^>]*>\nBrief 1/);
});

test("material that was given to the previous job is read, and a file that it lacks is said to be missing", async () => {
  const two =
    "---\ninputs: [{ path: input/*, job: previous }, { path: output/extra.md, job: previous }]\n---\nJOB brief";
  const job = await bench({ [contract(A)]: two }, numbering);
  await job.ws.job("one").runAll({ input: { "prices.csv": "tea,3" } });
  await job.ws.next();
  expect(lastPrompt(job)).toMatch(/tea,3[\s\S]*The previous job left no such file/);
});
