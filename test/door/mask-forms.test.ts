// privacy_mask through the command, in code, a spec and a workspace; and how a workspace gets its policies.
import { cpSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fromMarkdown } from "stepwell/documents";
import { describe, expect, test } from "vitest";
import { calling } from "../agents/support.js";
import { stepwell } from "../cli/support.js";
import { tempDir, writeFiles } from "../support/files.js";
import { modelServer } from "../support/model-server.js";
import { BUILT } from "../support/processes.js";

const LETTER = "To the shop.\n\nDr. Okonkwo, of ada.o@example.com and 020 7946 0958, wants a refund.\n";
const TRACE = /okonkwo|ada\.o|7946|maria|berg/i;
const REPLY = "[PERSON_1] gets a refund, at [EMAIL_1].";
const RESTORED = "Okonkwo gets a refund, at ada.o@example.com.";
const front = (policies) => `---\npolicies: ${policies}\n---\n`;
const received = ({ requests }) => JSON.stringify(requests.map(({ body }) => body));
const read = (cwd, path) => readFileSync(join(cwd, path), "utf8").trim();

const STAGES = {
  "letter.md": LETTER,
  "stages/01_draft/CONTEXT.md": "---\ninputs: [../../letter.md]\n---\nAnswer the letter.\n",
  "stages/02_polish/CONTEXT.md": "Polish the answer.\n",
};

async function inWorkspace(files, script = REPLY) {
  const server = await modelServer(script);
  const cwd = tempDir({ ...STAGES, ...files });
  const command = (...args) => stepwell(args, { cwd, env: server.env });
  return { server, cwd, command };
}

