import { parse } from "csv-parse/sync";
import { strFromU8, unzipSync } from "fflate";
import { fromMarkdown } from "stepwell/documents";
import { describe, expect, test } from "vitest";
import { convert, convertAll, pdfText, withOffice } from "../support/office.js";

const office = withOffice();

const csv = async (text) => Buffer.from(await fromMarkdown(text, { format: "csv" })).toString();

/** Each sheet as LibreOffice shows it. Text is in quotes, and numbers and dates are not. */
async function sheetsOf(text) {
  const filter = "csv:Text - txt - csv (StarCalc):124,34,76,1,,0,true,true,true,false,false,-1";
  const saved = await convertAll("a.xlsx", await fromMarkdown(text, { format: "xlsx" }), filter);
  return Object.fromEntries(Object.entries(saved).map(([name, bytes]) => [name.slice(2, -4), String(bytes).trim()]));
}

/** Each cell below the header as LibreOffice holds it: its value if it has one, and how it is shown. */
async function cellsOf(name, bytes, flags) {
  const xml = String(await convert(name, bytes, "fods", flags));
  expect(xml).not.toContain("table:formula");
  const cells = [...xml.matchAll(/<table:table-cell ([^>]*value-type[^>]*)>\s*<text:p>(.*?)<\/text:p>/g)];
  return cells.slice(1).map(([, facts, shown]) => [shown, /office:(?:date-)?value="([^"]+)"/.exec(facts)?.[1]]);
}

const column = (cells) => `| Value |\n| - |\n${cells.map((cell) => `| ${cell} |`).join("\n")}`;
const workbookCells = async (text) => cellsOf("a.xlsx", await fromMarkdown(text, { format: "xlsx" }));

describe("a workbook", () => {
  office.test("holds numbers and dates as such, and shows each as it was written", async () => {
    const figures = [
      ["-5", "-5"],
      ["0", "0"],
      ["1.10", "1.1"],
      ["1,234.50", "1234.5"],
      ["12.3%", "0.123"],
      ["+5%", "0.05"],
      ["-$1,200", "-1200"],
      ["9.90 €", "9.9"],
      ["(1,200)", "-1200"],
      ["123456789012345", "123456789012345"],
      ["2024-02-29", "2024-02-29"],
    ];
    expect(await workbookCells(column(figures.map(([text]) => text)))).toEqual(figures);
  });

  office.test("keeps formulas, codes, long numbers and doubtful dates as text", async () => {
    const texts = ["=1+1", "=A1*B1*C1", "+4930123456", "-2+3", "@SUM(A1)", "007", "90210", "12345678901234567890"];
    texts.push("1e5", "03/04/2024", "2023-02-29", "1.2.3", "TRUE", "0.12345678901234567", "1,2");
    expect(await workbookCells(column(texts))).toEqual(texts.map((text) => [text, undefined]));
  });

  office.test("reads decimal commas where the table shows them, and never takes a thousand for one", async () => {
    const values = async (text) => (await workbookCells(text)).map(([, value]) => value);
    expect(await values(column(["12,50 €", "1.234", "1.234,5"]))).toEqual(["12.5", "1234", "1234.5"]);
    expect(await values("a;b\n1.234;7")).toEqual([undefined, undefined, "7"]);
    expect(await values(column(["1,5", "1.234"]))).toEqual([undefined, undefined]);
  });

  office.test("has a sheet for each table, named by its heading, and keeps all other text on a last one", async () => {
    const text = [
      "# Week 12\n\nSales **rose**.[^1]",
      "## North\n\n| Item | Count |\n| - | - |\n| [Tea](https://example.com/tea) | 3 |\n| Jam |",
      '## north\n\n```csv\nItem,Note\nHam,"a, b"\n```',
      "## Q1/Q2: a heading too long for a sheet's name\n\nItem,Count\nOats,4",
      "- Ask Anna\n\n[^1]: Before tax.",
    ].join("\n\n");
    expect(await sheetsOf(text)).toEqual({
      North: '"Item"|"Count"\n"Tea (https://example.com/tea)"|3\n"Jam"|',
      "north 2": '"Item"|"Note"\n"Ham"|"a, b"',
      "Q1 Q2 a heading too long for a": '"Item"|"Count"\n"Oats"|4',
      Notes: [
        '"Week 12"\n"Sales rose.[1]"\n"north"',
        '"Q1/Q2: a heading too long for a sheet\'s name"\n"• Ask Anna"\n"[1] Before tax."',
      ].join("\n"),
    });
  });

  office.test("keeps a model's words around bare CSV, and is not damaged by control characters or markup", async () => {
    expect(await sheetsOf("Sure, here it is:\n\na,b\nx\u0001y,<&>_x0041_🚀\n\nTell me, if you need more.")).toEqual({
      Sheet1: '"a"|"b"\n"x?y"|"<&>_x0041_🚀"',
      Notes: '"Sure, here it is:"\n"Tell me, if you need more."',
    });
    expect(Object.keys(await sheetsOf('# R&D <"1">\n\n| a |\n| - |'))).toEqual(['R&D <"1">']);
  });

  office.test("shows all of a long cell, and prints one page wide", async () => {
    const long = `${"Some words. ".repeat(12)}End`;
    const bytes = await fromMarkdown(`a,b,c,d\n${long},${long},${long},last\n1,2,3,4`, { format: "xlsx" });
    const [page, ...rest] = (await pdfText(await convert("a.xlsx", bytes, "pdf"))).split("\f");
    expect([page.match(/End|last/g).sort(), rest]).toEqual([["End", "End", "End", "last"], [""]]);
  });

  test("of many rows is written by the built package", async () => {
    const built = await import("../../dist/documents.js");
    const text = `a,b\n${Array.from({ length: 5000 }, (_, index) => `row ${index},${index}`).join("\n")}`;
    const parts = unzipSync(await built.fromMarkdown(text, { format: "xlsx" }));
    expect(strFromU8(parts["xl/worksheets/sheet1.xml"])).toMatch(/r="B5001"[^>]*><v>4999</);
  });

  test("is refused for a cell that Excel would cut short", async () => {
    await expect(fromMarkdown(`a,b\n1,${"x".repeat(32_768)}`, { format: "xlsx" })).rejects.toThrow("32,767 characters");
  });
});

