// Word, Excel and PowerPoint files as their own programs write them, part by part.
import { describe, expect, test } from "vitest";
import { fromMarkdown } from "../../src/documents/index.js";
import { cell, docx, odf, p, read, relationships, row, run, textOf, xlsx, zip } from "./samples.js";

describe("a Word file", () => {
  test("reads as it would with every tracked change accepted", async () => {
    const deleted = (text) => `<w:del><w:r><w:delText>${text}</w:delText></w:r></w:del>`;
    const tableRow = (text, more = "") =>
      `<w:tr><w:trPr>${more}</w:trPr><w:tc>${p(text)}</w:tc><w:tc>${p("1")}</w:tc></w:tr>`;
    const body = [
      p(
        `${run("Pay in ")}${deleted("30")}<w:ins>${run("60")}</w:ins><w:moveFrom>${run(" Moved.")}</w:moveFrom>`,
        "<w:rPr><w:del/></w:rPr>",
      ),
      p(`${run(" days.")}<w:ins>${deleted("Added and taken back.")}</w:ins>`),
      p(`<w:moveTo>${run("Moved.", "<w:rPrChange><w:rPr><w:strike/></w:rPr></w:rPrChange>")}</w:moveTo>`),
      `<w:tbl>${tableRow("Kept")}${tableRow("Gone", "<w:del/>")}</w:tbl>`,
    ];
    expect(await textOf("a.docx", docx(body.join("")))).toBe(
      "Pay in 60 days.\n\nMoved.\n\n| Kept | 1 |\n| --- | --- |",
    );
  });

  test("reads the same however its text is cut into runs", async () => {
    const bold = (text) => run(text, "<w:b/>");
    const cut = p(
      `${bold("An")}${bold("n")}${run(" ")}${bold("Lee ")}${run("ann_", '<w:b w:val="0"/>')}${run("lee@exam\u00adple.com")}`,
    );
    expect(await textOf("a.docx", docx(cut))).toBe("**Ann Lee** ann_lee@example.com");
  });

  test("has its clauses numbered as they are shown, across paragraphs and after a restart", async () => {
    const level = (at, format, text) =>
      `<w:lvl w:ilvl="${at}"><w:start w:val="1"/><w:numFmt w:val="${format}"/><w:lvlText w:val="${text}"/></w:lvl>`;
    const list = (id, more = "") => `<w:num w:numId="${id}"><w:abstractNumId w:val="0"/>${more}</w:num>`;
    const restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>';
    const numbering = `<w:abstractNum w:abstractNumId="0">${level(0, "decimal", "%1.")}${level(1, "lowerRoman", "%1(%2)")}</w:abstractNum>${list(1)}${list(2, restart)}`;
    const item = (text, id, at = 0) => p(text, `<w:numPr><w:ilvl w:val="${at}"/><w:numId w:val="${id}"/></w:numPr>`);
    const body =
      item("A", 1) + item("B", 1, 1) + item("C", 1, 1) + p("Between") + item("D", 1) + p("Annex") + item("E", 2);
    expect(await textOf("a.docx", docx(body, { numbering }))).toBe(
      "1. A\n   - 1(i) B\n   - 1(ii) C\n\nBetween\n\n2. D\n\nAnnex\n\n1. E",
    );
  });

  test("has its headings found by their styles' names, in any language's ids", async () => {
    const styles = `<w:style w:styleId="Titre2"><w:name w:val="heading 2"/><w:rPr><w:b/></w:rPr></w:style>
      <w:style w:styleId="Mine"><w:name w:val="Mine"/><w:basedOn w:val="Titre2"/></w:style>
      <w:style w:styleId="Loop"><w:basedOn w:val="Loop"/></w:style>`;
    const body = p("One", '<w:pStyle w:val="Mine"/>') + p("# no heading", '<w:pStyle w:val="Loop"/>');
    expect(await textOf("a.docx", docx(body, { styles }))).toBe("## One\n\n\\# no heading");
  });

  test("gives a field's result, a form's ticks and a text box once", async () => {
    const mark = (type, data = "") => `<w:r><w:fldChar w:fldCharType="${type}">${data}</w:fldChar></w:r>`;
    const link = `${mark("begin")}<w:r><w:instrText> HYPERLINK "https://example.com/a" </w:instrText></w:r>${mark("separate")}${run("here")}${mark("end")}`;
    const tick = `${mark("begin", "<w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData>")}${mark("end")}`;
    const box = `<w:txbxContent>${p("Boxed")}</w:txbxContent>`;
    const both = `<mc:AlternateContent><mc:Choice><w:drawing>${box}</w:drawing></mc:Choice><mc:Fallback><w:pict>${box}</w:pict></mc:Fallback></mc:AlternateContent>`;
    const body = p(link) + p(`${tick}<w:r><w:sym w:font="Symbol" w:char="F0A3"/>${both}</w:r>`);
    expect(await textOf("a.docx", docx(body))).toBe("[here](https://example.com/a)\n\n☒≤\n\nBoxed");
  });

  test("names each picture, chart, equation and object where it stands", async () => {
    const drawing = (content) => p(`<w:r><w:drawing><wp:docPr descr="Sales by year"/>${content}</w:drawing></w:r>`);
    const body = [
      drawing("<pic:pic><pic:blipFill/></pic:pic>"),
      p('<w:r><w:pict><v:shape><v:imagedata r:id="x"/></v:shape></w:pict></w:r>'),
      drawing('<c:chart r:id="x"/>'),
      p(`${run("So ")}<m:oMath><m:r><m:t>x</m:t></m:r></m:oMath>`),
      p('<w:r><w:object><v:imagedata/><o:OLEObject ProgID="Excel.Sheet.12"/></w:object></w:r>'),
    ];
    const { text, omitted } = await read("a.docx", docx(body.join("")));
    expect(text.trim().split("\n\n")).toEqual([
      "[picture not read: Sales by year]",
      "[picture not read]",
      "[chart not read: Sales by year]",
      "So [equation not read]",
      "[embedded object not read]",
    ]);
    expect(omitted).toEqual(["2 pictures", "1 chart", "1 equation", "1 embedded object"]);
  });

  test("that Stepwell wrote reads back as its Markdown", async () => {
    const text = [
      "# Brief",
      "Some **bold**, *slanted*, ~~struck~~ and `coded` words, with a [link](https://example.com/).",
      "- One\n  - Inner\n- Two",
      "1. First\n2. Second",
      "> Quoted",
      "| Item | Sum |\n| --- | --- |\n| a\\|b | 007 |",
      "```\nlet a = 1;\n  b();\n```\n",
    ].join("\n\n");
    expect((await read("a.docx", await fromMarkdown(text, { format: "docx" }))).text).toBe(text);
  });
});

