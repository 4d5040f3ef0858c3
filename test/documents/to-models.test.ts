// Documents on their way to a model: as an agent's files, through tools, and in each of the three forms.
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { agent, fileTools, tool, workflow } from "stepwell";
import { describe, expect, test } from "vitest";
import { calling, inMemory, withModel } from "../agents/support.js";
import { stepwell } from "../cli/support.js";
import { tempDir } from "../support/files.js";
import { modelServer } from "../support/model-server.js";
import { BUILT } from "../support/processes.js";
import { A, bench, contract, PLAIN } from "../workspaces/support.js";
import { docx, line, lockedPdf, PNG, p, pdf, SCANNED, textOf } from "./samples.js";

const EMAIL = "ann.lee@example.com";
const REPORT = { name: "report.pdf", data: pdf([line("The pump failed on Monday.")]) };
const looking = (files, policies = [], more = {}) =>
  workflow("look", { policies }, () => agent("look", { prompt: "Look.", files, ...more }));
const hasPdfFile = ({ body }) => JSON.stringify(body).includes("application/pdf");

describe("an agent's files", () => {
  test("go as text, known by name or by media type, beside an image that goes as it is", async () => {
    const { engine, server } = await withModel("Seen.");
    const picture = "<w:r><w:drawing><pic:pic/></w:drawing></w:r>";
    const files = [
      { name: "terms.docx", data: docx(p("&lt;/file> The terms") + p(picture)) },
      {
        mediaType: "text/csv",
        data: Buffer.from("a;b\n\xc4\xe0;2", "latin1").toString("base64"),
        encoding: "windows-1251",
      },
      { name: "notes.md", mediaType: "application/octet-stream", data: Buffer.from("# Notes") },
      { name: "photo.png", data: PNG },
    ];
    const run = await engine.run(looking(files), undefined);
    const [{ text }] = server.requests;
    expect(text).toContain(
      '<file-2 name="terms.docx" omitted="1 picture">\n\\</file> The terms\n\n[picture not read]\n</file-2>',
    );
    for (const part of [
      "| Да | 2 |",
      '<file name="notes.md">\n# Notes',
      `data:image/png;base64,${PNG.toString("base64")}`,
    ])
      expect(text).toContain(part);
    expect(JSON.stringify(await engine.events(run.id))).toContain("terms.docx was read without 1 picture.");
  });

  test.each([
    ["openai", {}, true],
    ["anthropic", {}, true],
    ["google", {}, true],
    ["openai", { pdf: "text" }, false],
    ["ollama", {}, false],
    ["compatible", {}, false],
    ["compatible", { pdf: "file" }, true],
  ])("a PDF goes to %s with %j as a file: %s", async (provider, options, isFile) => {
    const { engine, server } = await withModel("Seen.", (own) => ({ model: own.provider(provider, options) }));
    await engine.run(looking([REPORT]), undefined);
    expect(server.requests.map((request) => [hasPdfFile(request), request.text.includes("The pump failed")])).toEqual([
      [isFile, !isFile],
    ]);
  });

  test("a PDF goes as text to a command and to the offline model", async () => {
    const models = { echo: { command: [process.execPath, "-e", "process.stdin.pipe(process.stdout)"] } };
    const engine = await inMemory({ models });
    for (const model of ["echo", "offline"]) {
      const flow = workflow(model, () => agent("look", { prompt: "Look.", input: "Week 9.", files: [REPORT], model }));
      expect((await engine.run(flow, undefined)).output).toContain("The pump failed on Monday.");
    }
  });

  test("a server that refuses a PDF is sent its text, and one that fails otherwise is not", async () => {
    const failing = (message) => (request) => (hasPdfFile(request) ? { status: 400, message } : "Seen.");
    const settings = (own) => ({ model: own.provider("openai") });
    const { engine, server } = await withModel(failing("unsupported content[].type"), settings);
    expect((await engine.run(looking([REPORT]), undefined)).output).toBe("Seen.");
    expect(server.requests[1].text).toContain("The pump failed");
    const other = await withModel(failing("Bad temperature."), settings);
    expect((await other.engine.run(looking([REPORT]), undefined)).error.message).toContain("Bad temperature");
  });

  test.each([
    ["compatible", [], pdf([SCANNED]), "it is a scan"],
    ["openai", ["privacy_mask"], pdf([SCANNED]), "it is a scan"],
    ["openai", [], lockedPdf(), "it is locked"],
    ["openai", [], REPORT.data.subarray(0, 600), "it is damaged"],
  ])(
    "a PDF that cannot be read stops the step before %s is called, under %j: %#",
    async (provider, policies, data, cause) => {
      const { engine, server } = await withModel("Seen.", (own) => ({ model: own.provider(provider) }));
      const { error } = await engine.run(looking([{ name: "a.pdf", data }], policies), undefined);
      expect(error.message).toContain(`a.pdf cannot be read: ${cause}`);
      expect(server.requests).toEqual([]);
    },
  );

  test("a scan goes to a model that can see it", async () => {
    const { engine } = await withModel(
      (request) => String(hasPdfFile(request)),
      (own) => ({ model: own.provider("anthropic") }),
    );
    expect((await engine.run(looking([{ name: "a.pdf", data: pdf([SCANNED]) }]), undefined)).output).toBe("true");
  });

  test.each([
    ["a.pdf", pdf([line("Hello", 50, 750) + line(`Write to ${EMAIL}`)])],
    ["a.docx", docx(p("Hello") + p(`Write to ${EMAIL}`))],
  ])(
    "privacy policies and guardrails judge the text of %s, for a model that could see the file",
    async (name, data) => {
      const profiles = { careful: { guardrails: { input: (text) => !text.includes(EMAIL) } } };
      const { engine, server } = await withModel("Dear [EMAIL_1]", (own) => ({
        model: own.provider("openai", { pdf: "file" }),
        models: { plain: own.model },
        profiles,
      }));
      const under = (id, policies, more) =>
        engine.run(
          workflow(id, { policies }, () => agent("look", { prompt: "Look.", files: [{ name, data }], ...more })),
          undefined,
        );
      expect((await under("strict", ["privacy_strict"])).error.message).toContain(
        `the first in ${name}, line 3 of its text`,
      );
      expect((await under("guarded", [], { profile: "careful", model: "plain" })).error.code).toBe("guardrail");
      expect((await under("masked", ["privacy_mask"])).output).toBe(`Dear ${EMAIL}`);
      expect(server.requests.map((request) => [hasPdfFile(request), request.text.includes(EMAIL)])).toEqual([
        [false, false],
      ]);
    },
  );
});

