/** The tree of `parallel` and `pipeline` branches: who is whose sibling, and who may work now. */

export interface Branch {
  readonly parent: Branch | undefined;
  /** Shared by the branches of one `parallel` or `pipeline`. */
  readonly fork: object | undefined;
  readonly depth: number;
}

export function trunk(): Branch {
  return { parent: undefined, fork: undefined, depth: 0 };
}

/** Whether the two lie in different branches of one fork, so that neither can have seen the other's results. */
export function areSiblings(first: Branch, second: Branch): boolean {
  let [one, other] = [first, second];
  while (one.parent && one.depth > other.depth) one = one.parent;
  while (other.parent && other.depth > one.depth) other = other.parent;
  while (one.parent && other.parent && one.parent !== other.parent) [one, other] = [one.parent, other.parent];
  return one !== other && one.fork === other.fork;
}

export interface Mark {
  readonly seq: number;
  readonly label: string;
}

interface Seen {
  readonly mark: Mark;
  /** The fork through which it came up, if it was not made in the branch itself. */
  readonly fork: object | undefined;
}

/** Finds the latest mark that a branch can see, sibling branches aside, in time that grows only with depth. */
export class Marks {
  /** For each branch, the latest mark in or below it, and the latest that came up another way. */
  #seen: Map<Branch, [Seen, Seen?]> | undefined;

  add(start: Branch, mark: Mark): void {
    this.#seen ??= new Map();
    let fork: object | undefined;
    for (let branch: Branch | undefined = start; branch; fork = branch.fork, branch = branch.parent) {
      const seen = { mark, fork };
      const [best, second] = this.#seen.get(branch) ?? [];
      if (!best || mark.seq > best.mark.seq) this.#seen.set(branch, [seen, best?.fork === fork ? second : best]);
      else if (best.fork !== fork && mark.seq > (second?.mark.seq ?? 0)) this.#seen.set(branch, [best, seen]);
    }
  }

  latest(start: Branch): Mark | undefined {
    if (!this.#seen) return undefined;
    let latest: Mark | undefined;
    let fork: object | undefined;
    for (let branch: Branch | undefined = start; branch; fork = branch.fork, branch = branch.parent) {
      const [best, second] = this.#seen.get(branch) ?? [];
      const mark = (fork && best?.fork === fork ? second : best)?.mark;
      if (mark && mark.seq > (latest?.seq ?? 0)) latest = mark;
    }
    return latest;
  }
}

/** Bounds the bodies at work under one fork. A body needs a slot of every fork around it. */
export class Slots {
  readonly #outer: Slots | undefined;
  #free: number;
  #queue: (() => void)[] = [];
  #next = 0;

  constructor(limit: number, outer: Slots | undefined) {
    this.#free = limit;
    this.#outer = outer;
  }

  acquire(granted: () => void): void {
    const outer = this.#outer;
    const then = outer ? () => outer.acquire(granted) : granted;
    if (this.#free === 0) {
      this.#queue.push(then);
      return;
    }
    this.#free--;
    then();
  }

  release(): void {
    this.#outer?.release();
    const next = this.#queue[this.#next++];
    if (next) {
      next();
      return;
    }
    this.#free++;
    this.#queue = [];
    this.#next = 0;
  }
}

/** One member of a `race`, with all the calls made in it. */
export class Contender {
  #hasLost = false;
  #listeners: (() => void)[] | undefined;

  constructor(private readonly outer: Contender | undefined) {}

  get hasLost(): boolean {
    return this.#hasLost || (this.outer?.hasLost ?? false);
  }

  lose(): void {
    this.#hasLost = true;
    for (const listener of this.#listeners?.splice(0) ?? []) listener();
  }

  /** The listener may be called more than once. */
  whenLost(listener: () => void): void {
    if (this.#hasLost) listener();
    this.#listeners ??= [];
    this.#listeners.push(listener);
    this.outer?.whenLost(listener);
  }
}
