/** Gives a workspace's runs, batches and documents another queue. A workspace's documents have ids that begin with its queue. */
import { BATCHES, placesOfBatch } from "./batch-places.js";
import type { Sql } from "./driver.js";

const COLLECTIONS = "collection >= 'workspace' AND collection < 'workspacf'";
/** After a workspace's queue: that of its jobs, and that of the proposals to change it. */
const QUEUE_ENDS = ["", ":proposal"];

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

  /** Each context that a job has, with its queue. */
  contexts(): Promise<{ queue: string; context: string }[]> {
    return this.all(
      "SELECT DISTINCT queue, context FROM stepwell_runs WHERE parent_id IS NULL AND queue LIKE 'workspace%'",
    );
  }

  /** All or nothing. Done twice, it finds nothing the second time. What `to` has under the same id gives way. */
  rename(from: string, to: string): Promise<void> {
    return this.transaction(async ({ all }) => {
      if (from === to) return;
      await moveBatches(all, from, to);
      const renamed = "? || substr(old.id, CAST(? AS INTEGER))";
      const isOld = `old.collection = stepwell_documents.collection AND old.id >= ? AND old.id < ?`;
      const params = [to, from.length + 1, from, `${from}0`];
      await all(
        `DELETE FROM stepwell_documents WHERE ${COLLECTIONS} AND id >= ? AND id < ?
          AND id IN (SELECT ${renamed} FROM stepwell_documents old WHERE ${isOld})`,
        [to, `${to}0`, ...params],
      );
      const documents = `UPDATE stepwell_documents SET id = ? || substr(id, CAST(? AS INTEGER))
        WHERE ${COLLECTIONS} AND id >= ? AND id < ?`;
      await all(documents, params);
      for (const end of QUEUE_ENDS)
        await all("UPDATE stepwell_runs SET queue = ? WHERE queue = ?", [to + end, from + end]);
    });
  }

  /** Gives a workspace's jobs and their reviews another workflow's name, and changes the contexts of all its runs. */
  relabel(queue: string, workflow: string, change: (context: Record<string, unknown>) => object): Promise<void> {
    return this.transaction(async ({ all }) => {
      const tops = "SELECT id FROM stepwell_runs WHERE queue = ? AND parent_id IS NULL";
      await all(`UPDATE stepwell_reviews SET workflow = ? WHERE run_id IN (${tops})`, [workflow, queue]);
      await all("UPDATE stepwell_runs SET workflow = ? WHERE queue = ? AND parent_id IS NULL", [workflow, queue]);
      for (const own of QUEUE_ENDS.map((end) => queue + end)) {
        const sql = `SELECT DISTINCT context FROM stepwell_runs WHERE root_id IN (${tops})`;
        for (const { context } of await all<{ context: string }>(sql, [own])) {
          const update = `UPDATE stepwell_runs SET context = ? WHERE context = ? AND root_id IN (${tops})`;
          await all(update, [JSON.stringify(change(JSON.parse(context))), context, own]);
        }
      }
    });
  }
}

/** A batch of jobs has no marks, and its items go with their runs. */
async function moveBatches(all: Sql["all"], from: string, to: string): Promise<void> {
  const names = "SELECT DISTINCT batch FROM stepwell_runs WHERE queue = ? AND batch IS NOT NULL";
  for (const { batch } of await all<{ batch: string }>(names, [from])) {
    const [old, now] = [placesOfBatch(from, batch), placesOfBatch(to, batch)];
    const isReplaced = "(collection = ? AND id = ?) OR collection = ?";
    await all(`DELETE FROM stepwell_documents WHERE ${isReplaced}`, [BATCHES, now.id, now.items]);
    await all("UPDATE stepwell_documents SET id = ? WHERE collection = ? AND id = ?", [now.id, BATCHES, old.id]);
    await all("UPDATE stepwell_documents SET collection = ? WHERE collection = ?", [now.items, old.items]);
  }
}
