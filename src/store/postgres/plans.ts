/**
 * Keeps the plans of prepared statements suited to the tables. A plan that was made for an empty table reads all of it,
 * and the server makes a new one only after its next analysis, up to a minute later. Planning takes longer than most
 * statements do, so plans are discarded only when a table's size has doubled or halved.
 */
import type pg from "pg";

/** The sizes are read again after this long, and whenever the rows that this process has written have doubled. */
const LOOK_MS = 3000;
const FEWEST_ROWS = 500;

/** Asking for a table's size locks it. The statements behind this one must not wait for upkeep on a table that they do not use. */
const SIZES = {
  name: "stepwell_sizes",
  text: `SELECT string_agg(CAST(floor(ln(pg_relation_size(oid) + 65536) / ln(2)) AS TEXT), ' ' ORDER BY relname) AS sizes
    FROM (SELECT set_config('lock_timeout', '1', true)) AS impatient, pg_class
    WHERE relname LIKE 'stepwell\\_%' AND relkind = 'r' AND pg_table_is_visible(oid)`,
};

export class Plans {
  /** For each connection that has its session to itself, the sizes that its plans were made for. */
  readonly #madeFor = new WeakMap<pg.ClientBase, string | undefined>();
  #sizes: string | undefined;
  #lookedAt = Number.NEGATIVE_INFINITY;
  #rows = 0;
  #rowsAtLook = 0;

  /** For a new connection that has its session to itself. Only such a one keeps plans. */
  add(client: pg.ClientBase): void {
    this.#madeFor.set(client, this.#sizes);
  }

  has(client: pg.ClientBase): boolean {
    return this.#madeFor.has(client);
  }

  wrote(rows: number): void {
    this.#rows += rows;
  }

  /** Comes before each use of such a connection. That use meets any fault too, and reports it. */
  renew(client: pg.ClientBase): void {
    if (this.#madeFor.get(client) !== this.#sizes) {
      this.#madeFor.set(client, this.#sizes);
      client.query("DISCARD PLANS").catch(() => {});
    }
    const hasDoubled = this.#rows > Math.max(2 * this.#rowsAtLook, FEWEST_ROWS);
    if (!hasDoubled && performance.now() - this.#lookedAt < LOOK_MS) return;
    this.#rowsAtLook = this.#rows;
    this.#lookedAt = performance.now();
    client.query<{ sizes: string }>(SIZES).then(
      ({ rows }) => {
        this.#sizes = rows[0]?.sizes;
      },
      () => {},
    );
  }
}
