/** One call, from the moment that the workflow makes it until its result is released. */
import { messageOf, StepwellError } from "../../errors.js";
import { digest } from "../../values/ids.js";
import type { Values } from "../../values/pack.js";
import { areIdentical, canonical, type Packed } from "../../values/packed.js";
import type { Call, Recorded, Why } from "../contracts.js";
import type { Outcome } from "../journal/entries.js";
import { toError } from "../journal/failures.js";
import type { StepRecord } from "../journal/record.js";
import type { Branch, Mark } from "./branches.js";
import type { Placed } from "./release-order.js";
import type { Scope } from "./scope.js";

export class PendingCall implements Placed {
  readonly path: string;
  readonly identity: string;
  readonly args: Packed;
  readonly fp: string;
  /** The place of the result that was released last before the call. */
  readonly after: number;
  /** The promise that the workflow was given. */
  promise: Promise<unknown> | undefined;

  /** The record that the call uses or makes. */
  record: StepRecord | undefined;
  /** The record that the call is a redo of, and why. */
  old: StepRecord | undefined;
  why: Why | undefined;
  /** The record with the call's identity and fingerprint, whatever became of it. */
  match: StepRecord | undefined;
  /** An earlier version that fits the call, and comes back once a person has let go of their edit of a later one. */
  earlier: StepRecord | undefined;
  /** For a child: the change before the call that its run has yet to be told of. */
  upstream: Mark | undefined;
  /** For a child: its run must replay, because it would now do something else. */
  childMustReplay = false;

  place: number | undefined;
  isHolding = false;
  outcome: Outcome | undefined;
  /** For a call with `onRelease` whose body has ended in this pass. A dry pass writes them to no record. */
  notes: Packed | undefined;
  /** What a look-ahead gives the workflow in place of the outcome. */
  standIn: { value: unknown } | undefined;
  onTurn: (() => void) | undefined;
  changedSeq = 0;
  assumed = false;
  /** A dry pass found that the call's body has to run. */
  due = false;

  constructor(
    readonly scope: Scope,
    readonly call: Call,
    readonly order: number,
    private readonly resolve: (value: unknown) => void,
    private readonly reject: (error: unknown) => void,
    private readonly values: Values,
    /** The record that the call most likely matches. If it does, its fingerprint need not be made again. */
    likely: StepRecord | undefined,
  ) {
    const declared: Record<string, unknown> = {};
    for (const name in call.args) if (call.args[name] !== undefined) declared[name] = call.args[name];
    this.args = values.packArguments(declared, `${call.kind} "${call.name}": options`);
    const isLikely = likely?.header.kind === call.kind && areIdentical(likely.header.args, this.args);
    this.fp = isLikely ? likely.header.fp : digest(call.kind + canonical(this.args));
    this.path = scope.pathOf(call);
    this.identity = identityOf(scope.results.group?.id, this.path);
    this.after = scope.results.lastPlace;
  }

  get key(): string {
    const group = this.scope.results.group;
    return (this.record ?? this.old)?.key ?? (group ? `${group.key}/${this.path}` : this.path);
  }

  /** The same for calls with the same identity and fingerprint. */
  get signature(): string {
    return `${this.identity}#${this.fp}`;
  }

  get branch(): Branch {
    return this.scope.branch;
  }

  get isOnce(): boolean {
    return this.call.once === true;
  }

  get hasLost(): boolean {
    return this.scope.hasLost;
  }

  deliver(): void {
    const { outcome, values } = this;
    try {
      this.call.onRelease?.(this.#recorded());
      if (this.standIn) this.resolve(this.standIn.value);
      else if (outcome?.error) this.reject(toError(outcome.error, values));
      else this.resolve(values.unpack(outcome?.output ?? null));
    } catch (cause) {
      // No `catch` in the workflow may take this for the step's own failure.
      throw new StepwellError("bad_value", `The result of "${this.key}" cannot be read: ${messageOf(cause)}`, {
        cause,
      });
    }
  }

  #recorded(): Recorded {
    const { outcome, values, standIn } = this;
    const source = this.record ?? this.old;
    const object = (packed: Packed) => values.unpack(packed) as Record<string, unknown>;
    return {
      args: object(source?.header.args ?? this.args),
      notes: object(this.notes ?? source?.notes ?? {}),
      result: standIn ?? (outcome?.error ? undefined : { value: values.unpack(outcome?.output ?? null) }),
    };
  }
}

export function identityOf(parent: number | undefined, path: string): string {
  return parent === undefined ? path : `${parent}#${path}`;
}
