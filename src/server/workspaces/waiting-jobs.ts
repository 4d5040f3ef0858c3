/** Watches the folders of the named jobs that wait for a person, since those are the ones that people edit. */
import type { Engine } from "../../engine/index.js";
import type { JobDefinition } from "../../workspaces/job/attached.js";
import { folderOfJob } from "../../workspaces/state/job-folders.js";
import { jobNameOf } from "../../workspaces/state/records.js";
import { watchFolder } from "./watch.js";

/** A system allows only so many watched folders. Edits in the other jobs are found at their next answer or sync. */
const MOST_WATCHED = 200;
const CALM_MS = 500;

/** Gives a function that stops it. */
export function watchWaitingJobs(
  engine: Engine,
  definition: JobDefinition,
  changed: (job: string) => Promise<void>,
  onError: (error: unknown) => void,
): () => void {
  const watched = new Map<string, () => void>();
  let timer: NodeJS.Timeout | undefined;
  let isStopped = false;

  const renew = async (): Promise<void> => {
    timer = undefined;
    const waiting = await engine.list({ workflow: { definition }, status: "waiting", limit: MOST_WATCHED });
    const ids = new Set(waiting.map(({ id }) => id));
    for (const [id, stop] of watched) if (!ids.has(id) && watched.delete(id)) stop();
    for (const id of ids) {
      const name = watched.has(id) ? undefined : await jobNameOf(engine, id);
      if (name === undefined || isStopped || watched.has(id)) continue;
      watched.set(
        id,
        watchFolder(folderOfJob(definition.location.dir, name), () => changed(name), onError, false),
      );
    }
  };

  const wake = (): void => {
    if (!isStopped) timer ??= setTimeout(() => renew().catch(onError), CALM_MS).unref();
  };
  const unlisten = engine.onWake(wake);
  wake();
  return () => {
    isStopped = true;
    unlisten();
    clearTimeout(timer);
    for (const stop of watched.values()) stop();
  };
}
