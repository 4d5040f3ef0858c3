/**
 * Where an item's files go in its job. They are copied to where the first stage's contract takes material from, as a
 * person would put them there. So every stage that names that place reads them, and they can be edited.
 */

import { posix } from "node:path";
import {
  type FileInput,
  type Files,
  fold,
  isJobsOwn,
  isWild,
  matches,
  needNamed,
  outputOf,
  placeFor,
  type Stage,
} from "../workspaces/contracts/index.js";
import type { Layout } from "../workspaces/state/location.js";

/** The first stage's inputs that a job's material is meant for. Of a plain stage's two, the first. */
function placesIn({ stages }: Layout): FileInput[] {
  const { inputs } = (stages[0] as Stage).contract;
  // What a person says in a conversation has no place on disk.
  if (inputs.some(({ kind, required }) => kind === "conversation" && required)) return [];
  const files = inputs.filter((one) => one.kind === "file").filter(({ layer, producer }) => layer === 4 && !producer);
  const named = files.filter(({ implied }) => !implied);
  return named.length > 0 ? named : files.slice(0, 1);
}

/** The same files by their paths in the workspace. Nothing unless each has exactly one place. */
export function placed(layout: Layout, files: Files): Files | undefined {
  const needs = placesIn(layout).map(({ path }) => path);
  const names = Object.keys(files);
  const isFree = (path: string): boolean =>
    isJobsOwn(layout, path) && !layout.stages.some((stage) => outputOf(stage, path));
  const placeOf = (name: string): string | undefined => {
    if (needs.some((need) => matches(need, name)) && name.includes("/")) return name;
    const named = needNamed(needs, name) ?? (needs.length === 1 ? needs[0] : undefined);
    const fitting = (named === undefined ? needs : [named]).flatMap((need) => {
      const isFixed = !isWild(need) && !need.endsWith("/");
      const place = isFixed ? need : posix.join(posix.dirname(placeFor(need, "file", false)), name);
      const fits = isFixed ? fold(posix.extname(need)) === fold(posix.extname(name)) : matches(need, place);
      return fits ? [place] : [];
    });
    return fitting.length === 1 ? fitting[0] : undefined;
  };
  const places = names.flatMap((name) => placeOf(name) ?? []).filter(isFree);
  if (new Set(places.map(fold)).size < names.length) return undefined;
  return Object.fromEntries(Object.values(files).map((content, at) => [places[at], content]));
}

/** For files that have no place: the one input that they can stand for, which later stages may name too. */
export function onlyNeed(layout: Layout): string | undefined {
  const [only, other] = placesIn(layout).filter(({ required }) => required);
  return other ? undefined : only?.path;
}
