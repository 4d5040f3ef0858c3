/** A transaction by someone who holds no lease: a person who answers, edits or cancels. */
import { Documents, type DocumentUpdate } from "./documents.js";
import type { Dialect, Sql } from "./driver.js";
import {
  type AssigneeRow,
  REVIEW_COLUMNS,
  type ReviewRow,
  RUN_COLUMNS,
  type RunRow,
  type StoredLabels,
  UNFINISHED,
  WITH_FAMILY,
} from "./rows.js";
import { emptyBlocks } from "./search-blocks.js";
import { type NewDocument, statementsFor, type Write } from "./statements.js";
import { NOTE_EDIT } from "./tallies.js";

type Effects = Omit<Write, "runId" | "after" | "entries">;

export class RunTransaction {
  /** The runs that it may have changed. */
  readonly locked = new Set<string>();
  readonly #sql: Sql;
  readonly #dialect: Dialect;

  constructor(sql: Sql, dialect: Dialect) {
    this.#sql = sql;
    this.#dialect = dialect;
  }

  /** Reads a run, and keeps its status from changing until the amendment ends. Lock a run before writing to it. */
  async lock(id: string): Promise<RunRow | undefined> {
    this.locked.add(id);
    const sql = `SELECT ${RUN_COLUMNS} FROM stepwell_runs WHERE id = ? ${this.#dialect.lockRows}`;
    return (await this.#sql.all<RunRow>(sql, [id]))[0];
  }

  /** Appends after whatever is last, and gives the entry's number. The run's worker finds it at its next write. */
  async append(runId: string, entry: string, effects: Effects = {}): Promise<number> {
    const [row] = await this.#sql.all<{ seq: number }>(
      `INSERT INTO stepwell_journal (run_id, seq, data)
       SELECT ?, MAX(seq) + 1, ? FROM stepwell_journal WHERE run_id = ? RETURNING seq`,
      [runId, entry, runId],
    );
    await this.#apply(runId, effects);
    return row?.seq ?? 0;
  }

  /** Whether the run has an entry that begins with this text. */
  async hasEntry(runId: string, start: string): Promise<boolean> {
    const sql = "SELECT 1 FROM stepwell_journal WHERE run_id = ? AND substr(data, 1, ?) = ? LIMIT 1";
    return (await this.#sql.all(sql, [runId, start.length, start])).length > 0;
  }

  /** The entries after `seq`. */
  async entriesAfter(runId: string, seq: number): Promise<string[]> {
    const sql = "SELECT data FROM stepwell_journal WHERE run_id = ? AND seq > ? ORDER BY seq";
    return (await this.#sql.all<{ data: string }>(sql, [runId, seq])).map((row) => row.data);
  }

  /**
   * Queues a run unless a worker holds it, or its start lies ahead. One that was ready keeps its place in the queue, and
   * one that had finished goes to the end of its session.
   */
  async wake(id: string, at: number): Promise<void> {
    await this.#sql.all(
      `UPDATE stepwell_runs SET status = CASE WHEN starts_at > ? THEN 'waiting' ELSE 'queued' END,
         wake_at = CASE WHEN starts_at > ? THEN starts_at WHEN wake_at < ? THEN wake_at ELSE ? END,
         updated_at = ?, result = NULL,
         turn = CASE WHEN session IS NULL OR status IN ${UNFINISHED} THEN turn
           ELSE (SELECT MAX(other.turn) + 1 FROM stepwell_runs other WHERE other.session = stepwell_runs.session) END
       WHERE id = ? AND worker IS NULL`,
      [at, at, at, at, at, id],
    );
  }

  /** Makes every unfinished run below this one look again at what it waits for, unless its start lies ahead. */
  async wakeDescendants(id: string, at: number): Promise<void> {
    await this.#sql.all(
      `${WITH_FAMILY} UPDATE stepwell_runs
       SET wake_at = CASE WHEN wake_at < ? THEN wake_at ELSE ? END,
         status = CASE WHEN status = 'waiting' THEN 'queued' ELSE status END
       WHERE id IN (SELECT id FROM family) AND id <> ? AND status IN ${UNFINISHED}
         AND (starts_at IS NULL OR starts_at <= ?)`,
      [id, at, at, id, at],
    );
  }

  /** An edit is a judgement that no review tells of. */
  async noteEdit(id: string): Promise<void> {
    await this.#sql.all(NOTE_EDIT, [id]);
  }

  async setInputHash(id: string, hash: string): Promise<void> {
    await this.#sql.all("UPDATE stepwell_runs SET input_digest = ? WHERE id = ?", [hash, id]);
  }

