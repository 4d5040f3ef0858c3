/** The engine's keep-or-redo reviews of stale stages. A job comes to them one at a time. */
import type { OnChange, Provenance } from "../../engine/contracts.js";
import type { Engine } from "../../engine/engine.js";
import type { Review } from "../../engine/reviews.js";

/** The steps that a keep-or-redo review is about. None for any other review. */
export function changedSteps({ kind, input }: Review): string[] {
  if (kind !== "changed" || Object.hasOwn(input as object, "on_disk")) return [];
  return (input as { changes: { step: string }[] }).changes.map(({ step }) => step);
}

/** Gives each stale stage the same answer, until the job ends, or comes to a gate or to an edit that a redo would replace. */
export async function settleStale(
  engine: Engine,
  runId: string,
  onChange: OnChange,
  { signal, ...who }: Provenance & { signal: AbortSignal },
): Promise<void> {
  for (let answered: string | undefined; ; ) {
    const { reviews } = await engine.wait(runId, { until: "rest", signal });
    const asked = reviews.find((review) => changedSteps(review).length > 0)?.id;
    if (asked === undefined || asked === answered) return;
    await engine.resume(runId, { onChange, ...who });
    answered = asked;
  }
}
