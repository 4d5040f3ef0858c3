/**
 * Reads a run with its unfinished descendants. Whoever waits for a run asks for this again and again, so when many
 * ask at once they share statements. Otherwise they would fill the pool, and the worker would queue behind them.
 */
import { marks, type Sql } from "./driver.js";
import { LONGEST_ENDED_LIST, RUN_COLUMNS, type RunRow, UNFINISHED, WITH_FAMILY } from "./rows.js";

const MOST_UNDER_WAY = 3;
/** Shorter lists are filled up, so that one prepared statement serves for all. */
const SHARED = 64;

const ONE = `${WITH_FAMILY} SELECT ${RUN_COLUMNS} FROM stepwell_runs
  WHERE id IN (SELECT id FROM family) AND (id = ? OR status IN ${UNFINISHED})`;
const MANY = `WITH RECURSIVE family (head, member) AS (
    SELECT id, id FROM stepwell_runs WHERE id IN (${marks(SHARED)})
    UNION SELECT head, child_id FROM family CROSS JOIN stepwell_links ON parent_id = member)
  SELECT head, ${RUN_COLUMNS} FROM family CROSS JOIN stepwell_runs ON id = member
  WHERE id = head OR status IN ${UNFINISHED}`;

interface Request {
  id: string;
  resolve(rows: RunRow[]): void;
  reject(error: unknown): void;
}

export class Families {
  readonly #waiting: Request[] = [];
  #underWay = 0;

  constructor(private readonly all: Sql["all"]) {}

  /** The rows are as of one moment, which is after this call. */
  read(id: string): Promise<RunRow[]> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ id, resolve, reject });
      if (this.#underWay < MOST_UNDER_WAY) void this.#serve();
    });
  }

  /** The children that have ended since the run was last suspended with no news. Nothing if they are too many to list. */
  async endedChildren(id: string): Promise<string[] | undefined> {
    const sql = "SELECT ended_children AS ids FROM stepwell_runs WHERE id = ?";
    const ids = (await this.all<{ ids: string | null }>(sql, [id]))[0]?.ids ?? "";
    return ids.length > LONGEST_ENDED_LIST ? undefined : ids.split("\n").slice(0, -1);
  }

  /** Whether a run of the same tree, deeper than this one, is at work or has wanted a worker since `time` or before. */
  async isAnyAwakeBelow({ rootId, depth }: RunRow, time: number): Promise<boolean> {
    const sql = `SELECT 1 FROM stepwell_runs WHERE root_id = ? AND depth > 0 AND wake_at <= ? AND depth > ?
      UNION ALL SELECT 1 FROM stepwell_runs WHERE worker IS NOT NULL AND root_id = ? AND depth > ? LIMIT 1`;
    return (await this.all(sql, [rootId, Math.floor(time), depth, rootId, depth])).length > 0;
  }

  async #serve(): Promise<void> {
    this.#underWay++;
    while (this.#waiting.length > 0) {
      const requests = this.#waiting.splice(0, SHARED);
      try {
        const families = await this.#select(requests.map(({ id }) => id));
        for (const [index, { resolve }] of requests.entries()) resolve(families[index] ?? []);
      } catch (error) {
        for (const { reject } of requests) reject(error);
      }
    }
    this.#underWay--;
  }

  async #select(ids: string[]): Promise<RunRow[][]> {
    if (ids.length === 1) return [await this.all<RunRow>(ONE, [...ids, ...ids])];
    const params = Array.from({ length: SHARED }, (_, index) => ids[index] ?? null);
    const families = new Map<string, RunRow[]>(ids.map((id) => [id, []]));
    for (const { head, ...row } of await this.all<RunRow & { head: string }>(MANY, params))
      families.get(head)?.push(row);
    return ids.map((id) => [...(families.get(id) ?? [])]);
  }
}
