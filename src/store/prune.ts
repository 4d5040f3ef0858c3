/** Deletes whole finished run trees, and the values that nothing else uses. */
import { type Dialect, marks, type Sql, slices } from "./driver.js";
import { isFinished, type RunStatus } from "./rows.js";

export interface PruneFilter {
  /** Only trees in which nothing has happened since this time. */
  before: number;
  /** The statuses that the top of a tree may have. */
  statuses: readonly RunStatus[];
}

interface Member {
  id: string;
  parentId: string | null;
  status: RunStatus;
  updatedAt: number;
}

/** A run whose id has a document in this collection stays, and its whole tree with it. */
export const PINS = "pins";

const UNPINNED = `SELECT id, parent_id AS "parentId", status, updated_at AS "updatedAt" FROM stepwell_runs
  WHERE id NOT IN (SELECT id FROM stepwell_documents WHERE collection = '${PINS}')`;
const BATCH = 500;

/** The trees that may go. Trees that share a child count as one. */
export async function prunableTrees(all: Sql["all"], filter: PruneFilter): Promise<string[][]> {
  const old = await all<Member>(`${UNPINNED} AND updated_at <= ?`, [filter.before]);
  const links = await all<{ child: string; parent: string }>(
    "SELECT child_id AS child, parent_id AS parent FROM stepwell_links",
  );
  const kin = new Map<string, string[]>();
  const relate = (one: string, other: string): unknown => kin.get(one)?.push(other) ?? kin.set(one, [other]);
  for (const { child, parent } of links) {
    relate(child, parent);
    relate(parent, child);
  }
  const free = new Set(old.filter((run) => mayGo(run, filter)).map((run) => run.id));
  const seen = new Set<string>();
  const trees: string[][] = [];
  for (const start of free) {
    if (seen.has(start)) continue;
    const tree = new Set([start]);
    for (const id of tree) {
      seen.add(id);
      for (const other of kin.get(id) ?? []) tree.add(other);
    }
    if ([...tree].every((id) => free.has(id))) trees.push([...tree]);
  }
  return trees;
}

/** Deletes those of the trees that nobody has touched since they were chosen, and gives their runs. */
export async function deleteTrees(
  sql: Sql,
  dialect: Dialect,
  trees: string[][],
  filter: PruneFilter,
): Promise<string[]> {
  const still = new Set<string>();
  for (const ids of slices(trees.flat(), BATCH)) {
    const query = `${UNPINNED} AND id IN (${marks(ids.length)}) ${dialect.lockRows}`;
    for (const run of await sql.all<Member>(query, ids)) if (mayGo(run, filter)) still.add(run.id);
  }
  const doomed = trees.filter((tree) => tree.every((id) => still.has(id))).flat();
  const columns = {
    links: "parent_id",
    journal: "run_id",
    reviews: "run_id",
    documents: "run_id",
    chunk_uses: "run_id",
    runs: "id",
  };
  for (const [table, column] of Object.entries(columns))
    for (const ids of slices(doomed, BATCH))
      await sql.all(`DELETE FROM stepwell_${table} WHERE ${column} IN (${marks(ids.length)})`, ids);
  return doomed;
}

export async function deleteUnusedChunks(sql: Sql): Promise<void> {
  await sql.all(
    "DELETE FROM stepwell_chunks WHERE NOT EXISTS (SELECT 1 FROM stepwell_chunk_uses u WHERE u.hash = stepwell_chunks.hash)",
  );
}

function mayGo(run: Member, filter: PruneFilter): boolean {
  const wanted = run.parentId !== null || filter.statuses.includes(run.status);
  return wanted && isFinished(run.status) && run.updatedAt <= filter.before;
}
