import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { fromMarkdown } from "stepwell/documents";
import { describe, expect, test } from "vitest";
import { stepwell } from "../cli/support.js";
import { tempDir, writeFiles } from "../support/files.js";
import { COMMAND, startNode } from "../support/processes.js";
import { A, B, bench, contract, echo, out, PLAIN } from "./support.js";

const word = (text) => fromMarkdown(text, { format: "docx" });
const sheet = (cell) => fromMarkdown(`| Site | Count |\n| --- | --- |\n| ${cell} | 212 |`, { format: "xlsx" });
const DAMAGED = Buffer.from("PK\x03\x04\0\0\xff", "latin1");
const JAPANESE = Buffer.from("0a93fa967b8cea", "hex");
const PAGE = '<html><body><h1>Tides</h1><p>Twice a day.</p><img src="chart.png" alt="A chart"></body></html>';

const reading = (...inputs) => ({
  [contract(A)]: `JOB sum\n\n## Inputs\n\n${inputs.map((input) => `- ${input}\n`).join("")}`,
});
const withFront = (front) => ({ [contract(A)]: `---\n${front}\n---\nJOB sum` });

describe("documents in a workspace", () => {
  test("a Word file, a workbook and a CSV in input/ are all read, and new archives all that lay there", async () => {
    const { ws, server, dir } = await bench({
      ...reading("`input/`"),
      "input/notes.docx": await word("# Notes\n\nThe terns are back."),
      "input/~$notes.docx": DAMAGED,
      "input/counts.xlsx": await sheet("Skerry"),
      "input/rain.csv": "day,mm\nMonday,4",
      "input/README.md": "Put the week's files here.",
    });
    await ws.next();
    expect(server.requests[0].text).toMatch(/Skerry \| 212[\s\S]*# Notes\s+The terns are back[\s\S]*Monday,4/);
    expect((await ws.status()).stages[0]).toMatchObject({ state: "review", notices: [] });
    await ws.newJob();
    expect(readdirSync(join(dir, "input")).sort()).toEqual(["README.md", "~$notes.docx"]);
  });

  test("a plain stage reads input/ and the documents among its references, and names the other files there", async () => {
    const { ws, server, stages } = await bench({
      ...PLAIN,
      "input/notes.docx": await word("The terns are back."),
      "references/style.docx": await word("Write short."),
      "references/logo.ai": DAMAGED,
    });
    await ws.runAll();
    expect(server.requests[0].text).toMatch(/<reference[^>]*>\s*Write short[\s\S]*<input[^>]*>\s*The terns/);
    expect(server.requests[1].text).not.toContain("terns");
    expect((await stages())[0].notices).toMatchObject([{ path: "references/logo.ai" }]);
  });

  test("a section of a Word file is taken by its heading", async () => {
    const style = await word("# Tone\n\nWarm.\n\n# Length\n\nShort.");
    const { ws } = await bench({ ...reading("`shared/style.docx` § Tone"), "shared/style.docx": style });
    const { prompt, parts } = await ws.context(A);
    expect([prompt.includes("Warm."), prompt.includes("Short.")]).toEqual([true, false]);
    expect(parts.at(-1).note).toBe("converted from docx");
  });

  test("saving a document again makes its reader stale only if the text differs", async () => {
    const first = await word("The terns are back.");
    const again = Buffer.from(first);
    // The time of the archive's first entry.
    again[10] ^= 1;
    const { ws, write, states } = await bench({ ...reading("`input/`"), "input/notes.docx": first });
    await ws.runAll();
    write({ "input/notes.docx": again });
    expect(await states()).toEqual(["done"]);
    write({ "input/notes.docx": await word("The terns have left.") });
    expect(await states()).toEqual(["stale"]);
  });

  test("what a document loses is named to the model and at the gate", async () => {
    const { ws, server, stages } = await bench({ ...reading("`input/`"), "input/page.html": PAGE });
    const { run } = await ws.next();
    expect(server.requests[0].text).toMatch(/<input path="input\/page.html" omitted="1 picture">\s*# Tides/);
    const notices = [{ path: "input/page.html", message: "input/page.html was read without 1 picture." }];
    expect([run.reviews[0].input.notices, (await stages())[0].notices]).toEqual([notices, notices]);
  });

  test("hidden content that the model is sent is named at the gate", async () => {
    const page = "<table><tr><th>Name</th><th>Pay</th></tr><tr hidden><td>Chief</td><td>9</td></tr></table>";
    const { ws } = await bench({ ...reading("`input/`"), "input/pay.html": page });
    const { run } = await ws.next();
    expect(run.reviews[0].input.notices).toMatchObject([{ message: expect.stringMatching(/pay.html.*its hidden/) }]);
  });

  test.each([
    ["a stage that writes HTML", withFront("inputs: [shared/page.html]\noutputs: [site.html]")],
    ["an input that is marked raw", withFront("inputs: [{ path: shared/page.html, raw: true }]")],
  ])("a page keeps its markup for %s", async (_, files) => {
    const { ws } = await bench({ ...files, "shared/page.html": PAGE });
    expect((await ws.context(A)).prompt).toContain(PAGE);
  });

  test("a file in input/ that no contract names is named at the gate, and archived", async () => {
    const files = { ...reading("`input/*.csv`"), "input/rain.csv": "4", "input/notes.docx": await word("Terns.") };
    const { ws, stages } = await bench(files);
    await ws.next();
    expect((await stages())[0].notices).toMatchObject([{ path: "input/notes.docx" }]);
    expect((await ws.newJob()).files).toContain("input/notes.docx");
  });

  test("status takes a document's text from an earlier process, and loads no converter", async () => {
    const cwd = tempDir({ ...reading("`input/`"), "input/notes.docx": await word("Terns."), "input/page.html": PAGE });
    await stepwell(["next", "--model", "offline"], { cwd });
    const spy = tempDir({
      "hooks.mjs": `import { writeSync } from "node:fs";
        export const load = (url, context, next) => (writeSync(2, url + "\\n"), next(url, context));`,
      "spy.mjs": `import { writeSync } from "node:fs";
        import { createRequire, register } from "node:module";
        register("./hooks.mjs", import.meta.url);
        process.on("exit", () => writeSync(2, Object.keys(createRequire(import.meta.url).cache).join("\\n")));`,
    });
    const args = ["--import", pathToFileURL(join(spy, "spy.mjs")).href, COMMAND, "status"];
    const { stdout, stderr } = await startNode(args, { cwd }).done;
    expect(stdout).toMatch(/review[\s\S]*input\/page.html was read without 1 picture/);
    const loaded = [...stderr.matchAll(/.*node_modules[\\/]([^\\/]+)/g)].map((match) => match[1]);
    expect(loaded.filter((name) => !["commander", "@photostructure", "node-gyp-build"].includes(name))).toEqual([]);
    await stepwell(["new", "--name", "may"], { cwd });
    rmSync(join(cwd, "jobs/may"), { recursive: true });
    await stepwell(["prune"], { cwd });
    expect(existsSync(join(cwd, ".stepwell/documents"))).toBe(false);
  });

  test("a deleted job's documents leave no text behind, though another job has taken its name", async () => {
    const given = tempDir({ "first.html": "<p>Quokka.</p>", "second.html": "<p>Wombat.</p>" });
    const cwd = tempDir({ [contract(A)]: "JOB sum" });
    const run = (file) =>
      stepwell(["run", ".", "--job", "may", "--input", join(given, file), "--all", "--model", "offline"], { cwd });
    const kept = join(cwd, ".stepwell/documents");
    const texts = () => readdirSync(kept).map((name) => readFileSync(join(kept, name), "utf8"));
    await run("first.html");
    expect(texts().join()).toContain("Quokka");
    const [{ run_id: id }] = (await stepwell(["runs", "--json"], { cwd })).json;
    rmSync(join(cwd, "jobs/may"), { recursive: true });
    await run("second.html");
    expect((await stepwell(["delete", id], { cwd })).code).toBe(0);
    expect(texts().join()).not.toContain("Quokka");
  });
});

describe("a file that cannot be read", () => {
  test.each([
    ["input/notes.docx", DAMAGED, /input\/notes\.docx/],
    ["input/call.mp3", DAMAGED, /input\/call\.mp3 is not text, a document or an image/],
    ["input/list.csv", JAPANESE, /input\/list\.csv is not valid UTF-8 at line 2.*encoding/],
  ])("%s stops the stage by name, among good files and in an optional folder", async (path, bytes, cause) => {
    const files = { ...reading("`input/` (optional)"), "input/rain.csv": "4", [path]: bytes };
    const { ws, server, stages, remove } = await bench(files);
    await ws.next();
    expect((await stages())[0]).toMatchObject({ state: "failed", error: { message: expect.stringMatching(cause) } });
    expect(server.requests).toEqual([]);
    remove(path);
    expect((await ws.next()).ran).toEqual([A]);
  });

  test("makes a finished stage stale when it arrives, and is archived with the job", async () => {
    const { ws, write, stages } = await bench({ ...reading("`input/`"), "input/rain.csv": "4" });
    await ws.runAll();
    write({ "input/notes.docx": DAMAGED });
    expect((await stages())[0]).toMatchObject({ state: "stale", changed: ["input/notes.docx"] });
    expect((await ws.newJob()).files).toContain("input/notes.docx");
  });

  test("is refused as material before anything is recorded", async () => {
    const { ws, runId } = await bench();
    await expect(ws.next({ input: { "notes.docx": DAMAGED } })).rejects.toMatchObject({
      code: "bad_input",
      message: expect.stringContaining("notes.docx"),
    });
    expect(await runId()).toBeUndefined();
  });

  test("that is an identity file or an edited output stops the stage that reads it, with no talk of an option", async () => {
    const identity = await bench({ ...reading("`a.md`"), "a.md": "A", "CLAUDE.md": JAPANESE });
    expect((await identity.ws.next()).run.error.message).toMatch(/CLAUDE\.md.*line 2.*Excel\)\.$/);
    const { ws, write } = await bench();
    await ws.next();
    write({ [out(A)]: JAPANESE });
    expect((await ws.next()).run.error.message).toMatch(/output\.md is not valid UTF-8 at line 2.*Excel\)\.$/);
  });
});

