/** Passes on what happens in an engine to those in this process who want to know. */
import { messageOf } from "../errors.js";
import { Hints } from "./bell.js";
import type { RunInfo } from "./contracts.js";
import type { LiveText, Reading } from "./core.js";
import type { Entry } from "./entries.js";
import { type RunEvent, toEvent } from "./events.js";
import type { EngineSettings } from "./options.js";
import { reviewRow, toReview } from "./reviews.js";
import { ambient } from "./scope.js";

export type LiveEvent = RunEvent | LiveText;

export class Audience {
  readonly hints = new Hints();
  readonly onError: NonNullable<EngineSettings["onError"]>;
  readonly #onReview: EngineSettings["onReview"];
  readonly #subscribers = new Set<(event: LiveEvent) => void>();

  constructor({ onReview, onError }: EngineSettings) {
    this.#onReview = onReview;
    this.onError = onError ?? ((error) => console.error(`stepwell: ${messageOf(error)}`));
  }

  subscribe(listener: (event: LiveEvent) => void): () => void {
    this.#subscribers.add(listener);
    return () => void this.#subscribers.delete(listener);
  }

  committed(run: RunInfo, seq: number, entry: Entry, reading: Reading): void {
    if (!entry.type.startsWith("step_")) this.hints.ring();
    if (this.#subscribers.size > 0) this.publish(toEvent(run.id, seq, entry, reading));
    if (this.#onReview && entry.type === "review_opened")
      this.#tell(this.#onReview, toReview(reviewRow(run, entry), reading.values));
  }

  publish(event: LiveEvent): void {
    for (const subscriber of this.#subscribers) this.#tell(subscriber, event);
  }

  /** Listeners run outside any workflow's scope, and their faults are not the run's. */
  #tell<T>(listener: (value: T) => unknown, value: T): void {
    ambient.run(undefined, async () => listener(value)).catch((error) => this.onError(error));
  }
}
