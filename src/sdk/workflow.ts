/** `workflow`: names a function as a workflow. Calling the result inside a run starts a child run. */
import type { Definition, OnChange, Runnable } from "../engine/contracts.js";
import { checkName } from "../engine/ids.js";
import { checkSchema, type JsonSchema, jsonSchemaOf, parse, type Schema } from "../engine/schemas.js";
import { checkOnChange, checkOptions, inScope, type Key, keyOf, misuse, resultCheck } from "./calls.js";

export interface WorkflowOptions {
  description?: string | undefined;
  /** Input that does not fit creates no run. */
  input?: Schema | undefined;
  /** Output that does not fit fails the run with `workflow_schema`. */
  output?: Schema | undefined;
  /** What to do, in place of asking, when new code gives a recorded step other arguments. */
  onChange?: OnChange | undefined;
}

export interface ChildOptions {
  key?: Key | undefined;
  /** The child's run id. A run that already has it is attached to, whichever run started it. */
  id?: string | undefined;
}

/** What every form of workflow says about itself. */
export interface Described<Input = never, Output = unknown> extends Runnable<Input, Output> {
  readonly name: string;
  readonly description: string | undefined;
  readonly inputSchema: JsonSchema | undefined;
  readonly outputSchema: JsonSchema | undefined;
}

export interface Callable<Input, Output> extends Described<Input, Output> {
  (input: Input, options?: ChildOptions): Promise<Output>;
}

export function defineWorkflow(
  name: string,
  options: WorkflowOptions,
  fn: (input: never) => unknown,
): Callable<unknown, unknown> {
  checkName("A workflow's name", name);
  const what = `workflow("${name}")`;
  if (typeof fn !== "function") throw misuse(what, "its last argument must be a function.");
  checkOptions(what, options, ["description", "input", "output", "onChange"]);
  const { description, input, output, onChange } = options;
  checkOnChange(what, onChange);
  if (input !== undefined) checkSchema(input, `${what}: input`);
  if (output !== undefined) checkSchema(output, `${what}: output`);
  const definition: Definition = {
    name,
    onChange,
    parseInput: async (value) => (input ? parse(input, value, "bad_input", `The input of "${name}"`) : value),
    async execute(value) {
      const result = await fn(value as never);
      return output ? parse(output, result, "workflow_schema", `The output of "${name}"`) : result;
    },
  };
  const child = (value: unknown, childOptions: ChildOptions = {}): Promise<unknown> =>
    inScope(`The workflow "${name}"`, (scope) => {
      checkOptions(what, childOptions, ["key", "id"]);
      const { id, key } = childOptions;
      if (id !== undefined) checkName("A run's id", id);
      const { json, accept } = resultCheck(what, output, "workflow_schema");
      return scope.call({
        kind: "child",
        mode: "child",
        name,
        key: keyOf(what, key),
        args: { input: value, id, returns: json },
        child: { definition, id },
        accept,
        body: (task) => task.runChild(),
      });
    });
  const schemas = { inputSchema: input && jsonSchemaOf(input), outputSchema: output && jsonSchemaOf(output) };
  return Object.assign(Object.defineProperty(child, "name", { value: name }), { definition, description, ...schemas });
}

/** True for a workflow made by any copy of this package. */
export function isWorkflow(value: unknown): value is Described {
  const definition = (value as Partial<Runnable> | null | undefined)?.definition;
  return typeof definition?.execute === "function";
}
