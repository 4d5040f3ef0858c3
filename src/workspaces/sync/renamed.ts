/** A job's plan once its stages' folders have been renamed. It follows from the job's ledger, so a crash cannot lose it. */

import { ownValue } from "../../values/plain.js";
import type { Files } from "../contracts/index.js";
import type { GivenToStage, JobPlan } from "../state/job.js";
import type { Job } from "../state/ledger.js";
import type { Renamed } from "../state/records.js";

/** The folders, which are now `stages`, have their new names, and the plan has not. */
export function isYetToFollow(
  job: Job,
  plan: JobPlan | undefined,
  stages: string[],
): job is Job & { renamed: Renamed } {
  return job.renamed?.renames.some(([from, to]) => plan?.stages.includes(from) && stages.includes(to)) ?? false;
}

export function renamedPlan(
  plan: JobPlan,
  { renames, container }: Pick<Renamed, "container"> & { renames: Iterable<[string, string]> },
): JobPlan {
  const moved = moverOf(new Map(renames), container);
  const rekeyed = <T>(all: Record<string, T>, change = (value: T): T => value): Record<string, T> =>
    Object.fromEntries(Object.entries(all).map(([key, value]) => [moved(key), change(value)]));
  const given = ({ answers, supplied, ...rest }: GivenToStage): GivenToStage => ({
    ...rest,
    ...(answers && { answers: rekeyed(answers) }),
    ...(supplied && { supplied: rekeyed(supplied) }),
  });
  return {
    ...plan,
    given: rekeyed(plan.given, given),
    feedback: rekeyed(plan.feedback, (all) => all.map(({ text, draft }) => ({ text, draft: rekeyed(draft) }))),
    skipped: plan.skipped.map(moved),
    ...(plan.editedInPart && { editedInPart: plan.editedInPart.map(moved) }),
    ...(plan.keptEdits && {
      keptEdits: rekeyed(plan.keptEdits, (all) => all.map((edit) => ({ ...edit, path: moved(edit.path) }))),
    }),
  };
}

/** What the result that a stage took to this new name stands for. */
export function carriedSources({ sources }: Renamed, stage: string): Files | undefined {
  const stored = ownValue(sources, stage);
  return (
    stored &&
    Object.fromEntries(
      Object.entries(stored).map(([label, one]) => [
        label,
        typeof one === "string" ? one : Buffer.from(one.base64, "base64"),
      ]),
    )
  );
}

/** For a path from the workspace, or a stage's name. `container` is the folder of the stages, or `.`. */
export function moverOf(renames: ReadonlyMap<string, string>, container: string): (path: string) => string {
  const start = container === "." ? "" : `${container}/`;
  return (path) => {
    const [name = ""] = path.startsWith(start) ? path.slice(start.length).split("/") : [];
    const to = renames.get(name);
    return renames.get(path) ?? (to === undefined ? path : start + to + path.slice(start.length + name.length));
  };
}
