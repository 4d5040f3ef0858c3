// Files that cannot be read, files that would cost too much, and files that link to a server.
import { createServer } from "node:http";
import { pathToFileURL } from "node:url";
import { constants, deflateRawSync } from "node:zlib";
import CFB from "cfb";
import { expect, onTestFinished, test } from "vitest";
import { tempDir } from "../support/files.js";
import { ROOT, startNode } from "../support/processes.js";
import {
  cell,
  docx,
  line,
  lockedPdf,
  mail,
  odf,
  PNG,
  p,
  pdf,
  read,
  row,
  run,
  SCANNED,
  textOf,
  xlsx,
  zip,
} from "./samples.js";

function lockedOffice() {
  const file = CFB.utils.cfb_new();
  CFB.utils.cfb_add(file, "EncryptedPackage", Buffer.alloc(5000, 1));
  return CFB.write(file, { type: "buffer" });
}

/** Changes a field of a part's entry in the zip's directory. */
function withField(file, part, offset, value) {
  file.writeUInt32LE(value, file.lastIndexOf(part) - 46 + offset);
  return file;
}
const [CHECKSUM, SIZE] = [16, 24];

test.each([
  ["a.pdf", () => pdf([SCANNED, SCANNED]), "it is a scan"],
  ["a.pdf", lockedPdf, "it is locked with a password"],
  ["a.docx", lockedOffice, "it is locked with a password"],
  [
    "a.odt",
    () =>
      zip({
        mimetype: "application/vnd.oasis.opendocument.text",
        "META-INF/manifest.xml": "<m><encryption-data/></m>",
      }),
    "it is locked",
  ],
  [
    "a.eml",
    () => "Subject: Hi\nContent-Type: application/pkcs7-mime\n\nAAAA",
    "it is locked with a password or encrypted",
  ],
  ["a.pdf", () => pdf([line("Hello")]).subarray(0, 600), "it is damaged (its end is missing)"],
  ["a.docx", () => docx(p("Hello")).subarray(0, 300), "it is damaged (its end is missing)"],
  [
    "a.docx",
    () => withField(docx(p("Hello")), "word/document.xml", CHECKSUM, 1),
    "it is damaged (its part word/document.xml fails its checksum)",
  ],
  [
    "a.odt",
    () => zip({ mimetype: "application/vnd.oasis.opendocument.text", "content.xml": "<a><b>Cut" }),
    "it is damaged (a part of it is cut short)",
  ],
  ["a.doc", () => lockedOffice().subarray(0, 600), "it is damaged (its structure is broken)"],
  ["a.rtf", () => "{\\rtf1 Cut", "it is damaged (its end is missing)"],
  ["a.xlsx", () => "", "it is empty"],
  ["a.docx", () => "Only text", "it is plain text, and not a Word file as its name says. Rename it to .txt."],
  ["a.xls", () => "<html><table>", "it is an HTML page, and not an Excel 97-2003 workbook"],
  ["a.docx", () => pdf([line("Hello")]), "it is a PDF, and not a Word file"],
  ["a.csv", () => xlsx(""), "it is an Excel workbook, and not a CSV file as its name says. Rename it to .xlsx."],
  ["a.pdf", () => PNG, "it is a picture, and not a PDF"],
  ["a.pptx", () => zip({ "a.txt": "a" }), "it is a zip archive, and not a PowerPoint file"],
  ["a.eml", () => "Dear Ann,\n\nHello", "it has no mail headers"],
  ["a.srt", () => "Hello", "it has no cue with a time"],
])("%s is refused with its name and the cause: %#", async (name, make, cause) => {
  const message = expect.stringContaining(`${name} cannot be read: ${cause}`);
  await expect(read(name, make())).rejects.toMatchObject({ code: "unreadable_file", retryable: false, message });
});

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index + 1));
const lettersOf = (column) =>
  column > 0 ? lettersOf(Math.floor((column - 1) / 26)) + String.fromCharCode(65 + ((column - 1) % 26)) : "";

/** A deflated stream of that many megabytes of spaces. */
function spaces(megabytes) {
  const block = deflateRawSync(Buffer.alloc(1e6, " "), { finishFlush: constants.Z_FULL_FLUSH });
  return Buffer.concat([Buffer.from([0x78, 0x9c]), ...many(megabytes, () => block), Buffer.from([3, 0, 0, 0, 0, 0])]);
}

/** It passes for a picture, so only the limit on memory stops it. */
function disguisedBomb() {
  return Buffer.from(
    pdf([spaces(4000)])
      .toString("latin1")
      .replace("6 0 obj\n<<", "$& /Subtype /Image"),
    "latin1",
  );
}

const REPEATED =
  '<table:table-row table:number-rows-repeated="1048576"><table:table-cell table:number-columns-repeated="16384"><text:p>x</text:p></table:table-cell></table:table-row>';

