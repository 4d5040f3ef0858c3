/** Declares `mcp`. */
import type { Command } from "../command.js";

export const commands: Command[] = [
  {
    usage: "mcp [dir]",
    summary: "Offer the project's workflows as MCP tools, on standard input and output",
    details:
      "It works the project's runs for as long as its client is there. A run that is left unfinished is not lost.",
    group: "Services",
    printsJson: true,
    options: { "--allow-answers": "let the client answer reviews, its own runs' included" },
    examples: ["stepwell mcp /path/to/project"],
    load: async () => (await import("./mcp.js")).mcp,
  },
];
