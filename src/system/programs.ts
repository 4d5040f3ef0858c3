/** Finds programs as a shell would. */
import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";

export type Env = Readonly<Record<string, string | undefined>>;

/** The full path of a program, given by its name or by a path from the current folder. */
export function findProgram(name: string, env: Env = process.env): string | undefined {
  const endings = process.platform === "win32" ? [...(env.PATHEXT ?? ".EXE;.CMD;.BAT").split(";"), ""] : [""];
  const folders = /[/\\]/.test(name) ? ["."] : (env.PATH ?? env.Path ?? "").split(delimiter).filter(Boolean);
  return folders.flatMap((folder) => endings.map((ending) => resolve(folder, name + ending))).find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
