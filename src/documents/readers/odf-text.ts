/** The text of an OpenDocument file, wherever it stands: in a document, a cell or a slide. */
import { checkLimit } from "../limits.js";
import { addParagraph, type Block, comment, paragraph, type Span } from "./blocks.js";
import { lineOf } from "./markdown.js";
import { nextLabel } from "./numbering.js";
import type { Look, OdfStyles } from "./odf-styles.js";
import type { Omission, Reading } from "./reading.js";
import { countOf, slotsOf, tableOf } from "./tables.js";
import { child, type Element, elementsOf, find, isTrue, textOf } from "./xml.js";

/** What an embedded object is, by its folder in the file. */
export type EmbeddedObjects = Map<string, { kind: Omission; title: string }>;

interface Line {
  spans: Span[];
  /** Its text boxes, which follow it. */
  boxes: Block[];
  isInHidden?: boolean;
}

const SHAPES = /^(frame|g|custom-shape|rect|ellipse|circle|line|polygon|polyline|path|connector|caption|measure)$/;
/** Deleted text is kept in `tracked-changes`, and a heading's `number` is a copy of its label. */
const UNSHOWN = /^(tracked-changes|forms|number|ruby-text|script|.*-source|.*-decls)$/;

export class OdfText {
  /** For a header or a footer. */
  dropsPageNumbers = false;
  readonly #styles: OdfStyles;
  readonly #objects: EmbeddedObjects;
  readonly #reading: Reading;
  /** Of lists that may be continued, by id and by style. */
  readonly #counts = new Map<string | undefined, number[]>();
  readonly #headingCounts: number[] = [];
  /** A comment on a passage is given at the passage's end, as in a Word file. */
  readonly #comments = new Map<string | undefined, Span>();
  /** Some programs leave deleted text in place, between two marks. */
  readonly #deletions = new Set<string | undefined>();
  #isInDeletion = false;

  constructor(styles: OdfStyles, objects: EmbeddedObjects, reading: Reading) {
    this.#styles = styles;
    this.#objects = objects;
    this.#reading = reading;
  }

