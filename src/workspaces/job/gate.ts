/** The review after a stage: approve it, edit it, send it back or skip it. */

import { decisionSchema } from "../../door/decisions.js";
import { mayAnswer, type Provenance, type Reply } from "../../engine/index.js";
import type { JsonSchema } from "../../values/json-schema.js";
import type { Files, Notice, Stage } from "../contracts/index.js";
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

/** What a gate's review shows. It goes on the wire as it is. */
export interface GateInput {
  stage: string;
  /** Of a document, its text. Of a file that is added to, the entry. */
  files: Files;
  /** By path, what changes in each file that was there before. Absent where there are none. */
  diffs?: Record<string, string>;
  /** The files that are added to. Absent where there are none. */
  appends?: string[];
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
}

type GateReply = GateAnswer & Provenance & { at: number };

/** Files that a person wrote need no approval from that person. */
export function hasGate({ contract: { settings } }: Stage, result: StageResult): boolean {
  if (result.approved === hashFiles(result.files)) return false;
  return settings.reviewer !== undefined || (settings.review !== false && !result.adopted);
}

/** Returns only if the files are approved as they are. */
export async function passGate(
  workspace: OpenWorkspace,
  plan: JobPlan,
  stage: Stage,
  result: StageResult,
): Promise<void> {
  const { name } = stage;
  const { reviewer } = stage.contract.settings;
  const { files, lookAt = [], notices, take } = result;
  const appends = Object.keys(files).filter((path) => additionOf(result, path));
  const input: GateInput = {
    stage: name,
    files,
    ...(appends.length > 0 && { appends }),
    checks: checksOf(result),
    look_at: lookAt,
    ...(notices && { notices }),
    ...(reviewer !== undefined && { reviewer }),
  };
  const earlier = plan.stages.slice(0, plan.stages.indexOf(name) + 1);
  const schema = schemaOf(earlier);
  const prompt = `${name} is ready${reviewer === undefined ? "" : ` for ${reviewer}`}. Approve it?`;
  const accept = async (answer: unknown): Promise<unknown> => {
    const { value } = answer as GateAnswer;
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
      for (let turn = 0, asked = prompt; ; turn++) {
        const reply = await task.ask({
          kind: "gate",
          form: "stage-gate",
          prompt: asked,
          input: { ...input, ...(!isEmpty(diffs) && { diffs }) },
          schema,
          accept,
          topic: String(turn),
          assignee: reviewer,
        });
        const { answer, ...who } = reply as Reply;
        // Only a journal in stored format 1 can hold an answer from somebody else.
        if (mayAnswer(reviewer, who.by)) return { ...(answer as GateAnswer), ...who };
        asked = `${prompt} Only ${reviewer} can answer, and the last answer came from ${who.by ?? "someone unnamed"}.`;
      }
    },
  });
  const { to = name } = decided;
  if (decided.action === "skip") await carryOut(workspace, decided, skipping(name));
  if (decided.action === "reject")
    await carryOut(workspace, decided, sendingBack(name, to, decided.feedback), (runId) =>
      restoreAll(workspace, runId, earlier.slice(earlier.indexOf(to))),
    );
  if (decided.value !== undefined)
    await carryOut(workspace, decided, approving(name, editedResult(stage, result, decided.value)));
}

/** The last stage's changes come out first. */
async function restoreAll(workspace: OpenWorkspace, runId: string, names: string[]): Promise<void> {
  const layout = await readLayout(workspace);
  for (const stage of layout.stages.filter(({ name }) => names.includes(name)).reverse()) {
    const job = await jobOf(workspace, runId);
    await restore(workspace, layout, job, stage, (await findExisting(workspace, layout, job, stage)).changed);
  }
}

function approving(stage: string, edited: StageResult): Decision {
  return (steps) => [
    { step: stepOf(steps, "stage", stage)?.key ?? stage, value: { ...edited, approved: hashFiles(edited.files) } },
    ...reruns(steps, stage, "gate"),
  ];
}

function schemaOf(stages: string[]): JsonSchema {
  return decisionSchema({
    action: { enum: ["approve", "reject", "skip"] },
    to: { description: "The stage that a rejection goes back to. By default, this one.", enum: stages },
    value: {
      description: "With an approval: the edited text, or texts by path.",
      anyOf: [SOME_TEXT, { type: "object", additionalProperties: SOME_TEXT }],
    },
  });
}
