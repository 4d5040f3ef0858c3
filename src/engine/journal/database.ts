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
import type { Limits, RunInfo } from "../contracts.js";
import type { Entry } from "./entries.js";
import type { Scrub } from "./failures.js";
import { History } from "./history.js";
import { type JournalSource, KeptReads } from "./kept-reads.js";
import type { MaskFor } from "./labels.js";
import { LoadedCode } from "./loaded-code.js";
import { noticeOf } from "./outbox.js";
import type { Team } from "./terms.js";
import { Wakeups } from "./wakeups.js";

const PAGE = 5000;

/** Text that a step is producing now. A new `attempt` starts its text afresh. */
export interface LiveText {
  type: "text";
  runId: string;
  step: string;
  attempt: number;
  text: string;
}

/** A run's journal as far as it has been read. */
export interface LoadedRun {
  readonly history: History;
  readonly values: Values;
  /** The chunks that the run is known to have stored. */
  readonly stored: Set<string>;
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
  readonly #packing: PackSettings;
  readonly #kept = new Map<string, { reads: KeptReads; users: number }>();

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

  values(): Values {
    return new Values(this.#packing);
  }

  newLoadedRun(values = this.values()): LoadedRun {
    return { history: new History(), values, stored: new Set() };
  }

  info({ id, workflow, parentId, rootId, context }: RunRow): RunInfo {
    const { services, store } = this;
    return { id, workflow, parentId, rootId, context: JSON.parse(context), services, documents: store.documents };
  }

  /** What goes in the outbox with an entry. */
  notices(run: RunInfo, entry: Entry): NewDocument[] {
    const notice = this.keepsNotices ? noticeOf(run, entry) : undefined;
    return notice ? [notice] : [];
  }

  async row(id: string): Promise<RunRow> {
    return (await this.store.run(id)) ?? unknownRun(id);
  }

  async read(runId: string): Promise<LoadedRun> {
    const loaded = this.newLoadedRun();
    for await (const page of this.pages(runId, 0, loaded))
      for (const data of page) loaded.history.apply(JSON.parse(data));
    return loaded;
  }

  /** While `work` goes on, each entry and chunk of the run is fetched once, however many parts of this engine fold it. */
  async readingOnce<T>(runId: string, work: () => Promise<T>): Promise<T> {
    const kept = this.#kept.get(runId) ?? { reads: new KeptReads(this.store), users: 0 };
    this.#kept.set(runId, kept);
    kept.users++;
    try {
      return await work();
    } finally {
      if (--kept.users === 0) this.#kept.delete(runId);
    }
  }

  /** The entries after `seq`, as text, with their values loaded. */
  async *pages(runId: string, seq: number, { values, stored }: LoadedRun): AsyncGenerator<string[]> {
    for (let after = seq, more = true; more; after += PAGE) {
      const page = await this.#sourceOf(runId).entries(runId, after, PAGE);
      for (const data of page) for (const hash of referencesIn(data)) stored.add(hash);
      if (stored.size > 0) await this.load(values, page, runId);
      more = page.length === PAGE;
      yield page;
    }
  }

  /** Loads the chunks that some JSON texts refer to. `runId` is the run that the texts are of, where that is known. */
  async load(values: Values, texts: readonly string[], runId?: string): Promise<Values> {
    const missing = values.missing(texts);
    if (missing.length > 0) values.learn(await this.#sourceOf(runId).chunks(missing));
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

  #sourceOf(runId: string | undefined): JournalSource {
    return (runId === undefined ? undefined : this.#kept.get(runId)?.reads) ?? this.store;
  }
}

export function unknownRun(id: string): never {
  throw new StepwellError("not_found", `There is no run "${id}". "stepwell runs" lists them.`);
}
