/** Finds personal data by all that the settings offer: the built-in rules, the user's patterns and the user's detector. */
import { digest } from "../values/ids.js";
import { detect, merge, PLACEHOLDER, TYPES } from "./detect.js";
import { aroundEmphasis } from "./disguises.js";
import type { KnownTexts } from "./known.js";
import { askDetector, type Detect } from "./own-detector.js";
import { type Compiled, compilePatterns, type Patterns } from "./patterns.js";
import { replaceSpans, type Span } from "./spans.js";

export interface PiiOptions {
  patterns?: Patterns | undefined;
  /** Texts that are not personal although they look it, such as a product's name or a help desk's address. */
  ignore?: readonly string[] | undefined;
}

export interface PiiSettings extends PiiOptions {
  /** Your own detector, beside the built-in rules. If it fails, the call that it was asked about is blocked. */
  detect?: Detect | undefined;
}

/** Taking one thing out can bring another next to its cue. */
const MOST_PASSES = 4;
const ASKED_AT_ONCE = 4;
const MOST_REMEMBERED_CHARACTERS = 4_000_000;
/** Stands in the place of each character that is not to be found. */
const HIDDEN = "]";

/** It remembers its findings, since an agent sends its whole conversation again in each turn. */
export class Finder {
  readonly #patterns: Compiled;
  readonly #ignored: readonly string[];
  readonly #detect: Detect | undefined;
  readonly #byRules = new Map<string, Map<string, Span[]>>();
  #remembered = 0;
  /** By the text's hash. None is ever dropped, since `find` could not ask again. */
  readonly #byDetector = new Map<string, Span[]>();

  constructor({ patterns, ignore = [], detect: own }: PiiSettings = {}) {
    this.#patterns = compilePatterns(patterns);
    this.#ignored = ignore;
    this.#detect = own;
  }

  /** Has the user's detector read these texts, if there is one. `find` includes its findings from then on. */
  async consult(texts: Iterable<string>, signal?: AbortSignal): Promise<void> {
    const own = this.#detect;
    if (!own) return;
    const waiting = [...new Set(texts)].filter(
      (text) => /[\p{L}\p{N}]/u.test(text) && !this.#byDetector.has(digest(text)),
    );
    const work = async (): Promise<void> => {
      for (let text = waiting.pop(); text !== undefined; text = waiting.pop())
        this.#byDetector.set(digest(text), this.#withoutHidden(text, await askDetector(own, text, signal)));
    };
    waiting.reverse();
    await Promise.all(Array.from({ length: ASKED_AT_ONCE }, work)).finally(() => waiting.splice(0));
  }

  /** In order, and never overlapping. `label` names the field that holds the text. What `known` holds is found too. */
  find(text: string, label: string, ...known: KnownTexts[]): Span[] {
    const byDetector = (this.#detect && this.#byDetector.get(digest(text))) || [];
    const seen = this.#withoutHidden(
      text,
      known.flatMap((texts) => texts.find(text)),
    );
    return merge([...byDetector, ...this.#findByRules(text, label), ...seen]).flatMap((span) =>
      mayHoldStars(span) ? span : aroundEmphasis(text, span),
    );
  }

  #findByRules(text: string, label: string): Span[] {
    const earlier = this.#byRules.get(text)?.get(label);
    if (earlier) return earlier;
    if (this.#remembered > MOST_REMEMBERED_CHARACTERS) {
      this.#byRules.clear();
      this.#remembered = 0;
    }
    this.#remembered += text.length;
    const spans = this.#applyRules(text, label);
    this.#byRules.set(text, (this.#byRules.get(text) ?? new Map<string, Span[]>()).set(label, spans));
    return spans;
  }

  /** What must go for the rest to hold no finding. */
  #applyRules(text: string, label: string): Span[] {
    let spans: Span[] = [];
    for (let pass = 0; pass < MOST_PASSES; pass++) {
      const rest = this.#ignored.reduce(hide, replaceSpans(text, spans, standIn));
      const found = detect(rest, label, this.#patterns);
      if (found.length === 0) break;
      spans = merge([...spans, ...inOriginal(found, spans)]);
    }
    return spans;
  }

  /** Cuts placeholders and ignored texts out of the spans. */
  #withoutHidden(text: string, spans: Span[]): Span[] {
    if (spans.length === 0) return spans;
    const bare = text.replace(PLACEHOLDER, (found) => HIDDEN.repeat(found.length));
    const hidden = this.#ignored.reduce(hide, bare);
    return spans.flatMap((span) => {
      const part = hidden.slice(span.start, span.end);
      if (part === text.slice(span.start, span.end)) return [span];
      return Array.from(part.matchAll(/[^\]\s](?:[^\]]*[^\]\s])?/g))
        .filter(([rest]) => /[\p{L}\p{N}]/u.test(rest))
        .map(({ 0: rest, index }) => ({ ...span, start: span.start + index, end: span.start + index + rest.length }));
    });
  }
}

/** Only where it stands alone: ignoring "help@example.com" does not ignore "ann.help@example.com". */
function hide(text: string, ignored: string): string {
  return text.replaceAll(ignored, (found, start: number) => {
    const end = start + found.length;
    const [lead, tail] = [text.slice(Math.max(0, start - 2), start), text.slice(end, end + 2)];
    return /[\p{L}\d][.@_+-]?$/u.test(lead) || /^[.@_+-]?[\p{L}\d]/u.test(tail) ? found : HIDDEN.repeat(found.length);
  });
}

/** A secret, or whatever the user's own patterns describe. */
const mayHoldStars = ({ type }: Span): boolean => type === "PASSWORD" || type === "API_KEY" || !TYPES.has(type);

const standIn = ({ type }: Span): string => `[${type}_1]`;

/** Moves findings from a text in which `replaced` have their stand-ins, to the text as it was. */
function inOriginal(found: readonly Span[], replaced: readonly Span[]): Span[] {
  let [index, shift] = [0, 0];
  const moved = (place: number): number => {
    for (let span = replaced[index]; span && span.start < place + shift; span = replaced[++index])
      shift += span.end - span.start - standIn(span).length;
    return place + shift;
  };
  return found.map(({ type, start, end }) => ({ type, start: moved(start), end: moved(end) }));
}
