/** `export --batch --to FILE.zip`: one stage's result of each job as a Word file, to hand to whoever the job is about. */

import type { Exported } from "../documents/write/export.js";
import { type Parts, zip } from "../documents/write/zip.js";
import { StepwellError } from "../errors.js";
import { some } from "../values/counts.js";
import { findStage, type Stage } from "../workspaces/contracts/index.js";
import type { Workspace } from "../workspaces/workspace.js";
import { type ItemResult, UNSEEN } from "./results.js";

/** By default, of the last stage. A job that has no result of it is left out and named: no earlier stage's stands in. */
export async function zipOfResults(
  workspace: Workspace,
  rows: (ItemResult & { item: string })[],
  options: { batch: string; stage?: string | undefined },
): Promise<Exported> {
  const { batch } = options;
  const layout = await workspace.layout();
  const { name: stage } =
    options.stage === undefined ? (layout.stages.at(-1) as Stage) : findStage(layout, options.stage);
  const files: Parts = new Map();
  const doubts = new Map<string, string[]>();
  const note = (item: string, doubt: string): unknown => doubts.get(doubt)?.push(item) ?? doubts.set(doubt, [item]);
  for (const { item, runId, approvals } of rows) {
    try {
      if (runId === undefined) throw new StepwellError("not_found", `${stage} has no output yet.`);
      const { name, bytes, warnings } = await workspace.job(`${batch}/${item}`).export({ format: "docx", stage });
      files.set(name, bytes);
      for (const warning of warnings) note(item, warning);
      if (approvals.some(({ step, by }) => step === stage && by === UNSEEN)) note(item, "Passed unseen.");
    } catch (error) {
      if (!(error instanceof StepwellError) || !/^(not_found|unwritable_text|unreadable_file)$/.test(error.code))
        throw error;
      note(item, `Left out. ${error.message}`);
    }
  }
  const warnings = [...doubts].map(([doubt, items]) => `${some(items)}: ${doubt}`);
  if (files.size === 0) throw new StepwellError("not_found", `There is nothing to export. ${warnings.join(" ")}`);
  return { name: `${batch} - ${stage}.zip`, mediaType: "application/zip", bytes: zip(files), warnings };
}
