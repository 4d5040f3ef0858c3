/** A sheet of a workbook or a CSV file. Only cells with content are held, so a far cell costs no more than a near one. */
import { checkLimit } from "../limits.js";
import { type Block, heading, marker } from "./blocks.js";
import { escapedAtStart } from "./markdown.js";
import type { Reading } from "./reading.js";
import { MERGED } from "./tables.js";

/** Rows and columns count from 0, and a range includes its last. */
export interface Range {
  top: number;
  left: number;
  bottom: number;
  right: number;
}

const MOST_TITLES = 20;

export class Sheet {
  readonly merges: Range[] = [];
  readonly hiddenRows = new Set<number>();
  readonly hiddenColumns: [first: number, last: number][] = [];
  /** Pictures, charts and text boxes. */
  readonly drawn: Block[] = [];
  readonly #rows = new Map<number, string[]>();
  /** By column, its place in the arrays of `#rows`: the order in which the columns were met. */
  readonly #places = new Map<number, number>();

  /** Adds one line of Markdown to a cell. */
  add(row: number, column: number, text: string): void {
    if (text === "") return;
    const place = this.#places.get(column) ?? this.#places.size;
    const cells = this.#rows.get(row) ?? [];
    this.#places.set(column, place);
    this.#rows.set(row, cells);
    checkLimit("cells", this.#rows.size * this.#places.size);
    cells[place] = cells[place] ? `${cells[place]} ${text}` : text;
  }

  get(row: number, column: number): string | undefined {
    return this.#rows.get(row)?.[this.#places.get(column) ?? -1];
  }

  set(row: number, column: number, text: string): void {
    const [cells, place] = [this.#rows.get(row), this.#places.get(column)];
    if (cells && place !== undefined) cells[place] = text;
  }

  /** With its name as a heading. */
  section(name: string, isHidden: boolean, reading: Reading): Block[] {
    if (reading.cells) {
      reading.cells.endSheet({ name, isHidden }, this);
      return [];
    }
    const content = this.blocks(reading);
    const state = isHidden ? "hidden sheet" : content.length === 0 ? "empty sheet" : undefined;
    return [heading(2, { text: `${name} ` }, ...(state ? [marker(state)] : [])), ...content];
  }

  /** Empty rows and columns are left out. Lone cells above the header are titles, and come before the table. */
  blocks(reading: Reading): Block[] {
    reading.spend("cells", this.#rows.size * this.#places.size);
    const rows = [...this.#rows.keys()].sort((one, other) => one - other);
    const filled = (row: number): number => this.#rows.get(row)?.filter(Boolean).length ?? 0;
    let columns = [...this.#places.keys()].sort((one, other) => one - other);
    const firstWide = rows.slice(0, MOST_TITLES + 1).findIndex((row) => filled(row) > 1);
    // A lone cell further right, just above the table, may be the heading of its column.
    const isHeader = firstWide > 0 && !this.get(rows[firstWide - 1] ?? 0, columns[0] ?? 0);
    const titles = rows.splice(0, Math.max(firstWide - (isHeader ? 1 : 0), 0)).map((row): Block => {
      const text = `${this.hiddenRows.has(row) ? "[hidden row] " : ""}${this.#rows.get(row)?.find(Boolean)}`;
      return { kind: "markdown", text: escapedAtStart(text) };
    });
    columns = columns.filter((column) => rows.some((row) => this.get(row, column)));
    for (const range of this.merges) this.#merge(range, rows, columns, reading);
    const table = rows.map((row, index) =>
      columns.map((column, at) => {
        const isHidden = index === 0 && this.hiddenColumns.some(([first, last]) => first <= column && column <= last);
        const labels = `${at === 0 && this.hiddenRows.has(row) ? "[hidden row] " : ""}${isHidden ? "[hidden column] " : ""}`;
        return labels ? (labels + (this.get(row, column) ?? "")).trim() : (this.get(row, column) ?? "");
      }),
    );
    // Programs store a sheet's pictures and charts in different orders.
    const markerIn = (block: Block): string =>
      (block.kind === "paragraph" && block.spans[0]?.isMarkdown && block.spans[0].text) || "";
    const drawn = this.drawn.toSorted((one, other) => markerIn(one).localeCompare(markerIn(other), "en"));
    return [...titles, ...(table.length > 0 ? [{ kind: "table", rows: table } as const] : []), ...drawn];
  }

  /** A value that a merged cell covers is not seen in the workbook, but sums count it. */
  #merge({ top, left, bottom, right }: Range, rows: number[], columns: number[], reading: Reading): void {
    if (!this.get(top, left)) return;
    const [coveredRows, coveredColumns] = [between(rows, top, bottom), between(columns, left, right)];
    if (coveredRows[0] !== top) return;
    if (coveredRows.length * coveredColumns.length > 1000)
      reading.spend("cells", coveredRows.length * coveredColumns.length);
    for (const row of coveredRows)
      for (const column of coveredColumns) {
        const [label, covered] = [column > left ? MERGED.left : MERGED.above, this.get(row, column)];
        if (row > top || column > left) this.set(row, column, covered ? `${label} [hidden value: ${covered}]` : label);
      }
  }
}

function between(sorted: readonly number[], first: number, last: number): number[] {
  const placeOf = (wanted: number): number => {
    let [low, high] = [0, sorted.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((sorted[middle] ?? 0) < wanted) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  return sorted.slice(placeOf(first), placeOf(last + 1));
}
