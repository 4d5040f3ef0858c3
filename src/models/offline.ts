/** The built-in `offline` model: an extractive summary of the step's input, always labelled as one. */
import { StepwellError } from "../errors.js";
import { type Generate, type ModelRequest, textReply } from "./contract.js";

export const OFFLINE_LABEL = "> Offline summary: sentences picked from the input. No language model was used.";

const MOST_SENTENCES = 12;
const LONGEST_SENTENCE = 400;
const COMMON = new Set(
  `about after all also and any are because been before but can could did does for from had has have her his how into its
  just more not now only other our out over she should some than that the their them then there these they this too was
  were what when which while who will with would you your`.split(/\s+/),
);

export const generateOffline: Generate = async (request) => {
  if (request.schema) throw refusal("cannot give a typed reply (returns)");
  if (request.tools?.length) throw refusal("cannot call tools");
  if (request.messages.some((message) => message.role === "user" && message.files?.length))
    throw refusal("cannot read images or PDFs");
  const picked = summarise(sourceOf(request));
  if (picked.length === 0) throw refusal("found no text to summarise");
  const text = `${OFFLINE_LABEL}\n\n${picked.map((sentence) => `- ${sentence}\n`).join("")}`;
  request.onText?.(text);
  return textReply(text, { inputTokens: 0, outputTokens: 0 });
};

function refusal(problem: string): StepwellError {
  const message = `The offline model only summarises text, and ${problem}. Choose another with --model or STEPWELL_MODEL.`;
  return new StepwellError("model_unsupported", message, { retryable: false });
}

/** A step with no input has only its prompt to summarise. */
function sourceOf({ input, messages }: ModelRequest): string {
  const given = textsIn(input).join("\n\n");
  return given.trim() ? given : messages.map((message) => (message.role === "user" ? message.text : "")).join("\n\n");
}

function textsIn(value: unknown, name?: string): string[] {
  if (typeof value === "string") return [value];
  if (value === undefined || value === null || value instanceof Uint8Array) return [];
  if (value instanceof Date) return textsIn(value.toJSON(), name);
  if (typeof value !== "object") return [name ? `${name}: ${value}` : String(value)];
  if (Array.isArray(value) || value instanceof Set) return [...value].flatMap((item) => textsIn(item, name));
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return entries.flatMap(([key, item]) => textsIn(item, String(key)));
}

/** Picks, one at a time, the sentence that holds the most frequent words not yet covered. Keeps their order. */
function summarise(text: string): string[] {
  const sentences = sentencesOf(text).map((sentence) => ({ sentence, words: wordsOf(sentence) }));
  const counts = new Map<string, number>();
  for (const { words } of sentences) for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  const weights = new Map([...counts].map(([word, count]) => [word, Math.log(1 + count)]));
  const score = (words: string[]): number =>
    words.reduce((sum, word) => sum + (weights.get(word) ?? 0), 0) / Math.sqrt(words.length + 4);
  const wanted = Math.min(MOST_SENTENCES, Math.max(3, Math.ceil(sentences.length / 2)), sentences.length);
  const left = new Set(sentences);
  for (let picked = 0; picked < wanted; picked++) {
    const scored = [...left].map((item) => ({ item, score: score(item.words) }));
    const { item } = scored.reduce((best, next) => (next.score > best.score ? next : best));
    left.delete(item);
    for (const word of item.words) weights.set(word, (weights.get(word) ?? 0) / 3);
  }
  return sentences.filter((item) => !left.has(item)).map(({ sentence }) => shorten(sentence));
}

function sentencesOf(text: string): string[] {
  const lines = text
    .replaceAll(OFFLINE_LABEL, "")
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

function shorten(sentence: string): string {
  if (sentence.length <= LONGEST_SENTENCE) return sentence;
  return `${sentence.slice(0, LONGEST_SENTENCE).replace(/\s\S*$|[\ud800-\udbff]$/, "")}…`;
}
