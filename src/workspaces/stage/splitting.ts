/**
 * Cuts a long text into parts. A text is halved, and its halves are halved, until each is short enough. Where a cut
 * falls depends on the words beside it, and not on an offset, so an edit nearly always changes only the part that it is in.
 */

import { hash } from "node:crypto";

/** Where a cut may fall, the best first: before a heading, a paragraph, a line, a sentence, a word, or any character. */
const BREAKS = [/\n(?=#{1,6} )/g, /\n\n(?=[^\n])/g, /\n/g, /[.!?] |[。！？]/g, /\s/g, /.(?=\P{M})/gsu];
/** How much of the text after a break decides its rank. */
const LOOK_AHEAD = 100;

/** The parts, in order. Joined, they are the text. */
export function partsOf(text: string, isShortEnough: (part: string) => boolean): string[] {
  if (text.length < 8 || isShortEnough(text)) return [text];
  const at = cutIn(text);
  return [...partsOf(text.slice(0, at), isShortEnough), ...partsOf(text.slice(at), isShortEnough)];
}

/** Of the best kind of break in the middle half of the text, the one whose following words have the lowest hash. */
function cutIn(text: string): number {
  const [from, to] = [Math.ceil(text.length / 4), Math.floor((text.length * 3) / 4)];
  const rankOf = (at: number): string => hash("sha1", text.slice(at, at + LOOK_AHEAD), "hex");
  for (const pattern of BREAKS) {
    let best: { at: number; rank: string } | undefined;
    for (const { index, 0: found } of text.slice(from, to).matchAll(pattern)) {
      const at = from + index + found.length;
      const rank = rankOf(at);
      if (!best || rank < best.rank) best = { at, rank };
    }
    if (best) return best.at;
  }
  return from;
}
