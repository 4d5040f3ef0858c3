// Documents made from their parts, so that a test shows exactly what a file holds.
import { deflateSync } from "node:zlib";
import { strToU8, zipSync } from "fflate";
import { readDocument } from "../../src/documents/index.js";

export const read = (name, bytes, options = {}) => readDocument(Buffer.from(bytes), { name, ...options });
export const textOf = async (name, bytes, options) => (await read(name, bytes, options)).text.trimEnd();

export function zip(parts) {
  const entries = Object.entries(parts).map(([name, part]) => [name, typeof part === "string" ? strToU8(part) : part]);
  return Buffer.from(zipSync(Object.fromEntries(entries), { level: 1 }));
}

const R = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/** Each is `id: [type, target]`. */
export function relationships(all) {
  const each = Object.entries(all).map(([id, [type, target]]) => {
    const mode = target.includes(":") ? ' TargetMode="External"' : "";
    return `<Relationship Id="${id}" Type="${R}/${type}" Target="${target}"${mode}/>`;
  });
  return `<Relationships>${each.join("")}</Relationships>`;
}

export const run = (text, properties = "") => `<w:r><w:rPr>${properties}</w:rPr><w:t>${text}</w:t></w:r>`;
export const p = (content, properties = "") =>
  `<w:p><w:pPr>${properties}</w:pPr>${content.startsWith("<") ? content : run(content)}</w:p>`;

/** `parts` are by their type of relationship, as in `{ styles: "<w:style/>" }`. */
export function docx(body, parts = {}, links = {}) {
  const types = Object.keys(parts);
  return zip({
    "_rels/.rels": relationships({ main: ["officeDocument", "word/document.xml"] }),
    "word/document.xml": `<w:document xmlns:r="${R}"><w:body>${body}</w:body></w:document>`,
    "word/_rels/document.xml.rels": relationships({
      ...Object.fromEntries(types.map((type) => [type, [type, `${type}.xml`]])),
      ...links,
    }),
    ...Object.fromEntries(types.map((type) => [`word/${type}.xml`, `<root>${parts[type]}</root>`])),
  });
}

