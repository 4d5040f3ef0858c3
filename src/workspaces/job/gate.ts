/** The review after a stage: approve it, edit it, send it back or skip it. */

import { decisionSchema, unanswered } from "../../door/decisions.js";
import type { Provenance, Review } from "../../engine/index.js";
import { StepwellError } from "../../errors.js";
import type { JsonSchema } from "../../values/json-schema.js";
import { distinctNames, foldName, type ReviewTerms } from "../../values/review-terms.js";
import { type Files, isVerdictFile, type Notice, type Stage, verdictIn, verdictPath } from "../contracts/index.js";
import { carryOut, SOME_TEXT, scope } from "../stage/calls.js";
import { findExisting } from "../stage/existing.js";
import { type Decision, reruns, sendingBack, skipping } from "../state/decisions.js";
import { type CheckResult, hashFiles, type JobPlan, type StageResult, stepOf } from "../state/job.js";
import { jobOf } from "../state/ledger.js";
import { type OpenWorkspace, readLayout } from "../state/location.js";
import { isEmpty } from "../state/maps.js";
import { additionOf, checksOf, diffsOf } from "../state/results.js";
import { editedResult, writtenResult } from "../sync/contents.js";
import { restore } from "../sync/undo.js";
import { earlierCorrection } from "./correction.js";

/** What a gate's review shows. It goes on the wire as it is. */
export interface GateInput {
  stage: string;
  /** Of a document, its text. Of a file that is added to, the entry. */
  files: Files;
  /** By path, what changes in each file that was there before. Absent where there are none. */
  diffs?: Record<string, string>;
  /** The files that are added to. Absent where there are none. */
  appends?: string[];
  /** Where the stage gives one. Its file is among `files`. */
  verdict?: string;
  checks: CheckResult[];
  look_at: string[];
  /** Files that were left out, read in part or mixed. Absent where there are none. */
  notices?: Notice[];
  reviewer?: string;
}

export interface GateAnswer {
  action: "approve" | "reject" | "skip";
  feedback?: string;
  /** The stage that a rejection goes back to. By default, this one. */
  to?: string;
  /** With an approval: the only file's new text, or texts by path. */
  value?: string | Record<string, string>;
  /** With an approval: in place of the stage's own. */
  verdict?: string;
}

interface GateReply extends GateAnswer, Provenance {
  at: number;
  /** Who was asked and how many, where the stage says. */
  asked?: Pick<ReviewTerms, "assignee" | "approvals">;
  /** Those who had approved before this answer. */
  approvedBy?: string[];
}

/** Whether a gate is for certain people, or for several. Nothing but their own answers passes it. */
export function isGuarded({ assignee, approvals = 1 }: Pick<Review, "assignee" | "approvals"> | ReviewTerms): boolean {
  return assignee !== undefined || approvals > 1;
}

/** Files that a person wrote need no approval from that person. */
export function hasGate({ contract: { settings } }: Stage, result: StageResult): boolean {
  if (result.approved === hashFiles(result.files)) return false;
  return isGuarded(settings.terms ?? {}) || (settings.review !== false && !result.adopted);
}

