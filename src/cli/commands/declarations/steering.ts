/** The commands that help lists under "Steering". */
import type { Command } from "../../command.js";

const DETACH = { "--detach": "record it, and leave the run to a worker" };
const DRY_RUN = { "--dry-run": "list what would be redone and what it would cost, and change nothing" };

export const steering: Command[] = [
  {
    usage: "edit <run> <step>",
    summary: "Correct a result, and redo what depends on it",
    details: "Without --value or --text it opens $EDITOR. Every earlier version stays in the step's history.",
    options: {
      "--value <json>": "the new result: JSON, @file, or - for standard input",
      "--text <text>": "a new result that is plain text, or - for standard input",
      "--restore <n>": "bring back an earlier version, as history numbers them",
      "--admin": "overrule the terms of a review, such as its assignee",
      ...DRY_RUN,
      ...DETACH,
    },
    examples: ["stepwell edit t4k2 draft", `stepwell edit t4k2 research:tides --text "Twice a day." --dry-run`],
    load: async () => (await import("../steer.js")).edit,
  },
  {
    usage: "rerun <run> <step>",
    otherUsages: [
      "rerun <run> --failed | --name <step>",
      "rerun --batch <batch> | --workflow <name> --failed | --name <step>",
    ],
    summary: "Do a step again, and redo what that changes",
    details:
      "--failed and --name choose many steps, in child runs too. They leave out once steps and results that a person has edited.",
    options: {
      "--failed": "every step that failed, also where the workflow caught the error",
      "--name <step>": "every step with this name, whatever its key",
      "--batch <batch>": "in place of one run, every run of this batch",
      "--workflow <name>": "in place of one run, every run of this workflow",
      ...DRY_RUN,
      ...DETACH,
    },
    examples: [
      "stepwell rerun t4k2 draft",
      "stepwell rerun t4k2 --failed",
      "stepwell rerun --batch essays --name mark --dry-run",
    ],
    load: async () => (await import("../rerun.js")).rerun,
  },
  {
    usage: "fork <run>",
    summary: "Copy a run, to change the copy and keep the run",
    details:
      "The fork begins with the run's results, its children's included, and goes on from there. Edit it or rerun its steps as in any run. " +
      "A once step that had run is never repeated unasked. A job's fork is a named job.",
    options: { "--id <id>": "the fork's id", ...DETACH },
    examples: ["stepwell fork t4k2", "stepwell fork t4k2 --id shorter"],
    load: async () => (await import("../fork.js")).fork,
  },
  {
    usage: "eval <target>",
    summary: "Try today's prompts, or --model, on past runs",
    details:
      "It compares the new results with what people accepted, beside a control: the recorded requests, sent again. " +
      "Only steps that differ are paid for, and no run or file changes. If it is stopped, the same command carries on.\n\n" +
      "Here --model is tried in place of the default model, which the control keeps.",
    options: {
      "--since <time>": "only runs that started since then: 30d, or a date such as 2026-05-01 (UTC)",
      "--until <time>": "only runs that started before then",
      "--tag <k=v...>": "only runs with this tag; give it again for more",
      "--batch <name>": "only the runs of this batch",
      "--corrected": "only runs in which a person corrected something",
      "--limit <n>": "only so many runs, the newest",
      "--rerun <step...>": "redo this step although its arguments are the same",
      "--allow <step...>": "let this step or tool run although it may have effects",
      "--judge": "add a model's blind opinion of each case",
      "--budget <cost>": "stop at this cost",
      "--show <n>": "so many diffs of cases that got worse (default: 5)",
      "--dry-run": "say what it would cost, and call no model",
      "--fail-if-worse": "exit with 1 if it is worse, nothing was scored, or it is not complete",
    },
    examples: [
      "stepwell eval brief.ts --since 30d --dry-run",
      "stepwell eval ./newsletter --model openai/gpt-5-mini --budget 2",
      "stepwell eval brief --fail-if-worse",
    ],
    load: async () => (await import("../eval.js")).evalCommand,
  },
  {
    usage: "resume [run]",
    summary: "Carry on a stopped run, or retry a failed one",
    details:
      "Where new code gives a recorded step other arguments, a review asks what to do. --keep and --redo settle that at once.",
    options: {
      "--keep": "keep the recorded results of changed steps",
      "--redo": "redo the changed steps",
      "--workflow <name>": "in place of one run, every waiting or queued run of this workflow",
      "--status <status>": "with --workflow, the runs that have this status, such as failed",
      ...DRY_RUN,
      ...DETACH,
    },
    examples: [
      "stepwell resume t4k2",
      "stepwell resume --workflow brief --keep",
      "stepwell resume --workflow brief --status failed",
    ],
    load: async () => (await import("../resume.js")).resume,
  },
  {
    usage: "signal <run> <name> [json]",
    summary: "Send a run the signal that it waits for",
    details: "A signal that comes early is kept until the run waits for it.",
    options: {
      "--message-id <id>": "deliver it once, however often it is sent with this id",
      "--or-start <workflow>": "if no run has exactly this id, start one of this workflow with the signal",
      "--input <json>": "with --or-start, the new run's input",
      ...DETACH,
    },
    examples: [
      `stepwell signal t4k2 paid '{"amount": 40}'`,
      `stepwell signal cart-7 added '"nails"' --or-start cart.ts --message-id m1`,
    ],
    load: async () => (await import("../signal.js")).signal,
  },
  {
    usage: "cancel <run>",
    summary: "Stop a run and its children",
    details: "Model calls and commands at work are aborted. resume takes the run up again.",
    examples: ["stepwell cancel t4k2"],
    load: async () => (await import("../steer.js")).cancel,
  },
  {
    usage: "delete <run>",
    summary: "Delete a finished run, its children, webhooks and mail",
    details:
      "It needs the run's whole id, and cannot be undone. It refuses a run that is unfinished, or that another run or a workspace needs.",
    examples: ["stepwell delete order-4711"],
    load: async () => (await import("../delete.js")).deleteRun,
  },
  {
    usage: "prune",
    summary: "Delete old finished runs",
    details: "It deletes whole run trees and the values that nothing else uses, and never a workspace's current job.",
    options: {
      "--older-than <time>": "runs that ended longer ago than this (default: 30d)",
      "--status <status...>": "completed, failed or cancelled (default: all three)",
      "--workflow <name>": "only runs of this workflow",
      "--tag <k=v...>": "only runs with this tag; give it again for more",
      "--batch <name>": "only the runs of this batch",
      "--dry-run": "list the runs, and delete nothing",
    },
    examples: [
      "stepwell prune --dry-run",
      "stepwell prune --older-than 7d --status completed",
      "stepwell prune --older-than 0 --tag customer=acme",
    ],
    load: async () => (await import("../delete.js")).prune,
  },
];
