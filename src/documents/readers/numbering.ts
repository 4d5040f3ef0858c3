/** The numbers of list items, as Word and OpenDocument files define them. */

export interface ListLevel {
  /** "1", "01", "a", "A", "i" or "I"; "-" for a bullet; "" for none. */
  format: string;
  /** `%1` stands for the number of the first level, and so on. */
  pattern: string;
  start: number;
}

/** Counts an item at a depth, starts the levels below it afresh, and gives the item's label. */
export function nextLabel(levels: readonly (ListLevel | undefined)[], counts: number[], depth: number): string {
  const level = levels[depth];
  for (let outer = 0; outer < depth; outer++) counts[outer] ??= levels[outer]?.start ?? 1;
  counts[depth] = (counts[depth] ?? (level?.start ?? 1) - 1) + 1;
  counts.length = depth + 1;
  if (!level || level.format === "-") return "-";
  const shown = (at: number): string => numeral(counts[at] ?? 1, levels[at]?.format ?? "1");
  return level.pattern.replace(/%(\d)/g, (_, digit) => shown(digit - 1)).trim();
}

const ROMAN = Object.entries({
  m: 1000,
  cm: 900,
  d: 500,
  cd: 400,
  c: 100,
  xc: 90,
  l: 50,
  xl: 40,
  x: 10,
  ix: 9,
  v: 5,
  iv: 4,
  i: 1,
});

export function numeral(count: number, format: string): string {
  if (format === "" || format === "-") return "";
  if (format === "01") return String(count).padStart(2, "0");
  if (!/^[ai]$/i.test(format) || count < 1 || count > 3999) return String(count);
  const letters = /a/i.test(format)
    ? String.fromCharCode(97 + ((count - 1) % 26)).repeat(Math.ceil(count / 26))
    : roman(count);
  return /[AI]/.test(format) ? letters.toUpperCase() : letters;
}

function roman(count: number): string {
  const [letters, value] = ROMAN.find(([, value]) => value <= count) ?? [];
  return value ? letters + roman(count - value) : "";
}
