/** `step`: any code, run once and recorded. */

import { runBody } from "../door/body.js";
import type { Services } from "../door/services.js";
import type { Task } from "../engine/index.js";
import { checkOptions, misuse } from "../values/options.js";
import type { Exact, Fitting, Schema } from "../values/schemas.js";
import {
  type Accepted,
  checkSwitch,
  checkText,
  type Infer,
  inScope,
  resultCheck,
  WORK_OPTIONS,
  type WorkOptions,
  workOf,
} from "./calls.js";

export interface StepContext<Input = unknown> {
  /** A copy of the step's `input`, as it is recorded. */
  readonly input: Input;
  readonly runId: string;
  /** Aborted on a time-out or a cancellation. */
  readonly signal: AbortSignal;
  /** From 1. */
  readonly attempt: number;
  /** The same across attempts and crashes, and new for a redo. */
  readonly idempotencyKey: string;
}

export interface StepOptions<Input = unknown> extends WorkOptions {
  /** All that the body uses. Without it, the step is redone whenever a step before it changes. */
  input?: Input;
  /** The body has no effects, so an earlier result for the same input may come back without running. */
  pure?: boolean | undefined;
  /** Never repeated without a person's word. It needs `input`. */
  once?: boolean | undefined;
}

const OPTIONS = [...WORK_OPTIONS, "input", "returns", "once", "pure"];

export function step<S extends Schema, Result extends Exact, Input = unknown>(
  name: string,
  fn: (context: StepContext<Input>) => Result | Promise<Result>,
  options: StepOptions<Input> & { returns: S } & Fitting<Result, S>,
): Promise<Infer<S>>;
export function step<T, Input = unknown>(
  name: string,
  fn: (context: StepContext<Input>) => T | Promise<T>,
  options?: StepOptions<Input>,
): Promise<T>;
export function step<S extends Schema | undefined = undefined, Input = unknown>(
  name: string,
  fn: (context: StepContext<Input>) => Accepted<S, unknown> | Promise<Accepted<S, unknown>>,
  options: StepOptions<Input> & { returns?: S },
): Promise<unknown>;
export function step(
  name: string,
  fn: (context: StepContext) => unknown,
  options: StepOptions & { returns?: Schema } = {},
): Promise<unknown> {
  const what = `step("${name}")`;
  return inScope(what, (scope) => {
    checkText(what, "its name", name);
    if (typeof fn !== "function") throw misuse(what, "its second argument must be a function, as in () => work().");
    checkOptions(what, options, OPTIONS);
    const { key, timeoutMs, onChange, retry, once } = workOf(what, options);
    const hiddenInputs = !("input" in options);
    if (once && hiddenInputs)
      throw misuse(what, "a once step must declare its input, so that a repeat can be recognised.");
    const { pure } = options;
    checkSwitch(what, "pure", pure);
    if (once && pure) throw misuse(what, "a once step has effects, so it cannot be pure.");
    const { json, accept, check } = resultCheck(what, options.returns, "step_schema");
    const standIn = (scope.run.services as Services | undefined)?.standIns?.("step", name);
    const perform = (task: Task): unknown =>
      standIn
        ? standIn({ name, key, input: options.input, attempt: task.attempt } as never)
        : runBody(task, { once, timeoutMs }, () => fn(contextOf(task)));
    return scope.call({
      kind: "step",
      mode: "work",
      name,
      // Spreading them would be a large part of a replayed step's cost.
      key,
      timeoutMs,
      onChange,
      retry,
      once,
      args: { input: options.input, returns: json },
      hiddenInputs,
      unique: hiddenInputs,
      code: fn,
      pure,
      accept,
      body: accept ? async (task) => check(await perform(task)) : perform,
    });
  });
}

/** Most bodies use none of this, so each part is made when it is first read. */
class LazyContext implements StepContext {
  readonly #task: Task;
  #args: Task["args"] | undefined;

  constructor(task: Task) {
    this.#task = task;
  }

  get input(): unknown {
    this.#args ??= this.#task.args;
    return this.#args.input;
  }

  get runId(): string {
    return this.#task.run.id;
  }

  get signal(): AbortSignal {
    return this.#task.signal;
  }

  get attempt(): number {
    return this.#task.attempt;
  }

  get idempotencyKey(): string {
    return this.#task.idempotencyKey;
  }
}

const PARTS: (string | symbol)[] = ["input", "runId", "signal", "attempt", "idempotencyKey"];

/** Shows the getters as own properties, so that spreading works. Defining them on each context would take far longer. */
const AS_OWN: ProxyHandler<StepContext> = {
  get: (context, key) => Reflect.get(context, key),
  ownKeys: (context) => [...PARTS, ...Reflect.ownKeys(context)],
  getOwnPropertyDescriptor: (context, key) =>
    PARTS.includes(key)
      ? { enumerable: true, configurable: true, get: () => Reflect.get(context, key) }
      : Reflect.getOwnPropertyDescriptor(context, key),
};

export function contextOf(task: Task): StepContext {
  return new Proxy(new LazyContext(task), AS_OWN);
}
