/** Deletes runs: one tree that a person names, or all the old ones. */

import { setTimeout as delay } from "node:timers/promises";
import { StepwellError } from "../../errors.js";
import { slices } from "../../store/driver.js";
import type { Obstacle, Pins } from "../../store/prune.js";
import { quoteOf } from "../../store/quotes.js";
import { isFinished, RUN_STATUSES } from "../../store/rows.js";
import { checkName } from "../../values/ids.js";
import { checkOptions } from "../../values/options.js";
import { stillAtWork } from "../journal/cancelled-at-work.js";
import { type Database, unknownRun } from "../journal/database.js";
import { readChoice } from "./list-runs.js";
import { checkAmong, type EngineOptions, type PruneOptions } from "./options.js";
import { discardOrphans } from "./trials.js";

const FINISHED = RUN_STATUSES.filter(isFinished);
/** A run's last webhook is on its way just after its end, and mostly arrives within moments. */
const DELIVERY_PATIENCE_MS = 3000;
const LOOK_MS = 100;
const QUOTES_A_COMMIT = 100;

interface Hooks extends Pick<EngineOptions, "beforeDelete"> {
  pins(): Promise<Pins> | undefined;
}

export async function pruneRuns(db: Database, options: PruneOptions, { beforeDelete, pins }: Hooks): Promise<string[]> {
  checkOptions("prune", options, ["olderThanMs", "statuses", "workflow", "batch", "tags", "dryRun"]);
  const { olderThanMs, statuses = FINISHED, dryRun = false } = options;
  if (!(olderThanMs >= 0)) throw new StepwellError("bad_usage", "olderThanMs must be a number, zero or more.");
  for (const status of statuses) checkAmong("Each of statuses", status, FINISHED);
  const choice = readChoice("prune", options);
  const filter = {
    ...choice,
    // A workspace keeps its queue when its folder, and so its name, changes.
    ...(choice.queue !== undefined && { workflow: undefined }),
    before: Math.floor(Math.max(db.now() - olderThanMs, -1)),
    statuses,
  };
  if (!dryRun) await beforeDelete?.();
  const atWork = await stillAtWork(db);
  const ids = await db.store.prune({ ...filter, pins: sparing(atWork, await pins()) }, dryRun);
  if (!dryRun) await deleteTheirTrials(db, beforeDelete);
  return ids;
}

export async function deleteRun(db: Database, id: string, { beforeDelete, pins }: Hooks): Promise<string[]> {
  checkName("A run's id", id);
  await beforeDelete?.();
  const atWork = await stillAtWork(db);
  const spared = sparing(atWork, await pins());
  for (let waitedMs = 0; ; waitedMs += LOOK_MS) {
    const result = await db.store.delete(id, spared);
    if (Array.isArray(result)) return deleteTheirTrials(db, beforeDelete).then(() => result);
    if (result.reason === "unknown") unknownRun(id);
    const isOnItsWay = result.reason === "quoted" && (result.status === "running" || result.status === "queued");
    if (!isOnItsWay || waitedMs >= DELIVERY_PATIENCE_MS)
      throw new StepwellError("conflict", `Run ${id} was not deleted: ${wordsFor(id, result, atWork)}`);
    await delay(LOOK_MS);
  }
}

/** The lock puts each note wholly before or after its run's deletion. Gives the runs that have gone already. */
export async function noteQuotes({ store }: Database, quoterId: string, runIds: readonly string[]): Promise<string[]> {
  const gone = new Set<string>();
  for (const some of slices([...new Set(runIds)].sort(), QUOTES_A_COMMIT))
    await store.outlast(() =>
      store.amend(async (transaction) => {
        for (const id of some)
          if (await transaction.lock(id)) await transaction.putDocument(id, quoteOf(id, quoterId));
          else gone.add(id);
      }),
    );
  return [...gone];
}

/** Also those that an earlier deletion left behind. */
async function deleteTheirTrials(db: Database, beforeDelete: Hooks["beforeDelete"]): Promise<void> {
  if (await discardOrphans(db, beforeDelete)) await db.store.scrubAside(Number.POSITIVE_INFINITY);
}

function sparing(ids: Set<string>, pins: Pins | undefined): Pins {
  const lifted = [...(pins?.lifted ?? [])].filter((id) => !ids.has(id));
  return { added: new Set([...ids, ...(pins?.added ?? [])]), lifted: new Set(lifted) };
}

function wordsFor(id: string, { reason, runId, status }: Obstacle, atWork: Set<string>): string {
  const other =
    reason === "quoted" ? `run ${runId}, a webhook, mail or proposal that holds its text,` : `its child run ${runId}`;
  const subject = runId === id ? "it" : other;
  if (reason === "child") return `it is part of run ${runId}, which needs its result. Delete that run instead.`;
  if (reason === "used") return `run ${runId} has it as a child, and needs its result. Delete that run first.`;
  if (status && !isFinished(status))
    return `${subject} is ${status}. Let it end, or cancel it: stepwell cancel ${runId}`;
  if (atWork.has(runId)) return `${subject} was cancelled, but its worker has not stopped yet. Try again shortly.`;
  return `${subject} is a workspace's job, whose files are still there. Remove the job's folder under jobs/ first. "stepwell new" gives the current job one.`;
}
