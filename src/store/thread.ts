/**
 * The store's own thread. It renews a lease while a step blocks the event loop, and rewrites a SQLite file after
 * a prune. A process that is frozen or dead takes this thread with it, and so still loses its runs.
 */
import { type MessagePort, parentPort } from "node:worker_threads";
import type { Store } from "./store.js";
import type { LeaseOrder, Order, Report, ScrubOrder } from "./thread-client.js";

/** The drivers are loaded only when there is something to do, which for most processes is never. */
async function withStore(address: string, work: (store: Store) => Promise<unknown>): Promise<void> {
  const store = await (await import("./store.js")).Store.open(address);
  await work(store).finally(() => store.close());
}

function keep({ address, workerId, leaseMs, blockedMs, aliveAt }: LeaseOrder, port: MessagePort): void {
  let isRenewing = false;
  const look = async (): Promise<void> => {
    const silentMs = Date.now() - Number(Atomics.load(aliveAt, 0));
    if (isRenewing || silentMs < leaseMs / 3 || silentMs > blockedMs) return;
    isRenewing = true;
    // The event loop meets the same fault when it runs again, and reports it.
    await withStore(address, (store) => store.leases.renew(workerId, leaseMs)).catch(() => {});
    isRenewing = false;
  };
  const timer = setInterval(look, leaseMs / 8);
  port.on("close", () => clearInterval(timer)).on("message", () => {});
}

async function scrub({ address, mostBytes }: ScrubOrder, port: MessagePort): Promise<void> {
  const report: Report = await withStore(address, (store) => store.scrub(mostBytes)).then(
    () => undefined,
    ({ code = "store_failed", message }) => ({ code, message }),
  );
  port.postMessage(report);
}

parentPort?.on("message", (order: Order) =>
  "keep" in order ? keep(order.keep, order.port) : scrub(order.scrub, order.port),
);
