/** Checks the evidence of a run's tool calls against what its journal holds. */
import type { Engine } from "../../engine/engine.js";
import type { StepView } from "../../engine/steps.js";
import { type Authority, authorityOf } from "../policies/authority.js";
import { type Evidence, flawIn } from "./evidence.js";
import { hashValue } from "./signing.js";

export interface Attestation {
  /** There was evidence, and every tool call's holds. It says nothing of whether the run succeeded. */
  verified: boolean;
  /** Where the tools ran, in order, with no name twice in a row. */
  execution_path: string[];
  /** A fallback or a failover was used. */
  degraded: boolean;
}

export interface CheckedCall {
  run_id: string;
  step: string;
  tool: string;
  /** Only where the evidence holds. */
  node?: string | undefined;
  problem?: string | undefined;
  degraded: boolean;
  evidence?: Evidence | undefined;
}

/** A cached result comes with the notes of the call that made it. */
interface Fallback {
  run?: string;
  notes?: { evidence?: Evidence };
}

export async function evidenceOf(engine: Engine, runId: string): Promise<Attestation> {
  return summarize(await checkCalls(engine, runId));
}

/** For a run that has not ended yet, and has its steps at hand. */
export async function attestSteps(steps: readonly StepView[], runId: string, services: unknown): Promise<Attestation> {
  return summarize(await checkSteps(authorityOf(services), runId, steps, new Set([runId])));
}

/** Each tool call of the run and of the runs below it. */
export async function checkCalls(engine: Engine, runId: string): Promise<CheckedCall[]> {
  return checkSteps(authorityOf(engine.services), runId, (await engine.get(runId)).steps, new Set([runId]));
}

export function summarize(calls: readonly CheckedCall[]): Attestation {
  const nodes = calls.flatMap(({ node }) => node ?? []);
  return {
    verified: calls.length > 0 && calls.every(({ problem }) => problem === undefined),
    execution_path: nodes.filter((node, index) => node !== nodes[index - 1]),
    degraded: calls.some(({ degraded }) => degraded),
  };
}

async function checkSteps(
  authority: Authority,
  runId: string,
  steps: readonly StepView[],
  seen: Set<string>,
): Promise<CheckedCall[]> {
  const calls: CheckedCall[] = [];
  for (const step of steps) {
    if (step.status !== "completed" && step.status !== "failed") continue;
    const { childId } = step;
    if (childId !== undefined && seen.size < seen.add(childId).size)
      for (const call of await checkSteps(authority, childId, (await authority.engine.get(childId)).steps, seen))
        calls.push(call);
    // A call that was refused, or that no node answered, ran nowhere and has no result to vouch for.
    if (step.kind === "tool" && (step.status === "completed" || step.notes.evidence))
      calls.push(await checkStep(authority, runId, step));
  }
  return calls;
}

async function checkStep({ keys }: Authority, runId: string, step: StepView): Promise<CheckedCall> {
  const fallback = step.notes.fallback as Fallback | undefined;
  const evidence = (fallback ? fallback.notes?.evidence : step.notes.evidence) as Evidence | undefined;
  const tool = String(step.args.tool);
  const degraded = fallback !== undefined || [step, ...step.attempts].some(({ notes }) => notes.failover !== undefined);
  const call = { run_id: runId, step: step.key, tool, degraded, evidence };
  if (step.edit) return { ...call, problem: `its result was edited${step.edit.by ? ` by ${step.edit.by}` : ""}` };
  if (!evidence) return { ...call, problem: "it left no evidence" };
  const known = await keys.find(evidence.key);
  if (!known) return { ...call, problem: "it is signed with an unknown key" };
  const outcome = step.status === "completed" ? { ok: true, result: hashValue(step.output) } : {};
  const expected = {
    run: fallback?.run ?? runId,
    tool,
    node: known.holder,
    args: hashValue(step.args.input),
    ...outcome,
  };
  const problem = flawIn(evidence, known.key, expected);
  return problem ? { ...call, problem } : { ...call, node: evidence.node };
}
