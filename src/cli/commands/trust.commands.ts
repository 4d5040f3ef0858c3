/** Declares `trust`. */
import type { Command } from "../command.js";

export const commands: Command[] = [
  {
    usage: "trust [dir]",
    summary: "Use a workspace's own settings, .env and runs",
    details:
      "A workspace may be a stranger's, and its settings file is code. Until you trust it, that file and .env are ignored, " +
      "and a .stepwell/ that you did not make is refused.",
    group: "Trust and evidence",
    options: { "--revoke": "stop trusting it, and forget the commands remembered for it" },
    examples: ["stepwell trust ./newsletter", "stepwell trust --revoke"],
    load: async () => (await import("./trust.js")).trustFolder,
  },
];
