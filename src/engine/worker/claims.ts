/**
 * Chooses and claims the ready runs that a worker has room for.
 *
 * Of the runs that their limits allow, those of the highest priority go first. Among equals the queues take turns, and
 * the one with the fewest runs at work here is next. Within a queue the lanes take turns, and within a lane the run that
 * has been ready longest is next. No look reads more than a page of any lane, so a backlog costs the others nothing.
 */

import type { Claim, Lane, Level, QueueHead, Queues, Reach } from "../../store/queues.js";
import type { Database } from "../journal/database.js";
import { begunLane, partsOf } from "../journal/lanes.js";
import { Allowance, type Limited } from "./allowance.js";
import type { Catalog } from "./catalog.js";

/** Sorts after every lane. */
const PAST_ALL = "~";
/** What is ready but was not got is locked by another writer, who will be done in a moment. */
const LOCKED_MS = 20;
/** A queue in which a look has passed over this many lanes at their limits rests, so that looking does not hold up the others. */
const MANY_CLOSED = 300;
const REST_MS_A_LANE = 0.3;
const LONGEST_REST_MS = 2000;

export interface Room {
  free: number;
  /** The runs at work here, by their queues. */
  atWork: ReadonlyMap<string, number>;
  /** A queue with no run at work here gets one, even with no room. */
  mayOverflow: boolean;
}

export interface Claimed {
  rows: Claim[];
  /** Runs are ready that it may have had no room for. */
  isBacklog: boolean;
  /** Until there may be more to claim, if nothing else happens. */
  againInMs: number;
}

/** A lane whose limits allow a run now. */
interface Open extends Lane, Limited {
  /** It has at least this many ready runs, or else nobody has counted them. */
  ready: number;
  chosen: number;
}

/** The open lanes of a queue's highest priority that has any, in the order of their turns. */
interface Offer extends Level {
  lanes: Open[];
  next: number;
  atWork: number;
}

export class Claims {
  /** By priority and queue, the lane that had the last turn. */
  readonly #lastLanes = new Map<string, string>();
  /** By queue, the number of its last turn. */
  readonly #lastTurns = new Map<string, number>();
  #turns = 0;
  readonly #restsUntil = new Map<string, number>();

  constructor(
    private readonly db: Database,
    private readonly catalog: Catalog,
    /** The engine's clock is not the real one, so rate limits go by it and not by the database's. */
    private readonly hasOwnClock: boolean,
  ) {}

  /** `roomNow` is asked only if a run is ready. */
  async claim(reach: Reach, roomNow: () => Room): Promise<Claimed> {
    const { queues } = this.db.store;
    const heads = await queues.heads(reach);
    const timersInMs = await this.#queueDue(reach, heads);
    const ready = (timersInMs === 0 ? await queues.heads(reach) : heads).filter(({ priority }) => priority !== null);
    if (ready.length === 0) return { rows: [], isBacklog: false, againInMs: timersInMs };
    const room = roomNow();
    const allowance = new Allowance(queues, this.#now());
    const offers: Offer[] = [];
    let restsInMs = Number.POSITIVE_INFINITY;
    for (const head of ready) {
      const restMs = (this.#restsUntil.get(head.queue) ?? 0) - performance.now();
      if (restMs > 0) restsInMs = Math.min(restsInMs, restMs);
      const atWork = room.atWork.get(head.queue) ?? 0;
      const wanted = Math.max(room.free, room.mayOverflow && atWork === 0 ? 1 : 0);
      const lanes = wanted > 0 && restMs <= 0 ? await this.#openLanes(reach, head, wanted, allowance) : [];
      if (lanes[0]) offers.push({ queue: head.queue, priority: lanes[0].priority, lanes, next: 0, atWork });
    }
    const chosen = this.#choose(offers, roomNow(), allowance);
    const rows = await this.#take(reach, chosen);
    const againInMs =
      rows.length > 0 ? 0 : Math.min(timersInMs, restsInMs, allowance.opensInMs, chosen[0] ? LOCKED_MS : timersInMs);
    return { rows, isBacklog: rows.length >= room.free, againInMs };
  }

  /** Gives the time until the next waiting run falls due, and 0 if it has made any ready. */
  async #queueDue(reach: Reach, heads: readonly QueueHead[]): Promise<number> {
    const now = this.db.now();
    let soonest = Number.POSITIVE_INFINITY;
    for (const { queue, dueAt } of heads) {
      if (dueAt === null) continue;
      const count = dueAt <= now ? await this.db.store.queues.queueDue(reach, queue, now) : undefined;
      soonest = Math.min(soonest, count === undefined ? dueAt - now : count > 0 ? 0 : LOCKED_MS);
    }
    return soonest;
  }

  async #openLanes(reach: Reach, { queue, ...head }: QueueHead, wanted: number, allowance: Allowance): Promise<Open[]> {
    let priority = head.priority ?? undefined;
    if (priority !== undefined && head.lane === "") return [unlimited({ queue, priority })];
    const open: Open[] = [];
    let closed = 0;
    for (; priority !== undefined; priority = await this.db.store.queues.priorityBelow(reach, { queue, priority })) {
      for await (const page of this.#lanesInTurn(reach, { queue, priority }, allowance)) {
        const allowed = page.filter((lane) => allowance.roomIn(lane) > 0);
        closed += page.length - allowed.length;
        open.push(...allowed);
        if (open.length >= wanted) break;
      }
      if (open.length > 0) break;
    }
    if (closed > MANY_CLOSED)
      this.#restsUntil.set(queue, performance.now() + Math.min(closed * REST_MS_A_LANE, LONGEST_REST_MS));
    return open;
  }

