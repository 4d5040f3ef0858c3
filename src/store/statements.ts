/**
 * Turns a batch of writes into statements.
 *
 * The journal's key is the fence. A write names the entry that it follows, so one that has missed an
 * entry, such as the note that its lease ended, breaks the key and lands nowhere.
 */

import type { Chunk } from "../values/chunks.js";
import type { Bulk, Param } from "./driver.js";
import {
  type AssigneeRow,
  isFinished,
  LONGEST_ENDED_LIST,
  type NewReview,
  type ReviewStatus,
  RUN_FIELDS,
  type RunRow,
  type StoredLabels,
  UNFINISHED,
} from "./rows.js";

export interface Write {
  runId: string;
  /** The number of the journal's last entry, as the writer knows it. */
  after: number;
  entries: string[];
  create?: RunRow;
  labels?: (StoredLabels & Pick<RunRow, "createdAt">) | undefined;
  chunks?: Chunk[];
  opened?: NewReview[];
  /** Open reviews whose terms are now others. Without `question`, only the assignees are written. */
  amended?: { id: string; question?: string; assignees: AssigneeRow[] }[];
  closed?: { id: string; status: ReviewStatus }[];
  spent?: { tokens: number; cost: number };
  documents?: NewDocument[];
  /** Gives up the lease. */
  release?: Release;
}

export interface NewDocument {
  collection: string;
  id: string;
  data: string;
}

export interface Release {
  status: "queued" | "waiting" | "completed" | "failed" | "cancelled";
  wakeAt: number | null;
  awaitsSignal?: number;
  result: string | null;
  at: number;
}

/** The other columns of a new run have their defaults. */
const CREATED = (Object.keys(RUN_FIELDS) as (keyof RunRow)[]).filter(
  (field) => !["result", "tokens", "cost", "awaitsSignal", "priority", "lane"].includes(field),
);

/** In the order of execution. Every writer locks runs before the journal, which keeps deadlocks rare. */
const SQL = {
  create: `INSERT INTO stepwell_runs (${CREATED.map((field) => RUN_FIELDS[field]).join(", ")}) VALUES ?`,
  place: `UPDATE stepwell_runs SET priority = CAST(v.column2 AS INTEGER), lane = v.column3,
    starts_at = CAST(v.column4 AS BIGINT) FROM (VALUES ?) AS v WHERE id = v.column1`,
  link: "INSERT INTO stepwell_links (child_id, parent_id) VALUES ?",
  tag: "INSERT INTO stepwell_tags (name, value, created_at, run_id, words) VALUES ?",
  spend: `UPDATE stepwell_runs SET tokens = tokens + CAST(v.column2 AS BIGINT),
    cost = cost + CAST(v.column3 AS DOUBLE PRECISION) FROM (VALUES ?) AS v WHERE id = v.column1`,
  // News that came while the run was held keeps it in the queue.
  suspend: `UPDATE stepwell_runs SET worker = NULL, updated_at = CAST(v.column4 AS BIGINT),
    awaits_signal = CAST(v.column5 AS INTEGER), ended_children = CASE WHEN wake_at IS NOT NULL THEN ended_children END,
    status = CASE WHEN wake_at IS NULL THEN v.column2 ELSE 'queued' END,
    wake_at = COALESCE(wake_at, CAST(v.column3 AS BIGINT)) FROM (VALUES ?) AS v WHERE id = v.column1`,
  finish: `UPDATE stepwell_runs SET worker = NULL, wake_at = NULL, status = v.column2, result = v.column3,
    updated_at = CAST(v.column4 AS BIGINT) FROM (VALUES ?) AS v WHERE id = v.column1`,
  tellParents: `WITH told AS (SELECT parent_id AS parent, string_agg(child_id || '\n', '') AS ids FROM stepwell_links
      WHERE child_id IN (VALUES ?) GROUP BY parent_id)
    UPDATE stepwell_runs SET wake_at = updated_at,
    status = CASE WHEN status = 'waiting' THEN 'queued' ELSE status END,
    ended_children = CASE WHEN length(ended_children) > ${LONGEST_ENDED_LIST} THEN ended_children
      ELSE COALESCE(ended_children, '') || (SELECT ids FROM told WHERE parent = id) END
    WHERE id IN (SELECT parent FROM told) AND status IN ${UNFINISHED}`,
  append: "INSERT INTO stepwell_journal (run_id, seq, data) VALUES ?",
  chunk: "INSERT INTO stepwell_chunks (hash, data) VALUES ? ON CONFLICT DO NOTHING",
  useChunk: "INSERT INTO stepwell_chunk_uses (run_id, hash) VALUES ? ON CONFLICT DO NOTHING",
  open: `INSERT INTO stepwell_reviews (id, run_id, workflow, kind, status, question, created_at, words, difference)
    VALUES ?`,
  amend: "UPDATE stepwell_reviews SET question = v.column2 FROM (VALUES ?) AS v WHERE id = v.column1",
  document: "INSERT INTO stepwell_documents (collection, id, revision, run_id, data) VALUES ?",
  close: `UPDATE stepwell_reviews SET status = v.column2 FROM (VALUES ?) AS v
    WHERE id = v.column1 AND (status = 'open' OR v.column2 = 'superseded')`,
  unassign: "DELETE FROM stepwell_assignees WHERE review_id IN (VALUES ?)",
  assign: `INSERT INTO stepwell_assignees (name, from_at, created_at, review_id)
    SELECT v.column2, CAST(v.column3 AS BIGINT), created_at, id FROM (VALUES ?) AS v, stepwell_reviews
    WHERE id = v.column1 AND status = 'open' ON CONFLICT DO NOTHING`,
};

