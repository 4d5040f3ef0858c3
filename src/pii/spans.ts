/** What the detector's rules share. Every repeat in their patterns is bounded, which keeps a scan linear. */
import { labelOf, VAGUE } from "./fields.js";

export interface Span {
  type: string;
  start: number;
  end: number;
}

/** How far a word such as "phone" may be from the value that it explains. */
const CUE_REACH = 48;

/** A pattern with Unicode classes takes milliseconds to build, which only those who scan should pay. */
export function lazily(source: string, flags: string): () => RegExp {
  let pattern: RegExp | undefined;
  return () => {
    pattern ??= new RegExp(source, flags);
    return pattern;
  };
}

/** The matches that pass the test. After one that fails, the search goes on from inside it. */
export function spansOf(
  text: string,
  type: string,
  pattern: RegExp,
  test: (found: string, start: number) => boolean = () => true,
): Span[] {
  const spans: Span[] = [];
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const { index: start, 0: found } = match;
    if (test(found, start)) spans.push({ type, start, end: start + found.length });
    else pattern.lastIndex = start + String.fromCodePoint(found.codePointAt(0) ?? 0).length;
  }
  return spans;
}

/**
 * The text just before a place, with `_` as a space so that field names read as words.
 * Before a value in JSON it is that field's label alone, so that a value and its JSON text have the same findings.
 */
export function before(text: string, start: number): string {
  const lead = text.slice(Math.max(0, start - CUE_REACH), start);
  const [, field, begun] = /"([^"]+)" ?: ?(?:"([^"]*))?$/.exec(lead) ?? [];
  return (field && !VAGUE.test(field) ? `${labelOf(field)}: ${begun ?? ""}` : lead).replaceAll("_", " ");
}

export function digitsOf(text: string): string {
  return text.replace(/\D/g, "");
}

/** The spans must be in order, and must not overlap. */
export function replaceSpans<S extends Span>(text: string, spans: readonly S[], by: (span: S) => string): string {
  const parts = spans.map((span, index) => text.slice(spans[index - 1]?.end ?? 0, span.start) + by(span));
  return parts.join("") + text.slice(spans.at(-1)?.end ?? 0);
}
