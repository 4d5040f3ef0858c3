import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fromMarkdown, toMarkdown } from "stepwell/documents";
import { describe, expect, test } from "vitest";
import { checkWorkspace } from "../../src/workspaces/setup/check.js";
import { convert, pdfText, withOffice } from "../support/office.js";
import { A, ALLOWED, B, bench, contract, declared, jobOf, out, scripted } from "./support.js";

const office = withOffice();
const BRIEF =
  "# Tides\n\nThe sea rises **twice** a day.\n\n* Spring\n* Neap\n\n| Port | Height |\n|---|---|\n| Brest | 6.1 |\n";
const TABLE = "| Port | Height |\n|---|---|\n| Brest | 6.1 |\n";
const WORD = out(A, "brief.docx");
const making = (name, more = {}) => ({ [contract(A)]: declared("a", [], [`\`output/${name}\``]), ...more });
const bytesAt = ({ dir }, path) => readFileSync(join(dir, path));
const gateOf = ({ run }) => run.reviews.find(({ form }) => form === "stage-gate");

describe("a declared document", () => {
  test.each([
    ["brief.docx", BRIEF, /^PK/],
    ["brief.pdf", BRIEF, /^%PDF/],
    ["brief.html", BRIEF, /^<!doctype html/i],
    ["ports.xlsx", TABLE, /^PK/],
    ["ports.csv", TABLE, /^\ufeffPort,Height\r\n/],
  ])("%s is a real file, and people are shown its text", async (name, text, start) => {
    const at = await bench(making(name), text);
    const { input } = gateOf(await at.ws.next());
    expect(at.server.requests[0].text).toContain(`For ${out(A, name)}, write`);
    expect(bytesAt(at, out(A, name)).toString()).toMatch(start);
    const shown = [input.files[out(A, name)], (await at.ws.output(A)).content, ...(await at.texts(A))];
    expect(shown).toEqual(Array(3).fill(expect.stringMatching(/^[^<]*Brest[^<]*$/)));
    expect([await at.ws.sync(), await at.stages()]).toMatchObject([false, [{ state: "review", edited: false }]]);
  });

  test.each(["offline", "mock"])("is made with the %s model too", async (model) => {
    const files = { [contract(A)]: declared("a", [], ["a.docx", "b.xlsx", "c.csv", "d.pdf", "e.html"]) };
    const at = await bench(files, "", { config: model === "mock" ? { mock: true } : { model } });
    expect((await at.ws.runAll()).run).toMatchObject({ status: "completed" });
    expect(bytesAt(at, out(A, "b.xlsx")).toString()).toMatch(/^PK/);
  });

  test.each([
    ["reply", ["Here are the ports, as you asked.", TABLE]],
    [
      "tool call",
      [
        ...["No table here.", TABLE].map((content) => ({
          toolCalls: [{ name: "write_file", input: { path: "ports.xlsx", content } }],
        })),
        "Done",
      ],
    ],
  ])("goes back for repair when a %s cannot be converted", async (_how, script) => {
    const at = await bench(making("ports.xlsx"), script);
    await at.ws.next();
    expect(at.server.requests[1].text).toContain("ports.xlsx cannot be written");
    expect(await toMarkdown(bytesAt(at, out(A, "ports.xlsx")), { name: "ports.xlsx" })).toContain("Brest");
  });

  test("fails its stage, with the cause, if it is never repaired", async () => {
    const { ws, read, server } = await bench(making("ports.csv"), "a,b\n1,2,3\n");
    expect((await ws.next()).run.error.message).toMatch(/ports.csv cannot be written.*3 cells/);
    expect([read(out(A, "ports.csv")), server.requests.length]).toEqual([undefined, 3]);
  });

  test.each([
    ["a.csv", "name,size\nsea,3\n", "name,size\nsea,3\n"],
    ["a.csv", "name,size\nsea,=1+2\n", "\ufeffname,size\r\nsea,'=1+2\r\n"],
    ["a.html", "<!doctype html>\n<p>Mine</p>\n", "<!doctype html>\n<p>Mine</p>\n"],
  ])("%s given as source stays that source, but runs no formula", async (name, given, saved) => {
    const { ws, read } = await bench(making(name), given);
    await ws.next();
    expect(read(out(A, name))).toBe(saved);
  });

  test("is shown as text to the model that it is sent back to, and is made anew from an edit of its text", async () => {
    const at = await bench(making("brief.docx"), BRIEF);
    const { reviews } = await at.answer(gateOf(await at.ws.next()), { action: "reject", feedback: "Again." });
    expect(at.server.requests[1].text).toContain("rises **twice**");
    await at.ws.save(A, WORD, "# Saved", { expect: (await at.ws.output(A)).hash });
    expect(await toMarkdown(bytesAt(at, WORD), { name: WORD })).toContain("# Saved");
    const [gate] = (await at.engine.wait(reviews[0].runId)).reviews;
    expect((await at.answer(gate, { action: "approve", value: "# Approved" })).status).toBe("completed");
    expect(await toMarkdown(bytesAt(at, WORD), { name: WORD })).toContain("# Approved");
  });

  test("asks again after an edit that cannot be converted, and says why", async () => {
    const { ws, answer } = await bench(making("ports.xlsx"), TABLE);
    const { reviews } = await answer(gateOf(await ws.next()), { action: "approve", value: "No table at all." });
    expect(reviews).toMatchObject([{ form: "stage-gate", problem: expect.stringContaining("cannot be written") }]);
  });

  test("that is there already is sent as text, shown as a diff, and restored byte for byte", async () => {
    const old = await fromMarkdown("# Rules\n\nOld rule.", { format: "docx" });
    const at = await bench(
      { [contract(A)]: declared("a", [], ["`../../rules.docx`"]), "rules.docx": old },
      "# Rules\n\nNew rule.",
    );
    expect(gateOf(await at.ws.next()).input.diffs["rules.docx"]).toContain("-Old rule.\n+New rule.");
    expect(at.server.requests[0].text).toContain("Old rule.");
    await at.ws.reset();
    expect(bytesAt(at, "rules.docx")).toEqual(Buffer.from(old));
  });

  test("a script's own files are taken as they are, and what it prints is converted", async () => {
    const word = Buffer.from(await fromMarkdown(BRIEF, { format: "docx" }));
    const csv = "\ufeffa;b\r\n1;=2+2\r\n";
    const source = `fs.copyFileSync("ready.docx", "output/brief.docx"); fs.writeFileSync("output/a.csv", ${JSON.stringify(csv)})`;
    const files = {
      ...scripted(A, source, ["brief.docx", "a.csv"]),
      [`stages/${A}/ready.docx`]: word,
      ...scripted(B, 'console.log("# Printed")', ["b.docx"]),
    };
    const at = await bench(files, "", ALLOWED);
    expect(gateOf(await at.ws.next()).input.files[WORD]).toContain("Brest");
    await at.ws.next();
    expect([bytesAt(at, WORD), at.read(out(A, "a.csv"))]).toEqual([word, csv]);
    expect(await toMarkdown(bytesAt(at, out(B, "b.docx")), { name: "b.docx" })).toContain("# Printed");
  });

  test("an agent CLI's Markdown becomes the file", async () => {
    const program = `require("fs").writeFileSync("${WORD}", "# From the agent"); console.log("Done")`;
    const at = await bench(making("brief.docx"), "", {
      config: { model: { command: [process.execPath, "-e", program] } },
    });
    await at.ws.next();
    expect(await toMarkdown(bytesAt(at, WORD), { name: WORD })).toContain("# From the agent");
  });
});

