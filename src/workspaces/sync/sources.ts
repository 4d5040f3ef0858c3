/** All that a stage is made from, as one value: the result of its `sources` step. */

import { posix } from "node:path";
import { StepwellError } from "../../errors.js";
import {
  type Content,
  type Files,
  fold,
  type Loaded,
  type LoadOptions,
  loadParts,
  type Missing,
  matches,
  outputOf,
  type Part,
  plainInputs,
  type Stage,
  stagesBefore,
  statOf,
} from "../contracts/index.js";
import { hashContent, type JobPlan, type Origin } from "../state/job.js";
import type { Job } from "../state/ledger.js";
import type { Layout } from "../state/location.js";
import { ownValue, without } from "../state/maps.js";
import { readIfThere } from "../state/writing.js";
import { versionsBefore } from "./rewrites.js";

const LARGEST_PROGRAM = 1_000_000;

export interface Sources {
  stage: Stage;
  parts: Part[];
  /** The required inputs that are not there. */
  missing: Missing[];
  /** What stands in the fingerprint for the parts that a later stage writes. */
  versions: Record<string, string>;
}

export async function readSources(layout: Layout, job: Job, plan: JobPlan, name: string): Promise<Sources> {
  const { stage, loaded } = await loadStage(layout, job, plan, name);
  const programs = programsOf(layout, stage).filter(({ path }) => !loaded.parts.some((part) => part.path === path));
  const parts = loaded.parts.map((part) => ({ ...part, path: asWritten(job, part.path) }));
  return {
    stage,
    parts: [...parts, ...programs],
    missing: loaded.missing.filter(({ required }) => required),
    versions: versionsBefore(layout, job, name, parts),
  };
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
  const stage = pastSkipped(layout, plan, stageNamed(layout, name));
  const given = ownValue(plan.given, name);
  const isFirst = layout.stages.find((one) => !plan.skipped.includes(one.name))?.name === name;
  const listens = isFirst || stage.contract.inputs.some(({ kind }) => kind === "conversation");
  const material = { ...(listens && plan.material), ...given?.material };
  const plain = {
    material,
    answers: { ...standIns(plan, stage), ...given?.answers },
    skipped: plan.skipped,
    root: job.root,
  };
  const loaded = await loadParts(layout, stage, plain);
  const fills = fillsOf(loaded.missing, material, stage);
  if (fills.length === 0) return { stage, options: plain, loaded };
  const answers = Object.fromEntries(fills.map(({ path, name }) => [path, material[name] as Content]));
  const used = fills.map(({ name }) => name);
  const options = { ...plain, material: without(material, used), answers: { ...plain.answers, ...answers } };
  return { stage, options, loaded: await loadParts(layout, stage, options) };
}

/** What a person gave an earlier stage in place of a missing file serves this one too. */
function standIns({ stages, given }: JobPlan, { name, contract }: Stage): Files {
  const earlier = stages
    .slice(0, stages.indexOf(name))
    .flatMap((one) => Object.entries(ownValue(given, one)?.answers ?? {}));
  const isRead = (path: string): boolean =>
    contract.inputs.some((input) => input.kind === "file" && input.path === path);
  return Object.fromEntries(earlier.filter(([path]) => isRead(path)));
}

export function stageNamed(layout: Layout, name: string): Stage {
  const stage = layout.stages.find((one) => one.name === name);
  if (stage) return stage;
  throw new StepwellError("stage_gone", `The stage ${name} is no longer in ${layout.dir}. Run "stepwell next".`);
}

/** A plain stage reads the last stage before it that was not skipped. */
function pastSkipped(layout: Layout, { skipped }: JobPlan, stage: Stage): Stage {
  const earlier = stagesBefore(layout, stage.name);
  const previous = earlier.findLast(({ name }) => !skipped.includes(name));
  if (stage.contract.kind !== "plain" || previous === earlier.at(-1)) return stage;
  return { ...stage, contract: { ...stage.contract, inputs: plainInputs(stage, previous) } };
}

/** Material stands in for a missing file of its name, or for the only one where it can be meant for nothing else. */
function fillsOf(missing: Missing[], material: Files, { contract }: Stage): { path: string; name: string }[] {
  const absent = missing.filter(({ reason, required }) => reason === "absent" && required);
  const names = Object.keys(material);
  const isPlain = absent.length === 1 && names.length === 1 && contract.inputs.every(({ kind }) => kind === "file");
  return absent.flatMap(({ path }) => {
    const name = names.find((one) => isPlain || matches(fold(posix.basename(path)), posix.basename(one)));
    return name === undefined ? [] : [{ path, name }];
  });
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

function labelOf({ path, section }: Pick<Part, "path" | "section">): string {
  return section === undefined ? path : `${path} § ${section}`;
}

/** What the stage's fingerprint is made of. An input that it rewrites itself is left out: a change to that is an edit of its result. */
export function byLabel({ parts, versions }: Sources): Files {
  const counted = parts.filter(({ rewrittenBy }) => rewrittenBy === undefined);
  return { ...Object.fromEntries(counted.map((part) => [labelOf(part), part.text ?? part.bytes ?? ""])), ...versions };
}

export function originsOf({ parts }: Sources): Origin[] {
  return parts.map(({ layer, path, section, text, bytes }) => ({
    layer,
    path,
    ...(section !== undefined && { section }),
    hash: hashContent(text ?? bytes ?? ""),
  }));
}

export function stubRefusal({ name, contractPath }: Stage): StepwellError {
  const message = `${contractPath}: the stage ${name} has no instructions yet. Write them in that file, then run it again.`;
  return new StepwellError("stub_contract", message, { retryable: false });
}
