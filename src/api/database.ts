/** What is done to the database as a whole, as JSON. */
import type { Backup, Restored } from "../project/backup/operations.js";
import type { Confirmed } from "../store/restores.js";
import { wireTime } from "./runs.js";

export function wireBackup({ file, bytes, at, runs, tables }: Backup) {
  return { file, bytes, at: wireTime(at), runs, tables };
}

/** Of a restore or a copy. */
export function wireFilled({ db, replaced, backupAt, runs, guarded, tables }: Partial<Restored>) {
  return { db, replaced, backup_at: wireTime(backupAt), runs, guarded_runs: guarded, tables };
}

export function wireConfirmed({ restored, copied, tokens, nodes }: Confirmed) {
  return { was_restored: restored !== undefined, was_copied: copied !== undefined, tokens, nodes };
}
