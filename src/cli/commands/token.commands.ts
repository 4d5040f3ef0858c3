/** Declares `token`. */
import type { Command } from "../command.js";

export const commands: Command[] = [
  {
    usage: "token",
    summary: "Make, list and revoke tokens for people, runs and nodes",
    details:
      "An access token (--role) lets a person or a program use the server. A capability token (--tools, --scope) " +
      "limits the run that is started with it. A token is shown once, and is not stored.",
    group: "Trust and evidence",
    options: {
      "--name <name>": "whose token it is",
      "--role <roles>": "make an access token: read, run, review or admin, with commas between several",
      "--tools <names>": "make a capability token for these tools, with commas between them, or * for all",
      "--scope <capability...>": "make a capability token that holds this capability",
      "--node <name>": "make a one-time token that enrols a node under this name",
      "--expires <duration>": "such as 90m or 30d (default: never for access, 1d for capabilities, 1h for a node)",
      "--url <url>": "the server's address, for the sign-in link (default: where it last ran)",
      "--list": "list the tokens in force",
      "--revoke <name-or-id>": "revoke one, or a node",
      "--public-key": "print the key that checks this project's audit log",
    },
    examples: [
      "stepwell token --name ada --role review",
      "stepwell token --tools pii_redact,summarize --expires 2h",
      "stepwell token --node clinic-1",
      "stepwell token --revoke ada",
    ],
    load: async () => (await import("./token.js")).token,
  },
];
