import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { defineTool } from "stepwell";
import { describe, expect, test } from "vitest";
import { checkWorkspace } from "../../src/workspaces/setup/check.js";
import { tempDir } from "../support/files.js";
import { modelServer } from "../support/model-server.js";
import { A, B, bench, contract, declared, jobOf, out, PLAIN } from "./support.js";

const writes = (files) => ({
  toolCalls: Object.entries(files).map(([path, content]) => ({ name: "write_file", input: { path, content } })),
});
const one = (inputs, outputs, more) => ({ [contract(A)]: declared("a", inputs, outputs, more) });
const TWO_FILES = one([], ["`output/[topic]-notes.md`", "`output/facts.json`"]);
const PNG = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");

describe("outputs", () => {
  test("an agent writes several files, fills a hole, and its closing message replaces none", async () => {
    const { ws, read, stages } = await bench(TWO_FILES, [
      writes({ "output/tides-notes.md": "Notes.", "facts.json": "{}" }),
      "Done",
    ]);
    await ws.next();
    expect([read(out(A, "tides-notes.md")), read(out(A, "facts.json"))]).toEqual(["Notes.", "{}"]);
    expect((await stages())[0].outputs).toHaveLength(2);
  });

  test("files appear together or not at all, and the next try starts afresh", async () => {
    const half = writes({ "facts.json": "{}" });
    const script = [half, "Done", "Done", "Done", writes({ "a-notes.md": "N", "facts.json": "[]" }), "Done"];
    const { ws, read, server } = await bench(TWO_FILES, script);
    expect((await ws.next()).run.error.message).toContain("[topic]-notes.md");
    expect(server.requests[2].text).toContain("still missing");
    expect(read(out(A, "facts.json"))).toBeUndefined();
    await ws.next();
    expect(read(out(A, "facts.json"))).toBe("[]");
  });

  test("a model without tools gives its files in one reply", async () => {
    const reply =
      'Here:\n<file path="output/a-notes.md">\nSay </file> twice.\n</file>\n<file path="facts.json">\n```json\n{}\n```\n</file>\nBye.';
    const { ws, read, answer } = await bench(TWO_FILES, "unused", { config: { model: "manual" } });
    const [review] = (await ws.next()).run.reviews;
    expect(review.input).toContain('<file path="PATH">');
    await answer(review, reply);
    expect([read(out(A, "a-notes.md")), read(out(A, "facts.json"))]).toEqual(["Say </file> twice.\n", "{}\n"]);
  });

  test.each([
    { status: 400, message: "registry/library/small does not support tools" },
    { status: 404, message: "No endpoints found that support tool use." },
    { status: 500, message: "tools param requires --jinja flag" },
  ])("where a server refuses tools with $status, the stage is done without them", async (refusal) => {
    const reply = '<file path="a-notes.md">\nN\n</file><file path="facts.json">\n{}\n</file>';
    const { ws, read, server } = await bench(TWO_FILES, ({ tools }) => (tools.length > 0 ? refusal : reply));
    await ws.next();
    expect([read(out(A, "a-notes.md")), server.requests.length]).toEqual(["N\n", 2]);
  });

  test("a reply is the only output, unless it merely claims to have written it", async () => {
    const { ws, read, server } = await bench(one([], ["`output/brief.md`"]), ["I have saved the brief.", "The brief."]);
    await ws.next();
    expect([read(out(A, "brief.md")), server.requests.length]).toEqual(["The brief.", 2]);
  });

  test("an agent CLI works in a copy, from which only its outputs come back", async () => {
    const program = `const fs = require("fs");
      fs.writeFileSync("${out(A, "brief.md")}", fs.readFileSync("notes.md", "utf8") + fs.existsSync(".env"));
      fs.writeFileSync("notes.md", "Ruined."); console.log("Done");`;
    const config = { model: { command: [process.execPath, "-e", program] } };
    const { ws, read } = await bench({ ...one([], ["`output/brief.md`"]), "notes.md": "Notes ", ".env": "KEY=1" }, "", {
      config,
    });
    expect((await ws.next()).run.error).toBeUndefined();
    expect([read(out(A, "brief.md")), read("notes.md")]).toEqual(["Notes false", "Notes "]);
  });

  test("a redo removes what it wrote before, leaves the author's files, and a rename is an edit", async () => {
    const script = [writes({ "one-scene.md": "1" }), "Done", writes({ "two-scene.md": "2" }), "Done"];
    const { ws, dir, write, remove, stages } = await bench(one([], ["`output/[name]-scene.md`"]), script);
    await ws.next();
    write({ [out(A, "my-scene.md")]: "Mine.", [out(A, "todo.txt")]: "Mine." });
    await ws.next({ stage: A });
    expect(readdirSync(join(dir, out(A, "")))).toEqual(["my-scene.md", "todo.txt", "two-scene.md"]);
    remove(out(A, "two-scene.md"));
    write({ [out(A, "last-scene.md")]: "2" });
    expect((await stages())[0]).toMatchObject({ state: "review", outputs: [out(A, "last-scene.md")] });
    await ws.reset();
    expect(readdirSync(join(dir, out(A, "")))).toEqual(["my-scene.md", "todo.txt"]);
  });

  test("a file that stages read and rewrite makes none of them stale, and a reset restores its first text", async () => {
    const log = "`../../shared/log.md`";
    const files = {
      [contract(A)]: declared("a", [log], ["`output/a.md`", log]),
      [contract(B)]: declared("b", [log], ["`output/b.md`", log]),
      "shared/log.md": "0",
    };
    const script = (request, index) =>
      index % 2 ? "Done" : writes({ [`${jobOf(request)}.md`]: "x", "shared/log.md": `after ${jobOf(request)}` });
    const { ws, read, states, engine, runId } = await bench(files, script);
    expect((await ws.runAll()).run.status).toBe("completed");
    expect([read("shared/log.md"), await states(), await ws.sync()]).toEqual([
      "after b",
      ["done", "done"],
      expect.anything(),
    ]);
    expect((await engine.history(await runId(), A))[0].output.replaces).toEqual({ "shared/log.md": "0" });
    await ws.reset();
    expect(read("shared/log.md")).toBe("0");
  });
});

