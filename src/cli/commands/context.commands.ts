/** Declares `context`. */
import type { Command } from "../command.js";

export const commands: Command[] = [
  {
    usage: "context [dir] [stage]",
    summary: "Show exactly what a stage would be sent, and its size",
    details:
      "Lists every file and section by layer, with estimated tokens, beside what loading the whole workspace would cost. " +
      "Inside a workspace, the stage alone is enough. It calls no model and changes nothing.",
    group: "Workspaces",
    options: { "--brief": "leave out the text itself" },
    examples: ["stepwell context ./newsletter outline", "stepwell context 2 --brief"],
    runsNoCode: true,
    load: async () => (await import("./context.js")).context,
  },
];
