/** Chooses a run's guards from its context. */
import type { RunInfo } from "../engine/contracts.js";
import { StepwellError } from "../errors.js";
import type { Guard } from "./guard.js";
import { policiesOf, type Services } from "./services.js";

/** The settings that policies read. */
export type PolicySettings = Record<never, never>;

/** Called once for each run that a worker holds. A run with no guards pays nothing. */
export function guardsFor(run: RunInfo, services: Services): Guard[] {
  const [unknown] = policiesOf(run.context, services);
  if (unknown !== undefined) throw new StepwellError("unknown_policy", `There is no policy "${unknown}".`);
  return [];
}