describe("a file that a later stage rewrites", () => {
  const terms = "`../../shared/terms.md`";
  const files = {
    [contract(A)]: declared("a", [terms], ["`output/a.md`"]),
    [contract(B)]: declared("b", ["`../01_research/output/a.md`", terms], ["`output/b.md`", terms]),
    "shared/terms.md": "First terms.",
  };
  const script = (request, index) => {
    if (request.body.messages.at(-1).role === "tool") return "Done";
    return jobOf(request) === "a" ? `A ${index}` : writes({ "b.md": "B", "shared/terms.md": `Terms ${index}` });
  };

  test("makes its reader stale when a person edits it, before that stage has run or after", async () => {
    const { ws, write, stages, states, server } = await bench(files, script);
    await ws.next();
    write({ "shared/terms.md": "Edited early." });
    expect((await stages())[0]).toMatchObject({ state: "stale", changed: ["shared/terms.md"] });
    expect((await ws.runAll()).ran).toEqual([A, B]);
    expect(await states()).toEqual(["done", "done"]);
    write({ "shared/terms.md": "Edited late." });
    expect(await states()).toEqual(["stale", "review"]);
    expect((await ws.next()).ran).toEqual([A]);
    expect(server.requests.at(-1).text).toContain("Edited late.");
    expect(await ws.runAll({ redo: true })).toMatchObject({ ran: [B], run: { status: "completed" } });
    expect(await states()).toEqual(["done", "done"]);
  });

  test("does not when that stage is run again, reset, or archived and restored", async () => {
    const { ws, states } = await bench(files, script);
    await ws.runAll();
    await ws.next({ stage: B });
    expect(await states()).toEqual(["done", "review"]);
    await ws.reset({ from: B });
    expect(await states()).toEqual(["done", "pending"]);
    expect((await ws.runAll()).ran).toEqual([B]);
    await ws.newJob({ name: "old" });
    await ws.restore("old");
    expect(await states()).toEqual(["done", "done"]);
  });
});

