/** The tables, and the migrations that bring an older database up to them. */
import { codeOf, StepwellError } from "../errors.js";
import { randomId } from "../values/ids.js";
import { foldName } from "../values/review-terms.js";
import { among, type Dialect, type Driver, type Sql } from "./driver.js";
import { quoteOf } from "./quotes.js";
import { RARE_STATUS } from "./rows.js";
import { statementsFor } from "./statements.js";

/** Migration N turns version N into version N + 1. A released one is never changed. */
const MIGRATIONS: ((dialect: Dialect) => string)[] = [
  ({ key, clustered }) => `
    CREATE TABLE stepwell_schema (version INTEGER NOT NULL);
    INSERT INTO stepwell_schema VALUES (0);

    CREATE TABLE stepwell_runs (
      id ${key} PRIMARY KEY,
      workflow ${key} NOT NULL,
      queue ${key} NOT NULL,
      parent_id ${key},
      root_id ${key} NOT NULL,
      depth INTEGER NOT NULL,
      input_hash TEXT NOT NULL,
      context TEXT NOT NULL,
      status ${key} NOT NULL,
      session ${key},
      turn INTEGER,
      worker ${key},
      wake_at BIGINT,
      result TEXT,
      tokens BIGINT NOT NULL DEFAULT 0,
      cost DOUBLE PRECISION NOT NULL DEFAULT 0,
      created_at BIGINT NOT NULL,
      updated_at BIGINT NOT NULL
    ) ${clustered};
    CREATE INDEX stepwell_runs_due ON stepwell_runs (wake_at) WHERE wake_at IS NOT NULL;
    CREATE INDEX stepwell_runs_held ON stepwell_runs (worker) WHERE worker IS NOT NULL;
    CREATE UNIQUE INDEX stepwell_runs_session ON stepwell_runs (session, turn) WHERE session IS NOT NULL;
    CREATE INDEX stepwell_runs_age ON stepwell_runs (created_at, id);

    CREATE TABLE stepwell_journal (
      run_id ${key} NOT NULL REFERENCES stepwell_runs (id),
      seq INTEGER NOT NULL,
      data TEXT NOT NULL,
      PRIMARY KEY (run_id, seq)
    ) ${clustered};

    CREATE TABLE stepwell_links (
      child_id ${key} NOT NULL REFERENCES stepwell_runs (id),
      parent_id ${key} NOT NULL REFERENCES stepwell_runs (id),
      PRIMARY KEY (child_id, parent_id)
    ) ${clustered};
    CREATE INDEX stepwell_links_parent ON stepwell_links (parent_id);

    CREATE TABLE stepwell_reviews (
      id ${key} PRIMARY KEY,
      run_id ${key} NOT NULL REFERENCES stepwell_runs (id),
      workflow ${key} NOT NULL,
      kind ${key} NOT NULL,
      status ${key} NOT NULL,
      question TEXT NOT NULL,
      reply TEXT,
      created_at BIGINT NOT NULL
    );
    CREATE INDEX stepwell_reviews_open ON stepwell_reviews (created_at, id) WHERE status = 'open';
    CREATE INDEX stepwell_reviews_run ON stepwell_reviews (run_id);

    CREATE TABLE stepwell_chunks (hash ${key} PRIMARY KEY, data TEXT NOT NULL);
    CREATE TABLE stepwell_chunk_uses (
      run_id ${key} NOT NULL REFERENCES stepwell_runs (id),
      hash ${key} NOT NULL REFERENCES stepwell_chunks (hash),
      PRIMARY KEY (run_id, hash)
    ) ${clustered};
    CREATE INDEX stepwell_chunk_uses_hash ON stepwell_chunk_uses (hash);

    CREATE TABLE stepwell_documents (
      collection ${key} NOT NULL,
      id ${key} NOT NULL,
      version INTEGER NOT NULL,
      run_id ${key},
      data TEXT NOT NULL,
      PRIMARY KEY (collection, id)
    );

    CREATE TABLE stepwell_workers (
      id ${key} PRIMARY KEY,
      host TEXT NOT NULL,
      pid INTEGER NOT NULL,
      expires_at BIGINT NOT NULL
    );`,

  // A process of format 1 looks at the format only when it starts. One that is still running names the two renamed columns
  // whenever it reads, takes or starts a run, or uses a document, and so can do none of these.
  ({ key, clustered, uncompressed }) => `
    ALTER TABLE stepwell_runs RENAME COLUMN input_hash TO input_digest;
    ALTER TABLE stepwell_documents RENAME COLUMN version TO revision;

    ALTER TABLE stepwell_runs ADD COLUMN awaits_signal INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE stepwell_runs ADD COLUMN version DOUBLE PRECISION;
    ALTER TABLE stepwell_runs ADD COLUMN version_of ${key};
    ALTER TABLE stepwell_runs ADD COLUMN priority INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE stepwell_runs ADD COLUMN lane ${key} NOT NULL DEFAULT '';
    ALTER TABLE stepwell_runs ADD COLUMN starts_at BIGINT;
    DROP INDEX stepwell_runs_due;
    CREATE INDEX stepwell_runs_ready ON stepwell_runs (queue, priority, lane, wake_at) WHERE status = 'queued';
    CREATE INDEX stepwell_runs_timed ON stepwell_runs (queue, wake_at) WHERE status = 'waiting' AND wake_at IS NOT NULL;
    CREATE TABLE stepwell_starts (name ${key} NOT NULL, counts_until BIGINT NOT NULL);
    CREATE INDEX stepwell_starts_name ON stepwell_starts (name, counts_until);
    CREATE INDEX stepwell_starts_age ON stepwell_starts (counts_until);

    ALTER TABLE stepwell_runs ADD COLUMN ended_children TEXT;
    CREATE INDEX stepwell_runs_below ON stepwell_runs (root_id, wake_at) WHERE depth > 0 AND wake_at IS NOT NULL;
    CREATE INDEX stepwell_documents_run ON stepwell_documents (run_id) WHERE run_id IS NOT NULL;

    CREATE TABLE stepwell_worker_versions (
      worker ${key} NOT NULL REFERENCES stepwell_workers (id) ON DELETE CASCADE,
      workflow ${key} NOT NULL,
      version DOUBLE PRECISION NOT NULL,
      takes_all INTEGER NOT NULL,
      PRIMARY KEY (workflow, worker)
    );

    ALTER TABLE stepwell_reviews ADD COLUMN words TEXT;
    ALTER TABLE stepwell_reviews ADD COLUMN difference ${key};
    CREATE INDEX stepwell_reviews_alike ON stepwell_reviews (difference, created_at, id)
      WHERE status = 'open' AND difference IS NOT NULL;
    CREATE TABLE stepwell_assignees (
      name ${key} NOT NULL,
      from_at BIGINT NOT NULL,
      created_at BIGINT NOT NULL,
      review_id ${key} NOT NULL REFERENCES stepwell_reviews (id) ON DELETE CASCADE,
      PRIMARY KEY (name, from_at, created_at, review_id)
    ) ${clustered};
    CREATE INDEX stepwell_assignees_review ON stepwell_assignees (review_id);

    ALTER TABLE stepwell_runs ADD COLUMN title TEXT;
    ALTER TABLE stepwell_runs ADD COLUMN batch ${key};
    CREATE INDEX stepwell_runs_batch ON stepwell_runs (batch, created_at, id) WHERE batch IS NOT NULL;
    CREATE INDEX stepwell_runs_status ON stepwell_runs (status, created_at, id, updated_at) WHERE ${RARE_STATUS};
    CREATE INDEX stepwell_runs_workflow ON stepwell_runs (workflow, created_at, id);
    CREATE TABLE stepwell_tags (
      name ${key} NOT NULL,
      value ${key} NOT NULL,
      created_at BIGINT NOT NULL,
      run_id ${key} NOT NULL REFERENCES stepwell_runs (id) ON DELETE CASCADE,
      words ${key},
      PRIMARY KEY (name, value, created_at, run_id)
    ) ${clustered};
    CREATE INDEX stepwell_tags_run ON stepwell_tags (run_id);
    CREATE TABLE stepwell_search_blocks (
      until BIGINT NOT NULL PRIMARY KEY,
      since BIGINT NOT NULL,
      runs INTEGER NOT NULL,
      endings BIGINT NOT NULL,
      words ${key} NOT NULL
    );
    ${uncompressed("stepwell_search_blocks", "words")};

    CREATE TABLE stepwell_tallies (
      run_id ${key} PRIMARY KEY REFERENCES stepwell_runs (id) ON DELETE CASCADE,
      stamp TEXT NOT NULL,
      judged INTEGER NOT NULL DEFAULT 0,
      corrected INTEGER NOT NULL DEFAULT 0
    ) ${clustered};
    INSERT INTO stepwell_tallies (run_id, stamp)
      SELECT DISTINCT run_id, '' FROM stepwell_journal WHERE data LIKE '{"type":"step_edited"%';

    CREATE TABLE stepwell_identity (id TEXT NOT NULL, generation BIGINT NOT NULL, manifest TEXT);`,
];

