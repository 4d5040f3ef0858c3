/** Extractive summaries: sentences picked from a text, with no model. */

const MOST_SENTENCES = 12;
const LONGEST_SENTENCE = 400;
const COMMON = new Set(
  `about after all also and any are because been before but can could did does for from had has have her his how into its
  just more not now only other our out over she should some than that the their them then there these they this too was
  were what when which while who will with would you your`.split(/\s+/),
);

/** The text in any value. A number or a flag is given with its field's name. */
export function textsIn(value: unknown, name?: string): string[] {
  if (typeof value === "string") return [value];
  if (value === undefined || value === null || value instanceof Uint8Array) return [];
  if (value instanceof Date) return textsIn(value.toJSON(), name);
  if (typeof value !== "object") return [name ? `${name}: ${value}` : String(value)];
  if (Array.isArray(value) || value instanceof Set) return [...value].flatMap((item) => textsIn(item, name));
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return entries.flatMap(([key, item]) => textsIn(item, String(key)));
}

/**
 * Picks, one at a time, the sentence that holds the most frequent words not yet covered. Keeps their order.
 * Joined by spaces, they have `room` characters at most.
 */
export function summarise(text: string, room = Number.POSITIVE_INFINITY): string[] {
  const sentences = sentencesOf(text).map((sentence) => ({ sentence, words: wordsOf(sentence) }));
  const counts = new Map<string, number>();
  for (const { words } of sentences) for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  const weights = new Map([...counts].map(([word, count]) => [word, Math.log(1 + count)]));
  const score = (words: string[]): number =>
    words.reduce((sum, word) => sum + (weights.get(word) ?? 0), 0) / Math.sqrt(words.length + 4);
  const wanted = Math.min(MOST_SENTENCES, Math.max(3, Math.ceil(sentences.length / 2)), sentences.length);
  const left = new Set(sentences);
  const longest = Math.min(room - 1, LONGEST_SENTENCE);
  let spare = room;
  for (let picked = 0; picked < wanted; picked++) {
    // The best sentence is cut to fit. The others are taken only if they do.
    const fitting = [...left].filter(
      ({ sentence }) => !picked || Math.min(sentence.length, LONGEST_SENTENCE + 1) <= spare,
    );
    if (fitting.length === 0) break;
    const scored = fitting.map((item) => ({ item, score: score(item.words) }));
    const { item } = scored.reduce((best, next) => (next.score > best.score ? next : best));
    left.delete(item);
    if (item.sentence.length > Math.min(room, LONGEST_SENTENCE)) item.sentence = shorten(item.sentence, longest);
    spare -= item.sentence.length + 1;
    for (const word of item.words) weights.set(word, (weights.get(word) ?? 0) / 3);
  }
  return sentences.filter((item) => !left.has(item)).map(({ sentence }) => sentence);
}

function sentencesOf(text: string): string[] {
  const lines = text
    // A paragraph that was wrapped by hand goes on in lower case.
    .replace(/(?<=[\p{L},;])\r?\n[ \t]*(?=\p{Ll})/gu, " ")
    .split(/\r?\n/)
    .map((line) => line.trim())
    .filter((line) => /[\p{L}\p{N}]/u.test(line));
  const prose = lines.filter((line) => !/^(#{1,6} |```|<[^<>]*>$)/.test(line));
  const sentences = (prose.length > 0 ? prose : lines)
    .map((line) => line.replace(/^(?:(?:[-*+>]|#+|\d+[.)])\s+)+/, ""))
    .flatMap((line) => line.split(/(?<=[\p{Ll}\p{N})"]{2}[.!?])\s+(?=\p{Lu})|(?<=[。！？])/u));
  return [...new Set(sentences)];
}

function wordsOf(sentence: string): string[] {
  const words = sentence.toLowerCase().match(/\p{sc=Han}|\p{L}{3,}/gu) ?? [];
  return [...new Set(words)].filter((word) => !COMMON.has(word));
}

/** Cuts at a word, to `length` characters at most, and adds an ellipsis. */
export function shorten(sentence: string, length: number): string {
  return `${sentence.slice(0, length).replace(/\s\S*$|[\ud800-\udbff]$/, "")}…`;
}