describe("a named encoding", () => {
  test("in front matter reads that input's files, and leaves its UTF-8 ones alone", async () => {
    const files = { "input/a.csv": JAPANESE, "input/b.txt": "Résumé" };
    const { ws } = await bench({ ...withFront("inputs: [{ path: input/, encoding: Shift-JIS }]"), ...files });
    expect((await ws.context(A)).prompt).toMatch(/日本語[\s\S]*Résumé/);
  });

  test("on the command line reads --input, and goes on doing so when the file is edited", async () => {
    const cwd = tempDir({ [contract(A)]: "Sum up.", "input/list.csv": JAPANESE });
    const run = (...args) => stepwell([...args, "--model", "offline"], { cwd });
    expect((await run("next", "--input", "input/list.csv")).stderr).toMatch(/list\.csv.*line 2[\s\S]*--encoding/);
    expect((await run("next", "--encoding", "sjis")).stderr).toContain("--encoding and --for describe --input");
    expect((await run("next", "--input", "input/list.csv", "--encoding", "sjis")).code).toBe(0);
    writeFiles(cwd, { "input/list.csv": Buffer.from("93fa967b", "hex") });
    expect((await run("status")).stdout).toContain("stale");
    expect((await run("context", "1")).stdout.match(/日本./gs)).toEqual(["日本\n"]);
  });
});

