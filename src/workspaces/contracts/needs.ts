/** Which of a person's files stands for which of the inputs that a stage lacks. */
import { posix } from "node:path";
import { fold, isWild, matchesName } from "./files/patterns.js";
import type { FileInput, Files, Stage } from "./types.js";

/** What people have given a stage. */
export interface Given {
  /** By name. It is layer 4, and stands for every conversation input. */
  material?: Files | undefined;
  /** Texts for missing inputs, by `Missing.path`. */
  answers?: Files | undefined;
  /** Files for missing inputs, by `Missing.path` and then by name. */
  supplied?: Record<string, Files> | undefined;
  /** The material of earlier stages. This one takes a file of it that it needs by name. */
  earlier?: Files | undefined;
  /** The job was started by 0.1.0. It goes on reading its files as it did, or its finished stages would be stale. */
  isOldJob?: boolean | undefined;
}

export interface Assigned {
  material: Files;
  supplied: Record<string, Files>;
  /** The inputs that `material` stands for under its own names. */
  covered: string[];
  /** For such material, by name: see `placeFor`. */
  places: Map<string, string>;
}

/**
 * Shares out material among a stage's `needs`. A file goes to the need that it is called after. Material with any other
 * name stands for a need only where it can be meant for nothing else, so a stage that lacks two files asks for each.
 */
export function assign(stage: Stage, isFirst: boolean, needs: string[], given: Given): Assigned {
  const { material = {}, earlier = {}, answers = {}, isOldJob } = given;
  const { inputs } = stage.contract;
  const names = Object.keys(material);
  const awaiting = inputs.filter(
    (input): input is FileInput => names.length > 0 && input.kind === "file" && awaitsMaterial(stage, isFirst, input),
  );
  const covered = awaiting.filter(({ required }) => !required || isOldJob).map(({ path }) => path);
  const assigned: Assigned = { material: { ...material }, supplied: { ...given.supplied }, covered, places: new Map() };
  const isAwaited = (need: string): boolean => awaiting.some(({ path }) => path === need);
  const open = needs.filter((need) => !(isOldJob && covered.includes(need)));
  for (const need of open.filter((one) => !Object.hasOwn({ ...answers, ...given.supplied }, one))) {
    const named = names.filter((name) => needNamed(needs, name) === need);
    const isOnly = (isAwaited(need) ? open.filter(isAwaited) : open).length === 1;
    const spare = names.filter((name) => needNamed(needs, name) === undefined);
    const taken = named.length === 0 && isOnly ? unclaimed(stage, need, spare) : named;
    if (isAwaited(need) && taken.length > 0) {
      covered.push(need);
      for (const name of taken) assigned.places.set(name, placeFor(need, name, taken.length === 1));
    } else if (taken.length > 0) {
      assigned.supplied[need] = pick(material, taken);
      for (const name of taken) delete assigned.material[name];
    } else {
      const before = Object.keys(earlier).findLast((name) => !isWild(need) && needNamed(needs, name) === need);
      if (before !== undefined && !isOldJob) assigned.supplied[need] = pick(earlier, [before]);
    }
  }
  return assigned;
}

const pick = (files: Files, names: string[]): Files =>
  Object.fromEntries(Object.entries(files).filter(([name]) => names.includes(name)));

/** The material that is left for a stage's only need. One item cannot be both what a person says and a file with a name. */
function unclaimed({ contract: { inputs } }: Stage, need: string, names: string[]): string[] {
  const others = inputs.flatMap((input) => (input.kind === "file" && input.shape === "file" ? input.path : []));
  const spare = names.filter((name) => needNamed(others, name) === undefined);
  if (!inputs.some(({ kind, required }) => kind === "conversation" && required)) return spare;
  const input = inputs.find((one) => one.kind === "file" && one.path === need);
  if (input?.kind !== "file" || input.layer === 3) return [];
  if (input.shape !== "file") return spare;
  return spare.length > 1 ? spare.filter((name) => name !== "input") : [];
}

const stemOf = (path: string): string => fold(posix.basename(path)).replace(/(?<=.)\.[^.]+$/, "");

/** The need that a file is called after: `Notes.docx` is for `input/notes.md`, and `calls/ann.txt` for `input/calls/`. */
export function needNamed(needs: string[], name: string): string | undefined {
  const tests = [
    (need: string) => !need.endsWith("/") && matchesName(fold(posix.basename(need)), fold(posix.basename(name))),
    (need: string) => !need.endsWith("/") && !isWild(stemOf(need)) && stemOf(need) === stemOf(name),
    (need: string) => need.endsWith("/") && fold(posix.basename(need)) === fold(posix.basename(posix.dirname(name))),
  ];
  // `input` is what pasted text is called, and says nothing of what it is for.
  const [only, other] = name === "input" ? [] : (tests.map((test) => needs.filter(test)).find(([one]) => one) ?? []);
  return other === undefined ? only : undefined;
}

/** Whether material is meant for an input without being named for it: a first stage's working file, or a folder that is there to take it. */
function awaitsMaterial({ dir }: Stage, isFirst: boolean, { layer, producer, shape, path }: FileInput): boolean {
  return layer === 4 && !producer && (isFirst || (shape === "folder" && path.startsWith(`${dir}/`)));
}

/** Where a person would have put a file, had they put it in the workspace. */
export function placeFor(need: string, name: string, isOnly: boolean): string {
  if (isOnly && !isWild(need) && !need.endsWith("/")) return need;
  const folders = need.split("/").slice(0, -1);
  const fixed = folders.findIndex(isWild);
  return posix.join(...(fixed < 0 ? folders : folders.slice(0, fixed)), posix.basename(name));
}
