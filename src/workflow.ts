/** Binds workflows to `open`, so that `wf.run(input)` works from a plain script. */
import type { Given, Run } from "./engine/index.js";
import type { Config } from "./project/config.js";
import { open } from "./project/open.js";
import type { Accepted, Infer, InferInput } from "./sdk/calls.js";
import { type Callable, defineWorkflow, type WorkflowOptions } from "./sdk/workflow.js";
import type { JsonSchema } from "./values/json-schema.js";
import { misuse } from "./values/options.js";
import type { Exact, Fitting, Schema } from "./values/schemas.js";

export interface Workflow<Input = never, Output = unknown> extends Callable<Input, Output> {
  /** Opens an engine, runs until the run ends or needs a person, and closes it again. */
  run(...given: Given<Input, Omit<Config, "work"> & { id?: string }>): Promise<Run<Output>>;
}

type Standard = Extract<Schema, { "~standard": unknown }>;
type Options<I, O, Input> = Omit<WorkflowOptions<Input>, "input" | "output"> & { input?: I; output?: O };
type Body<Input, Output> = (input: Input) => Output | Promise<Output>;

export function workflow<Input = void, Output = unknown>(
  name: string,
  fn: Body<Input, Output>,
): Workflow<Input, Output>;
export function workflow<I extends Standard, O extends Standard, Result extends Exact>(
  name: string,
  options: Options<I, O, NoInfer<Infer<I>>> & { input: I; output: O },
  fn: Body<Infer<I>, Result> & Fitting<NoInfer<Result>, O>,
): Workflow<InferInput<I>, Infer<O>>;
export function workflow<I extends Standard, Output>(
  name: string,
  options: Options<I, JsonSchema, NoInfer<Infer<I>>> & { input: I },
  fn: Body<Infer<I>, Output>,
): Workflow<InferInput<I>, Output>;
export function workflow<O extends Standard, Result extends Exact, Input = void>(
  name: string,
  options: Options<JsonSchema, O, Input> & { output: O },
  fn: Body<Input, Result> & Fitting<NoInfer<Result>, O>,
): Workflow<Input, Infer<O>>;
export function workflow<Input = unknown, Output = unknown>(
  name: string,
  options: Options<JsonSchema, JsonSchema, Input>,
  fn: Body<Input, Output>,
): Workflow<Input, Output>;
export function workflow<I extends Schema | undefined = undefined, O extends Schema | undefined = undefined>(
  name: string,
  options: Options<I, O, NoInfer<I extends Standard ? Infer<I> : never>>,
  fn: Body<NoInfer<I extends Standard ? Infer<I> : never>, Accepted<O, unknown>>,
): Workflow<InferInput<I>, Infer<O>>;
export function workflow(
  name: string,
  second: WorkflowOptions | Body<never, unknown>,
  third?: Body<never, unknown>,
): Workflow<unknown> {
  // Files run without a type check, and options put last, as for `step`, would lose their policies and budget unseen.
  if (typeof second === "function" && third !== undefined)
    throw misuse(`workflow("${name}")`, "its options come before its function: workflow(name, options, fn).");
  const defined =
    typeof second === "function"
      ? defineWorkflow(name, {}, second)
      : defineWorkflow(name, second, third as Body<never, unknown>);
  const run: Workflow<unknown>["run"] = async (input, { id, ...config } = {}) => {
    const engine = await open({ ...config, work: "own" });
    try {
      return await engine.run(defined, input, { id, until: "input" });
    } finally {
      await engine.close();
    }
  };
  return Object.assign(defined, { run });
}
