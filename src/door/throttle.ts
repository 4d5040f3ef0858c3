/**
 * Paces one worker's calls of one model, together with all other workers: how many at once, how many a minute, and a
 * pause after a 429. What they share is one document, whose rule is in `pace.ts`.
 *
 * The work is done in rounds. A round reads the document, and writes it if something has changed, for all the calls
 * that have come or gone since the last one. A model without limits therefore costs a read, and a write only at a 429.
 */

import { isDeepStrictEqual } from "node:util";
import type { Engine, Task } from "../engine/index.js";
import { codeOf } from "../errors.js";
import type { Model } from "../models/contract.js";
import type { Documents } from "../store/documents.js";
import { isOutage } from "../store/driver.js";
import { digest, randomId } from "../values/ids.js";
import { type Allotment, allot, NO_CALLS, type Pace, stillInForce, type Trip, workersIn } from "./pace.js";

const PACES = "paces";
/** A change to the document wakes those who wait. A worker's death does not, and a wake-up can be lost. */
const LOOK_MS = 500;

export interface ThrottleServices {
  readonly now: () => number;
  readonly engine: Pick<Engine, "onWake"> | undefined;
}

/** Why a call may not leave yet. */
export interface Closed {
  opensAt: number;
  isPaused: boolean;
}

export type Admission = Pick<Trip, "admittedAt"> | Closed;

interface Waiter {
  task: Task;
  resolve(admission: Admission): void;
  reject(error: unknown): void;
}

export class Throttle {
  readonly #id = randomId();
  readonly #worker: string;
  readonly #documents: Documents;
  readonly #documentId: string;
  readonly #server: string;
  readonly #hasLimits: boolean;
  /** In the order in which they came. */
  readonly #waiters = new Set<Waiter>();
  /** Those that the document has yet to be told of. */
  readonly #trips: Trip[] = [];
  #inFlight = 0;
  #pausedUntil = 0;
  #lastRound: Promise<void> = Promise.resolve();
  #isRoundDue = false;
  #timer: NodeJS.Timeout | undefined;
  #stopListening: (() => void) | undefined;

  /** It serves the tasks of the worker that `task` is on. */
  constructor(
    private readonly model: Model,
    task: Task,
    private readonly services: ThrottleServices,
  ) {
    const { name, id, origin = "", terms } = model;
    this.#worker = task.workerId;
    this.#documents = task.run.documents;
    this.#documentId = digest(JSON.stringify([name, id]));
    this.#server = digest(origin);
    this.#hasLimits = terms.concurrency !== undefined || terms.requestsPerMinute !== undefined;
  }

  /** As far as this worker has heard. `enter` finds out for certain. */
  get isPaused(): boolean {
    return this.#pausedUntil > this.services.now();
  }

