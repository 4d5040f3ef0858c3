import { fromMarkdown } from "stepwell/documents";
import { describe, expect, test } from "vitest";
import { A, B, bench, contract, PLAIN } from "./support.js";

const needing = (job, ...inputs) => `JOB ${job}\n\n## Inputs\n\n${inputs.map((input) => `- ${input}\n`).join("")}`;
const BOTH = needing("sum", "`input/notes.md`", "`input/interview.md`");
const text = (input) => ({ input: { input } });

async function benchOf(files) {
  const made = await bench(files);
  return {
    ...made,
    sent: () => made.server.requests.at(-1).text,
    needs: async () =>
      (await made.stages())
        .find(({ state }) => state === "asking")
        ?.needs?.split("/")
        .at(-1),
    names: async () => (await made.ws.material()).map(({ name }) => name),
    async supply(stage, files, options) {
      await made.ws.supply(stage, files, options);
      await made.engine.wait(await made.runId());
    },
  };
}

describe("material that is given again", () => {
  const [wrong, right] = [{ "wrong.txt": "WRONG" }, { "right.txt": "RIGHT" }];

  test.each([
    ["next, then next", (ws) => ws.next({ input: wrong }), (ws) => ws.next({ stage: A, input: right })],
    ["run, then next", (ws) => ws.runAll({ input: wrong }), (ws) => ws.next({ stage: A, input: right })],
    ["run to the end, then run", (ws) => ws.runAll({ input: wrong }), (ws) => ws.runAll({ input: right })],
    ["next, then supply", (ws) => ws.next({ input: wrong }), (ws) => ws.supply(A, right).then(() => ws.next())],
  ])("replaces what was given before: %s", async (_, first, second) => {
    const { ws, sent, names } = await benchOf({ [contract(A)]: "JOB sum" });
    await first(ws);
    await second(ws);
    expect([sent().includes("WRONG"), sent().includes("RIGHT"), await names()]).toEqual([false, true, ["right.txt"]]);
  });

  test.each(["`input/notes.md`", "(conversation) the topic"])(
    "replaces an answer that was given for %s",
    async (input) => {
      const { ws, answer, sent } = await benchOf({ [contract(A)]: needing("sum", input) });
      await answer((await ws.next()).run.reviews[0], "WRONG");
      await ws.next({ stage: A, input: right });
      expect([sent().includes("WRONG"), sent().includes("RIGHT")]).toEqual([false, true]);
    },
  );

  test("to the first stage reaches every stage that read the job's material", async () => {
    const { ws, sent } = await benchOf({ [contract(A)]: "JOB sum", [contract(B)]: needing("use", "(conversation)") });
    await ws.runAll({ input: wrong });
    await ws.next({ stage: A, input: right });
    await ws.runAll();
    expect(sent()).toMatch(/^(?![\s\S]*WRONG)[\s\S]*JOB use[\s\S]*RIGHT/);
  });

  test("replaces only the file that it is called after, where a stage needs several", async () => {
    const { ws, sent } = await benchOf({ [contract(A)]: BOTH });
    await ws.next({ input: { "notes.md": "WRONG", "interview.md": "SAID" } });
    await ws.next({ stage: A, input: { "Notes.docx": await fromMarkdown("RIGHT", { format: "docx" }) } });
    expect(["WRONG", "RIGHT", "SAID"].map((word) => sent().includes(word))).toEqual([false, true, true]);
  });
});

