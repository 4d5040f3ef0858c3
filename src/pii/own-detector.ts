/** Asks the detector that the settings give as `pii.detect`, and checks what it answers. */
import { messageOf, StepwellError } from "../errors.js";
import { isRecord } from "../values/plain.js";
import type { Span } from "./spans.js";

/** `start` and `end` are offsets as `text.slice` takes them. `type` names the placeholder, as `PERSON` does. */
export type Detect = (text: string, options: { signal: AbortSignal }) => Promise<readonly Span[]> | readonly Span[];

const LIMIT_MS = 120_000;

/** Throws `policy_violation` if the detector fails, takes too long, or gives anything but spans of this text. */
export async function askDetector(detect: Detect, text: string, outer?: AbortSignal): Promise<Span[]> {
  outer?.throwIfAborted();
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(new Error(`it gave no answer in ${LIMIT_MS / 1000} seconds`)), LIMIT_MS);
  const follow = (): void => stop.abort(outer?.reason);
  outer?.addEventListener("abort", follow);
  let given: unknown;
  try {
    given = await new Promise((resolve, reject) => {
      stop.signal.addEventListener("abort", () => reject(stop.signal.reason));
      Promise.resolve(detect(text, { signal: stop.signal })).then(resolve, reject);
    });
  } catch (cause) {
    outer?.throwIfAborted();
    throw blocked(`failed: ${messageOf(cause).replace(/\.$/, "")}`, cause);
  } finally {
    clearTimeout(timer);
    outer?.removeEventListener("abort", follow);
  }
  if (!Array.isArray(given)) throw blocked("must give a list of { type, start, end }, and an empty one for no finding");
  return Array.from(given, (span) => spanIn(text, span));
}

function spanIn(text: string, span: unknown): Span {
  const { type, start, end } = isRecord(span) ? span : ({} as Record<string, unknown>);
  if (typeof type !== "string" || !/^[A-Za-z][\w -]{0,39}$/.test(type))
    throw blocked('gave a span whose type is not a short name such as "PERSON"');
  if (typeof start !== "number" || typeof end !== "number" || !Number.isInteger(start) || !Number.isInteger(end))
    throw blocked("gave a span whose start or end is not a whole number");
  const splitsCharacter = [start, end].some((at) => (text.codePointAt(at - 1) ?? 0) > 0xffff);
  if (start < 0 || end <= start || end > text.length || splitsCharacter)
    throw blocked(
      `gave the span ${start} to ${end}, which does not fit a text of length ${text.length}. Count in UTF-16 code units, as text.slice does`,
    );
  return { type: type.toUpperCase().replace(/[ -]/g, "_"), start, end };
}

function blocked(problem: string, cause?: unknown): StepwellError {
  const message = `The call was blocked, because pii.detect ${problem}.`;
  return new StepwellError("policy_violation", message, { cause, retryable: false, details: { refused: true } });
}
