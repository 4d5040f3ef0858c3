/** The workflows that an engine can run: those it was given, and the children that those call. */
import type { RunRow } from "../store/rows.js";
import type { Definition } from "./contracts.js";
import type { Core } from "./core.js";
import { dryRun } from "./forecast.js";
import { checkName } from "./ids.js";

export class Catalog {
  readonly #byQueue = new Map<string, Definition>();
  /** Children that were not given to the engine. Their runs go in their parent's queue. */
  readonly #children = new Map<string, Definition>();

  constructor(private readonly core: Core) {}

  /** Replaces any definition with the same queue. Gives the queue. */
  add(definition: Definition): string {
    const queue = definition.queue ?? definition.name;
    if (this.#byQueue.get(queue) === definition) return queue;
    checkName("A workflow's name", definition.name);
    if (this.#byQueue.has(queue)) this.#children.clear();
    this.#byQueue.set(queue, definition);
    return queue;
  }

  get queues(): string[] {
    return [...this.#byQueue.keys()];
  }

  get definitions(): Definition[] {
    return [...this.#byQueue.values()];
  }

  queueFor(definition: Definition, parent: RunRow): string {
    const own = definition.queue ?? definition.name;
    if (this.#byQueue.get(own) === definition) return own;
    this.#children.set(`${parent.queue}\n${definition.name}`, definition);
    return parent.queue;
  }

  definitionFor(row: RunRow): Definition | undefined | Promise<Definition | undefined> {
    if (row.parentId === null) return this.#byQueue.get(row.queue);
    return this.#knownChild(row) ?? this.#discover(row, row.parentId);
  }

  #knownChild({ queue, workflow }: RunRow): Definition | undefined {
    const given = this.#byQueue.get(queue);
    return this.#children.get(`${queue}\n${workflow}`) ?? (given?.name === workflow ? given : undefined);
  }

  /** After a restart, only a replay of the parent shows which code a child is. */
  async #discover(row: RunRow, parentId: string): Promise<Definition | undefined> {
    const parent = await this.core.row(parentId);
    const definition = await this.definitionFor(parent);
    if (!definition) return undefined;
    const reading = await this.core.read(parentId);
    reading.history.assumeApplied();
    const { steps } = await dryRun(this.core, parent, reading, definition);
    return steps
      .map(({ step }) => step.call.child?.definition)
      .find((child) => child?.name === row.workflow && this.queueFor(child, parent));
  }
}