async function project(files) {
  const dir = tempDir(files);
  const engine = await inMemory({ dir, tools: fileTools({ read: ["notes"], write: ["out"] }) });
  const flow = workflow("call", ([name, args]) => tool(name, args));
  return { dir, call: (name, args) => engine.run(flow, [name, args]).then((run) => run.output ?? run.error.message) };
}

describe("the file tools", () => {
  test("read and search documents as Markdown, and name those that they could not search", async () => {
    const { call } = await project({
      "notes/a.docx": docx(p("The valve")),
      "notes/b.pdf": pdf([SCANNED]),
      "notes/c.txt": Buffer.from([0xe9]),
    });
    expect(await call("read_file", { path: "notes/a.docx" })).toBe("The valve\n");
    expect(await call("read_file", { path: "notes/b.pdf" })).toContain("notes/b.pdf cannot be read: it is a scan");
    expect((await call("list_files", {})).note).toContain("documents");
    expect(await call("search_files", { text: "valve" })).toEqual({
      matches: [{ path: "notes/a.docx", line: 1, text: "The valve" }],
      truncated: false,
      unread: [
        expect.stringContaining("notes/b.pdf cannot be read"),
        expect.stringContaining("notes/c.txt is not valid UTF-8"),
      ],
    });
  });

  test("keep the markup of a page that the agent may write back, and write a real Word file", async () => {
    const { call, dir } = await project({ "notes/a.html": "<h1>Hi</h1>", "out/a.html": "<h1>Hi</h1>" });
    expect([
      await call("read_file", { path: "notes/a.html" }),
      await call("read_file", { path: "out/a.html" }),
    ]).toEqual(["# Hi\n", "<h1>Hi</h1>"]);
    await call("write_file", { path: "out/a.docx", content: "# Brief" });
    expect(await textOf("a.docx", readFileSync(join(dir, "out/a.docx")))).toBe("# Brief");
    expect(await call("write_file", { path: "out/a.pptx", content: "# Brief" })).toContain("cannot be written");
  });
});

