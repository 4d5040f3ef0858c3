/** Characters of the fonts Symbol and Wingdings, whose codes mean other things than in every other font. */
import type { Span } from "./blocks.js";
import type { Reading } from "./reading.js";

/** By the code of the first, runs of characters. */
const FONTS: Record<string, Record<number, string>> = {
  symbol: {
    40: "()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ",
    97: "αβχδεφγηιϕκλμνοπθρστυϖωξψζ",
    162: "′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…",
    210: "®©™∏√",
  },
  wingdings: { 74: "☺😐☹", 108: "●❍■□□", 167: "▪☐", 223: "←→↑↓", 251: "✗✓☒☑" },
};

export function symbolOf(font: string | undefined, code: number, reading: Reading): Span {
  // Word moves these fonts' codes to the private range, from F000.
  const low = code & 0xff;
  const runs = Object.entries(FONTS[font?.toLowerCase() ?? ""] ?? {});
  const [text] = runs.flatMap(([first, characters]) => [...characters][low - Number(first)] ?? []);
  return text ? { text } : reading.omit("symbol");
}
