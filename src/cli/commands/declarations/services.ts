/** The commands that help lists under "Services". */
import type { Command } from "../../command.js";

const WATCH = { "--watch": "take up changed code, specs and settings, without losing work" };

export const services: Command[] = [
  {
    usage: "worker [dir]",
    summary: "Work the project's runs, schedules, webhooks and mail",
    details:
      "It logs one JSON object a line. Ctrl-C or SIGTERM lets the steps at work finish, and hands their runs back.",
    options: {
      "--concurrency <n>": "how many runs may be at work at once (default: 100)",
      "--grace <time>": "how long steps get to finish when it is stopped (default: 30s)",
      ...WATCH,
    },
    examples: ["stepwell worker", "stepwell worker --concurrency 20 --db postgres://localhost/stepwell"],
    printsJson: true,
    load: async () => (await import("../worker.js")).worker,
  },
  {
    usage: "doctor [dir]",
    summary: "Check this set-up, and say how to mend it",
    details:
      "It looks at Node, the settings, the database, the workflows, the models, the workers and the schedules. It exits with 1 if it finds an error.",
    options: { "--call": "also send each model a few words, which costs a few tokens" },
    examples: ["stepwell doctor", "stepwell doctor --call --model ollama/llama3"],
    load: async () => (await import("../doctor.js")).doctor,
  },
  {
    usage: "db <action> [file-or-url]",
    summary: "Back up, restore, confirm or copy the database",
    details: [
      "backup FILE writes the database as of one moment to a file, while workers go on.",
      "restore FILE fills the database from that. Its unfinished runs then ask before a once step, and its tokens and nodes are off.",
      "confirm turns those tokens and nodes on again.",
      "copy URL copies SQLite to PostgreSQL. No worker starts on the file after that, unless you confirm it.",
      "For restore and copy, stop every server and worker first.",
    ].join("\n"),
    options: { "--force": "replace the backup's file, or a database that is not empty, which is kept in a file" },
    examples: [
      "stepwell db backup /backups/runs.db",
      "stepwell db restore /backups/runs.db --force",
      "stepwell db confirm",
      "stepwell db copy postgres://localhost/stepwell",
    ],
    load: async () => (await import("../db.js")).db,
  },
  {
    usage: "serve [dir]",
    summary: "Serve Studio and the HTTP API, and work the project's runs",
    details:
      "One process with the API, a worker, the schedules, the webhooks and the mail. Its token is STEPWELL_TOKEN, or else one that " +
      "is made once and kept in .stepwell/token.",
    options: {
      "--host <host>": "the address to listen on (default: 127.0.0.1)",
      "--port <port>": "the port, or 0 for any that is free (default: 8787)",
      "--public-url <url>": "where people reach it, for links and the Host check",
      "--no-auth": "need no token; only on loopback",
      ...WATCH,
    },
    examples: [
      "stepwell serve",
      "stepwell serve --watch",
      "stepwell serve --host 0.0.0.0 --public-url https://flows.example.com",
    ],
    load: async () => (await import("../serve.js")).serve,
  },
  {
    usage: "mcp [dir]",
    summary: "Offer the project's workflows as MCP tools, on standard input and output",
    details:
      "It works the project's runs for as long as its client is there. A run that is left unfinished is not lost.",
    printsJson: true,
    options: { "--allow-answers": "let the client answer reviews, its own runs' included" },
    examples: ["stepwell mcp /path/to/project"],
    load: async () => (await import("../mcp.js")).mcp,
  },
  {
    usage: "node [dir]",
    summary: "Run this project's tools for a server elsewhere",
    details:
      'It connects outward, and needs no database and no open port. Enrol it once with a token from "stepwell token --node NAME". ' +
      "It logs JSON lines.",
    printsJson: true,
    options: {
      "--server <url...>": "a server's address; give several, and it moves on when one is down",
      "--token <token>": "the one-time enrolment token (or STEPWELL_NODE_TOKEN)",
      "--name <name>": "which node to be, where several have enrolled from this folder",
      "--tools <names>": "offer only these, with commas between them (default: the built-in tools and the settings')",
      "--concurrency <n>": "calls at once (default: 8)",
      "--lease <duration>": "how long it may be silent before its calls go elsewhere (default: 10s)",
      "--grace <duration>": "how long calls at work get to finish when it is stopped (default: 30s)",
    },
    examples: [
      "stepwell node --server https://stepwell.example.com --token swn.…",
      "stepwell node --server http://127.0.0.1:8787",
    ],
    load: async () => (await import("../node.js")).node,
  },
];
