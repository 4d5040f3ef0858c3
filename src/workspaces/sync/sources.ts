/** All that a stage is made from, as one value: the result of its `sources` step. */

import { posix } from "node:path";
import type { StepView } from "../../engine/index.js";
import { StepwellError } from "../../errors.js";
import { ownValue } from "../../values/plain.js";
import {
  type Content,
  type Files,
  fold,
  type Loaded,
  type LoadOptions,
  loadParts,
  type Missing,
  type Notice,
  needNamed,
  outputOf,
  type Part,
  plainInputs,
  ruledOut,
  type Stage,
  stagesBefore,
  statOf,
} from "../contracts/index.js";
import { type GivenToStage, hashContent, type JobPlan, type Origin } from "../state/job.js";
import { type Job, rootOf, writtenBy } from "../state/ledger.js";
import type { Layout } from "../state/location.js";
import { isEmpty, lookUp } from "../state/maps.js";
import { hashOnDisk, readIfThere } from "../state/writing.js";
import { marksOf } from "./opened.js";
import { versionsBefore } from "./rewrites.js";

const LARGEST_PROGRAM = 1_000_000;

export interface Sources {
  stage: Stage;
  parts: Part[];
  /** The required inputs that are not there. */
  missing: Missing[];
  /** What stands in the fingerprint for the parts that a later stage writes, for files that cannot be read, and for templates. */
  versions: Record<string, string>;
  /** For files that its model opened, and that have changed since: see `opened.ts`. Absent where there are none. */
  marks?: Record<string, string> | undefined;
  /** Absent where there are none. */
  notices?: Notice[];
  /** Why the job's verdicts leave the stage out. It then reads nothing. */
  ruledOut?: string;
}

export async function readSources(workspace: Layout, job: Job, plan: JobPlan, name: string): Promise<Sources> {
  const layout = rootOf(workspace, job);
  const why = ruledOut(layout, plan.skipped).get(name);
  if (why !== undefined)
    return { stage: stageNamed(layout, name), parts: [], missing: [], versions: {}, ruledOut: why };
  const { stage, loaded } = await loadStage(layout, job, plan, name);
  const programs = programsOf(layout, stage).filter(({ path }) => !loaded.parts.some((part) => part.path === path));
  const parts = loaded.parts.map((part) => ({ ...part, path: asWritten(job, part.path) }));
  const unreadable = loaded.missing
    .filter(({ reason }) => reason === "unreadable")
    .map(({ path }) => [path, "unreadable"]);
  const marks = marksOf(layout, job, name, parts);
  return {
    stage,
    parts: [...parts, ...programs],
    missing: loaded.missing.filter(({ required }) => required),
    versions: {
      ...(await versionsBefore(layout, job, name, parts, plan.format === undefined)),
      ...Object.fromEntries([...unreadable, ...templatesOf(layout, stage)]),
    },
    ...(!isEmpty(marks) && { marks }),
    ...(loaded.notices.length > 0 && { notices: loaded.notices }),
  };
}

/** Whether the step is a reading of sources that found its stage ruled out. */
export function isRuledOut(step: StepView | undefined): boolean {
  return step?.kind === "sources" && (step.output as Sources | undefined)?.ruledOut !== undefined;
}

/** A Word template is sent to no model, but a change to it makes the stage stale. */
function templatesOf(layout: Layout, { contract }: Stage): string[][] {
  const paths = contract.outputs.flatMap(({ template }) => template ?? []);
  return paths.map((path) => [path, `template ${hashOnDisk(layout, path)}`]);
}

/** An output keeps the name that it was written under, though a person saves it in another letter case. */
function asWritten({ written }: Job, path: string): string {
  const paths = Object.values(written).flatMap(({ hashes }) => Object.keys(hashes));
  return paths.includes(path) ? path : (paths.find((one) => fold(one) === fold(path)) ?? path);
}

/** Loads a stage with this job's material, and gives the options that it took. */
export async function loadStage(
  layout: Layout,
  job: Job,
  plan: JobPlan,
  name: string,
): Promise<{ stage: Stage; options: LoadOptions; loaded: Loaded }> {
  const { stage, options: others } = stageToLoad(rootOf(layout, job), plan, name);
  const entries = (path: string): string[] =>
    stagesBefore(layout, name).flatMap((one) => lookUp(writtenBy(job, one.name).entries ?? {}, path) ?? []);
  const options = { ...others, ...(!others.isOldJob && { entries }), bodyAt: job.bodyAt };
  return { stage, options, loaded: await loadParts(rootOf(layout, job), stage, options) };
}

/** The stage that reads the job's material, whatever its contract says. */
export function firstStage({ stages }: Layout, { skipped }: JobPlan): string | undefined {
  return stages.find(({ name }) => !skipped.includes(name))?.name;
}

