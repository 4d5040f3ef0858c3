/**
 * Moves a job between the workspace's own folders and a named job's. The move is noted before any file is touched, and
 * every part of it can be done twice, so whoever comes after a crash finishes it.
 */

import { StepwellError } from "../../errors.js";
import { makeJobFolder, removeIfEmpty } from "./job-folders.js";
import type { OpenWorkspace } from "./location.js";
import { whileLocked } from "./lock.js";
import { moveFiles } from "./move-files.js";
import {
  idOfJob,
  JOBS,
  type Move,
  pin,
  readWorkspaceRecord,
  updateWorkspaceRecord,
  type WorkspaceRecord,
} from "./records.js";

export type Moving = Pick<OpenWorkspace, "engine" | "key" | "dir">;

/** `plan` is given the workspace's record as it is once no other process can change whose job is current. */
export function moveJob(workspace: Moving, plan: (now: WorkspaceRecord) => Promise<Move>): Promise<Move> {
  return whileLocked(workspace, async () => {
    await finishMove(workspace);
    const { data } = await readWorkspaceRecord(workspace);
    const move = await plan(data);
    await updateWorkspaceRecord(workspace, (now) => {
      if (now.runId !== data.runId) throw overtaken();
      return { ...now, move };
    });
    try {
      moveItsFiles(workspace, move);
    } catch (error) {
      if (move.to === "folder") removeIfEmpty(workspace.dir, move.job.name);
      await updateWorkspaceRecord(workspace, ({ move: _, ...rest }) => rest);
      throw error;
    }
    await finishMove(workspace);
    return move;
  });
}

/** Waits for a move that a live process is making, and finishes one that a dead process left. */
export function finishMove(workspace: Moving): Promise<void> {
  return whileLocked(workspace, async () => {
    const { move } = (await readWorkspaceRecord(workspace)).data;
    if (!move) return;
    const { job, to } = move;
    const { documents } = workspace.engine;
    moveItsFiles(workspace, move);
    await pin(workspace, job.runId, to === "folder" ? job.name : undefined);
    if (to === "folder") await documents.put(JOBS, idOfJob(workspace, job.name), job, { runId: job.runId });
    else {
      await documents.delete(JOBS, idOfJob(workspace, job.name));
      removeIfEmpty(workspace.dir, job.name);
    }
    const { at: _, isArchived: __, stamps: ___, ...record } = job;
    await updateWorkspaceRecord(workspace, ({ archive }) => ({
      ...(to === "folder" ? { written: {} } : record),
      archive,
    }));
  });
}

function moveItsFiles({ dir }: Moving, { job, to, files, copied }: Move): void {
  const folder = makeJobFolder(dir, job.name);
  if (to === "folder") moveFiles(files, dir, folder, copied);
  else moveFiles(files, folder, dir);
}

export function overtaken(): StepwellError {
  return new StepwellError("conflict", 'Another command has just changed the current job. See "stepwell status".');
}
