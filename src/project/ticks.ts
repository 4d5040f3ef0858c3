/**
 * Keeps a timetable, together with every other worker that has it.
 *
 * One document says up to when the ticks are accounted for, and a tick is written there before its work is started. So a
 * tick is started or counted as missed exactly once, and whoever reads the document finishes what a killed worker began.
 */

import type { Cron } from "croner";
import { type Engine, thisHost } from "../engine/index.js";
import type { Documents } from "../store/documents.js";
import { type Outdated, SCHEDULES } from "../store/restores.js";

/** The clock may be set while a timer runs, so it is read again at least this often. */
const LONGEST_SLEEP_MS = 30_000;
const MOST_SKEW_MS = 3_600_000;
const RETRY_MS = 5000;
/** Counting takes time, so the ticks of one absence are counted up to here. */
const MOST_COUNTED = 5000;

/** A tick that is noticed later than this, as after a laptop's sleep, is missed. */
const LATE_MS = 60_000;

export interface Timetable {
  /** Names its document. */
  id: string;
  /** What people know it as. */
  name: string;
  workflow: string;
  cron: Cron;
  /** How late a tick may be started once a newer one is due. A short time keeps a brief sleep from ending in a burst. */
  overtakenMs?: number | undefined;
  /** The latest of the missed ticks is started all the same. */
  catchUp: boolean;
}

export interface TickRecord extends Pick<Timetable, "name" | "workflow">, Outdated {
  /** Every tick up to this time has been started or counted. */
  through: number;
  /** The ticks whose work may not have been started yet. */
  starting: number[];
  missed: number;
  lastMissed?: number | undefined;
  /** The process that wrote it last. */
  keeper: { host: string; pid: number };
}

export interface MissedTicks {
  type: "ticks_missed";
  schedule: string;
  workflow: string;
  missed: number;
  first: number;
  last: number;
  /** The last of them has been started late. */
  madeUp: boolean;
}

interface Duties {
  /** It may be called more than once for a tick, also at the same time, and must start one run. */
  start(tick: Date): Promise<unknown>;
  onMissed(ticks: MissedTicks): void;
  onError(error: unknown): void;
}

/** Gives a function that stops it. */
export function keepTimetable(engine: Engine, timetable: Timetable, duties: Duties): () => Promise<void> {
  const keeper = new Keeper(engine, timetable, duties);
  let timer: NodeJS.Timeout | undefined;
  let isStopped = false;
  const turn = async (now: number): Promise<void> => {
    let wakeAt = timetable.cron.nextRun(new Date(now))?.getTime() ?? Number.POSITIVE_INFINITY;
    try {
      await keeper.account(now, () => isStopped);
    } catch (error) {
      if (!isStopped) duties.onError(error);
      wakeAt = Math.min(wakeAt, Date.now() + RETRY_MS);
    }
    if (isStopped) return;
    const again = (): void => {
      atWork = turn(Date.now());
    };
    timer = setTimeout(again, Math.min(Math.max(wakeAt - Date.now(), 0), LONGEST_SLEEP_MS));
  };
  let atWork = turn(Date.now());
  return () => {
    isStopped = true;
    clearTimeout(timer);
    return atWork;
  };
}