export function stageToLoad(layout: Layout, plan: JobPlan, name: string): { stage: Stage; options: LoadOptions } {
  const out = [...ruledOut(layout, plan.skipped).keys()];
  const stage = pastSkipped(layout, plan, out, stageNamed(layout, name));
  const given = ownValue(plan.given, name);
  const isFirst = firstStage(layout, plan) === name;
  const listens = isFirst || stage.contract.inputs.some(({ kind }) => kind === "conversation");
  const options: LoadOptions = {
    ...fromEarlier(plan, stage, given),
    material: { ...(listens && plan.material), ...given?.material },
    skipped: [...plan.skipped, ...out],
    ruledOut: out,
    previous: plan.previous,
    encodings: plan.encodings,
    keepsConversions: true,
    isOldJob: plan.format === undefined,
  };
  return { stage, options };
}

/** What a person gave an earlier stage in place of a missing file serves this one too, unless it was given its own. */
function fromEarlier(plan: JobPlan, { name, contract }: Stage, own: GivenToStage = {}): LoadOptions {
  const before = plan.stages.slice(0, plan.stages.indexOf(name)).map((one) => ownValue(plan.given, one) ?? {});
  const isRead = ([path]: [string, unknown]): boolean =>
    contract.inputs.some((input) => input.kind === "file" && input.path === path) &&
    !Object.hasOwn({ ...own.answers, ...own.supplied }, path) &&
    !Object.keys(own.material ?? {}).some((file) => plan.format && needNamed([path], file));
  const answers = before.flatMap((one) => Object.entries(one.answers ?? {})).filter(isRead);
  const supplied = before.flatMap((one) => Object.entries(one.supplied ?? {})).filter(isRead);
  return {
    answers: { ...Object.fromEntries(answers), ...own.answers },
    supplied: { ...Object.fromEntries(supplied), ...own.supplied },
    earlier: Object.assign({}, before.length > 0 && plan.material, ...before.map(({ material }) => material)),
  };
}

export function stageNamed(layout: Layout, name: string): Stage {
  const stage = layout.stages.find((one) => one.name === name);
  if (stage) return stage;
  throw new StepwellError("stage_gone", `The stage ${name} is no longer in ${layout.dir}. Run "stepwell next".`);
}

/** A plain stage reads the last stage before it that was not skipped, nor ruled `out`. */
function pastSkipped(layout: Layout, { skipped }: JobPlan, out: string[], stage: Stage): Stage {
  const earlier = stagesBefore(layout, stage.name);
  const previous = earlier.findLast(({ name }) => !skipped.includes(name) && !out.includes(name));
  const { kind, inputs, each } = stage.contract;
  const namesNone = inputs.some((input) => input.kind === "file" && input.implied);
  const readsAsPlain = kind === "plain" || (namesNone && out.includes(earlier.at(-1)?.name ?? ""));
  if (!readsAsPlain || previous === earlier.at(-1)) return stage;
  const named = inputs.filter((input) => input.kind === "file" && input.path === each?.input && !input.implied);
  return { ...stage, contract: { ...stage.contract, inputs: [...plainInputs(stage, previous), ...named] } };
}

/** The files that a script stage's command names, so that editing its program makes it stale. */
function programsOf(layout: Layout, { dir, contract }: Stage): Part[] {
  const { run = [] } = contract.settings;
  const words = typeof run === "string" ? (run.match(/[^\s"'<>|;&=]+/g) ?? []) : run;
  return [...new Set(words.map((word) => posix.join(dir, word)))].flatMap((path) => {
    const isOutput = layout.stages.some((stage) => outputOf(stage, path));
    const text =
      isOutput || (statOf(layout, path)?.size ?? 0) > LARGEST_PROGRAM ? undefined : readIfThere(layout, path);
    return typeof text === "string" ? [{ layer: 3, path, text }] : [];
  });
}

export function isAskable({ reason }: Missing): boolean {
  return reason === "conversation" || reason === "absent";
}

export function labelOf({ path, section }: Pick<Part, "path" | "section">): string {
  return section === undefined ? path : `${path} § ${section}`;
}

/** A model's document counts by its text, so saving it again changes nothing. A script may read all of a file. */
export function substanceOf({ digest, bytes, text }: Pick<Part, "digest" | "bytes" | "text">): Content {
  return digest ?? bytes ?? text ?? "";
}

/** What the stage's fingerprint is made of. An input that it rewrites itself is left out: a change to that is an edit of its result. */
export function byLabel({ parts, versions, marks }: Sources): Files {
  const counted = parts.filter(({ rewrittenBy }) => rewrittenBy === undefined);
  return { ...Object.fromEntries(counted.map((part) => [labelOf(part), substanceOf(part)])), ...versions, ...marks };
}

export function originsOf({ parts }: Sources): Origin[] {
  return parts.map(({ layer, path, section, ...body }) => ({
    layer,
    path,
    ...(section !== undefined && { section }),
    hash: hashContent(substanceOf(body)),
  }));
}

export function stubRefusal({ name, contractPath }: Stage): StepwellError {
  const message = `${contractPath}: the stage ${name} has no instructions yet. Write them in that file, then run it again.`;
  return new StepwellError("stub_contract", message, { retryable: false });
}
