/** OpenDocument texts, presentations and spreadsheets. */
import { checkLimit, locked } from "../limits.js";
import type { Cell } from "../messages.js";
import type { Block } from "./blocks.js";
import { cellFrom, textIn } from "./cells.js";
import { pageMargins } from "./margins.js";
import { lineOf } from "./markdown.js";
import { OdfStyles } from "./odf-styles.js";
import { type EmbeddedObjects, OdfText } from "./odf-text.js";
import type { Reading } from "./reading.js";
import { Sheet } from "./sheet.js";
import { slideBlocks } from "./slides.js";
import { countOf } from "./tables.js";
import { child, type Element, elementsOf, find, textOf } from "./xml.js";
import type { Zip } from "./zip.js";

export async function readOdf(zip: Zip, format: "odt" | "odp" | "ods", reading: Reading): Promise<Block[]> {
  const manifest = await zip.xmlIfAny("META-INF/manifest.xml");
  if (find(manifest, "encryption-data").length > 0) throw locked();
  const [shared, objects] = [await zip.xmlIfAny("styles.xml"), await objectsOf(zip, manifest)];
  const styles = new OdfStyles().add(child(shared, "styles"));
  const text = new OdfText(styles, objects, reading);
  if (format === "ods") return readSheets(zip, styles, text, reading);
  const content = await zip.xml("content.xml");
  styles.add(child(content, "automatic-styles"));
  if (format === "odp") {
    const pages = elementsOf(child(content, "body", "presentation"), "page");
    reading.spend("pages", pages.length);
    return pages.flatMap((page, index) => slide(page, index, styles, text));
  }
  const body = text.blocks(elementsOf(child(content, "body", "text")));
  styles.add(child(shared, "automatic-styles"));
  text.dropsPageNumbers = true;
  const margins = (kind: "header" | "footer"): Block[] => {
    const all = find(child(shared, "master-styles"), kind, `${kind}-left`, `${kind}-first`);
    const shown = all.filter(({ attributes }) => attributes.display !== "false");
    return pageMargins(
      kind,
      shown.map((margin) => text.blocks(elementsOf(margin))),
    );
  };
  return [...margins("header"), ...body, ...margins("footer")];
}

async function objectsOf(zip: Zip, manifest: Element | undefined): Promise<EmbeddedObjects> {
  const objects: EmbeddedObjects = new Map();
  for (const { attributes } of elementsOf(manifest)) {
    const [folder, type = ""] = [attributes["full-path"]?.replace(/\/$/, "") ?? "", attributes["media-type"]];
    if (type.endsWith(".formula")) objects.set(folder, { kind: "equation", title: "" });
    if (!type.endsWith(".chart")) continue;
    const chart = await zip.xmlIfAny(`${folder}/content.xml`, ({ name }) => name === "table-row");
    objects.set(folder, { kind: "chart", title: textOf(child(chart, "body", "chart", "chart", "title")).trim() });
  }
  return objects;
}

function slide(page: Element, index: number, styles: OdfStyles, text: OdfText): Block[] {
  const content = (parent: Element | undefined): Element[] =>
    elementsOf(parent).filter(
      ({ name, attributes }) => name !== "notes" && !/^(page-number|date-time|header)$/.test(attributes.class ?? ""),
    );
  const shapes = content(page);
  const title = shapes.filter(({ attributes }) => attributes.class === "title").slice(0, 1);
  const parts = {
    title: text.blocks(title),
    body: text.blocks(shapes.filter((shape) => !title.includes(shape))),
    notes: text.blocks(content(child(page, "notes"))),
    isHidden: styles.property("drawing-page", page.attributes["style-name"], "visibility") === "hidden",
  };
  return slideBlocks(parts, index);
}

