/** Shared commits: writes that arrive together, from any runs, go to disk in one transaction. */
import { CONFLICT, type Driver, isStoreError } from "./driver.js";
import { isNews, statementsFor, type Write } from "./statements.js";

/** A writer is asked for its write at the last moment, so that all it has gathered by then is included. */
export interface Writer {
  take(): Write | undefined;
  /** Called once for each `take` that gave a write: without an error if it is on disk. */
  done(error?: unknown): void;
}

export type FaultPoint = "before-commit" | "after-commit";

type Taken = [Writer, Write];

export class Committer {
  readonly #driver: Driver;
  readonly #faultPoint: ((point: FaultPoint) => void) | undefined;
  #waiting: Writer[] = [];
  #working = false;

  constructor(driver: Driver, faultPoint?: (point: FaultPoint) => void) {
    this.#driver = driver;
    this.#faultPoint = faultPoint;
  }

  submit(writer: Writer): void {
    this.#waiting.push(writer);
    if (this.#working) return;
    this.#working = true;
    setImmediate(this.#flush);
  }

  readonly #flush = async (): Promise<void> => {
    const writers = this.#waiting;
    this.#waiting = [];
    const batch: Taken[] = [];
    for (const writer of writers) {
      const write = writer.take();
      if (write) batch.push([writer, write]);
    }
    if (batch.length > 0) await this.#commit(batch);
    if (this.#waiting.length > 0) setImmediate(this.#flush);
    else this.#working = false;
  };

  async #commit(batch: Taken[]): Promise<void> {
    const writes = batch.map(([, write]) => write);
    let failure: unknown;
    try {
      this.#faultPoint?.("before-commit");
      await this.#driver.write(statementsFor(writes), writes.some(isNews));
      this.#faultPoint?.("after-commit");
    } catch (error) {
      failure = error;
    }
    if (batch.length > 1 && isStoreError(failure, CONFLICT)) {
      // Halving finds the write that was fenced off, and lets the others through.
      const half = batch.length >> 1;
      await this.#commit(batch.slice(0, half));
      await this.#commit(batch.slice(half));
      return;
    }
    for (const [writer] of batch) writer.done(failure);
  }
}
