/** Wakes those in this process who wait for runs to change. Most wake-ups only say to read again. */

import type { RunRow } from "../../store/rows.js";

export class Listener {
  readonly ids = new Set<string>();
  /** A run as this process's worker has just left it, if no other wake-up has come since. */
  left: RunRow | undefined;
  #woken = false;
  #fault: unknown;
  #wake: (() => void) | undefined;

  wake(fault?: unknown, left?: RunRow): void {
    this.left = left;
    this.#woken = true;
    this.#fault ??= fault;
    this.#wake?.();
  }

  /** Returns at once if it has been woken since the last call. Throws a fault that it was woken with. */
  async next(mostMs: number): Promise<void> {
    if (!this.#woken) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, mostMs);
        this.#wake = () => {
          clearTimeout(timer);
          resolve();
        };
      });
    }
    this.#woken = false;
    if (this.#fault) throw this.#fault;
  }
}

export class Wakeups {
  readonly #listeners = new Map<string, Set<Listener>>();
  readonly #watchers = new Set<() => void>();
  #areWatchersDue = false;

  /** True if the run is new to this listener, which may then have missed a wake-up. */
  listen(listener: Listener, runId: string): boolean {
    if (listener.ids.has(runId)) return false;
    listener.ids.add(runId);
    this.#listeners.set(runId, (this.#listeners.get(runId) ?? new Set()).add(listener));
    return true;
  }

  leave(listener: Listener): void {
    for (const id of listener.ids) {
      const others = this.#listeners.get(id);
      others?.delete(listener);
      if (others?.size === 0) this.#listeners.delete(id);
    }
  }

  wake(runId: string, fault?: unknown): void {
    for (const listener of this.#listeners.get(runId) ?? []) listener.wake(fault);
  }

  /** This process's worker has let go of the run. `left` saves a reading, where the worker knows how it left the run. */
  letGo(runId: string, left: RunRow | undefined): void {
    for (const listener of this.#listeners.get(runId) ?? []) listener.wake(undefined, left);
  }

  wakeAll(fault?: unknown): void {
    for (const id of this.#listeners.keys()) this.wake(id, fault);
  }

  /** For one who cares about every run and document. Gives a function that stops it. */
  watch(watcher: () => void): () => void {
    this.#watchers.add(watcher);
    return () => void this.#watchers.delete(watcher);
  }

  /** Calls each watcher once for all that happens in a turn of the event loop. */
  wakeWatchers(): void {
    if (this.#areWatchersDue || this.#watchers.size === 0) return;
    this.#areWatchersDue = true;
    setImmediate(() => {
      this.#areWatchersDue = false;
      for (const watcher of this.#watchers) watcher();
    });
  }
}