/** A spreadsheet stores each cell as it is shown, and equal neighbours once with a count. */
async function readSheets(zip: Zip, styles: OdfStyles, text: OdfText, reading: Reading): Promise<Block[]> {
  const blocks: Block[] = [];
  let [sheet, row] = [new Sheet(), 0];
  const isHidden = ({ attributes }: Element): boolean => (attributes.visibility ?? "visible") !== "visible";
  await zip.checkCells("content.xml", "</table:table-cell>");
  await zip.xml("content.xml", (element, open) => {
    const { name, attributes } = element;
    if (name === "automatic-styles") styles.add(element);
    if (open.some((outer) => outer.name === "frame" || outer.name === "tracked-changes" || outer.name === "dde-links"))
      return false;
    if (name === "table-row") {
      const times = countOf(attributes["number-rows-repeated"]);
      if (addRow(sheet, row, times, element, { text, styles, reading }) && isHidden(element))
        for (let copy = 0; copy < times; copy++) sheet.hiddenRows.add(row + copy);
      row += times;
    } else if (name === "table") {
      let column = 0;
      for (const one of find(element, "table-column")) {
        const next = column + countOf(one.attributes["number-columns-repeated"]);
        if (isHidden(one)) sheet.hiddenColumns.push([column, next - 1]);
        column = next;
      }
      sheet.drawn.push(...text.blocks(elementsOf(child(element, "shapes"))));
      const isShown = styles.property("table", attributes["style-name"], "display") !== "false";
      blocks.push(...sheet.section(attributes.name ?? "", !isShown, reading));
      [sheet, row] = [new Sheet(), 0];
    } else return false;
    return true;
  });
  return blocks;
}

/** Gives whether the row has any content. */
function addRow(
  sheet: Sheet,
  top: number,
  height: number,
  row: Element,
  { text, styles, reading }: { text: OdfText; styles: OdfStyles; reading: Reading },
): boolean {
  let [left, hasContent] = [0, false];
  for (const cell of elementsOf(row)) {
    const { "number-columns-spanned": across, "number-rows-spanned": down } = cell.attributes;
    const width = countOf(cell.attributes["number-columns-repeated"]);
    const remarks = lineOf(text.blocks(elementsOf(cell, "annotation")));
    const shown = shownIn(cell, text, reading);
    const isStruck =
      shown && !shown.includes("~~") && styles.look("table-cell", cell.attributes["style-name"], {}).strike;
    const content = `${isStruck ? `~~${shown}~~` : shown} ${remarks}`.trim();
    sheet.drawn.push(...text.blocks(elementsOf(cell).filter(({ name }) => name !== "p" && name !== "annotation")));
    if (content !== "") {
      hasContent = true;
      checkLimit("cells", width * height);
      for (let at = 0; at < width * height; at++) sheet.add(top + Math.floor(at / width), left + (at % width), content);
      const plain = reading.cells && cellIn(cell, shown, Boolean(isStruck), text);
      for (let at = 0; plain && at < width * height; at++)
        reading.cells?.add(top + Math.floor(at / width), left + (at % width), plain);
      if (across || down)
        sheet.merges.push({ top, left, bottom: top + countOf(down) - 1, right: left + countOf(across) - 1 });
    }
    left += width;
  }
  return hasContent;
}

function cellIn(cell: Element, shown: string, isStruck: boolean, text: OdfText): Cell {
  const { formula, value, "date-value": date, "boolean-value": truth } = cell.attributes;
  const stored = date?.replace(/T00:00:00$/, "") ?? (truth ? truth === "true" : value ? Number(value) : undefined);
  const isFaulty = formula !== undefined && /^(#[\w/]+[!?]?$|Err:\d+$|\[formula with)/.test(shown);
  const own = stored === undefined ? textIn(text.blocks(elementsOf(cell, "p"))) : "";
  return { text: own || cellFrom(shown).text, value: isFaulty ? undefined : stored, isStruck, isFaulty };
}

function shownIn(cell: Element, text: OdfText, reading: Reading): string {
  const {
    formula,
    value,
    "date-value": date,
    "time-value": time,
    "boolean-value": truth,
    "string-value": string,
  } = cell.attributes;
  const lines = elementsOf(cell, "p");
  const stored = value ?? date ?? time ?? truth ?? string;
  if (formula && lines.length === 0 && stored === undefined)
    return reading.omit("formula with no stored value", formula.replace(/^\w+:/, "")).text;
  const shown = lineOf(text.blocks(lines));
  // As in an Excel file, a long whole number keeps its digits.
  const isRounded = /^-?\d[.,]\d{3,}E\+\d+$/.test(shown) && /^-?\d+$/.test(value ?? "");
  if (lines.length === 0 || isRounded || /^#{3,}$/.test(shown)) return stored ?? shown;
  return shown === "" && Number(value) ? `[hidden value: ${value}]` : shown;
}
