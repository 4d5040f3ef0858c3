/** `insights`. */

import { servicesOf } from "../../door/services.js";
import { StepwellError } from "../../errors.js";
import { contextFor } from "../../project/source.js";
import { findStage } from "../../workspaces/contracts/index.js";
import {
  type Insights,
  insightsOf,
  type Outcome,
  proposalWorkflow,
  type Recurring,
} from "../../workspaces/insights/index.js";
import type { Action } from "../command.js";
import { reportRun } from "../runs/report.js";
import { bar } from "../terminal/context-bar.js";
import { style, table } from "../terminal/style.js";
import { count, indent } from "../terminal/words.js";
import { findWorkspace, type Here, type JobFlag, openJob, typed } from "../workspaces/open.js";

const MOST_SHOWN = 10;

type Flags = JobFlag & { propose?: boolean; stage?: string };

export const insights: Action<Flags> = async (cli, [given], { propose, stage, job }) => {
  const here = await findWorkspace(cli, given, { job });
  const workspace = await openJob(here, false);
  const all = await insightsOf(await here.project.engine(false), workspace, job !== undefined);
  const found = stage === undefined ? all : only(all, findStage(all, stage).name);
  if (propose) return proposeChange(here, found, proposalWorkflow(workspace));
  cli.result(found, () => textOf(found));
  if (!cli.json && found.recurring.length > 0)
    cli.say(`\nTo have a model propose a fix: ${typed(here, "insights", "--propose")}`);
  return 0;
};

function only({ jobs, stages, recurring }: Insights, name: string): Insights {
  return {
    jobs,
    stages: stages.filter((one) => one.name === name),
    recurring: recurring.filter(({ stage }) => stage === name),
  };
}

function textOf({ jobs, stages, recurring }: Insights): string {
  if (jobs === 0) return "No job has run here yet. Edits are counted from the first one.";
  const rows = stages.map((one) => [
    one.name,
    `${one.edited} of ${one.jobs}`,
    `+${one.words_added} -${one.words_removed}`,
    String(one.sent_back),
    style.cyan(bar(one.edit_rate, 1)),
  ]);
  const edits = table([
    ["Stage", "Jobs edited", "Words", "Sent back", ""].map((title) => title && style.dim(title)),
    ...rows,
  ]);
  const shown = recurring.slice(0, MOST_SHOWN).map(recurringText);
  if (recurring.length > MOST_SHOWN)
    shown.push(style.dim(`And ${recurring.length - MOST_SHOWN} more, which --json lists.`));
  return [
    edits,
    shown.length > 0 ? `${style.bold("Edits that recur")}\n${shown.join("\n")}` : "No edit has recurred in two jobs.",
  ].join("\n\n");
}

function recurringText({ stage, description, jobs, examples }: Recurring): string {
  return `${stage}, in ${count(jobs, "job")}: ${description}\n${style.dim(indent(examples.at(-1) ?? "", "    "))}`;
}

async function proposeChange(
  { cli, project, dir }: Here,
  found: Insights,
  workflow: ReturnType<typeof proposalWorkflow>,
): Promise<number> {
  const stage = found.recurring[0]?.stage;
  if (stage === undefined)
    throw new StepwellError("nothing_to_propose", "No edit has recurred in two jobs, so there is nothing to propose.");
  const engine = await project.engine();
  servicesOf(engine).models.get();
  const { drive } = await import("../runs/drive.js");
  const input = { stage, recurring: found.recurring.filter((one) => one.stage === stage).slice(0, MOST_SHOWN) };
  const context = { ...contextFor(project, dir), model: cli.flags.model, stage };
  engine.add(workflow);
  // A proposal that is still waiting is shown again, and not paid for twice.
  const waiting = (await engine.list({ workflow, status: "waiting" })).find((run) => run.context.stage === stage);
  const run = await drive(cli, project, {
    begin: async () => (waiting ?? (await engine.start(workflow, input, { context }))).id,
  });
  if (cli.json || run.status !== "completed") return reportRun(cli, project, run);
  const { path, applied } = run.output as Outcome;
  cli.print(applied ? `${style.green("✓")} Changed ${path}.` : `${path} is left as it was.`);
  return 0;
}
