import { createServer } from "node:http";
import { join } from "node:path";
import { DOMParser, onErrorStopParsing } from "@xmldom/xmldom";
import * as Word from "docx";
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import { fromMarkdown } from "stepwell/documents";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { tempDir } from "../support/files.js";
import { convert, pdfText, withOffice } from "../support/office.js";

const office = withOffice();

const BRIEF = `# Weekly brief

Revenue rose **12%** to *€1.2m*.[^1] See the [dashboard](https://example.com/a?b=1&c=2), the [risks](#risks) and \`run.id\`.

| Region | Revenue |
| --- | --- |
| North<br>East | 1,200.50 |

1. First
   - inner
2. Second

Between.

1. Again

Then.

5. Fifth

> Quoted.

\`\`\`
if (a) {
  b();
}
\`\`\`

## Risks

Kind regards,
Anna

[^1]: From the [ledger](https://example.com/ledger).
`;

const partsOf = (bytes) =>
  Object.fromEntries(Object.entries(unzipSync(bytes)).map(([path, part]) => [path, strFromU8(part)]));
const html = async (text) => strFromU8(await fromMarkdown(text, { format: "html" })).split("<body>")[1];
const asPdf = async (text, format, template) => {
  const bytes = await fromMarkdown(text, { format, template });
  return format === "pdf" ? bytes : convert(`file.${format}`, bytes, "pdf");
};
const tableOf = (columns, rows, cell) =>
  Array.from({ length: rows + 2 }, (_, row) =>
    Array.from({ length: columns }, (_, column) => `| ${[`H${column}`, "-"][row] ?? cell(column, row - 2)} `).join(""),
  ).join("|\n");

/** Every part is XML that parses, and every pointer from one part to another leads somewhere. */
function expectSound(bytes) {
  const parts = partsOf(bytes);
  for (const [path, xml] of Object.entries(parts).filter(([name]) => /\.(xml|rels)$/.test(name))) {
    new DOMParser({ onError: onErrorStopParsing }).parseFromString(xml, "text/xml");
    expect(xml).not.toMatch(/[^\P{Cc}\t\n\r]|\uFFFF/u);
    const relations = parts[path.replace(/[^/]+$/, "_rels/$&.rels")];
    for (const [, id] of xml.matchAll(/ r:(?:id|embed)="([^"]+)"/g)) expect(relations).toContain(`Id="${id}"`);
    for (const [, id] of xml.matchAll(/<w:(?:p|r|tbl)Style w:val="([^"]+)"/g))
      expect(parts["word/styles.xml"]).toContain(`w:styleId="${id}"`);
  }
}

describe("a Word file", () => {
  office.test("opens in LibreOffice with real headings, lists, a header row, a footnote and links", async () => {
    const bytes = await fromMarkdown(BRIEF, { format: "docx" });
    expectSound(bytes);
    const opened = String(await convert("brief.docx", bytes, "fodt"));
    expect(opened).toMatch(/<text:h [^>]*outline-level="1"[^>]*>(<[^>]+>)*Weekly brief/);
    expect(opened).toMatch(/<table:table-header-rows>.*Region.*<\/table:table-header-rows>.*North/s);
    expect(opened).toMatch(/note-class="footnote">.*xlink:href="https:\/\/example.com\/ledger".*<\/text:note>/s);
    expect(opened).toContain('xlink:href="https://example.com/a?b=1&amp;c=2"');
    expect(opened).toMatch(/xlink:href="#(\w+)".*<text:bookmark-start text:name="\1"\/>Risks/s);
    expect(opened).toMatch(/text:style-name="Quote">Quoted/);
    const page = await pdfText(await convert("brief.docx", bytes, "pdf"));
    expect(page).toMatch(/1\. +First\s+◦ +inner\s+2\. +Second\s+Between.\s+1\. +Again\s+Then.\s+5\. +Fifth/);
    expect(page).toMatch(/Kind regards,\nAnna/);
  });

  test("marks right-to-left text as such, and leaves the Latin words in it alone", async () => {
    const xml = partsOf(await fromMarkdown("שלום עולם Stepwell", { format: "docx" }))["word/document.xml"];
    expect(xml).toMatch(/<w:bidi\/>.*<w:rtl\/><\/w:rPr><w:t[^>]*>שלום עולם<\/w:t><\/w:r><w:r><w:t[^>]*> Stepwell/);
  });

  test("keeps text that looks like the library's own placeholders", async () => {
    const text = '{list0-0} {default-bullet-numbering-0} r:id="rId123456789012345678901" $& <w:tblBorders>';
    const xml = partsOf(await fromMarkdown(`1. \`${text}\``, { format: "docx" }))["word/document.xml"];
    expect(new DOMParser().parseFromString(xml, "text/xml").documentElement.textContent).toBe(text);
  });
});