describe("front matter", () => {
  const lookUp = defineTool({
    name: "look_up",
    description: "Looks a word up.",
    input: { type: "object" },
    run: () => "High water at six.",
  });
  const calling = [{ toolCalls: [{ name: "look_up" }] }, "Six."];

  test.each([
    ["plain", "JOB a"],
    ["declared", declared("a", [], ["`output/output.md`"])],
  ])("gives a %s stage the tools that it names", async (_kind, text) => {
    const files = { [contract(A)]: `---\ntools: [look_up]\n---\n${text}` };
    const { ws, server, read } = await bench(files, calling, { config: { tools: [lookUp] } });
    await ws.next();
    expect([server.requests[1].text, read(out(A))]).toEqual([expect.stringContaining("High water at six."), "Six."]);
  });

  test("gives a stage a profile's model, instructions and tools, and context shows them", async () => {
    const own = await modelServer(calling);
    const profiles = { tides: { model: "own", instructions: "You know the tides.", tools: ["look_up"] } };
    const files = { "CONTEXT.md": "Be brief.", [contract(A)]: "---\nprofile: tides\n---\nJOB a" };
    const { ws, server, read } = await bench(files, "", {
      config: { tools: [lookUp], profiles, models: { own: own.model } },
    });
    await ws.next();
    expect([server.requests, read(out(A))]).toEqual([[], "Six."]);
    const system = own.requests[0].body.messages[0].content;
    expect([system.includes("You know the tides."), system.includes("Be brief.")]).toEqual([true, true]);
    expect((await ws.context(A)).system).toBe(system);
  });

  test.each(["profile: nobody", "tools: [nothing]", "profile: nobody\nmodel: offline"])(
    "%j is refused with its contract, before there is a run",
    async (line) => {
      const { ws, runId } = await bench({ [contract(A)]: `---\n${line}\n---\nJOB a` });
      await expect(ws.next()).rejects.toThrow(/01_research\/CONTEXT.md: .*"no(body|thing)"/);
      expect(await runId()).toBeUndefined();
    },
  );
});

describe("a stranger's workspace", () => {
  test.each([
    ["binary", "is not text", (path) => writeFileSync(path, Buffer.from([0, 1, 2, 0, 255, 0, 0]))],
    ["a link out", "outside the workspace", (path) => symlinkSync(join(tempDir({ "a.md": "JOB x" }), "a.md"), path)],
  ])("a contract that is %s fails its own stage and no other", async (_what, said, make) => {
    const { ws, dir, remove, write, stages, jobs } = await bench(PLAIN);
    remove(contract(B));
    make(join(dir, contract(B)));
    const { problems } = await checkWorkspace(dir);
    expect(problems).toMatchObject([{ severity: "error", file: contract(B), message: expect.stringContaining(said) }]);
    expect((await ws.runAll()).ran).toEqual([A]);
    expect((await stages())[1]).toMatchObject({ state: "failed", error: { message: expect.stringContaining(said) } });
    remove(contract(B));
    write({ [contract(B)]: "JOB outline" });
    await ws.runAll();
    expect(jobs()).toEqual(["research", "outline", "draft"]);
  });

  test("neither a model nor a contract can write or read out of bounds", async () => {
    const outputs = [
      "`output/ok.md`",
      "`../../.env`",
      "`../02_outline/CONTEXT.md`",
      "`../../../above.md`",
      "`../../stepwell.config.ts`",
    ];
    const paths = [
      ".env",
      "../../.git/config",
      contract(B),
      "output/CONTEXT.md",
      "../../../above.md",
      "/above.md",
      "stepwell.config.ts",
      "../../notes.md",
    ];
    const reads = [".env", "../../../above.md", "notes.md"].map((path) => ({ name: "read_file", input: { path } }));
    const script = [
      { toolCalls: [...writes(Object.fromEntries(paths.map((path) => [path, "x"]))).toolCalls, ...reads] },
      writes({ "ok.md": "Fine." }),
      "Done",
    ];
    const inside = { ...one([], outputs), [contract(B)]: "JOB b", ".env": "KEY=hidden", "notes.md": "Open notes." };
    const { ws, server, stages, read } = await bench(inside, script);
    await ws.next();
    expect(server.requests[1].text).not.toMatch(/Wrote |KEY=hidden/);
    expect(server.requests[1].text).toContain("Open notes.");
    expect((await stages())[0]).toMatchObject({
      outputs: [out(A, "ok.md")],
      from: expect.arrayContaining([expect.objectContaining({ path: "notes.md" })]),
    });
    for (const [path, text] of Object.entries(inside)) expect(read(path)).toBe(text);
  });

  test("an output folder that is a link out of the workspace is not written through", async () => {
    const elsewhere = tempDir();
    const { ws, dir } = await bench({ [contract(A)]: "JOB a" });
    mkdirSync(join(dir, "stages", A), { recursive: true });
    symlinkSync(elsewhere, join(dir, "stages", A, "output"), "junction");
    expect((await ws.next()).run.error.message).toContain("not inside the workspace");
    expect(readdirSync(elsewhere)).toEqual([]);
  });

  test("its front matter chooses only among the user's models", async () => {
    const { ws, write } = await bench({ [contract(A)]: "---\nmodel: cli/claude\n---\nJOB a" }, "", {
      config: { models: { cheap: "offline" } },
    });
    await expect(ws.next()).rejects.toMatchObject({ code: "untrusted" });
    write({ [contract(A)]: "---\nmodel: cheap\n---\nJOB a" });
    await ws.next();
    expect((await ws.output(A)).content).toContain("Offline");
  });
});

