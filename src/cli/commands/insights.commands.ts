/** Declares `insights`. */
import type { Command } from "../command.js";

export const commands: Command[] = [
  {
    usage: "insights [dir]",
    summary: "Show how often each stage is edited, and the edits that recur",
    details:
      "An edit that comes back in job after job belongs in the stage's contract or references. " +
      "With --propose, a model drafts that change, and a review shows it as a diff. Nothing changes unless you approve.",
    group: "Workspaces",
    options: {
      "--propose": "have a model propose a change, for the stage whose edits recur most",
      "--stage <name>": "only this stage",
    },
    examples: ["stepwell insights ./newsletter", "stepwell insights --propose --stage draft"],
    load: async () => (await import("./insights.js")).insights,
  },
];
