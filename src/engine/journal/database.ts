/** What every part of an open engine shares: the store, the clock, the limits, and word of what has happened. */

import { StepwellError } from "../../errors.js";
import type { RunRow } from "../../store/rows.js";
import type { RunTransaction } from "../../store/run-transaction.js";
import type { NewDocument } from "../../store/statements.js";
import type { Store } from "../../store/store.js";
import type { Classes } from "../../values/classes.js";
import { Values } from "../../values/pack.js";
import { referencesIn } from "../../values/packed.js";
import type { PackSettings } from "../../values/packer.js";
import type { Definition, Limits, RunInfo, Trial } from "../contracts.js";
import { Cache } from "./cache.js";
import type { Entry } from "./entries.js";
import type { Scrub } from "./failures.js";
import type { MaskFor } from "./labels.js";
import { LoadedCode } from "./loaded-code.js";
import { LoadedRun } from "./loaded-run.js";
import { noticeOf } from "./outbox.js";
import type { Team } from "./terms.js";
import { Wakeups } from "./wakeups.js";

/** A journal is read in pages that double, so that the first can be folded while a server sends the next. */
const FIRST_PAGE = 250;
const LONGEST_PAGE = 5000;
/** The memory for the runs that have been looked at lately. */
const LOOKED_AT_BYTES = 64_000_000;
/**
 * Each takes at least its share of that memory. A batch looks at thousands of small runs and comes back to none, and
 * V8 lets its heap grow to four times what is kept.
 */
const MOST_LOOKED_AT = 100;

/** Text that a step is producing now. A new `attempt` starts its text afresh. */
export interface LiveText {
  type: "text";
  runId: string;
  step: string;
  attempt: number;
  text: string;
}

export interface Observer {
  /** An entry that a worker of this engine wrote is on disk. */
  committed(run: RunInfo, seq: number, entry: Entry, loaded: Pick<LoadedRun, "history" | "values">): void;
  streamed(text: LiveText): void;
  /** A fault that belongs to no step, such as a full disk. */
  fault(error: unknown, runId?: string): void;
  /** This engine has changed or queued a run, so its worker may have something to do. */
  wake(changed: boolean): void;
}

export class Database {
  readonly wakeups = new Wakeups();
  /** Replaced whenever a workflow's definition is. */
  code = new LoadedCode();
  maskFor: MaskFor = async () => undefined;
  readonly #trials = new WeakMap<Trial, LoadedCode>();
  readonly #packing: PackSettings;
  readonly #lookedAt = new Cache<LoadedRun>(LOOKED_AT_BYTES);

  constructor(
    readonly store: Store,
    readonly now: () => number,
    readonly limits: Limits,
    readonly scrub: Scrub,
    readonly services: unknown,
    readonly observer: Observer,
    readonly keepsNotices: boolean,
    readonly team: Team,
    classes: Classes,
  ) {
    this.#packing = { mostBytes: limits.valueBytes, classes, scrub };
  }

  /** A trial is code of its own, so what replay has shown under other code does not hold for it. */
  codeOf({ trial }: Definition): LoadedCode {
    if (trial && !this.#trials.has(trial)) this.#trials.set(trial, new LoadedCode());
    return (trial && this.#trials.get(trial)) ?? this.code;
  }

  values(): Values {
    return new Values(this.#packing);
  }

  newLoadedRun(values = this.values()): LoadedRun {
    return new LoadedRun(values);
  }

  info({ id, workflow, parentId, rootId, context }: RunRow): RunInfo {
    const { services, store } = this;
    return { id, workflow, parentId, rootId, context: JSON.parse(context), services, documents: store.runDocuments };
  }

  /** What goes in the outbox with an entry. */
  notices(run: RunInfo, entry: Entry): NewDocument[] {
    const notice = this.keepsNotices ? noticeOf(run, entry) : undefined;
    return notice ? [notice] : [];
  }

  async row(id: string): Promise<RunRow> {
    return (await this.store.run(id)) ?? unknownRun(id);
  }

  /** The run's history, for the caller alone. */
  async read(runId: string): Promise<LoadedRun> {
    return this.#lookedAt.get(runId) ? (await this.look(runId)).copy() : this.#foldAll(runId);
  }

  /**
   * The run's history, shared with other readers, so that an operation folds each entry once however often it looks.
   * It must not be changed, and it may move on at the caller's next `await`. `copy` gives one that does not.
   */
  async look(runId: string): Promise<LoadedRun> {
    let loaded = this.#lookedAt.get(runId);
    const seq = loaded?.last.seq ?? 0;
    const newer = loaded && (await this.entriesSince(runId, loaded));
    // Another reader may have folded some of them meanwhile.
    if (loaded && newer) loaded.fold(newer.slice(loaded.last.seq - seq));
    else loaded = await this.#foldAll(runId);
    this.#lookedAt.set(runId, loaded, Math.max(loaded.bytes, LOOKED_AT_BYTES / MOST_LOOKED_AT));
    return loaded;
  }

  /** The entries that follow those in memory. Nothing if the journal under that id is no longer the one that was read. */
  async entriesSince(runId: string, loaded: LoadedRun): Promise<string[] | undefined> {
    const { last, history } = loaded;
    if (last.seq === 0) return undefined;
    const entries: string[] = [];
    const readOn = async (): Promise<void> => {
      for await (const page of this.pages(runId, last.seq - 1, loaded)) entries.push(...page);
    };
    const [[first]] = await Promise.all([this.store.entries(runId, 0, 1), readOn()]);
    const isSame = entries[0] === last.data && first !== undefined && JSON.parse(first).nonce === history.nonce;
    return isSame ? entries.slice(1) : undefined;
  }

  /** The entries after `seq`, as text, with their values loaded. */
  async *pages(runId: string, seq: number, { values, stored }: LoadedRun): AsyncGenerator<string[]> {
    let [after, size] = [seq, FIRST_PAGE];
    for (let next: Promise<string[]> | undefined = this.store.entries(runId, after, size); next; ) {
      const page: string[] = await next;
      const isFull = page.length === size;
      after += size;
      size = Math.min(size * 2, LONGEST_PAGE);
      next = isFull ? this.store.entries(runId, after, size) : undefined;
      // The caller may want no more.
      next?.catch(() => {});
      for (const data of page) for (const hash of referencesIn(data)) stored.add(hash);
      if (stored.size > 0) await this.load(values, page);
      yield page;
    }
  }

  /** Loads the chunks that some JSON texts refer to. */
  async load(values: Values, texts: readonly string[]): Promise<Values> {
    const missing = values.missing(texts);
    if (missing.length > 0) values.learn(await this.store.chunks(missing));
    return values;
  }

  async amend<T>(work: (transaction: RunTransaction) => Promise<T>): Promise<T> {
    const [result, locked] = await this.store.amend(
      async (transaction) => [await work(transaction), transaction.locked] as const,
    );
    this.observer.wake(true);
    for (const id of locked) this.wakeups.wake(id);
    return result;
  }

  async #foldAll(runId: string): Promise<LoadedRun> {
    const loaded = this.newLoadedRun();
    for await (const page of this.pages(runId, 0, loaded)) loaded.fold(page);
    return loaded;
  }
}

export function unknownRun(id: string): never {
  throw new StepwellError("not_found", `There is no run "${id}". "stepwell runs" lists them.`);
}