test.each([
  ["unpackedBytes", "a.docx", () => withField(docx(p("Hello")), "word/document.xml", SIZE, 4e9)],
  [
    "cells",
    "a.xlsx",
    () => xlsx(`<sheetData>${many(2000, (at) => row(at, cell(lettersOf(at) + at, "x"))).join("")}</sheetData>`),
  ],
  [
    "cells",
    "a.xlsx",
    () => xlsx(`<sheetData>${`<row>${"<c><v>1</v></c>".repeat(100)}</row>`.repeat(20_100)}</sheetData>`),
  ],
  ["cells", "a.ods", () => odf("spreadsheet", `<table:table>${REPEATED}</table:table>`)],
  ["cells", "a.odt", () => odf("text", `<table:table>${REPEATED}</table:table>`)],
  [
    "cells",
    "a.docx",
    () => docx('<w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val="2000000000"/></w:tcPr></w:tc></w:tr></w:tbl>'),
  ],
  ["cells", "a.html", () => `<table>${"<tr><td colspan=1000 rowspan=9999>a<td>b".repeat(3000)}`],
  ["characters", "a.odt", () => odf("text", '<text:p><text:s text:c="2000000000"/></text:p>')],
  ["depth", "a.docx", () => docx("<w:sdt>".repeat(100_000))],
  ["depth", "a.html", () => "<div>".repeat(100_000)],
  ["depth", "a.rtf", () => `{\\rtf1 ${"{".repeat(100_000)}`],
  ["mailDepth", "a.eml", () => `${"Subject: Again\nContent-Type: message/rfc822\n\n".repeat(50)}Subject: End\n\nHello`],
  [
    "unpackedBytes",
    "a.eml",
    () =>
      mail(
        "Hello",
        many(3, (at) => [`${at}.docx`, withField(docx(p("a"), { unused: "" }), "word/unused.xml", SIZE, 1e8)]),
      ),
  ],
  ["pages", "a.pdf", () => pdf(many(2001, () => ""))],
  ["unpackedBytes", "a.pdf", () => pdf([spaces(4000)])],
  ["memoryBytes", "a.pdf", disguisedBomb],
  ["fileBytes", "a.pdf", () => Buffer.alloc(100_000_001)],
])(
  "a file past the limit on %s is refused, and the next is read: %s",
  async (limit, name, make) => {
    const message = expect.stringMatching(new RegExp(`^${name} cannot be read: .* past the limit`));
    await expect(read(name, make())).rejects.toMatchObject({ message, details: { limit } });
    expect(await textOf("b.docx", docx(p("Hello")))).toBe("Hello");
  },
  150_000,
);

test("a part that unpacks to more than its stated size is refused", async () => {
  const file = withField(docx(p("a".repeat(20_000_000))), "word/document.xml", SIZE, 1000);
  await expect(read("a.docx", file)).rejects.toThrow("a part unpacks to more than its stated size");
});

test("nothing that a document links to is fetched, and no entity is expanded", async () => {
  const requests = [];
  const server = createServer((request, response) => response.end(String(requests.push(request.url))));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => new Promise((resolve) => server.close(resolve).closeAllConnections()));
  const url = `http://127.0.0.1:${server.address().port}`;
  const secret = pathToFileURL(`${tempDir({ "secret.txt": "SECRET" })}/secret.txt`);
  const entities = `<!DOCTYPE a SYSTEM "${url}/dtd" [<!ENTITY far SYSTEM "${url}/entity"><!ENTITY near SYSTEM "${secret}">]>`;
  const page = `<link rel=stylesheet href="${url}/css"><script src="${url}/js"></script><img src="${url}/img"><iframe src="${secret}"></iframe>Hello`;
  const linked = `<text:p>Hello&far;&near;<draw:frame><draw:image xlink:href="${url}/odt"/></draw:frame></text:p>`;
  const files = {
    "a.html": page,
    "a.eml": mail(page, [], "text/html"),
    "a.docx": docx(
      p(`${run("Hello")}<w:r><pic:pic><a:blip r:link="far"/></pic:pic></w:r>`),
      {},
      { far: ["image", `${url}/docx`], styles: ["styles", `${url}/styles`] },
    ),
    "a.odt": zip({
      mimetype: "application/vnd.oasis.opendocument.text",
      "content.xml": `${entities}<a><body><text>${linked}</text></body></a>`,
    }),
    "a.rtf": `{\\rtf1{\\*\\template ${url}/dot}{\\field{\\*\\fldinst INCLUDETEXT "${url}/rtf"}{\\fldrslt Hello}}}`,
    "a.pdf": pdf([line("Hello")], {
      annotations: `<< /Subtype /Link /Rect [0 0 9 9] /A << /S /URI /URI (${url}/pdf) >> >>`,
    }),
  };
  for (const [name, file] of Object.entries(files)) {
    const text = await textOf(name, file);
    expect(text).toContain("Hello");
    expect(text).not.toContain("SECRET");
  }
  await fetch(`${url}/last`);
  expect(requests).toEqual(["/last"]);
});

test("a reading that is aborted ends with the signal's reason, and many at once each get their own text", async () => {
  const controller = new AbortController();
  const aborted = read("a.pdf", disguisedBomb(), { signal: controller.signal });
  const others = many(8, (at) => textOf("a.docx", docx(p(`Number ${at}`))));
  await others[0];
  controller.abort(new Error("Enough."));
  await expect(aborted).rejects.toThrow("Enough.");
  expect(await Promise.all(others)).toEqual(many(8, (at) => `Number ${at}`));
});

test("a program that only reads documents waits for them, and then ends", async () => {
  const source = `import { toMarkdown } from ${JSON.stringify(pathToFileURL(`${ROOT}dist/documents.js`))};
    for (const word of ["One", "Two"]) process.stdout.write(await toMarkdown(Buffer.from("<h1>" + word), { name: "a.html" }));`;
  const { done } = startNode(["--input-type=module", "-e", source]);
  expect(await done).toMatchObject({ code: 0, stdout: "# One\n# Two\n", stderr: "" });
});