  /**
   * Waits for a place among the calls in flight, and `leave` must follow. Where the rate or a pause stands in the way,
   * it takes no place, and gives the time to come back.
   */
  async enter(task: Task): Promise<Admission> {
    const { signal } = task;
    signal.throwIfAborted();
    // Only a server asks for a pause.
    if (this.model.kind !== "api" && !this.#hasLimits) {
      this.#inFlight++;
      return { admittedAt: this.services.now() };
    }
    let abort = (): void => {};
    return new Promise<Admission>((resolve, reject) => {
      const waiter = { task, resolve, reject };
      abort = () => {
        this.#waiters.delete(waiter);
        reject(signal.reason);
        if (this.#hasLimits) void this.#nextRound();
      };
      signal.addEventListener("abort", abort, { once: true });
      this.#waiters.add(waiter);
      void this.#nextRound();
    }).finally(() => signal.removeEventListener("abort", abort));
  }

  /**
   * Gives back a place. After a 429 it is given the end of the pause, which is stored in the same write, and resolves
   * only then: the process may end as soon as the run waits. It never throws.
   */
  async leave(trip: Trip, pauseUntil?: number): Promise<void> {
    this.#inFlight--;
    if (this.model.terms.requestsPerMinute !== undefined) this.#trips.push(trip);
    if (pauseUntil !== undefined) {
      this.#pausedUntil = Math.max(this.#pausedUntil, pauseUntil);
      await this.#nextRound();
    } else if (this.#hasLimits) void this.#nextRound();
  }

  /** Resolves at the end of a round that begins after this call. */
  #nextRound(): Promise<void> {
    if (this.#isRoundDue) return this.#lastRound;
    this.#isRoundDue = true;
    this.#lastRound = this.#lastRound.then(async () => {
      this.#isRoundDue = false;
      const isUnwritten = await this.#round().then(
        () => false,
        (error) => this.#failed(error),
      );
      this.#watch(isUnwritten);
    });
    return this.#lastRound;
  }

  async #round(): Promise<void> {
    let gone: Set<string> | undefined;
    for (;;) {
      // A call that comes during the read must not go by it, since it may be older than a pause that came before the call.
      const waiters = [...this.#waiters];
      const stored = await this.#documents.get<Pace>(PACES, this.#documentId);
      const found = stored?.data ?? NO_CALLS;
      gone ??= await this.#goneWorkers(found, waiters[0]?.task);
      // Others no longer count this worker's calls. It is about to find that out, and abort them.
      if (gone.has(this.#worker)) return;
      const now = this.services.now();
      const before = stillInForce(found, gone, now);
      const waiting = waiters.filter((waiter) => this.#waiters.has(waiter));
      const allotment = this.#allot(before, waiting.length, now);
      const told = this.#trips.length;
      const isStored =
        isDeepStrictEqual(allotment.pace, before) ||
        (await this.#documents.put(PACES, this.#documentId, allotment.pace, { ifVersion: stored?.version ?? 0 }));
      if (!isStored) continue;
      this.#trips.splice(0, told);
      return this.#answer(waiting, allotment, now);
    }
  }

  #allot(pace: Pace, waiting: number, now: number): Allotment {
    const caller = { id: this.#id, worker: this.#worker, terms: this.model.terms, server: this.#server };
    const calls = { waiting, inFlight: this.#inFlight, trips: this.#trips };
    return allot(pace, { ...caller, ...calls, pausedUntil: this.#pausedUntil }, now);
  }

  /** The leases are read after the document, so that a worker that has only just joined is not taken for dead. */
  async #goneWorkers(pace: Pace, waiting: Task | undefined): Promise<Set<string>> {
    if (!waiting || !this.#hasLimits) return new Set();
    const live = await waiting.liveWorkers();
    return new Set([this.#worker, ...workersIn(pace)].filter((worker) => !live.has(worker)));
  }

  /** A call that was aborted during the write, or a 429 that came during it, has asked for the round that mends the record. */
  #answer(waiting: Waiter[], { admitted, opensAt, pausedUntil }: Allotment, now: number): void {
    if (this.#pausedUntil > Math.max(pausedUntil, now)) return;
    this.#pausedUntil = pausedUntil;
    for (const waiter of waiting.slice(0, admitted)) {
      if (!this.#waiters.delete(waiter)) continue;
      this.#inFlight++;
      waiter.resolve({ admittedAt: now });
    }
    if (opensAt <= now) return;
    for (const waiter of waiting.slice(admitted)) {
      this.#waiters.delete(waiter);
      waiter.resolve({ opensAt, isPaused: pausedUntil > now });
    }
  }

  /** Calls wait out an outage of the database, as their results would have to. Gives whether to try again. */
  #failed(error: unknown): boolean {
    const isClosed = codeOf(error) === "closed";
    if (isClosed || !isOutage(error)) {
      for (const waiter of this.#waiters) waiter.reject(error);
      this.#waiters.clear();
    }
    return !isClosed;
  }

  /** After a failure only the timer asks for a round, so that a database in trouble is not tried at every wake-up. */
  #watch(hasFailed: boolean): void {
    const again = (): void => void this.#nextRound();
    const isWaiting = this.#waiters.size > 0;
    clearTimeout(this.#timer);
    if (isWaiting || hasFailed) this.#timer = setTimeout(again, LOOK_MS).unref();
    if (isWaiting && !hasFailed) this.#stopListening ??= this.services.engine?.onWake(again);
    else {
      this.#stopListening?.();
      this.#stopListening = undefined;
    }
  }
}