// The second call is sent the first one's reply, in which the rules alone would not see the name.
describe("no trace of a name reaches the model, and the result has it", () => {
  const twice = async (files, target) => {
    const server = await modelServer(REPLY);
    const input = JSON.stringify({ letter: LETTER });
    const { json } = await stepwell(["run", target, "--input", input, "--json"], {
      cwd: tempDir(files),
      env: server.env,
    });
    expect([server.requests.length, received(server)]).toEqual([2, expect.not.stringMatching(TRACE)]);
    return json.output;
  };

  test("in code", async () => {
    const code = `import { agent, workflow } from ${JSON.stringify(BUILT)};
      export default workflow("flow", { policies: ["privacy_mask"] }, async ({ letter }) =>
        agent("polish", { prompt: "Polish.", input: await agent("draft", { prompt: "Answer.", input: letter }) }));`;
    expect(await twice({ "flow.mjs": code }, "flow.mjs")).toBe(RESTORED);
  });

  test("from a file's name, and from a Word file in which a part of it is bold", async () => {
    const letter = await fromMarkdown("Dear Mr **Okonkwo**, ring 020 **7946 0958**.", { format: "docx" });
    const server = await modelServer("To [PERSON_1] and [PERSON_2].");
    const cwd = tempDir({
      "CONTEXT.md": front("[privacy_mask]"),
      "stages/01_draft/CONTEXT.md": "Answer the letter.\n",
      "input/Maria Berg.docx": letter,
    });
    await stepwell(["next"], { cwd, env: server.env });
    expect([server.requests.length, received(server)]).toEqual([1, expect.not.stringMatching(TRACE)]);
    expect(read(cwd, "stages/01_draft/output/output.md")).toBe("To Maria Berg and Okonkwo.");
  });

  test("in a spec", async () => {
    const steps = [
      { step_id: "draft", tool_name: "agent", tool_args: { prompt: "Answer.", input: "{{input.letter}}" } },
      { step_id: "short", tool_name: "summarize", tool_args: { text: "{{steps.draft.output}}" } },
    ];
    const spec = JSON.stringify({ workflow_id: "flow", policies: ["privacy_mask"], steps });
    expect((await twice({ "flow.json": spec }, "flow.json")).result.summary).toBe(RESTORED);
  });

  test("in a workspace that is not trusted, over two commands", async () => {
    const { server, cwd, command } = await inWorkspace({ "CONTEXT.md": front("[privacy_mask]") });
    await command("next");
    await command("next");
    expect([server.requests.length, received(server)]).toEqual([2, expect.not.stringMatching(TRACE)]);
    expect(read(cwd, "stages/02_polish/output/output.md")).toBe(RESTORED);
    const [{ run_id: id }] = (await command("reviews", "--json")).json;
    expect((await command("show", id, "01_draft")).stdout).toMatch(/Sent, with placeholders.*Dr\. \[PERSON_1\]/s);
  });

  test("in a stage that reads files named after people, and is audited and revised", async () => {
    const contract = [
      "# Draft\n\n## Inputs\n\n| Source | File |\n| --- | --- |\n| Letter | `../../letter.md` |",
      "## Process\n\n1. Answer it.\n\n## Audit\n\n| Check | Pass Condition |\n| --- | --- |\n| Kind | It is kind |",
      "## Outputs\n\n| Artifact | Location |\n| --- | --- |\n| Reply | `output/reply.md` |\n",
    ].join("\n\n");
    const write = calling("write_file", { path: "output/reply.md", content: REPLY });
    const verdict = (passed) => ({ json: { checks: [{ number: 1, passed, note: "Thank [PERSON_1]." }] } });
    const script = [
      calling("read_file", { path: "people/[PERSON_1].md" }),
      ...[write, "Done.", verdict(false), write, "Done.", verdict(true)],
    ];
    const files = { "CONTEXT.md": front("privacy_mask"), "stages/01_draft/CONTEXT.md": contract };
    const { server, cwd, command } = await inWorkspace(
      { ...files, "people/Okonkwo.md": "Served by Maria Berg." },
      script,
    );
    await command("next");
    expect([server.requests.length, received(server)]).toEqual([7, expect.not.stringMatching(TRACE)]);
    expect(server.requests[1].text).toContain("Served by [PERSON_2]");
    expect(read(cwd, "stages/01_draft/output/reply.md")).toBe(RESTORED);
  });

  test.each(["docx", "pdf"])("in a workspace whose letter is a %s file", async (format) => {
    const { server, cwd, command } = await inWorkspace({
      "CONTEXT.md": front("[privacy_mask]"),
      [`letter.${format}`]: await fromMarkdown(LETTER, { format }),
      "stages/01_draft/CONTEXT.md": `---\ninputs: [../../letter.${format}]\n---\nAnswer the letter.\n`,
    });
    await command("next");
    expect(server.requests[0].text).toMatch(/Dr\. \[PERSON_1\], of .*\[EMAIL_1\]/);
    expect(received(server)).not.toMatch(new RegExp(`${TRACE.source}|base64`, "i"));
    expect(read(cwd, "stages/01_draft/output/output.md")).toBe(RESTORED);
  });
});

test("the files that a vouched agent CLI leaves get their real values", async () => {
  const cwd = tempDir({
    ...STAGES,
    "stages/01_draft/CONTEXT.md": "---\ninputs: [../../letter.md]\noutputs: [output/reply.md]\n---\nAnswer.\n",
  });
  const program = `const fs = require("fs"); fs.mkdirSync("stages/01_draft/output", { recursive: true });
    fs.writeFileSync("stages/01_draft/output/reply.md", ${JSON.stringify(REPLY)}); console.log("Done.");`;
  const model = { command: [process.execPath, "-e", program] };
  const settings = { model, policies: ["privacy_mask"], vouch: { privacy_mask: ["model:*"] } };
  writeFiles(cwd, { "stepwell.config.mjs": `export default ${JSON.stringify(settings)};` });
  await stepwell(["trust"], { cwd });
  await stepwell(["next"], { cwd });
  expect(read(cwd, "stages/01_draft/output/reply.md")).toBe(RESTORED);
});

