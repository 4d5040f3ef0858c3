/** Gets a stage's verdict: from the last line of its reply, from the file that it wrote, or else by asking its model. */

import { runLoop } from "../../agents/loop.js";
import { codeOf, messageOf, StepwellError } from "../../errors.js";
import { assemble, isScript, verdictNamed, verdictPath } from "../contracts/index.js";
import { type Making, within } from "./calls.js";
import type { Draft } from "./draft.js";
import { baseOf } from "./drafting.js";
import { filesText } from "./prompts.js";
import { fields } from "./tools.js";

/** Puts the verdict's file in the draft, after its other files. Throws `missing_verdict` rather than choose one. */
export async function settleVerdict(making: Making, draft: Draft, notes: string[]): Promise<void> {
  const { stage } = draft;
  const { verdict: verdicts } = stage.contract.settings;
  if (!verdicts) return;
  const stated = [...new Set(draft.statedVerdicts.map((text) => verdictNamed(verdicts, text)))];
  const refuse = (why: string): never => {
    const message = `${stage.name} is not done, and none of its files were saved. Its verdict must be one of: ${verdicts.join(", ")}. ${why}`;
    throw new StepwellError("missing_verdict", message);
  };
  const said = draft.statedVerdicts.map((text) => JSON.stringify(text.trim().slice(0, 60))).join(" and ") || "none";
  const verdict =
    (stated.length === 1 ? stated[0] : undefined) ??
    (isScript(stage)
      ? refuse(
          `Its command gave ${said}. Have it write one to ${verdictPath(stage)}, or print "Verdict: ${verdicts[0]}" last.`,
        )
      : await within("verdict", () => askFor(making, draft, verdicts, notes)).catch((error) => {
          if (codeOf(error) === "model_unsupported") refuse(messageOf(error));
          if (codeOf(error) === "model_schema")
            refuse(`The model gave ${said}, and none of those when it was asked again.`);
          throw error;
        }));
  draft.files = { ...draft.files, [verdictPath(stage)]: `${verdict}\n` };
}

async function askFor(making: Making, draft: Draft, verdicts: string[], notes: string[]): Promise<string> {
  const prompt = [
    assemble(making.sources.parts).prompt,
    ...notes,
    `# The stage's result\n\n${filesText(draft.files)}`,
    `# Your verdict\n\nThe work above is done. Give the verdict that it comes to: ${verdicts.join(", ")}.`,
  ].join("\n\n");
  const { output } = await runLoop({
    ...baseOf(making),
    name: `${draft.stage.name} verdict`,
    prompt,
    returns: fields({ verdict: { type: "string", enum: verdicts } }, ["verdict"]),
    mockOutput: { verdict: verdicts[0] },
    withoutTools: () => ({}),
  });
  return (output as { verdict: string }).verdict;
}
