/** Who holds which run. A worker has one lease, by the database's clock, however many runs it holds. */
import type { Dialect, Sql } from "./driver.js";
import { refusalOfWorkers } from "./restores.js";

export interface WorkerRow {
  id: string;
  host: string;
  pid: number;
  /** Negative once the lease has ended. */
  remainingMs: number;
}

export interface HeldRow {
  id: string;
  head: number;
  wakeAt: number | null;
}

export class Leases {
  readonly #all: Sql["all"];
  readonly #dialect: Dialect;

  constructor(all: Sql["all"], dialect: Dialect) {
    this.#all = all;
    this.#dialect = dialect;
  }

  /** Throws if the database's runs have gone to a copy. */
  async join(id: string, host: string, pid: number, leaseMs: number): Promise<void> {
    await this.#all(
      `INSERT INTO stepwell_workers (id, host, pid, expires_at) VALUES (?, ?, ?, ${this.#dialect.now} + ?)
       ON CONFLICT DO NOTHING`,
      [id, host, pid, leaseMs],
    );
    // In this order, a copy that is made meanwhile either sees the worker or is seen by it.
    const refusal = await refusalOfWorkers(this.#all);
    if (!refusal) return;
    await this.leave(id);
    throw refusal;
  }

  /** False if the worker has been given up for dead. */
  async renew(id: string, leaseMs: number): Promise<boolean> {
    const sql = `UPDATE stepwell_workers SET expires_at = ${this.#dialect.now} + ? WHERE id = ? RETURNING id`;
    return (await this.#all(sql, [leaseMs, id])).length > 0;
  }

  /** Says which version of a workflow a worker has. `takesAll` is false for one that works only its own runs. */
  async announce(worker: string, workflow: string, version: number, takesAll: boolean): Promise<void> {
    await this.#all(
      `INSERT INTO stepwell_worker_versions (worker, workflow, version, takes_all)
       SELECT id, ?, CAST(? AS DOUBLE PRECISION), CAST(? AS INTEGER) FROM stepwell_workers WHERE id = ?
       ON CONFLICT (workflow, worker) DO UPDATE SET version = excluded.version`,
      [workflow, version, Number(takesAll), worker],
    );
  }

  async setVersion(runId: string, versionOf: string, version: number): Promise<void> {
    await this.#all("UPDATE stepwell_runs SET version_of = ?, version = ? WHERE id = ?", [versionOf, version, runId]);
  }

  async setContext(runId: string, context: string): Promise<void> {
    await this.#all("UPDATE stepwell_runs SET context = ? WHERE id = ?", [context, runId]);
  }

  async leave(id: string): Promise<void> {
    await this.#all("DELETE FROM stepwell_workers WHERE id = ?", [id]);
  }

  async endIfExpired(id: string): Promise<void> {
    await this.#all(`DELETE FROM stepwell_workers WHERE id = ? AND expires_at < ${this.#dialect.now}`, [id]);
  }

  workers(): Promise<WorkerRow[]> {
    return this.#all(`SELECT id, host, pid, expires_at - ${this.#dialect.now} AS "remainingMs" FROM stepwell_workers`);
  }

  /** Runs that are held by a worker that is gone. */
  orphans(): Promise<{ id: string; worker: string }[]> {
    return this.#all(
      "SELECT id, worker FROM stepwell_runs WHERE worker IS NOT NULL AND worker NOT IN (SELECT id FROM stepwell_workers)",
    );
  }

  held(worker: string): Promise<HeldRow[]> {
    return this.#all(
      `SELECT id, wake_at AS "wakeAt", (SELECT MAX(seq) FROM stepwell_journal WHERE run_id = id) AS head
       FROM stepwell_runs WHERE worker = ?`,
      [worker],
    );
  }

  async workflowsAtWork(): Promise<string[]> {
    const sql = `SELECT workflow FROM stepwell_runs WHERE worker IS NOT NULL
      UNION SELECT workflow FROM stepwell_runs WHERE status = 'queued'`;
    return (await this.#all<{ workflow: string }>(sql)).map(({ workflow }) => workflow);
  }

  async holds(worker: string, runId: string): Promise<boolean> {
    return (await this.#all("SELECT 1 FROM stepwell_runs WHERE id = ? AND worker = ?", [runId, worker])).length > 0;
  }

  /** Call this before reading the news, so that none can slip in between. */
  async clearNews(worker: string, runId: string): Promise<void> {
    await this.#all("UPDATE stepwell_runs SET wake_at = NULL WHERE id = ? AND worker = ?", [runId, worker]);
  }
}
