/** Makes a stage's files: by its script, or by checkpoints, a draft, checks and revision. It is workflow code. */

import { servicesOf } from "../../door/services.js";
import { StepwellError } from "../../errors.js";
import { assemble, exampleOf, readOutputs } from "../contracts/index.js";
import type { CheckResult, StageResult } from "../state/job.js";
import { jobOf, rootOf } from "../state/ledger.js";
import { type OpenWorkspace, readLayout } from "../state/location.js";
import { isEmpty } from "../state/maps.js";
import { type Guarded, isInOutput, writeRefusal } from "../state/writing.js";
import { originsOf } from "../sync/sources.js";
import { chore, type Making, question, SOME_TEXT, within } from "./calls.js";
import { judge } from "./checks.js";
import { runScript } from "./commands.js";
import { Draft } from "./draft.js";
import { baseOf, fillDraft, withToolsIfAble } from "./drafting.js";
import { checkModel } from "./model.js";
import { checkpointNote, type Decided, decisionNotes, feedbackNotes, revisionNote } from "./prompts.js";
import { readers } from "./tools.js";

const MOST_REVISIONS = 2;

export async function make(making: Making): Promise<StageResult> {
  const { workspace, sources } = making;
  const { stage, parts } = sources;
  const { settings, humanChecks } = stage.contract;
  const existing = await chore("prepare", {}, async ({ run }) => {
    checkModel(servicesOf(run), { ...workspace, context: run.context }, stage);
    const root = await outputRoot(workspace, run.id);
    const [refusal] = refusalsOf(
      root,
      stage.contract.outputs.map(({ path }) => exampleOf(path)),
    );
    if (refusal)
      throw new StepwellError("write_refused", `${refusal} Remove the link that leads there.`, { retryable: false });
    return Object.fromEntries(Object.entries(readOutputs(root, stage)).filter(([path]) => !isInOutput(stage, path)));
  });
  const draft = new Draft(stage, existing);
  const checks =
    settings.run === undefined ? await byModel(making, draft) : await byScript(making, draft, settings.run);
  const paths = Object.keys(draft.files);
  // A link on the way to a file is seen only on disk.
  const refusals = await chore("confine", { paths }, async ({ run }) =>
    refusalsOf(await outputRoot(workspace, run.id), paths),
  );
  if (refusals.length > 0) throw new StepwellError("missing_output", refusals.join("\n"));
  const replaces = Object.fromEntries(Object.entries(existing).filter(([path]) => paths.includes(path)));
  const consulted = draft.consulted.filter(({ path }) => !parts.some((part) => part.path === path && !part.section));
  return {
    files: draft.files,
    from: [...originsOf(sources), ...consulted],
    ...(checks.length > 0 && { checks }),
    ...(sources.notices && { notices: sources.notices }),
    ...(humanChecks.length > 0 && { lookAt: humanChecks }),
    ...(!isEmpty(replaces) && { replaces }),
  };
}

async function outputRoot(workspace: OpenWorkspace, runId: string): Promise<Guarded> {
  return rootOf(await readLayout({ dir: workspace.dir, trusted: false }), await jobOf(workspace, runId));
}

function refusalsOf(root: Guarded, paths: string[]): string[] {
  return paths.flatMap((path) => (writeRefusal(root, path) ? `${path} ${writeRefusal(root, path)}.` : []));
}

async function byScript(making: Making, draft: Draft, command: string | string[]): Promise<CheckResult[]> {
  await runScript(making, draft, command);
  insistWhole(draft, "Its command");
  const unjudged = { passed: null, note: "Not judged: a script stage calls no model." };
  return draft.stage.contract.checks.map(({ kind, name, condition }) => ({ kind, name, condition, ...unjudged }));
}

async function byModel(making: Making, draft: Draft): Promise<CheckResult[]> {
  const said = feedbackNotes(making.feedback);
  const notes = [...said, ...decisionNotes(await passCheckpoints(making, draft, said))];
  insistWhole(draft, await fillDraft(making, draft, notes));
  if (draft.stage.contract.checks.length === 0) return [];
  for (let round = 1; ; round++) {
    const checks = await within(`checks ${round}`, () => judge(making, draft));
    const failed = checks.filter(({ passed }) => passed === false);
    if (failed.length === 0 || round > MOST_REVISIONS) return checks;
    await within(`revision ${round}`, () => fillDraft(making, draft, [...notes, revisionNote(draft.files, failed)]));
  }
}

/** Each is a call of its own and then a review, so that no model can pass one by. */
async function passCheckpoints(making: Making, draft: Draft, notes: string[]): Promise<Decided[]> {
  const { stage, parts } = making.sources;
  const { checkpoints, inputs, settings } = stage.contract;
  const hasSkill = inputs.some((input) => input.kind === "file" && input.skill !== undefined);
  const tools = [...(hasSkill ? readers(making, draft) : []), ...(settings.tools ?? [])];
  const decided: Decided[] = [];
  for (const checkpoint of checkpoints) {
    const { number, decides } = checkpoint;
    const prompt = [assemble(parts).prompt, ...notes, ...decisionNotes(decided), checkpointNote(checkpoint)].join(
      "\n\n",
    );
    const { output } = await within(`checkpoint ${number}`, () =>
      withToolsIfAble({ ...baseOf(making), prompt, tools, withoutTools: () => ({}) }, prompt),
    );
    const presented = String(output);
    const { answer } = await question(
      "checkpoint",
      String(number),
      { presented, decides },
      {
        kind: "ask",
        prompt: `${stage.name}, checkpoint ${number}: ${decides}`,
        input: presented,
        schema: SOME_TEXT,
      },
    );
    decided.push({ checkpoint, presented, decision: answer as string });
  }
  return decided;
}

function insistWhole(draft: Draft, maker: string): void {
  const lacking = draft.lacking().map(({ path }) => path);
  if (lacking.length === 0) return;
  const { name, contractPath } = draft.stage;
  const message = `${name} is not done, and none of its files were saved. ${maker} did not give: ${lacking.join(", ")}. Run it again, or check the outputs in ${contractPath}.`;
  throw new StepwellError("missing_output", message);
}
