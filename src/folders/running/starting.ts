/** Starts a job, or wakes the one that is there. */

import type { Provenance } from "../../engine/contracts.js";
import { newRunId } from "../../engine/ids.js";
import type { Plan } from "../job.js";
import type { Comparison } from "./comparison.js";
import { defineJob, vouched } from "./definition.js";
import { updateLedger } from "./ledger.js";
import type { Site } from "./site.js";
import { redoing } from "./steering.js";
import { sync } from "./sync.js";

/** Starts the job if there is none, and otherwise syncs it. It answers nothing. With `hold`, no new stage begins. */
export async function carryOn(
  site: Site,
  comparison: Comparison,
  who: Provenance,
  decided: (plan: Plan) => Plan,
  { again, hold = false }: { again?: string | undefined; hold?: boolean } = {},
): Promise<string> {
  const { run } = comparison;
  if (!run) {
    // Outputs that are about to be replaced have to be adopted first.
    const { runId } = await startJob(site, {
      ...decided(comparison.plan),
      ...((again || hold) && { pausedAt: nameAfter(comparison, again) }),
    });
    if (again === undefined) return runId;
    await site.engine.wait(runId, { until: "rest" });
  }
  const isCancelled = run?.status === "cancelled";
  // Until its plan is recorded, a job can take no change.
  if (isCancelled && !comparison.recordedPlan) await site.engine.resume(run.id, who);
  const also = ({ plan, steps }: Comparison) => ({ plan: decided(plan), changes: again ? redoing(steps, again) : [] });
  const runId = (await sync(site, { ...who, hold, also })).ledger.runId as string;
  if (isCancelled && comparison.recordedPlan) await site.engine.resume(runId, who);
  return runId;
}

function nameAfter({ stages }: Comparison, name: string | undefined): string | undefined {
  return stages.find(({ stage, result }) => !result && stage.name !== name)?.stage.name;
}

export async function startJob(site: Site, plan: Plan): Promise<{ runId: string }> {
  const fresh = newRunId();
  const { runId = fresh } = await updateLedger(site, (ledger) => (ledger.runId ? ledger : { ...ledger, runId: fresh }));
  vouched.add(plan);
  await site.engine.start(
    { definition: site.engine.workflows.find(({ queue }) => queue === site.key) ?? defineJob(site) },
    plan as never,
    { id: runId, context: site.context },
  );
  return { runId };
}
