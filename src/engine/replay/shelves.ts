/** The indexes through which the matcher finds records. */
import type { StepRecord } from "../journal/record.js";

/** Records in the order of their calls, with a cursor past those that are used up. */
export class Shelf {
  records: StepRecord[] | undefined;
  /** The next free `n` for a new record with this identity and fingerprint. */
  n = 0;
  #first = 0;

  add(record: StepRecord): void {
    if (this.records) this.records.push(record);
    else this.records = [record];
  }

  /** The first record that is wanted. One that is spent must stay so. */
  find(spent: Test, wanted: Test): StepRecord | undefined {
    const { records = [] } = this;
    for (let index = this.#first; index < records.length; index++) {
      const record = records[index] as StepRecord;
      if (!spent(record)) {
        if (wanted(record)) return record;
      } else if (index === this.#first) this.#first++;
    }
    return undefined;
  }
}

type Test = (record: StepRecord) => boolean;

/** The records of one identity, by fingerprint. Most identities have one fingerprint, and then need no map. */
export class Namesakes {
  /** How many steps have had the identity, not counting redos. */
  lines = 0;
  readonly #first = new Shelf();
  #others: Map<string, Shelf> | undefined;

  constructor(private readonly firstFp: string) {}

  get(fp: string): Shelf | undefined {
    return fp === this.firstFp ? this.#first : this.#others?.get(fp);
  }

  getOrAdd(fp: string): Shelf {
    if (fp === this.firstFp) return this.#first;
    this.#others ??= new Map();
    return shelfIn(this.#others, fp);
  }
}

export function shelfIn(index: Map<string, Shelf>, key: string): Shelf {
  let shelf = index.get(key);
  if (!shelf) {
    shelf = new Shelf();
    index.set(key, shelf);
  }
  return shelf;
}