describe("a script stage", () => {
  const PROGRAM = `const { readFileSync } = require("node:fs");
    console.log(process.argv.slice(2).map((path) => readFileSync(path).length).join(), readFileSync(0, "utf8").trim());`;
  const scripted = (front, ...paths) => ({
    ...withFront(`run: ${JSON.stringify([process.execPath, "size.cjs", ...paths])}\n${front}`),
    [`stages/${A}/size.cjs`]: PROGRAM,
  });
  const options = { allowance: { has: () => true, add() {} } };

  test("gets any file, with a document's text on standard input, and is stale when a byte changes", async () => {
    const [notes, large] = [await word("Terns."), Buffer.alloc(21 << 20)];
    const paths = ["notes.docx", "data.bin", "film.mp4"];
    const files = { "input/notes.docx": notes, "input/data.bin": DAMAGED, "input/film.mp4": large };
    const stage = scripted("inputs: [input/]", ...paths.map((path) => `../../input/${path}`));
    const { ws, read, write, states } = await bench({ ...stage, ...files }, echo, { options });
    await ws.runAll();
    expect(read(out(A))).toBe(`${notes.length},7,${large.length} Terns.\n`);
    write({ "input/film.mp4": large.fill(1, large.length - 1) });
    expect(await states()).toEqual(["stale"]);
  });

  test.each([
    ["where its contract names it", "inputs: [input/data.bin]", "input/data.bin"],
    ["in its own input/ where none does", "", "input/march.bin"],
  ])("finds a file that was given %s", async (_, front, path) => {
    const { ws, read } = await bench(scripted(front, path), echo, { options });
    await ws.next({ input: { "march.bin": DAMAGED } });
    expect(read(out(A)).trim()).toBe("7");
  });
});

test.each([
  "style (conflicted copy 2026-03-01 101500).md",
  "style (Ann's conflicted copy 2026-03-01).md",
  "style (In Konflikt stehende Kopie von Jan 2026-03-01).md",
  "style.sync-conflict-20260301-101500-ABCDEF1.md",
  "style-DESKTOP-4F7K2QX.md",
])("%s is left out and named while the original is there, and read once it is not", async (name) => {
  const files = { ...PLAIN, "references/style.md": "New rules.", [`references/${name}`]: "Old rules." };
  const { ws, server, stages, remove } = await bench(files);
  await ws.next();
  expect(server.requests[0].text).not.toContain("Old rules.");
  expect((await stages())[0].notices).toMatchObject([{ path: `references/${name}` }]);
  remove("references/style.md");
  expect((await ws.context(B)).prompt).toContain("Old rules.");
});
