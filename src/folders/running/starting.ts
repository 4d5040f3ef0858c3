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

/** Starts the job if there is none, and otherwise syncs it. It answers nothing. */
export async function carryOn(
  site: Site,
  comparison: Comparison,
  who: Provenance,
  decided: (plan: Plan) => Plan,
  again?: string,
): Promise<string> {
  const { run } = comparison;
  if (!run) {
    // Outputs that are about to be replaced have to be adopted first.
    const { runId } = await startJob(site, {
      ...decided(comparison.plan),
      ...(again && { pausedAt: nameAfter(comparison, again) }),
    });
    if (again === undefined) return runId;
    await site.engine.wait(runId, { until: "rest" });
  } else if (run.status === "cancelled") await site.engine.resume(run.id, who);
  const also = ({ plan, steps }: Comparison) => ({ plan: decided(plan), changes: again ? redoing(steps, again) : [] });
  return (await sync(site, { ...who, hold: false, also })).ledger.runId as string;
}

function nameAfter({ stages }: Comparison, name: string): string | undefined {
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
