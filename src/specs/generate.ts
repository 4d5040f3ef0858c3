/** The planner: a model writes a spec for a request in plain words, and repairs it until planning finds no fault. */

import type { PolicySet } from "../door/policies/set.js";
import { messageOf } from "../errors.js";
import { agent } from "../sdk/agent.js";
import { goal } from "../sdk/goal.js";
import { step } from "../sdk/step.js";
import { type Described, defineWorkflow } from "../sdk/workflow.js";
import { schemaNames } from "../tools/builtin/named-schemas.js";
import { type Callee, calleeNamed, calleeNames } from "./compile/callees.js";
import { planOf, type Surroundings } from "./compile/plan.js";
import { pathText } from "./compile/references.js";
import { workflowOf } from "./run/workflow.js";

export interface Request {
  text: string;
  /** Data beside the request's words. */
  input?: Record<string, unknown> | undefined;
  /** What the spec must have, beside those of the settings. */
  policies: readonly string[];
}

/** It holds no personal data: its input has placeholders. */
export interface Proposal {
  rationale: string;
  spec: Record<string, unknown>;
  input: Record<string, unknown>;
}

export interface Outcome {
  proposal: Proposal;
  /** What was still wrong after the last attempt. */
  faults?: string | undefined;
}

export interface Planner {
  /** Takes no input, so that the request reaches the journal only as the model sees it. */
  workflow: Described<undefined, Outcome>;
  /** The input to run the proposed spec with. */
  inputFor(proposal: Proposal): Record<string, unknown>;
}

const ATTEMPTS = 3;
const LONGEST_SAMPLE = 2000;

const REPLY = {
  type: "object",
  properties: { rationale: { type: "string" }, spec: { type: "object" }, input: { type: "object" } },
  required: ["rationale", "spec", "input"],
};

const INSTRUCTIONS = `Write a workflow spec that does what the request asks, with as few steps as it needs.
Reply with: rationale, a sentence or two on why these steps; spec; and input, any values from the request that the spec refers to.

A spec looks like this:
{"workflow_id": "short_name", "description": "What it does.", "policies": [],
 "steps": [{"step_id": "first", "tool_name": "some_tool", "tool_args": {"text": "{{input.text}}"}}],
 "output": {"answer": "{{steps.first.output.some_field}}"}}

- Use only the listed tools, with the arguments and outputs that their schemas give.
- A step may refer to the input and to the outputs of steps above it. There are no expressions, conditions or loops.
- Without "output", the result is the output of the last step.
- The fields under given_input are in the input already. Refer to them, and do not copy them.
- Keep the request's data out of the spec, so that it can be used again: put it in input and refer to it.
- Text in square brackets such as [EMAIL_1] stands for personal data. It may stand in input, never in the spec.
- The spec keeps every policy in required_policies. Add privacy_strict if the request asks to redact personal data.
  Under it, text from the input must pass through pii_redact before it reaches a tool that is not tagged pii_safe.
- If the tools cannot do what is asked, give an empty list of steps.
- If previous and faults are given, correct every fault.`;

export async function plannerFor(request: Request, around: Surroundings): Promise<Planner> {
  const { settings, authority } = around.services;
  const judge = authority.policies;
  // The model has no need of personal data, so it sees none, whatever the policies are.
  const redactor = judge.redactor();
  const quoted = /:\s+(\S.*)/s.exec(request.text)?.[1];
  const given = { text: quoted ?? request.text, ...request.input };
  await redactor.consult([request.text, given]);
  const seen = redactor.redact({ request: request.text, given }).value;
  const required = [...new Set([...(settings.policies ?? []), ...request.policies])];

  const inputFor = (proposal: Proposal): Record<string, unknown> => {
    // Without a colon, only the model can tell which part of the request is its data.
    const own = redactor.restore(proposal.input);
    const { text, ...rest } = { ...own, text: quoted ?? own.text ?? request.text, ...request.input };
    const usesText = /\{\{\s*input(\s*\}\}|\.text\b|\[)/.test(JSON.stringify(proposal.spec));
    return usesText || request.input?.text !== undefined ? { text, ...rest } : rest;
  };

  /** A policy that was asked for, or that an earlier attempt had, is put back: dropping it repairs nothing. */
  const withPolicies = ({ rationale, spec, input }: Proposal, previous: Proposal | undefined): Proposal => {
    const listed = (one?: Proposal["spec"]): unknown[] => [one?.policies ?? []].flat();
    const kept = listed(previous?.spec).filter((name) => judge.unknown([String(name)]).length === 0);
    return { rationale, spec: { ...spec, policies: [...new Set([...required, ...kept, ...listed(spec)])] }, input };
  };

  async function faultsIn(proposal: Proposal): Promise<string[]> {
    const faults: string[] = [];
    const plan = await planOf(proposal.spec, around, (path, message, severity) => {
      if (severity !== "warning") faults.push(path.length > 0 ? `${pathText(path)}: ${message}` : message);
    });
    const written = JSON.stringify(proposal.spec);
    if (redactor.restore(written) !== written)
      faults.push("The spec holds a placeholder. Put it in input, and refer to it.");
    if (faults.length > 0) return faults;
    const parsing = workflowOf(plan).definition.parseInput(inputFor(proposal));
    return parsing.then(
      () => [],
      (error) => [messageOf(error)],
    );
  }

  const brief = {
    request: seen.request,
    given_input: Object.fromEntries(Object.entries(seen.given).map(([name, value]) => [name, sampleOf(value)])),
    required_policies: required,
    tools: catalogueOf(around, judge, required),
    schemas: schemaNames(around.dirs),
  };
  const workflow = defineWorkflow("plan", { policies: required }, async (): Promise<Outcome> => {
    const { value, passed, feedback } = await goal<undefined, Proposal>(
      async (previous, faults) => {
        const input = { ...brief, previous: previous && { spec: previous.spec, input: previous.input }, faults };
        return withPolicies(
          (await agent("write", { prompt: INSTRUCTIONS, input, returns: REPLY })) as Proposal,
          previous,
        );
      },
      async (proposal) => {
        if (isEmpty(proposal)) return true;
        const faults = await step("check", async () => redactor.redact(await faultsIn(proposal)).value, {
          input: proposal,
        });
        return { passed: faults.length === 0, feedback: faults.join("\n") };
      },
      { maxIters: ATTEMPTS },
    );
    if (isEmpty(value)) return { proposal: value, faults: "It found no way to do this with the project's tools." };
    return { proposal: value, faults: passed ? undefined : feedback };
  });
  return { workflow: workflow as Described<undefined, Outcome>, inputFor };
}

function isEmpty({ spec: { steps } }: Proposal): boolean {
  return Array.isArray(steps) && steps.length === 0;
}

/** Without the tools that the policies would refuse. */
function catalogueOf({ services: { tools } }: Surroundings, judge: PolicySet, policies: string[]): object[] {
  return calleeNames(tools)
    .map((name) => calleeNamed(tools, name) as Callee)
    .filter(({ tool }) => !tool || judge.objections(policies, tool).length === 0)
    .map(({ name, description, tags, input, output }) => ({ name, description, tags, input, output }));
}

/** Enough of a long value to show its form. */
function sampleOf(value: unknown): unknown {
  const text = JSON.stringify(value) ?? "";
  return text.length > LONGEST_SAMPLE ? `${text.slice(0, LONGEST_SAMPLE)}…` : value;
}