  /** Once round, from the lane after the one that had the last turn. */
  async *#lanesInTurn(reach: Reach, level: Level, allowance: Allowance): AsyncGenerator<Open[]> {
    const last = this.#lastLanes.get(nameOf(level)) ?? "";
    for (const [from, least] of [
      [last, ""],
      [PAST_ALL, last],
    ] as const) {
      for (let below = from; below > least; ) {
        const found = await this.db.store.queues.lanesBelow(reach, { ...level, lane: below });
        const page: Open[] = [];
        for (const { lane, count, runId } of found.filter(({ lane }) => lane >= least))
          page.push({
            ...level,
            lane,
            limits: await this.#limitsOf(level.queue, lane, runId),
            ready: count,
            chosen: 0,
          });
        await allowance.read(page);
        yield page;
        const end = page.at(-1);
        below = end && page.length === found.length ? allowance.endOfClosed(end) : "";
      }
    }
  }

  /** After a restart, only a replay of its parent shows a child's limits. */
  async #limitsOf(queue: string, lane: string, runId: string): Promise<Limited["limits"]> {
    const known = lane === "" ? {} : this.catalog.known({ queue, workflow: partsOf(lane).workflow });
    const row = known ? undefined : await this.db.store.run(runId);
    return known ?? (row && (await this.catalog.definitionFor(row))) ?? {};
  }

  /** Lower priorities wait for the next look, since there may be more of the highest than this one has seen. */
  #choose(offers: Offer[], { free, mayOverflow }: Room, allowance: Allowance): Open[] {
    const top = Math.max(...offers.map(({ priority }) => priority));
    const turnOf = ({ queue }: Offer): number => this.#lastTurns.get(queue) ?? 0;
    const left = new Set(offers);
    for (let room = free; ; ) {
      const [offer] = [...left]
        .filter(({ priority, atWork }) => (room > 0 && priority === top) || (mayOverflow && atWork === 0))
        .sort((one, other) => one.atWork - other.atWork || turnOf(one) - turnOf(other));
      if (!offer) return offers.flatMap(({ lanes }) => lanes.filter(({ chosen }) => chosen > 0));
      if (this.#chooseFrom(offer, allowance)) room--;
      else left.delete(offer);
    }
  }

  #chooseFrom(offer: Offer, allowance: Allowance): boolean {
    for (let tried = 0; tried < offer.lanes.length; tried++) {
      const open = offer.lanes[offer.next++ % offer.lanes.length] as Open;
      if (open.chosen >= open.ready || allowance.roomIn(open) <= 0) continue;
      open.chosen++;
      offer.atWork++;
      allowance.use(open, 1);
      this.#lastLanes.set(nameOf(offer), open.lane);
      this.#lastTurns.set(offer.queue, ++this.#turns);
      return true;
    }
    return false;
  }

  async #take(reach: Reach, chosen: Open[]): Promise<Claim[]> {
    const { store } = this.db;
    const limited = chosen.filter(({ lane }) => lane !== "");
    const parts = await Promise.all([
      ...chosen.flatMap((open) =>
        open.lane === "" ? store.queues.claim(reach, open, open.chosen, this.db.now()) : [],
      ),
      limited.length > 0 ? store.claimAlone((queues) => this.#takeLimited(queues, reach, limited)) : [],
    ]);
    return parts.flat();
  }

  /** Counts again, since other workers have gone on claiming. Each row has the lane under which its run was let in. */
  async #takeLimited(queues: Queues, reach: Reach, chosen: Open[]): Promise<Claim[]> {
    const allowance = new Allowance(queues, this.#now());
    await allowance.read(chosen);
    const taken: Claim[] = [];
    for (const open of chosen) {
      const { lane, limits } = open;
      const most = Math.min(open.chosen, allowance.roomIn(open));
      const rows = most > 0 ? await queues.claim(reach, open, most, this.db.now(), begunLane(lane)) : [];
      const { starts } = partsOf(lane);
      allowance.use(open, rows.length);
      for (const row of rows) {
        if (starts && limits.rateLimit) await queues.noteStart(starts, limits.rateLimit.perMs, this.#now());
        taken.push({ ...row, lane });
      }
    }
    if (chosen.some(({ limits }) => limits.rateLimit)) await queues.forgetOldStarts(this.#now());
    return taken;
  }

  #now(): number | undefined {
    return this.hasOwnClock ? this.db.now() : undefined;
  }
}

function unlimited(level: Level): Open {
  return { ...level, lane: "", limits: {}, ready: Number.POSITIVE_INFINITY, chosen: 0 };
}

function nameOf({ queue, priority }: Level): string {
  return `${priority} ${queue}`;
}