describe("what cannot be made", () => {
  test.each([
    ["`output/deck.pptx`", "", "a model writes no .pptx file"],
    ["`output/[name].png`", "", "a model writes no .png file"],
    ["`../../log.xlsx` (append)", "", "cannot be appended to"],
    ["`output/brief.docx`", "---\ntemplate: house.docx\n---\n", "house.docx does not exist"],
  ])("%s is refused by check, and before any stage calls a model", async (row, front, said) => {
    const { ws, dir, server } = await bench({
      [contract(A)]: "JOB a",
      [contract(B)]: front + declared("b", [], [row]),
    });
    expect((await checkWorkspace(dir)).problems).toMatchObject([
      { severity: "error", file: contract(B), message: expect.stringContaining(said) },
    ]);
    await expect(ws.runAll()).rejects.toThrow(said);
    expect(server.requests).toEqual([]);
  });

  test("a model's text never becomes a picture, and a script may make one", async () => {
    const files = {
      ...making("site/"),
      ...scripted(B, 'fs.writeFileSync("output/a.png", Buffer.from([137, 80, 78, 71, 13, 10, 0]))', ["a.png"]),
    };
    const reply = '<file path="output/site/logo.png">A logo.</file><file path="output/site/a.txt">A</file>';
    const { ws, read, dir } = await bench(files, reply, ALLOWED);
    expect(gateOf(await ws.next()).input.look_at).toEqual([expect.stringContaining("logo.png was not saved")]);
    expect((await checkWorkspace(dir)).ok).toBe(true);
    expect((await ws.runAll()).run.status).toBe("completed");
    expect([read(out(A, "site/logo.png")), read(out(B, "a.png"))]).toEqual([undefined, expect.stringContaining("PNG")]);
  });

  test("a damaged template stops the stage before any call", async () => {
    const front = "---\noutputs: [{ path: brief.docx, template: house.docx }]\n---\nJOB a";
    const { ws, server } = await bench({ [contract(A)]: front, "house.docx": Buffer.from([80, 75, 3, 4, 0, 0]) });
    expect([(await ws.next()).run.error.message, server.requests]).toEqual([expect.stringContaining("house.docx"), []]);
  });
});

