/** A workspace's status as JSON, for `--json` and the HTTP API alike. */
import type { JobSummary, MaterialItem, StageStatus, WorkspaceStatus } from "../workspaces/workspace.js";
import { wireError } from "./runs.js";

export function wireStatus({ runId, job, stages }: WorkspaceStatus) {
  return { run_id: runId, job, stages: stages.map(wireStage) };
}

export function wireJob({ name, runId, batch, stage, state, at }: JobSummary) {
  return { name, run_id: runId, batch, stage, state, at: new Date(at).toISOString() };
}

export function wireMaterial({ movedTo, ...rest }: MaterialItem) {
  return { ...rest, moved_to: movedTo };
}

function wireStage({ reviewId, ruledOut, error, ...rest }: StageStatus) {
  return { ...rest, ruled_out: ruledOut, review_id: reviewId, error: error && wireError(error) };
}
