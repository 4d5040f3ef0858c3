/**
 * What the database knows of a batch: for each item, its name, its run, and the hash of what the list had for it.
 * That is how a second call tells what is new from what has changed, though rows be sorted or inserted.
 */

import type { Definition, Engine } from "../engine/index.js";
import { BATCHES, placesOfBatch } from "../store/batch-places.js";
import { allDocuments } from "../system/pages.js";
import { digest, newRunId } from "../values/ids.js";
import { fold } from "../workspaces/contracts/index.js";
import type { Entry } from "./lists/entry.js";
import { freeName } from "./names.js";

const PAGE = 1000;

/** An item is stored before its run is started, and is deleted with that run. */
export interface Item extends Pick<Entry, "source" | "label" | "hash" | "problem"> {
  name: string;
  runId: string;
  /** Its place in the list when it was last there. */
  position: number;
  isFiles: boolean;
  /** `--sample` has chosen it. */
  isSampled?: true | undefined;
  /** The hash by which its entry is known as run, after `prune` has taken the item. */
  mark?: string | undefined;
}

interface StoredItem {
  item: Item;
  /** Of its document. Zero until that is written. */
  version: number;
  isBegun: boolean;
}

/** An item that is no longer in the list has no entry. */
export interface Member extends StoredItem {
  entry: Entry | undefined;
}

/** One batch of one workflow. */
export class Items {
  readonly #places: ReturnType<typeof placesOfBatch>;

  constructor(
    private readonly engine: Engine,
    { name, queue }: Definition,
    batch: string,
  ) {
    this.#places = placesOfBatch(queue ?? name, batch);
  }

  /** In the list's order. */
  async read(): Promise<StoredItem[]> {
    const all: StoredItem[] = [];
    for (let after = ""; ; ) {
      const page = await this.engine.documents.list<Item>(this.#places.items, { after, limit: PAGE });
      const heads = page.length > 0 ? await this.engine.heads(page.map(({ data }) => data.runId)) : new Map();
      all.push(...page.map(({ data, version }) => ({ item: data, version, isBegun: heads.has(data.runId) })));
      after = page.at(-1)?.id ?? "";
      if (page.length < PAGE) return all.sort((one, other) => one.item.position - other.item.position);
    }
  }

  /** False if another call has written the item since it was read. */
  async write(stored: StoredItem, change: Partial<Item>): Promise<boolean> {
    const item = { ...stored.item, ...change };
    if (stored.version > 0 && JSON.stringify(item) === JSON.stringify(stored.item)) return true;
    const options = { ifVersion: stored.version, runId: item.runId };
    const version = await this.engine.documents.put(this.#places.items, item.name, item, options);
    if (version === undefined) return false;
    if (!stored.isBegun && stored.item.mark !== item.mark) await this.#unmark(stored.item);
    Object.assign(stored, { item, version });
    return true;
  }

  /** Gives the item another run. What that run was started with, if it has begun, is not known. */
  async pointAt(stored: StoredItem, runId: string): Promise<boolean> {
    stored.isBegun = (await this.engine.heads([runId])).size > 0;
    return this.write(stored, { runId, hash: "", isSampled: undefined });
  }

  async remove({ item, version }: StoredItem): Promise<void> {
    await this.#unmark(item);
    await this.engine.documents.delete(this.#places.items, item.name, { ifVersion: version });
  }

  /**
   * A hash for each entry that has been an item. These outlast `prune`, so that a list which only grows does not have
   * its old rows paid a second time. They hold no name and no value.
   */
  async marks(): Promise<Set<string>> {
    const marks = new Set<string>();
    for await (const { id } of allDocuments(this.engine, this.#places.marks)) marks.add(id);
    return marks;
  }

  /** Call it once the item is stored. */
  async mark(mark: string): Promise<void> {
    await this.engine.documents.put(this.#places.marks, mark, {});
  }

  async #unmark({ mark }: Item): Promise<void> {
    if (mark !== undefined) await this.engine.documents.delete(this.#places.marks, mark);
  }

  /** The path that its list was last read from. */
  async origin(): Promise<string | undefined> {
    return (await this.engine.documents.get<{ path: string }>(BATCHES, this.#places.id))?.data.path;
  }

  async noteOrigin(path: string): Promise<void> {
    await this.engine.documents.put(BATCHES, this.#places.id, { path });
  }
}

/** A member for each entry, in their order, and then one for each stored item that is no longer in the list. */
export function match(entries: Entry[], stored: StoredItem[]): Member[] {
  const found = new Map<Entry, StoredItem>();
  const free = new Set(stored);
  const take = (entry: Entry, one: StoredItem | undefined): void => {
    if (one && free.delete(one)) found.set(entry, one);
  };
  /** Pairs those that are left by a key, first with first. */
  const pairBy = (keyOf: (one: Facts) => string | undefined, fits = (_: Facts, __: Facts) => true): void => {
    const byKey = new Map<string | undefined, StoredItem[]>();
    for (const one of free) {
      const key = keyOf(one.item);
      if (!byKey.get(key)?.push(one)) byKey.set(key, [one]);
    }
    byKey.delete(undefined);
    for (const entry of entries.filter((one) => !found.has(one))) {
      const facts = factsOf(entry);
      take(
        entry,
        byKey.get(keyOf(facts))?.find((one) => free.has(one) && fits(facts, one.item)),
      );
    }
  };
  const isUnnamed = (one: Facts, other: Facts): boolean => one.label === undefined || other.label === undefined;
  pairBy(({ isFiles, source, label, hash }) => (isFiles ? source : JSON.stringify([label, hash])));
  pairBy(({ isFiles, hash }) => (isFiles ? undefined : hash), isUnnamed);
  pairBy(({ label }) => label && fold(label));
  // A row without an id that stands where one has gone is that row, changed.
  const following = new Map(stored.map((one, index) => [stored[index - 1], one]));
  for (const [index, entry] of entries.entries()) {
    const above = index === 0 ? undefined : found.get(entries[index - 1] as Entry);
    const gone = index === 0 || above ? following.get(above) : undefined;
    if (gone && !found.has(entry) && !gone.item.isFiles && isUnnamed(factsOf(entry), gone.item)) take(entry, gone);
  }

  const taken = new Set(stored.map(({ item }) => fold(item.name)));
  const unknown = entries.filter((entry) => !found.has(entry));
  const labels = new Map<string, number>();
  for (const { label = "" } of unknown) labels.set(fold(label), (labels.get(fold(label)) ?? 0) + 1);
  const members = entries.map((entry, position): Member => {
    const known = found.get(entry);
    if (known) return { ...known, entry };
    const name = freeName(entry, taken, labels.get(fold(entry.label ?? "")) === 1);
    return { item: { name, runId: newRunId(), position, ...factsOf(entry) }, version: 0, isBegun: false, entry };
  });
  return [...members, ...[...free].map((one) => ({ ...one, entry: undefined }))];
}

type Facts = Pick<Item, "source" | "label" | "hash" | "isFiles">;

export function factsOf({ source, label, hash, content }: Entry): Facts {
  return { source, label, hash, isFiles: content.kind === "files" };
}

/** By entry. Equal entries are told apart by their order. */
export function marksOf(entries: Entry[]): Map<Entry, string> {
  const counts = new Map<string, number>();
  return new Map(
    entries.map((entry) => {
      const key = JSON.stringify([entry.label, entry.hash]);
      counts.set(key, (counts.get(key) ?? 0) + 1);
      return [entry, digest(key + counts.get(key))];
    }),
  );
}
