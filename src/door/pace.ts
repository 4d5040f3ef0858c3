/**
 * The record that all workers keep of one model's calls, and the rule for who may call next. It does no I/O.
 *
 * A worker whose calls must wait stands in one line, once, however many calls it has. It may take what is free beyond
 * one call for each worker ahead of it, and then goes to the back. So workers take turns, whatever their backlogs.
 */
import type { ModelTerms } from "../models/contract.js";

const MINUTE_MS = 60_000;
/** Starts this close together are kept as one entry, which ends with the last, so that a high rate keeps the record small. */
const GRAIN_MS = 1000;
/** A call that has had no answer for this long is taken to have reached the server, which is thinking. */
const LONGEST_WAY_MS = 5000;
/** How long a turn is kept for calls that were sent to sleep. Their runs may have moved to another worker, or ended. */
const TURN_KEPT_MS = 2000;

/** One throttle, and the worker with whose lease its entries lapse. */
interface Caller {
  id: string;
  worker: string;
}

export interface Pace {
  inFlight: (Caller & { calls: number })[];
  /** With `dueAt`, the caller's calls are asleep until then. */
  line: (Caller & { dueAt?: number })[];
  /** The calls that count against the rate, in the order in which they stop counting. */
  starts: { grain: number; until: number; calls: number }[];
  /** By server, when the pause after its 429 ends. */
  pauses: Record<string, number>;
}

/**
 * A call reaches its server between these times. A process's first calls are slow to, since its client has to be
 * loaded and connected, and the server would see them less than a minute before those that take over their turns.
 */
export interface Trip {
  admittedAt: number;
  /** When the server first answered, or else when the call ended. */
  heardAt: number;
}

/** Where one caller stands. `inFlight` replaces what the record says of it, so a write that is repeated does no harm. */
export interface Demand extends Caller {
  terms: Pick<ModelTerms, "concurrency" | "requestsPerMinute">;
  server: string;
  inFlight: number;
  waiting: number;
  pausedUntil: number;
  /** Of the calls that have come back. */
  trips: readonly Trip[];
}

export interface Allotment {
  pace: Pace;
  /** How many of the waiting calls may leave, once `pace` is stored. */
  admitted: number;
  /** If this is still to come, none of the others can leave before it. */
  opensAt: number;
  pausedUntil: number;
}

export const NO_CALLS: Pace = { inFlight: [], line: [], starts: [], pauses: {} };

export function workersIn({ inFlight, line }: Pace): string[] {
  return [...inFlight, ...line].map(({ worker }) => worker);
}

/** Without what has run out, and what belonged to the workers that are gone. */
export function stillInForce(pace: Pace, gone: ReadonlySet<string>, now: number): Pace {
  return {
    inFlight: pace.inFlight.filter(({ worker }) => !gone.has(worker)),
    line: pace.line.filter(({ worker, dueAt = now }) => !gone.has(worker) && now < dueAt + TURN_KEPT_MS),
    starts: pace.starts.filter(({ until }) => until > now),
    pauses: Object.fromEntries(Object.entries(pace.pauses).filter(([, until]) => until > now)),
  };
}

/** `pace` must hold only what is still in force. */
export function allot(pace: Pace, demand: Demand, now: number): Allotment {
  const { id, worker, server, terms } = demand;
  const pausedUntil = Math.max(demand.pausedUntil, pace.pauses[server] ?? 0);
  const isPaused = pausedUntil > now;
  const admitted = isPaused ? 0 : Math.min(demand.waiting, shareOf(pace, demand, now));
  const starts = withStarts(pace.starts, admitted, demand, now);
  const opensAt = Math.max(now, isPaused ? pausedUntil : now, rateOpensAt(starts, terms) ?? now);
  const calls = terms.concurrency === undefined ? 0 : demand.inFlight + admitted;
  return {
    pace: {
      inFlight: withEntry(pace.inFlight, id, calls > 0 ? { id, worker, calls } : undefined),
      line: lineAfter(pace.line, demand, admitted, opensAt > now ? opensAt : undefined),
      starts,
      pauses: isPaused ? { ...pace.pauses, [server]: pausedUntil } : pace.pauses,
    },
    admitted,
    opensAt,
    pausedUntil,
  };
}

