/** `setup`. */
import { StepwellError } from "../../errors.js";
import type { Project } from "../../project/project.js";
import { readWorkspace } from "../../workspaces/contracts/index.js";
import type { Answers } from "../../workspaces/setup/answers.js";
import { applySetup, refuseUnanswered } from "../../workspaces/setup/apply.js";
import { planSetup, readSetup, type Setup, type SetupPlan } from "../../workspaces/setup/plan.js";
import { diffOf } from "../../workspaces/state/author-files.js";
import { readJson } from "../arguments.js";
import type { Cli } from "../cli.js";
import type { Action } from "../command.js";
import { colourDiff } from "../terminal/diff.js";
import { confirm } from "../terminal/prompts.js";
import { style } from "../terminal/style.js";
import { count, joined, some } from "../terminal/words.js";
import { findWorkspace } from "../workspaces/open.js";
import { askQuestions, askRest } from "./setup-form.js";

interface Options {
  input?: string;
  dryRun?: boolean;
  derive?: boolean;
}

export const setup: Action<Options> = async (cli, [given], { input, dryRun = false, derive = true }) => {
  const { project, dir } = await findWorkspace(cli, given);
  const open = await readSetup(await readWorkspace(dir));
  const isDone = open.questions.length + open.placeholders.length + open.sections.length === 0;
  if (input === undefined && (isDone || !cli.interactive)) return listQuestions(cli, open, isDone || dryRun);

  const answers =
    input === undefined ? await askQuestions(cli, open) : ((await readJson(cli, input, "--input")) as Answers);
  let plan = planSetup(open, answers);
  if (!dryRun) refuseUnanswered(plan);
  const derived = derive ? await derivedValues(cli, project, open, plan) : {};
  plan = planSetup(open, answers, derived);
  if (input === undefined) plan = planSetup(open, { ...answers, ...(await askRest(cli, plan)) }, derived);

  if (!cli.json) cli.print([previewOf(plan), ...plan.warnings.map((text) => style.yellow(text))].join("\n\n"));
  const hasWork = plan.changes.length + plan.removals.length > 0;
  const applies = hasWork && !dryRun && (!cli.interactive || (await confirm(cli, "Make these changes?")));
  const originals = applies ? applySetup(open, plan) : undefined;
  report(cli, plan, derived, originals);
  return 0;
};

function listQuestions(cli: Cli, { questions, placeholders, sections }: Setup, isAsked: boolean): number {
  const lines = questions.map(({ id, text, required, options, placeholders: names }) => {
    const notes = joined(required && "required", options.map(({ name }) => name).join(" | "), some(names));
    return `${id}: ${text}${notes && `\n    ${style.dim(notes)}`}`;
  });
  const others = [
    ...placeholders.filter((name) => !questions.some((one) => one.placeholders.includes(name))),
    ...sections,
  ];
  if (others.length > 0) lines.push(`Also open: ${others.join(", ")}`);
  if (!isAsked)
    throw new StepwellError(
      "bad_usage",
      `setup needs a terminal, or answers, as in --input '{"${questions[0]?.id ?? others[0]}": "..."}'. --dry-run lists the questions.`,
    );
  const listed = questions.map(({ rules: _, ...question }) => question);
  cli.result(
    { applied: false, questions: listed, placeholders, sections },
    () => lines.join("\n") || "There is nothing to set up.",
  );
  return 0;
}

async function derivedValues(
  cli: Cli,
  project: Project,
  open: Setup,
  plan: SetupPlan,
): Promise<Record<string, string>> {
  const { model, mock } = project.settings;
  const canDerive = model !== undefined && model !== "offline" && model !== "manual" && !mock;
  if (!canDerive || plan.unfilled.length === 0 || plan.replies.length === 0) return {};
  cli.say(style.dim(`Deriving ${count(plan.unfilled.length, "value")} from your answers…`));
  const { deriveValues } = await import("../../workspaces/setup/derive.js");
  return deriveValues(await project.engine(), open, plan, cli.stopped);
}

function previewOf({ changes, removals }: SetupPlan): string {
  const diffs = changes.map(
    ({ path, before = "", after }) => `${style.bold(path)}\n${colourDiff(diffOf(before, after, 0))}`,
  );
  return (
    [...diffs, ...removals.map((path) => `${style.bold(path)}\n${style.red("removed")}`)].join("\n\n") ||
    "These answers change nothing."
  );
}

function report(cli: Cli, plan: SetupPlan, derived: Record<string, string>, originals: string | undefined): void {
  const { changes, removals, undecided } = plan;
  const [unfilled, unanswered] = [plan.unfilled.map(({ name }) => name), plan.unanswered.map(({ id }) => id)];
  if (cli.json) {
    const diffs = changes.map(({ path, before = "", after }) => ({ path, diff: diffOf(before, after) }));
    cli.printJson({
      applied: originals !== undefined,
      originals,
      changes: diffs,
      removals,
      derived,
      unfilled,
      undecided,
      unanswered,
      warnings: plan.warnings,
    });
    return;
  }
  const done = joined(`${count(changes.length, "file")} changed`, removals.length > 0 && `${some(removals)} removed`);
  cli.say(originals ? `\n${style.green("✓")} ${done}. The originals are in ${originals}/.` : "\nNo file was changed.");
  if (Object.keys(derived).length > 0) cli.say(`The model derived ${some(Object.keys(derived))}. Check them above.`);
  if (unanswered.length > 0) cli.say(`Required, and not answered: ${unanswered.join(", ")}.`);
  const left = [...unfilled, ...undecided];
  if (left.length > 0) cli.say(`Still open: ${some(left)}. Run setup again to give them.`);
}
