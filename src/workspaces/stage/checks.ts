/** A stage's Audit and Verify checks, judged in a call of their own that has not seen the writing being done. */
import { runLoop } from "../../agents/loop.js";
import { codeOf } from "../../errors.js";
import { assemble, type Check, type Files, readOutputs, stagesBefore } from "../contracts/index.js";
import type { CheckResult } from "../state/job.js";
import { jobOf, rootOf } from "../state/ledger.js";
import { readLayout } from "../state/location.js";
import type { Making } from "./calls.js";
import { chore } from "./calls.js";
import type { Draft } from "./draft.js";
import { baseOf } from "./drafting.js";
import { filesText } from "./prompts.js";
import { fields } from "./tools.js";

const SYSTEM =
  "You check one stage's work against a list of checks. You rewrite nothing. Pass a check only if the work plainly meets it.";

const VERDICT = fields({ number: { type: "integer" }, passed: { type: "boolean" }, note: { type: "string" } }, [
  "number",
  "passed",
  "note",
]);
const VERDICTS = fields({ checks: { type: "array", items: VERDICT } }, ["checks"]);

interface Verdict {
  number: number;
  passed: boolean;
  note: string;
}

/** A check that the model does not or cannot judge is shown as such, and never as passed. */
export async function judge(making: Making, draft: Draft): Promise<CheckResult[]> {
  const { checks } = draft.stage.contract;
  const earlier = checks.some(({ kind }) => kind === "verify") ? await earlierOutputs(making) : {};
  const resultOf = ({ kind, name, condition }: Check, verdict: Verdict | undefined, why: string): CheckResult => ({
    kind,
    name,
    condition,
    passed: verdict?.passed ?? null,
    note: verdict?.note ?? `Not judged: ${why}.`,
  });
  try {
    const prompt = promptOf(making, draft, earlier);
    const asked = { system: SYSTEM, prompt, returns: VERDICTS, mockOutput: { checks: [] }, withoutTools: () => ({}) };
    const { output } = await runLoop({ ...baseOf(making), ...asked, name: `${draft.stage.name} checks` });
    const verdicts = (output as { checks: Verdict[] }).checks;
    return checks.map((check, index) =>
      resultOf(
        check,
        verdicts.find(({ number }) => number === index + 1),
        "the model left it out",
      ),
    );
  } catch (error) {
    if (codeOf(error) !== "model_unsupported" && codeOf(error) !== "model_schema") throw error;
    return checks.map((check) => resultOf(check, undefined, "the model gave no verdict that could be read"));
  }
}

function earlierOutputs({ workspace, sources: { stage, parts } }: Making): Promise<Files> {
  return chore("earlier outputs", {}, async ({ run }) => {
    const layout = await readLayout(workspace);
    const root = rootOf(layout, await jobOf(workspace, run.id));
    const files = stagesBefore(layout, stage.name).flatMap((one) => Object.entries(readOutputs(root, one)));
    return Object.fromEntries(files.filter(([path]) => !parts.some((part) => part.path === path && !part.section)));
  });
}

function promptOf({ sources: { stage, parts } }: Making, draft: Draft, earlier: Files): string {
  const list = stage.contract.checks.map(({ name, condition }, index) => `${index + 1}. ${name}: ${condition}`);
  const before = filesText(earlier);
  return [
    `# What the stage was given\n\n${assemble(parts).prompt}`,
    ...(before ? [`# Earlier stages' outputs\n\n${before}`] : []),
    `# The work to check\n\n${filesText(draft.files)}`,
    `# Checks\n\nJudge each by its number. Where one fails, say in the note what is wrong and where.\n\n${list.join("\n")}`,
  ].join("\n\n");
}
