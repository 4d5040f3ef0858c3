/** One job through a workspace is one run. These are the values that its steps hold. */

import { hash } from "node:crypto";
import type { RunSummary, StepView } from "../../engine/index.js";
import type { Check, Content, Files, Layer, Notice, Previous } from "../contracts/index.js";

/** What a person said on sending a stage back, and the files that they said it of. */
export interface Feedback {
  text: string;
  draft: Files;
}

/** What a person changed in one of a stage's outputs. */
export interface KeptEdit {
  path: string;
  /** Absent for a file that is not text. */
  diff?: string;
  /** The file as they left it. Only the latest edit has it. */
  text?: string;
}

/** The part of an output that one call of a stage with `each` gave. */
export interface Segment {
  /** The item that the call was for. */
  file: string;
  /** Hashes: of the item's text or its part, of that with the stage's instructions, and of those with any edits to keep. */
  source: string;
  key: string;
  request: string;
  made: string;
  /** Where a person has changed `made`. */
  edited?: string | undefined;
  /** The edits that the call was told to carry over. */
  carried?: KeptEdit[];
}

export interface GivenToStage {
  material?: Files;
  /** Texts that stand in for missing inputs, by the input. */
  answers?: Files;
  /** Files that do, by the input and then by their names. */
  supplied?: Record<string, Files>;
}

/** The result of the `plan` step: the stages on disk, and what people have decided about this job. */
export interface JobPlan {
  /** The name that the job was started under, which tells its gates from those of other jobs. */
  job?: string;
  stages: string[];
  /** For the first stage, and for every stage that reads from the conversation. */
  material: Files;
  /** By stage. */
  given: Record<string, GivenToStage>;
  /** The encodings that were named for given files, by their names. */
  encodings?: Record<string, string>;
  /** Absent in a job that 0.1.0 started. */
  format?: 2;
  feedback: Record<string, Feedback[]>;
  skipped: string[];
  /** By stage: the edits that it is to carry over whenever it runs. They are no part of its fingerprint. */
  keptEdits?: Record<string, KeptEdit[]> | undefined;
  /** By stage with `each`: how often it has been reset. Replies from before a reset are not used. */
  resets?: Record<string, number> | undefined;
  previous?: Previous | undefined;
  /** The run waits before this stage, so that recording a change never starts paid work. */
  pausedAt?: string | undefined;
  /** The stages that have lost an output while another holds a person's edit. The run waits there until told to redo. */
  editedInPart?: string[] | undefined;
  /** Outputs that were on disk while their stage had no result to record them in. Earlier ones are in the plan's history. */
  found?: Files | undefined;
  /** By stage: the hash of outputs that wait to be adopted, and what the stage would have read when they were first seen. */
  foundWith?: Record<string, { files: string; sources: Files }> | undefined;
  /** By stage: the hash of sources that a person kept its result for before the run came to it, and the sources that it was made from. */
  kept?: Record<string, { hash: string; sources: Files }> | undefined;
}

export interface CheckResult extends Pick<Check, "kind" | "name" | "condition"> {
  /** Null where the model could not judge it, or the files have been edited since. */
  passed: boolean | null;
  note: string;
  /** The hash of the files that it judged. */
  judged?: string;
}

/** A file or a section that went into an output. */
export interface Origin {
  layer: Layer;
  path: string;
  section?: string | undefined;
  hash: string;
}

/** A file's bytes, where they are not just its text. */
export interface SavedDocument {
  bytes: Uint8Array;
  /** The hash of the text that they stand for. */
  of: string;
  /** They were made from that text, so nothing is lost by making them anew. */
  generated?: true;
}

/** The result of a stage's step. */
export interface StageResult {
  /** Of a document, its text. Of a file that the stage adds to, the entry alone. */
  files: Files;
  documents?: Record<string, SavedDocument>;
  from: Origin[];
  /** By path, the hashes of the files that its model opened with a tool: see `opened.ts`. */
  opened?: Record<string, string>;
  checks?: CheckResult[];
  /** What the contract tells the person at the gate to look at. */
  lookAt?: string[];
  /** What that person should know of the files that it read. */
  notices?: Notice[];
  /** The files that it rewrites or adds to, as they were before. */
  replaces?: Files;
  /** What it does to each of those, and to a new file that it adds to. `text` is that of a document that it replaces. */
  changes?: Record<string, { kind: "append" | "rewrite"; text?: string }>;
  /** With `each`, by path: what each file is joined from, and its hash before any later edit. */
  segments?: Record<string, { hash: string; list: Segment[] }>;
  /** A person's edits of an earlier result were carried into it. */
  holdsEdits?: true;
  /** It is an earlier version that was found on disk again, and this is who wrote that. */
  returned?: "stage" | "edit";
  /** With `returned`: the hashes of every version that had been approved by then. */
  approvals?: string[];
  /** Its files were on disk before it ran. */
  adopted?: true;
  /** An id that is new each time that the stage runs, and that an edit keeps. So a redo is reviewed even if it gives the same files. */
  take?: string;
  /** The hash of files that the person at its gate wrote, which need no other approval. */
  approved?: string | undefined;
  /** The same, where the gate needs more approvals than theirs: the hash, and who has approved it so far. */
  approvedInPart?: { hash: string; by: string[] } | undefined;
}

/** The kinds of step that a job has for each stage. */
export type StepKind = "sources" | "stage" | "write" | "conflict" | "gate";

export const PLAN = "plan";

export function newPlan(stages: string[]): JobPlan {
  return { stages, material: {}, given: {}, feedback: {}, skipped: [], format: 2 };
}

export function stepOf(steps: readonly StepView[], kind: StepKind, stage: string): StepView | undefined {
  return steps.findLast((step) => step.kind === kind && step.args.stage === stage);
}

export function resultOf(step: Pick<StepView, "output"> | undefined): StageResult | undefined {
  return step?.output as StageResult | undefined;
}

/** Of decoded text, so a file that is saved again with other line ends or another encoding has not changed. */
export function hashContent(content: Content): string {
  return hash("sha256", content, "hex").slice(0, 32);
}

export function hashesOf(files: Files): Record<string, string> {
  return Object.fromEntries(Object.entries(files).map(([path, content]) => [path, hashContent(content)]));
}

export function hashFiles(files: Files): string {
  return hashContent(JSON.stringify(Object.entries(hashesOf(files)).sort()));
}

/** The folder in which a workspace's job was started. Nothing for any other run. */
export function workspaceDirOf({ context, parentId }: Pick<RunSummary, "context" | "parentId">): string | undefined {
  return parentId === undefined && typeof context.workspace === "string" ? context.workspace : undefined;
}

/** An edit on disk is nobody's in particular. */
export const ON_DISK = { channel: "file" };
