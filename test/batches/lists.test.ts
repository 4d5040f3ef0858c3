import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { runBatch, workflow } from "stepwell";
import { expect, test } from "vitest";
import { z } from "zod";
import { cell, docx, odf, p, row, run, xlsx } from "../documents/samples.js";
import { newEngine } from "../support/engines.js";
import { tempDir } from "../support/files.js";

/** Runs a workflow that gives back its input. Gives, by item, that input or the reason why it failed. */
async function read(each, input = undefined, options = {}) {
  const engine = await newEngine();
  const echo = workflow("echo", { input }, (given) => given);
  const { items, notices } = await runBatch(engine, echo, { each, batch: "b", ...options });
  const outcomes = items.map(async ({ name, runId, error }) => [
    name,
    error?.message ?? (await engine.peek(runId)).output,
  ]);
  return { inputs: Object.fromEntries(await Promise.all(outcomes)), notices: notices.join("\n") };
}

const file = (name, content) => ({ name, bytes: Buffer.from(content) });
const csv = (text) => file("list.csv", text);
const column = async (schema, ...cells) =>
  Object.values(
    (await read(csv(`id;v\n${cells.map((one, at) => `a${at};${one}`).join("\n")}`), z.object({ v: schema }))).inputs,
  ).map((one) => (typeof one === "string" ? one : one.v));

const Order = z.object({ id: z.string(), firstName: z.string(), total: z.number() });
const ORDERS = {
  "007": { id: "007", firstName: "Zoë", total: 1234.5 },
  "010": { id: "010", firstName: "Bo", total: 3 },
};

test.each([
  ["commas", "id,firstName,total\n007,Zoë,1234.5\n010,Bo,3\n"],
  ["semicolons, a BOM and CRLF", "\ufeffID;First name;Total\r\n007;Zoë;1.234,50 €\r\n010;Bo;3,00 €\r\n"],
  [
    "a title, empty rows and an empty column",
    "Orders\nDate:,1 May\n,,,\n,id,first_name,total\n\n,007,Zoë,1234.5\n,,,\n,010,Bo,3\n",
  ],
  ["Excel's guard for leading zeros", 'sep=;\nid;firstName;total\n="007";Zoë;1 234,5\n="010"; Bo ;3'],
  ["a repeated header and a total", "id,firstName,total\n007,Zoë,1234.5\nid,firstName,total\n010,Bo,3\nTotal,,1237.5"],
  ["UTF-16 and tabs", Buffer.from("\ufeffid\tfirstName\ttotal\n007\tZoë\t1,234.50\n010\tBo\t3", "utf16le")],
])("a CSV file with %s reads like a clean one", async (_, text) => {
  expect((await read(csv(text), Order)).inputs).toEqual(ORDERS);
});

test("without a schema every cell is the text that it is, and what is left out is named", async () => {
  const { inputs, notices } = await read(
    csv('Marks 2026\n\nname;zip;note\nAnn;02134;"a_b_ *c* <br>\nd; e"\nBo;10115;\n'),
  );
  expect(inputs).toEqual({
    Ann: { name: "Ann", zip: "02134", note: "a_b_ *c* <br>\nd; e" },
    Bo: { name: "Bo", zip: "10115", note: "" },
  });
  expect(notices).toBe("list.csv is read with the columns name, zip, note.\nLeft out, as above the header: row 1.");
});

test("cells take the types of their fields, and an empty one leaves a field its default", async () => {
  const input = z.object({
    due: z.date(),
    paid: z.boolean(),
    size: z.enum(["small", "extra_large"]),
    tags: z.array(z.string()),
    address: z.object({ zip: z.string(), floor: z.int().nullable() }),
    copies: z.int().default(1),
  });
  const text = "due,paid,size,tags,address.zip,Address floor,copies,other\n31 Jan 2026,Yes,Extra large,a; b,01,,,x";
  const { inputs, notices } = await read(csv(text), input);
  const address = { zip: "01", floor: null };
  expect(Object.values(inputs)).toEqual([
    { due: new Date("2026-01-31"), paid: true, size: "extra_large", tags: ["a", "b"], address, copies: 1 },
  ]);
  expect(notices).toContain("Left out, as no field of the input: other.");
});