/** The most calls that the caller may begin now. */
function shareOf({ inFlight, line, starts }: Pace, demand: Demand, now: number): number {
  const { concurrency = Number.POSITIVE_INFINITY, requestsPerMinute = Number.POSITIVE_INFINITY } = demand.terms;
  const elsewhere = sum(inFlight.map(({ id, calls }) => (id === demand.id ? 0 : calls)));
  const begun = sum(starts.map(({ calls }) => calls));
  const free = Math.min(concurrency - elsewhere - demand.inFlight, Math.ceil(requestsPerMinute) - begun);
  const awake = line.filter(({ id, dueAt = now }) => id === demand.id || dueAt <= now);
  const place = awake.findIndex(({ id }) => id === demand.id);
  const [ahead, others] = place < 0 ? [awake.length, awake.length] : [place, awake.length - 1];
  return free > ahead ? Math.max(1, free - others) : 0;
}

function lineAfter(line: Pace["line"], demand: Demand, admitted: number, dueAt: number | undefined): Pace["line"] {
  const { id, worker, waiting, terms } = demand;
  if (waiting === 0) return line.filter((one) => one.id !== id || one.dueAt !== undefined);
  const rest = admitted > 0 ? withEntry(line, id, undefined) : line;
  if (waiting === admitted) return rest;
  if (dueAt === undefined) return withEntry(rest, id, { id, worker });
  // Only a rate has to be shared out when sleepers come back. The end of a pause lets all of them in, or into the line.
  return withEntry(rest, id, terms.requestsPerMinute === undefined ? undefined : { id, worker, dueAt });
}

/** Adds the calls that begin now, and counts those that are back from when they had reached the server. */
function withStarts(starts: Pace["starts"], calls: number, { terms, trips }: Demand, now: number): Pace["starts"] {
  const { requestsPerMinute } = terms;
  if (requestsPerMinute === undefined) return starts;
  // A rate that is no whole number is held over a longer time: 1.5 a minute is 2 in 80 seconds.
  const periodMs = (MINUTE_MS * Math.ceil(requestsPerMinute)) / requestsPerMinute;
  const byGrain = new Map(starts.map((entry) => [entry.grain, entry]));
  const count = (admittedAt: number, from: number, more: number): void => {
    const grain = Math.floor(admittedAt / GRAIN_MS);
    const known = byGrain.get(grain) ?? { until: from, calls: 0 };
    const entry = { grain, until: Math.max(known.until, from + periodMs), calls: known.calls + more };
    if (entry.calls > 0) byGrain.set(grain, entry);
  };
  if (calls > 0) count(now, now, calls);
  for (const { admittedAt, heardAt } of trips) count(admittedAt, Math.min(heardAt, admittedAt + LONGEST_WAY_MS), 0);
  return [...byGrain.values()].sort((one, other) => one.until - other.until);
}

/** Nothing if the rate has room. */
function rateOpensAt(starts: Pace["starts"], { requestsPerMinute }: Demand["terms"]): number | undefined {
  let room = Math.ceil(requestsPerMinute ?? Number.POSITIVE_INFINITY);
  for (const { until, calls } of starts.toReversed()) {
    room -= calls;
    if (room <= 0) return until;
  }
  return undefined;
}

/** Replaces the entry with that id where it stands, adds it at the end, or takes it out. */
function withEntry<Entry extends Caller>(entries: Entry[], id: string, entry: Entry | undefined): Entry[] {
  const index = entries.findIndex((one) => one.id === id);
  return entries.toSpliced(index < 0 ? entries.length : index, 1, ...(entry ? [entry] : []));
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
