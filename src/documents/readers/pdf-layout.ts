/**
 * Makes paragraphs, headings, lists and tables of a page's pieces of text. It keeps the order in which they were drawn
 * and drops none, so where it misjudges the layout the words are still all there.
 */
import { addParagraph, type Block, paragraph, type Span } from "./blocks.js";
import { lineOf } from "./markdown.js";
import type { Box, PdfPage, Text } from "./pdf-page.js";

/** Text on one baseline, with no wide gap or border in it. */
interface Line extends Omit<Text, "text"> {
  spans: Span[];
}

/** Lines that follow each other downwards: a paragraph, or a table's cell. */
interface Cell {
  lines: [Line, ...Line[]];
  left: number;
  right: number;
}

/** Distances are in multiples of the font's size. */
const WORD_GAP = 0.12;
const COLUMN_GAP = 0.95;
const FIGURE_GAP = 0.5;
const LINE_STEP = 1.45;
/** A taller block beside another is a column of the page, and no cell. */
const MOST_LINES_IN_A_CELL = 12;
const BULLET = /^[•◦▪■●○‣·\uf000-\uf0ff]/;
const NUMBER = /^(\(?(\d{1,3}(\.\d{1,3})*|[a-z]|[ivx]{2,5})[.)]|\d{1,2}(\.\d{1,2})+|[-–])$/i;

export function layOut({ texts, borders, strokes }: PdfPage, headingSizes: readonly number[]): Block[] {
  const blocks: Block[] = [];
  let table: Cell[][] = [];
  const endTable = (): void => {
    if (table.length > 1) blocks.push(tableOf(table));
    else
      for (const row of table)
        blocks.push(paragraph(...row.flatMap((cell) => [{ text: "\t" }, ...joined(cell, true)])));
    table = [];
  };
  for (const row of rowsOf(linesOf(texts, borders), strokes)) {
    const [first, second] = row;
    if (!first) continue;
    const label = row.length === 2 && table.length === 0 ? plain(first.lines[0]) : "";
    const isItem = first.lines.length === 1 && (NUMBER.test(label) || (label.length === 1 && BULLET.test(label)));
    if (second && !isItem) {
      table.push(row);
      continue;
    }
    endTable();
    const cell = second ?? first;
    const spans = joined(cell, false);
    const level = cell.lines.length <= 3 ? headingSizes.indexOf(Math.round(cell.lines[0].size)) + 1 : 0;
    const bullet = !isItem && spans[0] && BULLET.test(spans[0].text) ? spans[0] : undefined;
    if (bullet) bullet.text = bullet.text.slice(1);
    const item = isItem || bullet ? { depth: 0, label: /\w/.test(label) ? label : "-" } : undefined;
    addParagraph(blocks, spans, level || undefined, item);
  }
  endTable();
  return blocks;
}

/** The size that most characters have. */
export function commonSize(texts: readonly Text[]): number {
  const counts = new Map<number, number>();
  for (const { size, text } of texts) counts.set(Math.round(size), (counts.get(Math.round(size)) ?? 0) + text.length);
  return [...counts].sort((one, other) => other[1] - one[1])[0]?.[0] ?? 0;
}

function linesOf(texts: readonly Text[], borders: readonly Box[]): Line[] {
  const lines: Line[] = [];
  let hasSpace = false;
  for (const { text, isStruck: strike, ...place } of texts) {
    const line = lines.at(-1);
    if (text.trim() === "") {
      hasSpace = true;
      continue;
    }
    const size = Math.max(place.size, line?.size ?? 0);
    // Scripts that run from right to left may be drawn in that direction.
    const gap = line ? Math.max(place.left - line.right, line.left - place.right) : 0;
    const isBordered = (box: Box): boolean =>
      box.left > (line?.right ?? 0) - 1 && box.right < place.left + 1 && box.bottom < place.y && box.top > place.y;
    const isBetweenFigures = /\d$/.test(line?.spans.at(-1)?.text ?? "") && /^[-\d]/.test(text);
    const widest = (isBetweenFigures ? FIGURE_GAP : COLUMN_GAP) * size;
    if (!line || Math.abs(place.y - line.y) > 0.6 * size || gap > widest || borders.some(isBordered))
      lines.push({ ...place, spans: [{ text, strike }] });
    else {
      const shift = place.size < 0.9 * line.size ? (place.y - line.y) / size : 0;
      if (hasSpace || Math.abs(gap) > (gap > 0 ? WORD_GAP : 1) * size) line.spans.push({ text: " " });
      line.spans.push({ text, strike, script: shift > 0.15 ? "sup" : shift < -0.05 ? "sub" : undefined });
      if (place.size > line.size) Object.assign(line, { size, y: place.y });
      Object.assign(line, { left: Math.min(line.left, place.left), right: Math.max(line.right, place.right) });
    }
    hasSpace = false;
  }
  return lines;
}

