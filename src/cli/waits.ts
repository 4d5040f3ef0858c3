/** Which signals a run and the runs below it wait for. */
import type { Engine } from "../engine/engine.js";

const MOST_RUNS = 50;

export interface Awaited {
  runId: string;
  name: string;
}

/** In a large tree, only those of the first runs. */
export async function awaitedSignals(engine: Engine, id: string): Promise<Awaited[]> {
  const awaited: Awaited[] = [];
  const runIds = new Set([id]);
  for (const runId of runIds) {
    const open = (await engine.get(runId)).steps.filter(({ status }) => status === "waiting" || status === "running");
    for (const { kind, name, childId } of open) {
      if (kind === "signal") awaited.push({ runId, name });
      if (childId !== undefined && runIds.size < MOST_RUNS && (await engine.heads([childId])).size > 0)
        runIds.add(childId);
    }
  }
  return awaited;
}
