/**
 * Which of Stepwell's own runs hold text of other runs, as a webhook's delivery holds an output. Such a run is a quoter,
 * and is deleted with any run that it quotes. It must be a top run without children.
 */

import { among, type Sql } from "./driver.js";
import type { NewDocument } from "./statements.js";

const QUOTES = "quotes";

/** The document that belongs to the quoted run. */
export function quoteOf(runId: string, quoterId: string): NewDocument {
  return { collection: QUOTES, id: `${quoterId} ${runId}`, data: JSON.stringify(quoterId) };
}

/** A quoter that is named here may have been deleted since. */
export async function quotesOf(all: Sql["all"], runIds: string[]): Promise<{ runId: string; quoterId: string }[]> {
  // With `|| ''`, the index of runs serves, and not that of the whole collection.
  const sql = `SELECT run_id AS "runId", data FROM stepwell_documents WHERE collection || '' = '${QUOTES}' AND run_id`;
  const rows = await among<{ runId: string; data: string }>(all, sql, runIds);
  return rows.map(({ runId, data }) => ({ runId, quoterId: JSON.parse(data) }));
}