describe("a template", () => {
  const PIXEL = Buffer.from("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==", "base64");
  const says = (text) => new Word.Paragraph(text);

  /** As a German Word saves it: the style "heading 1" has another id. Its headings are numbered. */
  async function letterhead() {
    const logo = new Word.ImageRun({ type: "gif", data: PIXEL, transformation: { width: 9, height: 9 } });
    const header = new Word.Header({ children: [says("Harbour Mills Ltd"), new Word.Paragraph({ children: [logo] })] });
    const document = new Word.Document({
      title: "Secret title",
      styles: { default: { heading1: { run: { color: "AA0011" } } } },
      numbering: { config: [{ reference: "parts", levels: [{ level: 0, format: "upperRoman", text: "Part %1" }] }] },
      footnotes: { 1: { children: [says("Secret note")] } },
      comments: { children: [{ id: 0, children: [says("Secret comment")] }] },
      sections: [
        {
          headers: { default: header },
          children: [new Word.Paragraph({ numbering: { reference: "parts", level: 0 } })],
        },
        {
          properties: { page: { size: { width: 8400, height: 11900 } } },
          footers: { default: new Word.Footer({ children: [says("Registered in Leith")] }) },
          children: [says("Secret text")],
        },
      ],
    });
    const parts = unzipSync(await Word.Packer.toBuffer(document));
    const [numbering] = /<w:numPr>.*?<\/w:numPr>/.exec(strFromU8(parts["word/document.xml"]));
    const styles = strFromU8(parts["word/styles.xml"])
      .replace(/"Heading1".*?<w:qFormat\/>/, `$&<w:pPr>${numbering}</w:pPr>`)
      .replace('"Heading1"', '"berschrift1"');
    return zipSync({ ...parts, "word/styles.xml": strToU8(styles) });
  }

  office.test("gives its styles, page, header and footer, and none of its text", async () => {
    const template = await letterhead();
    const bytes = await fromMarkdown(BRIEF, { format: "docx", template });
    expectSound(bytes);
    const parts = partsOf(bytes);
    expect(Object.values(parts).join()).not.toContain("Secret");
    expect(parts["word/document.xml"]).toContain('<w:pStyle w:val="berschrift1"/>');
    expect(parts["word/styles.xml"]).toContain("AA0011");
    expect(Object.keys(parts).filter((path) => path.endsWith(".gif"))).toHaveLength(1);
    const pdf = await convert("brief.docx", bytes, "pdf");
    expect(await pdfText(pdf)).toMatch(/Harbour Mills Ltd.*Part I\s*Weekly brief.*1\. +First.*Registered in Leith/s);
    expect(await pdfText(pdf, "-bbox")).toMatch(/<page width="4(19|20)\./);
    expect(await fromMarkdown(BRIEF, { format: "docx", template })).toEqual(bytes);
  });

  test("that is no Word file, is damaged, or unpacks without end, is refused with the cause", async () => {
    const sound = await letterhead();
    const refused = {
      "no .docx or .dotx file": strToU8("plain text"),
      "another kind of file": await fromMarkdown("a,b\n1,2", { format: "xlsx" }),
      "invalid zip": sound.subarray(0, 900),
      "more than 100 MB": zipSync({ big: new Uint8Array(101 * 2 ** 20) }, { level: 1 }),
    };
    for (const [cause, template] of Object.entries(refused))
      await expect(fromMarkdown("Text", { format: "docx", template })).rejects.toMatchObject({
        code: "bad_template",
        message: expect.stringContaining(cause),
      });
    await expect(fromMarkdown("Text", { format: "pdf", template: sound })).rejects.toThrow("cannot be used for .pdf");
  });
});

describe("a PDF", () => {
  office.test("has the text, with Latin, Greek and Cyrillic letters and the usual symbols", async () => {
    const signs = "Łódź Việt Ελλάδα Україна → ⇒ ✓ ✗ ✅ ❌ 🚀 ≥ ≈ ★ № € ½ ☐";
    const text = await pdfText(await asPdf(`${BRIEF}\n\n${signs}\n\n***${signs}***\n\n\`${signs}\` ⚠️ e\u0301`, "pdf"));
    expect(text).toMatch(/Weekly brief.*Revenue rose 12% to €1.2m.*5\. +Fifth.*1\. +From the ledger/s);
    expect(text.replace(/\s/g, "").split(signs.replaceAll(" ", ""))).toHaveLength(4);
    expect(text).toMatch(/⚠\s*é/);
  });

  test.each([
    [
      "# Title\n\nOne\ntwo 東京",
      /^brief.pdf cannot be written. Line 4 has "東" \(U\+6771\), which the PDF's fonts lack.*\.docx/,
    ],
    ["| a |\n| - |\n| नमस्ते |", /Line 3 has "न" \(U\+0928\)/],
    ["Hello שלום", /Line 1 has "ש" \(U\+05E9\), which is written from right to left.*\.docx/],
    ["```\nمرحبا\n```", /Line 2 has "م".*right to left/],
  ])("is refused for a character that it would not show rightly: %j", async (text, message) => {
    await expect(fromMarkdown(text, { format: "pdf", name: "brief.pdf" })).rejects.toMatchObject({
      code: "unwritable_text",
      message: expect.stringMatching(message),
      details: { feedback: expect.stringMatching(/^Line \d/) },
    });
  });

  test("takes any heading, also an empty one or one named like a field of every object", async () => {
    const pdf = await fromMarkdown("#\n# constructor\n# Größe\n[a](#constructor) [b](#gr%C3%B6%C3%9Fe)", {
      format: "pdf",
    });
    expect(
      Buffer.from(pdf)
        .toString("latin1")
        .match(/\/S \/GoTo/g),
    ).toHaveLength(2);
  });

  office.test("has no heading at the foot of a page", async () => {
    const text = Array.from({ length: 60 }, (_, index) => `## Part\n\n${"Some words. ".repeat(3 + index)}`).join(
      "\n\n",
    );
    const pages = (await pdfText(await asPdf(text, "pdf"))).split("\f");
    expect(pages.length).toBeGreaterThan(5);
    for (const page of pages) expect(page).not.toMatch(/Part\s+\d+ \/ \d+/);
  });
});

describe.each(["docx", "pdf"])("a page of a .%s file", (format) => {
  office.test("holds all of a wide table, a tall row, a long word and a deep list within its margins", async () => {
    const text = [
      tableOf(70, 2, (column, row) => `c${column}r${row}`),
      tableOf(2, 1, (column) => (column ? `${"word ".repeat(1500)}last` : "W".repeat(150))),
      `${"i".repeat(150)}${"W".repeat(300)}`,
      `\`\`\`\n${"W".repeat(300)}\n\`\`\``,
      Array.from({ length: 15 }, (_, depth) => `${"  ".repeat(depth)}- depth${depth}`).join("\n"),
    ].join("\n\n");
    const found = await pdfText(await asPdf(text, format), "-bbox");
    const width = Number(/<page width="([\d.]+)/.exec(found)[1]);
    const words = [...found.matchAll(/xMax="([\d.]+)"[^>]*>([^<]+)/g)];
    expect(words.filter(([, right]) => Number(right) > width - 62).map(([, , word]) => word)).toEqual([]);
    const all = words.map(([, , word]) => word);
    expect(all).toEqual(expect.arrayContaining([...text.match(/c\d+r\d|depth\d+/g), "last"]));
    expect(all.filter((word) => word === "word")).toHaveLength(1500);
    expect(all.join("").match(/W/g)).toHaveLength(750);
  });
});

describe("every kind of document", () => {
  const formats = ["docx", "pdf", "html"];

  office.test.each(formats)("shows HTML, scripts and pictures as text, and fetches nothing: %s", async (format) => {
    let requests = 0;
    const server = createServer((_, response) => response.end(String(++requests)));
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
    onTestFinished(() => server.close());
    const url = `http://127.0.0.1:${server.address().port}/a.png`;
    const local = join(tempDir({ "a.png": "PRIVATE" }), "a.png");
    const text = `<script>alert(1)</script>\n\n[run](JavaScript:go()) <img src="${url}">\n\n![chart](${url}) ![mine](${local})`;
    const bytes = await fromMarkdown(text, { format });
    const raw = format === "docx" ? Object.values(partsOf(bytes)).join() : Buffer.from(bytes).toString("latin1");
    expect(raw).not.toMatch(/<script|<img|(href="|Target="|URI \()javascript|PRIVATE/i);
    const shown = await pdfText(format === "pdf" ? bytes : await convert(`a.${format}`, bytes, "pdf"));
    expect(shown).toMatch(
      /<script>alert\(1\)<\/script>.*run \(JavaScript:go\(\)\).*\[Picture: chart\].*Picture: mine/s,
    );
    expect(requests).toBe(0);
  });

  office.test.each(["docx", "pdf"])("is not damaged by control characters: %s", async (format) => {
    const text = "# a\u0001b\n\nc\u0000d\u001Be\uFFFFf\uD800g&#12;h\vi\r\n\n[j](<https://example.com/\u0002>)";
    if (format === "docx") expectSound(await fromMarkdown(text, { format }));
    expect(await pdfText(await asPdf(text, format))).toMatch(/a.b\s+c.d.e.f.g\s+h\s+i\s+j/);
  });

  test.each([...formats, "xlsx"])("has the same bytes on another day and in another time zone: %s", async (format) => {
    const first = await fromMarkdown(BRIEF, { format });
    vi.useFakeTimers({ toFake: ["Date"], now: new Date("2040-06-01") });
    vi.stubEnv("TZ", "Pacific/Auckland");
    onTestFinished(() => void vi.useRealTimers().unstubAllEnvs());
    expect(Buffer.compare(await fromMarkdown(BRIEF, { format, name: "other" }), first)).toBe(0);
  });

  test.each([
    ["| a |\n| - |\n| b | extra |", /extra/],
    ["Text.\n\n[^lost]: An unused note.", /An unused note/],
    ["[Anna]: agreed", /\[Anna\]: agreed/],
    ["From ~5 to ~10, or 2*3*4", /From ~5 to ~10, or 2\*3\*4/],
    ["See [the notes](notes.md).", /the notes \(notes\.md\)/],
    ["A[^1]\n\n[^1]: B[^2]\n[^2]: Inner", /Inner/],
    ["```markdown\n# Title\n```", /<h1[^>]*>Title/],
    ["---\nowner: Anna\n---\n# Title", /<code>owner: Anna/],
    [`${"A line that an editor wrapped ".repeat(3)}in the\nmiddle.`, /in the middle/],
    ["m<sup>2</sup>, H<sub>2</sub>O, <sup x>3</sup>", /m<sup>2<\/sup>, H<sub>2<\/sub>O, &lt;sup x&gt;3/],
    ["12 High Street\nLeith", /Street<br>Leith/],
  ])("keeps what the writer meant by %j", async (text, expected) => {
    expect(await html(text)).toMatch(expected);
  });

  test.each([
    [" \n", "The text is empty"],
    [`${"> ".repeat(5000)}a`, "Line 1 has lists, quotations or emphasis nested too deeply"],
    ["a".repeat(1_000_001), "over 1,000,000 characters"],
    [tableOf(10, 5001, () => "a"), "over 50,000 cells"],
  ])("is refused for a text past the limits, case %#", async (text, message) => {
    await expect(fromMarkdown(text, { format: "docx" })).rejects.toThrow(message);
  });

  test("needs a format that can be written", async () => {
    await expect(fromMarkdown("a", { format: "pptx" })).rejects.toThrow("one of docx, xlsx, csv, pdf, html");
  });
});
