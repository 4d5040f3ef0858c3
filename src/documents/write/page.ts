/** The page of a Word or PDF file: A4, turned on its side if a table would otherwise be split. In points. */

import { everyBlock, type Prose, type Table } from "./blocks.js";
import { fit, type Needs } from "./columns.js";

export const A4 = { width: 595.3, height: 841.9 };
export const MARGIN = 64;

/** `room` is the width between the margins. */
export function pageFor({ blocks }: Prose, needsOf: (table: Table) => Needs): { isLandscape: boolean; room: number } {
  const isLandscape = everyBlock(blocks).some(
    (block) => block.kind === "table" && fit(block, needsOf(block), A4.width - 2 * MARGIN).parts.length > 1,
  );
  return { isLandscape, room: (isLandscape ? A4.height : A4.width) - 2 * MARGIN };
}