type Name = keyof typeof SQL;
type Add = (name: Name, row: Param[]) => void;
const ORDER = Object.keys(SQL) as Name[];

export function statementsFor(writes: readonly Write[]): Bulk[] {
  const rows: Partial<Record<Name, Param[][]>> = {};
  const add = (name: Name, row: Param[]): void => {
    rows[name] ??= [];
    rows[name].push(row);
  };
  for (const write of writes) addWrite(write, add);
  const statements: Bulk[] = [];
  for (const name of ORDER) if (rows[name]) statements.push({ sql: SQL[name], rows: rows[name] });
  return statements;
}

/** Whether another process may have something to do or to show because of this write. */
export function isNews(write: Write): boolean {
  return write.release !== undefined || write.opened !== undefined || write.create?.worker === null;
}

function addWrite(write: Write, add: Add): void {
  const { runId, create: run, labels, release, spent } = write;
  if (run) {
    add(
      "create",
      CREATED.map((field) => run[field]),
    );
    const startsAt = run.status === "waiting" ? run.wakeAt : null;
    if (run.priority !== 0 || run.lane !== "" || startsAt !== null)
      add("place", [runId, run.priority, run.lane, startsAt]);
    if (run.parentId !== null) add("link", [run.id, run.parentId]);
  }
  if (labels) {
    add("tag", ["", "", labels.createdAt, runId, labels.words]);
    for (const [name, value] of Object.entries(labels.tags)) add("tag", [name, value, labels.createdAt, runId, null]);
  }
  if (spent) add("spend", [runId, Math.round(spent.tokens), spent.cost]);
  if (release && isFinished(release.status)) {
    add("finish", [runId, release.status, release.result, release.at]);
    add("tellParents", [runId]);
  } else if (release) {
    add("suspend", [runId, release.status, release.wakeAt, release.at, release.awaitsSignal ?? 0]);
  }
  let seq = write.after;
  for (const data of write.entries) add("append", [runId, ++seq, data]);
  if (write.chunks || write.opened || write.documents || write.amended || write.closed) addBesideEntries(write, add);
}

function addBesideEntries(write: Write, add: Add): void {
  const { runId } = write;
  for (const [hash, data] of write.chunks ?? []) {
    add("chunk", [hash, data]);
    add("useChunk", [runId, hash]);
  }
  for (const { id, workflow, kind, status, question, createdAt, words, difference } of write.opened ?? [])
    add("open", [id, runId, workflow, kind, status, question, createdAt, words, difference]);
  for (const { collection, id, data } of write.documents ?? []) add("document", [collection, id, 1, runId, data]);
  for (const { id, question } of write.amended ?? []) if (question !== undefined) add("amend", [id, question]);
  for (const { id, status } of write.closed ?? []) add("close", [id, status]);
  for (const { id } of [...(write.amended ?? []), ...(write.closed ?? [])]) add("unassign", [id]);
  // A review that is opened and amended in one write has the assignees of the last.
  const assigned = new Map(
    [...(write.opened ?? []), ...(write.amended ?? [])].map(({ id, assignees }) => [id, assignees]),
  );
  for (const { reviewId, name, from } of [...assigned.values()].flat()) add("assign", [reviewId, name, from]);
}
