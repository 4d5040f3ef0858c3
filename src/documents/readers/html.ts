/** HTML pages, and the HTML in mail and books. No script runs, and no style sheet, picture or frame is fetched. */
import { decodeText, encodingNamed } from "../../system/text.js";
import { startOf } from "../kinds.js";
import { addParagraph, type Block, heading, marker, paragraph, type Span, type Style } from "./blocks.js";
import { applyClasses } from "./css.js";
import { numeral } from "./numbering.js";
import type { Omission, Reading } from "./reading.js";
import { countOf, slotsOf, tableOf } from "./tables.js";
import { type Element, elementsOf, find, type Node, textOf, treeBuilder } from "./xml.js";

const words = (text: string): Set<string> => new Set(text.split(" "));
const UNSHOWN = words("script style template title meta link datalist rp annotation xml");
const BLOCKS = words(
  "address article aside body caption center dd details dialog div dl dt fieldset figcaption figure footer form header " +
    "hgroup hr legend main nav noscript p section summary td th tr",
);
const OBJECTS = new Map<string, Omission>([
  ["img", "picture"],
  ["svg", "picture"],
  ["canvas", "drawing"],
  ["math", "equation"],
  ["audio", "audio or video"],
  ["video", "audio or video"],
  ...["iframe", "frame", "object", "embed"].map((name) => [name, "embedded object"] as const),
]);
const STYLES: [tags: Set<string>, css: RegExp | undefined, style: Style][] = [
  [words("b strong"), /font-weight:\s*(bold|[6-9]00)/, { bold: true }],
  [words(""), /font-weight:\s*(normal|400)/, { bold: false }],
  [words("i em"), /font-style:\s*italic/, { italic: true }],
  [words("s strike del"), /line-through/, { strike: true }],
  [words("code kbd samp tt"), undefined, { code: true }],
  [words("sup"), /vertical-align:\s*super/, { script: "sup" }],
  [words("sub"), /vertical-align:\s*sub/, { script: "sub" }],
];

