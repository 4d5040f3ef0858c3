/**
 * The evaluations that are not complete. Their forks hold what has been paid for, and the same call finds them again. The
 * forks of a complete one are deleted.
 */

import type { Engine } from "../engine/index.js";
import { StepwellError } from "../errors.js";
import { newRunId } from "../values/ids.js";
import { liveWorkers } from "./past.js";

/** By the hash of what was asked for. */
interface Unfinished {
  id: string;
  startedAt: number;
  /** Of the engine that is at work on it. */
  worker?: string | undefined;
}

const UNFINISHED = "unfinished_evaluations";
/** One that nobody has carried on with for this long loses its forks. */
const KEPT_MS = 7 * 86_400_000;

/** Gives the evaluation to carry on with, or a new one, and keeps others from it until `release`. */
export async function takeEvaluation(engine: Engine, key: string): Promise<Unfinished> {
  const { documents, trials } = engine;
  const alive = await liveWorkers(engine);
  for (const { id, data } of await documents.list<Unfinished>(UNFINISHED))
    if (data.startedAt < trials.now() - KEPT_MS && !alive.has(data.worker ?? "")) await forget(engine, id, data.id);
  const known = await documents.get<Unfinished>(UNFINISHED, key);
  const taken = { id: newRunId(), startedAt: trials.now(), ...known?.data, worker: trials.workerId };
  const isFree = !alive.has(known?.data.worker ?? "");
  if (isFree && (await documents.put(UNFINISHED, key, taken, { ifVersion: known?.version ?? 0 }))) return taken;
  throw new StepwellError("conflict", "The same evaluation is running already. Wait for it to end.");
}

export async function release(engine: Engine, key: string, { id, startedAt }: Unfinished): Promise<void> {
  await engine.documents.put(UNFINISHED, key, { id, startedAt });
}

/** Moves a complete one under its own id. If it is not forgotten at once, as after a crash, the next evaluation forgets it. */
export async function retire(engine: Engine, key: string, { id }: Unfinished): Promise<void> {
  await engine.documents.put(UNFINISHED, id, { id, startedAt: Number.MIN_SAFE_INTEGER });
  await engine.documents.delete(UNFINISHED, key);
}

export async function forget(engine: Engine, key: string, id: string): Promise<void> {
  if (await engine.trials.discard(id)) await engine.documents.delete(UNFINISHED, key);
}
