/**
 * Only the engine decides what is stale, by a stage's arguments. In two cases a result stands for other sources than
 * those on disk before the run has come to its stage, and the plan then gives the arguments:
 *
 * - Outputs that were found on disk stand for what the stage would have read then, so they are stale if that has changed.
 * - A result that a person kept, behind a gate that is still open, stands for the sources that it was kept with.
 */

import { ownValue } from "../../values/plain.js";
import type { Files } from "../contracts/index.js";
import { hashFiles, type JobPlan } from "./job.js";
import { isEmpty, without } from "./maps.js";

/** Nothing where the stage's arguments are simply `sources`. */
export function standingSources(plan: JobPlan, stage: string, sources: Files): Files | undefined {
  const [found, kept] = [ownValue(plan.foundWith, stage), ownValue(plan.kept, stage)];
  if (!found && !kept) return undefined;
  const hash = hashFiles(sources);
  const standing = found?.sources ?? (kept?.hash === hash ? kept.sources : undefined);
  return standing && hashFiles(standing) !== hash ? standing : undefined;
}

export function withoutStanding(plan: JobPlan, stages: string[]): JobPlan {
  return withStanding(plan, without(plan.foundWith ?? {}, stages), without(plan.kept ?? {}, stages));
}

export function withStanding(plan: JobPlan, foundWith: JobPlan["foundWith"] = {}, kept: JobPlan["kept"] = {}): JobPlan {
  const { foundWith: _, kept: __, ...rest } = plan;
  return { ...rest, ...(!isEmpty(foundWith) && { foundWith }), ...(!isEmpty(kept) && { kept }) };
}
