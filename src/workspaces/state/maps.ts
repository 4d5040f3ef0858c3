/** Plain objects that are keyed by a stage's name or a file's path. */
import { ownValue } from "../../values/plain.js";
import { fold } from "../contracts/index.js";

export function without<T>(map: Record<string, T>, names: readonly string[]): Record<string, T> {
  return Object.fromEntries(Object.entries(map).filter(([name]) => !names.includes(name)));
}

/** By path, in any letter case. */
export function lookUp<T>(byPath: Record<string, T>, path: string): T | undefined {
  return ownValue(byPath, path) ?? Object.entries(byPath).find(([other]) => fold(other) === fold(path))?.[1];
}

export function isEmpty(map: object): boolean {
  return Object.keys(map).length === 0;
}
