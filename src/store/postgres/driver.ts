/** The PostgreSQL driver: a pool of connections, each to the server itself or to a pooler such as PgBouncer. */
import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import pg from "pg";
import type { Bulk, Dialect, Driver, Param, Sql } from "../driver.js";
import { expandValues, paramsOf, slices, withoutNul } from "../driver.js";
import { explain } from "./faults.js";
import { Plans } from "./plans.js";
import { BEGIN_BORROWED, claimSession } from "./session.js";
import { type PoolMode, readUrl } from "./url.js";
import { CHANNEL, watchCommits } from "./watch.js";

/** More rows go in several statements, since the server takes longer to parse a very long one than to carry it out. */
const MOST_ROWS = 200;
const MOST_PREPARED = 400;
/** Room for a hundred new runs, which is as many as a worker holds by default. */
const MOST_PREPARED_PARAMS = 2500;
/** How long the connection that was used last stays out of the pool. */
const SPARE_MS = 5;

/** For a transaction that waits for another database between its statements. */
const UNHURRIED = "SET LOCAL idle_in_transaction_session_timeout = 0";

const dialect: Dialect = {
  now: "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)",
  key: 'TEXT COLLATE "C"',
  clustered: "",
  uncompressed: (table, column) => `ALTER TABLE ${table} ALTER COLUMN ${column} SET STORAGE EXTERNAL`,
  lockRows: "FOR NO KEY UPDATE",
  lockFreeRows: "FOR NO KEY UPDATE SKIP LOCKED",
  lockSchema: "SELECT pg_advisory_xact_lock(hashtext('stepwell_schema'))",
  lockLimits: "SELECT pg_advisory_xact_lock(hashtext('stepwell_limits'), hashtext(current_schema()))",
  lockTables: (names) => `${UNHURRIED}; LOCK TABLE ${names.join(", ")} IN EXCLUSIVE MODE`,
  findTable: "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = ?",
  contains: (column, text) => [`strpos(${column}, ?) > 0`, text],
  containsAnyCase: (column, text) => [`strpos(lower(${column} COLLATE "C"), ?) > 0`, text],
  overwriteDeleted: "SELECT 1",
};

const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.NUMERIC, Number);

interface Query {
  text: string;
  name?: string;
  values?: Param[];
}

/** One use of a connection from the pool. */
class Connection {
  /** A commit has been sent, so a lost connection leaves it unknown whether the write landed. */
  isCommitting = false;

  constructor(
    readonly client: pg.PoolClient,
    /** False behind a pooler, where nothing outlives a transaction. */
    readonly ownsSession: boolean,
  ) {}

  /** The library copies a query that is given as an object, which takes as long as sending it. */
  send({ text, name, values }: Query): Promise<pg.QueryResult> {
    return new Promise((resolve, reject) => {
      const query = new pg.Query(text, values, (error, result) => (error ? reject(error) : resolve(result)));
      this.client.query(this.ownsSession ? Object.assign(query, { name }) : query);
    });
  }

  /** In one packet. Throws the first failure only when all are answered, since a pooler may take the session back after a commit. */
  async sendAll(queries: Query[]): Promise<pg.QueryResult[]> {
    const { stream } = this.client.connection;
    stream.cork();
    const replies = queries.map((query) => this.send(query));
    stream.uncork();
    await Promise.allSettled(replies);
    return Promise.all(replies);
  }

  /** A statement that is its own transaction, in one round trip. */
  async alone<Row>(query: Query): Promise<Row[]> {
    // On a borrowed session a plain read is planned afresh for its own parameters, and does well without the settings.
    if (this.ownsSession || query.text.startsWith("SELECT")) return (await this.send(query)).rows;
    const [, result] = await this.sendAll([{ text: BEGIN_BORROWED }, query, { text: "COMMIT" }]);
    return result?.rows ?? [];
  }
}

export class PostgresDriver implements Driver {
  readonly dialect = dialect;
  readonly writers = 2;
  readonly label: string;
  readonly address: string;
  readonly #settings: pg.ClientConfig;
  readonly #poolMode: PoolMode | undefined;
  readonly #pool: pg.Pool;
  /** Lets it pass over its own announcements. */
  readonly #sender = randomUUID();
  readonly #prepared = new Map<string, { name: string; text: string }>();
  readonly #plans = new Plans();
  /** The next step's commit usually follows at once, and a turn through the pool sets and clears two timers. */
  #spare: pg.PoolClient | undefined;
  readonly #spareTimer = setTimeout(() => this.#releaseSpare(), SPARE_MS).unref();
  #hasWorked = false;

