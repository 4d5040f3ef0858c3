/** Writes a Word file whose look comes from named styles, so that a person or a template can change it. */

import * as Word from "docx";
import { type Block, everyBlock, type List, type Prose, type Span, type Table, textOf } from "./blocks.js";
import { CELL_PADDING, fit, type Needs, needsOf, TABLE_TYPE, widthInDigits } from "./columns.js";
import { STYLES, TWIPS } from "./docx-styles.js";
import { proseOf } from "./markdown.js";
import { A4, MARGIN, pageFor } from "./page.js";
import { isRightToLeft, RIGHT_TO_LEFT } from "./text.js";
import { type Parts, setText, textIn, unzip, zip } from "./zip.js";

/** Where a block stands. `depth` counts the lists around it, and `indent` is in points. */
interface Setting {
  style: string;
  depth: number;
  indent: number;
}

const INDENT = 20;
const LEVELS = 9;
const BULLETS = ["•", "◦", "▪"];
const RIGHT_TO_LEFT_RUN = new RegExp(`([${RIGHT_TO_LEFT}](?:[^\\p{L}\\d]*[${RIGHT_TO_LEFT}])*)`, "u");

export async function write(text: string, templateBytes?: Uint8Array): Promise<Uint8Array> {
  const prose = proseOf(text);
  const template = templateBytes && new (await import("./docx-template.js")).Template(templateBytes);
  const page = template ? { isLandscape: false, room: template.room } : pageFor(prose, estimatedNeeds);
  const body = new Body(prose, page.room);
  const children = body.blocks(prose.blocks, { style: "BodyText", depth: 0, indent: 0 });
  const twips = (points: number) => Math.round(points * TWIPS);
  const [size, margin] = [{ width: twips(A4.width), height: twips(A4.height) }, twips(MARGIN)];
  const pageNumber = new Word.TextRun({ children: [Word.PageNumber.CURRENT] });
  const footer = new Word.Footer({ children: [new Word.Paragraph({ style: "Footer", children: [pageNumber] })] });
  const section: Word.ISectionOptions = {
    properties: {
      page: {
        size: { ...size, orientation: page.isLandscape ? "landscape" : "portrait" },
        margin: { top: margin, right: margin, bottom: margin, left: margin },
      },
    },
    footers: { default: footer },
    children,
  };
  const document = new Word.Document({
    title: prose.title,
    sections: [template ? { children } : section],
    footnotes: body.footnotes,
    numbering: { config: body.numbering },
    evenAndOddHeaderAndFooters: template?.hasEvenPages,
  });
  const parts = unzip(await Word.Packer.toBuffer(document, false, [{ path: "word/styles.xml", data: STYLES }]));
  makeRepeatable(parts);
  // The library gives every table borders of its own, which would hide those of its style.
  const xml = textIn(parts, "word/document.xml");
  setText(parts, "word/document.xml", xml.replace(/<w:tblBorders>.*?<\/w:tblBorders>/g, ""));
  template?.applyTo(parts);
  return zip(parts);
}

/** A digit is a little over half an em in the usual fonts. Where there is room, a column allows for a wider font. */
const estimatedNeeds = (table: Table): Needs =>
  needsOf(table, (text, span, isHeader) => widthInDigits(text) * (isHeader || span.bold || span.code ? 0.6 : 0.56)).map(
    ({ least, most }) => ({ least, most: most * 1.25 }),
  );

/** Takes out the time, the library's stand-in for an author, and the random ids that it gives to links. */
function makeRepeatable(parts: Parts): void {
  const core = textIn(parts, "docProps/core.xml");
  setText(parts, "docProps/core.xml", core.replace(/<(dcterms:\w+|dc:creator|cp:lastModifiedBy)\b.*?<\/\1>/g, ""));
  const ids = new Map<string, string>();
  const numbered = (_: string, start: string, id: string) => {
    if (!ids.has(id)) ids.set(id, `link${ids.size + 1}`);
    return `${start}"${ids.get(id)}"`;
  };
  for (const name of ["document", "footnotes"])
    for (const path of [`word/${name}.xml`, `word/_rels/${name}.xml.rels`])
      setText(parts, path, textIn(parts, path).replace(/( r:id=| Id=)"(rId[\w-]{21})"/g, numbered));
}

