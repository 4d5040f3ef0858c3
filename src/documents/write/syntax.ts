/** Parses Markdown as models write it. */

import type { Nodes, Root } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { gfmFromMarkdown } from "mdast-util-gfm";
import { gfm } from "micromark-extension-gfm";
import { Unwritable } from "./text.js";

const LONGEST = 1_000_000;
const MOST_CELLS = 50_000;
const DEEPEST = 40;
/** The parser takes quadratic time over such a run. */
const TANGLED = /(?:[>*_[+-] ?){300}/;
const FRONT_MATTER = /^---\n(\w[\w-]*:(?: .*)?\n(?:(?:[\w-]+:|[ #-]).*\n)*?)---(?=\n|$)/;
const ALL_FENCED = /^(\s*)(`{3,}|~{3,})(?:markdown|md)[ \t]*(\n.*\n)\2\s*$/is;

export interface Syntax {
  root: Root;
  /** What the nodes' offsets refer to. Its lines have the numbers of the given text's. */
  source: string;
}

/** A fence around the whole text is taken off, and front matter is read as a block of code. */
export function parse(text: string): Syntax {
  if (text.length > LONGEST)
    throw new Unwritable(`The text has over ${LONGEST.toLocaleString("en")} characters of Markdown. Write less.`);
  if ((text.match(/\|(?!$)/gm)?.length ?? 0) > MOST_CELLS)
    throw new Unwritable(
      `The Markdown tables have over ${MOST_CELLS.toLocaleString("en")} cells. Write fewer, or bare CSV for a spreadsheet.`,
    );
  const source = text.replace(ALL_FENCED, "$1$3").replace(FRONT_MATTER, "~~~~yaml\n$1~~~~");
  const tangled = source.split("\n").findIndex((line) => TANGLED.test(line.replace(/[-_*]{4,}$|-{4,}/g, "")));
  if (tangled >= 0) throw tooDeep(tangled + 1);
  // "~5 to ~10" means "about", so only two tildes strike text out.
  const root = fromMarkdown(source, {
    extensions: [gfm({ singleTilde: false })],
    mdastExtensions: [gfmFromMarkdown()],
  });
  checkDepth(root, 0);
  return { root, source };
}

export const lineOf = (node: Nodes): number => node.position?.start.line ?? 1;

export const sourceOf = (node: Nodes, source: string): string =>
  source.slice(node.position?.start.offset, node.position?.end.offset);

function checkDepth(node: Nodes, depth: number): void {
  if (depth > DEEPEST) throw tooDeep(lineOf(node));
  if ("children" in node) for (const child of node.children) checkDepth(child, depth + 1);
}

const tooDeep = (line: number) =>
  new Unwritable(`Line ${line} has lists, quotations or emphasis nested too deeply. Nest them less.`);
