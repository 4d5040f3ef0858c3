import { expect, test } from "vitest";
import { A, ALLOWED, B, bench, contract, echo, out, PLAIN, scripted } from "./support.js";

const CARRY = { redo: true, keepEdits: true };
const RULE = "references/rule.md";
const lastPrompt = ({ server }) => server.requests.at(-1).text;

async function edited(script = echo) {
  const job = await bench({ [contract(A)]: PLAIN[contract(A)], [RULE]: "One." }, script);
  await job.ws.next();
  const made = job.read(out(A));
  job.write({ [out(A)]: "My own words.\n", [RULE]: "Two." });
  return { ...job, made };
}

test("a redo that keeps edits is sent them with the new sources, and the edited version stays in the history", async () => {
  const job = await edited();
  expect((await job.ws.next(CARRY)).ran).toEqual([A]);
  expect(lastPrompt(job)).toContain("Two.");
  expect(lastPrompt(job)).toMatch(new RegExp(`carry their edits over[\\s\\S]*-${job.made}\\n\\+My own words`));
  expect(await job.texts(A)).toEqual([job.made, "My own words.\n", job.read(out(A))]);
  expect((await job.stages())[0]).toMatchObject({ state: "review", changed: [] });
});

test("edits that were carried over are still a person's: the next redo asks, and carries or drops them as told", async () => {
  const job = await edited();
  await job.ws.next(CARRY);
  job.write({ [RULE]: "Three." });
  await expect(job.ws.next()).rejects.toThrow("would replace your edit");
  await job.ws.next(CARRY);
  expect(lastPrompt(job)).toContain("+My own words.");
  job.write({ [RULE]: "Four." });
  await job.ws.next({ redo: true });
  expect(lastPrompt(job)).not.toContain("My own words.");
  expect((await job.stages())[0].edited).toBe(false);
});

test("a redo that fails still has the edits when it is tried again", async () => {
  const job = await edited(["First.", { status: 400 }, "Second."]);
  expect((await job.ws.next(CARRY)).run.status).toBe("failed");
  expect(job.read(out(A))).toBe("My own words.\n");
  await job.ws.next();
  expect([lastPrompt(job).includes("+My own words."), job.read(out(A))]).toEqual([true, "Second."]);
});

test("an earlier result for the same sources does not come back in place of a redo that is to keep edits", async () => {
  const job = await edited();
  await job.ws.next({ redo: true });
  job.write({ [out(A)]: "Other words.\n", [RULE]: "One." });
  await job.ws.next(CARRY);
  expect(lastPrompt(job)).toContain("+Other words.");
});

test("an output that a person wrote in a stage's place is carried over whole", async () => {
  const job = await bench({ ...PLAIN, [out(B)]: "My outline." });
  await job.ws.next();
  await job.ws.next(CARRY);
  expect(lastPrompt(job)).toMatch(/JOB outline[\s\S]*\+My outline\./);
});

test("a stage with no edit is sent what it would be sent anyway", async () => {
  const job = await bench();
  const { prompt } = await job.ws.context(A);
  await job.ws.next(CARRY);
  expect(job.server.requests[0].body.messages.at(-1).content).toBe(prompt);
});

test("keeping edits is refused without a redo, and for a script, whose edited output stays", async () => {
  const job = await bench(scripted(A, 'console.log("Made.")', []), echo, ALLOWED);
  await expect(job.ws.next({ keepEdits: true })).rejects.toMatchObject({ code: "bad_usage" });
  await job.ws.next();
  job.write({ [out(A)]: "Mine." });
  await expect(job.ws.next({ ...CARRY, stage: A })).rejects.toThrow("is a script");
  expect(job.read(out(A))).toBe("Mine.");
});