/** Programs draw a table cell by cell, so a line that is further right and no lower than its row begins a new cell. */
function rowsOf(lines: readonly Line[], strokes: readonly Box[]): Cell[][] {
  const rows: Cell[][] = [];
  for (const line of lines) {
    const row = rows.at(-1) ?? [];
    const [cell, own] = [row.at(-1), cellOf([line])];
    const last = cell?.lines.at(-1);
    if (!cell || !last) {
      rows.push([own]);
      continue;
    }
    const step = (last.y - line.y) / line.size;
    const isRight = line.left >= last.right - 1;
    const top = Math.max(...row.map(({ lines }) => lines[0].y));
    const bottom = Math.min(...row.map(({ lines }) => lines.at(-1)?.y ?? 0));
    const [head, ...others] = cell.lines;
    const isWrapped = line.left >= cell.right && (row.length > 1 || /^\p{Ll}/u.test(plain(last)));
    if (isRight && Math.abs(step) < 0.3 && others.length > 0 && !isWrapped) {
      // The last line was taken for more of the text above, and turns out to begin a row.
      row[row.length - 1] = cellOf([head, ...others.slice(0, -1)]);
      rows.push([cellOf([last]), own]);
    } else if (
      isRight &&
      line.left >= cell.right - 1 &&
      isLevel(line, top, bottom) &&
      cell.lines.length <= MOST_LINES_IN_A_CELL
    )
      row.push(own);
    else if (step > 0.6 && step < LINE_STEP && continues(line, row, last) && !isRuledOff(last, line, strokes)) {
      cell.lines.push(line);
      Object.assign(cell, { left: Math.min(cell.left, line.left), right: Math.max(cell.right, line.right) });
    } else rows.push([own]);
  }
  return rows;
}

/** Cells are set at the top, in the middle or at the bottom of their row, so a tall one may begin above the others. */
function isLevel({ y, size }: Line, top: number, bottom: number): boolean {
  return y > bottom - 0.7 * size && y < top + 4 * size;
}

function continues(line: Line, row: readonly Cell[], last: Line): boolean {
  const overlaps = line.left < last.right && line.right > last.left && line.left > (row.at(-2)?.right ?? -Infinity);
  return overlaps && Math.abs(line.size - last.size) < 0.1 * line.size && !BULLET.test(plain(line));
}

/** An underline is no longer than its text. */
function isRuledOff(above: Line, below: Line, strokes: readonly Box[]): boolean {
  return strokes.some(
    ({ left, right, top }) => top < above.y && top > below.y && left < above.left - 0.5 && right > above.right + 0.5,
  );
}

function cellOf(lines: Cell["lines"]): Cell {
  return {
    lines,
    left: Math.min(...lines.map(({ left }) => left)),
    right: Math.max(...lines.map(({ right }) => right)),
  };
}

/** A line that ended with room for the next word was ended on purpose, as in an address. */
function joined({ lines, left, right }: Cell, isInTable: boolean): Span[] {
  return lines.flatMap((line, index) => {
    const before = lines[index - 1];
    if (!before) return line.spans;
    const text = plain(line);
    const firstWord = ((line.right - line.left) * (text.search(/\s|$/) + 2)) / text.length;
    const isWrapped =
      before.right + firstWord > right && (isInTable || right - left > 18 * line.size) && !/^\d+[.)]/.test(text);
    const isHyphenated = /\p{L}-$/u.test(plain(before));
    return [
      {
        text:
          !isWrapped || (isInTable && /\d$/.test(plain(before)) && /^\d/.test(text)) ? "\n" : isHyphenated ? "" : " ",
      },
      ...line.spans,
    ];
  });
}

/** The fullest rows give the columns. A cell goes under the first that it overlaps, so empty cells stay empty. */
function tableOf(rows: readonly Cell[][]): Block {
  const columns: { left: number; right: number }[] = [];
  const overlapping = (cell: Cell) => columns.filter(({ left, right }) => cell.left < right && cell.right > left);
  const most = Math.max(...rows.map((row) => row.length));
  for (const row of rows.toSorted((one, other) => other.length - one.length))
    for (const [index, cell] of row.entries()) {
      const met = overlapping(cell);
      // A heading at the left of its column and figures at the right need not overlap.
      const own =
        met.length === 0 && row.length === most && isBetween(cell, columns, index, most) ? columns[index] : met[0];
      if (!own) columns.push({ left: cell.left, right: cell.right });
      else if (met.length <= 1)
        Object.assign(own, { left: Math.min(own.left, cell.left), right: Math.max(own.right, cell.right) });
    }
  columns.sort((one, other) => one.left - other.left);
  const texts = rows.map((row) => {
    const cells: string[] = [];
    for (const cell of row) {
      const at = Math.max(
        columns.findIndex(({ left, right }) => cell.left < right && cell.right > left),
        cells.length,
      );
      cells[at] = lineOf([paragraph(...joined(cell, true))]);
    }
    return cells;
  });
  return { kind: "table", rows: underHeadings(texts) };
}

/** Figures at the right of a column need not overlap its heading. They have then come out as a column with none. */
function underHeadings(rows: string[][]): string[][] {
  const [header = []] = rows;
  if (/\d/.test(header.join(""))) return rows;
  for (let at = Math.max(...rows.map(({ length }) => length)) - 1; at > 0; at--)
    if (!header[at] && header[at - 1] && rows.every((row) => !row[at] || !row[at - 1]))
      for (const row of rows) row.splice(at - 1, 2, row[at - 1] || row[at] || "");
  return rows.map((row) => Array.from(row, (cell) => cell ?? ""));
}

function isBetween(
  cell: Cell,
  columns: readonly { left: number; right: number }[],
  index: number,
  count: number,
): boolean {
  return (
    columns.length === count &&
    cell.left >= (columns[index - 1]?.right ?? -Infinity) &&
    cell.right <= (columns[index + 1]?.left ?? Infinity)
  );
}

function plain({ spans }: Line): string {
  return spans
    .map(({ text }) => text)
    .join("")
    .trim();
}
