/** A cache that is bounded by the sizes of its items, and drops those that were stored longest ago. */
export class Cache<Item> {
  readonly #items = new Map<string, { item: Item; bytes: number }>();
  #bytes = 0;

  constructor(
    private readonly mostBytes: number,
    private readonly onDropped?: (item: Item) => void,
  ) {}

  get(key: string): Item | undefined {
    return this.#items.get(key)?.item;
  }

  /** Removes the item, and hands it to the caller in place of `onDropped`. */
  take(key: string): Item | undefined {
    const found = this.#items.get(key);
    this.#items.delete(key);
    this.#bytes -= found?.bytes ?? 0;
    return found?.item;
  }

  /** An item that is too large by itself is dropped at once, and drives out no other. */
  set(key: string, item: Item, bytes: number): void {
    const old = this.take(key);
    if (old !== undefined && old !== item) this.onDropped?.(old);
    if (bytes > this.mostBytes) return void this.onDropped?.(item);
    this.#items.set(key, { item, bytes });
    this.#bytes += bytes;
    this.#shrinkTo(this.mostBytes);
  }

  clear(): void {
    this.#shrinkTo(-1);
  }

  #shrinkTo(bytes: number): void {
    if (this.#bytes <= bytes) return;
    for (const [key, { item }] of this.#items) {
      this.take(key);
      this.onDropped?.(item);
      if (this.#bytes <= bytes) return;
    }
  }
}
