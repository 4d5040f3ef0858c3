/** The files in a workspace that a person has put there for one job. */
import { findFiles, statOf } from "./files/disk.js";
import { byNumber, matches } from "./files/patterns.js";
import { fits, isShipped, outputOf } from "./files/results.js";
import { placeholdersIn } from "./placeholders.js";
import type { FileInput, Stage, Workspace } from "./types.js";

export const MAX_FILES_PER_INPUT = 200;

const filesOf = ({ contract }: Stage): FileInput[] => contract.inputs.filter((input) => input.kind === "file");

const workOf = (stage: Stage): FileInput[] =>
  filesOf(stage).filter(({ layer, path }) => layer === 4 && placeholdersIn(path).length === 0);

/** The files in the `input/` folders that a stage takes working material from, whether or not it names them. */
function dropped(workspace: Workspace, stage: Stage): string[] {
  const folders = workOf(stage).flatMap(({ path }) => /^(?:(?!\.\.)[^/]+\/)*?_?inputs?\//i.exec(path)?.[0] ?? []);
  return [...new Set(folders)].flatMap((folder) => findFiles(workspace, folder));
}

function isPersons(workspace: Workspace, path: string): boolean {
  const isTaken = (stage: Stage): boolean =>
    outputOf(stage, path) !== undefined || stage.contract.exclusions.some((one) => matches(one, path));
  return !isShipped(path) && !workspace.stages.some(isTaken) && Boolean(statOf(workspace, path)?.size);
}

/** Those of a stage's `input/` folders that no stage reads. */
export function unreadBy(workspace: Workspace, stage: Stage): string[] {
  const inputs = workspace.stages.flatMap(filesOf);
  return dropped(workspace, stage).filter(
    (path) => !inputs.some((input) => matches(input.path, path)) && isPersons(workspace, path),
  );
}

/** All of them, readable or not. */
export function materialIn(workspace: Workspace): string[] {
  const named = workspace.stages.flatMap(workOf).flatMap(({ path }) => {
    const found = findFiles(workspace, path).filter((one) => fits(path, one));
    return found.length > MAX_FILES_PER_INPUT ? [] : found;
  });
  const rules = workspace.stages.flatMap(filesOf).filter(({ layer }) => layer === 3);
  const others = workspace.stages
    .flatMap((stage) => dropped(workspace, stage))
    .filter((path) => !rules.some((rule) => matches(rule.path, path)));
  return [...new Set([...named, ...others])].filter((path) => isPersons(workspace, path)).sort(byNumber);
}
