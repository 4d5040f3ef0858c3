/** Deletes finished runs with their children and the runs that quote them, one tree or a few at a time, and the values that nothing else uses. */

import { setTimeout as delay } from "node:timers/promises";
import { among, type Dialect, marks, type Sql, slices } from "./driver.js";
import { quotesOf } from "./quotes.js";
import { isFinished, RUN_STATUSES, type RunStatus } from "./rows.js";
import { allOf, conditionsOf, type RunFilter, unplanned } from "./run-filters.js";
import { emptyBlocks } from "./search-blocks.js";

/** `workflow`, `queue`, `batch` and `tags` are those of the top of a tree. */
export interface PruneFilter extends Pick<RunFilter, "workflow" | "queue" | "batch" | "tags"> {
  /** Only trees in which nothing has happened since this time. */
  before: number;
  /** The statuses that the top of a tree may have. */
  statuses: readonly RunStatus[];
  pins?: Pins | undefined;
}

/** Runs that stay although they have no pin, and runs whose pin no longer holds. */
export interface Pins {
  added: Set<string>;
  lifted: Set<string>;
}

/** Why a tree stays. `runId` is the unfinished or pinned run in it, or the run outside it that needs or quotes it. */
export interface Obstacle {
  reason: "unknown" | "child" | "unfinished" | "pinned" | "used" | "quoted";
  runId: string;
  status?: RunStatus;
}

interface Member {
  id: string;
  parentId: string | null;
  rootId: string;
  depth: number;
  queue: string;
  status: RunStatus;
  createdAt: number;
  updatedAt: number;
  pinned: number;
}

/** Some top runs, all below them, and their quoters. `parents` has every run that has asked for a member, in any tree. */
interface Forest {
  members: Map<string, Member>;
  parents: Map<string, string[]>;
  /** By the run that they quote. */
  quoters: Map<string, Member[]>;
}

/** A run whose id has a document in this collection stays, and its whole tree with it. */
export const PINS = "pins";

const MEMBERS = `SELECT id, parent_id AS "parentId", root_id AS "rootId", depth, queue, status,
  created_at AS "createdAt", updated_at AS "updatedAt",
  (SELECT COUNT(*) FROM stepwell_documents pin WHERE collection = '${PINS}' AND pin.id = stepwell_runs.id) AS pinned
  FROM stepwell_runs WHERE id`;
const BATCH = 250;
const RUN_COLUMN_OF = {
  links: "parent_id",
  journal: "run_id",
  reviews: "run_id",
  documents: "run_id",
  runs: "id",
};

export class Pruning {
  readonly #gone = new Set<string>();

  constructor(
    private readonly all: Sql["all"],
    /** Nothing for a dry run. */
    private readonly transaction: (<T>(work: (sql: Sql) => Promise<T>) => Promise<T>) | undefined,
    private readonly dialect: Dialect,
    private readonly filter: PruneFilter,
  ) {}

