/** Hears of changes anywhere in a folder. Each folder is watched by itself, so `.git` and `node_modules` cost nothing. */
import { type FSWatcher, watch } from "node:fs";
import { join } from "node:path";
import { codeOf, messageOf, StepwellError } from "../../errors.js";
import { libraries } from "../../packaging/libraries.cjs";
import { jobsFolderIn } from "../../workspaces/contracts/index.js";

/** An editor may save in several moves, and must not be caught between them. */
const CALM_MS = 250;
/** Something that never stops writing must not keep a change from being heard. */
const LONGEST_MS = 3000;
const IGNORED = /^\.|^node_modules$|~$|\.(swp|tmp)$/;

/**
 * With `catchesUp`, `changed` is also called once at the start, for what happened while nobody watched. A workspace's
 * named jobs are not part of it. Gives a function that stops it.
 */
export function watchFolder(
  dir: string,
  changed: () => Promise<void>,
  onError: (error: unknown) => void,
  catchesUp = true,
): () => void {
  let watchers: FSWatcher[] = [];
  let timer: NodeJS.Timeout | undefined;
  let since: number | undefined;
  let [isStopped, hasWarned] = [false, false];

  const wake = (_event?: unknown, name?: string | null): void => {
    if (isStopped || (name && IGNORED.test(name))) return;
    since ??= Date.now();
    if (Date.now() - since > LONGEST_MS) return;
    clearTimeout(timer);
    timer = setTimeout(() => look().catch(onError), CALM_MS).unref();
  };

  const watchOne = (folder: string): FSWatcher[] => {
    try {
      return [watch(join(dir, folder), { persistent: false }, wake).on("error", () => wake())];
    } catch (cause) {
      if (codeOf(cause) === "ENOENT" || hasWarned) return [];
      hasWarned = true;
      const advice = "Edits there are still found at the next answer or sync.";
      onError(new StepwellError("cannot_watch", `Cannot watch ${join(dir, folder)}: ${messageOf(cause)}. ${advice}`));
      return [];
    }
  };

  /** Folders are watched anew each time, since one that was deleted and made again is another folder. */
  const look = async (tells = true): Promise<void> => {
    since = undefined;
    const ignore = ["**/node_modules", jobsFolderIn(dir) ?? []].flat().map((folder) => `${folder}/**`);
    const options = { cwd: dir, onlyDirectories: true, followSymbolicLinks: false, ignore };
    const folders = await libraries.tinyglobby().glob("**", options);
    if (isStopped) return;
    const old = watchers;
    watchers = [".", ...folders].flatMap(watchOne);
    for (const watcher of old) watcher.close();
    if (tells) await changed();
  };

  look(catchesUp).catch(onError);
  return () => {
    isStopped = true;
    clearTimeout(timer);
    for (const watcher of watchers) watcher.close();
  };
}
