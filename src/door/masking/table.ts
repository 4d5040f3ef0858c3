/**
 * Which placeholder stands for what, in one run and all its children.
 *
 * The table is a list of documents that only grows, and that goes when the top run is pruned. A document is written
 * only if its number is free, so of two workers that add at once, one reads the other's entries and numbers its own
 * again. The journal holds real values, and never depends on the table.
 */
import type { RunInfo } from "../../engine/index.js";
import { KnownTexts } from "../../pii/known.js";
import { typeOf } from "../../pii/placeholders.js";
import { randomId } from "../../values/ids.js";

export interface Entry {
  placeholder: string;
  text: string;
  /** The text is not personal. It only looks like a placeholder. */
  isLookalike?: true;
}

/** A text that needs a placeholder. */
export interface Wanted {
  type: string;
  text: string;
  isLookalike?: true;
}

interface Batch {
  /** Tells this batch from one of a later run with the same id. */
  mark: string;
  entries: Entry[];
}

type Documents = RunInfo["documents"];

const PAGE = 1000;
const idOf = (number: number): string => String(number).padStart(9, "0");

export class PlaceholderTable {
  /** The personal texts among the entries. */
  known = new KnownTexts();
  readonly #byText = new Map<string, Entry>();
  readonly #byPlaceholder = new Map<string, Entry>();
  /** The highest number that each type has been given. */
  readonly #counts = new Map<string, number>();
  readonly #collection: string;
  #batches = 0;
  #lastMark = "";
  #turn: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly documents: Documents,
    private readonly rootId: string,
  ) {
    this.#collection = `placeholders:${rootId}`;
  }

  entryFor(text: string): Entry | undefined {
    return this.#byText.get(text);
  }

  standsForPersonalData(placeholder: string): boolean {
    const entry = this.#byPlaceholder.get(placeholder);
    return entry !== undefined && !entry.isLookalike;
  }

  /** Takes in what others have added. */
  refresh(): Promise<void> {
    return this.#inTurn(() => this.#read());
  }

  /**
   * Gives each wanted text a placeholder, which is stored when this resolves. `plan` sees the table as it is now, and
   * is called again if another worker adds to it meanwhile. No new placeholder is among those to `avoid`.
   */
  extend<Plan extends { wanted: Wanted[]; avoid?: ReadonlySet<string> }>(plan: () => Plan): Promise<Plan> {
    return this.#inTurn(async () => {
      for (;;) {
        await this.#read();
        const planned = plan();
        const batch = { mark: randomId(8), entries: this.#number(planned.wanted, planned.avoid) };
        if (batch.entries.length === 0) return planned;
        const options = { ifVersion: 0, runId: this.rootId };
        if (!(await this.documents.put(this.#collection, idOf(this.#batches + 1), batch, options))) continue;
        this.#take(batch);
        return planned;
      }
    });
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }

  /** A lookalike whose placeholder is free stands for itself, so the model reads it as it was written. */
  #number(wanted: Wanted[], avoid?: ReadonlySet<string>): Entry[] {
    const counts = new Map(this.#counts);
    const fresh = new Map<string, Entry>();
    const next = (type: string): string => {
      for (let count = (counts.get(type) ?? 0) + 1; ; count++) {
        const placeholder = `[${type}_${count}]`;
        if (this.#byPlaceholder.has(placeholder) || avoid?.has(placeholder)) continue;
        counts.set(type, count);
        return placeholder;
      }
    };
    for (const { type, text, isLookalike } of wanted) {
      if (this.#byText.has(text) || fresh.has(text)) continue;
      const isItself = isLookalike && text.startsWith("[") && !this.#byPlaceholder.has(text);
      fresh.set(text, { placeholder: isItself ? text : next(type), text, ...(isLookalike && { isLookalike }) });
    }
    return [...fresh.values()];
  }

  /** It reads the last batch again, to notice that the run was pruned and its id used anew. */
  async #read(): Promise<void> {
    for (;;) {
      const had = this.#batches;
      const page = await this.documents.list<Batch>(this.#collection, {
        after: idOf(Math.max(0, had - 1)),
        limit: PAGE,
      });
      if (had > 0 && page[0]?.data.mark !== this.#lastMark) {
        this.#forget();
        continue;
      }
      for (const { data } of page.slice(had > 0 ? 1 : 0)) this.#take(data);
      if (page.length < PAGE) return;
    }
  }

  #take({ mark, entries }: Batch): void {
    this.#batches++;
    this.#lastMark = mark;
    for (const entry of entries) {
      const { placeholder, text, isLookalike } = entry;
      const type = typeOf(placeholder);
      this.#byText.set(text, entry);
      this.#byPlaceholder.set(placeholder, entry);
      if (placeholder !== text) this.#counts.set(type, Number(placeholder.slice(type.length + 2, -1)));
      if (!isLookalike) this.known.add(type, text);
    }
  }

  #forget(): void {
    for (const map of [this.#byText, this.#byPlaceholder, this.#counts]) map.clear();
    this.known = new KnownTexts();
    this.#batches = 0;
  }
}

/** The runs of one tree that a process works on share one table, for as long as any of them holds it. */
export class PlaceholderTables {
  readonly #tables = new Map<string, WeakRef<PlaceholderTable>>();
  readonly #cleanup = new FinalizationRegistry<string>((rootId) => {
    if (!this.#tables.get(rootId)?.deref()) this.#tables.delete(rootId);
  });

  of(documents: Documents, rootId: string): PlaceholderTable {
    const held = this.#tables.get(rootId)?.deref();
    if (held) return held;
    const table = new PlaceholderTable(documents, rootId);
    this.#tables.set(rootId, new WeakRef(table));
    this.#cleanup.register(table, rootId);
    return table;
  }
}