describe("inputs", () => {
  const ASKS = one(["(conversation) The topic", "`../../rules/voice.md`"], ["`output/brief.md`"]);

  test("a stage asks for what is missing before any model call, and remembers the answer", async () => {
    const { ws, server, answer, states, write } = await bench(ASKS, "Brief.");
    const [topic] = (await ws.next()).run.reviews;
    expect(await states()).toEqual(["asking"]);
    expect((await answer(topic, "Tides")).reviews[0].prompt).toContain("voice.md does not exist");
    expect(server.requests).toEqual([]);
    write({ "rules/voice.md": "Plain words." });
    expect((await ws.next()).ran).toEqual([A]);
    await ws.next({ stage: A });
    expect(server.requests[1].text).toMatch(/Plain words.[\s\S]*Tides/);
  });

  test("the text given for a missing file serves every later stage that reads it", async () => {
    const reads = (job) => declared(job, ["`../../rules/voice.md`"], ["`output/brief.md`"]);
    const { ws, server, answer } = await bench({ [contract(A)]: reads("a"), [contract(B)]: reads("b") }, "Brief.");
    await answer((await ws.next()).run.reviews[0], "Plain words.");
    expect((await ws.next()).ran).toEqual([B]);
    expect(server.requests[1].text).toContain("Plain words.");
  });

  test("material answers a stage that is asking, and an image goes as a file", async () => {
    const { ws, server } = await bench({ ...ASKS, "rules/voice.md": "Plain words." }, "Brief.");
    await ws.next();
    expect((await ws.next({ input: { "chart.png": PNG } })).ran).toEqual([A]);
    expect(JSON.stringify(server.requests[0].body)).toContain(`image/png;base64,${PNG.toString("base64")}`);
  });

  test("a PDF goes as a file, named by a contract or given, and a new version of it makes its reader stale", async () => {
    const pdf = (text) => Buffer.from(`%PDF-1.4\n% ${text}\n%%EOF\n`);
    const files = { ...one(["`../../rules/policy.pdf`"], ["`output/brief.md`"]), "rules/policy.pdf": pdf("one") };
    const server = await modelServer("Brief.");
    const model = server.provider("compatible", { pdf: "file" });
    const { ws, write, stages } = await bench(files, undefined, { config: { model } });
    await ws.next({ input: { "minutes.pdf": pdf("given") } });
    const sent = server.requests[0].body.messages.at(-1).content.flatMap(({ file }) => file ?? []);
    expect(sent.map(({ file_data }) => file_data)).toEqual(
      ["one", "given"].map((text) => `data:application/pdf;base64,${pdf(text).toString("base64")}`),
    );
    expect(await ws.sync()).toBe(false);
    write({ "rules/policy.pdf": pdf("two") });
    expect((await stages())[0]).toMatchObject({ state: "stale", changed: ["rules/policy.pdf"] });
    expect((await ws.next()).ran).toEqual([A]);
  });

  test("only a change in the section that a stage reads makes it stale", async () => {
    const guide = (tone, length) => ({ "rules/guide.md": `# Guide\n\n## Tone\n\n${tone}\n\n## Length\n\n${length}\n` });
    const { ws, write, stages } = await bench(
      { ...one(["`../../rules/guide.md#tone`"], ["`output/brief.md`"]), ...guide("Warm.", "Short.") },
      "Brief.",
    );
    await ws.runAll();
    write(guide("Warm.", "Long."));
    expect((await stages())[0].state).toBe("done");
    write(guide("Cold.", "Long."));
    expect((await stages())[0].changed).toEqual(["rules/guide.md § Tone"]);
  });

  test("new puts away the outputs and the author's material, asks afresh, and restore brings all back", async () => {
    const files = {
      ...one(["`../../input/log.md`"], ["`output/brief.md`"]),
      "input/log.md": "March log.",
      [out(A, "README.md")]: "Shipped.",
    };
    const { ws, read, write, states, server } = await bench(files, ["March brief.", "April brief."]);
    await ws.next();
    write({ [out(A, "brief.md")]: "March brief, edited." });
    expect((await ws.newJob({ name: "march" })).files.sort()).toEqual(["input/log.md", out(A, "brief.md")]);
    expect([read("input/log.md"), read(out(A, "README.md"))]).toEqual([undefined, "Shipped."]);
    await ws.next();
    expect(await states()).toEqual(["asking"]);
    write({ "input/log.md": "April log." });
    await ws.next();
    expect(server.requests[1].text).not.toContain("March");
    await expect(ws.newJob({ name: "March" })).rejects.toThrow("already a job");
    await expect(ws.newJob({ name: "../up" })).rejects.toThrow("cannot name a job");
    const april = await ws.restore("march");
    expect([read("input/log.md"), read(out(A, "brief.md")), await states()]).toEqual([
      "March log.",
      "March brief, edited.",
      ["review"],
    ]);
    await ws.restore(april.name);
    expect([read(out(A, "brief.md")), (await ws.next()).run.status, server.requests.length]).toEqual([
      "April brief.",
      "completed",
      2,
    ]);
  });
});

