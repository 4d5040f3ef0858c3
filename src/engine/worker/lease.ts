/** A worker's lease: keeping its own alive, and returning to the queue the runs of workers that have lost theirs. */
import { isStoreError, UNSURE } from "../../store/driver.js";
import { keepLeaseWhileBlocked } from "../../store/thread-client.js";

import { randomId } from "../../values/ids.js";
import type { Database } from "../journal/database.js";
import type { Entry } from "../journal/entries.js";
import { hasDied, thisHost } from "../journal/liveness.js";

const REAP_MS = 250;
/** A worker that thaws can claim a run after it was given up for dead, so orphans may appear with no new death. */
const ORPHANS_MS = 2000;

export class Lease {
  /** A worker that was given up for dead carries on under a new id. */
  id = randomId();
  #renewedAt = 0;
  #lapses = 0;
  #orphansDue = 0;
  /** After an outage of its own it cannot tell whether the others were locked out too, so it gives them time. */
  #patientUntil = 0;
  readonly #confirming: (() => void)[] = [];
  #timers: NodeJS.Timeout[] = [];
  #others = new Set<string>();
  /** By workflow, the version that other workers have been told of. */
  readonly #versions = new Map<string, { version: number; told: Promise<void> }>();
  readonly #aliveAt = new BigInt64Array(new SharedArrayBuffer(8));
  #stopProtecting: (() => void) | undefined;

  constructor(
    private readonly db: Database,
    private readonly leaseMs: number,
    /** False for a worker that takes only its own runs, so that no run is left for it. */
    private readonly takesAll: boolean,
    private readonly listener: { lost(): void; otherLeft(): void },
  ) {}

  async start(): Promise<void> {
    this.#renewedAt = Date.now();
    await this.#join(this.id);
    await this.#reap();
    this.#every(this.leaseMs / 4, () => this.#renew());
    this.#every(Math.min(REAP_MS, this.leaseMs / 4), () => this.#reap());
  }

  async end(): Promise<void> {
    for (const timer of this.#timers.splice(0)) clearInterval(timer);
    this.#stopProtecting?.();
    await this.db.store.leases.leave(this.id);
  }

  /**
   * Gives nothing while the lease is certain to hold. After a freeze or an outage, gives a promise that
   * resolves once it has been renewed, or found to be lost.
   */
  confirm(): Promise<void> | undefined {
    if (!this.#hasLapsed()) return undefined;
    return new Promise((resolve) => this.#confirming.push(resolve));
  }

  /** How often the lease has gone unrenewed for its whole length, as in a freeze. Meanwhile it counted as dead. */
  get lapses(): number {
    return this.#lapses + (this.#hasLapsed() ? 1 : 0);
  }

  /** From now on, another thread renews the lease while a step blocks this one. */
  protect(): void {
    const { id: workerId, leaseMs } = this;
    const { address } = this.db.store;
    if (this.#stopProtecting || address === undefined || this.#timers.length === 0) return;
    const { blockedMs } = this.db.limits;
    Atomics.store(this.#aliveAt, 0, BigInt(Date.now()));
    this.#stopProtecting = keepLeaseWhileBlocked({ address, workerId, leaseMs, blockedMs, aliveAt: this.#aliveAt });
  }

  /** Tells other workers which version of a workflow this one has. A workflow without one counts as version 0. */
  announce(workflow: string, version = 0): Promise<void> | undefined {
    const known = this.#versions.get(workflow);
    if (version === (known?.version ?? 0)) return known?.told;
    const tell = (): Promise<void> => this.db.store.leases.announce(this.id, workflow, version, this.takesAll);
    const told = (known?.told ?? Promise.resolve()).then(tell, tell);
    this.#versions.set(workflow, { version, told });
    return told;
  }

  #every(ms: number, work: () => Promise<void>): void {
    let working = false;
    const once = async (): Promise<void> => {
      Atomics.store(this.#aliveAt, 0, BigInt(Date.now()));
      if (working) return;
      working = true;
      await work().catch((error) => {
        // The next look shows whether a commit without a reply has landed.
        if (this.#timers.length > 0 && !isStoreError(error, UNSURE)) this.db.observer.fault(error);
      });
      working = false;
    };
    this.#timers.push(setInterval(once, ms));
  }

  async #join(id: string): Promise<void> {
    await this.db.store.leases.join(id, thisHost(), process.pid, this.leaseMs);
    for (const [workflow, { version }] of this.#versions)
      await this.db.store.leases.announce(id, workflow, version, this.takesAll);
    this.id = id;
    this.#stopProtecting?.();
    this.#stopProtecting = undefined;
  }

  async #renew(): Promise<void> {
    const asked = Date.now();
    const alive = await this.db.store.leases.renew(this.id, this.leaseMs);
    if (this.#wasOut()) this.#patientUntil = Date.now() + this.leaseMs / 2;
    if (!alive && this.#timers.length > 0) {
      await this.#join(randomId());
      this.listener.lost();
    }
    this.#lapses = this.lapses;
    this.#renewedAt = asked;
    for (const resolve of this.#confirming.splice(0)) resolve();
  }

  #hasLapsed(): boolean {
    return Date.now() - this.#renewedAt >= this.leaseMs;
  }

  #wasOut(): boolean {
    return Date.now() - this.#renewedAt > this.leaseMs * 0.75;
  }

  async #reap(): Promise<void> {
    const { leases } = this.db.store;
    const workers = await leases.workers();
    const before = this.#others;
    this.#others = new Set(workers.map(({ id }) => id));
    if ([...before].some((id) => !this.#others.has(id))) this.listener.otherLeft();
    for (const { id, host, pid, remainingMs } of workers) {
      if (id === this.id) continue;
      if (host === thisHost() && hasDied(pid)) await leases.leave(id);
      else if (remainingMs < 0 && !this.#wasOut() && Date.now() > this.#patientUntil) await leases.endIfExpired(id);
      else continue;
      this.#orphansDue = 0;
    }
    if (performance.now() < this.#orphansDue) return;
    await this.#requeueOrphans();
    this.#orphansDue = performance.now() + ORPHANS_MS;
  }

  async #requeueOrphans(): Promise<void> {
    const orphans = await this.db.store.leases.orphans();
    if (orphans.length === 0) return;
    const at = this.db.now();
    const entry = JSON.stringify({ type: "workflow_interrupted", at, lost: true } satisfies Entry);
    await this.db.amend(async (transaction) => {
      for (const { id, worker } of orphans.sort((one, other) => (one.id < other.id ? -1 : 1))) {
        // This entry is the fence: the old worker's next write does not follow it.
        if ((await transaction.lock(id))?.worker === worker)
          await transaction.append(id, entry, { release: { status: "queued", wakeAt: at, result: null, at } });
      }
    });
  }
}