describe("policies in the root's front matter", () => {
  test.each([
    ["a new file", undefined, front("[privacy_mask]")],
    ["a file with text", "# Letters\n", `${front("\n  - privacy_mask")}\n# Letters\n`],
    [
      "other front matter",
      "---\ntitle: L\n---\nBe kind.\n",
      "\ufeff---\r\ntitle: L\r\nPolicies: privacy_mask\r\n---\r\nBe kind.\r\n",
    ],
  ])("hold for a job that has begun, and make no stage stale, in %s", async (_, before, after) => {
    const script = ["Tell Maria Berg.", "Told [PERSON_1]."];
    const { server, cwd, command } = await inWorkspace(before ? { "CONTEXT.md": before } : {}, script);
    await command("next");
    writeFiles(cwd, { "CONTEXT.md": after });
    expect((await command("status")).stdout).not.toMatch(/stale/i);
    await command("next");
    expect(server.requests.map(({ text }) => /Berg|PERSON_1/.exec(text)?.[0])).toEqual([undefined, "PERSON_1"]);
    expect(read(cwd, "stages/02_polish/output/output.md")).toBe("Told Maria Berg.");
  });

  test("go along when the folder is moved, and hold when a review is answered by its id", async () => {
    const server = await modelServer(["Tell Maria Berg.", "Told [PERSON_1]."]);
    const top = tempDir();
    writeFiles(join(top, "old"), STAGES);
    await stepwell(["next"], { cwd: join(top, "old"), env: server.env });
    const cwd = join(top, "new");
    renameSync(join(top, "old"), cwd);
    cpSync(join(cwd, "stages"), join(top, "old/stages"), { recursive: true });
    writeFiles(cwd, { "CONTEXT.md": front("[privacy_mask]") });
    const [{ review_id: id }] = (await stepwell(["reviews", "--json"], { cwd })).json;
    await stepwell(["approve", id], { cwd, env: server.env });
    expect(server.requests[1].text).toContain("Tell [PERSON_1].");
  });

  test("hold for a workspace under a project's workflows, and for no other workflow there", async () => {
    const server = await modelServer("Fine.");
    const cwd = tempDir({
      "package.json": "{}",
      "workflows/flow.mjs": `import { agent, workflow } from ${JSON.stringify(BUILT)};
        export default workflow("flow", () => agent("a", { prompt: "Maria Berg" }));`,
    });
    writeFiles(join(cwd, "workflows/letters"), { ...STAGES, "CONTEXT.md": front("[privacy_mask]") });
    for (const target of ["flow", "letters"]) await stepwell(["run", target], { cwd, env: server.env });
    expect(server.requests.map(({ text }) => TRACE.test(text))).toEqual([true, false]);
  });

  test("cannot have the audit log written outside a workspace that is not trusted", async () => {
    const { cwd, command } = await inWorkspace({ "CONTEXT.md": front("[audit_full]") }, "Fine.");
    const outside = tempDir({ "audit.log": "Mine." });
    symlinkSync(outside, join(cwd, "audit"), "junction");
    expect([(await command("next")).stderr, read(outside, "audit.log")]).toEqual([
      expect.stringContaining("link"),
      "Mine.",
    ]);
  });

  test("are checked by check", async () => {
    for (const policies of ["[privacy_msk]", "[privacy_mask"]) {
      const { command } = await inWorkspace({ "CONTEXT.md": front(policies) });
      const { problems } = (await command("check", "--json")).json;
      expect(problems).toContainEqual(expect.objectContaining({ severity: "error", file: "CONTEXT.md" }));
    }
  });

  test("never loosen the user's own privacy_strict", async () => {
    const settings = 'export default { policies: ["privacy_strict"] };';
    const { server, command } = await inWorkspace({
      "CONTEXT.md": front("[privacy_mask]"),
      "stepwell.config.mjs": settings,
    });
    await command("trust");
    expect([(await command("next")).stderr, server.requests]).toEqual([
      expect.stringContaining("privacy_strict blocked"),
      [],
    ]);
  });

  test.each([
    [{ "CONTEXT.md": front("[privacy_msk]") }, /no policy "privacy_msk".*privacy_mask/],
    [{ "CONTEXT.md": front("[privacy_mask") }, /CONTEXT\.md:2: .*not valid YAML/],
    [{ "CONTEXT.md": front("{ privacy_mask: true }") }, /CONTEXT\.md:2: .*list of names/],
    [{ "CONTEXT.md": "---\npolicy: privacy_mask\n---\n" }, /CONTEXT\.md:2: .*would not apply/],
    [{ "CONTEXT.md": `# Letters\n\n${front("[privacy_mask]")}` }, /CONTEXT\.md:4: .*very top/],
    [
      { "stages/01_draft/CONTEXT.md": `${front("[privacy_mask]")}Answer Maria Berg.` },
      /01_draft\/CONTEXT\.md:2: .*at its root/,
    ],
  ])("that would not apply stop the work: %j", async (files, message) => {
    const { server, cwd, command } = await inWorkspace(files, "Fine.");
    const { code, stderr } = await command("next");
    expect([code > 0, stderr, server.requests]).toEqual([true, expect.stringMatching(message), []]);
    writeFiles(cwd, { ...STAGES, "CONTEXT.md": front("[privacy_mask]") });
    await command("next");
    expect(server.requests[0].text).toContain("[PERSON_1]");
  });
});

