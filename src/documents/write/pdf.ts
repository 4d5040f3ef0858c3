/** Writes a PDF with page numbers and an outline. Footnotes come at its end. */

import pdfmake from "pdfmake";
import type { Content, ContentText, CustomTableLayout, TDocumentDefinitions } from "pdfmake/interfaces.js";
import { type Block, type List, type Span, type Table, textOf } from "./blocks.js";
import { CELL_PADDING, fit, type Needs, needsOf } from "./columns.js";
import { proseOf } from "./markdown.js";
import { MARGIN, pageFor } from "./page.js";
import { charactersOf, FAMILIES, fileOf, runsOf, widthOf } from "./pdf-fonts.js";

/** Where a block stands: the width that it has, its size of type, and the space below a paragraph, in points. */
interface Setting {
  room: number;
  size: number;
  gap: number;
  /** How many quotations it is in. */
  quotes?: number;
}

const HEADING_SIZES = [20, 15, 12.5, 11, 10.5, 10.5];
const [BODY_SIZE, SMALL_SIZE, INDENT, KEPT_FREE] = [10.5, 9, 18, 72];
const DEEPEST_QUOTE = 5;
const [LINE, CODE_FILL] = ["#C5CCD6", "#F3F4F6"];

export async function write(text: string): Promise<Uint8Array> {
  const prose = proseOf(text);
  const { isLandscape, room } = pageFor(prose, measuredNeeds);
  const content = blocksOf(prose.blocks, { room, size: BODY_SIZE, gap: 8 });
  if (prose.notes.length > 0) {
    const notes: Block[] = [{ kind: "rule" }, { kind: "list", start: 1, items: prose.notes }];
    content.push(...blocksOf(notes, { room, size: SMALL_SIZE, gap: 4 }));
  }
  const definition: TDocumentDefinitions = {
    content,
    pageSize: "A4",
    pageOrientation: isLandscape ? "landscape" : "portrait",
    pageMargins: MARGIN,
    defaultStyle: { font: "text", fontSize: BODY_SIZE, lineHeight: 1.2, color: "#1F2328" },
    // The file's id is made from these, so the date is a fixed one. It is then hidden, and so not written.
    info: { ...(prose.title && { title: prose.title }), creationDate: new Date(0) },
    footer: (page, pages) =>
      pages > 1
        ? { text: `${page} / ${pages}`, alignment: "center", fontSize: 8, color: "#6B7280", marginTop: 24 }
        : "",
  };
  const pdf = printer().createPdf(definition);
  Object.defineProperty((await pdf.getStream()).info, "CreationDate", { enumerable: false });
  return new Uint8Array(await pdf.getBuffer());
}

/** The library, with the package's fonts and no way to a file or the network. */
function printer(): typeof pdfmake {
  const { sharedVirtualfs } = pdfmake as unknown as {
    sharedVirtualfs: { writeFileSync(name: string, bytes: Buffer): void };
  };
  for (const [family, files] of Object.entries(FAMILIES)) {
    for (const name of files) sharedVirtualfs.writeFileSync(name, fileOf(name));
    const [normal, bold = normal, italics = normal, bolditalics = normal] = files;
    pdfmake.addFonts({ [family]: { normal, bold, italics, bolditalics } });
  }
  pdfmake.setUrlAccessPolicy(() => false);
  pdfmake.setLocalAccessPolicy(() => false);
  return pdfmake;
}

const measuredNeeds = (table: Table): Needs =>
  needsOf(table, (text, span, isHeader) => {
    const look = { ...span, text, bold: span.bold || isHeader };
    return runsOf(look).reduce((sum, run) => sum + widthOf(run, look), 0);
  });

const blocksOf = (blocks: Block[], setting: Setting): Content[] => blocks.map((block) => blockOf(block, setting));

function blockOf(block: Block, setting: Setting): Content {
  const { room, size, gap } = setting;
  switch (block.kind) {
    case "heading": {
      const fontSize = HEADING_SIZES[block.level - 1] ?? size;
      const text = inlinesOf(block.spans, room / fontSize, { bold: true });
      const outline = { outline: block.level <= 3 && text.length > 0, outlineText: textOf(block.spans) };
      const heading = { text, id: `#${block.id}`, fontSize, color: "#1F3A5F", marginTop: 8, ...outline } as Content;
      if (textOf(block.spans).length * fontSize > room * 10) return heading;
      // An empty box below it, which the next block then covers, keeps a heading from the foot of a page.
      const box = { type: "rect", x: 0, y: 0, w: 1, h: KEPT_FREE, strokeOpacity: 0 } as const;
      return { stack: [{ stack: [heading, { canvas: [box] }], unbreakable: true }], marginBottom: 5 - KEPT_FREE };
    }
    case "paragraph":
      return { text: inlinesOf(block.spans, room / size), fontSize: size, marginBottom: gap };
    case "code": {
      const text = inlinesOf([{ text: block.text, line: block.line + 1, code: true }], (room - 12) / SMALL_SIZE);
      const code = { text, fontSize: SMALL_SIZE, preserveLeadingSpaces: true, fillColor: CODE_FILL };
      return boxed(code, room - 12, gap, { ...padding(6, 6, 5), hLineWidth: () => 0, vLineWidth: () => 0 });
    }
    case "quote": {
      if (setting.quotes === DEEPEST_QUOTE) return blocksOf(block.blocks, setting);
      const inner = { ...narrower(setting, 12), quotes: (setting.quotes ?? 0) + 1 };
      const stack = { stack: blocksOf(block.blocks, { ...inner, gap: 3 }), color: "#4B5563" };
      const bar = { hLineWidth: () => 0, vLineWidth: (index: number) => (index === 0 ? 2 : 0), vLineColor: LINE };
      return boxed(stack, inner.room, gap, { ...padding(10, 0, 1), ...bar });
    }
    case "rule": {
      const line = { type: "line", x1: 0, y1: 0, x2: room, y2: 0, lineWidth: 0.5, lineColor: LINE } as const;
      return { canvas: [line], marginTop: 6, marginBottom: 10 };
    }
    case "list":
      return listOf(block, setting);
    case "table":
      return tablesOf(block, setting);
  }
}

