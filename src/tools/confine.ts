/** Keeps paths that a model chose inside the folders that it was given, wherever symbolic links lead. */
import { readdir, realpath, stat } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { codeOf, StepwellError } from "../errors.js";

/** Secrets, history and settings. Windows ignores the dots and spaces that end a name, and anything after a colon. */
const PRIVATE = /^(\.env.*|\.git|\.stepwell|stepwell\.config\..*)[. ]*(:.*)?$/i;

export interface ConfinedPath {
  /** As a model should write it: from the project's folder, with forward slashes. */
  shown: string;
  real: string;
}

/** How a run sees the project's files, where that is not how they lie. Both take a real path. */
export interface FileView {
  /** Where the run finds it. Nothing if it may not see it. */
  place(path: string): string | undefined;
  /** What a folder holds for the run. Nothing where that is just what it holds. */
  names(path: string): string[] | undefined;
}

export class Confinement {
  readonly #dir: string;
  readonly #folders: readonly string[];
  readonly #view: FileView | undefined;

  constructor(dir: string, folders: readonly string[], view?: FileView) {
    this.#view = view;
    this.#dir = dir;
    this.#folders = folders;
  }

  /** Throws unless the path, which need not exist, is inside one of the folders. */
  async locate(path: string): Promise<ConfinedPath> {
    const place = path.includes("\0") ? undefined : await this.#inside(resolve(this.#dir, path.replaceAll("\\", "/")));
    if (place) return place;
    const message = `"${path}" is outside the folders that may be used, or is private. Use: ${this.#folders.join(", ")}`;
    throw new StepwellError("forbidden_path", message, { retryable: false });
  }

  /** The files at or below a path, or in all the folders, in order of their names. */
  async *files(path: string | undefined, signal: AbortSignal): AsyncGenerator<ConfinedPath> {
    const seen = new Set<string>();
    const isWhole = path === undefined || relative(this.#dir, resolve(this.#dir, path)) === "";
    for (const start of isWhole ? this.#folders : [path]) {
      const place = await this.locate(start);
      if (!isWhole) await stat(place.real);
      yield* this.#walk(place, seen, signal);
    }
  }

  async *#walk(place: ConfinedPath, seen: Set<string>, signal: AbortSignal): AsyncGenerator<ConfinedPath> {
    signal.throwIfAborted();
    if (seen.size === seen.add(place.real).size) return;
    const found = await stat(place.real).catch(() => undefined);
    if (found?.isFile()) yield place;
    if (!found?.isDirectory()) return;
    const names = this.#view?.names(await realOf(resolve(this.#dir, place.shown))) ?? (await readdir(place.real));
    for (const name of names.sort()) {
      const inner =
        name === "node_modules" ? undefined : await this.#inside(resolve(this.#dir, place.shown, name)).catch(() => {});
      if (inner) yield* this.#walk(inner, seen, signal);
    }
  }

  async #inside(absolute: string): Promise<ConfinedPath | undefined> {
    const real = await realOf(absolute);
    const seen = this.#view ? this.#view.place(real) : real;
    if (seen === undefined) return undefined;
    for (const folder of this.#folders) {
      const below = relative(await realOf(resolve(this.#dir, folder)), real);
      const parts = below.split(sep);
      if (parts[0] !== ".." && !isAbsolute(below) && !parts.some((part) => PRIVATE.test(part)))
        return { real: seen, shown: relative(this.#dir, absolute).replaceAll(sep, "/") };
    }
    return undefined;
  }
}

/** Resolves the links in as much of the path as exists. */
async function realOf(path: string): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    if (!["ENOENT", "ENOTDIR"].includes(codeOf(error) ?? "") || dirname(path) === path) throw error;
    return join(await realOf(dirname(path)), basename(path));
  }
}
