/**
 * Calls on their way to nodes. Each is a document in its node's inbox, so any server can hand it over or take its result.
 *
 * A worker puts it there, a server marks it as taken and then adds the outcome, and the worker deletes it. Every change
 * names the version that it read, so a call that was withdrawn takes no result, and one with a result is not withdrawn.
 */
import { setTimeout as pause } from "node:timers/promises";
import type { Engine } from "../../engine/engine.js";
import { flawIn } from "../evidence/evidence.js";
import { hashValue, keyId, keyObject } from "../evidence/signing.js";
import type { Grant } from "../tokens/grant.js";
import { holderOf, type Outcome } from "./protocol.js";

export interface QueuedCall {
  /** New for each hand-over, and signed with the result. */
  call: string;
  run: string;
  tool: string;
  args?: unknown;
  argsHash: string;
  attempt: number;
  idempotencyKey: string;
  grant?: Grant | undefined;
  queuedAt: number;
  /** The nodes that should have run it and did not. */
  passedOver: string[];
  /** The session that took it. */
  takenBy?: string;
  outcome?: Outcome;
  /** Why the result that came was refused. */
  refused?: string;
}

export const inboxOf = (node: string): string => `node-inbox:${node}`;

/** A hint can be lost, and a node's death gives none. */
const LOOK_MS = 250;
/** Hints come in bursts, and each waiter would read again for every one. */
const SETTLE_MS = 5;

/** Says what is wrong, unless the node signed exactly this outcome for exactly this call. */
export function flawInOutcome(call: QueuedCall, outcome: Outcome, node: string, publicKey: string): string | undefined {
  const { output, error, evidence } = outcome;
  if (evidence.key !== keyId(publicKey)) return "it is not signed with the node's key";
  const expected = { run: call.run, call: call.call, tool: call.tool, node: holderOf(node), args: call.argsHash };
  return flawIn(evidence, keyObject(publicKey), {
    ...expected,
    ok: !error,
    result: hashValue(error ? error.message : output),
  });
}

/** Looks now, and again whenever the database may have changed, until `look` gives something. Throws the signal's reason. */
export async function lookUntil<T>(
  engine: Engine,
  signal: AbortSignal | undefined,
  look: () => Promise<T | undefined>,
): Promise<T> {
  let ring = (): void => {};
  const wake = (): void => ring();
  const stop = engine.onHint(wake);
  const timer = setInterval(wake, LOOK_MS);
  signal?.addEventListener("abort", wake);
  try {
    for (;;) {
      signal?.throwIfAborted();
      const rung = new Promise<void>((resolve) => {
        ring = resolve;
      });
      const found = await look();
      if (found !== undefined) return found;
      await rung;
      await pause(SETTLE_MS);
    }
  } finally {
    stop();
    clearInterval(timer);
    signal?.removeEventListener("abort", wake);
  }
}
