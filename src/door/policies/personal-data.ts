/** The scan of `privacy_strict`. Its message says what kind of thing was found and where, and never the thing itself. */
import { StepwellError } from "../../errors.js";
import type { ModelRequest } from "../../models/contract.js";
import type { Finder } from "../../pii/finder.js";
import { replaceSpans, type Span } from "../../pii/spans.js";
import { mapTexts, textsOf } from "../../pii/texts.js";
import type { Locate } from "../guard.js";
import { MASK, PRIVACY } from "./set.js";
import type { PolicyCall } from "./settings.js";

export type Leaving = Pick<PolicyCall, "kind" | "name" | "content" | "tags">;

interface Finding extends Span {
  text: string;
  /** The text's JSON Pointer in the call's content. */
  path: string;
}

/** For a model's call. */
interface Origin {
  request: ModelRequest;
  locate: Locate | undefined;
}

/** Each is looked for in a workspace's files, and a table can have thousands. */
const MOST_LOCATED = 20;

export async function refusePersonalData(
  finder: Finder,
  call: Leaving,
  signal: AbortSignal,
  origin?: Origin,
): Promise<void> {
  // A model's prompt holds its input, so the user's detector need not read each field again.
  const read = origin ? { ...(call.content as object), input: undefined } : call.content;
  await finder.consult(textsOf(read).keys(), signal);
  const findings: Finding[] = [];
  mapTexts(call.content, (text, label, path) => {
    const spans = finder.find(text, label);
    for (const span of spans) findings.push({ ...span, text, path });
    // A key becomes part of the path below it.
    return replaceSpans(text, spans, ({ type }) => `[${type}]`);
  });
  if (findings.length === 0) return;
  const types = [...new Set(findings.map(({ type }) => type))];
  const fix = {
    model: `To send placeholders in its place, use the policy ${MASK} instead, or pass it through pii_redact first.`,
    tool: 'Pass it through pii_redact first, or tag the tool "pii_safe".',
    command: "Pass it through pii_redact first.",
  }[call.kind];
  const message =
    `${PRIVACY} blocked personal data (${types.join(", ")}; the first in ${placeOf(findings, origin)}) on its way to ${subjectOf(call)}. ` +
    `${fix} If it is not personal, list it under pii.ignore in the settings.`;
  throw new StepwellError("policy_violation", message, { retryable: false, details: { types } });
}

export function subjectOf({ kind, name }: Leaving): string {
  return kind === "command" ? "a command" : `the ${kind} "${name}"`;
}

function placeOf(findings: Finding[], origin: Origin | undefined): string {
  for (const finding of findings.slice(0, MOST_LOCATED)) {
    const file = origin?.locate?.(finding.text, finding);
    if (file) return file;
  }
  const { text, start, path } = findings[0] as Finding;
  const part = origin ? partAt(origin.request, path) : path || "the text";
  return text.includes("\n") ? `${part}, line ${text.slice(0, start).split("\n").length}` : part;
}

/** `path` is one in what `sentIn` gives. */
function partAt({ messages }: ModelRequest, path: string): string {
  const [, field, index, inner] = path.split("/");
  if (field === "input") return `the input${index === undefined ? "" : ` at ${path.slice("/input".length)}`}`;
  if (field !== "messages") return field === "system" ? "the instructions" : `the ${field}`;
  const message = messages[Number(index)];
  if (message?.role === "tool") return `the result of the tool "${message.results[Number(inner)]?.name}"`;
  if (message?.role === "assistant") return "an earlier reply";
  return index === "0" ? "the prompt" : `message ${Number(index) + 1}`;
}
