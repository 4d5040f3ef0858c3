/**
 * The mark beside a SQLite file, by which an older copy that is put in the file's place is noticed.
 *
 * The database counts its generations. Each new one is committed first and then written to the mark, so no crash leaves
 * the mark ahead. A database that is behind its mark has gone back in time. A mark also names its database and that
 * one's path, and says nothing of another: of a new database, or of a folder that was moved or copied.
 */

import { readFileSync, realpathSync, writeFileSync } from "node:fs";
import type { Driver, Sql } from "../driver.js";
import { markAsRestored } from "../restores.js";

interface Identity {
  id: string;
  generation: number;
}

/** The longest that a commit goes without a new generation, while its process lives. */
const USUAL_MS = 5000;
/** The least time between two generations. */
const URGENT_MS = 100;

export class Mark {
  readonly #driver: Driver;
  readonly #path: string;
  readonly #file: string;
  #timer: NodeJS.Timeout | undefined;
  #dueAt = Number.POSITIVE_INFINITY;
  #advancedAt: number | undefined;
  #isClosed = false;

  constructor(driver: Driver, path: string) {
    this.#driver = driver;
    this.#path = realpathSync(path);
    this.#file = `${this.#path}-mark`;
  }

  /** Deals with a database that is behind its mark, and with a backup that is being opened as a database. */
  async check(): Promise<void> {
    // The mark is read first, since another process may be moving both on.
    const mark = this.#read();
    const look = async (sql: Pick<Sql, "all">) => {
      const [row] = await sql.all<Identity & { manifest: string | null }>("SELECT * FROM stepwell_identity");
      const isBehind = row !== undefined && row.id === mark?.id && row.generation < mark.generation;
      return isBehind || row?.manifest ? row : undefined;
    };
    if (!(await look(this.#driver))) return;
    await this.#driver.transaction(async (sql) => {
      const row = await look(sql);
      if (!row) return;
      await markAsRestored(sql, row.manifest ? JSON.parse(row.manifest).at : undefined);
      const generation = Math.max(row.generation, mark?.generation ?? 0);
      await sql.all("UPDATE stepwell_identity SET generation = ?, manifest = NULL", [generation]);
    });
  }

  /** Something has been committed. A process's first commit is as urgent as any, since a copy is mostly made at rest. */
  readonly moveOn = (isUrgent = false): void => {
    if (this.#isClosed || (this.#timer && !isUrgent)) return;
    const now = performance.now();
    const isFirst = this.#advancedAt === undefined;
    const dueAt = isUrgent || isFirst ? Math.max(now, (this.#advancedAt ?? -URGENT_MS) + URGENT_MS) : now + USUAL_MS;
    if (dueAt >= this.#dueAt) return;
    clearTimeout(this.#timer);
    this.#dueAt = dueAt;
    this.#timer = setTimeout(() => this.#advance().catch(() => this.moveOn()), dueAt - now).unref();
  };

  /** A mark that cannot be written only lags, which harms no run. */
  async close(): Promise<void> {
    this.#isClosed = true;
    if (this.#timer) await this.#advance().catch(() => {});
  }

  async #advance(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#dueAt = Number.POSITIVE_INFINITY;
    this.#advancedAt = performance.now();
    const sql = "UPDATE stepwell_identity SET generation = generation + 1 RETURNING id, generation";
    const [identity] = await this.#driver.all<Identity>(sql);
    try {
      writeFileSync(this.#file, `${JSON.stringify({ path: this.#path, ...identity })}\n`);
    } catch {
      // Its folder has gone, or takes no new files. Trying again would not mend that.
    }
  }

  /** Nothing for a mark that is missing, half written, or of another path. */
  #read(): Identity | undefined {
    try {
      const mark = JSON.parse(readFileSync(this.#file, "utf8"));
      return mark.path === this.#path ? mark : undefined;
    } catch {
      return undefined;
    }
  }
}