  constructor(url: string) {
    const { connectionString, label, poolMode } = readUrl(url);
    this.address = url;
    this.label = label;
    this.#poolMode = poolMode;
    this.#settings = { connectionString, types, keepAlive: true, connectionTimeoutMillis: 10_000 };
    this.#pool = new pg.Pool({
      ...this.#settings,
      max: 8,
      allowExitOnIdle: true,
      pipeline: true,
      onConnect: async (client) => {
        // A lost connection also fails the statement that uses it, which is where it is handled.
        client.on("error", () => {});
        if (await claimSession(client, poolMode)) this.#plans.add(client);
        // A pooler that allows no transactions refuses this one now, and not at the first write.
        else if (!this.#hasWorked) await client.query("BEGIN").then(() => client.query("COMMIT"));
      },
    });
    this.#pool.on("error", () => {});
  }

  async prepare(): Promise<void> {}

  all<Row>(sql: string, params: Param[] = []): Promise<Row[]> {
    return this.#use((connection) => connection.alone(this.#query(sql, params)));
  }

  write(statements: Bulk[], announce: boolean): Promise<void> {
    const queries: Query[] = [];
    for (const statement of statements) queries.push(...this.#queries(statement));
    const [only] = queries;
    return this.#use(async (connection) => {
      if (!only || queries.length > 1 || announce) return this.#transact(connection, announce, async () => {}, queries);
      // One round trip for the usual step.
      connection.isCommitting = true;
      await connection.alone(only);
    });
  }

  transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return this.#use((connection) =>
      this.#transact(connection, true, () =>
        work({
          all: async (sql, params = []) => (await connection.send(this.#query(sql, params))).rows,
          bulk: async (statement) => {
            for (const query of this.#queries(statement)) await connection.send(query);
          },
          script: async (text) => void (await connection.send({ text })),
        }),
      ),
    );
  }

  snapshot<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return this.transaction(async (sql) => {
      await sql.script(`SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; ${UNHURRIED}`);
      return work(sql);
    });
  }

  watch(wake: () => void): () => void {
    const read = this.all.bind(this);
    return watchCommits({ settings: this.#settings, poolMode: this.#poolMode, sender: this.#sender, read }, wake);
  }

  async close(): Promise<void> {
    // The pool would leave those who queue for a connection without an answer.
    while (this.#pool.waitingCount > 0) await delay(SPARE_MS);
    const ended = this.#pool.end();
    this.#releaseSpare();
    await ended;
  }

  /** After a failure, the connection goes back to the pool only if it still answers, and with no transaction open. */
  async #use<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    let connection: Connection | undefined;
    try {
      const spare = this.#spare;
      this.#spare = undefined;
      const client = spare ?? (await this.#pool.connect());
      connection = new Connection(client, this.#plans.has(client));
      if (connection.ownsSession) this.#plans.renew(client);
      const result = await work(connection);
      this.#hasWorked = true;
      this.#giveBack(client);
      return result;
    } catch (error) {
      const { client, isCommitting: committing = false } = connection ?? {};
      await client?.query("ROLLBACK").then(
        () => client.release(),
        () => client.release(true),
      );
      throw explain(error, { label: this.label, committing, hasWorked: this.#hasWorked });
    }
  }

  #giveBack(client: pg.PoolClient): void {
    if (this.#spare || this.#pool.waitingCount > 0 || this.#pool.ending) client.release();
    else {
      this.#spare = client;
      this.#spareTimer.refresh();
    }
  }

  #releaseSpare(): void {
    this.#spare?.release();
    this.#spare = undefined;
  }

  /** `last` are sent together with the commit, which does nothing if one of them fails. */
  async #transact<T>(
    connection: Connection,
    announce: boolean,
    work: () => Promise<T>,
    last: Query[] = [],
  ): Promise<T> {
    await connection.send({ text: connection.ownsSession ? "BEGIN" : BEGIN_BORROWED });
    const result = await work();
    connection.isCommitting = true;
    const commit = { text: announce ? `NOTIFY ${CHANNEL}, '${this.#sender}'; COMMIT` : "COMMIT" };
    await connection.sendAll([...last, commit]);
    return result;
  }

  #queries({ sql, rows }: Bulk): Query[] {
    this.#plans.wrote(rows.length);
    const width = rows[0]?.length ?? 0;
    return Array.from(slices(rows, MOST_ROWS), (part) => {
      const key = part.length === 1 ? sql : `${part.length} ${sql}`;
      return this.#named(key, paramsOf(part), () => expandValues(sql, width, part.length));
    });
  }

  #query(sql: string, params: Param[]): Query {
    return this.#named(sql, withoutNul(params), () => sql);
  }

  /** A statement with a name is parsed once on each connection that owns its session. */
  #named(key: string, values: Param[], textOf: () => string): Query {
    const known = this.#prepared.get(key);
    if (known) return { name: known.name, text: known.text, values };
    const text = numbered(withKeyLookups(textOf()));
    if (values.length > MOST_PREPARED_PARAMS || this.#prepared.size >= MOST_PREPARED) return { text, values };
    const name = `stepwell_${this.#prepared.size}`;
    this.#prepared.set(key, { name, text });
    return { name, text, values };
  }
}

/**
 * SQLite looks up each key of a list or a join. PostgreSQL may hash the whole table instead, where it overrates the
 * number of keys or the cost of a look-up. It cannot hash these forms.
 */
function withKeyLookups(sql: string): string {
  return sql
    .replace(/\bid IN (\(SELECT \w+ FROM \w+\))/g, "id = ANY(ARRAY$1)")
    .replace(/\bid = v\.column1$/, "id = ANY(ARRAY[v.column1])")
    .replace(/CROSS JOIN (\w+) ON (\w+ = [\w.]+)/g, "CROSS JOIN LATERAL (SELECT * FROM $1 WHERE $2 OFFSET 0) AS $1");
}

function numbered(sql: string): string {
  let count = 0;
  return sql.replace(/\?/g, () => `$${++count}`);
}
