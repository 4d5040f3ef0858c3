/**
 * The runs that want a worker. A run is ready while its status is `queued`, and one that waits for a time is made so when
 * that has come. The ready runs of a queue lie in lanes, by their priority and by the limits that they share.
 */
import { among, type Dialect, marks, type Param, type Sql } from "./driver.js";
import { RUN_COLUMNS, type RunRow, UNFINISHED } from "./rows.js";

/** The rows that one look at a queue's lanes reads. */
const PAGE = 100;
const MOST_QUEUED_AT_ONCE = 1000;

/** The runs that a worker can take: those in its queues, and only those trees if `roots` is given. */
export interface Reach {
  worker: string;
  queues: string[];
  roots?: string[] | undefined;
}

/** The ready runs of one queue that have one priority. */
export interface Level {
  queue: string;
  priority: number;
}

export interface Lane extends Level {
  /** Empty for runs under no limit. */
  lane: string;
}

export interface QueueHead {
  queue: string;
  /** When its next waiting run falls due. */
  dueAt: number | null;
  /** The highest of its ready runs', and the last lane with that. Null if none is ready. */
  priority: number | null;
  lane: string | null;
}

/** A run as its claim found it. */
export interface Claim extends RunRow {
  /** The number of the journal's last entry as the claim began. More may have come before it had the run's row. */
  head: number;
}

export interface Starts {
  name: string;
  count: number;
  /** Until the oldest no longer counts. */
  lapsesInMs: number;
}

export class Queues {
  constructor(
    private readonly all: Sql["all"],
    private readonly dialect: Dialect,
  ) {}

  async heads(reach: Reach): Promise<QueueHead[]> {
    const [inTrees, roots] = treesOf(reach);
    const [ready, params] = readyFor(reach);
    // A subquery gives one column. To join the table for a second, PostgreSQL may read all of it.
    const rows = await this.all<Pick<QueueHead, "queue" | "dueAt"> & { head: string | null }>(
      `SELECT v.column1 AS queue,
         (SELECT wake_at FROM stepwell_runs WHERE queue = v.column1 AND ${TIMED} ${inTrees} ORDER BY wake_at LIMIT 1) AS "dueAt",
         (SELECT CAST(priority AS TEXT) || ' ' || lane FROM stepwell_runs WHERE queue = v.column1 AND ${ready}
           ORDER BY priority DESC, lane DESC LIMIT 1) AS head
       FROM (VALUES ${reach.queues.map(() => "(?)").join()}) AS v`,
      [...roots, ...params, ...reach.queues],
    );
    return rows.map(({ queue, dueAt, head }) => ({
      queue,
      dueAt,
      priority: head === null ? null : Number.parseInt(head, 10),
      lane: head === null ? null : head.slice(head.indexOf(" ") + 1),
    }));
  }

  /** Makes waiting runs whose time has come ready. Gives how many. */
  async queueDue(reach: Reach, queue: string, now: number): Promise<number> {
    const [inTrees, roots] = treesOf(reach);
    const sql = `WITH due AS MATERIALIZED (
        SELECT id FROM stepwell_runs WHERE queue = ? AND ${TIMED} AND wake_at <= ? ${inTrees}
        ORDER BY wake_at LIMIT ${MOST_QUEUED_AT_ONCE} ${this.dialect.lockFreeRows})
      UPDATE stepwell_runs SET status = 'queued' WHERE id IN (SELECT id FROM due) RETURNING 1`;
    return (await this.all(sql, [queue, Math.floor(now), ...roots])).length;
  }

  /** The next lower priority that has a ready run. */
  async priorityBelow(reach: Reach, { queue, priority }: Level): Promise<number | undefined> {
    const [ready, params] = readyFor(reach);
    const sql = `SELECT priority FROM stepwell_runs WHERE queue = ? AND priority < ? AND ${ready} ORDER BY priority DESC LIMIT 1`;
    return (await this.all<{ priority: number }>(sql, [queue, priority, ...params]))[0]?.priority;
  }

  /**
   * The next lanes below `lane`, from the last to the first, each with one of its runs and a number that it has at least.
   * A long lane costs no more than a page, since the next look begins behind it.
   */
  lanesBelow(reach: Reach, { queue, priority, lane }: Lane): Promise<{ lane: string; count: number; runId: string }[]> {
    const [ready, params] = readyFor(reach);
    return this.all(
      `SELECT lane, COUNT(*) AS count, MIN(id) AS "runId" FROM (SELECT lane, id FROM stepwell_runs
         WHERE queue = ? AND priority = ? AND lane < ? AND ${ready} ORDER BY lane DESC LIMIT ${PAGE}) AS page
       GROUP BY lane ORDER BY lane DESC`,
      [queue, priority, lane, ...params],
    );
  }

