/** Declares `node`. */
import type { Command } from "../command.js";

export const commands: Command[] = [
  {
    usage: "node [dir]",
    summary: "Run this project's tools for a server elsewhere",
    details:
      'It connects outward, and needs no database and no open port. Enrol it once with a token from "stepwell token --node NAME". ' +
      "It logs JSON lines.",
    group: "Services",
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
    load: async () => (await import("./node.js")).node,
  },
];
