import { describe, expect, test } from "vitest";
import { ALLOWED, bench, contract, declared, echo, jobOf, out } from "./support.js";

const [SCREEN, INVITE, DECLINE, FILE] = ["01_screen", "02_invite", "03_decline", "04_file"];
const VERDICT = out(SCREEN, "verdict.txt");
const front = (keys, body) => `---\n${keys}\n---\n${body}`;

const HIRING = {
  [contract(SCREEN)]: front("verdict: [pass, fail]", "JOB screen"),
  [contract(INVITE)]: front("when: { screen: pass }", "JOB invite"),
  [contract(DECLINE)]: front("when: { screen: fail }", "JOB decline"),
  [contract(FILE)]: "JOB file",
};

const judging = (verdict) => (request) =>
  jobOf(request) === "screen" ? `A fair letter.\n\nVerdict: ${verdict}` : echo(request);

const looks = async ({ stages }) => (await stages()).map(({ state, skipped }) => (skipped ? "skipped" : state));

describe("a verdict", () => {
  test("comes with the stage's one call, lies in a file of its own, and chooses the stages that run", async () => {
    const job = await bench(HIRING, judging("**Fail**."));
    const { run } = await job.ws.next();
    expect([job.read(out(SCREEN)), job.read(VERDICT)]).toEqual(["A fair letter.\n", "fail\n"]);
    expect(run.reviews[0]).toMatchObject({
      input: { verdict: "fail" },
      prompt: expect.stringContaining("verdict fail"),
    });
    expect(await job.stages()).toMatchObject([
      { state: "review", verdict: "fail" },
      { skipped: true, ruledOut: "the verdict of 01_screen is fail" },
      { state: "pending" },
      { state: "pending" },
    ]);
    expect((await job.ws.runAll()).run.status).toBe("completed");
    expect(job.jobs()).toEqual(["screen", "decline", "file"]);
    expect(job.server.requests[1].text).toContain("A fair letter.");
    expect(job.server.requests[1].text).not.toContain("when:");
  });

  test("that is missing or unknown is asked for once more, and is then a failure that saves nothing", async () => {
    let given = "perhaps";
    const job = await bench(HIRING, ({ text }) =>
      text.includes("The work above is done") ? { json: { verdict: given } } : "Hard to say.\nVerdict: perhaps",
    );
    const { run } = await job.ws.runAll();
    expect(run.error).toMatchObject({ code: "missing_verdict", message: expect.stringContaining('"perhaps"') });
    expect(await looks(job)).toEqual(["failed", "pending", "pending", "pending"]);
    expect([job.read(out(SCREEN)), job.read(VERDICT)]).toEqual([undefined, undefined]);
    given = "pass";
    await job.ws.next();
    expect(job.read(VERDICT)).toBe("pass\n");
  });

  test("is taken from the closing message of a model with tools, whose files stay as it wrote them", async () => {
    const files = {
      ...HIRING,
      [contract(SCREEN)]: front("verdict: pass, fail", declared("screen", [], ["output/notes.json"])),
    };
    const write = { toolCalls: [{ name: "write_file", input: { path: "notes.json", content: "{}" } }] };
    const job = await bench(files, [write, "Verdict: pass"]);
    await job.ws.next();
    expect([job.read(out(SCREEN, "notes.json")), job.read(VERDICT)]).toEqual(["{}", "pass\n"]);
    expect(job.server.requests).toHaveLength(2);
  });

  test.each([
    ['console.log("Checked.\\nverdict: fail")', "fail\n"],
    ['require("fs").writeFileSync("output/verdict.txt", "\\ufeffPASS\\r\\n"); console.log("Checked.")', "pass\n"],
    ['console.log("Checked.")', undefined],
    ['require("fs").writeFileSync("output/verdict.txt", "pass"); console.log("Checked.\\nVerdict: fail")', undefined],
  ])("of the script %s is %j", async (source, verdict) => {
    const keys = `verdict: [pass, fail]\nrun: [${JSON.stringify(process.execPath)}, main.cjs]`;
    const job = await bench(
      { ...HIRING, [contract(SCREEN)]: front(keys, "Screen."), [`stages/${SCREEN}/main.cjs`]: source },
      echo,
      ALLOWED,
    );
    const { run } = await job.ws.next();
    expect([job.read(VERDICT), job.read(out(SCREEN))]).toEqual([verdict, verdict && "Checked.\n"]);
    expect(run.error?.code).toBe(verdict ? undefined : "missing_verdict");
  });

  test("is changed by an answer at the gate, together with the text", async () => {
    const job = await bench(HIRING, judging("fail"));
    const [gate] = (await job.ws.next()).run.reviews;
    await expect(job.engine.answer(gate.id, { action: "approve", verdict: "maybe" })).rejects.toMatchObject({
      code: "bad_answer",
    });
    await job.answer(gate, { action: "approve", verdict: "pass", value: "A fine letter." });
    expect([job.read(out(SCREEN)), job.read(VERDICT)]).toEqual(["A fine letter.", "pass\n"]);
    expect(await looks(job)).toEqual(["done", "review", "skipped", "pending"]);
  });

  test("is an edit to a gate that needs two people, and is refused where nothing may be edited", async () => {
    const terms = (more) => ({ ...HIRING, [contract(SCREEN)]: front(`verdict: [pass, fail]\n${more}`, "JOB screen") });
    const change = { action: "approve", verdict: "pass" };
    const two = await bench(terms("approvals: 2"), judging("fail"));
    const [gate] = (await two.ws.next()).run.reviews;
    await two.engine.answer(gate.id, { action: "approve" }, { by: "ann" });
    const [again] = (await two.answer(gate, change, { by: "bob" })).reviews;
    expect(again).toMatchObject({ input: { stage: SCREEN, verdict: "pass" }, approvedBy: ["bob"] });
    const locked = await bench(terms("editable: false"), judging("fail"));
    const [closed] = (await locked.ws.next()).run.reviews;
    await expect(locked.engine.answer(closed.id, change)).rejects.toMatchObject({ code: "forbidden" });
  });

  test("that is changed after the job has ended changes the path, and changing it back returns a person's edit unpaid", async () => {
    const job = await bench(HIRING, judging("pass"));
    await job.ws.runAll();
    job.write({ [out(INVITE)]: "Come on Monday.", [VERDICT]: "fail" });
    expect(await looks(job)).toEqual(["review", "skipped", "pending", "done"]);
    expect((await job.ws.runAll()).run.status).toBe("completed");
    expect(job.jobs()).toEqual(["screen", "invite", "file", "decline", "file"]);
    expect(job.read(out(INVITE))).toBeUndefined();
    expect(await job.texts(INVITE)).toContain("Come on Monday.");
    job.write({ [VERDICT]: "pass\n" });
    expect((await job.ws.runAll()).run.status).toBe("completed");
    expect([job.read(out(INVITE)), job.read(out(DECLINE))]).toEqual(["Come on Monday.", undefined]);
    expect(job.jobs().slice(5)).toEqual(["file"]);
    expect(job.server.requests.at(-1).text).toContain("Come on Monday.");
  });

  test("that brings back an edited stage whose sources have changed does not replace the edit unasked", async () => {
    const job = await bench(HIRING, judging("pass"));
    await job.ws.runAll();
    job.write({ [out(INVITE)]: "Come on Monday.", [VERDICT]: "fail" });
    await job.ws.runAll();
    job.write({ [VERDICT]: "pass", [out(SCREEN)]: "A new view." });
    await expect(job.ws.runAll()).rejects.toThrow(/02_invite is stale.*would replace your edit/);
    expect((await job.ws.runAll({ keep: true })).run.status).toBe("completed");
    expect(job.read(out(INVITE))).toBe("Come on Monday.");
  });

  test("that a person mistypes fails the stage by its file, and runs nothing until it is mended", async () => {
    const job = await bench(HIRING, judging("fail"));
    await job.ws.next();
    job.write({ [VERDICT]: "passs" });
    expect((await job.stages())[0]).toMatchObject({ state: "failed", error: { code: "bad_verdict" } });
    await expect(job.ws.runAll()).rejects.toThrow(`${VERDICT} must hold one of: pass, fail.`);
    await job.ws.sync();
    job.write({ [VERDICT]: "Pass\r\n" });
    await job.ws.runAll();
    expect(job.jobs()).toEqual(["screen", "invite", "file"]);
  });
});