/** Returns only if the files are approved as they are. `plan.stages` has none that a verdict has ruled out. */
export async function passGate(
  workspace: OpenWorkspace,
  plan: JobPlan,
  stage: Stage,
  result: StageResult,
): Promise<void> {
  const { name } = stage;
  const { reviewer, terms = {} } = stage.contract.settings;
  const { assignee, approvals = 1 } = terms;
  const asked = isGuarded(terms) ? { assignee, approvals } : undefined;
  const { files, lookAt = [], notices, take } = result;
  const appends = Object.keys(files).filter((path) => additionOf(result, path));
  const verdict = verdictIn(stage, files);
  const input: GateInput = {
    stage: name,
    files,
    ...(appends.length > 0 && { appends }),
    ...(verdict !== undefined && { verdict }),
    checks: checksOf(result),
    look_at: lookAt,
    ...(notices && { notices }),
    ...(reviewer !== undefined && { reviewer }),
  };
  const earlier = plan.stages.slice(0, plan.stages.indexOf(name) + 1);
  const schema = schemaOf(earlier, stage.contract.settings.verdict);
  const subject = plan.job === undefined ? name : `${name} of ${plan.job}`;
  const prompt = `${subject} is ready${reviewer === undefined ? "" : ` for ${reviewer}`}${verdict === undefined ? "" : `, with the verdict ${verdict}`}. Approve it?`;
  const accept = async (answer: unknown): Promise<unknown> => {
    const value = editIn(stage, result, answer as GateAnswer);
    if (value !== undefined) await writtenResult(workspace, stage, result, value);
    return answer;
  };
  const decided = await scope().call<GateReply>({
    kind: "gate",
    mode: "review",
    name: "gate",
    key: name,
    args: { ...input, take },
    assume: () => ({ action: "approve", at: 0 }),
    async body(task) {
      const diffs = diffsOf(result);
      const corrected = await task.outside(earlierCorrection(workspace, task, stage, asked));
      if (corrected?.stands)
        return { action: "approve", by: corrected.correction.by, at: task.startedAt, ...(asked && { asked }) };
      const { approvedInPart } = result;
      for (let turn = 0, again = ""; ; turn++) {
        const reply = await task.ask({
          kind: "gate",
          form: "stage-gate",
          prompt: prompt + again,
          input: { ...input, ...(!isEmpty(diffs) && { diffs }) },
          schema,
          accept,
          topic: String(turn),
          terms,
          approvedBy: approvedInPart?.hash === hashFiles(files) ? approvedInPart.by : undefined,
          correction: corrected?.correction,
        });
        if (!reply) throw unanswered(prompt, terms);
        const { answer, hash, approvedBy, ...who } = reply;
        // Only a journal in stored format 1, whose answers have no hash, can hold one from somebody else.
        if (hash !== undefined || reviewer === undefined || foldName(reviewer) === foldName(who.by ?? ""))
          return { ...(answer as GateAnswer), ...who, ...(asked && { asked, approvedBy }) };
        again = ` Only ${reviewer} can answer, and the last answer came from ${who.by ?? "someone unnamed"}.`;
      }
    },
  });
  const { to = name } = decided;
  if (decided.action === "skip") await carryOut(workspace, decided, skipping(name));
  if (decided.action === "reject")
    await carryOut(workspace, decided, sendingBack(name, to, decided.feedback), (runId) =>
      restoreAll(workspace, runId, earlier.slice(earlier.indexOf(to))),
    );
  const value = editIn(stage, result, decided);
  if (value === undefined) return;
  const edited = editedResult(stage, result, value);
  const hash = hashFiles(edited.files);
  // An edit starts the count again.
  const by = distinctNames([...(hash === hashFiles(files) ? (decided.approvedBy ?? []) : []), decided.by]);
  const standing = approvals === 1 || by.length >= approvals ? { approved: hash } : { approvedInPart: { hash, by } };
  await carryOut(workspace, decided, replacing(name, { ...edited, ...standing }));
}

/** What an answer changes. Another verdict is an edit of the verdict's file. */
function editIn(stage: Stage, { files }: StageResult, { action, value, verdict }: GateAnswer): GateAnswer["value"] {
  if (verdict === undefined || verdict === verdictIn(stage, files)) return value;
  if (action !== "approve")
    throw new StepwellError(
      "bad_input",
      "A verdict is changed with an approval. To ask for another, say so in the feedback.",
    );
  const [only, other] = Object.keys(files).filter((path) => !isVerdictFile(stage, path));
  // With several files, a text alone is refused for naming none of them.
  if (typeof value === "string" && other !== undefined) return value;
  return { ...(typeof value === "string" ? { [only ?? ""]: value } : value), [verdictPath(stage)]: `${verdict}\n` };
}

/** The last stage's changes come out first. */
async function restoreAll(workspace: OpenWorkspace, runId: string, names: string[]): Promise<void> {
  const layout = await readLayout(workspace);
  for (const stage of layout.stages.filter(({ name }) => names.includes(name)).reverse()) {
    const job = await jobOf(workspace, runId);
    await restore(workspace, layout, job, stage, (await findExisting(workspace, layout, job, stage)).changed);
  }
}

function replacing(stage: string, edited: StageResult): Decision {
  return (steps) => [
    { step: stepOf(steps, "stage", stage)?.key ?? stage, value: edited },
    ...reruns(steps, stage, "gate"),
  ];
}

function schemaOf(stages: string[], verdicts: string[] | undefined): JsonSchema {
  return decisionSchema({
    action: { enum: ["approve", "reject", "skip"] },
    to: { description: "The stage that a rejection goes back to. By default, this one.", enum: stages },
    ...(verdicts && { verdict: { description: "With an approval: in place of the stage's own.", enum: verdicts } }),
    value: {
      description: "With an approval: the edited text, or texts by path.",
      anyOf: [SOME_TEXT, { type: "object", additionalProperties: SOME_TEXT }],
    },
  });
}
