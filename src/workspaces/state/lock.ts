/** One process at a time changes what a workspace's jobs share: its shared files, and which job is the current one. */

import { AsyncLocalStorage } from "node:async_hooks";
import { setTimeout as delay } from "node:timers/promises";
import { hasDied, thisHost } from "../../engine/index.js";
import { Turns } from "../../system/turns.js";
import type { OpenWorkspace } from "./location.js";

const LOCKS = "workspace-locks";
/** A holder renews the lock, so one that has not for this long is dead. It is timed by the clock of whoever waits. */
const ABANDONED_MS = 30_000;
const RENEW_MS = 5000;

interface Holder {
  host?: string;
  pid?: number;
}

type Locked = Pick<OpenWorkspace, "engine" | "key">;

const turns = new WeakMap<object, Turns>();
const held = new AsyncLocalStorage<Locked & { isOver: boolean }>();

/** `work` must be brief, and must wait for no run. Work that has the lock already goes on at once. */
export function whileLocked<T>({ engine, key }: Locked, work: () => Promise<T>): Promise<T> {
  const outer = held.getStore();
  if (outer?.engine === engine && outer.key === key && !outer.isOver) return work();
  const own = turns.get(engine) ?? new Turns();
  turns.set(engine, own);
  return own.take(key, async () => {
    const lock = { engine, key, isOver: false };
    let version = Promise.resolve<number | undefined>(await acquire(lock));
    const write = (holder: Holder): void => {
      const put = (ifVersion: number | undefined) =>
        ifVersion && engine.documents.put(LOCKS, key, holder, { ifVersion }).catch(() => ifVersion);
      version = version.then(put);
    };
    const renewal = setInterval(() => write(thisProcess()), RENEW_MS).unref();
    try {
      return await held.run(lock, work);
    } finally {
      lock.isOver = true;
      clearInterval(renewal);
      write({});
      await version;
    }
  });
}

const thisProcess = (): Holder => ({ host: thisHost(), pid: process.pid });

async function acquire({ engine: { documents }, key }: Locked): Promise<number> {
  for (let seen = { version: -1, at: 0 }; ; ) {
    const { data: { host, pid } = {}, version = 0 } = (await documents.get<Holder>(LOCKS, key)) ?? {};
    if (version !== seen.version) seen = { version, at: performance.now() };
    const isFree =
      pid === undefined || (host === thisHost() && hasDied(pid)) || performance.now() - seen.at > ABANDONED_MS;
    const taken = isFree ? await documents.put(LOCKS, key, thisProcess(), { ifVersion: version }) : undefined;
    if (taken !== undefined) return taken;
    await delay(2 + Math.random() * 20);
  }
}