  /** Gives the ids of the runs that were deleted, or that would be. */
  async sweep(): Promise<string[]> {
    const { before, statuses } = this.filter;
    const [chosen, ...params] = allOf(
      unplanned([
        [`parent_id IS NULL AND updated_at <= ? AND status IN (${marks(statuses.length)})`, before, ...statuses],
        ...conditionsOf(this.filter),
      ]),
    );
    const sql = `SELECT id FROM stepwell_runs run WHERE id > ? AND ${chosen} ORDER BY id LIMIT ${BATCH}`;
    let kept: string[] = [];
    for (let after: string | undefined = ""; after !== undefined && statuses.length > 0; ) {
      const tops: string[] = (await this.all<{ id: string }>(sql, [after, ...params])).map(({ id }) => id);
      kept.push(...(await this.#prune(tops)));
      after = tops.length === BATCH ? tops.at(-1) : undefined;
    }
    // A top run that another had attached to is free once that other has gone.
    for (let count = 0; kept.length > 0 && this.#gone.size > count; ) {
      count = this.#gone.size;
      const still: string[] = [];
      for (const tops of slices(kept, BATCH)) still.push(...(await this.#prune(tops)));
      kept = still;
    }
    return [...this.#gone];
  }

  /** Gives the top runs that stay. */
  async #prune(tops: string[]): Promise<string[]> {
    if (tops.length === 0) return [];
    const began = performance.now();
    const going = this.transaction
      ? await this.transaction((sql) => this.#delete(sql.all, tops))
      : choose(await readForest(this.all, tops, ""), tops, this.filter, this.#gone);
    for (const id of going) this.#gone.add(id);
    // The pause lets this process's runs go on, and other processes have the database's lock.
    if (tops.length === BATCH) await delay((performance.now() - began) / 2);
    return tops.filter((id) => !going.has(id));
  }

  async #delete(all: Sql["all"], tops: string[]): Promise<Set<string>> {
    const forest = await readForest(all, tops, this.dialect.lockRows);
    const going = choose(forest, tops, this.filter, this.#gone);
    await remove(all, forest, going);
    return going;
  }
}

/** Call it in a transaction. Gives the ids of the runs that were deleted. */
export async function deleteTree(
  all: Sql["all"],
  dialect: Dialect,
  id: string,
  pins?: Pins,
): Promise<string[] | Obstacle> {
  const forest = await readForest(all, [id], dialect.lockRows);
  const going = choose(forest, [id], { before: Number.POSITIVE_INFINITY, statuses: RUN_STATUSES, pins });
  const top = forest.members.get(id);
  if (!top) return { reason: "unknown", runId: id };
  if (top.parentId !== null) return { reason: "child", runId: top.rootId };
  if (!going.has(id)) return obstacleIn(forest, id, pins);
  await all(dialect.overwriteDeleted);
  await remove(all, forest, going);
  return [...going];
}

function obstacleIn({ members, parents, quoters }: Forest, id: string, pins: Pins | undefined): Obstacle {
  const tree = [...members.values()].filter(({ rootId }) => rootId === id);
  const pinned = tree.find((member) => isPinned(member, pins));
  if (pinned) return { reason: "pinned", runId: pinned.id };
  const unfinished = tree.find(({ status }) => !isFinished(status));
  if (unfinished) return { reason: "unfinished", runId: unfinished.id, status: unfinished.status };
  const quoter = tree.flatMap((member) => quoters.get(member.id) ?? []).find((one) => !isFree(one, pins));
  if (quoter) return { reason: "quoted", runId: quoter.id, status: quoter.status };
  return { reason: "used", runId: parents.get(id)?.[0] ?? id };
}

function isPinned({ id, pinned }: Pick<Member, "id" | "pinned">, pins: Pins | undefined): boolean {
  return pinned ? !pins?.lifted.has(id) : pins?.added.has(id) === true;
}

function isFree(member: Member, pins: Pins | undefined): boolean {
  return isFinished(member.status) && !isPinned(member, pins);
}

/** A run goes when its whole tree and their quoters may, and every run that has asked for it goes too. */
function choose(
  { members, parents, quoters }: Forest,
  tops: string[],
  { before, statuses, pins }: PruneFilter,
  gone = new Set<string>(),
): Set<string> {
  const isTop = new Set(tops);
  const mayGo = (member: Member): boolean =>
    [member, ...(quoters.get(member.id) ?? [])].every((one) => isFree(one, pins)) &&
    member.updatedAt <= before &&
    (member.parentId !== null || statuses.includes(member.status));
  const all = [...members.values()];
  const staying = new Set(all.filter((member) => !mayGo(member)).map(({ rootId }) => rootId));
  const going = new Set(
    all
      .filter(({ id, parentId, rootId }) => !staying.has(rootId) && (parentId !== null || isTop.has(id)))
      .map(({ id }) => id),
  );
  for (let size = -1; size !== going.size; ) {
    size = going.size;
    for (const id of going)
      if (parents.get(id)?.some((parent) => !going.has(parent) && !gone.has(parent))) going.delete(id);
  }
  for (const id of [...going]) for (const quoter of quoters.get(id) ?? []) going.add(quoter.id);
  return going;
}

async function remove(all: Sql["all"], forest: Forest, going: Set<string>): Promise<void> {
  for (const member of forest.members.values())
    if (!going.has(member.id) && going.has(member.parentId ?? "")) await handOver(all, forest, member, going);
  const ids = [...going];
  const starts = ids.flatMap((id) => forest.members.get(id)?.createdAt ?? []);
  await emptyBlocks(all, starts);
  const uses = await among<{ hash: string }>(
    all,
    "DELETE FROM stepwell_chunk_uses WHERE run_id",
    ids,
    "RETURNING hash",
  );
  for (const [table, column] of Object.entries(RUN_COLUMN_OF))
    await among(all, `DELETE FROM stepwell_${table} WHERE ${column}`, ids);
  const unused = "AND NOT EXISTS (SELECT 1 FROM stepwell_chunk_uses used WHERE used.hash = stepwell_chunks.hash)";
  await among(all, "DELETE FROM stepwell_chunks WHERE hash", [...new Set(uses.map(({ hash }) => hash))], unused);
}

async function readForest(all: Sql["all"], tops: string[], lock: string): Promise<Forest> {
  const forest: Forest = { members: new Map(), parents: new Map(), quoters: new Map() };
  const links = "SELECT child_id AS child, parent_id AS parent FROM stepwell_links WHERE";
  type Link = { child: string; parent: string };
  for (let ids = tops; ids.length > 0; ) {
    for (const member of await among<Member>(all, MEMBERS, ids, lock)) forest.members.set(member.id, member);
    for (const { child, parent } of await among<Link>(all, `${links} child_id`, ids))
      if (!forest.parents.get(child)?.push(parent)) forest.parents.set(child, [parent]);
    const children = (await among<Link>(all, `${links} parent_id`, ids)).map(({ child }) => child);
    ids = [...new Set(children)].filter((id) => !forest.members.has(id));
  }
  const quotes = await quotesOf(all, [...forest.members.keys()]);
  const quoterIds = [...new Set(quotes.map(({ quoterId }) => quoterId))];
  for (const member of await among<Member>(all, MEMBERS, quoterIds, lock)) forest.members.set(member.id, member);
  for (const { runId, quoterId } of quotes) {
    const quoter = forest.members.get(quoterId);
    if (quoter && !forest.quoters.get(runId)?.push(quoter)) forest.quoters.set(runId, [quoter]);
  }
  return forest;
}

/** A shared child outlives the run that started it. It joins the tree of another that has asked for it. */
async function handOver(all: Sql["all"], { members, parents }: Forest, child: Member, going: Set<string>) {
  const heirId = parents.get(child.id)?.find((id) => !going.has(id));
  const [heir] = await among<Member>(all, MEMBERS, heirId === undefined ? [] : [heirId]);
  if (!heir) return;
  await all("UPDATE stepwell_runs SET parent_id = ? WHERE id = ?", [heir.id, child.id]);
  const tree = new Set([child.id]);
  for (let size = 0; size !== tree.size; ) {
    size = tree.size;
    for (const { id, parentId } of members.values()) if (tree.has(parentId ?? "")) tree.add(id);
  }
  const oldQueue = members.get(child.parentId ?? "")?.queue ?? "";
  const update = `UPDATE stepwell_runs SET root_id = ?, depth = depth + ?, queue = CASE WHEN queue = ? THEN ? ELSE queue END
    WHERE id = ?`;
  for (const id of tree) await all(update, [heir.rootId, heir.depth + 1 - child.depth, oldQueue, heir.queue, id]);
}
