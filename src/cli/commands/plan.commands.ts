/** Declares `plan`. */
import type { Command } from "../command.js";

export const commands: Command[] = [
  {
    usage: "plan <text>",
    summary: "Have a model write a spec for a request, and run it",
    details:
      "The spec is checked, and repaired if need be. It runs only once you have approved it, or with --yes. " +
      "The model sees the request with its personal data taken out. TEXT may be @file or -.",
    group: "Running",
    options: {
      "--yes": "run it without asking",
      "--save <file>": "keep the spec in this new .json or .yaml file",
      "--policy <name...>": "a policy that the spec must have",
      "--input <json>": "an object with data for the run: inline, @file or -",
    },
    examples: [
      'stepwell plan "Redact PII and summarize: Write to nora@example.org about the late invoice"',
      'stepwell plan "Convert 12 pounds to kilograms" --yes --save workflows/weight.json',
    ],
    load: async () => (await import("./plan.js")).plan,
  },
];
