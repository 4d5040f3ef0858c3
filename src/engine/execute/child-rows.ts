/** What a held run knows of its children's rows, and which of the children it waits for. */

import { isFinished, type RunRow } from "../../store/rows.js";
import type { Database } from "../journal/database.js";
import type { Waits } from "./waits.js";

/** Up to this many, reading them all is as quick as asking which to read. */
const FEW = 50;

export class ChildRows {
  readonly awaited = new Set<string>();
  /** Told when a row is read anew. */
  waits: Waits | undefined;
  readonly #rows = new Map<string, RunRow>();
  /** The children that were queued or at work when they were last heard of. */
  readonly #active = new Set<string>();
  /** Readings are taken in turn, so that an older one never overwrites a newer. */
  #turn: Promise<void> = Promise.resolve();

  constructor(
    private readonly db: Database,
    private readonly parentId: string,
  ) {}

  get areMany(): boolean {
    return this.awaited.size > FEW;
  }

  get(id: string): RunRow | undefined {
    return this.#rows.get(id);
  }

  set(row: RunRow): void {
    this.#rows.set(row.id, row);
    if (row.status === "waiting" || isFinished(row.status)) this.#active.delete(row.id);
    else this.#active.add(row.id);
    this.waits?.touch(row.id);
  }

  clear(): void {
    for (const known of [this.#rows, this.#active, this.awaited]) known.clear();
  }

  someActive(test: (row: RunRow) => boolean): boolean {
    for (const id of this.#active) if (this.awaited.has(id) && test(this.#rows.get(id) as RunRow)) return true;
    return false;
  }

  read(ids: string[]): Promise<void> {
    const read = async (): Promise<void> => {
      for (const row of await this.db.store.runsById(ids)) this.set(row);
    };
    this.#turn = this.#turn.then(read, read);
    return this.#turn;
  }

  /** Reads the awaited children that may have ended. */
  async refresh(): Promise<void> {
    const ended = this.areMany ? await this.db.store.families.endedChildren(this.parentId) : undefined;
    const ids = ended ? [...new Set([...ended, ...this.#active])] : [...this.awaited];
    await this.read(ids.filter((id) => this.awaited.has(id)));
  }
}