describe("a stage with a condition", () => {
  test("cannot be run against the verdict, and says so in its context", async () => {
    const job = await bench(HIRING, judging("fail"));
    await job.ws.next();
    await expect(job.ws.next({ stage: "invite" })).rejects.toThrow(
      /does not run in this job, since the verdict of 01_screen is fail/,
    );
    expect((await job.ws.context("invite")).notices[0].message).toContain("does not run in this job");
    expect((await job.ws.context("screen")).prompt).toBe(job.server.requests[0].body.messages.at(-1).content);
  });

  test("is skipped with the stage that would have given the verdict", async () => {
    const job = await bench(HIRING, judging("pass"));
    await job.ws.runAll();
    await job.ws.skip("screen");
    expect((await job.ws.runAll()).run.status).toBe("completed");
    expect(await looks(job)).toEqual(["skipped", "skipped", "skipped", "done"]);
    expect(job.read(out(INVITE))).toBeUndefined();
  });

  test("runs again after a reset, also where it was off the path at the time", async () => {
    const job = await bench(HIRING, judging("pass"));
    await job.ws.runAll();
    job.write({ [VERDICT]: "fail" });
    await job.ws.runAll();
    await job.ws.reset();
    expect(await looks(job)).toEqual(["pending", "pending", "pending", "pending"]);
    await job.ws.runAll();
    expect(job.jobs().slice(5, 7)).toEqual(["screen", "invite"]);
  });

  test("is left out once the contract gains the condition, and is not stale when it loses it", async () => {
    const job = await bench({ ...HIRING, [contract(DECLINE)]: "JOB decline" }, judging("pass"));
    await job.ws.runAll();
    job.write({ [contract(DECLINE)]: HIRING[contract(DECLINE)] });
    expect((await job.ws.runAll()).run.status).toBe("completed");
    expect(job.read(out(DECLINE))).toBeUndefined();
    job.write({ [contract(DECLINE)]: front("when: { 1: [pass, fail] }", "JOB decline") });
    expect((await job.ws.runAll()).run.status).toBe("completed");
    expect(job.jobs()).toEqual(["screen", "invite", "decline", "file", "file"]);
  });

  test("takes with it a stage that has nothing else to work on, and is named at the gate of one that has", async () => {
    const reading = (job, stages) =>
      front(`inputs: [${stages.map((one) => `../${one}/output/output.md`)}]`, `JOB ${job}`);
    const files = {
      ...HIRING,
      [contract(DECLINE)]: reading("book", [INVITE]),
      [contract(FILE)]: reading("file", [SCREEN, INVITE]),
    };
    const job = await bench(files, judging("fail"));
    await job.ws.runAll();
    const [, , book, file] = await job.stages();
    expect(job.jobs()).toEqual(["screen", "file"]);
    expect(book.ruledOut).toBe("all that it works on comes from 02_invite, which did not run");
    expect(file.notices[0].message).toBe(
      "../02_invite/output/output.md was not read: 02_invite does not run in this job.",
    );
  });
});