/** In the encoding that the page declares, unless a byte-order mark or the user names another. */
export function decodePage(bytes: Buffer, { name, encoding }: { name: string; encoding: string | undefined }): string {
  const start = startOf(bytes, 65_536).replace(/<!--.*?-->/gs, "");
  const declared = /<(?:meta\b[^<>]*?charset|\?xml\b[^<>]*?encoding)\s*=\s*["']?\s*([\w:.-]+)/i.exec(start)?.[1];
  // A declaration that could be read as ASCII is not in UTF-16, and one of UTF-8 is often a template's, and untrue.
  if (declared === undefined || /^(utf-?(8|16)|unicode)/i.test(declared)) return decodeText(bytes, { name, encoding });
  return decodeText(bytes, { name, encoding: isKnownEncoding(declared) ? declared : encoding });
}

export function isKnownEncoding(label: string): boolean {
  try {
    return Boolean(encodingNamed(label));
  } catch {
    return false;
  }
}

/** A page's title is its heading, where it has no other. */
export function readHtml(text: string, reading: Reading, kind: "page" | "xhtml" | "mail" = "page", css = ""): Block[] {
  const tree = treeBuilder(kind === "xhtml" || /^\s*<\?xml/.test(text) ? "xhtml" : "html");
  tree.write(text);
  const root = tree.end();
  applyClasses(root, css + find(root, "style").map(textOf).join(""));
  const blocks = new Flow(reading).read(root.children, {});
  if (kind !== "page") return blocks;
  if (blocks.length === 0 && find(root, "script").length > 0) {
    reading.omitNamed("what the page's scripts would show");
    blocks.push(paragraph(marker("not read", "what the page's scripts would show")));
  }
  const title = textOf(find(root, "title", "svg").find(({ name }) => name === "title"));
  return title.trim() && find(root, "h1").length === 0 ? [heading(1, { text: title }), ...blocks] : blocks;
}

interface Context extends Style {
  keepsLines?: boolean | undefined;
  level?: number | undefined;
}

/** Gathers text into paragraphs, and ends one wherever a block begins or ends. */
class Flow {
  readonly #reading: Reading;
  readonly #blocks: Block[] = [];
  #spans: Span[] = [];
  /** The list item being read. Its label is "" once its first paragraph has been given. */
  #item: { depth: number; label: string } | undefined;

  constructor(reading: Reading) {
    this.#reading = reading;
  }

  read(nodes: readonly Node[], context: Context): Block[] {
    for (const node of nodes) this.#node(node, context);
    this.#endParagraph();
    return this.#blocks;
  }

  #endParagraph(level?: number): void {
    const count = this.#blocks.length;
    addParagraph(this.#blocks, this.#spans, level, this.#item?.label === "" && level ? undefined : this.#item);
    if (this.#item && this.#blocks.length > count) this.#item.label = "";
    this.#spans = [];
  }

  #text(given: string, { keepsLines, level: _, ...style }: Context): void {
    const text = keepsLines ? given : given.replace(/[ \t\n\r\f]+/g, " ");
    const isAfterSpace = !keepsLines && /[ \n]$/.test(this.#spans.at(-1)?.text ?? " ");
    const own = isAfterSpace ? text.replace(/^ /, "") : text;
    if (own !== "") this.#spans.push({ ...style, text: own });
  }

  #node(node: Node, context: Context): void {
    if (typeof node === "string") this.#text(node, context);
    else this.#element(node, context);
  }

  #element(node: Element, outer: Context): void {
    const { name, attributes, children } = node;
    if (UNSHOWN.has(name)) return;
    if (isHidden(node)) {
      if (/[\p{L}\p{N}]/u.test(textOf(node))) this.#spans.push(this.#reading.omit("hidden text"));
      return;
    }
    const context = contextOf(node, outer);
    const object = OBJECTS.get(name);
    const level = /^h([1-6])$/.exec(name)?.[1];
    if (object) {
      // A tracking pixel, or a spacer.
      if ([attributes.width, attributes.height].some((size) => /^[01](px)?$/.test(size ?? "")) && !attributes.alt)
        return;
      const description = attributes.alt ?? attributes.alttext ?? attributes.title ?? textOf(find(node, "title")[0]);
      this.#spans.push({ ...this.#reading.omit(object, description), link: context.link });
    } else if (name === "br") this.#spans.push({ text: "\n" });
    else if (name === "input" || name === "select") this.#text(` ${controlText(node)} `, context);
    else if (name === "q" || name === "rt")
      this.#all(name === "q" ? ["“", ...children, "”"] : ["(", ...children, ")"], context);
    else if (level || BLOCKS.has(name) || /^(table|[ou]l|menu|li|pre|blockquote)$/.test(name)) {
      this.#endParagraph(outer.level);
      this.#block(node, level ? { ...context, level: Number(level) } : context);
    } else {
      this.#all(children, context);
      if (name === "button") this.#text(" ", outer);
    }
  }

  #all(nodes: readonly Node[], context: Context): void {
    for (const node of nodes) this.#node(node, context);
  }

  #block(element: Element, context: Context): void {
    const { name, children } = element;
    if (name === "pre") this.#blocks.push({ kind: "code", text: preformatted(element) });
    else if (name === "blockquote")
      this.#blocks.push({ kind: "quote", blocks: new Flow(this.#reading).read(children, context) });
    else if (name === "table") this.#table(element, context);
    else if (/^([ou]l|menu)$/.test(name)) this.#list(element, context);
    else this.#all(children, context);
    this.#endParagraph(context.level);
  }

  #list({ name, attributes, children }: Element, context: Context): void {
    const outer = this.#item;
    const depth = outer ? outer.depth + 1 : 0;
    const items = children.filter((node) => typeof node !== "string" && node.name === "li");
    const step = attributes.reversed === undefined ? 1 : -1;
    let count = Number.parseInt(attributes.start ?? "", 10);
    if (Number.isNaN(count)) count = step > 0 ? 1 : items.length;
    this.#item = { depth, label: "" };
    for (const node of children) {
      if (typeof node !== "string" && node.name === "li") {
        this.#endParagraph();
        count = Number(node.attributes.value) || count;
        this.#item = { depth, label: name === "ol" ? `${numeral(count, attributes.type || "1")}.` : "-" };
        count += step;
      }
      this.#node(node, context);
    }
    this.#endParagraph();
    this.#item = outer;
  }

  /** Mail and old pages are laid out with tables. Those are read as the text that they hold. */
  #table(table: Element, context: Context): void {
    const parts = find(table, "thead", "tfoot", "tr", "table");
    const rowsIn = (name: string) => parts.filter((part) => part.name === name).flatMap((part) => find(part, "tr"));
    const rows = [...rowsIn("thead"), ...parts.filter(({ name }) => name === "tr"), ...rowsIn("tfoot")];
    const cells = rows.map((row) => find(row, "td", "th"));
    const hasHeader = cells.some((row) => row.some(({ name }) => name === "th"));
    const isNest = !hasHeader && find(table, "table").length > 0;
    const hasStrays =
      find(table, "td", "th", "caption").length > cells.flat().length + elementsOf(table, "caption").length;
    if (isNest || hasStrays || (!hasHeader && cells.every((row) => row.length < 2))) {
      this.#all(table.children, context);
      return;
    }
    // Browsers show above the table whatever is in it but in no cell.
    this.#all(outsideCells(table), context);
    this.#endParagraph();
    const spanning = cells.map((row, index) =>
      row.map((cell, at) => {
        const { colspan, rowspan } = cell.attributes;
        const blocks = new Flow(this.#reading).read(cell.children, contextOf(cell, context));
        const hidden = isHidden(cell)
          ? "hidden cell"
          : at === 0 && rows[index] && isHidden(rows[index]) && "hidden row";
        return {
          blocks: hidden ? [paragraph(marker(hidden)), ...blocks] : blocks,
          columns: Math.min(countOf(colspan), 1000),
          rows: rowspan === "0" ? rows.length : countOf(rowspan),
        };
      }),
    );
    // A browser gives no room to columns in which no cell begins, as with colspan="100" for a whole row.
    const slots = slotsOf(spanning, this.#reading);
    const width = slots.reduce((most, row) => Math.max(most, row.findLastIndex((slot) => slot !== "left") + 1), 0);
    this.#blocks.push(
      ...tableOf(
        slots.map((row) => row.slice(0, width)),
        this.#reading,
      ),
    );
  }
}

