/** Declares `run`, `check`, `worker` and `doctor`. */
import type { Command } from "../command.js";

const TARGET =
  "A target is a workspace folder, a .ts, .js, .json or .yaml file, or the name of a workflow under workflows/.";

export const commands: Command[] = [
  {
    usage: "run <target>",
    summary: "Run a workflow, with live progress",
    details: `${TARGET} In a terminal each review is asked in place. Elsewhere the run stops there, with exit code 3.`,
    group: "Running",
    options: {
      "--input <json>":
        "the input: JSON, @file, or - for standard input; for a workspace also text, a file or a folder",
      "--id <id>": "the run's id; the same id and input attach to that run",
      "--all": "pass a workspace's gates without stopping",
      "--detach": "queue the run for a worker, and print its id",
    },
    examples: [
      `stepwell run workflows/brief.ts --input '{"topics": ["tides"]}'`,
      "stepwell run brief --input @input.json --json",
      "stepwell run ./newsletter --all --model offline",
    ],
    load: async () => (await import("./run.js")).run,
  },
  {
    usage: "check [target]",
    summary: "Find faults without running a step",
    details: `${TARGET} Without one, it checks the project's settings and all its workflows. It exits with 1 if it finds an error.`,
    group: "Running",
    examples: ["stepwell check ./newsletter", "stepwell check workflows/brief.ts --json"],
    load: async () => (await import("./check.js")).check,
  },
  {
    usage: "worker [dir]",
    summary: "Work the project's runs and schedules",
    details:
      "It logs one JSON object a line. Ctrl-C or SIGTERM lets the steps at work finish, and hands their runs back.",
    group: "Services",
    options: {
      "--concurrency <n>": "how many runs may be at work at once (default: 100)",
      "--grace <time>": "how long steps get to finish when it is stopped (default: 30s)",
    },
    examples: ["stepwell worker", "stepwell worker --concurrency 20 --db postgres://localhost/stepwell"],
    printsJson: true,
    load: async () => (await import("./worker.js")).worker,
  },
  {
    usage: "doctor [dir]",
    summary: "Check this set-up, and say how to mend it",
    details:
      "It looks at Node, the settings, the database, the workflows, the models and the workers. It exits with 1 if it finds an error.",
    group: "Services",
    options: { "--call": "also send each model a few words, which costs a few tokens" },
    examples: ["stepwell doctor", "stepwell doctor --call --model ollama/llama3"],
    load: async () => (await import("./doctor.js")).doctor,
  },
];
