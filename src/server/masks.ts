/** What a run's policies hide from everything but `show` and reviews. */
import type { Engine } from "../engine/engine.js";
import type { RunSummary } from "../engine/runs.js";

export type Mask = <Value>(value: Value) => Value;

export async function maskOf(_engine: Engine, _run: RunSummary): Promise<Mask> {
  return (value) => value;
}
