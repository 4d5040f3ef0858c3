/**
 * What becomes of a database that knows nothing of what was done and revoked since some moment: because it has gone back in
 * time, or because its runs have gone on in a copy.
 *
 * All of it is written into the rows that it concerns, once: an entry in the journal of each run that may yet do work,
 * and a flag on each timetable, token and node. So no step and no request has to look anywhere else.
 */

import { StepwellError } from "../errors.js";
import type { Documents } from "./documents.js";
import { marks, type Sql } from "./driver.js";

/** The collections of documents that let someone in. */
export const CREDENTIALS = { access: "access-tokens", capability: "capabilities", node: "nodes" } as const;

export interface Credential {
  /** It came back with a restored database, and may have been revoked since. */
  isOff?: true | undefined;
}

/** The collection of documents that say which ticks are accounted for. */
export const SCHEDULES = "schedules";

export interface Outdated {
  /** The ticks since it was written may have been started, in runs that this database does not have. */
  isOutdated?: true | undefined;
}

/** What a person has yet to confirm. */
export interface Unconfirmed {
  /** `backupAt` is unknown for a file that was copied by hand. */
  restored?: { at: number; backupAt?: number | undefined } | undefined;
  /** `to` names the database that got this one's runs. */
  copied?: { at: number; to: string } | undefined;
}

export interface Confirmed extends Unconfirmed {
  /** The names of those that are on again. */
  tokens: string[];
  nodes: string[];
}

/** The type of the journal entry. */
export const RESTORED_ENTRY = "database_restored";

/** Ends the message that refuses a token or a node that is off. */
export const UNTIL_CONFIRMED = 'is off, since the database was restored from a backup, until "stepwell db confirm"';

const NOTES = "database";

interface Row {
  collection: string;
  id: string;
  data: string;
}

/** Gives the number of runs that will ask before a `once` step. */
export async function markAsRestored(sql: Sql, backupAt: number | undefined): Promise<number> {
  const at = Date.now();
  for (const row of await credentialsIn(sql)) await rewrite(sql, row, { ...JSON.parse(row.data), isOff: true });
  await forgetCopy(sql);
  await note(sql, "restored", { at, backupAt });
  return doubtWork(sql, at);
}

/** No worker joins the database from now on, until a person confirms it. Its runs then ask, as after a restore. */
export async function markAsCopied(sql: Sql, to: string): Promise<void> {
  const at = Date.now();
  await note(sql, "copied", { at, to });
  await doubtWork(sql, at);
}

/** Gives the number of unfinished runs. A failed or cancelled run may have been resumed since. */
async function doubtWork(sql: Sql, at: number): Promise<number> {
  const unfinished = "SELECT id FROM stepwell_runs WHERE status <> 'completed'";
  await sql.all(
    `INSERT INTO stepwell_journal (run_id, seq, data)
     SELECT id, (SELECT MAX(seq) + 1 FROM stepwell_journal WHERE run_id = id), ? FROM stepwell_runs
     WHERE status <> 'completed' OR root_id IN (${unfinished})`,
    [JSON.stringify({ type: RESTORED_ENTRY, at })],
  );
  for (const row of await documentsIn(sql, [SCHEDULES]))
    await rewrite(sql, row, { ...JSON.parse(row.data), isOutdated: true });
  await sql.all("DELETE FROM stepwell_workers");
  return (await sql.all<{ runs: number }>(`SELECT COUNT(*) AS runs FROM (${unfinished}) AS one`))[0]?.runs ?? 0;
}

/** Why no worker may join, if the database's runs have gone to a copy. */
export async function refusalOfWorkers(all: Sql["all"]): Promise<StepwellError | undefined> {
  const [row] = await all<Row>("SELECT data FROM stepwell_documents WHERE collection = ? AND id = 'copied'", [NOTES]);
  return row && new StepwellError("conflict", copiedMessage(JSON.parse(row.data)));
}

export function copiedMessage({ at, to }: NonNullable<Unconfirmed["copied"]>): string {
  return (
    `The database was copied to ${to} at ${new Date(at).toISOString()}, so its runs are not worked on here. ` +
    "Point db at the copy. Or, to go back to this file, stop the copy's workers and run: stepwell db confirm"
  );
}

export async function forgetCopy(sql: Sql): Promise<void> {
  await sql.all("DELETE FROM stepwell_documents WHERE collection = ? AND id = 'copied'", [NOTES]);
}

export async function unconfirmedIn(documents: Documents): Promise<Unconfirmed> {
  return Object.fromEntries((await documents.list(NOTES)).map(({ id, data }) => [id, data]));
}

/** Turns workers, tokens and nodes on again. Runs go on asking, since only a person's word on the step itself may repeat it. */
export async function confirm(sql: Sql): Promise<Confirmed> {
  const notes = await sql.all<Row>("DELETE FROM stepwell_documents WHERE collection = ? RETURNING id, data", [NOTES]);
  const confirmed: Confirmed = { tokens: [], nodes: [] };
  for (const row of await credentialsIn(sql)) {
    const { isOff, ...data } = JSON.parse(row.data);
    if (!isOff) continue;
    await rewrite(sql, row, data);
    (row.collection === CREDENTIALS.node ? confirmed.nodes : confirmed.tokens).push(data.name ?? row.id);
  }
  return { ...Object.fromEntries(notes.map(({ id, data }) => [id, JSON.parse(data)])), ...confirmed };
}

function credentialsIn(sql: Sql): Promise<Row[]> {
  return documentsIn(sql, Object.values(CREDENTIALS));
}

function documentsIn(sql: Sql, collections: string[]): Promise<Row[]> {
  const among = `collection IN (${marks(collections.length)})`;
  return sql.all(
    `SELECT collection, id, data FROM stepwell_documents WHERE ${among} ORDER BY collection, id`,
    collections,
  );
}

async function rewrite(sql: Sql, { collection, id }: Row, data: object): Promise<void> {
  const update = "UPDATE stepwell_documents SET data = ?, revision = revision + 1 WHERE collection = ? AND id = ?";
  await sql.all(update, [JSON.stringify(data), collection, id]);
}

async function note<Id extends keyof Unconfirmed>(sql: Sql, id: Id, data: Unconfirmed[Id]): Promise<void> {
  await sql.all(
    `INSERT INTO stepwell_documents (collection, id, revision, data) VALUES (?, ?, 1, ?)
     ON CONFLICT (collection, id) DO UPDATE SET data = excluded.data, revision = stepwell_documents.revision + 1`,
    [NOTES, id, JSON.stringify(data)],
  );
}
