/** Page headers and footers. They may hold a sender's address or "Draft", so each different one is given, once. */
import { type Block, marker, paragraph } from "./blocks.js";
import { lineOf } from "./markdown.js";

/** Their page numbers have been taken out, and "Page of" says nothing. */
export function pageMargins(kind: "header" | "footer" | "header or footer", all: readonly Block[][]): Block[] {
  const texts = new Set(all.map((blocks) => lineOf(blocks, "; ")));
  return [...texts]
    .filter((text) => /[\p{L}\p{N}]/u.test(text.replace(/\b(page|of)\b/gi, "")))
    .map((text) => paragraph(marker(`page ${kind}`, text)));
}
