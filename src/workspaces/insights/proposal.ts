/** A model proposes a change to a contract or a reference, and a person accepts it or not. It is an ordinary workflow. */

import type { Definition, Runnable } from "../../engine/index.js";
import { StepwellError } from "../../errors.js";
import { agent } from "../../sdk/agent.js";
import { ask } from "../../sdk/ask.js";
import { goal } from "../../sdk/goal.js";
import { step } from "../../sdk/step.js";
import { type Described, defineWorkflow } from "../../sdk/workflow.js";
import { findStage, isFile, loadParts, readContent, readText, readWorkspace } from "../contracts/index.js";
import type { JobDefinition } from "../job/attached.js";
import { assertUnchanged, diffOf, rewrite } from "../state/author-files.js";
import type { Recurring } from "./insights.js";

export interface ProposalInput {
  stage: string;
  recurring: Recurring[];
}

export interface Outcome {
  path: string;
  reason: string;
  diff: string;
  applied: boolean;
}

interface Change {
  path: string;
  reason: string;
  find: string;
  replace: string;
}

const PROMPT = `People keep making the same edits to what one stage of a workflow writes. The input lists those edits, and the files that instruct the stage.
Propose one small change to one of the files, so that the stage gets it right the first time. State a general rule, and nothing about one job's subject.
"find" is a passage of that file, copied exactly, which "replace" takes the place of. To add to the end of the file, leave "find" empty.`;

/** `job` is a workspace's own workflow. Only a process that has that workspace takes these runs. */
export function proposalWorkflow(job: Runnable): Described<ProposalInput, Outcome> {
  const { dir, key } = (job.definition as JobDefinition).location;
  const workflow = defineWorkflow("stepwell.proposal", {}, (input: ProposalInput) => propose(dir, input));
  const { name, description, inputSchema, outputSchema, definition } = workflow;
  const context: Definition["context"] = (inherited) => ({ ...inherited, aboutWorkspace: dir });
  const own = { ...definition, context, queue: `${key}:proposal` };
  return { name, description, inputSchema, outputSchema, definition: own };
}

async function propose(dir: string, { stage, recurring }: ProposalInput): Promise<Outcome> {
  const boundary = { dir, trusted: false };
  const files = await step("instructions", () => instructionsOf(dir, stage), { input: stage });
  const { path, reason, find, replace } = await draft(recurring, files);
  const before = files[path] as string;
  const after = find === "" ? `${before.trimEnd()}\n\n${replace.trim()}\n` : before.replace(find, () => replace);
  const shown = { path, reason, diff: diffOf(before, after) };
  const { action } = await ask(`Change ${path}, so that ${stage} needs less editing?`, {
    name: "proposal",
    input: shown,
  });
  if (action === "reject") return { ...shown, applied: false };
  const apply = (): void => {
    // A crash may come between the writing and its record.
    if (isFile(boundary, path) && readText(boundary, path) === after) return;
    assertUnchanged(boundary, path, before);
    rewrite(boundary, path, after);
  };
  await step("apply", apply, { input: { path, after } });
  return { ...shown, applied: true };
}

/** The whole text of the stage's contract, and of each of its rules that lies in the workspace and that no stage writes. */
async function instructionsOf(dir: string, name: string): Promise<Record<string, string>> {
  const workspace = await readWorkspace(dir);
  const { parts } = await loadParts(workspace, findStage(workspace, name));
  const own = parts.filter(
    ({ layer, text, producer, rewrittenBy }) => (layer === 2 || (layer === 3 && !producer && !rewrittenBy)) && text,
  );
  // A document, or a file in another encoding, could not be written back as it was.
  const texts = own.flatMap(({ path, format }) => (format ? [] : [[path, readContent(workspace, path)] as const]));
  return Object.fromEntries(texts.filter((entry): entry is [string, string] => typeof entry[1] === "string"));
}

/** A change that does not fit its file goes back to the model, with the reason. */
async function draft(recurring: Recurring[], files: Record<string, string>): Promise<Change> {
  const text = { type: "string" };
  const properties = { path: { type: "string", enum: Object.keys(files) }, reason: text, find: text, replace: text };
  const returns = { type: "object", properties, required: Object.keys(properties), additionalProperties: false };
  const faultOf = ({ path, find, replace }: Change): string | undefined => {
    if (find !== "" && files[path]?.split(find).length !== 2)
      return `"find" must occur exactly once in ${path}, or be empty.`;
    return find.trim() === replace.trim() ? '"replace" must change something.' : undefined;
  };
  const { value, passed, feedback } = await goal<undefined, Change>(
    (previous, fault) =>
      agent("propose", { prompt: PROMPT, input: { recurring, files, previous, fault }, returns }) as Promise<Change>,
    (change) => ({ passed: faultOf(change) === undefined, feedback: faultOf(change) }),
    { maxIters: 3 },
  );
  if (passed) return value;
  throw new StepwellError("no_proposal", `The model proposed no change that fits: ${feedback} Try another model.`);
}
