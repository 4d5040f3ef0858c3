/** One change to a job at a time, so that a sync never takes a half-made change of ours for a person's. */

import { AsyncLocalStorage } from "node:async_hooks";
import { Turns } from "../../system/turns.js";
import type { OpenWorkspace } from "./location.js";
import { readWorkspaceRecord } from "./records.js";

interface Turn {
  key: string;
  isOver: boolean;
}

const turns = new WeakMap<object, Turns>();
const held = new AsyncLocalStorage<Turn[]>();

/** Work that already has the job's turn goes on at once. Jobs do not wait for each other. */
export async function inTurn<T>(workspace: OpenWorkspace, work: () => Promise<T>): Promise<T> {
  const { engine, job } = workspace;
  const isCurrent = job === undefined || (await readWorkspaceRecord(workspace)).data.name === job;
  const key = isCurrent ? workspace.key : `${workspace.key}/${job}`;
  const outer = held.getStore() ?? [];
  if (outer.some((turn) => turn.key === key && !turn.isOver)) return work();
  const own = turns.get(engine) ?? new Turns();
  turns.set(engine, own);
  const turn = { key, isOver: false };
  return own.take(key, () =>
    held.run([...outer.filter(({ isOver }) => !isOver), turn], work).finally(() => {
      turn.isOver = true;
    }),
  );
}
