/** Gives a workspace's runs and documents another queue. A workspace's documents have ids that begin with its queue. */
import type { Sql } from "./driver.js";

const COLLECTIONS = "collection >= 'workspace' AND collection < 'workspacf'";

export class WorkspaceKeys {
  constructor(
    private readonly all: Sql["all"],
    private readonly transaction: (work: (sql: Sql) => Promise<void>) => Promise<void>,
  ) {}

  async isUsed(queue: string): Promise<boolean> {
    const sql =
      "SELECT 1 FROM stepwell_documents WHERE collection IN ('workspaces', 'workspace-jobs') AND id >= ? AND id < ? LIMIT 1";
    return (await this.all(sql, [queue, `${queue}0`])).length > 0;
  }

  /** Of the workspaces' queues that begin so and whose last run has a context that fits, the one that was used last. */
  async newest(prefix: string, fits: (context: string) => boolean): Promise<string | undefined> {
    const queues = "SELECT id FROM stepwell_documents WHERE collection = 'workspaces' AND id >= ? AND id < ?";
    const known = await this.all<{ id: string }>(queues, [prefix, `${prefix}\u{10ffff}`]);
    if (known.length === 0) return undefined;
    const sql = `SELECT queue, context FROM stepwell_runs WHERE parent_id IS NULL AND queue IN (${queues})
      GROUP BY queue, context ORDER BY MAX(updated_at) DESC`;
    const rows = await this.all<{ queue: string; context: string }>(sql, [prefix, `${prefix}\u{10ffff}`]);
    return rows.find(({ context }) => fits(context))?.queue;
  }

  /** All or nothing. Done twice, it finds nothing the second time. */
  rename(from: string, to: string): Promise<void> {
    return this.transaction(async ({ all }) => {
      const documents = `UPDATE stepwell_documents SET id = ? || substr(id, CAST(? AS INTEGER))
        WHERE ${COLLECTIONS} AND id >= ? AND id < ?`;
      await all(documents, [to, from.length + 1, from, `${from}0`]);
      await all("UPDATE stepwell_runs SET queue = ? WHERE queue = ?", [to, from]);
    });
  }
}
