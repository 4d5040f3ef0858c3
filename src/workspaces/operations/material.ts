/** A job's material: listing it, adding to it and taking it away. None of these starts a stage that was not asking. */

import { join, posix } from "node:path";
import type { Provenance } from "../../engine/index.js";
import { StepwellError } from "../../errors.js";
import { didYouMean } from "../../system/suggest.js";
import { type Files, findStage, fold, materialIn, statOf } from "../contracts/index.js";
import type { GivenToStage, JobPlan } from "../state/job.js";
import type { OpenWorkspace } from "../state/location.js";
import { isEmpty, without } from "../state/maps.js";
import { moveFiles } from "../state/move-files.js";
import { writeRefusal } from "../state/writing.js";
import { type GivingOptions, give } from "../sync/giving.js";
import { type Snapshot, takeSnapshot } from "../sync/snapshot.js";
import { recordPlan } from "./reset.js";
import { carryOn } from "./start.js";
import { readStatus } from "./status.js";

export interface MaterialItem {
  /** A file's name or its path in the workspace. Pasted text is `input`, or is named after the input that it answered. */
  name: string;
  /** `given` is kept in the job. `folder` is a file that lies in the workspace. */
  source: "given" | "folder";
  /** The stage that it was given to. Absent for the job as a whole, and for a file in a folder. */
  stage?: string | undefined;
  /** The missing input that it stands for. */
  for?: string | undefined;
  /** In bytes. */
  size: number;
  /** For a file that was taken out of a folder: where it is now, from the workspace. */
  movedTo?: string | undefined;
}

export function materialOf({ layout, plan }: Snapshot): MaterialItem[] {
  const items = (files: Files | undefined, about: (name: string) => Partial<MaterialItem>): MaterialItem[] =>
    Object.entries(files ?? {}).map(([name, content]) => ({
      name,
      source: "given",
      size: Buffer.byteLength(content),
      ...about(name),
    }));
  return [
    ...items(plan.material, () => ({})),
    ...Object.entries(plan.given).flatMap(([stage, { material, answers, supplied = {} }]) => [
      ...items(material, () => ({ stage })),
      ...items(answers, (need) => ({ stage, for: need })),
      ...Object.entries(supplied).flatMap(([need, files]) => items(files, () => ({ stage, for: need }))),
    ]),
    ...materialIn(layout)
      .filter((path) => !writeRefusal(layout, path))
      .map((name): MaterialItem => ({ name, source: "folder", size: statOf(layout, name)?.size ?? 0 })),
  ];
}

export async function supply(
  workspace: OpenWorkspace,
  stage: string,
  files: Files,
  { encoding, for: need, ...who }: Provenance & GivingOptions,
): Promise<void> {
  const { snapshot, status } = await readStatus(workspace);
  const { name, state, needs } = findStage(status, stage);
  const decided = await give(workspace, snapshot, { files, stage: name, asked: needs, encoding, for: need });
  if (state === "asking") await carryOn(workspace, snapshot, who, decided, { again: name });
  else await recordPlan(workspace, snapshot, who, decided);
}

/** Gives what was removed. What was given stays in the plan's history, and a file moves to `.stepwell/removed/`. */
export async function removeMaterial(
  workspace: OpenWorkspace,
  name: string,
  { stage, for: need, ...who }: Provenance & Pick<MaterialItem, "stage" | "for">,
): Promise<MaterialItem[]> {
  const found = await takeSnapshot(workspace);
  const owner = stage === undefined ? undefined : findStage(found.layout, stage).name;
  const all = materialOf(found).filter(
    (item) => (owner === undefined || item.stage === owner) && (need === undefined || item.for === need),
  );
  const items = called(all, name);
  const paths = items.flatMap((item) => (item.source === "folder" ? item.name : []));
  const folder = `removed/${new Date().toISOString().replace(/[:.]/g, "-")}`;
  if (paths.length > 0) {
    const state = workspace.stateFolder?.() ?? join(workspace.dir, ".stepwell");
    moveFiles(paths, found.job.root, join(state, folder));
  }
  if (found.run) await recordPlan(workspace, await takeSnapshot(workspace), who, (plan) => withoutItems(plan, items));
  return items.map((item) =>
    item.source === "given" ? item : { ...item, movedTo: `.stepwell/${folder}/${item.name}` },
  );
}

/** By its whole name, or else by the last part of that. Several items have to be the same file. */
function called(all: MaterialItem[], name: string): MaterialItem[] {
  const exact = all.filter((item) => item.name === name);
  const isCalled = (item: MaterialItem): boolean =>
    [item.name, posix.basename(item.name)].map(fold).includes(fold(name));
  const items = exact.length > 0 ? exact : all.filter(isCalled);
  const names = [...new Set(all.map((item) => item.name))];
  if (items.length === 0) {
    const known = names.length > 0 ? ` It has: ${names.join(", ")}.` : "";
    throw new StepwellError("not_found", `This job has no material "${name}".${didYouMean(name, names) || known}`);
  }
  const isWorkspaces =
    new Set(items.map((item) => item.name)).size === 1 && items.some(({ source }) => source === "folder");
  if (items.length === 1 || isWorkspaces) return items;
  // Nothing else can pick out the job's own material, which names no stage and no input.
  const plain = exact.filter((item) => item.stage === undefined);
  if (plain.length === 1) return plain;
  const loose = exact.filter((item) => item.for === undefined);
  if (loose.length === 1 && new Set(exact.map((item) => item.stage)).size === 1) return loose;
  const choices = items.map((item) => [item.name, item.stage && `of ${item.stage}`, item.for && `for ${item.for}`]);
  const list = choices.map((words) => words.filter(Boolean).join(" ")).join("; ");
  throw new StepwellError("bad_input", `"${name}" fits several: ${list}. Give its path, its stage or what it is for.`);
}

function withoutItems(plan: JobPlan, items: MaterialItem[]): JobPlan {
  const names = (stage: string | undefined, need?: string): string[] =>
    items.flatMap((item) => (item.source === "given" && item.stage === stage && item.for === need ? item.name : []));
  const trimmed = (stage: string, { material = {}, answers = {}, supplied = {} }: GivenToStage): GivenToStage => ({
    material: without(material, names(stage)),
    answers: Object.fromEntries(Object.entries(answers).filter(([need]) => !names(stage, need).includes(need))),
    supplied: Object.fromEntries(
      Object.entries(supplied)
        .map(([need, files]) => [need, without(files, names(stage, need))] as const)
        .filter(([, files]) => !isEmpty(files)),
    ),
  });
  const given = Object.entries(plan.given).map(([stage, one]) => [stage, trimmed(stage, one)]);
  return { ...plan, material: without(plan.material, names(undefined)), given: Object.fromEntries(given) };
}