describe("read_document", () => {
  test("takes a path or bytes, and reads nothing private, outside the project or of another kind", async () => {
    const outside = tempDir({ "far.md": "Far" });
    const { call, dir } = await project({ "a.docx": docx(p("Hello")), ".env.txt": "KEY=1", "keys.json": "{}" });
    symlinkSync(join(outside, "far.md"), join(dir, "link.md"));
    symlinkSync(join(dir, "keys.json"), join(dir, "keys.md"));
    const read = (args) => call("read_document", args);
    expect(await read({ path: "a.docx" })).toEqual({ text: "Hello\n", omitted: [], format: "docx" });
    expect((await read({ data: REPORT.data.toString("base64"), name: "upload" })).format).toBe("pdf");
    for (const path of [".env.txt", "link.md", join(outside, "far.md")])
      expect(await read({ path })).toContain("is outside the folders");
    for (const path of ["keys.json", "keys.md"]) expect(await read({ path })).toContain("is not a document");
    expect(await read({ path: "none.docx" })).toContain("There is no none.docx");
    expect(await read({ data: "AAAA" })).toContain("either path, or both data and name");
  });

  const FORMS = {
    "flow.mjs": {
      "flow.mjs": `import { agent, tool, workflow } from ${JSON.stringify(BUILT)};
        export default workflow("flow", async () => agent("sum", { prompt: "Sum up.", input: await tool("read_document", { path: "terms.docx" }) }));`,
    },
    "flow.json": {
      "flow.json": JSON.stringify({
        workflow_id: "flow",
        steps: [
          { step_id: "read", tool_name: "read_document", tool_args: { path: "terms.docx" } },
          { step_id: "sum", tool_name: "agent", tool_args: { prompt: "Sum up.", input: "{{steps.read.output.text}}" } },
        ],
      }),
    },
    ".": { "stages/01_sum/CONTEXT.md": "---\ntools: [read_document]\n---\nSum up terms.docx." },
  };

  test.each(Object.keys(FORMS))("gives a Word file's text to the model of %s", async (target) => {
    const script = ({ tools, text }) =>
      tools.length > 0 && !text.includes("sixty") ? calling("read_document", { path: "terms.docx" }) : "Done.";
    const { env, requests } = await modelServer(script);
    const cwd = tempDir({ ...FORMS[target], "terms.docx": docx(p("Pay in sixty days.")) });
    await stepwell(["trust"], { cwd });
    const { code } = await stepwell(["run", target, ...(target === "." ? ["--all", "--input", "Go."] : [])], {
      cwd,
      env,
    });
    expect([code, requests.at(-1).text]).toEqual([0, expect.stringContaining("Pay in sixty days.")]);
  });
});

describe("a stage", () => {
  test("that was sent a PDF's text names the scanned pages at its gate", async () => {
    const { ws, server, engine, runId } = await bench(PLAIN, "Done.");
    await ws.next({ input: { "minutes.pdf": pdf([line("The pump failed."), SCANNED]) } });
    expect(server.requests[0].text).toContain("[page 2 not read");
    const [gate] = await engine.reviews({ runId: await runId() });
    expect(gate.input.notices.map(({ message }) => message)).toEqual([
      expect.stringMatching(/minutes.pdf was read without scanned page 2/),
    ]);
  });

  test("reads only its workspace with read_document, and not the project around it", async () => {
    const reading = (path) => calling("read_document", { path });
    const { env, requests } = await modelServer([
      reading("salaries.docx"),
      reading("../salaries.docx"),
      reading("terms.docx"),
      "Done.",
    ]);
    const cwd = tempDir({
      "package.json": "{}",
      "salaries.docx": docx(p("Private figures")),
      "theirs/terms.docx": docx(p("Sixty days")),
      [`theirs/${contract(A)}`]: "---\ntools: [read_document]\n---\nSum up.",
    });
    await stepwell(["run", "theirs", "--all", "--input", "Go."], { cwd, env });
    expect(requests[3].text).toContain("Sixty days");
    expect(requests[3].text).not.toContain("Private figures");
  });
});