test("a number or a date with two readings follows its column, and is refused where that does not tell", async () => {
  const doubt = (pattern) => expect.stringMatching(pattern);
  expect(await column(z.number(), "1.234", "2,5", "(3)")).toEqual([1234, 2.5, -3]);
  expect(await column(z.number(), "1.234", "2.5")).toEqual([1.234, 2.5]);
  expect(await column(z.number(), "1.234", "7", "15%", "n/a")).toEqual([
    doubt(/^Row 2, v: "1.234" could be 1.234 or 1234/),
    7,
    doubt(/without the %/),
    doubt(/is not a number/),
  ]);
  expect(await column(z.number(), "$5", "€5")).toEqual([doubt(/mixes \$ and €/), doubt(/mixes/)]);
  expect(await column(z.iso.date(), "01/02/2026", "13/02/2026")).toEqual(["2026-02-01", "2026-02-13"]);
  expect(await column(z.iso.date(), "01/02/2026", "02/13/2026")).toEqual(["2026-01-02", "2026-02-13"]);
  expect(await column(z.iso.date(), "01/02/2026", "1.2.2026", "30.2.2026", "1/2/26")).toEqual([
    doubt(/its day or its month first/),
    "2026-02-01",
    doubt(/is not a date/),
    doubt(/century/),
  ]);
  expect(await column(z.string(), "4,00638E+12", "#REF!")).toEqual([doubt(/has dropped/), doubt(/is no value/)]);
});

test("a row in doubt fails alone, and is told of before any run starts", async () => {
  const engine = await newEngine();
  const happened = [];
  const flow = workflow("orders", { input: Order }, ({ id }) => void happened.push(id));
  const each = csv("id,firstName,total\n1,Ann,5\n2,Lee, Bo,6\nEast,,\n4,Di,\nTotal,,99");
  const { items } = await runBatch(engine, flow, { each, onNotice: (text) => happened.push(text) });
  expect(happened.slice(1)).toEqual([
    expect.stringMatching(/Row 3 has "6" beyond the last column.*quotes/),
    expect.stringMatching(/Row 4 has only one cell/),
    expect.stringMatching(/Row 5: .*total/),
    expect.stringMatching(/Row 6 .*may be a total/),
    "1",
  ]);
  expect(items.map(({ status }) => status)).toEqual(["completed", "failed", "failed", "failed", "failed"]);
  expect(await engine.list()).toHaveLength(1);
});

test.each([
  [csv("ann@example.org,12\nbo@example.org,13"), undefined, /no header: row 1 holds the value "ann@example.org"/],
  [csv("name,mark,Name\na,1,b"), undefined, /two columns called "Name"/],
  [csv("name,town\nLee, Ann,York\nRoe, Bo,Bath"), undefined, /could be row 1 or row 2/],
  [csv("id,surname\n1,Lee"), Order, /no column for firstName, total.*"id", "surname"/],
  [csv("a,b\nx,y"), z.string(), /one string, so list.csv must have one column/],
  [csv("id,name\n,\n"), undefined, /has no items/],
  [csv(Buffer.from("name\nZo\xeb", "latin1")), undefined, /not valid UTF-8 at line 2.*--encoding/],
  [file("list.jsonl", '[\n  "a"\n]'), undefined, /indented JSON/],
  [file("list.docx", "x"), undefined, /is no list/],
])("a list that is in doubt as a whole is refused: %#", async (each, input, message) => {
  await expect(read(each, input)).rejects.toThrow(message);
});

