/** Takes the runs that are due, as far as it has room, and passes on to each what others have written to it. */

import { isStoreError, UNSURE } from "../../store/driver.js";
import type { Reach } from "../../store/queues.js";
import type { RunRow } from "../../store/rows.js";
import type { Definition } from "../contracts.js";
import type { WorkerPort } from "../execute/context.js";
import { Cache } from "../journal/cache.js";
import type { Reserver } from "../journal/create.js";
import type { Database } from "../journal/database.js";
import type { Review } from "../views/reviews.js";
import type { Catalog } from "./catalog.js";
import { Claims, type Room } from "./claims.js";
import { HeldRun, type Known } from "./held-run.js";
import { Lease } from "./lease.js";
import { CODE_QUESTIONS, wakeAllOutdated, wakeIfOutdated } from "./outdated-questions.js";

/** Wake-ups can be lost, so it also looks this often. */
const POLL_MS = 1000;
/** How long a stopping worker waits for its last writes. */
const FAREWELL_MS = 5000;
const MOST_ROOTS = 1000;

export interface WorkerOptions {
  concurrency: number;
  /** A workflow with no run at work here may start one beyond `concurrency`. */
  mayOverflow: boolean;
  leaseMs: number;
  staysHeld: boolean;
  /** Works only the run trees that it is told to follow. */
  ownOnly: boolean;
}

export class Worker implements WorkerPort {
  readonly #held = new Map<string, HeldRun>();
  readonly #warm: Cache<HeldRun>;
  readonly #working = new Set<Promise<void>>();
  /** Runs that are being created with this worker's claim on them. */
  readonly #reserved = new Map<string, RunRow>();
  readonly #roots: Set<string> | undefined;
  readonly #lease: Lease;
  readonly #claims: Claims;
  #trial: Promise<void> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;
  #scanning: Promise<void> | undefined;
  #woken = false;
  #changed = false;
  #lookedAt = 0;
  /** The last look found runs that are due and no room for them. */
  #backlog = false;
  #stopped = false;
  #questioning: Promise<void> = Promise.resolve();
  #isQuestioningDue = false;

