/**
 * Keeps a thread to one run of a tree.
 *
 * Moving code into a child run must change no result, and a conversation does not cross into a child. So where a
 * second run of the tree uses a thread's name, the call is refused, and does not begin afresh in silence. A child
 * that was given an `id` stands by itself, and has threads of its own.
 */

import { servicesOf } from "../../door/services.js";
import type { Engine, RunDetail, RunInfo, StepView } from "../../engine/index.js";
import { codeOf, StepwellError } from "../../errors.js";
import { isFinished } from "../../store/rows.js";
import { digest } from "../../values/ids.js";

/** By thread, the id of the run that has it. */
const HOLDERS = "threads";

export async function refuseOtherRuns(run: RunInfo, thread: string): Promise<void> {
  const { documents, rootId, context } = run;
  const id = digest(JSON.stringify([context.namedRunId ?? rootId, thread]));
  for (;;) {
    const holder = await documents.get<string>(HOLDERS, id);
    if (holder?.data === run.id) return;
    if (holder && (await stillHolds(servicesOf(run).engine as Engine, holder.data, thread)))
      throw new StepwellError(
        "bad_usage",
        `The thread "${thread}" belongs to run ${holder.data}, and a conversation does not pass between a run and its children. ` +
          "Make all its calls in one workflow. For a separate conversation, use another name, or give the child an id.",
        { retryable: false, details: { refused: true } },
      );
    if (await documents.put(HOLDERS, id, run.id, { ifVersion: holder?.version ?? 0, runId: rootId })) return;
  }
}

/** False once a change has set aside the run's calls of the thread, or the run itself. */
async function stillHolds(engine: Engine, runId: string, thread: string): Promise<boolean> {
  const holder = await engine.get(runId).catch((error) => {
    if (codeOf(error) !== "not_found") throw error;
  });
  if (!holder || (holder.status === "cancelled" && holder.parentId !== undefined)) return false;
  const calls = holder.steps.filter(({ kind, args }) => kind === "agent" && args.thread === thread);
  // A run that is at work may not have written its first call down yet.
  if (calls.length === 0) return !isFinished(holder.status) && !(await isSetAside(engine, holder));
  return calls.some(isInUse) && !(await isSetAside(engine, holder));
}

async function isSetAside(engine: Engine, { id, parentId, status }: RunDetail): Promise<boolean> {
  if (parentId === undefined || !isFinished(status)) return false;
  const parent = await engine.get(parentId);
  return !parent.steps.some((step) => step.childId === id && isInUse(step)) || isSetAside(engine, parent);
}

function isInUse({ status }: StepView): boolean {
  return status !== "unreached" && status !== "pending";
}