describe("a settings file that is ignored", () => {
  const STRICT = { "stepwell.config.mjs": 'export default { policies: ["privacy_strict"] };' };

  test("keeps every model from being called if it mentions policies, until the user says what to do", async () => {
    const { server, command } = await inWorkspace(STRICT, "Fine.");
    for (const args of [["next"], ["run", ".", "--all"]]) {
      const { code, stderr } = await command(...args);
      expect([code, stderr]).toEqual([
        1,
        expect.stringMatching(/mentions policies.*stepwell trust.*--ignore-settings/s),
      ]);
    }
    expect(server.requests).toEqual([]);
    await command("next", "--ignore-settings");
    expect(server.requests).toHaveLength(1);
  });

  test("does not stop a mock run, nor any run if it mentions none", async () => {
    const mocked = await inWorkspace(STRICT);
    expect((await mocked.command("run", ".", "--all", "--mock")).code).toBe(0);
    const plain = await inWorkspace({ "stepwell.config.mjs": "export default {};" }, "Fine.");
    expect((await plain.command("run", ".", "--all")).code).toBe(0);
  });

  test("counts too where it belongs to a copied project around the workspace", async () => {
    const server = await modelServer("Fine.");
    const top = tempDir(STRICT);
    const cwd = join(top, "workflows/letters");
    writeFiles(cwd, STAGES);
    const { stderr } = await stepwell(["next"], { cwd, env: server.env });
    expect([stderr, server.requests]).toEqual([expect.stringContaining("mentions policies"), []]);
  });
});

test.each([
  ["an input", {}, "letter.md:3"],
  [
    "a contract",
    { "stages/01_draft/CONTEXT.md": "---\nreview: true\n---\nBe kind.\nSign as Maria Berg.\n" },
    "stages/01_draft/CONTEXT.md:5",
  ],
  [
    "the root's text",
    { "letter.md": "Hello.", "CONTEXT.md": `${front("[privacy_strict]")}\nAsk Maria Berg.\n` },
    "CONTEXT.md:5",
  ],
  ["a file that the model reads", { "letter.md": "Hello.", "more.md": "One.\nMaria Berg" }, "more.md:2"],
])("privacy_strict names the file and line of a name in %s, and points to privacy_mask", async (_, files, place) => {
  const contract = "---\ninputs: [../../letter.md]\noutputs: [output/a.md]\n---\nAnswer.\n";
  const { command } = await inWorkspace(
    { "CONTEXT.md": front("[privacy_strict]"), "stages/01_draft/CONTEXT.md": contract, ...files },
    calling("read_file", { path: "more.md" }),
  );
  const { stderr } = await command("next");
  expect(stderr).toContain(`the first in ${place})`);
  expect([stderr.includes("privacy_mask"), TRACE.test(stderr)]).toEqual([true, false]);
});
