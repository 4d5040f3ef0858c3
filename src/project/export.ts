/** `export` for a run of any form of workflow. */

import type { Exported } from "../documents/write/export.js";
import { maskedRefusal } from "../door/policies/masked-refusal.js";
import type { Engine } from "../engine/index.js";
import { StepwellError } from "../errors.js";
import type { Envelope } from "../specs/run/envelope.js";
import type { StageExportOptions } from "../workspaces/operations/export.js";

/**
 * A completed run's result as a file. Text is taken for Markdown, a list of records becomes a table, and an object's
 * fields become sections. The current job of one of the engine's workspaces is exported as `Workspace.export` does it.
 */
export async function exportRun(engine: Engine, runId: string, options: StageExportOptions): Promise<Exported> {
  const run = await engine.peek(runId);
  const { exportRecorded, exportStage, workspaceOfJob } = await import("../workspaces/operations/export.js");
  const workspace = await workspaceOfJob(engine, run);
  if (workspace) return exportStage(workspace, options);

  if (run.status !== "completed")
    throw new StepwellError("conflict", `Run ${run.id} has no result to export: its status is "${run.status}".`);
  const refuse = maskedRefusal(engine, run.context);
  const { workspaceDirOf } = await import("../workspaces/state/job.js");
  if (workspaceDirOf(run) !== undefined) return exportRecorded(await engine.get(run.id), options).catch(refuse);
  if (options.stage !== undefined || options.path !== undefined)
    throw new StepwellError("bad_usage", `Run ${run.id} is not a workspace's job, so it has no stages or outputs.`);
  const content = run.context.spec === run.workflow ? (run.output as Envelope).result : run.output;
  const name = run.workflow.replace(/[^\p{L}\p{N}_-]+/gu, "-");
  const { exportFile } = await import("../documents/write/export.js");
  return exportFile({ name, content }, options).catch(refuse);
}
