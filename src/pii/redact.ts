/** Replaces the personal data in a text or any other value with placeholders, such as `[EMAIL_1]`. */
import { PLACEHOLDER } from "./detect.js";
import { Finder, type PiiOptions } from "./finder.js";
import type { KnownTexts } from "./known.js";
import { replaceSpans, type Span } from "./spans.js";
import { mapTexts, textsOf } from "./texts.js";

export type { PiiOptions };

/** The offsets are in the original string. In a value that is not text, `path` is that string's JSON Pointer. */
export interface Entity extends Span {
  path?: string;
}

export interface Redacted<T> {
  value: T;
  entities: Entity[];
}

/** One redactor gives the same thing the same placeholder, in every value that it is given. */
export class Redactor {
  readonly #finder: Finder;
  readonly #known: KnownTexts[] = [];
  readonly #placeholders = new Map<string, string>();
  readonly #originals = new Map<string, string>();
  readonly #taken = new Set<string>();
  readonly #counts = new Map<string, number>();

  constructor(options: PiiOptions = {}) {
    this.#finder = new Finder(options);
  }

  /** @internal Has the settings' own detector read the value, so that `redact` takes out what that finds too. */
  consult(value: unknown, signal?: AbortSignal): Promise<void> {
    return this.#finder.consult(textsOf(value).keys(), signal);
  }

  /** @internal From now on these are taken out wherever they stand. */
  know(texts: KnownTexts): void {
    this.#known.push(texts);
  }

  /** Keys are redacted too, and a number that is personal becomes text. */
  redact<T>(value: T): Redacted<T> {
    mapTexts(value, (text) => {
      for (const [placeholder] of text.matchAll(PLACEHOLDER)) this.#taken.add(placeholder);
      return text;
    });
    const entities: Entity[] = [];
    const redacted = mapTexts(value, (text, label, path) => {
      const spans = this.#finder.find(text, label, ...this.#known);
      for (const span of spans) entities.push(path ? { ...span, path } : span);
      return replaceSpans(text, spans, (span) => this.#placeholder(span.type, text.slice(span.start, span.end)));
    });
    return { value: redacted as T, entities };
  }

  /** Puts back what this redactor took out. */
  restore<T>(value: T): T {
    return mapTexts(value, (text) => text.replace(PLACEHOLDER, (found) => this.#originals.get(found) ?? found)) as T;
  }

  #placeholder(type: string, original: string): string {
    const essence = /^(?:PHONE|CREDIT_CARD|IBAN|SSN|NATIONAL_ID)$/.test(type)
      ? original.replace(/[ ().-]/g, "")
      : original;
    const key = `${type} ${essence.toLowerCase()}`;
    let placeholder = this.#placeholders.get(key);
    if (placeholder) return placeholder;
    do {
      const count = (this.#counts.get(type) ?? 0) + 1;
      this.#counts.set(type, count);
      placeholder = `[${type}_${count}]`;
    } while (this.#taken.has(placeholder));
    this.#placeholders.set(key, placeholder);
    this.#originals.set(placeholder, original);
    return placeholder;
  }
}

export function redact<T>(value: T, options?: PiiOptions): Redacted<T> {
  return new Redactor(options).redact(value);
}
