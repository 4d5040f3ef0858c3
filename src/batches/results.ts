/** What one item has come to: its fields, its state, and who approved it. */

import { posix } from "node:path";
import { maskFor } from "../door/policies/mask.js";
import type { Engine, Provenance, RunDetail, StepView } from "../engine/index.js";
import type { Envelope } from "../specs/run/envelope.js";
import { type Json, parseJson, toJson } from "../values/json.js";
import { isRecord } from "../values/plain.js";
import { distinctNames } from "../values/review-terms.js";
import { type Content, type Files, isVerdictFile, outputOf, verdictIn } from "../workspaces/contracts/index.js";
import { hasGate } from "../workspaces/job/gate.js";
import { readStatus } from "../workspaces/operations/status.js";
import { hashFiles, stepOf } from "../workspaces/state/job.js";
import type { Snapshot, StageSnapshot } from "../workspaces/sync/snapshot.js";
import type { Workspace } from "../workspaces/workspace.js";

export interface Field {
  /** The stage that made it, or `output`. It goes before the name where that alone would not do. */
  owner: string;
  /** Empty for all of what its owner made. */
  name: string;
  /** It is known by its name alone, unless another column has that too. */
  isTyped: boolean;
  value: Json;
}

export interface Approval {
  step: string;
  /** Nothing where it is not approved as it stands. */
  by: string | undefined;
}

export interface ItemResult {
  runId?: string | undefined;
  state: string;
  /** Of a job: the first that is not done. */
  stage?: string | undefined;
  fields: Field[];
  approvals: Approval[];
  /** The stages or steps whose results a person has changed. */
  edited: string[];
  error?: string | undefined;
}

export const UNSEEN = "unseen";

type Decided = Provenance & { unseen?: boolean; approvedBy?: string[] };

function approverOf({ unseen, approvedBy = [], by }: Decided): string {
  return unseen ? UNSEEN : distinctNames([...approvedBy, by]).join(", ") || "someone unnamed";
}

/** A field of a field is a column such as `address.town`. */
function fieldsIn(owner: string, value: Json, name = "", above = ""): Field[] {
  if (!isRecord(value)) return [{ owner, name: above || name, isTyped: above !== "", value }];
  return Object.entries(value).flatMap(([key, part]) => fieldsIn(owner, part, name, above ? `${above}.${key}` : key));
}

export async function resultOfRun(engine: Engine, runId: string): Promise<ItemResult> {
  const run = await engine.get(runId);
  const { status, output, context, workflow, error } = run;
  const result = status === "completed" && context.spec === workflow ? (output as Envelope).result : output;
  const steps = await stepsOfFamily(engine, run, new Set([runId]));
  const mask = maskFor(engine, context);
  return {
    runId,
    state: status,
    fields: result === undefined ? [] : fieldsIn("output", toJson(result)),
    approvals: steps.flatMap(approvalIn),
    edited: steps.flatMap(({ name, edit, notes }) => (edit || notes.edited === true ? name : [])),
    error: error && mask(error.message),
  };
}

async function stepsOfFamily(engine: Engine, { steps }: RunDetail, seen: Set<string>): Promise<StepView[]> {
  const all = steps.filter(({ status }) => status !== "unreached" && status !== "abandoned");
  for (const { childId } of [...all])
    if (childId !== undefined && seen.size < seen.add(childId).size)
      all.push(...(await stepsOfFamily(engine, await engine.get(childId), seen)));
  return all;
}

/** Of a gate, or of a question that is answered with approve or reject. */
function approvalIn({ kind, name, status, args, output, notes, edit }: StepView): Approval[] {
  const action = isRecord(output) ? output.action : undefined;
  if (kind !== "review" && (kind !== "ask" || (args.returns !== undefined && action !== "approve"))) return [];
  const isApproved = status === "completed" && (kind === "review" || action === "approve");
  if (!isApproved) return [{ step: name, by: undefined }];
  return [{ step: name, by: notes.timedOut && !edit ? "its default" : approverOf(edit ?? notes) }];
}

/** With any edit that is on disk. */
export async function resultOfJob(engine: Engine, job: Workspace): Promise<ItemResult> {
  const { snapshot, status } = await readStatus(job.opened);
  const open = status.stages.find(({ state }) => state !== "done");
  const error = snapshot.run?.error ?? open?.error;
  const made = snapshot.stages.filter(({ result }) => result);
  return {
    runId: status.runId,
    state: snapshot.run?.status === "cancelled" ? "cancelled" : (open?.state ?? "done"),
    stage: open?.name,
    fields: made.flatMap(fieldsOfStage),
    approvals: made.flatMap((stage) => approvalOfStage(snapshot, stage)),
    edited: made.flatMap(({ stage, edited }) => (edited ? stage.name : [])),
    error: error && maskFor(engine, snapshot.run?.context ?? {})(error.message),
  };
}

function fieldsOfStage({ stage, result }: StageSnapshot): Field[] {
  const files = Object.entries(result?.files ?? {}).filter(([path]) => !isVerdictFile(stage, path));
  const declared = stage.contract.outputs.filter(({ path }) => !isVerdictFile(stage, path));
  const outputs = files.flatMap(([path, content]) => {
    // A file whose name differs from job to job, such as `[topic].md`, is still one column.
    const { path: pattern = path } = outputOf(stage, path) ?? {};
    const isAlone = files.filter(([other]) => outputOf(stage, other)?.path === pattern).length === 1;
    const name = files.length === 1 && declared.length === 1 ? "" : posix.basename(isAlone ? pattern : path);
    const fields = fieldsIn(stage.name, valueIn(path, content), name);
    const isOneOfSeveral = files.filter(([other]) => other.endsWith(".json")).length > 1;
    const own = ({ name: field }: Field): string => `${posix.parse(name).name}.${field}`;
    return fields.map((field) => (field.isTyped && isOneOfSeveral ? { ...field, name: own(field) } : field));
  });
  const verdict = verdictIn(stage, result?.files ?? {});
  return [...(verdict ? [{ owner: stage.name, name: "verdict", isTyped: false, value: verdict }] : []), ...outputs];
}

/** JSON that an edit has broken is shown as the text that it is. */
function valueIn(path: string, content: Content): Json {
  if (typeof content !== "string") return `[${posix.basename(path)}: ${content.length} bytes]`;
  try {
    return /\.json$/i.test(path) ? toJson(parseJson(content, path)) : content.trim();
  } catch {
    return content.trim();
  }
}

/** An approval counts only for the files that it was given for. */
function approvalOfStage({ steps }: Snapshot, { stage, step, result }: StageSnapshot): Approval[] {
  if (!result) return [];
  const hash = hashFiles(result.files);
  if (result.approved === hash) return [{ step: stage.name, by: approverOf(step?.edit ?? {}) }];
  if (!hasGate(stage, result)) return [];
  const gate = stepOf(steps, "gate", stage.name);
  const decided = gate?.status === "completed" ? (gate.output as Decided & { action: string }) : undefined;
  const stands = decided?.action === "approve" && hashFiles(gate?.args.files as Files) === hash;
  return [{ step: stage.name, by: stands ? approverOf(decided) : undefined }];
}
