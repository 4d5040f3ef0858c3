/** The styles of a Word file that has no template. Their names are Word's own, so that a template's can replace them. */

import { CELL_PADDING, TABLE_TYPE } from "./columns.js";

export const WORD_NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main";

/** Word measures pages in twentieths of a point, and type in halves. */
export const TWIPS = 20;

const spacing = (before: number, after: number) =>
  `<w:spacing w:before="${before * TWIPS}" w:after="${after * TWIPS}"/>`;
const size = (points: number) => `<w:sz w:val="${points * 2}"/><w:szCs w:val="${points * 2}"/>`;
const color = (hex: string) => `<w:color w:val="${hex}"/>`;
const font = (name: string) => `<w:rFonts w:ascii="${name}" w:hAnsi="${name}" w:cs="${name}"/>`;
const fill = (hex: string) => `<w:shd w:val="clear" w:color="auto" w:fill="${hex}"/>`;
const border = (side: string, eighths = 4, space = 0) =>
  `<w:${side} w:val="single" w:sz="${eighths}" w:space="${space}" w:color="C5CCD6"/>`;
const BOLD = "<w:b/><w:bCs/>";
const CODE_FILL = fill("F3F4F6");

const style = (type: string, id: string, name: string, inside: string, flags = "") =>
  `<w:style w:type="${type}"${flags} w:styleId="${id}"><w:name w:val="${name}"/>${inside}</w:style>`;

const paragraph = (id: string, name: string, layout: string, type = "", next = id) =>
  style(
    "paragraph",
    id,
    name,
    `<w:basedOn w:val="Normal"/><w:next w:val="${next}"/><w:qFormat/><w:pPr>${layout}</w:pPr><w:rPr>${type}</w:rPr>`,
  );

const character = (id: string, name: string, type: string) => style("character", id, name, `<w:rPr>${type}</w:rPr>`);

const headings = [20, 15, 12.5, 11, 11, 11].map((points, index) =>
  paragraph(
    `Heading${index + 1}`,
    `heading ${index + 1}`,
    `<w:keepNext/><w:keepLines/>${spacing(index < 2 ? 16 : 12, index < 2 ? 6 : 4)}<w:outlineLvl w:val="${index}"/>`,
    `${index < 5 ? BOLD : ""}${index > 3 ? "<w:i/><w:iCs/>" : ""}${color("1F3A5F")}${size(points)}`,
    "BodyText",
  ),
);

const margin = (side: string, points: number) => `<w:${side} w:w="${points * TWIPS}" w:type="dxa"/>`;
const table = style(
  "table",
  "Table",
  "Table",
  `<w:tblPr><w:tblBorders>${["top", "left", "bottom", "right", "insideH", "insideV"].map((side) => border(side)).join("")}</w:tblBorders>` +
    `<w:tblCellMar>${margin("left", CELL_PADDING)}${margin("right", CELL_PADDING)}</w:tblCellMar></w:tblPr>` +
    `<w:tblStylePr w:type="firstRow"><w:rPr>${BOLD}</w:rPr><w:tcPr>${fill("E8EDF4")}</w:tcPr></w:tblStylePr>`,
  ' w:customStyle="1"',
);

export const STYLES = [
  `<?xml version="1.0" encoding="UTF-8" standalone="yes"?><w:styles xmlns:w="${WORD_NAMESPACE}">`,
  `<w:docDefaults><w:rPrDefault><w:rPr>${font("Calibri")}${size(11)}</w:rPr></w:rPrDefault>`,
  `<w:pPrDefault><w:pPr><w:spacing w:line="264" w:lineRule="auto"/></w:pPr></w:pPrDefault></w:docDefaults>`,
  style("paragraph", "Normal", "Normal", "<w:qFormat/><w:pPr><w:widowControl/></w:pPr>", ' w:default="1"'),
  ...headings,
  paragraph("BodyText", "Body Text", spacing(8, 8)),
  paragraph("ListBullet", "List Bullet", spacing(0, 3)),
  paragraph("ListNumber", "List Number", spacing(0, 3)),
  paragraph("ListContinue", "List Continue", spacing(0, 3)),
  paragraph(
    "Quote",
    "Quote",
    `<w:pBdr>${border("left", 18, 8)}</w:pBdr>${spacing(6, 6)}<w:ind w:left="360"/>`,
    color("4B5563"),
  ),
  paragraph("SourceCode", "Source Code", `${CODE_FILL}${spacing(6, 6)}`, `${font("Consolas")}${size(9.5)}`),
  paragraph("TableText", "Table Text", spacing(2, 2), size(TABLE_TYPE)),
  paragraph("HorizontalLine", "Horizontal Line", `<w:pBdr>${border("bottom", 6)}</w:pBdr>${spacing(6, 10)}`, size(2)),
  paragraph("FootnoteText", "footnote text", spacing(0, 2), size(9)),
  paragraph("Footer", "footer", '<w:jc w:val="center"/>', `${color("6B7280")}${size(9)}`),
  character("FootnoteReference", "footnote reference", '<w:vertAlign w:val="superscript"/>'),
  character("EndnoteReference", "endnote reference", '<w:vertAlign w:val="superscript"/>'),
  character("Hyperlink", "Hyperlink", `${color("0B5CAD")}<w:u w:val="single"/>`),
  character("VerbatimChar", "Verbatim Char", `${font("Consolas")}${CODE_FILL}`),
  table,
  "</w:styles>",
].join("");
