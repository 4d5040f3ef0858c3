// One text, one workbook and one show, which LibreOffice saves in each format that it knows.
import { expect } from "vitest";
import { convert, withOffice } from "../support/office.js";
import { flatOdf, PNG, read, textOf } from "./samples.js";

const { test } = withOffice();

const text = (content) => `<text:p>${content}</text:p>`;
const cell = (content, more = "") => `<table:table-cell ${more}>${text(content)}</table:table-cell>`;
const row = (cells, more = "") => `<table:table-row ${more}>${cells.join("")}</table:table-row>`;
const item = (content, inner = "") =>
  `<text:list-item>${text(content)}${inner && `<text:list>${inner}</text:list>`}</text:list-item>`;
const style = (name, family, content, more = "") =>
  `<style:style style:name="${name}" style:family="${family}" ${more}>${content}</style:style>`;
const remark = (element) =>
  `<${element}><dc:creator>Bob</dc:creator><dc:date>2024-01-01T00:00:00</dc:date>${text("Sure?")}</${element}>`;
const picture = `<draw:frame text:anchor-type="as-char" svg:width="1cm" svg:height="1cm"><draw:image><office:binary-data>${PNG.toString("base64")}</office:binary-data></draw:image><svg:desc>A dot</svg:desc></draw:frame>`;
const COVERED = "<table:covered-table-cell/>";

const look = (name, property) => style(name, "text", `<style:text-properties ${property}/>`);
const note = (kind, content) =>
  `<text:note text:note-class="${kind}"><text:note-citation>1</text:note-citation><text:note-body>${text(content)}</text:note-body></text:note>`;
const change =
  "<office:change-info><dc:creator>Ann</dc:creator><dc:date>2024-01-01T00:00:00</dc:date></office:change-info>";
const LETTER = flatOdf(
  "text",
  `<office:styles>${style("Heading_20_1", "paragraph", "", 'style:display-name="Heading 1" style:default-outline-level="1"')}</office:styles>
  <office:automatic-styles>${look("B", 'fo:font-weight="bold"')}${look("H", 'text:display="none"')}${look("S", 'style:text-position="super 58%"')}
    <text:list-style style:name="N"><text:list-level-style-number text:level="1" style:num-format="1" style:num-suffix="."/>
    <text:list-level-style-number text:level="2" style:num-format="a" style:num-suffix=")"/></text:list-style><style:page-layout style:name="page"/>
  </office:automatic-styles>
  <office:master-styles><style:master-page style:name="Standard" style:page-layout-name="page"><style:header>${text("Draft")}</style:header>
    <style:footer>${text("Page <text:page-number>1</text:page-number>")}</style:footer></style:master-page></office:master-styles>`,
  [
    `<text:tracked-changes><text:changed-region text:id="d"><text:deletion>${change}${text("thirty")}</text:deletion></text:changed-region></text:tracked-changes>`,
    '<text:h text:style-name="Heading_20_1" text:outline-level="1">Terms</text:h>',
    text(
      `Pay in <text:change text:change-id="d"/>sixty <text:span text:style-name="B">days</text:span>.${note("footnote", "Working days.")} Café Привет ¤¯${remark("office:annotation")}`,
    ),
    text(
      `10<text:span text:style-name="S">6</text:span> <text:span text:style-name="H">unseen</text:span> <text:a xlink:href="https://example.com/a">link</text:a>${note("endnote", "The end.")}`,
    ),
    `<text:list text:style-name="N">${item("One", item("Inner"))}${item("Two")}</text:list>`,
    '<table:table><table:table-column table:number-columns-repeated="3"/>',
    row([cell("A"), cell("B"), cell("C")]),
    row([cell("tall", 'table:number-rows-spanned="2"'), cell("wide", 'table:number-columns-spanned="2"'), COVERED]),
    `${row([COVERED, cell("1"), cell("2")])}</table:table>`,
    text(picture),
    text(
      `Last<draw:frame text:anchor-type="paragraph" svg:width="4cm"><draw:text-box fo:min-height="1cm">${text("Boxed")}</draw:text-box></draw:frame>`,
    ),
  ].join(""),
);

const LETTER_TEXT = `[page header: Draft]

# Terms

Pay in sixty **days**.[^1] Café Привет ¤¯[comment by Bob: Sure?]

10<sup>6</sup> [hidden text not read] [link](https://example.com/a)[^2]

1. One
   - a) Inner
2. Two

| A | B | C |
| --- | --- | --- |
| tall | wide | [merged with left] |
| [merged with above] | 1 | 2 |

[picture not read: A dot]

Last

Boxed

[^1]: Working days.

[^2]: The end.
`;

test.each(["docx", "odt", "rtf"])(
  "a letter saved as .%s keeps all but its deleted text, and names the rest",
  async (format) => {
    const result = await read(`a.${format}`, await convert("a.fodt", LETTER, format));
    expect(result).toEqual({ text: LETTER_TEXT, omitted: ["1 hidden passage", "1 picture"], format });
  },
);

test("a letter saved as .doc does too, less the comment's author and the picture's description", async () => {
  const expected = LETTER_TEXT.replace("[page header: Draft]\n\n", "")
    .replace("Boxed", "Boxed\n\n[page header or footer: Draft]")
    .replace(" by Bob", "")
    .replace(": A dot", "");
  expect((await read("a.doc", await convert("a.fodt", LETTER, "doc"))).text).toBe(expected);
});

test("a Word file that is opened and saved again reads the same", async () => {
  const again = await convert("a.docx", await convert("a.fodt", LETTER, "docx"), "docx");
  expect((await read("a.docx", again)).text).toBe(LETTER_TEXT);
});