/** Style N has the Nth of `formats`, from 1: a pattern, or the number of a built-in format. */
export function xlsx(sheet, { formats = [], settings = "" } = {}) {
  const idOf = (format, index) => (typeof format === "number" ? format : 200 + index);
  const own = formats.map((format, index) => `<numFmt numFmtId="${200 + index}" formatCode='${format}'/>`);
  const styles = formats.map((format, index) => `<xf numFmtId="${idOf(format, index)}"/>`);
  return zip({
    "_rels/.rels": relationships({ main: ["officeDocument", "xl/workbook.xml"] }),
    "xl/workbook.xml": `<workbook>${settings}<sheets><sheet name="Data" r:id="one"/></sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": relationships({
      one: ["worksheet", "/xl/one.xml"],
      styles: ["styles", "styles.xml"],
    }),
    "xl/styles.xml": `<styleSheet><numFmts>${own.join("")}</numFmts><cellXfs><xf numFmtId="0"/>${styles.join("")}</cellXfs></styleSheet>`,
    "xl/one.xml": `<worksheet>${sheet}</worksheet>`,
  });
}

export const cell = (place, text) => `<c r="${place}" t="inlineStr"><is><t>${text}</t></is></c>`;
export const row = (number, cells, more = "") => `<row r="${number}" ${more}>${cells}</row>`;

/** The content of a PDF's page that is one picture. */
export const SCANNED = "q 595 0 0 842 0 0 cm /Picture Do Q";
export const line = (text, x = 50, y = 700, size = 10) => `BT /Font ${size} Tf ${x} ${y} Td (${text}) Tj ET\n`;

/** Each page is its content, or that content already deflated. */
export function pdf(pages, { annotations = "", trailer = "" } = {}) {
  const stream = (bytes, more = "") =>
    `<< ${more} /Filter /FlateDecode /Length ${bytes.length} >>\nstream\n${bytes.toString("latin1")}\nendstream`;
  const resources = "/MediaBox [0 0 595 842] /Resources << /Font << /Font 3 0 R >> /XObject << /Picture 4 0 R >> >>";
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    `<< /Type /Pages /Count ${pages.length} /Kids [${pages.map((_, index) => `${5 + 2 * index} 0 R`).join(" ")}] >>`,
    "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    stream(
      deflateSync(Buffer.alloc(64)),
      "/Subtype /Image /Width 8 /Height 8 /ColorSpace /DeviceGray /BitsPerComponent 8",
    ),
    ...pages.flatMap((page, index) => [
      `<< /Type /Page /Parent 2 0 R ${resources} /Annots [${annotations}] /Contents ${6 + 2 * index} 0 R >>`,
      stream(typeof page === "string" ? deflateSync(Buffer.from(page, "latin1")) : page),
    ]),
  ];
  let [file, places] = ["%PDF-1.7\n", ""];
  for (const [index, object] of objects.entries()) {
    places += `${String(file.length).padStart(10, "0")} 00000 n \n`;
    file += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  const size = objects.length + 1;
  const end = `trailer\n<< /Size ${size} /Root 1 0 R ${trailer} >>\nstartxref\n${file.length}\n%%EOF\n`;
  return Buffer.from(`${file}xref\n0 ${size}\n0000000000 65535 f \n${places}${end}`, "latin1");
}

export function lockedPdf() {
  const key = `<${"ab".repeat(32)}>`;
  return pdf([line("Secret")], {
    trailer: `/ID [<01> <01>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O ${key} /U ${key} >>`,
  });
}

/** Each attachment is `[name, bytes, type?]`. */
export function mail(body, attachments = [], type = "text/plain; charset=utf-8", boundary = "part") {
  const base64 = (bytes) =>
    `Content-Transfer-Encoding: base64\r\n\r\n${Buffer.from(bytes).toString("base64").replace(/.{76}/g, "$&\r\n")}`;
  const parts = attachments.map(
    ([name, bytes, own = "application/octet-stream"]) =>
      `Content-Type: ${own}\r\nContent-Disposition: attachment; filename="${name}"\r\n${base64(bytes)}`,
  );
  const head =
    "From: Ann Lee <ann_lee@example.com>\r\nTo: bob@example.com\r\nSubject: =?utf-8?q?Caf=C3=A9?=\r\nDate: Tue, 5 Mar 2024 23:30:00 -0800";
  const all = [`Content-Type: ${type}\r\n${base64(body)}`, ...parts].map((part) => `--${boundary}\r\n${part}\r\n`);
  return Buffer.from(
    `${head}\r\nContent-Type: multipart/mixed; boundary=${boundary}\r\n\r\n${all.join("")}--${boundary}--\r\n`,
  );
}

const ODF = Object.entries({
  ...Object.fromEntries(["office", "text", "style", "table", "presentation"].map((name) => [name, name])),
  number: "datastyle",
  draw: "drawing",
  fo: "xsl-fo-compatible",
  svg: "svg-compatible",
})
  .map(([prefix, name]) => `xmlns:${prefix}="urn:oasis:names:tc:opendocument:xmlns:${name}:1.0"`)
  .join(" ");
const OTHERS =
  'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:xlink="http://www.w3.org/1999/xlink" xmlns:ooo="http://openoffice.org/2009/office"';

/** OpenDocument as one XML file, for LibreOffice to save in other formats. */
export function flatOdf(kind, styles, body) {
  const root = `office:document ${ODF} ${OTHERS} office:version="1.3" office:mimetype="application/vnd.oasis.opendocument.${kind}"`;
  return `<?xml version="1.0" encoding="UTF-8"?>\n<${root}>${styles}<office:body><office:${kind}>${body}</office:${kind}></office:body></office:document>`;
}

export function odf(kind, body) {
  const content = `<office:document-content><office:body><office:${kind}>${body}</office:${kind}></office:body></office:document-content>`;
  return zip({ mimetype: `application/vnd.oasis.opendocument.${kind}`, "content.xml": content });
}

export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
  "base64",
);