describe("checkpoints and checks", () => {
  const CHECKPOINT =
    "## Checkpoints\n\n| After Step | Agent Presents | Human Decides |\n|---|---|---|\n| 1 | Three angles | Which angle |\n";
  const AUDIT = "## Audit\n\n| Check | Pass Condition |\n|---|---|\n| Dates | Every event has a date |\n";
  const verdict = (passed) => ({ json: { checks: [{ number: 1, passed, note: passed ? "All there." : "No date." }] } });

  test("a checkpoint pauses the stage, and next never answers it", async () => {
    const { ws, server, answer, read, states } = await bench(one([], ["`output/brief.md`"], CHECKPOINT), [
      "Angles: x, y, z",
      "Brief.",
    ]);
    await ws.next();
    const [review] = (await ws.runAll()).run.reviews;
    expect([review.input, server.requests.length, await states()]).toEqual(["Angles: x, y, z", 1, ["asking"]]);
    await expect(ws.next({ input: { input: "Take y." } })).rejects.toThrow(`answer ${review.id}`);
    await answer(review, "Take y.");
    expect(server.requests[1].text).toMatch(/Angles: x, y, z[\s\S]*Take y./);
    expect(read(out(A, "brief.md"))).toBe("Brief.");
  });

  test("a failed check is revised before the file is saved", async () => {
    const { ws, server, read } = await bench(one([], ["`output/brief.md`"], AUDIT), [
      "Undated.",
      verdict(false),
      "Dated.",
      verdict(true),
    ]);
    const [gate] = (await ws.next()).run.reviews;
    expect(server.requests[2].text).toMatch(/No date.[\s\S]*Undated./);
    expect([read(out(A, "brief.md")), gate.input.checks]).toMatchObject(["Dated.", [{ name: "Dates", passed: true }]]);
  });

  test("revision is bounded, and the gate shows what still fails", async () => {
    const { ws, server } = await bench(one([], ["`output/brief.md`"], AUDIT), (_request, index) =>
      index % 2 ? verdict(false) : "Undated.",
    );
    const [gate] = (await ws.next()).run.reviews;
    expect([server.requests.length, gate.input.checks]).toMatchObject([6, [{ passed: false, note: "No date." }]]);
  });

  test("a check that the model cannot judge is not passed", async () => {
    const { ws } = await bench(one([], ["`output/brief.md`"], AUDIT), "", { config: { model: "offline" } });
    expect((await ws.next()).run.reviews[0].input.checks).toMatchObject([{ passed: null }]);
  });

  test("a verify check sees the stages before its predecessor", async () => {
    const files = {
      [contract("00_brief")]: "JOB z",
      [out("00_brief")]: "The first promise.",
      [contract(A)]: "JOB a",
      [out(A)]: "Middle.",
      [contract(B)]: declared(
        "b",
        [`\`../${A}/output/output.md\``],
        ["`output/b.md`"],
        AUDIT.replace("Audit", "Verify"),
      ),
    };
    const { ws, server } = await bench(files, ["Last.", verdict(true)]);
    await ws.next();
    expect(server.requests.map(({ text }) => text.includes("The first promise."))).toEqual([false, true]);
  });
});