  constructor(
    private readonly db: Database,
    private readonly catalog: Catalog,
    private readonly options: WorkerOptions,
  ) {
    this.#warm = new Cache(db.limits.warmBytes, (held) => held.abandon());
    this.#claims = new Claims(db, catalog, !options.staysHeld);
    this.#roots = options.ownOnly ? new Set() : undefined;
    this.#lease = new Lease(db, options.leaseMs, !options.ownOnly, {
      lost: () => {
        for (const held of this.#held.values()) held.abandon();
        this.wake(true);
      },
      otherLeft: () => {
        this.wake(false);
        this.#lookAtQuestions();
      },
    });
  }

  get id(): string {
    return this.#lease.id;
  }

  get staysHeld(): boolean {
    return this.options.staysHeld;
  }

  get hasRoom(): boolean {
    return this.#room() > 0;
  }

  async start(): Promise<void> {
    await this.#lease.start();
    await this.codeChanged();
  }

  /** Call it when a workflow has been added or replaced. It resolves once other workers can know the versions here. */
  async codeChanged(): Promise<void> {
    this.#lookAtQuestions();
    for (const { name, version } of this.catalog.definitions) await this.#lease.announce(name, version);
    this.wake(false);
  }

  /** Wakes the run of one of the engine's questions if the code here would not ask it. Gives whether it is awake. */
  wakeIfOutdated({ id, kind }: Pick<Review, "id" | "kind">): Promise<boolean> | false {
    return CODE_QUESTIONS.includes(kind) && wakeIfOutdated(this.db, this.catalog, id);
  }

  /** Looks for work soon. With `changed`, also for news about the runs that it holds. */
  wake(changed: boolean): void {
    this.#woken = true;
    this.#changed ||= changed;
    if (this.#stopped || this.#scanning) return;
    this.#scanning = this.#scanWhileWoken();
  }

  held(runId: string): HeldRun | undefined {
    return this.#held.get(runId);
  }

  get leaseLapses(): number {
    return this.#lease.lapses;
  }

  confirmLease(): Promise<void> | undefined {
    return this.#lease.confirm();
  }

  isWorking(runId: string): boolean {
    return this.#held.has(runId);
  }

  follow(rootId: string): void {
    if (this.#addRoot(rootId)) this.wake(false);
  }

  async queueFor(definition: Definition, parent: RunRow): Promise<string> {
    await this.#lease.announce(definition.name, definition.version);
    return this.catalog.queueFor(definition, parent);
  }

  definitionFor(row: RunRow): ReturnType<WorkerPort["definitionFor"]> {
    return this.catalog.definitionFor(row);
  }

  reserve(row: RunRow): ReturnType<Reserver["reserve"]> {
    const { id } = row;
    this.#addRoot(row.rootId);
    const isFree = row.status === "queued" && row.session === null && row.lane === "";
    // Runs that are already queued go first.
    if (this.#stopped || this.#backlog || !isFree || this.#room() <= 0 || this.#reserved.has(id)) return undefined;
    this.#reserved.set(id, row);
    const workerId = this.#lease.id;
    return {
      workerId,
      take: (loaded) => {
        this.#reserved.delete(id);
        this.#begin(row, workerId, { fresh: loaded });
      },
      cancel: () => {
        this.#reserved.delete(id);
        this.wake(true);
      },
    };
  }

  async quarantine(): Promise<() => void> {
    const earlier = this.#trial;
    let acquit = (): void => {};
    this.#trial = new Promise((resolve) => {
      acquit = resolve;
    });
    await earlier;
    return acquit;
  }

  /** Gives the bodies at work `graceMs` to finish, and hands every run back to the queue. */
  async stop(graceMs: number): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#timer);
    const drained = async (): Promise<void> => {
      await Promise.all([this.#scanning, this.#questioning]);
      while (this.#working.size > 0) await Promise.all(this.#working);
    };
    for (const held of this.#held.values()) held.stop(false);
    await within(graceMs, drained());
    for (const held of this.#held.values()) held.stop(true);
    await within(FAREWELL_MS, drained());
    for (const held of this.#held.values()) held.abandon();
    this.#warm.clear();
    await within(FAREWELL_MS, this.#lease.end());
  }

  /** The oldest is forgotten, which keeps the claim small. Whoever still waits for that run follows it again. */
  #addRoot(id: string): boolean {
    const roots = this.#roots;
    if (!roots || roots.has(id)) return false;
    if (roots.add(id).size > MOST_ROOTS) roots.delete(roots.values().next().value as string);
    return true;
  }

  /** The code that asked may be gone: replaced here, or with the worker that had it. */
  #lookAtQuestions(): void {
    if (this.options.ownOnly || this.#isQuestioningDue) return;
    this.#isQuestioningDue = true;
    const look = (): Promise<void> => {
      this.#isQuestioningDue = false;
      return wakeAllOutdated(this.db, this.catalog, () => this.#stopped);
    };
    this.#questioning = this.#questioning
      .then(look)
      .catch((error) => void (this.#stopped || this.db.observer.fault(error)));
  }

  #room(): number {
    return this.options.concurrency - this.#held.size - this.#reserved.size;
  }

  async #scanWhileWoken(): Promise<void> {
    let pause = POLL_MS;
    while (this.#woken && !this.#stopped) {
      await new Promise(setImmediate);
      const changed = this.#changed || performance.now() - this.#lookedAt >= POLL_MS;
      this.#woken = this.#changed = false;
      if (changed) this.#lookedAt = performance.now();
      try {
        pause = await this.#claimDue();
        if (changed) await this.#passOnNews();
      } catch (error) {
        // A claim that has landed without a reply is found among the news.
        if (isStoreError(error, UNSURE)) this.wake(true);
        else if (!this.#stopped) this.db.observer.fault(error);
      }
    }
    this.#scanning = undefined;
    clearTimeout(this.#timer);
    if (!this.#stopped) this.#timer = setTimeout(() => this.wake(true), pause);
  }

  /** Gives the time until it should look again. */
  async #claimDue(): Promise<number> {
    const reach: Reach = {
      worker: this.#lease.id,
      queues: this.catalog.queues,
      roots: this.#roots && [...this.#roots],
    };
    if (this.#stopped || reach.queues.length === 0 || reach.roots?.length === 0) return POLL_MS;
    const { rows, isBacklog, againInMs } = await this.#claims.claim(reach, () => this.#roomByQueue());
    for (const { head, ...row } of rows) this.#begin(row, reach.worker, { head });
    this.#backlog = isBacklog;
    this.#woken ||= againInMs <= 0;
    return Math.min(againInMs, POLL_MS);
  }

  #roomByQueue(): Room {
    const atWork = new Map<string, number>();
    const rows = [...this.#reserved.values(), ...Array.from(this.#held.values(), ({ row }) => row)];
    for (const { queue } of rows) atWork.set(queue, (atWork.get(queue) ?? 0) + 1);
    return { free: this.#room(), atWork, mayOverflow: this.options.mayOverflow };
  }

  async #passOnNews(): Promise<void> {
    const workerId = this.#lease.id;
    const unseen = new Map(this.#held);
    for (const { id, head, wakeAt } of await this.db.store.leases.held(workerId)) {
      const held = this.#held.get(id);
      held?.catchUp(head);
      if (wakeAt !== null) held?.refresh();
      // A claim can land although its reply was lost.
      if (!unseen.delete(id) && !held && !this.#reserved.has(id)) await this.#adopt(id, workerId);
    }
    for (const held of unseen.values()) held.catchUp();
  }

  async #adopt(id: string, workerId: string): Promise<void> {
    const row = await this.db.store.run(id);
    if (row?.worker === workerId && !this.#held.has(id) && !this.#reserved.has(id)) this.#begin(row, workerId);
  }

  #begin(row: RunRow, workerId: string, known: Known = {}): void {
    const { db } = this;
    this.#lease.protect();
    const warm = this.#warm.take(row.id);
    const held = warm?.workerId === workerId && !known.fresh ? warm : new HeldRun(db, this, row, workerId, known);
    if (held === warm) held.takeAgain(row, known);
    else warm?.abandon();
    const before = this.#held.get(row.id);
    before?.abandon();
    this.#held.set(row.id, held);
    if (this.#stopped) held.stop(true);
    // The lease was lost while the claim was on its way. Another worker may have the run at any moment.
    if (workerId !== this.#lease.id) held.abandon();
    const working = held
      .work()
      .catch((error) => db.observer.fault(error, row.id))
      .then(() => {
        this.#working.delete(working);
        const isLatest = this.#held.get(row.id) === held;
        if (isLatest) this.#letGo(held);
        const parent = row.parentId === null ? undefined : this.#held.get(row.parentId);
        const { left } = held;
        if (left) parent?.childSuspended(left);
        else parent?.refresh();
        db.wakeups.letGo(row.id, isLatest ? left : undefined);
        this.wake(false);
      });
    this.#working.add(working);
  }

  #letGo(held: HeldRun): void {
    const { row, warmBytes } = held;
    this.#held.delete(row.id);
    if (warmBytes !== undefined) this.#warm.set(row.id, held, warmBytes);
  }
}

async function within(ms: number, work: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  await Promise.race([work.catch(() => {}), late]);
  clearTimeout(timer);
}
