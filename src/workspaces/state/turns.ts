/** One change to a workspace at a time, so that a sync never takes a half-made change of ours for a person's. */

import { AsyncLocalStorage } from "node:async_hooks";
import { Turns } from "../../system/turns.js";
import type { OpenWorkspace } from "./location.js";
import { readingOnce } from "./reading.js";

const turns = new WeakMap<object, Turns>();
const held = new AsyncLocalStorage<{ key: string; isOver: boolean }>();

/** Work that already has the workspace's turn goes on at once. */
export function inTurn<T>({ engine, key }: Pick<OpenWorkspace, "engine" | "key">, work: () => Promise<T>): Promise<T> {
  const outer = held.getStore();
  if (outer?.key === key && !outer.isOver) return work();
  const own = turns.get(engine) ?? new Turns();
  turns.set(engine, own);
  const turn = { key, isOver: false };
  return own.take(key, () =>
    held
      .run(turn, () => readingOnce({ engine, key }, work))
      .finally(() => {
        turn.isOver = true;
      }),
  );
}