export const SCHEMA_VERSION = MIGRATIONS.length;

/** PostgreSQL's code for it. */
const DEADLOCK = "40P01";

/** Safe when several processes start together. A database from a newer version is refused, untouched. */
export async function migrate(driver: Driver): Promise<void> {
  const found = await versionOf(driver, driver);
  await driver.prepare();
  if (found === SCHEMA_VERSION) return;
  for (;;) {
    try {
      return await applyMigrations(driver);
    } catch (error) {
      // A process of the older release may lock the tables in another order, and the server then ends one of the two.
      if (!(error instanceof StepwellError) || codeOf(error.cause) !== DEADLOCK) throw error;
    }
  }
}

function applyMigrations(driver: Driver): Promise<void> {
  return driver.transaction(async (sql) => {
    await sql.all(driver.dialect.lockSchema);
    const from = await versionOf(driver, sql);
    for (const migration of MIGRATIONS.slice(from)) await sql.script(migration(driver.dialect));
    if (from === 1) await indexReviewers(sql);
    if (from === 1) await indexDeliveries(sql);
    if (from > 0 && from < SCHEMA_VERSION) await requeueHeldRuns(sql);
    // Every copy of a database of format 1 gets the same id, so that `sqlite/mark.ts` knows one from before the upgrade.
    if (from < 2) await sql.all("INSERT INTO stepwell_identity VALUES (?, 0, NULL)", [from ? "format 1" : randomId()]);
    await sql.all("UPDATE stepwell_schema SET version = ?", [SCHEMA_VERSION]);
  });
}

