/** Turns Markdown into blocks. What a file cannot show, or should not act on, stays in it as text. */

import { unescape as percentDecoded } from "node:querystring";
import type * as Md from "mdast";
import { type Block, everyBlock, type Prose, type Span, type Table, textOf } from "./blocks.js";
import { lineOf, parse, type Syntax, sourceOf } from "./syntax.js";
import { printable, Unwritable } from "./text.js";

type Look = Omit<Span, "text" | "line">;

const SAFE_LINK = /^(https?:\/\/|mailto:|tel:)\S/i;
/** A long line that stops in the middle of a sentence shows that an editor wrapped the paragraph. */
const WRAPPED = /^.{60,}[^\s.:!?\\]\n[ >]*\p{Ll}/mu;
const FIGURE = /^[-+−(]?\p{Sc}? ?\d[\d., ]*[%\p{Sc}]?\)?$/u;

export function proseOf(text: string): Prose {
  const syntax = parse(text);
  const reader = new BlockReader(syntax);
  const blocks = reader.blocks(syntax.root.children);
  if (blocks.length === 0) throw new Unwritable("The text is empty. Write the document as Markdown.");
  const heading = everyBlock(blocks).find((block) => block.kind === "heading");
  return { title: heading && textOf(heading.spans), blocks, notes: reader.notes };
}

export class BlockReader {
  readonly notes: Block[][] = [];
  readonly #source: string;
  readonly #links = new Map<string, Md.Definition>();
  readonly #footnotes = new Map<string, Md.FootnoteDefinition>();
  /** The definitions that the text refers to. Any other is shown where it stands, so that its words are not lost. */
  readonly #used = new Set<Md.Nodes | undefined>();
  readonly #numbers = new Map<Md.Nodes, number>();
  readonly #headingIds = new Map<Md.Nodes, string>();
  readonly #ids = new Set<string>();
  #isInNote = false;

  constructor({ root, source }: Syntax) {
    this.#source = source;
    const nodes = everyNode(root);
    for (const node of nodes.toReversed()) {
      if (node.type === "definition") this.#links.set(node.identifier, node);
      if (node.type === "footnoteDefinition") this.#footnotes.set(node.identifier, node);
    }
    for (const node of nodes) {
      if (node.type === "heading") this.#nameHeading(node);
      if (node.type === "linkReference" || node.type === "imageReference")
        this.#used.add(this.#links.get(node.identifier));
    }
    for (const node of everyNode(root, "footnoteDefinition"))
      if (node.type === "footnoteReference") this.#used.add(this.#footnotes.get(node.identifier));
  }