  /** Takes the lane's oldest runs. They are in the lane `then` from now on. */
  claim(reach: Reach, { queue, priority, lane }: Lane, most: number, now: number, then = lane): Promise<Claim[]> {
    const [ready, params] = readyFor(reach);
    return this.all(
      `WITH due AS MATERIALIZED (
         SELECT id FROM stepwell_runs WHERE queue = ? AND priority = ? AND lane = ? AND ${ready}
         ORDER BY wake_at LIMIT ? ${this.dialect.lockFreeRows})
       UPDATE stepwell_runs SET worker = ?, status = 'running', wake_at = NULL, lane = ?, updated_at = ?
       WHERE id IN (SELECT id FROM due) RETURNING ${RUN_COLUMNS},
         (SELECT MAX(seq) FROM stepwell_journal WHERE run_id = id) AS head`,
      [queue, priority, lane, ...params, most, reach.worker, then, now],
    );
  }

  /** For a worker that has written nothing to the run since it claimed it. */
  async putBack({ id, worker, createdAt }: RunRow, lane: string): Promise<void> {
    const sql = `UPDATE stepwell_runs SET worker = NULL, status = 'queued', wake_at = ?, lane = ? WHERE id = ? AND worker = ?`;
    await this.all(sql, [createdAt, lane, id, worker]);
  }

  /** For a run that its worker is about to hand back. */
  async move({ id, worker }: RunRow, lane: string): Promise<void> {
    await this.all("UPDATE stepwell_runs SET lane = ? WHERE id = ? AND worker = ?", [lane, id, worker]);
  }

  /** How many runs of each lane with limits are at work, on any worker. */
  atWork(): Promise<{ lane: string; count: number }[]> {
    return this.all(
      "SELECT lane, COUNT(*) AS count FROM stepwell_runs WHERE worker IS NOT NULL AND lane <> '' GROUP BY lane",
    );
  }

  /** The starts that still count under these rate limits. `now` stands in for the database's clock. */
  starts(names: readonly string[], now: number | undefined): Promise<Starts[]> {
    const time = this.#time(now);
    const sql = `SELECT name, COUNT(*) AS count, MIN(counts_until) - ${time.sql} AS "lapsesInMs" FROM stepwell_starts
      WHERE counts_until > ${time.sql} AND name`;
    const all: Sql["all"] = (text, params = []) => this.all(text, [time.param, time.param, ...params]);
    return among(all, sql, names, "GROUP BY name");
  }

  async noteStart(name: string, forMs: number, now: number | undefined): Promise<void> {
    const time = this.#time(now);
    const sql = `INSERT INTO stepwell_starts (name, counts_until) VALUES (?, ${time.sql} + ?)`;
    await this.all(sql, [name, time.param, forMs]);
  }

  async forgetOldStarts(now: number | undefined): Promise<void> {
    const time = this.#time(now);
    await this.all(`DELETE FROM stepwell_starts WHERE counts_until <= ${time.sql}`, [time.param]);
  }

  /** As a subquery the clock is read once, so an index can serve a comparison with it. */
  #time(now: number | undefined): { sql: string; param: Param } {
    const param = now === undefined ? null : Math.floor(now);
    return { sql: `(SELECT COALESCE(CAST(? AS BIGINT), ${this.dialect.now}))`, param };
  }
}

const TIMED = "status = 'waiting' AND wake_at IS NOT NULL";

function treesOf({ roots }: Reach): [string, string[]] {
  return roots ? [`AND root_id IN (${marks(roots.length)})`, roots] : ["", []];
}

/** A run waits for the earlier ones of its session, and for a worker with its version while there is one. */
function readyFor(reach: Reach): [string, string[]] {
  const [inTrees, roots] = treesOf(reach);
  const withVersion = `SELECT 1 FROM stepwell_worker_versions has JOIN stepwell_workers one ON one.id = has.worker
    WHERE has.workflow = stepwell_runs.version_of AND has.version >= stepwell_runs.version`;
  return [
    `status = 'queued' ${inTrees}
     AND (session IS NULL OR NOT EXISTS (SELECT 1 FROM stepwell_runs earlier
       WHERE earlier.session = stepwell_runs.session AND earlier.turn < stepwell_runs.turn AND earlier.status IN ${UNFINISHED}))
     AND (stepwell_runs.version IS NULL OR EXISTS (${withVersion} AND one.id = ?)
       OR NOT EXISTS (${withVersion} AND has.takes_all = 1))`,
    [...roots, reach.worker],
  ];
}