  async relabel({ id, createdAt }: RunRow, labels: StoredLabels | undefined): Promise<void> {
    await this.#sql.all("UPDATE stepwell_runs SET title = ? WHERE id = ?", [labels?.title ?? null, id]);
    await this.#sql.all("DELETE FROM stepwell_tags WHERE run_id = ?", [id]);
    await emptyBlocks(this.#sql.all, [createdAt]);
    await this.#apply(id, { labels: labels && { ...labels, createdAt } });
  }

  /** In place of any with the same id. It goes when the run is deleted. */
  async putDocument(runId: string, document: NewDocument): Promise<void> {
    const sql = "DELETE FROM stepwell_documents WHERE collection = ? AND id = ?";
    await this.#sql.all(sql, [document.collection, document.id]);
    await this.#apply(runId, { documents: [document] });
  }

  /** False if the document is no longer at that version. */
  async updateDocument({ collection, id, data, ifVersion }: DocumentUpdate): Promise<boolean> {
    return (await new Documents(this.#sql.all, this.#sql.all).put(collection, id, data, { ifVersion })) !== undefined;
  }

  /** Writes a new run, in the status that its row has. */
  async create({ entries, ...write }: Omit<Write, "after"> & { create: RunRow }): Promise<void> {
    for (const statement of statementsFor([{ ...write, after: 0, entries }])) await this.#sql.bulk(statement);
  }

  /** Has a run use every long value of another, and gives it a copy of each of its collections that is named `NAME:RUN`. */
  async shareValues(fromId: string, toId: string): Promise<void> {
    await this.#sql.all(
      `INSERT INTO stepwell_chunk_uses (run_id, hash) SELECT ?, hash FROM stepwell_chunk_uses WHERE run_id = ?
       ON CONFLICT DO NOTHING`,
      [toId, fromId],
    );
    const sql = "SELECT collection, id, data FROM stepwell_documents WHERE run_id = ?";
    const documents = (await this.#sql.all<NewDocument>(sql, [fromId]))
      .filter(({ collection }) => collection.endsWith(`:${fromId}`))
      .map((document) => ({ ...document, collection: document.collection.slice(0, -fromId.length) + toId }));
    await this.#apply(toId, { documents });
  }

  async labels({ id, title }: RunRow): Promise<StoredLabels | undefined> {
    if (title === null) return undefined;
    const sql = "SELECT name, value, words FROM stepwell_tags WHERE run_id = ?";
    const rows = await this.#sql.all<{ name: string; value: string; words: string | null }>(sql, [id]);
    const tags = Object.fromEntries(rows.flatMap(({ name, value }) => (name === "" ? [] : [[name, value]])));
    return { title, tags, words: rows.find(({ name }) => name === "")?.words ?? "" };
  }

  /** All of a run's, open or not. */
  reviews(runId: string): Promise<ReviewRow[]> {
    return this.#sql.all(`SELECT ${REVIEW_COLUMNS} FROM stepwell_reviews WHERE run_id = ?`, [runId]);
  }

  async addClosedReviews(reviews: ReviewRow[]): Promise<void> {
    const sql =
      "INSERT INTO stepwell_reviews (id, run_id, workflow, kind, status, question, reply, created_at) VALUES ?";
    const rows = reviews.map((one) => [
      ...[one.id, one.runId, one.workflow, one.kind],
      ...[one.status, one.question, one.reply, one.createdAt],
    ]);
    if (rows.length > 0) await this.#sql.bulk({ sql, rows });
  }

  async link(childId: string, parentId: string): Promise<void> {
    await this.#sql.all("INSERT INTO stepwell_links (child_id, parent_id) VALUES (?, ?) ON CONFLICT DO NOTHING", [
      childId,
      parentId,
    ]);
  }

  async parents(id: string): Promise<string[]> {
    const sql = "SELECT parent_id AS id FROM stepwell_links WHERE child_id = ?";
    return (await this.#sql.all<{ id: string }>(sql, [id])).map((row) => row.id);
  }

  /** The unfinished children of a run that no other unfinished run has asked for. */
  async ownChildren(id: string): Promise<string[]> {
    const rows = await this.#sql.all<{ id: string }>(
      `SELECT child.id FROM stepwell_links link JOIN stepwell_runs child ON child.id = link.child_id
       WHERE link.parent_id = ? AND child.status IN ${UNFINISHED} AND NOT EXISTS (
         SELECT 1 FROM stepwell_links other JOIN stepwell_runs parent ON parent.id = other.parent_id
         WHERE other.child_id = child.id AND parent.id <> link.parent_id AND parent.status IN ${UNFINISHED})`,
      [id],
    );
    return rows.map((row) => row.id);
  }

  async review(id: string): Promise<ReviewRow | undefined> {
    return (await this.#sql.all<ReviewRow>(`SELECT ${REVIEW_COLUMNS} FROM stepwell_reviews WHERE id = ?`, [id]))[0];
  }

  async withdrawReviews(runId: string): Promise<void> {
    const sql = "UPDATE stepwell_reviews SET status = 'withdrawn' WHERE run_id = ? AND status = 'open' RETURNING id";
    const closed = await this.#sql.all<{ id: string }>(sql, [runId]);
    await this.#apply(runId, { amended: closed.map(({ id }) => ({ id, assignees: [] })) });
  }

  /** False if the review is no longer open, or no longer as it was read. */
  async replaceReview(read: ReviewRow, { status, question, reply }: ReviewRow): Promise<boolean> {
    const sql = `UPDATE stepwell_reviews SET status = ?, question = ?, reply = ?
      WHERE id = ? AND status = 'open' AND question = ? RETURNING id`;
    return (await this.#sql.all(sql, [status, question, reply, read.id, read.question])).length > 0;
  }

  setAssignees(reviewId: string, assignees: AssigneeRow[]): Promise<void> {
    return this.#apply("", { amended: [{ id: reviewId, assignees }] });
  }

  async #apply(runId: string, effects: Effects): Promise<void> {
    for (const statement of statementsFor([{ runId, after: 0, entries: [], ...effects }]))
      await this.#sql.bulk(statement);
  }
}
