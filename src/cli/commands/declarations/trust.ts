/** The commands that help lists under "Trust and evidence". */
import type { Command } from "../../command.js";

export const trust: Command[] = [
  {
    usage: "trust [dir]",
    summary: "Use a workspace's own settings, .env and runs",
    details:
      "A workspace may be a stranger's, and its settings file is code. Until you trust it, that file and .env are ignored, " +
      "and a .stepwell/ that you did not make is refused.",
    options: { "--revoke": "stop trusting it, and forget the commands remembered for it" },
    examples: ["stepwell trust ./newsletter", "stepwell trust --revoke"],
    load: async () => (await import("../trust.js")).trustFolder,
  },
  {
    usage: "token",
    summary: "Make, list and revoke tokens for people, runs and nodes",
    details:
      "An access token (--role) lets a person or a program use the server. A capability token (--tools, --scope) " +
      "limits the run that is started with it. A token is shown once, and is not stored.",
    options: {
      "--name <name>": "whose token it is",
      "--role <roles>": "make an access token: read, run, review, admin or answer, with commas between several",
      "--group <groups...>": "the groups whose reviews are theirs too",
      "--email <address>": "where they are told of their reviews",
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
      "stepwell token --name bo --role answer --group finance --email bo@example.com",
      "stepwell token --tools pii_redact,summarize --expires 2h",
      "stepwell token --node clinic-1",
      "stepwell token --revoke ada",
    ],
    load: async () => (await import("../token.js")).token,
  },
  {
    usage: "verify [run-or-file]",
    summary: "Check a run's signed evidence, or an audit log",
    details:
      "With no argument it checks the project's audit log. A file and --key need no project and no network. " +
      "The exit code is 1 if anything fails to hold, or if nothing was signed.",
    options: {
      "--key <key...>": "trust only this public key: its 64 hex digits, or a file (default: the project's keys)",
      "--export <file>": "also write the run's records as a signed log of their own",
    },
    examples: ["stepwell verify t9k2", "stepwell verify audit/audit.log --key auditor.pub"],
    load: async () => (await import("../verify.js")).verify,
  },
];
