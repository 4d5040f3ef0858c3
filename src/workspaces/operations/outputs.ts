/** Reading one of a stage's outputs, and saving a person's edit of it. */

import type { Provenance } from "../../engine/index.js";
import { StepwellError } from "../../errors.js";
import { type Content, findStage, isBlank } from "../contracts/index.js";
import { hashContent, ON_DISK } from "../state/job.js";
import { rootOf } from "../state/ledger.js";
import type { OpenWorkspace } from "../state/location.js";
import { lookUp } from "../state/maps.js";
import { readIfThere, writeTogether } from "../state/writing.js";
import { asSaved } from "../sync/contents.js";
import { type Snapshot, type StageSnapshot, takeSnapshot } from "../sync/snapshot.js";
import { sync } from "../sync/sync.js";
import { halt } from "./reset.js";

export interface OutputFile {
  path: string;
  content: Content;
  hash: string;
}

export function stageIn({ layout, stages }: Snapshot, name: string): StageSnapshot {
  return stages[layout.stages.indexOf(findStage(layout, name))] as StageSnapshot;
}

export function outputIn(
  { layout, job }: Snapshot,
  { stage, result }: StageSnapshot,
  wanted: string | undefined,
): OutputFile {
  const files = result?.files ?? {};
  const paths = Object.keys(files);
  const path = paths.find((one) => wanted === undefined || one === wanted || one === `${stage.outputDir}/${wanted}`);
  if (path === undefined) {
    const advice = paths.length > 0 ? `"${wanted}". It has: ${paths.join(", ")}` : "yet";
    throw new StepwellError("not_found", `${stage.name} has no output ${advice}.`);
  }
  const content = readIfThere(rootOf(layout, job), path) ?? (lookUp(files, path) as Content);
  return { path, content, hash: hashContent(content) };
}

export async function save(
  workspace: OpenWorkspace,
  stage: string,
  path: string,
  text: string,
  { expect, ...who }: Provenance & { expect: string },
): Promise<OutputFile> {
  if (isBlank(text)) throw new StepwellError("bad_input", `${path} cannot be saved empty. Reset its stage instead.`);
  const found = await takeSnapshot(workspace);
  const current = outputIn(found, stageIn(found, stage), path);
  // What the disk holds goes into the history before it is replaced.
  if (found.run) await sync(workspace, { ...ON_DISK, hold: true }, found);
  else await halt(workspace, found, who);
  const root = rootOf(found.layout, found.job);
  if (hashContent(readIfThere(root, current.path) ?? current.content) !== expect)
    throw new StepwellError(
      "conflict",
      `${current.path} has changed since you read it. Look at it again before you save.`,
    );
  writeTogether(root, asSaved({ [current.path]: text }));
  const saved = await sync(workspace, { ...who, hold: true });
  return outputIn(saved, stageIn(saved, stage), path);
}
