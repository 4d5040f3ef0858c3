/** Sending a signal. It is kept until a wait takes it. */

import { StepwellError } from "../../errors.js";
import { checkName } from "../../values/ids.js";
import type { JsonSchema } from "../../values/json-schema.js";
import type { Values } from "../../values/pack.js";
import { parse } from "../../values/schemas.js";
import type { Provenance, RunContext, Runnable } from "../contracts.js";
import { type Database, unknownRun } from "../journal/database.js";
import type { Entry } from "../journal/entries.js";
import type { LoadedRun } from "../journal/loaded-run.js";
import type { StepRecord } from "../journal/record.js";
import { provenanceOf } from "../journal/reviews.js";

export interface SignalOptions extends Provenance {
  /** Starts the run, with the signal, if there is none. */
  orStart?: { workflow: Runnable | string; input?: unknown; context?: RunContext | undefined } | undefined;
}

export function signalEntry(name: string, value: unknown, who: Provenance, at: number, values: Values): Entry {
  checkName("A signal's name", name);
  return { type: "signal_received", at, name, value: values.pack(value, "value"), ...provenanceOf(who) };
}

/** One that does not fit a wait which is already open is refused. A `messageId` that the run has had changes nothing. */
export async function signalRun(
  db: Database,
  runId: string,
  name: string,
  value: unknown,
  who: Provenance,
): Promise<void> {
  await db.row(runId);
  const { history, values } = await db.look(runId);
  const { seq } = history;
  const at = db.now();
  const data = JSON.stringify(signalEntry(name, value, who, at, values));
  const isRepeat = (entry: Entry): boolean =>
    entry.type === "signal_received" && entry.messageId === who.messageId && entry.name === name;
  if (who.messageId !== undefined && history.signals.some(({ entry }) => isRepeat(entry))) return;
  await checkFits(name, value, { history, values });
  await db.amend(async (transaction) => {
    const { status } = (await transaction.lock(runId)) ?? unknownRun(runId);
    const since = who.messageId === undefined ? [] : await transaction.entriesAfter(runId, seq);
    if (since.some((text) => isRepeat(JSON.parse(text)))) return;
    if (status === "completed" || status === "cancelled")
      throw new StepwellError("conflict", `Run ${runId} is ${status}, so it waits for no signal.`);
    await transaction.append(runId, data, { chunks: values.chunksOf(data) });
    if (status !== "failed") await transaction.wake(runId, at);
  });
}

/** Checks against the latest wait of that name, since an earlier one may have lost a race. */
async function checkFits(
  name: string,
  value: unknown,
  { history, values }: Pick<LoadedRun, "history" | "values">,
): Promise<void> {
  const isOpen = (one: StepRecord): boolean => one.inUse && !one.outcome && !one.cancelled && one.leftSeq === undefined;
  const wait = history.records.findLast((one) => one?.mode === "signal" && one.header.name === name && isOpen(one));
  const { returns } = wait ? (values.unpack(wait.header.args) as { returns?: JsonSchema }) : {};
  if (returns) await parse(returns, value, "bad_input", `The signal "${name}"`);
}
