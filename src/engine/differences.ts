/** Says, for a person, how one value differs from another. */
import { isDeepStrictEqual } from "node:util";
import type { Question } from "./contracts.js";
import type { Reason } from "./entries.js";
import type { Invocation } from "./invocation.js";
import type { Values } from "./values.js";

const LONGEST_DIFF = 20_000;
const DIFF_MS = 250;

export interface Part {
  /** The keys that lead to it, such as `["input", "notes"]`. */
  path: string[];
  before: unknown;
  after: unknown;
}

/** One line of a keep-or-redo review. */
export interface ChangedStep {
  step: string;
  reason: Reason;
  /** The changed step that led to this one. */
  cause?: string | undefined;
  /** Redoing it would replace a person's edit. */
  edited: boolean;
  /** The paths of the arguments that differ. */
  changed: string[][];
  diff: string;
}

/** The smallest fields, going down through plain objects and lists of one length, in which two values differ. */
export function differingParts(before: unknown, after: unknown, path: string[] = []): Part[] {
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length)
    return before.flatMap((item, index) => differingParts(item, after[index], [...path, String(index)]));
  if (!isPlain(before) || !isPlain(after)) return isDeepStrictEqual(before, after) ? [] : [{ path, before, after }];
  const own = (object: Record<string, unknown>, key: string): unknown =>
    Object.hasOwn(object, key) ? object[key] : undefined;
  return [...new Set([...Object.keys(before), ...Object.keys(after)])].flatMap((key) =>
    differingParts(own(before, key), own(after, key), [...path, key]),
  );
}

export function changedParts(step: Invocation, values: Values): Part[] {
  return step.old ? differingParts(values.unpack(step.old.header.args), values.unpack(step.args)) : [];
}

/** Lines that begin with `-`, `+` or a space, under the name of each field that differs. */
export async function diffOf(parts: Part[]): Promise<string> {
  const { structuredPatch } = await import("diff");
  const lines = parts.flatMap(({ path, before, after }) => {
    const [old, now] = [asText(before), asText(after)];
    const patch = structuredPatch("", "", old, now, "", "", { context: 2, timeout: DIFF_MS });
    const body = patch?.hunks.flatMap((hunk, index) => [...(index > 0 ? ["…"] : []), ...hunk.lines]);
    const heading = path.length > 0 ? [`${path.join(".")}:`] : [];
    return [...heading, ...(body ?? [`(rewritten: ${old.length} characters became ${now.length})`])];
  });
  const text = lines.join("\n");
  return text.length > LONGEST_DIFF ? `${text.slice(0, LONGEST_DIFF)}\n…` : text;
}

/** The one review that covers a batch of differences. */
export async function changeQuestion(steps: Invocation[], values: Values): Promise<Question> {
  const changes: ChangedStep[] = [];
  for (const step of steps) {
    const parts = changedParts(step, values);
    const { reason = "code", cause } = step.why ?? {};
    const changed = parts.map((part) => part.path);
    const diff = parts.length > 0 ? await diffOf(parts) : `It follows "${cause}", which has changed.`;
    changes.push({ step: step.key, reason, cause, edited: step.old?.holdsEdit ?? false, changed, diff });
  }
  const keys = changes.map((change) => change.step);
  const subject = keys.length === 1 ? `"${keys[0]}" has` : `${keys.length} steps have`;
  const warning = changes.some((change) => change.edited) ? " A redo would replace a person's edit." : "";
  return {
    kind: "changed",
    prompt: `${subject} changed since the last time.${warning} Keep what was recorded, or redo it?`,
    input: { changes },
    schema: {
      type: "object",
      properties: {
        action: { enum: ["keep", "redo"] },
        only: {
          description: "Settle only these steps. The others are asked about again.",
          type: "array",
          items: { enum: [...new Set(keys)] },
          minItems: 1,
        },
      },
      required: ["action"],
      additionalProperties: false,
    },
  };
}

function isPlain(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

function asText(value: unknown): string {
  if (value === undefined) return "";
  const text = typeof value === "string" ? value : JSON.stringify(value, readable, 2);
  return text.endsWith("\n") ? text : `${text}\n`;
}

function readable(_key: string, value: unknown): unknown {
  if (typeof value === "bigint") return `${value}n`;
  if (value instanceof Uint8Array) return `(${value.length} bytes)`;
  return value instanceof Map || value instanceof Set ? [...value] : value;
}
