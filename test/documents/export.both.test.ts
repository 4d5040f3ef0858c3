import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as Word from "docx";
import { strFromU8, unzipSync } from "fflate";
import { exportRun, workflow } from "stepwell";
import { fromMarkdown, toMarkdown } from "stepwell/documents";
import { describe, expect, test } from "vitest";
import { Workspace } from "../../src/workspaces/workspace.js";
import { newServer } from "../server/support.js";
import { newEngine } from "../support/engines.js";
import { tempDir, writeFiles } from "../support/files.js";
import { modelServer } from "../support/model-server.js";

const textOf = ({ bytes }) => Buffer.from(bytes).toString();
const readBack = ({ bytes, name }) => toMarkdown(bytes, { name });
const declaring = (...names) => `Write.\n\n## Outputs\n\n${names.map((name) => `- \`output/${name}\``).join("\n")}`;

async function twoStages(replies, second = "Write the draft.", config = {}) {
  const dir = tempDir({ "stages/01_notes/CONTEXT.md": "Take notes.", "stages/02_draft/CONTEXT.md": second });
  const model = await modelServer(replies);
  const engine = await newEngine({ model: model.model, ...config });
  const workspace = Workspace.attach(engine, dir);
  const fileOf = (name) => join(dir, "stages/02_draft/output", name);
  return { dir, engine, workspace, fileOf };
}

async function finished(workspace) {
  await workspace.next({ input: { input: "Tides" } });
  await workspace.next();
  return (await workspace.next()).run;
}

describe("a workspace's export", () => {
  test("is of the last stage with a result, and says what is unapproved, unfinished or stale", async () => {
    const { dir, workspace } = await twoStages(["# Notes", "# Draft"]);
    const md = async (stage) => {
      const exported = await workspace.export({ format: "md", stage });
      return [textOf(exported).trim(), ...exported.warnings];
    };
    await expect(md()).rejects.toThrow("No stage has a result yet");
    await workspace.next({ input: { input: "Tides" } });
    expect(await md()).toEqual(["# Notes", "01_notes is not approved yet.", expect.stringMatching(/02_draft has no/)]);
    await expect(md("draft")).rejects.toThrow("02_draft has no output yet");
    await workspace.next();
    await workspace.next();
    expect([await md(), await md("notes")]).toEqual([["# Draft"], ["# Notes"]]);

    writeFiles(dir, { "stages/01_notes/CONTEXT.md": "Take other notes." });
    expect((await md("notes"))[1]).toMatch(/^01_notes is stale: .*CONTEXT.md/);
    expect((await md())[1]).toMatch(/^02_draft may be stale: 01_notes/);
  });

  test("has a person's edit on disk, also when it is asked for by the job's run, and records nothing", async () => {
    const { engine, workspace, fileOf } = await twoStages(["# Notes", "# Draft"]);
    const { id } = await finished(workspace);
    const events = await engine.events(id);
    writeFileSync(fileOf("output.md"), "# Mine");
    expect(await readBack(await workspace.export({ format: "docx" }))).toContain("# Mine");
    expect(textOf(await exportRun(engine, id, { format: "md" }))).toBe("# Mine");
    expect(await engine.events(id)).toEqual(events);
  });

  test("of a job that was set aside has that job's text, and not the current one's", async () => {
    const { engine, workspace } = await twoStages(["First notes", "First draft", "Second notes", "Second draft"]);
    const { id } = await finished(workspace);
    await workspace.newJob();
    await finished(workspace);
    expect(textOf(await exportRun(engine, id, { format: "md" }))).toContain("First draft");
    expect(textOf(await exportRun(engine, id, { format: "md", stage: "notes" }))).toContain("First notes");
    await expect(exportRun(engine, id, { format: "md", stage: "x" })).rejects.toThrow("one of: 01_notes, 02_draft");
  });

  test("gives a Word output as it is on disk, and converts what a person wrote in it", async () => {
    const { workspace, fileOf } = await twoStages(["Notes", "# Draft\n\nText."], declaring("brief.docx"));
    await finished(workspace);
    const asIs = async () => Buffer.from((await workspace.export({ format: "docx" })).bytes);
    expect(await asIs()).toEqual(readFileSync(fileOf("brief.docx")));
    expect(textOf(await workspace.export({ format: "md" }))).toBe("# Draft\n\nText.\n");

    writeFileSync(fileOf("brief.docx"), await fromMarkdown("# Mine", { format: "docx" }));
    expect(await asIs()).toEqual(readFileSync(fileOf("brief.docx")));
    const page = await workspace.export({ format: "html" });
    expect([page.name, textOf(page)]).toEqual(["brief.html", expect.stringMatching(/<h1[^>]*>Mine/)]);

    writeFileSync(fileOf("brief.docx"), readFileSync(fileOf("brief.docx")).subarray(0, 500));
    await expect(workspace.export({ format: "pdf" })).rejects.toThrow("brief.docx cannot be read");
    expect((await workspace.export({ format: "docx" })).warnings.join()).toContain("brief.docx cannot be read");
  });

  test.each(["orders.csv", "orders.xlsx"])("turns %s into the other kinds of table", async (name) => {
    const { workspace } = await twoStages(["Notes", 'Code,Note\n007,"a*b*c | d"'], declaring(name));
    await finished(workspace);
    expect(textOf(await workspace.export({ format: "csv" }))).toMatch(/Code,Note\r?\n"?007"?,"?a\*b\*c \| d/);
    expect(textOf(await workspace.export({ format: "html" }))).toMatch(/<td[^>]*>007<\/td><td[^>]*>a\*b\*c \| d</);
    expect(await readBack(await workspace.export({ format: "xlsx" }))).toMatch(/\| 007 \|/);
  });

  test("chooses among a stage's outputs by the format, and names the others", async () => {
    const { dir, workspace } = await twoStages(["Notes"], declaring("report.md", "rows.json"));
    await workspace.next({ input: { input: "Tides" } });
    writeFiles(join(dir, "stages/02_draft/output"), { "report.md": "# Report", "rows.json": '[{ "a": 1 }]' });
    const table = await workspace.export({ format: "csv" });
    expect(textOf(table)).toBe("\uFEFFa\r\n1\r\n");
    expect(table.warnings).toContain("This is rows.json alone. 02_draft also has: report.md.");
    expect((await workspace.export({ format: "docx" })).name).toBe("report.docx");
    expect(textOf(await workspace.export({ format: "md", path: "rows.json" }))).toContain("| a |");
    await expect(workspace.export({ format: "md", path: "../CONTEXT.md" })).rejects.toThrow("has no output");
  });
});

describe("a run's export", () => {
  const echo = workflow("echo", async (value) => value);
  async function exported(value, format, config = {}) {
    const engine = await newEngine({ workflows: [echo], ...config });
    return exportRun(engine, (await engine.run(echo, value)).id, { format });
  }

  test("makes a table of records, with a column for every field", async () => {
    const records = [
      { id: "007", sum: 0.1 + 0.2, at: { town: "Leith" } },
      { id: "=1+1", sum: -5, tags: ["a", "b"] },
    ];
    const csv = '\uFEFFid,sum,at.town,tags\r\n"007",0.3,Leith,\r\n\'=1+1,-5,,"a; b"\r\n';
    for (const value of [records, { records }]) expect(textOf(await exported(value, "csv"))).toBe(csv);
    const { bytes } = await exported(records, "xlsx");
    expect(strFromU8(unzipSync(bytes)["xl/worksheets/sheet1.xml"])).toMatch(/<v>0.3<\/v>.*<v>-5<\/v>/);
  });

  test("makes lines and sections of an object's fields, and leaves data as it is", async () => {
    const value = { title: "a*b*c <i>", draft: "One.\n\n**Two.**", tags: ["# x"], rows: [{ n: "1|2" }] };
    expect(textOf(await exported(value, "html")).replace(/ (dir|id|class)="\w+"|\n/g, "")).toMatch(
      /title:<\/strong> a\*b\*c &lt;i&gt;.*<h1>draft<\/h1><p>One.*<strong>Two.*<li><p># x.*<td>1\|2</,
    );
  });

  test("gives the bytes of a document as they are, or converts them", async () => {
    const bytes = await fromMarkdown("# Made in a step", { format: "docx" });
    expect(Buffer.compare((await exported(bytes, "docx")).bytes, bytes)).toBe(0);
    expect(textOf(await exported(bytes, "md"))).toContain("# Made in a step");
  });

  test("leaves a document's comments and page header out of another format, and says so", async () => {
    const mark = [new Word.CommentRangeStart(0), new Word.TextRun("Our offer"), new Word.CommentRangeEnd(0)];
    const children = [...mark, new Word.TextRun({ children: [new Word.CommentReference(0)] })];
    const header = new Word.Header({ children: [new Word.Paragraph("Draft")] });
    const document = new Word.Document({
      comments: { children: [{ id: 0, author: "Ann", children: [new Word.Paragraph("We could go [much] lower")] }] },
      sections: [{ headers: { default: header }, children: [new Word.Paragraph({ children })] }],
    });
    const file = await exported(await Word.Packer.toBuffer(document), "md");
    expect([textOf(file), file.warnings]).toEqual([
      "Our offer\n",
      ["Not carried over from echo: its page header, its comments."],
    ]);
  });

  test("leaves a table's title out of a CSV file and says so, and refuses other text or none", async () => {
    const titled = await exported("# Sales\n\n| a |\n| - |\n| 1 |", "csv");
    expect([textOf(titled), titled.warnings]).toEqual(["\uFEFFa\r\n1\r\n", [expect.stringContaining('"Sales"')]]);
    await expect(exported("Good week.\n\n| a |\n| - |\n| 1 |", "csv")).rejects.toThrow('line 1 has "Good week."');
    await expect(exported("# Letter\n\nDear Anna", "xlsx")).rejects.toThrow("has no table");
    for (const nothing of [undefined, "", [], {}]) await expect(exported(nothing, "docx")).rejects.toThrow("is empty");
  });

  test("under a privacy policy has the real values, and its refusals are masked", async () => {
    const [text, config] = ["Write to anna.berg@example.com today.", { policies: ["privacy_strict"] }];
    expect(textOf(await exported(text, "md", config))).toContain("anna.berg@example.com");
    await expect(exported(text, "csv", config)).rejects.toThrow(/"Write to \[EMAIL[^@]*$/);
  });
});

test("the read role exports a stage and a run through the client, with a template", async () => {
  const fails = workflow("fails", async () => Promise.reject(new Error("No.")));
  const { engine, workspace } = await twoStages(["# Notes", "# Draft"], undefined, { workflows: [fails] });
  const { id } = await finished(workspace);
  const { clientOf, tokenFor, call } = await newServer({ engine });
  const client = clientOf(await tokenFor("read"));
  const template = readFileSync(new URL("../../examples/weekly-brief/templates/letterhead.docx", import.meta.url));
  const file = await client.workspace(workspace.name).export({ format: "docx", stage: "notes", template });
  expect(file).toMatchObject({ name: "output.docx", media_type: expect.stringContaining("wordprocessingml") });
  expect(strFromU8(unzipSync(file.bytes)["word/header1.xml"])).toContain("TERN BAKERY");
  expect(textOf(await client.export(id, { format: "pdf" }))).toMatch(/^%PDF/);

  const statusOf = async (runId, body) => (await call("POST", `/v1/runs/${runId}/export`, body)).status;
  expect([
    await statusOf((await engine.run(fails).catch(() => engine.list().then(([run]) => run))).id, { format: "md" }),
    await statusOf("none", { format: "md" }),
    await statusOf(id, { format: "pptx" }),
    await statusOf(id, { format: "docx", template: btoa("text") }),
  ]).toEqual([409, 404, 422, 422]);
});
