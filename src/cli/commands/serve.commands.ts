/** Declares `serve`. */
import type { Command } from "../command.js";

export const commands: Command[] = [
  {
    usage: "serve [dir]",
    summary: "Serve Studio and the HTTP API, and work the project's runs",
    details:
      "One process with the API, a worker, the schedules and the webhooks. Its token is STEPWELL_TOKEN, or else one that " +
      "is made once and kept in .stepwell/token.",
    group: "Services",
    options: {
      "--host <host>": "the address to listen on (default: 127.0.0.1)",
      "--port <port>": "the port, or 0 for any that is free (default: 8787)",
      "--public-url <url>": "where people reach it, for links and the Host check",
      "--no-auth": "need no token; only on loopback",
    },
    examples: ["stepwell serve", "stepwell serve --host 0.0.0.0 --public-url https://flows.example.com"],
    load: async () => (await import("./serve.js")).serve,
  },
];