class Keeper {
  /** Since when some worker has been keeping the timetable, as far as this one knows. */
  #keptSince: number | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly timetable: Timetable,
    private readonly duties: Duties,
  ) {}

  async account(now: number, isStopped: () => boolean): Promise<void> {
    const { starting } = await this.#advance(now);
    const failed: number[] = [];
    for (const tick of starting) {
      try {
        await this.duties.start(new Date(tick));
      } catch (error) {
        if (isStopped()) return;
        failed.push(tick);
        this.duties.onError(error);
      }
    }
    if (starting.length > 0) await this.#finish(starting, failed);
  }

  /** Shares out the ticks up to `now` between those to start and those that are missed. */
  async #advance(now: number): Promise<TickRecord> {
    const { id, name, workflow, cron, overtakenMs = LATE_MS, catchUp } = this.timetable;
    const own = { name, workflow, keeper: { host: thisHost(), pid: process.pid } };
    for (;;) {
      const { data: before, version = 0 } = (await this.engine.documents.get<TickRecord>(SCHEDULES, id)) ?? {};
      // It is settled only with this worker's first entry, since another worker may begin in the same moment.
      const keptSince = this.#keptSince ?? (before && (await this.#isAlive(before.keeper)) ? 0 : now);
      const { isOutdated, ...record } = { through: now, starting: [], missed: 0, ...before, ...own };
      // A clock that was far ahead has been put right.
      if (record.through > now + MOST_SKEW_MS) record.through = now;
      const recent = ticksBetween(cron, Math.max(record.through, keptSince, now - LATE_MS), now);
      const onTime = recent.filter((tick) => tick === recent.at(-1) || tick > now - overtakenMs);
      const missed = missedBetween(cron, record.through, onTime[0] === undefined ? now : onTime[0] - 1);
      if (before?.through === record.through && onTime.length === 0 && !missed && !isOutdated) {
        this.#keptSince = keptSince;
        return before;
      }
      // A new run for a tick that has had one elsewhere would repeat its `once` steps unasked.
      const madeUp = catchUp && !isOutdated && missed !== undefined && onTime.length === 0;
      const next: TickRecord = {
        ...record,
        through: now,
        starting: [...(isOutdated ? [] : record.starting), ...(madeUp ? [missed.last] : onTime)],
        ...(missed && { missed: record.missed + missed.missed, lastMissed: missed.last }),
      };
      if (!(await this.engine.documents.put(SCHEDULES, id, next, { ifVersion: version }))) continue;
      this.#keptSince = keptSince;
      if (missed) this.duties.onMissed({ type: "ticks_missed", schedule: name, workflow, ...missed, madeUp });
      return next;
    }
  }

  /** A tick whose run was refused counts as missed. */
  async #finish(tried: number[], failed: number[]): Promise<void> {
    const { documents } = this.engine;
    for (;;) {
      const { data, version } = (await documents.get<TickRecord>(SCHEDULES, this.timetable.id)) ?? {};
      if (!data?.starting.some((tick) => tried.includes(tick))) return;
      const lost = data.starting.filter((tick) => failed.includes(tick) && tick !== data.lastMissed);
      const next: TickRecord = {
        ...data,
        starting: data.starting.filter((tick) => !tried.includes(tick)),
        missed: data.missed + lost.length,
        lastMissed: lost.at(-1) ?? data.lastMissed,
      };
      if (await documents.put(SCHEDULES, this.timetable.id, next, { ifVersion: version })) return;
    }
  }

  /** While another keeper lives, a tick from just before this process began is one that it is about to start. */
  async #isAlive({ host, pid }: TickRecord["keeper"]): Promise<boolean> {
    if (host === thisHost() && pid === process.pid) return false;
    return (await this.engine.liveWorkers()).some((worker) => worker.host === host && worker.pid === pid);
  }
}

/** Of every timetable that has been kept on this database. */
export async function tickRecords(documents: Documents): Promise<TickRecord[]> {
  return (await documents.list<TickRecord>(SCHEDULES, { limit: 100_000 })).map(({ data }) => data);
}

/** For a timetable that is given up, so that the time without it is not counted if it comes back. */
export function forgetTimetable(documents: Documents, { id }: Timetable): Promise<unknown> {
  return documents.delete(SCHEDULES, id);
}

/** How many ticks have been missed and when the last was, with those that no worker has come to count yet. */
export async function missedTicksOf(
  engine: Engine,
  { id, cron }: Timetable,
): Promise<{ missed: number; last: number } | undefined> {
  const { data } = (await engine.documents.get<TickRecord>(SCHEDULES, id)) ?? {};
  const until = Date.now() - ((await engine.liveWorkers()).length > 0 ? LATE_MS : 0);
  const since = data && missedBetween(cron, data.through, until);
  const last = since?.last ?? data?.lastMissed;
  return data && last !== undefined ? { missed: data.missed + (since?.missed ?? 0), last } : undefined;
}

/** After `from`, and up to and with `to`. */
function ticksBetween(cron: Cron, from: number, to: number): number[] {
  const ticks: number[] = [];
  for (let tick = cron.nextRun(new Date(from)); tick && +tick <= to; tick = cron.nextRun(tick))
    if (ticks.push(+tick) === MOST_COUNTED) break;
  return ticks;
}

function missedBetween(
  cron: Cron,
  from: number,
  to: number,
): Pick<MissedTicks, "missed" | "first" | "last"> | undefined {
  const ticks = ticksBetween(cron, from, to);
  const [first] = ticks;
  if (first === undefined) return undefined;
  let last = ticks.length < MOST_COUNTED ? ticks.at(-1) : undefined;
  for (let back = 1000; last === undefined; back *= 2) last = ticksBetween(cron, Math.max(to - back, from), to).at(-1);
  return { missed: ticks.length, first, last };
}
