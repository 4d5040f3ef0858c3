/** A workspace's own reviews in a terminal: a gate, a stale stage, a missing input, and a command that wants to run. */

import type { Review, ReviewForm } from "../../engine/index.js";
import { codeOf, messageOf } from "../../errors.js";
import { readStatus } from "../../project/workspace-status.js";
import { hashFiles } from "../../workspaces/state/job.js";
import type { GateInput, StageStatus } from "../../workspaces/workspace.js";
import type { Cli } from "../cli.js";
import type { Handling } from "../runs/drive.js";
import { colourDiff } from "../terminal/diff.js";
import { fillSchema } from "../terminal/form.js";
import { askText, choose } from "../terminal/prompts.js";
import { style } from "../terminal/style.js";
import { indent, some } from "../terminal/words.js";
import { readFiles } from "../workspaces/input.js";
import { type Here, openJob, withJobOfRun } from "../workspaces/open.js";
import { changesOf } from "./review-text.js";
import { askGate, isSuperseded, LATER, send } from "./workspace-gate.js";

const IN_A_WORKSPACE: Partial<Record<ReviewForm, (here: Here, review: Review) => Promise<Handling>>> = {
  "stage-gate": askGateIfCurrent,
  "missing-input": askInput,
  command: askCommand,
  changed: askStale,
};

/** Any other review is left to the usual form. */
export async function askWorkspaceReview(here: Here, review: Review): Promise<Handling> {
  const ask = here.cli.interactive && IN_A_WORKSPACE[review.form];
  return ask ? ask(await withJobOfRun(here, review.runId), review) : "ask";
}

export function chooseKeepOrRedo(
  cli: Cli,
  { name, changed, edited }: StageStatus,
): Promise<"keep" | "redo" | "carry" | "later"> {
  const choices = {
    redo: edited ? "Redo it, in place of my edit (which stays in the history)" : "Redo it",
    keep: "Keep it as it is",
    carry: edited ? "Redo it, and carry my edits over" : undefined,
    later: LATER,
  };
  return choose(cli, `${name} is stale: ${some(changed, 3)} changed.`, choices);
}

/** While a stage that has been edited waits to be kept or redone, the gate of its text before the edit is still open. */
async function askGateIfCurrent(here: Here, review: Review): Promise<Handling> {
  const { stage, files } = review.input as GateInput;
  const now = (await readStatus(here.project, here.dir, here.job)).stages.find(({ name }) => name === stage);
  const isOld = now?.state === "stale" && now.reviewId !== undefined && now.hash !== hashFiles(files);
  return isOld ? "leave" : askGate(here, review);
}

async function askStale(here: Here, review: Review): Promise<Handling> {
  const stage = (await readStatus(here.project, here.dir, here.job)).stages.find(
    ({ reviewId }) => reviewId === review.id,
  );
  if (stage?.state !== "stale") return "ask";
  const diff = changesOf(review)?.[0]?.diff.replace(/^sources\./gm, "");
  if (diff) here.cli.say(`\n${here.cli.fit(indent(colourDiff(diff)))}\n`);
  const action = await chooseKeepOrRedo(here.cli, stage);
  if (action === "later") return "leave";
  if (action === "keep" || !stage.edited) return send(here, review, { action });
  // An answer to the review cannot say whether edits are to be carried over or dropped.
  const workspace = await openJob(here);
  await workspace.next({ stage: stage.name, redo: true, keepEdits: action === "carry", detach: true, ...here.cli.who });
  return "answered";
}

async function askInput(here: Here, review: Review): Promise<Handling> {
  const { cli } = here;
  for (;;) {
    const choice = await choose(cli, review.prompt, {
      type: "Type it here",
      file: "Read it from a file",
      look: "Look again, now that I have changed the files",
      later: LATER,
    });
    if (choice === "later") return "leave";
    if (choice === "type") return send(here, review, await fillSchema(cli, review.schema));
    try {
      if (choice === "file") return await giveFile(here, review, await askText(cli, "Which file or folder?"));
      if (await isSuperseded(here, review)) return "answered";
      cli.say("It is still missing.");
    } catch (error) {
      if (codeOf(error) !== "bad_input" && codeOf(error) !== "unreadable_file") throw error;
      cli.say(style.red(messageOf(error)));
    }
  }
}

/** A file answers the question that was asked, whatever it is called. The files of a folder go by their names. */
async function giveFile(here: Here, review: Review, path: string): Promise<Handling> {
  const files = readFiles(here, path.trim());
  const { stage, needs } = review.input as { stage: string; needs: string };
  const options = { ...here.cli.who, for: Object.keys(files).length === 1 ? needs : undefined };
  await (await openJob(here)).supply(stage, files, options);
  return "answered";
}

async function askCommand(here: Here, review: Review): Promise<Handling> {
  const { stage, command } = review.input as { stage: string; command: string };
  here.cli.say(`\n${stage} wants to run this on your machine, with your rights:\n\n${indent(style.bold(command))}\n`);
  const choice = await choose(here.cli, "Run it?", {
    later: LATER,
    once: "Yes, this once",
    always: "Yes, and never ask about this exact command in this workspace",
    reject: "No",
  });
  if (choice === "later") return "leave";
  return send(
    here,
    review,
    choice === "reject" ? { action: choice } : { action: "approve", remember: choice === "always" },
  );
}
