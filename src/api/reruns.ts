/** Estimates and reruns in bulk, as JSON. */

import type { Estimate, Reruns, RunRerun } from "../engine/index.js";
import { wireForecast } from "./runs.js";

export function wireEstimate({ calls, tokens, cost, atMost, unmeasured }: Estimate) {
  return { calls, tokens, cost, at_most: atMost, unmeasured };
}

export function wireRerun({ runId, steps, skipped, refusal, forecast }: RunRerun) {
  const row = <Row extends { runId: string }>({ runId: id, ...rest }: Row) => ({ run_id: id, ...rest });
  return {
    run_id: runId,
    steps: steps.map(row),
    skipped: skipped.map(row),
    refusal,
    forecast: forecast && wireForecast(forecast),
  };
}

export function wireReruns({ runs, estimate }: Reruns) {
  return { runs: runs.map(wireRerun), dry_run: estimate !== undefined, ...(estimate && wireEstimate(estimate)) };
}
