/** Declares `setup`. */
import type { Command } from "../command.js";

export const commands: Command[] = [
  {
    usage: "setup [dir]",
    summary: "Answer a workspace's questionnaire and fill in its placeholders",
    details:
      "Asks the questions of setup/questionnaire.md, shows what would change, and keeps the originals in setup/.originals/. " +
      "If a model is set, it derives the values that follow from your answers. Run it again to fill in what is left.",
    group: "Workspaces",
    options: {
      "--input <json>": "answers by question, placeholder or optional section: inline, @file or -",
      "--dry-run": "show the questions or the changes, and change no file",
      "--no-derive": "call no model",
    },
    examples: [
      "stepwell setup ./newsletter",
      `stepwell setup --input '{"Q1": "Acme", "TAGLINE": "We dig."}' --dry-run`,
    ],
    load: async () => (await import("./setup.js")).setup,
  },
];