  blocks(elements: readonly Element[], blocks: Block[] = []): Block[] {
    for (const element of elements) {
      const { name, attributes } = element;
      if (name === "tracked-changes")
        for (const region of elementsOf(element))
          if (child(region, "deletion")) this.#deletions.add(region.attributes.id);
      if (UNSHOWN.test(name) || this.#tracks(element)) continue;
      if (name === "p" || name === "h") this.#paragraph(element, blocks, undefined);
      else if (name === "list") this.#list(element, blocks, undefined, [], 0);
      else if (name === "table") blocks.push(...this.#table(element));
      else if (name === "annotation") blocks.push(paragraph(this.#comment(element)));
      else if (name === "section" && attributes.display === "none")
        blocks.push(paragraph(this.#reading.omit("hidden text")));
      else if (SHAPES.test(name)) {
        const line: Line = { spans: [], boxes: [] };
        this.#shape(element, line);
        addParagraph(blocks, line.spans, undefined);
        blocks.push(...line.boxes);
      } else this.blocks(elementsOf(element), blocks);
    }
    return blocks;
  }

  #tracks({ name, attributes }: Element): boolean {
    if (name !== "change-start" && name !== "change-end") return false;
    if (this.#deletions.has(attributes["change-id"])) this.#isInDeletion = name === "change-start";
    return true;
  }

  #paragraph(element: Element, blocks: Block[], item: { depth: number; label: string } | undefined): void {
    const { "style-name": style, "outline-level": outline, "is-list-header": isUnnumbered } = element.attributes;
    const line: Line = { spans: [], boxes: [] };
    this.#inline(element, line, this.#styles.look("paragraph", style, {}));
    const level = element.name === "h" ? Math.min(countOf(outline), 10) : undefined;
    const levels =
      level && !item && !isTrue(isUnnumbered) && this.#styles.listOf(style) !== "" ? this.#styles.levels("") : [];
    const isNumbered = level !== undefined && Boolean(levels[level - 1]?.format);
    const number = isNumbered ? { depth: 0, label: nextLabel(levels, this.#headingCounts, level - 1) } : item;
    addParagraph(blocks, line.spans, level ?? this.#styles.role(style), number);
    blocks.push(...line.boxes);
  }

  #list(list: Element, blocks: Block[], outerStyle: string | undefined, outerCounts: number[], depth: number): void {
    const { id, "style-name": own, "continue-list": earlier, "continue-numbering": continues } = list.attributes;
    const style = own ?? outerStyle ?? this.#styles.listOf(find(list, "p", "h")[0]?.attributes["style-name"]);
    const continued = earlier
      ? this.#counts.get(earlier)
      : isTrue(continues)
        ? this.#counts.get(`style ${style}`)
        : undefined;
    const counts = depth > 0 ? outerCounts : (continued ?? []);
    if (depth === 0) this.#counts.set(id, counts).set(`style ${style}`, counts);
    const levels = this.#styles.levels(style);
    for (const item of elementsOf(list)) {
      const start = item.attributes["start-value"];
      if (start !== undefined) counts[depth] = Number(start) - 1;
      let hasLabel = item.name === "list-item";
      for (const element of elementsOf(item)) {
        if (element.name === "list") this.#list(element, blocks, style, counts, depth + 1);
        else if (element.name !== "p" && element.name !== "h") continue;
        else this.#paragraph(element, blocks, { depth, label: hasLabel ? nextLabel(levels, counts, depth) : "" });
        hasLabel = false;
      }
    }
  }

  #table(table: Element): Block[] {
    const repeated = <T>(one: T, times: string | undefined, size: number): T[] => {
      this.#reading.spend("cells", (countOf(times) - 1) * size);
      return Array(countOf(times)).fill(one);
    };
    const rows = find(table, "table-row").flatMap((row) => {
      const cells = elementsOf(row, "table-cell").flatMap((cell) => {
        const { "number-columns-spanned": columns, "number-rows-spanned": rows } = cell.attributes;
        const own = { blocks: this.blocks(elementsOf(cell)), columns: countOf(columns), rows: countOf(rows) };
        return repeated(own, cell.attributes["number-columns-repeated"], 1);
      });
      return repeated(cells, row.attributes["number-rows-repeated"], cells.length + 1);
    });
    return tableOf(slotsOf(rows, this.#reading), this.#reading);
  }

  #inline(parent: Element, line: Line, look: Look): void {
    const { isHidden, ...style } = look;
    const add = (text: string): void => {
      if (this.#isInDeletion || (isHidden && (line.isInHidden || text.trim() === ""))) return;
      line.spans.push(isHidden ? this.#reading.omit("hidden text") : { ...style, text });
      line.isInHidden = isHidden ?? false;
    };
    for (const node of parent.children) {
      if (typeof node === "string") {
        add(node.replace(/[ \t\r\n]+/g, " "));
        continue;
      }
      const { name, attributes } = node;
      if (UNSHOWN.test(name) || this.#tracks(node) || (this.dropsPageNumbers && /^page-(number|count)$/.test(name)))
        continue;
      if (name === "span") this.#inline(node, line, this.#styles.look("text", attributes["style-name"], look));
      else if (name === "a") this.#inline(node, line, { ...look, link: attributes.href?.replace(/^#.*/, "") });
      else if (name === "s") {
        checkLimit("characters", countOf(attributes.c));
        add(" ".repeat(countOf(attributes.c)));
      } else if (name === "tab" || name === "line-break") add(name === "tab" ? "\t" : "\n");
      else if (this.#isInDeletion) continue;
      else if (name === "note") line.spans.push(this.#reading.note(this.blocks(elementsOf(child(node, "note-body")))));
      else if (name === "annotation") {
        this.#comments.set(attributes.name, this.#comment(node));
        const hasEnd = find(parent, "annotation-end").some((end) => end.attributes.name === attributes.name);
        if (!hasEnd) this.#endComment(attributes.name, line);
      } else if (name === "annotation-end") this.#endComment(attributes.name, line);
      else if (SHAPES.test(name)) this.#shape(node, line);
      else this.#inline(node, line, look);
    }
  }

  #comment(annotation: Element): Span {
    const text = lineOf(this.blocks(find(annotation, "p")), " ");
    return comment(textOf(child(annotation, "creator")), text);
  }

  #endComment(name: string | undefined, line: Line): void {
    const span = this.#comments.get(name);
    if (span) line.spans.push(span);
    this.#comments.delete(name);
  }

  /** A frame lists its content, and then pictures of it for other programs. */
  #shape(shape: Element, line: Line): void {
    const parts = elementsOf(shape).filter(({ name }) => name !== "title" && name !== "desc");
    const [content] = parts;
    const description = textOf(child(shape, "desc") ?? child(shape, "title"));
    if (shape.name !== "frame") this.blocks(parts, line.boxes);
    else if (content?.name === "text-box" || content?.name === "table") this.blocks([content], line.boxes);
    else if (content?.name === "image") line.spans.push(this.#reading.omit("picture", description));
    else if (content) {
      const object = this.#objects.get(content.attributes.href?.replace(/^\.\/|\/$/g, "") ?? "");
      const kind = object?.kind ?? (content.name === "plugin" ? "audio or video" : "embedded object");
      line.spans.push(this.#reading.omit(kind, kind === "equation" ? "" : object?.title || description));
    }
  }
}
