/** Writes one HTML page that needs no other file and runs no script. */

import type { Block, Span, Table } from "./blocks.js";
import { proseOf } from "./markdown.js";

const STYLE = `
body { max-width: 48rem; margin: 3rem auto; padding: 0 1.25rem; font: 1rem/1.55 system-ui, sans-serif; color: #1f2328; background: #fff; overflow-wrap: break-word; }
h1, h2, h3, h4, h5, h6 { margin: 1.5em 0 0.5em; line-height: 1.25; color: #1f3a5f; }
a { color: #0b5cad; }
li > p { margin: 0.25em 0; }
code { font: 0.9em ui-monospace, Consolas, monospace; background: #f3f4f6; }
pre { padding: 0.75rem; background: #f3f4f6; white-space: pre-wrap; }
blockquote { margin-inline: 0; padding-inline-start: 1rem; border-inline-start: 3px solid #c5ccd6; color: #4b5563; }
hr { margin: 1.5rem 0; border: 0; border-top: 1px solid #c5ccd6; }
.table { margin: 1rem 0; overflow-x: auto; }
table { min-width: 100%; border-collapse: collapse; font-size: 0.95em; }
th, td { padding: 0.35rem 0.6rem; border: 1px solid #c5ccd6; text-align: start; vertical-align: top; }
th { background: #e8edf4; }
.center { text-align: center; }
.right { text-align: right; }
.notes { font-size: 0.9em; }
@media print { body { max-width: none; margin: 0; } th, td { overflow-wrap: anywhere; } }
`;

export function write(text: string): Uint8Array {
  const { title = "Document", blocks, notes } = proseOf(text);
  const items = notes.map((note, index) => `<li id="note:${index + 1}">${blocksOf(note)}</li>\n`);
  return new TextEncoder().encode(`<!doctype html>
<html>
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${escaped(title)}</title>
<style>${STYLE}</style>
</head>
<body>
${blocksOf(blocks)}${items.length > 0 ? `\n<hr>\n<ol class="notes">\n${items.join("")}</ol>` : ""}
</body>
</html>
`);
}

const blocksOf = (blocks: Block[]): string => blocks.map(blockOf).join("\n");

function blockOf(block: Block): string {
  switch (block.kind) {
    case "heading":
      return `<h${block.level} id="${escaped(block.id)}" dir="auto">${spansOf(block.spans)}</h${block.level}>`;
    case "paragraph":
      return `<p dir="auto">${spansOf(block.spans)}</p>`;
    case "code":
      return `<pre><code>${escaped(block.text)}</code></pre>`;
    case "quote":
      return `<blockquote>\n${blocksOf(block.blocks)}\n</blockquote>`;
    case "rule":
      return "<hr>";
    case "list": {
      const items = block.items.map((item) => `<li>${blocksOf(item)}</li>\n`).join("");
      return block.start === undefined ? `<ul>\n${items}</ul>` : `<ol start="${block.start}">\n${items}</ol>`;
    }
    case "table":
      return tableOf(block);
  }
}

function tableOf({ rows: [header = [], ...rows], align }: Table): string {
  const rowOf = (cells: Span[][], tag: string) => {
    const inside = cells.map((cell, index) => `<${tag} class="${align[index]}" dir="auto">${spansOf(cell)}</${tag}>`);
    return `<tr>${inside.join("")}</tr>\n`;
  };
  const body = rows.map((row) => rowOf(row, "td")).join("");
  return `<div class="table"><table>\n<thead>${rowOf(header, "th")}</thead>\n<tbody>\n${body}</tbody>\n</table></div>`;
}

const spansOf = (spans: Span[]): string => spans.map(spanOf).join("");

function spanOf({ text, code, bold, italic, struck, script, link, note }: Span): string {
  if (note) return `<sup><a href="#note:${note}">${note}</a></sup>`;
  const tags = [code && "code", italic && "em", bold && "strong", struck && "del", script].filter((tag) => tag);
  const html = tags.reduce<string>(
    (inside, tag) => `<${tag}>${inside}</${tag}>`,
    escaped(text).replaceAll("\n", "<br>"),
  );
  return link ? `<a href="${escaped(link)}" rel="noreferrer">${html}</a>` : html;
}

const escaped = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll('"', "&quot;");