describe("a workbook", () => {
  const data = (...rows) => `<sheetData>${rows.join("")}</sheetData>`;
  const shown = async (value, format, settings) => {
    const file = xlsx(data(row(1, `<c r="A1" s="1"><v>${value}</v></c>`)), { formats: [format], settings });
    return /\| (.*) \|/.exec(await textOf("a.xlsx", file))[1];
  };

  test.each([
    [0.125, "0.0%", "12.5%"],
    [0.07, 9, "7%"],
    [-1234.5, '"$"#,##0.00;("$"#,##0.00)', "($1,234.50)"],
    [1234.5, "[$€-407] #,##0.00", "€ 1,234.50"],
    [7, "00000", "00007"],
    [45356, 14, "2024-03-05"],
    [45356.75, "dd.mm.yyyy hh:mm", "05.03.2024 18:00"],
    [1.5, 46, "36:00:00"],
    [123456789012345, 0, "123456789012345"],
    ["12345678901234567890", 0, "12345678901234567890"],
    [0.30000000000000004, 0, "0.3"],
    [5, ";;;", "[hidden value: 5]"],
  ])("shows %s in the format %s as %s", async (value, format, expected) => {
    expect(await shown(value, format)).toBe(expected);
  });

  test("that counts days from 1904 has its dates right, and its durations too", async () => {
    const settings = '<workbookPr date1904="1"/>';
    expect([await shown(43894, 14, settings), await shown(1.5, 46, settings)]).toEqual(["2024-03-05", "36:00:00"]);
  });

  test.each([
    ["no value", "<c><f>SUM(B:B)</f></c>", ""],
    ["an empty value", "<c><f>SUM(B:B)</f><v/></c>", ""],
    ["the 0 of a program that cannot calculate", "<c><f>SUM(B:B)</f><v>0</v></c>", '<calcPr fullCalcOnLoad="1"/>'],
  ])("names a formula with %s", async (_, formula, settings) => {
    const { text, omitted } = await read("a.xlsx", xlsx(data(`<row>${formula}</row>`), { settings }));
    expect(text).toContain("| [formula with no stored value: =SUM(B:B)] |");
    expect(omitted).toEqual(["1 formula with no stored value"]);
  });

  test("gives a formula's stored 0, error and truth", async () => {
    const cells = '<c><f>1-1</f><v>0</v></c><c t="e"><f>1/0</f><v>#DIV/0!</v></c><c t="b"><v>1</v></c>';
    expect(await textOf("a.xlsx", xlsx(data(`<row>${cells}</row>`)))).toContain("| 0 | #DIV/0! | TRUE |");
  });

  test("keeps a title out of the header, and labels what is hidden or merged", async () => {
    const rows = data(
      row(1, cell("B1", "Report")),
      row(3, cell("B3", "Region") + cell("D3", "Sum")),
      row(4, cell("B4", "North") + cell("D4", "1")),
      row(5, cell("D5", "2"), 'hidden="1"'),
    );
    const sheet = `<cols><col min="4" max="4" hidden="1"/></cols>${rows}<mergeCells><mergeCell ref="B1:D1"/><mergeCell ref="B4:B5"/></mergeCells>`;
    expect(await textOf("a.xlsx", xlsx(sheet))).toBe(
      "## Data\n\nReport\n\n| Region | [hidden column] Sum |\n| --- | --- |\n| North | 1 |\n| [hidden row] [merged with above] | 2 |",
    );
  });

  test("with one cell in its far corner is a small table", async () => {
    const small = "## Data\n\n| a |  |\n| --- | --- |\n|  | z |";
    expect(await textOf("a.xlsx", xlsx(data(row(1, cell("A1", "a")), row(1048576, cell("XFD1048576", "z")))))).toBe(
      small,
    );
    const odfCell = (text) => `<table:table-cell><text:p>${text}</text:p></table:table-cell>`;
    const gap = '<table:table-cell table:number-columns-repeated="16383"/>';
    const rows = `<table:table-row>${odfCell("a")}</table:table-row><table:table-row table:number-rows-repeated="1048574">${gap}</table:table-row>
      <table:table-row>${gap}${odfCell("z")}</table:table-row>`;
    expect(await textOf("a.ods", odf("spreadsheet", `<table:table table:name="Data">${rows}</table:table>`))).toBe(
      small,
    );
  });
});