function outsideCells({ children }: Element): Node[] {
  return children.flatMap((node): Node[] => {
    if (typeof node === "string" || node.name === "caption") return [node];
    if (node.name === "td" || node.name === "th") return [];
    return find(node, "td", "th").length > 0 ? outsideCells(node) : [node];
  });
}

function isHidden({ attributes: { hidden, style = "" } }: Element): boolean {
  return (
    (hidden !== undefined && hidden !== "until-found") || /(^|[;\s])(display:\s*none|visibility:\s*hidden)/i.test(style)
  );
}

function contextOf({ name, attributes: { style = "", href = "" } }: Element, outer: Context): Context {
  const context = { ...outer };
  for (const [tags, css, own] of STYLES)
    if (tags.has(name) || css?.test(style.toLowerCase())) Object.assign(context, own);
  if (name === "a" && !/^\s*(#|javascript:|data:|cid:|$)/i.test(href)) context.link = href.trim();
  if (name === "textarea" || /white-space:\s*pre/i.test(style)) context.keepsLines = true;
  return context;
}

function controlText(control: Element): string {
  const { type = "", value = "", checked } = control.attributes;
  if (control.name === "select") {
    const options = find(control, "option");
    return textOf(options.find(({ attributes }) => attributes.selected !== undefined) ?? options[0]);
  }
  if (/^(checkbox|radio)$/i.test(type)) return checked === undefined ? "☐" : "☒";
  return /^(hidden|password)$/i.test(type) ? "" : value;
}

function preformatted(node: Node): string {
  if (typeof node === "string") return node;
  return node.name === "br" ? "\n" : node.children.map(preformatted).join("") + (BLOCKS.has(node.name) ? "\n" : "");
}
