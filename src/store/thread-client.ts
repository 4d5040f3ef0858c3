/** Asks the store's thread (`thread.ts`) for what the event loop cannot do. One thread serves the whole process. */
import { MessageChannel, type MessagePort, Worker } from "node:worker_threads";
import { messageOf, StepwellError } from "../errors.js";
import { embedded } from "../packaging/embedded.cjs";
import { ownLocation } from "../packaging/installed.js";

export interface LeaseOrder {
  address: string;
  workerId: string;
  leaseMs: number;
  /** How long the event loop may be blocked before the lease is left to end. */
  blockedMs: number;
  /** Shared memory: when the event loop last ran, in its first element. */
  aliveAt: BigInt64Array;
}

export interface ScrubOrder {
  address: string;
  /** A larger file is not rewritten. */
  mostBytes: number;
}

/** Closing the port ends the order. */
export type Order = { port: MessagePort } & ({ keep: LeaseOrder } | { scrub: ScrubOrder });

export type Report = { code: string; message: string } | undefined;

let thread: Worker | undefined;

function send(order: { keep: LeaseOrder } | { scrub: ScrubOrder }): MessagePort {
  if (!thread) {
    // It prints nothing. Joining its output to the process's would open that, which takes longer than a first run.
    const output = { stdout: true, stderr: true };
    thread = new Worker(embedded.storeThread(), { eval: true, execArgv: [], workerData: ownLocation(), ...output });
    thread.on("error", (error) => process.emitWarning(`Stepwell's database thread failed: ${messageOf(error)}`));
    thread.unref();
  }
  const { port1, port2 } = new MessageChannel();
  thread.postMessage({ ...order, port: port2 } satisfies Order, [port2]);
  return port1;
}

/** Has the lease renewed whenever `aliveAt` falls behind. Gives a function that stops it. */
export function keepLeaseWhileBlocked(keep: LeaseOrder): () => void {
  const port = send({ keep });
  port.unref();
  return () => port.close();
}

export function scrubInThread(scrub: ScrubOrder): Promise<void> {
  const port = send({ scrub });
  return new Promise<void>((resolve, reject) => {
    port.on("message", (fault: Report) => (fault ? reject(new StepwellError(fault.code, fault.message)) : resolve()));
    port.on("close", () =>
      reject(new StepwellError("store_failed", "The runs are deleted, but the file was not rewritten.")),
    );
  }).finally(() => port.close());
}
