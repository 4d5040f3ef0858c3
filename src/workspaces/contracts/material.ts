/** The files in a workspace that a person has put there for one job. */
import { findFiles, statOf } from "./files/disk.js";
import { byNumber, deepened, HOLE, matches } from "./files/patterns.js";
import { fits, isShipped, outputOf } from "./files/results.js";
import { placeholdersIn } from "./placeholders.js";
import type { Boundary, FileInput, Stage, Workspace } from "./types.js";

export const MAX_FILES_PER_INPUT = 200;

/**
 * The files that an input points at. Where its holes find none, they may stand for several folders. A hole in a file's
 * name does so only for what `earlier` stages wrote, or `[name].md` would mean every file below it.
 */
export function filesFor(folder: Boundary, { path, holes }: FileInput, earlier: Stage[] = []): string[] {
  const near = findFiles(folder, path);
  if (holes.length === 0 || near.some((one) => fits(path, one))) return near;
  const [deep, name] = [deepened(path), path.slice(path.lastIndexOf("/") + 1)];
  const inFolders = deepened(`${path.slice(0, path.length - name.length)}x`).slice(0, -1) + name;
  const isWritten = (one: string): boolean => earlier.some((stage) => outputOf(stage, one));
  // A path that begins with a hole would reach everywhere.
  const isAnchored = path.search(HOLE) > 0;
  return findFiles(folder, deep).filter((one) => isWritten(one) || (isAnchored && matches(inFolders, one)));
}

/** Whether an input asks for a file that `filesFor` gave. */
export const isAskedFor = ({ path }: FileInput, file: string): boolean =>
  fits(path, file) || fits(deepened(path), file);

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
  const isRead = (path: string, input: FileInput): boolean =>
    matches(input.path, path) || (matches(deepened(input.path), path) && filesFor(workspace, input).includes(path));
  return dropped(workspace, stage).filter(
    (path) => !inputs.some((input) => isRead(path, input)) && isPersons(workspace, path),
  );
}

/** All of them, readable or not. */
export function materialIn(workspace: Workspace): string[] {
  const named = workspace.stages.flatMap(workOf).flatMap((input) => {
    const found = filesFor(workspace, input).filter((one) => isAskedFor(input, one));
    return found.length > MAX_FILES_PER_INPUT ? [] : found;
  });
  const rules = workspace.stages.flatMap(filesOf).filter(({ layer }) => layer === 3);
  const others = workspace.stages
    .flatMap((stage) => dropped(workspace, stage))
    .filter((path) => !rules.some((rule) => matches(rule.path, path)));
  return [...new Set([...named, ...others])].filter((path) => isPersons(workspace, path)).sort(byNumber);
}
