/** Remembers what has been read of one run's journal. Entries are only ever added and chunks never change, so all of it stays true. */

import type { Store } from "../../store/store.js";
import type { Chunk } from "../../values/chunks.js";

export type JournalSource = Pick<Store, "entries" | "chunks">;

export class KeptReads implements JournalSource {
  /** From the journal's first entry, with no gaps. */
  readonly #entries: string[] = [];
  readonly #chunks = new Map<string, string>();

  constructor(private readonly store: JournalSource) {}

  /** It always asks the store for newer entries, so it gives what the store would. */
  async entries(runId: string, after: number, limit: number): Promise<string[]> {
    const [known, end] = [this.#entries.length, after + limit];
    if (after > known) return this.store.entries(runId, after, limit);
    const newer = end > known ? await this.store.entries(runId, known, end - known) : [];
    for (const [index, data] of newer.entries()) this.#entries[known + index] = data;
    return this.#entries.slice(after, end);
  }

  async chunks(hashes: readonly string[]): Promise<Chunk[]> {
    const unread = hashes.filter((hash) => !this.#chunks.has(hash));
    if (unread.length > 0) for (const [hash, data] of await this.store.chunks(unread)) this.#chunks.set(hash, data);
    return hashes.flatMap((hash): Chunk[] => {
      const data = this.#chunks.get(hash);
      return data === undefined ? [] : [[hash, data]];
    });
  }
}