test("a workbook gives stored numbers, ISO dates and shown zeros, and leaves out a hidden row", async () => {
  const number = (place, value, style = 0) => `<c r="${place}" s="${style}"><v>${value}</v></c>`;
  const rest = (at) => number(`B${at}`, 2134, 1) + number(`C${at}`, 12.345, 2) + number(`D${at}`, 46053, 3);
  const rows = [
    row(1, cell("A1", "Orders")),
    row(3, ["name", "zip", "total", "due"].map((name, at) => cell(`${"ABCD"[at]}3`, name)).join("")),
    row(4, cell("A4", "*Ann* &lt;br&gt; _a_") + rest(4)),
    row(5, cell("A5", "Bo") + rest(5), 'hidden="1"'),
    row(6, `${cell("A6", "Cy")}<c r="B6" t="e"><v>#N/A</v></c>${number("C6", 1)}`),
  ];
  const book = xlsx(`<sheetData>${rows.join("")}</sheetData>`, { formats: ["00000", "0.00", "mm/dd/yy"] });
  const input = z.object({ name: z.string(), zip: z.string(), total: z.number(), due: z.string() });
  const { inputs, notices } = await read(file("orders.xlsx", book), input);
  expect(Object.values(inputs)).toEqual([
    { name: "*Ann* <br> _a_", zip: "02134", total: 12.345, due: "2026-01-31" },
    expect.stringMatching(/^Row 6, zip: "#N\/A" is no value/),
  ]);
  expect(notices).toContain("Left out, as hidden: row 5.");
});

test("of several sheets with tables, one must be named", async () => {
  const line = (text) =>
    `<table:table-row><table:table-cell><text:p>${text}</text:p></table:table-cell></table:table-row>`;
  const sheet = (name, text) => `<table:table table:name="${name}">${line("name")}${line(text)}</table:table>`;
  const book = file("classes.ods", odf("spreadsheet", sheet("9a", "Ann") + sheet("9b", "Bo")));
  await expect(read(book)).rejects.toThrow(/several sheets: 9a, 9b.*--sheet/);
  expect((await read(book, undefined, { sheet: "9B" })).inputs).toEqual({ Bo: { name: "Bo" } });
});

test("a line of JSON that is broken fails alone, and items are named by their ids", async () => {
  const lines = '\ufeff{"n":1,"id":"a/b"}\r\n\r\n{"n":2,\r\n{"n":3,"id":"A/B"}\n';
  expect((await read(file("list.jsonl", lines))).inputs).toEqual({
    "a-b": { n: 1, id: "a/b" },
    "line-3": expect.stringMatching(/^Line 3 is not valid JSON/),
    "A-B-2": { n: 3, id: "A/B" },
  });
});

test("a folder gives an item for each file and subfolder, apart from litter and sync copies", async () => {
  const outside = tempDir({ "secret.txt": "Secret" });
  const dir = tempDir({
    "ann.docx": docx(p(run("In Word"))),
    "Ann.txt": "Typed\r\n",
    "bo/essay.md": "Essay",
    "bo/notes/plan.md": "Plan",
    "cy.json": '{"n": 1}',
    "di.docx": "no Word file",
    "ed.txt": " ",
    "~$ann.docx": "lock",
    ".DS_Store": "x",
    "Ann (conflicted copy 2026-01-01).txt": "Old",
  });
  symlinkSync(outside, join(dir, "flo"), "junction");
  const { inputs, notices } = await read(dir);
  expect(inputs).toEqual({
    "ann-docx": "In Word\n",
    "Ann-txt": "Typed\n",
    bo: "# essay.md\n\nEssay\n\n# notes/plan.md\n\nPlan\n",
    cy: { n: 1 },
    di: expect.stringMatching(/di.docx cannot be read/),
    ed: "ed.txt is empty.",
    flo: expect.stringMatching(/is a link that leads out/),
  });
  expect(notices).toMatch(/lock or system files: .DS_Store, ~\$ann.docx.*\n.*sync tool's copies: Ann \(conf/);
});

test("an input's fields say what of a file it is given", async () => {
  const dir = tempDir({ "ann.txt": "Tides" });
  const given = async (shape) => (await read(dir, z.object(shape))).inputs.ann;
  expect(await given({ name: z.string(), essay: z.string() })).toEqual({ name: "ann.txt", essay: "Tides" });
  expect(await given({ path: z.string() })).toEqual({ path: expect.stringMatching(/[\\/]ann.txt$/) });
  expect(await given({ file: z.object({ data: z.instanceof(Uint8Array), mediaType: z.string() }) })).toEqual({
    file: { data: new TextEncoder().encode("Tides"), mediaType: "text/plain" },
  });
  await expect(given({ essay: z.string(), year: z.number() })).rejects.toThrow(/needs essay, year/);
});
