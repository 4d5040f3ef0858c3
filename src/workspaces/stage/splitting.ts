/**
 * Cuts a long text into parts. A text is halved, and its halves are halved, until each is short enough. Where a cut
 * falls depends on the words beside it, and not on an offset, so an edit nearly always changes only the part that it is in.
 */

import { hash } from "node:crypto";

/** Where a cut may fall, the best first: before a heading, a paragraph, a line, a sentence, a word, or any character. */
const BREAKS = [/\n(?=#{1,6} )/g, /\n\n(?=[^\n])/g, /\n/g, /[.!?] |[。！？]/g, /\s/g, /.(?=\P{M})/gsu];
/** How many characters on either side of a break decide its rank. */
const REACH = 60;

/** The parts, in order. Joined, they are the text. */
export function partsOf(text: string, isShortEnough: (part: string) => boolean): string[] {
  if (text.length < 8 || isShortEnough(text)) return [text];
  const at = cutIn(text);
  return [...partsOf(text.slice(0, at), isShortEnough), ...partsOf(text.slice(at), isShortEnough)];
}

/** Of the best kind of break in the middle half of the text, the one whose surroundings have the lowest hash. */
function cutIn(text: string): number {
  const [from, to] = [Math.ceil(text.length / 4), Math.floor((text.length * 3) / 4)];
  const around = (at: number): string => text.slice(Math.max(0, at - REACH), at + REACH);
  for (const pattern of BREAKS) {
    const breaks = Array.from(text.slice(0, to).matchAll(pattern), ({ index, 0: found }) => index + found.length);
    const candidates = new Set(breaks.filter((at) => at >= from).map(around));
    const [lowest] = [...candidates].map((words) => hash("sha1", words, "hex") + words).sort();
    if (lowest !== undefined)
      return roundest(
        breaks.filter((at) => lowest.slice(40) === around(at)),
        from,
      );
  }
  return from;
}

/**
 * In a text that repeats itself, many breaks look alike. This takes the one, from `from` on, whose number among them is
 * divisible by the highest power of two. To take the first would move the cut whenever the text's length changed.
 */
function roundest(breaks: number[], from: number): number {
  let step = 2 ** Math.floor(Math.log2(breaks.length));
  const next = (): number | undefined => breaks.find((at, index) => at >= from && (index + 1) % step === 0);
  while (next() === undefined) step /= 2;
  return next() as number;
}