describe("with LibreOffice", () => {
  const TWO = { ...making("brief.docx"), [contract(B)]: "JOB b" };
  const script = (request) => (jobOf(request) === "a" ? BRIEF : "Next.");

  /** Opens the file, changes its words, and saves it as Word would: with other bytes throughout. */
  async function inWord(bytes, change = (xml) => xml) {
    const flat = (await convert("brief.docx", bytes, "fodt")).toString();
    return convert("brief.fodt", change(flat), "docx");
  }

  office.test("an edit in Word is an edit: the next stage reads it, and its bytes are kept", async () => {
    const at = await bench(TWO, script);
    await at.ws.next();
    const edited = await inWord(bytesAt(at, WORD), (xml) => xml.replace("a day", "each lunar day"));
    at.write({ [WORD]: edited });
    await at.ws.next();
    expect(at.server.requests[1].text).toContain("each lunar day");
    const [first, second] = await at.ws.versions(A);
    expect(second).toMatchObject({ edit: expect.anything(), documents: { [WORD]: new Uint8Array(edited) } });
    expect(second.files[WORD]).toBe(first.files[WORD].replace("a day", "each lunar day"));
    await expect(at.ws.save(A, WORD, "# Typed", { expect: (await at.ws.output(A)).hash })).rejects.toThrow(
      "edit the file itself",
    );
    await expect(at.ws.next({ stage: A })).rejects.toThrow("--redo");
    await at.ws.runAll();
    expect(bytesAt(at, WORD)).toEqual(edited);
  });

  office.test(
    "saving it again with the same text voids no approval, makes nothing stale, and is not written over",
    async () => {
      const at = await bench(TWO, script);
      const gate = gateOf(await at.ws.next());
      const once = await convert("brief.docx", bytesAt(at, WORD), "docx");
      at.write({ [WORD]: once });
      await at.answer(gate, { action: "approve" });
      await at.ws.runAll();
      const twice = await inWord(once);
      at.write({ [WORD]: twice });
      expect(await at.states()).toEqual(["done", "done"]);
      expect(await at.ws.next()).toMatchObject({ ran: [], run: { status: "completed" } });
      await expect(at.ws.next({ stage: A })).rejects.toThrow("--redo");
      expect([bytesAt(at, WORD), at.jobs()]).toEqual([twice, ["a", "b"]]);
    },
  );

  office.test("a template gives its page header, and a change to it makes the stage stale", async () => {
    const page = (words) => `<html><body><div title="header"><p>${words}</p></div><p>Sample text</p></body></html>`;
    const template = (words) =>
      convert("house.html", page(words), "docx:MS Word 2007 XML", ["--infilter=HTML (StarWriter)"]);
    const front = "---\noutputs: [{ path: brief.docx, template: shared/house.docx }]\n---\nJOB a";
    const at = await bench({ [contract(A)]: front, "shared/house.docx": await template("Harbour Office") }, BRIEF);
    expect(gateOf(await at.ws.next()).input.files[WORD]).not.toContain("Harbour");
    const printed = await pdfText(await convert("brief.docx", bytesAt(at, WORD), "pdf"));
    expect([/Harbour Office[\s\S]*Tides/.test(printed), printed.includes("Sample")]).toEqual([true, false]);
    at.write({ "shared/house.docx": await template("Port Office") });
    expect((await at.stages())[0]).toMatchObject({ state: "stale", changed: ["shared/house.docx"] });
  });
});