/** As when a lease ends: the entry is the fence that an older worker's next write does not follow. */
async function requeueHeldRuns(sql: Sql): Promise<void> {
  const at = Date.now();
  await sql.all(
    `INSERT INTO stepwell_journal (run_id, seq, data)
     SELECT id, (SELECT MAX(seq) + 1 FROM stepwell_journal WHERE run_id = id), ? FROM stepwell_runs WHERE worker IS NOT NULL`,
    [JSON.stringify({ type: "workflow_interrupted", at, lost: true })],
  );
  const requeue = "UPDATE stepwell_runs SET status = 'queued', worker = NULL, wake_at = ? WHERE worker IS NOT NULL";
  await sql.all(requeue, [at]);
}

/** In stored format 1, only a stage's gate has an assignee: the `reviewer` in what it shows. */
async function indexReviewers(sql: Sql): Promise<void> {
  const gates = await sql.all<{ id: string; question: string }>(
    `SELECT id, question FROM stepwell_reviews WHERE status = 'open' AND kind = 'gate' AND question LIKE '%"reviewer":%'`,
  );
  const amended = gates.flatMap(({ id, question }) => {
    const { step, input } = JSON.parse(question);
    const isAssigned = step === `gate:${input.stage}` && typeof input.reviewer === "string";
    return isAssigned ? [{ id, assignees: [{ reviewId: id, name: foldName(input.reviewer), from: 0 }] }] : [];
  });
  for (const statement of statementsFor([{ runId: "", after: 0, entries: [], amended }])) await sql.bulk(statement);
}

/** In stored format 1, only its input says which run a webhook's delivery quotes. */
async function indexDeliveries(sql: Sql): Promise<void> {
  const starts = await sql.all<{ id: string; data: string }>(
    `SELECT id, data FROM stepwell_runs JOIN stepwell_journal ON run_id = id AND seq = 1 WHERE workflow = 'stepwell.webhook'`,
  );
  const quotes = starts.map(({ id, data }) => ({ quoterId: id, runId: JSON.parse(data).input.notice.runId as string }));
  const quoted = quotes.map(({ runId }) => runId);
  const found = await among<{ id: string }>(sql.all, "SELECT id FROM stepwell_runs WHERE id", quoted);
  const present = new Set(found.map(({ id }) => id));
  const writes = quotes
    .filter(({ runId }) => present.has(runId))
    .map(({ runId, quoterId }) => ({ runId, after: 0, entries: [], documents: [quoteOf(runId, quoterId)] }));
  for (const statement of statementsFor(writes)) await sql.bulk(statement);
}

async function versionOf(driver: Driver, sql: Pick<Sql, "all">): Promise<number> {
  if ((await sql.all(driver.dialect.findTable, ["stepwell_schema"])).length === 0) return 0;
  const version = (await sql.all<{ version: number }>("SELECT version FROM stepwell_schema"))[0]?.version ?? 0;
  if (version > SCHEMA_VERSION) {
    throw new StepwellError(
      "newer_database",
      `${driver.label} was written by a newer Stepwell (format ${version}; this one reads up to ${SCHEMA_VERSION}). ` +
        "Upgrade Stepwell. The database was not changed.",
    );
  }
  return version;
}
