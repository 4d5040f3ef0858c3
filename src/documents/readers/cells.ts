/** Collects a file's sheets cell by cell, for a caller that wants their values and not Markdown. */
import { checkLimit } from "../limits.js";
import type { Cell, SheetCells } from "../messages.js";
import type { Block } from "./blocks.js";

interface Layout {
  hiddenRows: ReadonlySet<number>;
  merges: readonly { top: number; left: number; bottom: number }[];
}

export class Cells {
  readonly sheets: SheetCells[] = [];
  #rows = new Map<number, Cell[]>();
  #count = 0;

  /** Rows and columns count from 0. A cell that is added again is replaced. */
  add(row: number, column: number, cell: Cell): void {
    if (cell.text === "" && cell.value === undefined && !cell.isFaulty) return;
    checkLimit("cells", ++this.#count);
    this.#cellsOf(row)[column] = cell;
  }

  /** A cell that is merged downwards stands for each of the rows that it covers. */
  endSheet(about: Omit<SheetCells, "rows">, layout?: Layout): void {
    for (const { top, left, bottom } of layout?.merges ?? []) {
      const cell = this.#rows.get(top)?.[left];
      for (let row = top + 1; cell && row <= bottom && this.#rows.has(row); row++) this.add(row, left, cell);
    }
    const rows = [...this.#rows]
      .sort(([one], [other]) => one - other)
      .map(([row, cells]) => ({ number: row + 1, cells, isHidden: layout?.hiddenRows.has(row) ?? false }));
    this.sheets.push({ ...about, rows });
    this.#rows = new Map();
  }

  #cellsOf(row: number): Cell[] {
    const cells = this.#rows.get(row) ?? [];
    this.#rows.set(row, cells);
    return cells;
  }
}

/** The cell that a reader has made this line of Markdown of. */
export function cellFrom(markdown: string): Cell {
  const struck = /^~~(.*)~~$/s.exec(markdown)?.[1];
  const text = (struck ?? markdown).replace(
    /\\([!-/:-@[-`{-~])|<br>|<\/?su[bp]>/g,
    (whole, escaped?: string) => escaped ?? (whole === "<br>" ? "\n" : ""),
  );
  return { text, ...(struck !== undefined && { isStruck: true }) };
}

/** Without their styles and links. */
export function textIn(blocks: readonly Block[]): string {
  const lines = blocks.map((block) => ("spans" in block ? block.spans.map(({ text }) => text).join("") : ""));
  return lines.join("\n").trim();
}