const narrower = (setting: Setting, by: number): Setting => ({ ...setting, room: setting.room - by });

const padding = (left: number, right: number, vertical: number): CustomTableLayout => ({
  paddingLeft: () => left,
  paddingRight: () => right,
  paddingTop: () => vertical,
  paddingBottom: () => Math.max(0, vertical - 2),
});

const boxed = (content: Content, width: number, gap: number, layout: CustomTableLayout): Content => ({
  table: { widths: [width], body: [[content]] },
  layout,
  marginBottom: gap,
});

function listOf({ start, items }: List, setting: Setting): Content {
  const digits = start === undefined ? 0 : String(start + items.length - 1).length;
  const indent = Math.max(INDENT, (digits + 1) * setting.size * 0.6);
  const inner = { ...narrower(setting, indent), gap: 3 };
  const stack = items.flatMap((item, index) => {
    const [first = "", ...rest] = blocksOf(item, inner);
    const marker = { text: start === undefined ? "•" : `${start + index}.`, width: indent, fontSize: setting.size };
    return [{ columns: [marker, { stack: [first], width: inner.room }] }, { stack: rest, marginLeft: indent }];
  });
  return { stack, marginBottom: setting.gap - inner.gap };
}

function tablesOf(whole: Table, { room, gap }: Setting): Content {
  const { size, parts } = fit(whole, measuredNeeds(whole), room);
  const lines = { hLineWidth: () => 0.5, vLineWidth: () => 0.5, hLineColor: LINE, vLineColor: LINE };
  return parts.map(({ table, widths: outer }) => {
    const widths = outer.map((width) => width - 2 * CELL_PADDING - 0.5);
    const body = table.rows.map((row, index) =>
      row.map((spans, column) => ({
        text: inlinesOf(spans, (widths[column] ?? 0) / size, index === 0 ? { bold: true } : {}),
        alignment: table.align[column],
        ...(index === 0 && { fillColor: "#E8EDF4" }),
      })),
    );
    // The library loses text if a row that may not split, or a repeated header, is taller than a page.
    const isShort = (row: Span[][]) =>
      row.every((spans, column) => {
        const lines = textOf(spans).split("\n");
        return lines.reduce((sum, line) => sum + 1 + (line.length * size) / (widths[column] ?? 1), 0) < 16;
      });
    const dontBreakRows = table.rows.every(isShort);
    const headerRows = isShort(table.rows[0] ?? []) ? 1 : 0;
    return {
      table: { widths, body, headerRows, dontBreakRows, keepWithHeaderRows: dontBreakRows && body.length > 1 ? 1 : 0 },
      layout: { ...padding(CELL_PADDING, CELL_PADDING, 4), ...lines },
      fontSize: size,
      marginTop: 2,
      marginBottom: gap + 4,
    };
  });
}

/** `ems` is the width of the line. A word that is wider is broken here, by the widths of its own characters. */
function inlinesOf(spans: Span[], ems: number, look: Partial<Span> = {}): ContentText[] {
  let word = 0;
  return spans.flatMap((one) => {
    const span = { ...one, ...look };
    const { bold, italic, struck, script, link, note } = span;
    return runsOf(span).map((run): ContentText => {
      const characters = charactersOf(run.text).map((character) => {
        const width = widthOf({ ...run, text: character }, span);
        word = /^[ \n]/.test(character) ? 0 : word + width;
        if (word <= ems) return character;
        word = width;
        return `\n${character}`;
      });
      return {
        ...(link && { color: "#0B5CAD", decoration: "underline" }),
        ...(link && (link.startsWith("#") ? { linkToDestination: link } : { link })),
        ...(struck && { decoration: "lineThrough" }),
        ...(note && { sup: true }),
        ...(script && { [script]: true }),
        ...run,
        text: characters.join(""),
        bold,
        italics: italic,
      };
    });
  });
}
