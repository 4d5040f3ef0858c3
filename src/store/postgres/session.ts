/**
 * The server's settings that the store needs, and how long each may last.
 *
 * A pooler in transaction mode lends the same session to other programs between our transactions. So behind a
 * pooler nothing may outlive a transaction: no setting, no prepared statement and no LISTEN.
 */
import type pg from "pg";
import type { PoolMode } from "./url.js";

const SETTINGS = Object.entries({
  // Every frequent statement has an index that suits any parameters, and the planner's figures lag behind a burst of runs.
  enable_seqscan: "off",
  jit: "off",
  plan_cache_mode: "force_generic_plan",
  // A frozen process must not hold its row locks for ever.
  idle_in_transaction_session_timeout: "5000",
});

/** Begins a transaction on a session that is only borrowed. */
export const BEGIN_BORROWED = ["BEGIN", ...SETTINGS.map(([name, value]) => `SET LOCAL ${name} = ${value}`)].join("; ");

/**
 * True if the new connection has its session to itself, which then has the settings.
 *
 * A server tells each client its process id, for cancelling, and a pooler makes one up. Nothing that a client can
 * see proves a pooler's mode, so one is taken to be in transaction mode unless `poolMode` says otherwise.
 */
export async function claimSession(client: pg.ClientBase, poolMode: PoolMode | undefined): Promise<boolean> {
  if (poolMode === "transaction") return false;
  const toldId = "processID" in client ? Number(client.processID) : 0;
  const settings = SETTINGS.map(([name, value]) => `set_config('${name}', '${value}', false)`).join(", ");
  const { rows } = await client.query(`SELECT ${settings} ${poolMode ? "" : `WHERE pg_backend_pid() = ${toldId}`}`);
  return rows.length > 0;
}