describe("commands", () => {
  const scripted = (source) => ({
    [contract(A)]: "JOB a",
    [out(A)]: "quiet",
    [contract(B)]: `---\nrun: [${JSON.stringify(process.execPath)}, shout.js]\n---\nShout it.`,
    [`stages/${B}/shout.js`]: source,
  });
  const SHOUT =
    'const fs = require("fs"); fs.writeFileSync("stray.txt", "x"); process.stdout.write(fs.readFileSync(0, "utf8").toUpperCase());';

  test("a script waits for approval, calls no model, can be remembered, and is stale when its program changes", async () => {
    const allowance = new Set();
    const { ws, answer, read, write, server, stages } = await bench(scripted(SHOUT), "", { options: { allowance } });
    const [review] = (await ws.runAll()).run.reviews;
    expect([review.kind, read(out(B))]).toEqual(["tool", undefined]);
    await answer(review, { action: "approve", remember: true });
    expect([read(out(B)), read(`stages/${B}/stray.txt`), server.requests]).toEqual(["QUIET", undefined, []]);
    write({ [`stages/${B}/shout.js`]: 'console.log("again")' });
    expect((await stages())[1].changed).toEqual([`stages/${B}/shout.js`]);
    expect((await ws.next()).ran).toEqual([B]);
  });

  test("a script that is refused or fails leaves no output, and is asked about again", async () => {
    const { ws, answer, read } = await bench(
      scripted('console.log("half"); console.error("Broken."); process.exit(3)'),
    );
    const refused = await answer((await ws.next()).run.reviews[0], { action: "reject" });
    expect(refused.error.code).toBe("command_refused");
    const failed = await answer((await ws.next()).run.reviews[0], { action: "approve" });
    expect([failed.error.message, read(out(B))]).toEqual([expect.stringMatching(/code 3[\s\S]*Broken./), undefined]);
  });

  test("a command that the model asks for waits too, and a refusal goes back to the model", async () => {
    const run = { toolCalls: [{ name: "run_command", input: { command: "echo made > output/brief.md" } }] };
    const process = "## Process\n\n```bash\npython3 make.py\n```\n";
    const { ws, answer, read, server } = await bench(one([], ["`output/brief.md`"], process), [run, run, "Done"]);
    const again = await answer((await ws.next()).run.reviews[0], { action: "reject", feedback: "Not yet." });
    expect(server.requests[1].text).toContain("Not yet.");
    await answer(again.reviews[0], { action: "approve" });
    expect(read(out(A, "brief.md")).trim()).toBe("made");
  });
});