describe("a CSV file", () => {
  test.each([
    ["a Markdown table", "| Name | Note |\n|---|---|\n| **Zoë** | a, b |"],
    ["a table with no outer bars", "Name | Note\n--- | ---\nZoë | a, b"],
    ["a fenced Markdown table", "```\n| Name | Note |\n|---|---|\n| Zoë | a, b |\n```"],
    ["CSV", 'Name,Note\nZoë,"a, b"'],
    ["CSV with spaces, a byte-order mark and empty lines", '\uFEFF\r\nName, Note\r\n\r\nZoë, "a, b"\r\n\r\n'],
    ["fenced CSV", '```csv\nName,Note\nZoë,"a, b"\n```\n'],
    ["CSV in a bare fence", '```\nName,Note\nZoë,"a, b"\n```'],
    ["cells between tabs", "Name\tNote\nZoë\ta, b"],
  ])("has a byte-order mark and CRLF, when made from %s", async (_, text) => {
    expect(await csv(text)).toBe('\uFEFFName,Note\r\nZoë,"a, b"\r\n');
  });

  test("gives every cell back, and stays the same when it is written again", async () => {
    const rows = [
      ["#", "Paid?", ""],
      ['5" nail', "one\n\n```\n| a |\n| - |", " padded "],
      ["007", "12345678901234567890", "*not emphasis*"],
      ["", "", "-5"],
    ];
    const written = await csv(rows.map((row) => row.map((cell) => `"${cell.replaceAll('"', '""')}"`)).join("\n"));
    expect(parse(written, { bom: true })).toEqual(rows);
    expect(await csv(written)).toBe(written);
    expect(await csv("a;b\n1,5;2")).toBe('\uFEFFa;b\r\n"1,5";2\r\n');
    expect(await csv("a\tb\tc\n\t1\t")).toBe("\uFEFFa,b,c\r\n,1,\r\n");
    expect(await csv("| a |\n| - |\n| 10<sup>3</sup> |")).toBe("\uFEFFa\r\n10^3\r\n");
    expect(await csv("#,name")).toBe("\uFEFF#,name\r\n");
  });

  office.test("has no cell that a spreadsheet would run, and its negative numbers are numbers", async () => {
    const risky = ["=1+1", "+1+1", "-1+1", "@SUM(1)", "\t=1", " =1", "\r=1", "+4930123456"];
    const written = await csv(["Value", ...risky, "-5", "-0.5", "-"].map((cell) => `"${cell}"`).join("\n"));
    const guarded = risky.map((cell) => `'${cell.replace("\r", "\n")}`);
    expect(parse(written).flat().slice(1)).toEqual([...guarded, "-5", "-0.5", "-"]);
    const cells = await cellsOf("a.csv", written, ["--infilter=CSV:44,34,76"]);
    expect(cells.flatMap(([, value]) => value ?? [])).toEqual(["-5", "-0.5"]);
  });

  test.each([
    ["Here it is:\n\n| a |\n| - |\n| 1 |", 'line 1 has "Here it is:". Write the table alone.'],
    ["```csv\na,b\n1,2\n```\nAnything else?", 'line 5 has "Anything else?"'],
    ["a,b\n1,2\n\nThanks, and good luck.", 'line 4 has "Thanks, and good luck."'],
    ["| a |\n| - |\n\n| b |\n| - |", "line 4 begins another"],
    ["Sorry, I cannot do that.", "Line 1 is no row of a table"],
    ["Weekly report\nAll is well.", "Line 2 is no row of a table"],
    ["No data was found", "The text has no table"],
    ["# Report\n\nAll is well.", "The text has no table"],
    ["a,b\n1,2,3", "Line 2 has 3 cells, but the table's header has 2"],
    ["| a | b |\n| - | - |\n| 1 | x | y |", "Line 3 has 3 cells"],
    ["| a | b |\n| - | - |\n| 1 | 2 |\nThat is all.", "Line 4 has 1 cell"],
    ['a,b\n1,"cut off', "row 2 has a quoted cell that is not closed"],
    ["", "The text is empty"],
  ])("is refused, in words for a model, for %j", async (text, feedback) => {
    await expect(csv(text)).rejects.toMatchObject({
      code: "unwritable_text",
      details: { feedback: expect.stringContaining(feedback) },
    });
  });
});