test("a letter printed to a PDF has its deleted text struck out, and its table", async () => {
  const printed = await textOf("a.pdf", await convert("a.fodt", LETTER, "pdf"));
  for (const part of ["Pay in ~~thirty~~sixty days.", "10<sup>6</sup>", "| A | B | C |", "Working days.", "Boxed"])
    expect(printed).toContain(part);
});

const number = (value, name) =>
  `<table:table-cell office:value-type="float" office:value="${value}" ${name ? `table:style-name="${name}"` : ""}/>`;
const LONG = Array.from({ length: 700 }, (_, index) => `Ряд ${index} of many`);
const BOOK = flatOdf(
  "spreadsheet",
  `<office:automatic-styles>
    <number:percentage-style style:name="p"><number:number number:decimal-places="1" number:min-decimal-places="1" number:min-integer-digits="1"/><number:text>%</number:text></number:percentage-style>
    <number:number-style style:name="z"><number:number number:decimal-places="0" number:min-integer-digits="5"/></number:number-style>
    <number:number-style style:name="c"><number:text>€</number:text><number:number number:decimal-places="2" number:min-decimal-places="2" number:min-integer-digits="1" number:grouping="true"/></number:number-style>
    <number:date-style style:name="d"><number:day number:style="long"/><number:text>.</number:text><number:month number:style="long"/><number:text>.</number:text><number:year number:style="long"/></number:date-style>
    ${["p", "z", "c", "d"].map((name) => style(name.toUpperCase(), "table-cell", "", `style:data-style-name="${name}"`)).join("")}
    ${style("struck", "table-cell", '<style:text-properties style:text-line-through-style="solid" style:text-line-through-type="single"/>')}
    ${style("gone", "table", '<style:table-properties table:display="false"/>')}
  </office:automatic-styles>`,
  `<table:table table:name="Sales"><table:table-column table:number-columns-repeated="5"/>
    ${row(["Share", "Zip", "Sum", "Day", "Account"].map((name) => cell(name)))}
    ${row([number(0.125, "P"), number(7, "Z"), number(1234.5, "C"), number(45356, "D"), number(123456789012345)])}
    ${row([cell("Both", 'table:number-columns-spanned="2"'), COVERED, '<table:table-cell table:formula="=1+2"/>', cell("Off", 'table:style-name="struck"')], 'table:visibility="collapse"')}
  </table:table>
  <table:table table:name="Old" table:style-name="gone"><table:table-column/>${LONG.map((one) => row([cell(one)])).join("")}</table:table>`,
);

test.each(["xlsx", "ods", "xls"])("a workbook saved as .%s reads as it is shown, every sheet of it", async (format) => {
  const [first, ...rest] = LONG.map((one) => `| ${one} |`);
  expect(await textOf(`a.${format}`, await convert("a.fods", BOOK, format))).toBe(`## Sales

| Share | Zip | Sum | Day | Account |
| --- | --- | --- | --- | --- |
| 12.5% | 00007 | €1,234.50 | 05.03.2024 | 123456789012345 |
| [hidden row] Both | [merged with left] | 3 | ~~Off~~ |  |

## Old [hidden sheet]

${[first, "| --- |", ...rest].join("\n")}`);
});

const frame = (kind, content, top) =>
  `<draw:frame presentation:class="${kind}" presentation:style-name="Default-${kind.replace("outline", "outline1")}" svg:x="1cm" svg:y="${top}cm" svg:width="20cm" svg:height="3cm"><draw:text-box>${content}</draw:text-box></draw:frame>`;
const bullet = (level) => `<text:list-level-style-bullet text:level="${level}" text:bullet-char="•"/>`;
const SHOW = flatOdf(
  "presentation",
  `<office:automatic-styles>${style("gone", "drawing-page", '<style:drawing-page-properties presentation:visibility="hidden"/>')}
    <text:list-style style:name="U">${bullet(1)}${bullet(2)}</text:list-style></office:automatic-styles>`,
  `<draw:page>${frame("title", text("Results"), 1)}${frame("outline", `<text:list text:style-name="U">${item("Sales", item("North"))}</text:list>`, 5)}${picture}
    <presentation:notes>${frame("notes", text("Speak slowly."), 1)}</presentation:notes>${remark("ooo:annotation")}</draw:page>
  <draw:page draw:style-name="gone"><draw:frame svg:width="20cm" svg:height="4cm"><table:table><table:table-column table:number-columns-repeated="2"/>
    ${row([cell("Region"), cell("Sum")])}${row([cell("North"), cell("12")])}</table:table></draw:frame></draw:page>`,
);

test.each(["pptx", "odp"])(
  "a show saved as .%s keeps its lists, tables, comments and speaker notes",
  async (format) => {
    expect((await textOf(`a.${format}`, await convert("a.fodp", SHOW, format))).split("\n\n")).toEqual([
      "## Slide 1: Results",
      "- Sales\n  - North",
      "[picture not read: A dot]",
      "[comment by Bob: Sure?]",
      "### Speaker notes",
      "Speak slowly.",
      "## Slide 2 [hidden slide]",
      "| Region | Sum |\n| --- | --- |\n| North | 12 |",
    ]);
  },
);

test("a show saved as .ppt keeps its text and notes, and names what it loses", async () => {
  const { text, omitted } = await read("a.ppt", await convert("a.fodp", SHOW, "ppt"));
  expect(text).toMatch(
    /Results.*- North.*Speaker notes\s+Speak slowly.*12.*slide 1: .*Bob: Sure\?.*slide 2: \[hidden slide\]/s,
  );
  expect(omitted).toEqual(["1 picture", "the rows and columns of a table on slide 2"]);
});
