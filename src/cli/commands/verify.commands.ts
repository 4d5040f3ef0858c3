/** Declares `verify`. */
import type { Command } from "../command.js";

export const commands: Command[] = [
  {
    usage: "verify [run-or-file]",
    summary: "Check a run's signed evidence, or an audit log",
    details:
      "With no argument it checks the project's audit log. A file and --key need no project and no network. " +
      "The exit code is 1 if anything fails to hold, or if nothing was signed.",
    group: "Trust and evidence",
    options: {
      "--key <key...>": "trust only this public key: its 64 hex digits, or a file (default: the project's keys)",
      "--export <file>": "also write the run's records as a signed log of their own",
    },
    examples: ["stepwell verify t9k2", "stepwell verify audit/audit.log --key auditor.pub"],
    load: async () => (await import("./verify.js")).verify,
  },
];