describe("a stage that needs two files", () => {
  test("that is the first does not run on one pasted text, and asks for each by name", async () => {
    const { ws, needs, server, sent } = await benchOf({ [contract(A)]: BOTH });
    await ws.next(text("NOTED"));
    expect([await needs(), server.requests]).toEqual(["notes.md", []]);
    await ws.next(text("NOTED"));
    expect([await needs(), server.requests]).toEqual(["interview.md", []]);
    await ws.next(text("SAID"));
    expect(sent()).toMatch(/notes\.md">\nNOTED[\s\S]*interview\.md">\nSAID/);
    expect(sent().match(/NOTED/g)).toHaveLength(1);
  });

  test("that comes later takes a text or a file of any name for the one that it asks for", async () => {
    const { ws, needs, supply, sent } = await benchOf({ [contract(A)]: "JOB first", [contract(B)]: BOTH });
    await ws.runAll();
    await supply(B, { input: "NOTED" });
    expect(await needs()).toBe("interview.md");
    await supply(B, { "call.docx": await fromMarkdown("SAID", { format: "docx" }) });
    expect(sent()).toMatch(/notes\.md">\nNOTED[\s\S]*interview\.md">\nSAID/);
  });

  test("takes a file by its name or by `for`, whichever it is asking for", async () => {
    const { ws, needs, supply, sent } = await benchOf({ [contract(A)]: BOTH });
    await ws.next();
    await supply(A, { "interview.md": "WRONG" });
    await supply(A, { input: "SAID" }, { for: "interview.md" });
    expect(await needs()).toBe("notes.md");
    await expect(ws.supply(A, { input: "x" }, { for: "memo.md" })).rejects.toThrow(
      /It takes: .*notes\.md, .*interview/,
    );
    await supply(A, { input: "NOTED" });
    expect(sent()).toMatch(/^(?![\s\S]*WRONG)[\s\S]*notes\.md">\nNOTED[\s\S]*interview\.md">\nSAID/);
  });

  test("runs at once on the job's material if that has both names, and a later reader asks for neither", async () => {
    const later = needing("use", `\`../${A}/input/interview.md\``);
    const { ws, sent, states } = await benchOf({ [contract(A)]: BOTH, [contract(B)]: later });
    await ws.runAll({ input: { "notes.txt": "NOTED", "interview.txt": "SAID" } });
    expect(await states()).toEqual(["done", "done"]);
    expect([sent().includes("SAID"), sent().includes("NOTED")]).toEqual([true, false]);
  });

  test("does not take the same run --input, repeated, for the second", async () => {
    const { ws, needs } = await benchOf({ [contract(A)]: BOTH });
    await ws.runAll();
    await ws.runAll(text("NOTED"));
    await ws.runAll(text("NOTED"));
    expect(await needs()).toBe("interview.md");
  });

  test("of which one is what a person says takes a pasted text for that, and asks for the file", async () => {
    const { ws, needs, sent } = await benchOf({ [contract(A)]: needing("sum", "(conversation)", "`input/notes.md`") });
    await ws.next(text("TOPIC"));
    expect(await needs()).toBe("notes.md");
    await ws.next(text("NOTED"));
    expect(sent()).toMatch(/notes\.md">\nNOTED[\s\S]*TOPIC/);
  });
});

test("a file that answers for a folder keeps its name", async () => {
  const { ws, supply, sent } = await benchOf({ [contract(A)]: needing("sum", "`input/calls/`", "`input/notes.md`") });
  await ws.next();
  await supply(A, { "ann.txt": "SAID" });
  await supply(A, { input: "NOTED" });
  expect(sent()).toContain('input/calls/ann.txt">\nSAID');
});

describe("listing and removing", () => {
  test("material that joins a file in input/ is announced, and either can be taken away", async () => {
    const { ws, stages, sent, read } = await benchOf({
      [contract(A)]: needing("sum", "`input/`"),
      "input/old.md": "OLD",
    });
    await ws.next(text("NEW"));
    expect((await stages())[0].notices).toMatchObject([
      { path: "input/old.md", message: expect.stringMatching(/read together with/) },
    ]);
    expect(await ws.material()).toEqual([
      { name: "input", source: "given", stage: A, size: 3 },
      { name: "input/old.md", source: "folder", size: 3 },
    ]);
    const [{ movedTo }] = await ws.removeMaterial("old.md");
    expect([read("input/old.md"), read(movedTo), (await stages())[0].state]).toEqual([undefined, "OLD", "stale"]);
    await ws.next();
    expect([sent().includes("OLD"), (await stages())[0].notices]).toEqual([false, []]);
    await expect(ws.removeMaterial("inptu")).rejects.toThrow(/no material "inptu".*input/);
  });

  test("a stage asks again for an answer that was removed, and removing calls no model", async () => {
    const { ws, answer, needs, names, server, sent } = await benchOf({
      [contract(A)]: needing("sum", "`input/notes.md`"),
    });
    await answer((await ws.next()).run.reviews[0], "WRONG");
    await ws.removeMaterial("notes.md");
    expect([await names(), server.requests.length]).toEqual([[], 1]);
    const { run } = await ws.next();
    expect(await needs()).toBe("notes.md");
    await answer(run.reviews[0], "RIGHT");
    expect([sent().includes("WRONG"), sent().includes("RIGHT")]).toEqual([false, true]);
  });

  test("two of one name are told apart by their stages", async () => {
    const { ws } = await benchOf(PLAIN);
    await ws.next(text("ONE"));
    await ws.next(text("TWO"));
    await expect(ws.removeMaterial("input")).rejects.toThrow(`input of ${A}; input of ${B}`);
    await ws.removeMaterial("input", { stage: "outline" });
    expect(await ws.material()).toMatchObject([{ stage: A }]);
  });

  test("a file of input/ that is also given is sent once, and goes with its job", async () => {
    const { ws, sent, read } = await benchOf({ [contract(A)]: needing("sum", "`input/`"), "input/a.md": "ONCE" });
    await ws.next({ input: { "input/a.md": "ONCE" } });
    expect(sent().match(/ONCE/g)).toHaveLength(1);
    await ws.newJob();
    expect([read("input/a.md"), await ws.material()]).toEqual([undefined, []]);
  });
});
