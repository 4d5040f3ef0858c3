/** A plan as an ordinary workflow, whose output is the envelope around its result. */

import { missingCapabilities } from "../../door/tokens/grant.js";
import { currentScope, type Definition, type RunContext, type Scope } from "../../engine/index.js";
import { StepwellError } from "../../errors.js";
import { type Described, defineWorkflow } from "../../sdk/workflow.js";
import { checkInput, impliedInput } from "../compile/fitting.js";
import { batchesOf } from "../compile/order.js";
import type { CompiledSpec, PlannedStep } from "../compile/planned.js";
import { follow, type Lookup } from "../compile/references.js";
import { callStep, fillFor } from "./calls.js";
import { envelopeSchema, sealResult } from "./envelope.js";

const AT_ONCE = 8;

export function workflowOf(plan: CompiledSpec): Described<unknown> {
  const { name, description, policies, inputSchema: input, outputSchema: output } = plan;
  const plain = defineWorkflow(name, { description, policies, input, output }, (given) => execute(plan, given));
  const definition: Definition = {
    ...plain.definition,
    context(inherited, runId) {
      checkCapabilities(plan, inherited);
      return { ...plain.definition.context?.(inherited, runId), evidence: true, spec: name };
    },
    async parseInput(given) {
      const value = await plain.definition.parseInput(given ?? {});
      await checkInput(plan, value);
      return value;
    },
    conclude: sealResult,
  };
  return {
    name,
    description,
    definition,
    inputSchema: input ?? impliedInput(plan),
    outputSchema: envelopeSchema(output),
  };
}

function checkCapabilities({ name, steps }: CompiledSpec, context: RunContext): void {
  const missing = missingCapabilities(
    context,
    steps.flatMap(({ capabilities }) => capabilities),
  );
  if (missing.length === 0) return;
  const message = `The token does not cover ${missing.join(", ")}, which "${name}" needs. Make another with "stepwell token".`;
  throw new StepwellError("capability_denied", message, { retryable: false, details: { missing } });
}

async function execute(plan: CompiledSpec, input: unknown): Promise<unknown> {
  const scope = currentScope(`The spec "${plan.name}"`);
  checkCapabilities(plan, scope.run.context);
  const outputs = new Map<string, unknown>();
  const lookup: Lookup = (reference) => {
    if (reference.root === "env") return reference.text;
    return follow(reference.root === "input" ? input : outputs.get(reference.step), reference);
  };
  const run = async (step: PlannedStep, within: Scope): Promise<void> => {
    outputs.set(step.id, await callStep(within, step, lookup));
  };
  for (const batch of batchesOf(plan.steps))
    await (batch.length === 1 ? run(batch[0] as PlannedStep, scope) : overlap(batch, scope, run));
  return plan.output
    ? fillFor("The output cannot be made", plan.output, lookup)
    : outputs.get(plan.steps.at(-1)?.id as string);
}

/** Each step begins when those that it refers to have ended. All end before the first failure is thrown. */
async function overlap(
  batch: PlannedStep[],
  scope: Scope,
  run: (step: PlannedStep, within: Scope) => Promise<void>,
): Promise<void> {
  const fork = scope.fork(AT_ONCE, batch.length);
  const ended = new Map<string, Promise<void>>();
  for (const step of batch) {
    // A sibling branch, but with no prefix: a step's key is its step_id wherever it is listed.
    const within = fork();
    const ready = Promise.all(step.needs.map((id) => ended.get(id)));
    ended.set(
      step.id,
      ready.then(() => run(step, within)),
    );
  }
  for (const outcome of await Promise.allSettled(ended.values()))
    if (outcome.status === "rejected") throw outcome.reason;
}
