/** An entry: the lines that a stage adds to the end of a file that others write too, such as a log. */
import { hunksOf, linesOf, textOfLines } from "./lines.js";

export interface Addition {
  /** The file as the stage was shown it. An equal entry in there is an older one. */
  before: string;
  /** It ends with a line break. */
  entry: string;
}

/** Where an entry is among a file's lines. `untouched` are those of them that are as the stage wrote them. */
interface Location {
  start: number;
  end: number;
  untouched: number[];
}

const ended = (text: string): string => (text === "" || text.endsWith("\n") ? text : `${text}\n`);

const weightOf = (lines: (string | undefined)[]): number => lines.join("").replace(/\s/g, "").length;

export const withEntry = (text: string, entry: string): string => ended(text) + entry;

/** What is new in `given`, which may be the entry alone or the whole file with the entry in it. */
export function entryIn(before: string, given: string, path: string): string {
  const [old, lines] = [linesOf(before.trimEnd()), linesOf(given)];
  if (old.length === 0) return ended(given);
  if (ended(given).startsWith(ended(before)) && (old.length > 1 || lines.length > 1))
    return ended(given).slice(ended(before).length);
  if (old.length === 1 && lines.length === 1) return ended(given);
  const hunks = hunksOf(old, lines);
  const dropped = weightOf(hunks.flatMap(({ start, end }) => old.slice(start, end)));
  const isTitle = /\.[ct]sv$/i.test(path) || old.filter((line) => line.startsWith("# ")).join() === old[0];
  // Entries are often much alike, so a few shared lines do not make a text a copy of the file.
  const isCopy = dropped === 0 || (old.length > 8 && dropped * 4 < weightOf(old));
  if (isCopy) return textOfLines(hunks.flatMap((hunk) => hunk.lines));
  return isTitle && lines[0] === old[0] ? textOfLines(withoutCopied(old, lines)) : ended(given);
}

/** Of a text that begins as the file does: what follows the title and any whole paragraphs or rows that it repeats. */
function withoutCopied(old: string[], lines: string[]): string[] {
  let same = 1;
  while (same < lines.length && lines[same] === old[same]) same++;
  const hasParagraphs = old.slice(2).includes("") || old.some((line) => line.startsWith("##"));
  return lines.slice(hasParagraphs ? Math.max(1, lines.lastIndexOf("", same - 1)) : same);
}

/** The entry is in the file word for word. */
export function holdsEntry(text: string, addition: Addition): boolean {
  return exactly(linesOf(text), addition) !== undefined;
}

/** The entry as people have left it. Nothing if they have taken it out. */
export function entryAsLeft(text: string, addition: Addition): string | undefined {
  const lines = linesOf(text);
  const found = locate(lines, addition);
  return found && textOfLines(lines.slice(found.start, found.end));
}

/** Nothing unless the entry is there word for word. */
export function replaceEntry(text: string, addition: Addition, entry: string): string | undefined {
  const lines = linesOf(text);
  const found = exactly(lines, addition);
  return found && textOfLines(lines.slice(0, found.start)) + entry + textOfLines(lines.slice(found.end));
}

/**
 * `asLeft` is the entry as it was last recorded, with any edit. Only lines within that, found word for word, are taken
 * out, so doing it twice cannot touch a similar entry. A line that a person wrote or changed stays, and so does all
 * of an entry that is now more theirs than the stage's.
 */
export function withoutEntry(text: string, addition: Addition, asLeft = addition.entry): string {
  const lines = linesOf(text);
  const found = exactly(lines, { ...addition, entry: asLeft });
  if (!found) return text;
  const within = locate(linesOf(asLeft), { before: "", entry: addition.entry });
  const untouched = new Set(within?.untouched.map((at) => found.start + at));
  // Lines that older entries have too say nothing of whose entry this is.
  const common = new Set(linesOf(addition.before));
  const ownWeight = (some: (string | undefined)[]): number => weightOf(some.filter((line) => !common.has(line ?? "")));
  if (ownWeight([...untouched].map((at) => lines[at])) * 2 < ownWeight(linesOf(addition.entry))) return text;
  const rest = textOfLines(lines.filter((_, at) => !untouched.has(at)));
  if (rest === ended(addition.before)) return addition.before;
  return text.endsWith("\n") || untouched.has(lines.length - 1) ? rest : rest.slice(0, -1);
}

function exactly(lines: string[], { before, entry }: Addition): Location | undefined {
  const wanted = linesOf(entry);
  const startsIn = (all: string[]): number[] =>
    all.flatMap((_, at) => (wanted.every((line, offset) => all[at + offset] === line) ? at : []));
  const start = startsIn(lines)[startsIn(linesOf(before)).length];
  if (start === undefined) return undefined;
  return { start, end: start + wanted.length, untouched: wanted.map((_, offset) => start + offset) };
}

function locate(lines: string[], addition: Addition): Location | undefined {
  const exact = exactly(lines, addition);
  if (exact) return exact;
  const first = linesOf(addition.before).length;
  const base = linesOf(withEntry(addition.before, addition.entry));
  const [untouched, changed]: [number[], number[]] = [[], []];
  let [at, shift] = [first, 0];
  for (const { start, end, lines: added } of [...hunksOf(base, lines), { start: base.length, end: 0, lines: [] }]) {
    for (; at < start; at++) untouched.push(at + shift);
    // Of the lines that replace an end of the entry, any beyond the number replaced are a neighbouring entry's.
    const count = Math.min(added.length, end - Math.max(start, first));
    const skipped = start < first ? added.length - count : 0;
    for (let offset = 0; offset < count; offset++) changed.push(start + shift + skipped + offset);
    at = Math.max(at, end);
    shift += added.length - (end - start);
  }
  const all = [...untouched, ...changed].sort((one, other) => one - other);
  if (weightOf(all.map((index) => lines[index])) === 0) return undefined;
  return { start: all[0] as number, end: (all.at(-1) as number) + 1, untouched };
}
