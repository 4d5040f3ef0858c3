/** Passes on what happens in an engine to those in this process who want to know. */

import { messageOf } from "../../errors.js";
import type { RunInfo } from "../contracts.js";
import type { LiveText } from "../journal/database.js";
import type { Entry } from "../journal/entries.js";
import type { LoadedRun } from "../journal/loaded-run.js";
import { reviewRow } from "../journal/reviews.js";
import { ambient } from "../replay/scope.js";
import { type RunEvent, toEvent } from "../views/events.js";
import { toReview } from "../views/reviews.js";
import type { EngineSettings } from "./options.js";

export type LiveEvent = RunEvent | LiveText;

export class Subscribers {
  readonly onError: NonNullable<EngineSettings["onError"]>;
  readonly #onReview: EngineSettings["onReview"];
  readonly #listeners = new Set<(event: LiveEvent) => void>();

  constructor({ onReview, onError }: EngineSettings) {
    this.#onReview = onReview;
    this.onError = onError ?? ((error) => console.error(`stepwell: ${messageOf(error)}`));
  }

  subscribe(listener: (event: LiveEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  committed(run: RunInfo, seq: number, entry: Entry, loaded: Pick<LoadedRun, "history" | "values">): void {
    if (this.#listeners.size > 0) this.publish(toEvent(run.id, seq, entry, loaded));
    if (this.#onReview && entry.type === "review_opened")
      this.#tell(this.#onReview, toReview(reviewRow(run, entry), loaded.values));
  }

  publish(event: LiveEvent): void {
    for (const subscriber of this.#listeners) this.#tell(subscriber, event);
  }

  /** Listeners run outside any workflow's scope, and their faults are not the run's. */
  #tell<T>(listener: (value: T) => unknown, value: T): void {
    ambient.run(undefined, async () => listener(value)).catch((error) => this.onError(error));
  }
}
