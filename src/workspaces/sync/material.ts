/** A person's material for a job. It is copied into the plan, and one of the workspace's own files is kept up to date there. */

import { StepwellError } from "../../errors.js";
import { isRecord } from "../../values/plain.js";
import { type Files, isBlank, isJobsOwn, MAX_FILE_BYTES, outputOf, readablePath } from "../contracts/index.js";
import { hashContent, type JobPlan } from "../state/job.js";
import { type Job, updateLedger } from "../state/ledger.js";
import { noteList } from "../state/lists.js";
import type { Layout, OpenWorkspace } from "../state/location.js";
import { isEmpty } from "../state/maps.js";
import { hashOnDisk, readIfThere } from "../state/writing.js";
import { asSaved, isContent } from "./contents.js";

/** A shell's `*` and a file dialog take these along with the document. */
const LOCK_FILE = /(^|\/)(~\$|\.~lock\.)[^/]*$/;

/** Material for a stage, as the journal keeps it. Throws for what no stage could be given. */
export function asMaterial(given: Files): Files {
  const refuse = (problem: string): never => {
    throw new StepwellError("bad_input", problem);
  };
  const entries = isRecord(given) ? Object.entries(given) : [];
  if (entries.length === 0 || entries.some(([, content]) => !isContent(content)))
    refuse("The input must be text, or the contents of files by their names.");
  const material = asSaved(Object.fromEntries(entries.filter(([name]) => !LOCK_FILE.test(name))));
  if (isEmpty(material))
    refuse(`${entries[0]?.[0]} is the lock file of a document that is open. Give the document itself.`);
  for (const [name, content] of Object.entries(material)) {
    const what = name === "input" ? "The input" : `The input ${name}`;
    if (isBlank(content)) refuse(`${what} is empty.`);
    if (content.length > MAX_FILE_BYTES) refuse(`${what} is over 20 MB. Split it, or give a smaller one.`);
  }
  return material;
}

/**
 * Notes which of the material's names are the workspace's own files, by their having the same content. A named job
 * follows only those in its folder, since one that all jobs see may be filled with the next job's material.
 */
export async function follow(workspace: OpenWorkspace, layout: Layout, job: Job, material: Files): Promise<void> {
  const isOwn = ([path, content]: [string, Files[string]]): boolean =>
    hashOnDisk(layout, path) === hashContent(content) && !layout.stages.some((stage) => outputOf(stage, path));
  const lying = Object.entries(material).flatMap((file) => (isOwn(file) ? [file[0]] : []));
  for (const path of lying) if (!isJobsOwn(layout, path)) await noteList(workspace, readablePath(layout, path));
  const own = lying.filter((path) => !job.isAside || isJobsOwn(layout, path));
  await updateLedger(workspace, (ledger) => {
    const { followed = [] } = ledger;
    const others = followed.filter((path) => !Object.hasOwn(material, path));
    return own.length === 0 && others.length === followed.length
      ? ledger
      : { ...ledger, followed: [...others, ...own] };
  });
}

/** Each set of files that has been given to a job. */
export function givenSets({ material, given }: JobPlan): Files[] {
  const own = Object.values(given).flatMap((one) => [one.material ?? {}, ...Object.values(one.supplied ?? {})]);
  return [material, ...own];
}

/** A file that has been deleted or emptied stays as it last was. */
export function withFollowed(layout: Layout, { followed }: Job, plan: JobPlan): JobPlan {
  if (!followed?.length) return plan;
  const current = (files: Files): Files =>
    Object.fromEntries(
      Object.entries(files).map(([path, content]) => [
        path,
        (followed.includes(path) ? readIfThere(layout, path) : undefined) ?? content,
      ]),
    );
  const each = (sets: Record<string, Files>): Record<string, Files> =>
    Object.fromEntries(Object.entries(sets).map(([need, files]) => [need, current(files)]));
  const given = Object.entries(plan.given).map(([stage, { material, supplied, ...rest }]) => [
    stage,
    { ...rest, ...(material && { material: current(material) }), ...(supplied && { supplied: each(supplied) }) },
  ]);
  return { ...plan, material: current(plan.material), given: Object.fromEntries(given) };
}
