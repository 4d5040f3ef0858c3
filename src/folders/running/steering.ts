/** What a person decides about a job, as changes to its run. Gates and commands share these. */
import type { Provenance } from "../../engine/contracts.js";
import type { Change } from "../../engine/editing.js";
import type { Engine } from "../../engine/engine.js";
import type { StepView } from "../../engine/steps.js";
import { codeOf, StepwellError } from "../../errors.js";
import { entry, PLAN, type Plan, resultOf, type StageResult, type StepKind, stepOf } from "../job.js";
import { MAX_FILE_BYTES } from "../reading/disk.js";
import {
  type Content,
  contentOf,
  type Files,
  isBlank,
  lackingOutputs,
  mediaTypeOf,
  type Stage,
} from "../reading/index.js";
import { belongsTo } from "./writing.js";

const MOST_TRIES = 20;

/** Gives the changes to make to a run that has these steps. */
export type Decision = (steps: readonly StepView[]) => Change[];

export async function steer(engine: Engine, runId: string, decide: Decision, who: Provenance): Promise<void> {
  await untilSettled(async () => {
    const changes = decide((await engine.get(runId)).steps);
    if (changes.length > 0) await engine.change(runId, changes, who);
  });
}

/** A change is refused if the run moved on after it was read. It is then worked out again. */
export async function untilSettled<T>(work: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await work();
    } catch (error) {
      if (codeOf(error) !== "conflict" || tries === MOST_TRIES) throw error;
    }
  }
}

export function replan(steps: readonly StepView[], change: (plan: Plan) => Plan): Change {
  const step = steps.find(({ key }) => key === PLAN);
  if (!step?.output)
    throw new StepwellError(
      "not_begun",
      'No worker has taken up this job yet. Start one, or run "stepwell next" with no --input.',
    );
  return { step: PLAN, value: change(step.output as Plan), expect: step.hash };
}

export function reruns(steps: readonly StepView[], stage: string, ...kinds: StepKind[]): Change[] {
  return kinds
    .flatMap((kind) => stepOf(steps, kind, stage) ?? [])
    .filter(({ status }) => status !== "pending")
    .map(({ key }) => ({ step: key, rerun: true }));
}

export function redoing(steps: readonly StepView[], stage: string): Change[] {
  return reruns(steps, stage, "stage", "gate");
}

export function sendingBack(from: string, to: string, text: string | undefined): Decision {
  return (steps) => {
    const draft = resultOf(stepOf(steps, "stage", to))?.files ?? {};
    const noted = replan(steps, (plan) => ({
      ...plan,
      skipped: plan.skipped.filter((name) => name !== to),
      feedback: text
        ? { ...plan.feedback, [to]: [...(entry(plan.feedback, to) ?? []), { text, draft }] }
        : plan.feedback,
    }));
    return [noted, ...redoing(steps, to), ...(from === to ? [] : reruns(steps, from, "gate"))];
  };
}

export function skipping(stage: string, more: Partial<Plan> = {}): Decision {
  return (steps) => [
    replan(steps, (plan) => ({ ...plan, skipped: [...new Set([...plan.skipped, stage])], ...more })),
    ...redoing(steps, stage),
  ];
}

export function withGiven(plan: Plan, stage: string, part: "material" | "answers", files: Files): Plan {
  const given = entry(plan.given, stage);
  return { ...plan, given: { ...plan.given, [stage]: { ...given, [part]: { ...given?.[part], ...files } } } };
}

/** Text as it will read once it has been written to disk. */
export function asSaved(files: Files): Files {
  return Object.fromEntries(
    Object.entries(files).map(([path, content]) => [
      path,
      contentOf(typeof content === "string" ? Buffer.from(content) : content),
    ]),
  );
}

/** Material for a stage, as the journal keeps it. Throws for what no model could be given. */
export function asMaterial(given: Files): Files {
  const refuse = (problem: string): never => {
    throw new StepwellError("bad_input", problem);
  };
  const entries = isRecord(given) ? Object.entries(given) : [];
  if (entries.length === 0 || entries.some(([, content]) => !isContent(content)))
    refuse("The input must be text, or the contents of files by their names.");
  const material = asSaved(given);
  for (const [name, content] of Object.entries(material)) {
    const what = name === "input" ? "The input" : `The input ${name}`;
    if (isBlank(content)) refuse(`${what} is empty.`);
    if (content.length > MAX_FILE_BYTES) refuse(`${what} is over 20 MB. Split it, or give a smaller one.`);
    if (typeof content !== "string" && !mediaTypeOf(content))
      refuse(`${what} is not text, an image (PNG, JPEG, GIF, WebP) or a PDF. Save it as one of those.`);
  }
  return material;
}

/** A person's value for a stage: its only file's text, texts by path, or a whole result. */
export function editedResult(stage: Stage, old: StageResult | undefined, value: unknown): StageResult {
  const refuse = (problem: string): never => {
    throw new StepwellError("bad_input", `The new result of ${stage.name} ${problem}.`);
  };
  const base = { from: [], ...old };
  const known = Object.keys(old?.files ?? {});
  const paths =
    known.length > 0 ? known : stage.contract.outputs.flatMap((one) => (one.shape === "file" ? one.path : []));
  const [only] = paths;
  const shapes = 'must be text, or texts by path as in {"files": {"PATH": "TEXT"}}';
  if (typeof value === "string" && (only === undefined || paths.length > 1))
    refuse(`must name its file: ${paths.join(", ")}`);
  const given = typeof value === "string" ? { [only as string]: value } : isRecord(value) ? value : refuse(shapes);
  const result = isRecord(given.files)
    ? { from: [], ...given, files: given.files }
    : { ...base, files: { ...old?.files, ...given } };
  for (const [path, content] of Object.entries(result.files)) {
    if (!isContent(content)) refuse(shapes);
    else if (isBlank(content)) refuse(`leaves ${path} empty. To run the stage again, delete the file`);
    if (!known.includes(path) && !belongsTo(stage, path)) refuse(`names ${path}, which is not one of its outputs`);
  }
  const files = asSaved(result.files as Files);
  if (Object.keys(files).length === 0) refuse(`lacks ${lackingOutputs(stage, files)[0]?.path ?? "a file"}`);
  return { ...result, files };
}

function isContent(value: unknown): value is Content {
  return typeof value === "string" || value instanceof Uint8Array;
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}
