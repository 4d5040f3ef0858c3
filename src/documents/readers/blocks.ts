/** What every reader makes of its format. One writer turns it into Markdown, so the same content reads the same. */

export interface Style {
  bold?: boolean | undefined;
  italic?: boolean | undefined;
  strike?: boolean | undefined;
  code?: boolean | undefined;
  script?: "sup" | "sub" | undefined;
  link?: string | undefined;
}

/** `\n` in the text is a line break. */
export interface Span extends Style {
  text: string;
  /** The text is Markdown already: a marker, or a note's number. */
  isMarkdown?: true;
}

export type Block =
  | { kind: "paragraph"; spans: Span[] }
  | { kind: "heading"; level: number; spans: Span[] }
  /** `label` is "-", a number as the document shows it, or "" for a further paragraph of the item. `depth` is from 0. */
  | { kind: "item"; depth: number; label: string; spans: Span[] }
  | { kind: "quote"; blocks: Block[] }
  | { kind: "code"; text: string }
  /** Each cell is one line of Markdown. The first row is the header. */
  | { kind: "table"; rows: string[][] }
  | { kind: "markdown"; text: string };

export function paragraph(...spans: Span[]): Block {
  return { kind: "paragraph", spans };
}

export function heading(level: number, ...spans: Span[]): Block {
  return { kind: "heading", level, spans };
}

/** Stepwell's own remark within a document's text, such as `[hidden sheet]` or `[comment by Ann: Too long?]`. */
export function marker(what: string, detail = ""): Span {
  const said = detail.replace(/\s+/g, " ").trim();
  return { text: `[${what}${said && `: ${said}`}]`, isMarkdown: true };
}

export function comment(author: string | undefined, text: string): Span {
  return marker(author?.trim() ? `comment by ${author.trim()}` : "comment", text);
}

export function isBlank(spans: readonly Span[]): boolean {
  return spans.every(({ text }) => text.trim() === "");
}

/** What a paragraph style's name says of the paragraph, in Word's and LibreOffice's words. */
export function roleOfStyle(name: string): number | "quote" | "code" | undefined {
  const level = /^heading ?([1-9])$/i.exec(name)?.[1];
  if (level) return Number(level);
  if (/^title$/i.test(name)) return 1;
  if (/^((intense |block )?quot(e|ations?)|block text)$/i.test(name)) return "quote";
  return /^(source code|code( block)?|html preformatted|preformatted text)$/i.test(name) ? "code" : undefined;
}

/** Adds a paragraph of a word processor's file. Neighbours of one quotation or listing become one block. */
export function addParagraph(
  blocks: Block[],
  spans: Span[],
  role: ReturnType<typeof roleOfStyle>,
  number?: { depth: number; label: string },
): void {
  const last = blocks.at(-1);
  if (role === "code") {
    const text = spans.map((span) => span.text).join("");
    if (last?.kind === "code") last.text += `\n${text}`;
    else blocks.push({ kind: "code", text });
  } else if (isBlank(spans)) return;
  else if (typeof role === "number")
    blocks.push(heading(role, ...(number && number.label !== "-" ? [{ text: `${number.label} ` }] : []), ...spans));
  else if (role !== "quote") blocks.push(number ? { kind: "item", ...number, spans } : { kind: "paragraph", spans });
  else if (last?.kind === "quote") addParagraph(last.blocks, spans, undefined, number);
  else {
    const quoted: Block[] = [];
    addParagraph(quoted, spans, undefined, number);
    blocks.push({ kind: "quote", blocks: quoted });
  }
}