  blocks(nodes: Md.RootContent[]): Block[] {
    return nodes.flatMap((node) => this.#block(node));
  }

  #block(node: Md.RootContent): Block[] {
    const line = lineOf(node);
    switch (node.type) {
      case "heading": {
        const id = this.#headingIds.get(node) ?? "";
        return [{ kind: "heading", level: node.depth, id, spans: this.spans(node.children) }];
      }
      case "paragraph": {
        // A letter's address and its closing lines are meant as they are written.
        const lineEnd = WRAPPED.test(sourceOf(node, this.#source)) ? " " : "\n";
        return [{ kind: "paragraph", spans: this.spans(node.children, {}, lineEnd) }];
      }
      case "code":
        return [{ kind: "code", text: node.value, line }];
      case "blockquote":
        return [{ kind: "quote", blocks: this.blocks(node.children) }];
      case "thematicBreak":
        return [{ kind: "rule" }];
      case "list": {
        const start = node.ordered ? (node.start ?? 1) : undefined;
        return [{ kind: "list", start, items: node.children.map((item) => this.#item(item)) }];
      }
      case "table":
        return [this.#table(node)];
      default:
        if (this.#used.has(node)) return [];
        return [{ kind: "paragraph", spans: [{ text: sourceOf(node, this.#source), line }] }];
    }
  }

  /** An item always begins with a paragraph, which carries its bullet or number. */
  #item(item: Md.ListItem): Block[] {
    const blocks = this.blocks(item.children);
    const box = typeof item.checked === "boolean" ? [{ text: item.checked ? "☑ " : "☐ ", line: lineOf(item) }] : [];
    const [first, ...rest] = blocks;
    if (first?.kind === "paragraph") return [{ kind: "paragraph", spans: [...box, ...first.spans] }, ...rest];
    if (first?.kind !== "heading") return [{ kind: "paragraph", spans: box }, ...blocks];
    return [{ kind: "paragraph", spans: first.spans.map((span) => ({ ...span, bold: true })) }, ...rest];
  }

  /** Markdown drops the cells of a row that is longer than the header. Here the table gets wider. */
  #table(node: Md.Table): Table {
    const count = node.children.reduce((most, row) => Math.max(most, row.children.length), 0);
    const columns = Array.from({ length: count }, (_, index) => index);
    const rows = node.children.map((row) => columns.map((index) => this.spans(row.children[index]?.children ?? [])));
    const holdsFigures = (column: number) => {
      const cells = rows.slice(1).map((row) => textOf(row[column] ?? []));
      return cells.some((cell) => FIGURE.test(cell)) && cells.every((cell) => FIGURE.test(cell) || cell.length < 2);
    };
    const align = columns.map((index) => node.align?.[index] ?? (index > 0 && holdsFigures(index) ? "right" : "left"));
    return { kind: "table", align, rows };
  }

  spans(nodes: Md.PhrasingContent[], look: Look = {}, lineEnd = "\n"): Span[] {
    // The readers write m<sup>2</sup> and H<sub>2</sub>O, since Markdown has no other way. So these pairs are understood.
    const tags = nodes.map((node) => (node.type === "html" ? node.value.toLowerCase() : ""));
    const scriptAt = (index: number) =>
      (["sup", "sub"] as const).find((name) => tags[index - 1] === `<${name}>` && tags[index + 1] === `</${name}>`);
    return nodes.flatMap((node, index): Span[] => {
      if (tags[index] && (scriptAt(index + 1) || scriptAt(index - 1))) return [];
      const script = scriptAt(index);
      if (script) return this.spans([node], { ...look, script }, lineEnd);
      const plain = (text: string, more: Look = {}) => [
        { ...look, ...more, text: printable(text), line: lineOf(node) },
      ];
      const inside = (more: Look) =>
        "children" in node ? this.spans(node.children, { ...look, ...more }, lineEnd) : [];
      const asWritten = () => plain(sourceOf(node, this.#source));
      switch (node.type) {
        case "text":
          return plain(node.value.replaceAll("\n", lineEnd));
        case "inlineCode":
          return plain(node.value.replaceAll("\n", " "), { code: true });
        case "break":
          return plain("\n");
        case "html":
          // Markdown has no other way to break a line in a table's cell.
          return plain(/^<br\s*\/?>$/i.test(node.value) ? "\n" : node.value);
        case "emphasis":
          return this.#isProduct(node) ? asWritten() : inside({ italic: true });
        case "strong":
          return this.#isProduct(node) ? asWritten() : inside({ bold: true });
        case "delete":
          return inside({ struck: true });
        case "footnoteReference": {
          const note = this.#noteNumber(node);
          return note === undefined ? asWritten() : [{ text: String(note), line: lineOf(node), note }];
        }
        case "link":
        case "linkReference": {
          const url = this.#urlOf(node);
          const link = this.#targetOf(url);
          if (link) return node.children.length > 0 ? inside({ link }) : plain(url, { link });
          return url === "" || url.startsWith("#") ? inside({}) : [...inside({}), ...plain(` (${url})`)];
        }
        default: {
          const url = this.#urlOf(node);
          const link = look.link ?? this.#targetOf(url);
          const words = [node.alt, (link !== url || !node.alt) && !url.startsWith("data:") && url].filter(Boolean);
          return plain(words.length > 0 ? `[Picture: ${words.join(", ")}]` : "[Picture]", link ? { link } : {});
        }
      }
    });
  }

  /** In `2*3*4` and `=A1*B1*C1`, the stars multiply. */
  #isProduct({ position }: Md.Nodes): boolean {
    const [start = 0, end = 0] = [position?.start.offset, position?.end.offset];
    return /[\w)]/.test(this.#source[start - 1] ?? "") && /[\w($]/.test(this.#source[end] ?? "");
  }

  #urlOf(node: Md.Link | Md.Image | Md.LinkReference | Md.ImageReference): string {
    return printable("url" in node ? node.url : (this.#links.get(node.identifier)?.url ?? ""));
  }

  #targetOf(url: string): string | undefined {
    const id = percentDecoded(url.slice(1)).toLowerCase();
    if (url.startsWith("#")) return this.#ids.has(id) ? `#${id}` : undefined;
    return SAFE_LINK.test(url) && URL.canParse(url) ? new URL(url).href : undefined;
  }

  /** Word allows no footnote inside a footnote. */
  #noteNumber({ identifier }: Md.FootnoteReference): number | undefined {
    const definition = this.#footnotes.get(identifier);
    if (!definition || this.#isInNote) return undefined;
    if (!this.#numbers.has(definition)) {
      this.#isInNote = true;
      this.#numbers.set(definition, this.notes.push(this.#item({ type: "listItem", children: definition.children })));
      this.#isInNote = false;
    }
    return this.#numbers.get(definition);
  }

  /** As GitHub names headings, since that is what a model's table of contents links to. */
  #nameHeading(node: Md.Heading): void {
    const words = everyNode(node).map((one) => ("value" in one ? one.value : ""));
    const stem = words
      .join("")
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-");
    let id = stem || "section";
    for (let count = 1; this.#ids.has(id); count++) id = `${stem}-${count}`;
    this.#ids.add(id);
    this.#headingIds.set(node, id);
  }
}

function everyNode(node: Md.Nodes, except?: Md.Nodes["type"], found: Md.Nodes[] = []): Md.Nodes[] {
  if (node.type === except) return found;
  found.push(node);
  if ("children" in node) for (const child of node.children) everyNode(child, except, found);
  return found;
}
