/**
 * Keeps the audit log up with the journals of runs under `audit_full`. A run is copied whenever it is suspended or ends here.
 * It stays listed as due until it has ended and been copied, so a crash or a cancellation elsewhere loses nothing.
 */

import { ambient, type Engine, type LiveEvent } from "../../engine/index.js";
import { codeOf, messageOf, StepwellError } from "../../errors.js";
import { isFinished } from "../../store/rows.js";
import type { AuditRecord } from "./chain.js";
import type { Keys } from "./keys.js";
import { checkWritable, withLog } from "./log-file.js";
import { recordsOf } from "./records.js";

const DUE = "audit-due";
/** By log and run, the `seq` of the last event that the log holds. */
const COPIED = "audit-copied";
/** The longest wait for the user's detector of personal data. The log is locked meanwhile, and a lock that is a minute old is taken over. */
const DETECTOR_MS = 40_000;
const SWEEP_MS = 60_000;
const BATCH = 200;
const AT_REST = /^workflow_(?:waiting|completed|failed|cancelled|interrupted)$/;

export class Audit {
  readonly #watched = new Set<string>();
  readonly #behind = new Set<string>();
  #queue: Promise<unknown> = Promise.resolve();
  #ready: Promise<unknown> | undefined;
  #stop: (() => void) | undefined;

  constructor(
    readonly path: string,
    private readonly engine: () => Engine,
    private readonly keys: Keys,
    private readonly onError = (error: unknown) => console.error(`stepwell: ${messageOf(error)}`),
  ) {}

  /** Call it when a run begins to work here. */
  watch(runId: string): void {
    if (this.#watched.has(runId)) return;
    this.#watched.add(runId);
    ambient.run(undefined, () => {
      this.#stop ??= this.#listen();
      this.#background(() => this.engine().documents.put(DUE, runId, true, { runId }));
    });
  }

  /** Brings the log up to date with these runs, and gives the number of records that it added. */
  copy(runIds: readonly string[]): Promise<number> {
    return this.#inTurn(() => this.#copy(runIds));
  }

  /**
   * Brings the log up to date with every finished run that it is behind with. It also throws where the log is to take
   * only unfinished ones and could not, since a deletion ends the copies that evaluations have made.
   */
  copyFinished(): Promise<void> {
    return this.#orBehind(async () => {
      if ((await this.#sweep()) > 0) await this.#copy([]);
    });
  }

  append(record: AuditRecord): Promise<void> {
    return this.#inTurn(() => withLog(this.path, this.keys, (log) => log.append([record])));
  }

  /** Throws if the log cannot be written, so that a run does no work that it could not account for. */
  async ready(): Promise<void> {
    try {
      this.#ready ??= this.#inTurn(() => this.#copy([]).then(() => this.#catchUp()));
      await this.#ready;
      await checkWritable(this.path);
    } catch (error) {
      this.#ready = undefined;
      const message = `audit_full refuses to go on, since ${this.path} cannot be written: ${messageOf(error)}`;
      throw new StepwellError("policy_violation", message, { retryable: false });
    }
  }

  async close(): Promise<void> {
    if (this.#stop) {
      this.#stop();
      for (const runId of this.#watched) this.#behind.add(runId);
      this.#background(() => this.#sweep());
    }
    await this.#queue;
  }

  #listen(): () => void {
    const unsubscribe = this.engine().subscribe(({ type, runId }: LiveEvent) => {
      if (!AT_REST.test(type) || !this.#watched.delete(runId)) return;
      this.#behind.add(runId);
      this.#background(() => this.#catchUp());
    });
    const timer = setInterval(() => this.#background(() => this.#sweep()), SWEEP_MS).unref();
    return () => {
      unsubscribe();
      clearInterval(timer);
    };
  }

  /** Gives the number of runs that were due, finished or not. */
  async #sweep(): Promise<number> {
    const engine = this.engine();
    const due = await engine.documents.list(DUE, { limit: 100_000 });
    for (const { id } of due) {
      const run = await unlessPruned(engine, id);
      if (run && isFinished(run.status)) this.#behind.add(id);
    }
    await this.#catchUp();
    return due.length;
  }

  async #catchUp(): Promise<void> {
    const runIds = [...this.#behind];
    this.#behind.clear();
    for (let start = 0; start < runIds.length; start += BATCH)
      await this.#copy(runIds.slice(start, start + BATCH)).catch((error) => {
        for (const id of runIds.slice(start)) this.#behind.add(id);
        throw error;
      });
  }

  /** A crash between the file and the database repeats records. It never loses one. */
  #copy(runIds: readonly string[]): Promise<number> {
    const engine = this.engine();
    const { documents } = engine;
    return withLog(this.path, this.keys, async (log) => {
      const news = [];
      const signal = AbortSignal.timeout(DETECTOR_MS);
      for (const runId of runIds) {
        const run = await unlessPruned(engine, runId);
        const after = (await documents.get<number>(COPIED, `${log.id}/${runId}`))?.data;
        if (run) news.push({ run, records: await recordsOf(engine, run, after, signal) });
      }
      const records = news.flatMap((one) => one.records);
      if (records.length > 0) await log.append(records);
      const marks = news.map(async ({ run: { id: runId, status }, records: own }) => {
        if (own.length > 0) await documents.put(COPIED, `${log.id}/${runId}`, own.at(-1)?.seq, { runId });
        if (isFinished(status)) await documents.delete(DUE, runId);
      });
      await Promise.all(marks);
      return records.length;
    });
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  #background(work: () => Promise<unknown>): void {
    this.#orBehind(work).catch(this.onError);
  }

  /** Names the log in a fault of its file. The database's own faults keep their codes. */
  async #orBehind(work: () => Promise<unknown>): Promise<void> {
    await this.#inTurn(work).catch((cause) => {
      if (cause?.syscall === undefined) throw cause;
      // A log on a full disk still opens, so the next call has to catch up first.
      this.#ready = undefined;
      const message = `The audit log ${this.path} is behind: ${messageOf(cause)}. No run is deleted until it has caught up.`;
      throw new StepwellError("audit_behind", message, { cause });
    });
  }
}

async function unlessPruned(engine: Engine, runId: string) {
  try {
    return await engine.peek(runId);
  } catch (error) {
    if (codeOf(error) === "not_found") return undefined;
    throw error;
  }
}
