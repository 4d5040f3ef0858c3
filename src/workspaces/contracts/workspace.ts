/** Reads a workspace's layout and contracts from disk. It runs none of its code and changes none of its files. */

import { StepwellError } from "../../errors.js";
import { isFolder } from "../../system/paths.js";
import type { Problem } from "../../system/problem.js";
import { boundaryOf } from "./files/boundary.js";
import { findFile, isFile, readText } from "./files/disk.js";
import { isFolderOfJob } from "./files/jobs-folder.js";
import { findIdentity, findStages } from "./layout.js";
import { plainContract } from "./plain.js";
import { watchedFolderOf } from "./triggers.js";
import type { Boundary, Stage, StageFolder, Workspace } from "./types.js";
import { mayDeclare } from "./vocabulary.js";

export interface ReadOptions {
  /** Lets declared inputs reach the workspace's git repository. */
  trusted?: boolean | undefined;
  /** Files that stand in for the workspace's own, to see what a change would do before it is made. */
  overlay?: Boundary["overlay"];
  replaced?: Boundary["replaced"];
}

/** Throws `no_workspace` for a folder without stages. What a contract gets wrong is a warning, never an error. */
export async function readWorkspace(
  dir: string,
  { trusted = false, overlay, replaced }: ReadOptions = {},
): Promise<Workspace> {
  if (!isFolder(dir))
    throw new StepwellError("no_workspace", `There is no folder ${dir}. To make a workspace: stepwell init ${dir}`);
  if (isFolderOfJob(dir))
    throw new StepwellError("no_workspace", `${dir} is the folder of a job. Name its workspace, and add --job NAME.`);
  const boundary = { ...boundaryOf(dir, trusted), ...(overlay && { overlay }), ...(replaced && { replaced }) };
  const folders = findStages(boundary);
  if (folders.length === 0)
    throw new StepwellError(
      "no_workspace",
      `${dir} has no stages. A stage is a folder such as stages/01_research/ with a CONTEXT.md. To make some: stepwell init ${dir}`,
    );
  const stages = await readStages(boundary, folders);
  const warnings: Problem[] = [];
  const identity = stages.some(({ contract }) => contract.kind === "declared") ? findIdentity(boundary, warnings) : [];
  const routing = findFile(boundary, "CONTEXT.md");
  const watched = watchedFolderOf({ ...boundary, stages });
  return { ...boundary, ...(watched && { watched }), identity, ...(routing && { routing }), stages, warnings };
}

/** One that cannot be read is taken for a plain stage's, and is refused when that stage is loaded. */
function contractText(boundary: Boundary, { contractPath }: StageFolder): string {
  try {
    return isFile(boundary, contractPath) ? readText(boundary, contractPath) : "";
  } catch (error) {
    if (error instanceof StepwellError) return "Unreadable.";
    throw error;
  }
}

async function readStages(boundary: Boundary, folders: StageFolder[]): Promise<Stage[]> {
  const texts = folders.map((folder): [StageFolder, string] => [folder, contractText(boundary, folder)]);
  if (texts.some(([, text]) => mayDeclare(text)))
    return (await import("./contracts.js")).readContracts(boundary, texts);
  const stages: Stage[] = [];
  for (const [folder, text] of texts) stages.push({ ...folder, contract: plainContract(folder, text, stages.at(-1)) });
  return stages;
}

export function stagesBefore({ stages }: Pick<Workspace, "stages">, name: string): Stage[] {
  const index = stages.findIndex((stage) => stage.name === name);
  return stages.slice(0, Math.max(0, index));
}
