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
  /** Those that the pass has yet to come to. One may end during the replay, and no later news would tell of that. */
  readonly #expected = new Set<string>();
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

  /** Begins anew, for a pass that will wait for these children. */
  async expect(ids: string[]): Promise<void> {
    for (const known of [this.#rows, this.#active, this.#expected, this.awaited]) known.clear();
    for (const id of ids) this.#expected.add(id);
    if (ids.length > 0) await this.read(ids);
  }

  waitFor(id: string): void {
    this.#expected.delete(id);
    this.awaited.add(id);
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

  /** Reads the awaited and the expected children that may have ended. */
  async refresh(): Promise<void> {
    const { awaited } = this;
    const areMany = awaited.size + this.#expected.size > FEW;
    const ended = areMany ? await this.db.store.families.endedChildren(this.parentId) : undefined;
    const ids = ended ? [...new Set([...ended, ...this.#active])] : [...awaited, ...this.#expected];
    await this.read(ids.filter((id) => awaited.has(id) || this.#expected.has(id)));
  }
}
