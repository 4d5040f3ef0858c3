/** How many more runs the limits of each lane allow, by what the database said a moment ago. */

import type { Queues } from "../../store/queues.js";
import type { Definition } from "../contracts.js";
import { isKeyed, partsOf, prefixOf } from "../journal/lanes.js";

/** A lane, with the limits of its workflow as this worker has them. */
export interface Limited {
  lane: string;
  limits: Pick<Definition, "concurrency" | "rateLimit">;
}

export class Allowance {
  /** Until a rate limit that has been met with allows another start. */
  opensInMs = Number.POSITIVE_INFINITY;
  #atWork: Map<string, number> | undefined;
  readonly #starts = new Map<string, { count: number; lapsesInMs: number }>();

  constructor(
    private readonly queues: Queues,
    /** In place of the database's clock. */
    private readonly now: number | undefined,
  ) {}

  /** Must come before `roomIn` for these lanes. */
  async read(lanes: readonly Limited[]): Promise<void> {
    const parts = lanes.map(({ lane }) => partsOf(lane));
    if (!this.#atWork && parts.some(({ slots }) => slots !== "")) {
      this.#atWork = new Map();
      for (const { lane, count } of await this.queues.atWork()) this.#addAtWork(partsOf(lane).slots, count);
    }
    const names = new Set(parts.flatMap(({ starts }) => (starts === "" || this.#starts.has(starts) ? [] : starts)));
    for (const name of names) this.#starts.set(name, { count: 0, lapsesInMs: Number.POSITIVE_INFINITY });
    for (const { name, ...starts } of await this.queues.starts([...names], this.now)) this.#starts.set(name, starts);
  }

  roomIn({ lane, limits: { concurrency, rateLimit } }: Limited): number {
    const { slots, starts } = partsOf(lane);
    const free = concurrency && slots ? concurrency.limit - (this.#atWork?.get(slots) ?? 0) : Number.POSITIVE_INFINITY;
    const recent = this.#starts.get(starts);
    if (!rateLimit || !recent) return free;
    if (recent.count >= rateLimit.limit) this.opensInMs = Math.min(this.opensInMs, recent.lapsesInMs);
    return Math.min(free, rateLimit.limit - recent.count);
  }

  /** Where to look on after this lane. A limit without a key that allows nothing closes all its lanes at once. */
  endOfClosed({ lane, limits: { concurrency, rateLimit } }: Limited): string {
    const { slots, starts } = partsOf(lane);
    if (slots && !isKeyed(slots) && this.roomIn({ lane, limits: { concurrency } }) <= 0) return prefixOf(lane, "slots");
    const isUsedUp = starts && !isKeyed(starts) && this.roomIn({ lane, limits: { rateLimit } }) <= 0;
    return isUsedUp ? prefixOf(lane, "starts") : lane;
  }

  use({ lane }: Limited, count: number): void {
    const { slots, starts } = partsOf(lane);
    const recent = this.#starts.get(starts);
    if (recent) recent.count += count;
    this.#addAtWork(slots, count);
  }

  #addAtWork(slots: string, count: number): void {
    this.#atWork?.set(slots, (this.#atWork.get(slots) ?? 0) + count);
  }
}
