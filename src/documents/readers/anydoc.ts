/** Has the library anydoc read RTF, Word 97-2003 and PowerPoint 97-2003 files. Their readers mend what it would miss. */
import type * as Anydoc from "@firecrawl/anydoc";
import { codeOf } from "../../errors.js";
import { requireInstalled } from "../../packaging/installed.js";
import { locked, pastLimit, Unreadable } from "../limits.js";
import { addParagraph, type Block, type Span } from "./blocks.js";
import { numeral } from "./numbering.js";
import type { Reading } from "./reading.js";
import { type Slot, tableOf } from "./tables.js";

const NUMBER_FORMATS = {
  bullet: "-",
  decimal: "1",
  lowerAlpha: "a",
  upperAlpha: "A",
  lowerRoman: "i",
  upperRoman: "I",
};

/** `mend` is given each paragraph's spans, in the order of the text. */
export async function readByAnydoc(
  bytes: Buffer,
  format: "rtf" | "doc" | "ppt",
  reading: Reading,
  mend: (spans: Span[]) => Span[] = (spans) => spans,
): Promise<Block[]> {
  const document = await load()
    .toDocument(bytes, format as Anydoc.Format)
    .catch((error: unknown) => {
      const code = codeOf(error);
      throw code === "encrypted" ? locked() : code === "resourceLimit" ? pastLimit("memoryBytes") : error;
    });
  const notes = new Map(document.notes.map(({ id, blocks }) => [id as string | undefined, blocks]));
  const spansOf = (inlines: Anydoc.Inline[] = [], link?: string): Span[] =>
    inlines.flatMap(({ kind, text = "", style, content, target, alt, noteId }): Span[] => {
      if (kind === "link") return spansOf(content, target?.kind === "anchor" ? undefined : target?.value);
      if (kind === "image") return [reading.omit("picture", alt)];
      if (kind !== "noteRef") return [{ ...style, link, text: kind === "lineBreak" ? "\n" : text }];
      const note = notes.get(noteId);
      return note && notes.delete(noteId) ? [reading.note(blocksOf(note))] : [];
    });
  const blocksOf = (given: Anydoc.Block[] = [], item?: { depth: number; label: string }): Block[] => {
    const blocks: Block[] = [];
    for (const { kind, level, content, list, table, blocks: inner, text = "" } of given) {
      if (list)
        for (const [index, { blocks: own, markerLabel }] of list.items.entries()) {
          const style = NUMBER_FORMATS[list.marker];
          const label = style === "-" ? "-" : (markerLabel ?? `${numeral(list.start + index, style)}.`);
          blocks.push(...blocksOf(own, { depth: item ? item.depth + 1 : 0, label }));
        }
      else if (table) {
        const slotOf = ({ cell, originCol }: Anydoc.CellSlot, column: number): Slot =>
          cell ? blocksOf(cell.blocks) : originCol === column ? "above" : "left";
        blocks.push(
          ...tableOf(
            table.grid.map((row) => row.map(slotOf)),
            reading,
          ),
        );
      } else if (inner) blocks.push({ kind: "quote", blocks: blocksOf(inner) });
      else if (kind === "codeBlock") addParagraph(blocks, mend([{ text }]), "code");
      else addParagraph(blocks, mend(spansOf(content)), level, item);
      if (item) item.label = "";
    }
    return blocks;
  };
  return blocksOf(document.blocks);
}

/** It is a native addon, so no bundle can hold it. */
function load(): typeof Anydoc {
  try {
    return requireInstalled("@firecrawl/anydoc");
  } catch {
    throw new Unreadable(
      "this format needs the package @firecrawl/anydoc, which is not installed here or has no build for this system. " +
        "Install it, or save the file as .docx or .pptx.",
    );
  }
}