test("slides come in the order of the show, and not of their parts' names", async () => {
  const slide = (title, more = "") =>
    `<p:sld><p:cSld><p:spTree>${more}<p:sp><p:nvSpPr><p:nvPr><p:ph type="title"/></p:nvPr></p:nvSpPr><p:txBody><a:p><a:r><a:t>${title}</a:t></a:r></a:p></p:txBody></p:sp></p:spTree></p:cSld></p:sld>`;
  const file = zip({
    "_rels/.rels": relationships({ main: ["officeDocument", "ppt/presentation.xml"] }),
    "ppt/presentation.xml":
      '<p:presentation><p:sldIdLst><p:sldId id="9" r:id="b"/><p:sldId id="3" r:id="a"/></p:sldIdLst></p:presentation>',
    "ppt/_rels/presentation.xml.rels": relationships({ a: ["slide", "slide1.xml"], b: ["slide", "slide2.xml"] }),
    "ppt/slide1.xml": slide("Last", '<p:graphicFrame><dgm:relIds r:dm="d"/></p:graphicFrame>'),
    "ppt/_rels/slide1.xml.rels": relationships({ d: ["diagramData", "data.xml"] }),
    "ppt/data.xml": "<dgm:dataModel><a:p><a:t>Plan</a:t></a:p><a:p><a:t>Do</a:t></a:p></dgm:dataModel>",
    "ppt/slide2.xml": slide("First"),
  });
  expect(await textOf("a.pptx", file)).toBe("## Slide 1: First\n\n## Slide 2: Last\n\n[diagram not read: Plan; Do]");
});

test("an RTF file has its escapes and code page read, and its deleted and moved text left out", async () => {
  const text = String.raw`{\rtf1\ansi\ansicpg1251{\fonttbl{\f0\fcharset204 Arial;}}\f0 \'c4\'e0 \u8364?5 \deleted 30\par gone \plain\f0 60{\mvf  moved} m\super 2\nosupersub .\par}`;
  expect(await textOf("a.rtf", text)).toBe("Да €5 60 m<sup>2</sup>.");
});
