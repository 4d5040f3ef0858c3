/** A run's journal in memory, as far as it has been read. */

import type { Values } from "../../values/pack.js";
import type { Entry } from "./entries.js";
import { History } from "./history.js";

/** What an entry takes in memory beside its text, and what a character of that text takes. Both are estimates. */
const BYTES_AN_ENTRY = 400;
const BYTES_A_CHARACTER = 2;

export class LoadedRun {
  /** The last entry that is known to be stored. If the journal no longer has it there, the run was deleted or restored. */
  last = { seq: 0, data: "" };
  #entryBytes = 0;

  constructor(
    readonly values: Values,
    readonly history = new History(),
    /** The chunks that the run is known to have stored. */
    readonly stored = new Set<string>(),
  ) {}

  /** Roughly the memory that it takes. */
  get bytes(): number {
    return this.#entryBytes + this.values.characters * BYTES_A_CHARACTER;
  }

  /** Folds the next stored entries into the history, and gives them. */
  fold(page: readonly string[]): Entry[] {
    return page.map((data) => {
      const entry: Entry = JSON.parse(data);
      this.history.apply(entry);
      this.passed(data);
      return entry;
    });
  }

  /** Notes the next stored entry, which its writer has folded already. */
  passed(data: string): void {
    this.last = { seq: this.last.seq + 1, data };
    this.#entryBytes += BYTES_AN_ENTRY + data.length * BYTES_A_CHARACTER;
  }

  /** One that can be changed, or given to a pass, while this one stays as it is. */
  copy(): LoadedRun {
    const copy = new LoadedRun(this.values.copy(), this.history.copy(), new Set(this.stored));
    copy.last = this.last;
    copy.#entryBytes = this.#entryBytes;
    return copy;
  }

  /** For reading only: the run as it will be once its waiting requests are in force. */
  asRequested(): LoadedRun {
    if (this.history.requests.length === 0) return this;
    const copy = this.copy();
    copy.history.assumeApplied();
    return copy;
  }
}
