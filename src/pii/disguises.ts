/** Formatting and file names hide personal data from rules that expect prose. This shows the rules the prose. */
import { lazily, type Span } from "./spans.js";

type Find = (text: string) => Span[];

/** Markdown's emphasis and escapes. A lone star between digits multiplies. */
const MARKS = /(?<![*\d])\*{1,3}(?!\*)|(?<=\d)(?:\*{2,3}(?!\*)|\*(?![*\d]))|~~|\\(?=[_.+-])/g;
const EMPHASIS = /\*|~~/;
const ENDING =
  /\.(?:do[ct][xm]?|xl[st][xm]?|pp[ts][xm]?|od[tsp]|pdf|rtf|epub|eml|msg|html?|[ct]sv|txt|md|vtt|srt|jpe?g|png)\b/gi;
const LONGEST_PATH = 200;
const PATH_BREAK = lazily(String.raw`[/\\_-]|(?<=\p{Ll})(?=\p{Lu})`, "gu");

/** What `find` finds in the text as it is, without its marks, and in the words of its files' paths. Spans may overlap. */
export function findUndisguised(text: string, find: Find, findNames: Find): Span[] {
  const inPaths = pathsIn(text).flatMap(([start, path]) =>
    findRewritten(path, PATH_BREAK(), (found) => (/[/\\]/.test(found) ? "\n" : " "), findNames).map((span) => ({
      ...span,
      start: start + span.start,
      end: start + span.end,
    })),
  );
  return [...find(text), ...findRewritten(text, MARKS, () => "", find), ...inPaths];
}

/** Leaves emphasis out of a finding, or its placeholder would carry half of a pair of stars wherever it is put. */
export function aroundEmphasis(text: string, span: Span): Span[] {
  const found = text.slice(span.start, span.end);
  if (!EMPHASIS.test(found)) return [span];
  return Array.from(found.matchAll(/[^*~\s](?:[^*~]*[^*~\s])?/g), ({ 0: part, index }) => ({
    type: span.type,
    start: span.start + index,
    end: span.start + index + part.length,
  }));
}

/** Each with where it begins, and without its ending. A name may have spaces, so a path begins at its first folder. */
function pathsIn(text: string): [start: number, path: string][] {
  let free = 0;
  return Array.from(text.matchAll(ENDING), ({ 0: ending, index: end }) => {
    const line = text
      .slice(Math.max(free, end - LONGEST_PATH), end)
      .split(/[\n"`<>|*:]/)
      .at(-1) as string;
    const start = end - line.length + line.search(/(?<!\S)\S*[/\\]|(?<!\S)\S*$/);
    free = end + ending.length;
    return [start, text.slice(start, end)];
  });
}

/** What `find` finds once the pattern's matches are rewritten, at its places in the text as it was. */
function findRewritten(text: string, pattern: RegExp, by: (found: string) => string, find: Find): Span[] {
  // From each `place` in the rewritten text on, the original is `shift` further on.
  const shifts: { place: number; shift: number }[] = [];
  const rewritten = text.replace(pattern, (found, index: number) => {
    const [put, shift] = [by(found), shifts.at(-1)?.shift ?? 0];
    shifts.push({ place: index - shift + put.length, shift: shift + found.length - put.length });
    return put;
  });
  if (shifts.length === 0) return [];
  const inOriginal = (place: number): number => {
    let [low, high] = [0, shifts.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((shifts[middle]?.place ?? 0) <= place) low = middle + 1;
      else high = middle;
    }
    return place + (shifts[low - 1]?.shift ?? 0);
  };
  return find(rewritten).map(({ type, start, end }) => ({
    type,
    start: inOriginal(start),
    end: inOriginal(end - 1) + 1,
  }));
}