class Body {
  readonly numbering: Word.INumberingOptions["config"][number][] = [];
  readonly footnotes: Record<number, { children: Word.Paragraph[] }> = {};
  readonly #prose: Prose;
  readonly #room: number;
  /** By the heading's id. Word allows a bookmark's name only 40 letters and digits. */
  readonly #bookmarks = new Map<string, number>();

  constructor(prose: Prose, room: number) {
    this.#prose = prose;
    this.#room = room;
    for (const block of everyBlock(prose.blocks))
      if (block.kind === "heading") this.#bookmarks.set(block.id, this.#bookmarks.size + 1);
  }

  blocks(blocks: Block[], setting: Setting): Word.FileChild[] {
    return blocks.flatMap((block, index) => {
      const children = this.#block(block, setting);
      // Word joins two tables that touch, and wants a paragraph last.
      const needsGap = block.kind === "table" && !/^(heading|paragraph)$/.test(blocks[index + 1]?.kind ?? "");
      return needsGap ? [...children, gap()] : children;
    });
  }

  #block(block: Block, setting: Setting): Word.FileChild[] {
    const indent = setting.indent > 0 ? { indent: { left: setting.indent * TWIPS } } : {};
    switch (block.kind) {
      case "heading":
        return [this.#paragraph(block.spans, { style: `Heading${block.level}` }, this.#bookmarks.get(block.id))];
      case "paragraph":
        return [this.#paragraph(block.spans, { style: setting.style, ...indent })];
      case "code":
        return [new Word.Paragraph({ style: "SourceCode", children: runsOf(block.text, {}), ...indent })];
      case "quote": {
        // The style indents a quotation that stands alone.
        const isInner = setting.style === "Quote" || setting.indent > 0;
        return this.blocks(block.blocks, { ...setting, style: "Quote", indent: isInner ? this.#further(setting) : 0 });
      }
      case "rule":
        return [new Word.Paragraph({ style: "HorizontalLine" })];
      case "list":
        return this.#list(block, setting);
      case "table":
        return this.#table(block, setting);
    }
  }

  #further({ style, indent }: Setting): number {
    return Math.min((indent || (style === "Quote" ? INDENT : 0)) + INDENT, Math.floor(this.#room / 2));
  }

  /** Each numbered list has a definition of its own, so that it starts again. */
  #list({ start, items }: List, setting: Setting): Word.FileChild[] {
    const [level, indent] = [Math.min(setting.depth, LEVELS - 1), this.#further(setting)];
    // The library replaces "{reference-0}" anywhere in the file, and no text holds a control character.
    const reference = start === undefined ? `\u0001bullets${level}at${indent}` : `\u0001list${this.numbering.length}`;
    const extra = start !== undefined && start + items.length > 100 ? String(start + items.length).length * 4 : 0;
    if (!this.numbering.some((one) => one.reference === reference)) {
      const levels = Array.from({ length: LEVELS }, (_, index): Word.ILevelsOptions => {
        const left = (indent + extra + (index - level) * INDENT) * TWIPS;
        const style = { paragraph: { indent: { left, hanging: (INDENT + extra) * TWIPS } } };
        if (start === undefined) return { level: index, format: "bullet", text: BULLETS[index % 3], style };
        return { level: index, format: "decimal", text: `%${index + 1}.`, start: index === level ? start : 1, style };
      });
      this.numbering.push({ reference, levels });
    }
    const inside = { style: "ListContinue", depth: setting.depth + 1, indent: indent + extra };
    const first = {
      style: start === undefined ? "ListBullet" : "ListNumber",
      numbering: { reference, level, custom: true },
    };
    return items.flatMap(([head, ...rest]) => [
      this.#paragraph(head?.kind === "paragraph" ? head.spans : [], first),
      ...this.blocks(rest, inside),
    ]);
  }

  #table(whole: Table, { indent }: Setting): Word.FileChild[] {
    const { size, parts } = fit(whole, estimatedNeeds(whole), this.#room - indent);
    const type = size === TABLE_TYPE ? {} : { size: size * 2 };
    return parts.flatMap(({ table, widths }, part) => {
      const columnWidths = widths.map((width) => Math.floor(width * TWIPS));
      const cellOf = (spans: Span[], column: number, isHeader: boolean) => {
        const alignment = table.align[column] === "left" ? undefined : table.align[column];
        const options = { style: "TableText", alignment, keepNext: isHeader || undefined };
        const width = { size: columnWidths[column] ?? 0, type: "dxa" } as const;
        return new Word.TableCell({ width, children: [this.#paragraph(spans, options, undefined, type)] });
      };
      const rows = table.rows.map((row, index) => {
        const children = row.map((spans, column) => cellOf(spans, column, index === 0));
        // A row that may be taller than a page must be allowed to split, or Word cuts it off.
        const isShort = row.every((spans, column) => textOf(spans).length * size < (widths[column] ?? 0) * 20);
        return new Word.TableRow({ children, tableHeader: index === 0 || undefined, cantSplit: isShort || undefined });
      });
      const made = new Word.Table({
        style: "Table",
        rows,
        columnWidths,
        layout: "fixed",
        width: { size: columnWidths.reduce((sum, width) => sum + width), type: "dxa" },
        indent: { size: indent * TWIPS, type: "dxa" },
        margins: { left: CELL_PADDING * TWIPS, right: CELL_PADDING * TWIPS },
        tableLook: { firstRow: true, noVBand: true },
      });
      return part === 0 ? [made] : [gap(), made];
    });
  }

  #paragraph(spans: Span[], options: Word.IParagraphOptions, bookmark?: number, type: Word.IRunOptions = {}) {
    const runs = spans.flatMap((span) => this.#span(span, type));
    const children = bookmark
      ? [new Word.BookmarkStart(`_Heading${bookmark}`, bookmark), ...runs, new Word.BookmarkEnd(bookmark)]
      : runs;
    return new Word.Paragraph({ ...options, children, bidirectional: isRightToLeft(textOf(spans)) || undefined });
  }

  #span({ text, bold, italic, struck, code, script, link, note }: Span, type: Word.IRunOptions): Word.ParagraphChild[] {
    if (note) return [this.#footnote(note)];
    const style = link ? "Hyperlink" : code ? "VerbatimChar" : undefined;
    const position = script && { [script === "sup" ? "superScript" : "subScript"]: true };
    const children = runsOf(text, { ...type, ...position, style, bold, italics: italic, strike: struck });
    if (!link) return children;
    if (!link.startsWith("#")) return [new Word.ExternalHyperlink({ link, children })];
    return [new Word.InternalHyperlink({ anchor: `_Heading${this.#bookmarks.get(link.slice(1))}`, children })];
  }

  /** A footnote has one mark. Another mention of it is its number alone. */
  #footnote(note: number): Word.ParagraphChild {
    if (this.footnotes[note]) return new Word.TextRun({ text: String(note), style: "FootnoteReference" });
    const [head, ...rest] = this.#prose.notes[note - 1] ?? [];
    const spans = [{ text: " ", line: 0 }, ...(head?.kind === "paragraph" ? head.spans : [])];
    const blocks = this.blocks([{ kind: "paragraph", spans }, ...rest], { style: "FootnoteText", depth: 0, indent: 0 });
    this.footnotes[note] = { children: blocks as Word.Paragraph[] };
    return new Word.FootnoteReferenceRun(note);
  }
}

const gap = () => new Word.Paragraph({ style: "TableText" });

/** Word shows right-to-left words in the wrong order unless they are in runs that say so. */
function runsOf(text: string, look: Word.IRunOptions): Word.TextRun[] {
  // The library would replace "{default-bullet-numbering-0}" with a number, if it stood in one run.
  return text.split(/([\n\t]|\{(?=default-))/).flatMap((piece) => {
    if (piece === "\n") return [new Word.TextRun({ ...look, break: 1 })];
    if (piece === "\t") return [new Word.TextRun({ ...look, children: [new Word.Tab()] })];
    return piece
      .split(RIGHT_TO_LEFT_RUN)
      .flatMap((words, index) =>
        words ? [new Word.TextRun({ ...look, text: words, rightToLeft: index % 2 === 1 || undefined })] : [],
      );
  });
}
