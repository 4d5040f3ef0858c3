/** Masked views of a run under a privacy policy. The journal itself keeps the raw values. */

import type { Engine, RunContext, RunSummary } from "../../engine/index.js";
import { codeOf, messageOf, StepwellError } from "../../errors.js";
import type { Redactor } from "../../pii/redact.js";
import type { TextFilter } from "../guard.js";
import type { PlaceholderTables } from "../masking/table.js";
import { type ProjectRules, policiesOf } from "./in-force.js";
import { isPrivate, type PolicySet, PRIVACY } from "./set.js";

export type Mask = <T>(value: T) => T;

/** The part of an engine's services that a mask needs. */
type MaskServices = ProjectRules & { authority: { policies: PolicySet; placeholders: PlaceholderTables } };

/** Stepwell's own fields, in either spelling. `by` is one: a record must say who answered. */
const OWN_FIELD =
  /^(?:type|kind|code|status|seq|attempt|workflow|usage|hash|by|approved_by|approvedBy|assignee|deadline|channel|at|id|(?:run|child|parent|review|message|task|trace)(?:Id|_id)|[a-z]+(?:At|_at))$/;

const WITHHELD = "[withheld: pii.detect failed]";

/** Text is let go only when this much has come after it, which is more than any finding's length. */
const HELD = 256;

export function isMasked(engine: Engine, context: RunContext, asksForIt = isPrivate): boolean {
  const services = engine.services as MaskServices | undefined;
  if (!services) return false;
  // A run whose profile has since left the settings may have had the policy through it.
  if (typeof context.profile === "string" && !services.profiles.has(context.profile)) return true;
  try {
    return asksForIt(policiesOf(context, services));
  } catch {
    // A workspace's front matter that cannot be read may name the policy.
    return true;
  }
}

const unmasked: Mask = (value) => value;

/** For a run's events, review notices and errors. One mask gives one thing the same placeholder each time. */
export function maskFor(engine: Engine, context: RunContext): Mask {
  return isMasked(engine, context) ? maskBy((engine.services as MaskServices).authority.policies.redactor()) : unmasked;
}

/** For a model's replies as a chat shows them. Under `privacy_mask` they have their real values, as their live text has. */
export function replyMaskFor(engine: Engine, context: RunContext): Mask {
  return isMasked(engine, context, (names) => names.includes(PRIVACY)) ? maskFor(engine, context) : unmasked;
}

/**
 * For what is kept for good or sent to others. It also takes out all that has a placeholder in the run, and what the
 * user's own detector finds in `value`. If that detector fails or `signal` ends the wait for it, the mask withholds everything.
 */
export async function thoroughMaskFor(
  engine: Engine,
  run: RunSummary,
  value: unknown,
  signal?: AbortSignal,
): Promise<Mask> {
  if (!isMasked(engine, run.context)) return unmasked;
  const { policies, placeholders } = (engine.services as MaskServices).authority;
  let top = run;
  while (top.parentId !== undefined) top = await engine.peek(top.parentId);
  const [redactor, table] = [policies.redactor(), placeholders.of(engine.documents, top.id)];
  await table.refresh();
  redactor.know(table.known);
  return redactor.consult(value, signal).then(
    () => maskBy(redactor),
    () => sparingOwnFields(withheld),
  );
}

function withheld(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withheld);
  return value === undefined || value === null || typeof value === "boolean" ? value : WITHHELD;
}

function maskBy(redactor: Redactor): Mask {
  return sparingOwnFields((value) => redactor.redact(value).value);
}

function sparingOwnFields(hide: (value: unknown) => unknown): Mask {
  return <T>(value: T): T => {
    if (typeof value !== "object" || value === null || Array.isArray(value)) return hide(value) as T;
    const fields = Object.entries(value).map(([name, field]) => [name, OWN_FIELD.test(name) ? field : hide(field)]);
    return Object.fromEntries(fields);
  };
}

/** A child's error becomes its parent's, and a parent without the policy would show it as it is. */
export function errorForParent(engine: Engine, parent: RunContext, child: RunContext, error: unknown): unknown {
  if (isMasked(engine, parent) || !isMasked(engine, child)) return error;
  const { step, details, retryable }: Partial<StepwellError> = error instanceof StepwellError ? error : {};
  const { message, ...facts } = maskFor(engine, child)({ message: messageOf(error), step, details });
  // The cause is left behind, since its stack repeats the message.
  return new StepwellError(codeOf(error) ?? "step_failed", message, { ...facts, retryable });
}

/** A model's reply comes in pieces that split an address anywhere, so the latest text is held back. */
export function maskedStream(redactor: Redactor, emit: (text: string) => void): TextFilter {
  let text = "";
  /** So much of `text` has been shown. It stays for the cues that it may hold. */
  let shown = 0;
  const release = (upTo: number): void => {
    let piece = "";
    for (const { type, start, end } of redactor.redact(text).entities) {
      if (end <= shown || start >= upTo) continue;
      piece += `${text.slice(shown, Math.max(shown, start))}[${type}]`;
      shown = end;
    }
    piece += text.slice(shown, Math.max(shown, upTo));
    if (piece) emit(piece);
    const next = Math.max(shown, upTo);
    text = text.slice(Math.max(0, next - HELD));
    shown = Math.min(next, HELD);
  };
  return {
    write(more) {
      text += more;
      const upTo = text.length - HELD;
      if (upTo - shown >= HELD / 4) release(/[\udc00-\udfff]/.test(text[upTo] ?? "") ? upTo - 1 : upTo);
    },
    end: () => release(text.length),
  };
}
