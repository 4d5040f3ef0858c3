/**
 * `privacy_strict` before anything runs: follows personal data through the references.
 *
 * The input and people's answers are personal. So is the output of a step that was given anything personal,
 * unless its tool redacts. Numbers, flags and values from a fixed list are not. The door scans the rest at run time.
 */
import type { Report } from "./draft.js";
import type { PlannedStep } from "./planned.js";
import { type Reference, usesIn } from "./references.js";
import { Shape } from "./typing.js";

export function checkPrivacy(
  steps: readonly PlannedStep[],
  shapeOf: (reference: Reference) => Shape,
  report: Report,
): void {
  /** For each step whose output is personal, where that came from. */
  const origins = new Map<string, string>();
  const originOf = (reference: Reference): string | undefined => {
    if (reference.root === "env" || shapeOf(reference).isClosed) return undefined;
    return reference.root === "input" ? reference.text : origins.get(reference.step);
  };
  for (const step of steps) {
    const { id, callee, toolName } = step;
    const personal = usesIn(step.args).flatMap((use) => {
      const origin = new Shape(callee?.input).at(use.at).isClosed ? undefined : originOf(use.reference);
      return origin === undefined ? [] : [{ ...use, origin }];
    });
    const origin = callee?.name === "ask" && !callee.tool ? `the answer to "${id}"` : personal[0]?.origin;
    if (origin !== undefined && !callee?.tags.includes("redacts")) origins.set(id, origin);
    // A tool that only a node has is judged by the door.
    if (!callee || callee.tags.includes("pii_safe")) continue;
    for (const { reference, at, origin: from } of personal) {
      const way = from === reference.text ? "" : `, which comes from ${from},`;
      report(
        ["steps", step.index, "tool_args", ...at],
        `privacy_strict: ${reference.text}${way} may hold personal data, and ${toolName} may not be given any. ` +
          "Pass it through pii_redact first, and use that step's redacted_text.",
      );
    }
  }
}
