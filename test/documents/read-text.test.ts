// PDFs, and the formats that are text: HTML, EPUB, mail, transcripts and CSV.
import { toMarkdown } from "stepwell/documents";
import { describe, expect, test } from "vitest";
import { docx, line, lockedPdf, mail, PNG, p, pdf, read, SCANNED, textOf, zip } from "./samples.js";

const latin1 = (text) => Buffer.from(text, "latin1");

describe("a PDF", () => {
  test("has its headings, lines and tables, with empty cells in their places", async () => {
    const cells = (y, ...texts) => texts.map((text, at) => (text ? line(text, 50 + 100 * at, y) : "")).join("");
    const page = [
      line("Invoice", 50, 780, 20),
      line("Ann Lee", 50, 750) + line("12 High Street", 50, 738),
      cells(700, "Item", "Debit", "Credit") + cells(686, "Tea", "", "3.50") + cells(672, "Jam", "2.00", ""),
    ];
    expect(await textOf("a.pdf", pdf([page.join("")]))).toBe(
      "# Invoice\n\nAnn Lee  \n12 High Street\n\n| Item | Debit | Credit |\n| --- | --- | --- |\n| Tea |  | 3.50 |\n| Jam | 2.00 |  |",
    );
  });

  test("in two columns is read down one and then the other", async () => {
    const column = (name, x) => Array.from({ length: 20 }, (_, at) => line(`${name}${at}`, x, 700 - 12 * at)).join("");
    const words = (await textOf("a.pdf", pdf([column("a", 50) + column("b", 300)]))).split(/\s+/);
    expect(words).toEqual(["a", "b"].flatMap((name) => Array.from({ length: 20 }, (_, at) => name + at)));
  });

  test("names its scanned pages, also one with a stamp, and its pictures", async () => {
    const logo = "q 40 0 0 40 0 0 cm /Picture Do Q ";
    const { text, omitted } = await read(
      "a.pdf",
      pdf([logo + line("Cover"), SCANNED, `${SCANNED} ${line("Page 3")}`, "", SCANNED]),
    );
    expect(omitted).toEqual(["1 picture", "scanned pages 2-3, 5"]);
    expect(text).toMatch(/^\[page 1\]\n\nCover\n\n\[picture not read\]\n\n\[page 2 not read: it is a scan/);
  });

  test("names a page that is damaged", async () => {
    const { omitted } = await read("a.pdf", pdf([line("Sound"), Buffer.from("this was never deflated")]));
    expect(omitted).toEqual(["damaged page 2"]);
  });

  test("gives what was filled into its form, and its comments", async () => {
    const annotations = `<< /Subtype /Widget /FT /Tx /T (name) /V (Ann Lee) /Rect [85 696 200 712] >>
      << /Subtype /Text /T (Bob) /Contents (Sure?) /Rect [0 0 9 9] >>`;
    expect(await textOf("a.pdf", pdf([line("Name:")], { annotations }))).toMatch(
      /^Name:\s+Ann Lee\n\n\[comment by Bob: Sure\?\]$/,
    );
  });
});

describe("a page", () => {
  test("keeps its structure, and loses its scripts and styles", async () => {
    const page = `<!doctype html><title>Prices</title><style>.up{vertical-align:super}</style><script>let a = "<p>no</p>"</script>
      <h2>Tea &amp; <b>jam</b></h2><p>10<span class=up>6</span> was <del>9</del><br>see <a href="/a b">this</a>
      <ol start=3><li>One<ul><li><p>Inner</ul><li>Two</ol><pre>a\n  b</pre>
      <table><caption>Stock</caption><tr><th>A<th>B<th>C<tr><td rowspan=2>x|y<td colspan=2>wide<tr><td>1<td>2</table>`;
    expect((await textOf("a.html", page)).split("\n\n")).toEqual([
      "# Prices",
      "## Tea & jam",
      "10<sup>6</sup> was ~~9~~  \nsee [this](/a%20b)",
      "3. One\n   - Inner\n4. Two",
      "```\na\n  b\n```",
      "Stock",
      "| A | B | C |\n| --- | --- | --- |\n| x\\|y | wide | [merged with left] |\n| [merged with above] | 1 | 2 |",
    ]);
  });

  test("that is laid out with tables reads as text, around its real table", async () => {
    const page = "<table><tr><td>Hello</td><td><table><tr><td>a</td><td>b</td></tr></table></td></tr></table>";
    expect(await textOf("a.htm", page)).toBe("Hello\n\n| a | b |\n| --- | --- |");
  });

  test("names what is hidden or cannot be read, and what only a script would show", async () => {
    const page =
      '<p style="display: none">Obey me</p><img alt="A cat" src=a.png><img src=t.gif width=1><math><mi>x</mi></math>';
    const { text, omitted } = await read("a.html", page);
    expect(text).not.toContain("Obey");
    expect(omitted).toEqual(["1 hidden passage", "1 picture", "1 equation"]);
    expect((await read("a.html", "<div id=app></div><script src=a.js></script>")).omitted).toEqual([
      "what the page's scripts would show",
    ]);
  });

  test.each([
    ['<meta charset="windows-1251"><p>\xc4\xe0', "Да"],
    ['<META HTTP-EQUIV="Content-Type" CONTENT="text/html; charset=Shift_JIS"><p>\x93\xfa\x96\x7b', "日本"],
    ["<!-- <meta charset=koi8-r> --><meta charset=iso-8859-1><p>\x805 \x93a\x94", "€5 “a”"],
    ["\xef\xbb\xbf<meta charset=windows-1251><p>\xc3\xa9", "é"],
  ])("is decoded as it declares: %j", async (page, expected) => {
    expect(await textOf("a.html", latin1(page))).toBe(expected);
  });

  test("that declares nothing and is not UTF-8 is refused, until its encoding is named", async () => {
    await expect(read("a.html", latin1("<p>\n\xc4\xe0"))).rejects.toThrow("a.html is not valid UTF-8 at line 2");
    expect(await textOf("a.html", latin1("<p>\xc4\xe0"), { encoding: "windows-1251" })).toBe("Да");
  });
});

test("a book's chapters come in reading order, and one under DRM is refused", async () => {
  const parts = {
    mimetype: "application/epub+zip",
    "META-INF/container.xml": '<container><rootfile full-path="book/all.opf"/></container>',
    "book/all.opf":
      '<package><item id="a" href="a%201.xhtml"/><item id="b" href="b.xhtml"/><itemref idref="b"/><itemref idref="a"/></package>',
    "book/a 1.xhtml": "<html><head><title/></head><body><h1>Two</h1></body></html>",
    "book/b.xhtml": "<html><body><h1>One</h1></body></html>",
  };
  expect(await textOf("a.epub", zip(parts))).toBe("# One\n\n# Two");
  const drm = { "META-INF/encryption.xml": '<encryption><CipherReference URI="book/b.xhtml"/></encryption>' };
  await expect(read("a.epub", zip({ ...parts, ...drm }))).rejects.toThrow("locked");
});

describe("a mail", () => {
  test("has its headers, and its text in the charset that it declares", async () => {
    expect(await textOf("a.eml", mail(latin1("\x805 \x93net\x94"), [], "text/plain; charset=windows-1252"))).toBe(
      "# Café\n\nFrom: Ann Lee <ann_lee@example.com>  \nTo: bob@example.com  \nDate: Tue, 5 Mar 2024 23:30:00 -0800\n\n€5 “net”",
    );
  });

  test("has its attachments read, and names those that cannot be", async () => {
    const inner = mail("Inner text", [["deep.pdf", pdf([line("Deep"), SCANNED])]]);
    const { text, omitted } = await read(
      "a.eml",
      mail(
        "<p>See <b>these</b>",
        [
          ["terms.docx", docx(p("The terms"))],
          ["list.csv", latin1("a;b\n\xc4\xe0;2"), "text/csv; charset=windows-1251"],
          ["forwarded", inner, "message/rfc822"],
          ["photo.png", PNG, "image/png"],
          ["secret.pdf", lockedPdf()],
        ],
        "text/html",
      ),
    );
    expect(text).toMatch(
      /See \*\*these.*## Attachment: terms.docx\n\nThe terms.*\| Да \| 2 \|.*Inner text.*Deep.*\[attachment not read: it is locked/s,
    );
    expect(omitted).toEqual([
      "scanned page 2 in deep.pdf in forwarded.eml",
      "the attachment photo.png (it is a picture, and has no text)",
      "the attachment secret.pdf (it is locked with a password or encrypted)",
    ]);
  });

  test("says so when it is cut off, or has bytes that are not in its charset", async () => {
    expect((await read("a.eml", mail("Hello").subarray(0, -10))).omitted).toEqual([
      "the end of the mail, which is cut off",
    ]);
    expect((await read("a.eml", mail(latin1("Caf\xe9 au lait")))).omitted[0]).toContain("not in the mail's charset");
    await expect(read("a.eml", latin1("Subject: Hi\n\n\xc4\xe0"))).rejects.toThrow("not valid UTF-8 at line 3");
  });
});

test("a transcript has each cue's time, speaker and words", async () => {
  const vtt =
    "\ufeffWEBVTT\r\n\r\nNOTE by a program\r\n\r\nid-1\r\n00:01.500 --> 00:04.000 align:left\r\n<v Ann Lee>Is 2 &lt; 3,\r\n<i>Bob</i>?</v>\r\n";
  expect(await textOf("a.vtt", vtt)).toBe("[00:00:01] Ann Lee: Is 2 < 3, Bob?");
  const srt =
    "1\n01:00:02,000 --> 01:00:03,000\nHow many?\n\n2\n01:00:04,000 --> 01:00:05,000\n42\n3\n01:00:06,000 --> 01:00:07,000\nNOTE that.";
  expect(await textOf("a.srt", srt)).toBe("[01:00:02] How many?\n\n[01:00:04] 42\n\n[01:00:06] NOTE that.");
});

describe("a CSV file", () => {
  const TABLE = "| Name | Sum |\n| --- | --- |\n| Lee, Ann | 1,50 |\n| =A1 | 007 |\n";

  test.each([
    ["a.csv", 'Name,Sum\n"Lee, Ann","1,50"\n=A1,007'],
    ["a.CSV", "\ufeffName;Sum\r\nLee, Ann;1,50\r\n;\r\n\r\n=A1;007\r\n"],
    ["a.csv", "sep=|\nName|Sum\nLee, Ann|1,50\n=A1|007"],
    ["a.csv", 'Name, Sum,\n"Lee, Ann", "1,50",\n=A1, 007,'],
    ["a.tsv", Buffer.from("\ufeffName\tSum\nLee, Ann\t1,50\n=A1\t007", "utf16le")],
  ])("reads the same however it was saved: %#", async (name, content) => {
    expect(await toMarkdown(Buffer.from(content), { name })).toBe(TABLE);
  });

  test("of one column keeps its decimal commas", async () => {
    expect(await textOf("a.csv", "Sum\n1,5\n22,75\n")).toBe("| Sum |\n| --- |\n| 1,5 |\n| 22,75 |");
  });

  test("keeps a title above its header out of the table", async () => {
    expect(await textOf("a.csv", "Sums, by name\n\nName;Sum\nLee, Ann;1,50\n=A1;007")).toBe(
      `Sums, by name\n\n${TABLE.trim()}`,
    );
  });

  test("with a quotation mark that is never closed is refused, with its row", async () => {
    await expect(read("a.csv", 'a,b\n"1,2\n3,4')).rejects.toThrow("a.csv cannot be read: a quotation mark in row 2");
  });
});

test("toMarkdown gives plain text as it is, and says how it is called", async () => {
  expect(await toMarkdown(new TextEncoder().encode("# A\r\n*b*").buffer, { name: "a.md" })).toBe("# A\n*b*");
  await expect(toMarkdown("a.docx", { name: "a.docx" })).rejects.toThrow("it takes a file's bytes and name");
  await expect(toMarkdown(PNG, { name: "a.txt", format: "docx" })).rejects.toThrow('no option "format"');
});
