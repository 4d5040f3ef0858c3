/** Google's Gemini CLI. */

import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { StepwellError } from "../../errors.js";
import { parseData } from "../../system/data.js";
import { isFile } from "../../system/paths.js";
import { decodeUnicode } from "../../system/text.js";
import { CUT_OFF, type Dialect, flag, isGiven, type Job, type Said } from "./dialect.js";
import { errorIn, eventsIn, fields, sum, textOf } from "./output.js";

/** With one of these, the user takes charge of the permissions, and their own settings are in force. */
const OWN_PERMISSIONS = [
  "--approval-mode",
  "--yolo",
  "-y",
  "--policy",
  "--admin-policy",
  "--allowed-tools",
  "--allowed-mcp-server-names",
  "--extensions",
  "-e",
];
const READING = ["read_file", "read_many_files", "list_directory", "glob", "grep_search"];
const WRITING = ["write_file", "replace"];
/** Leaving plan mode turns every approval off. */
const PLANNING = ["enter_plan_mode", "exit_plan_mode"];
const SIGN_IN_FILES = [
  ".gemini/oauth_creds.json",
  ".gemini/google_accounts.json",
  ".gemini/gemini-credentials.json",
  ".gemini/.env",
  ".env",
];
const TELEMETRY = "telemetry.json";

export const gemini: Dialect = {
  leastVersion: "0.72.0",
  launch(job) {
    const { request, model, prompt, files, scratch, args } = job;
    const { folder } = request;
    if (folder && isFile(join(folder, ".gemini", "settings.json")))
      throw new StepwellError(
        "model_failed",
        "gemini is not started in a folder that holds settings for it, since they could run commands.",
        { retryable: false },
      );
    const isOwn = isGiven(args, ...OWN_PERMISSIONS);
    const [policy, session, home] = ["policy.toml", "session.json", "home"].map((name) => join(scratch, name)) as [
      string,
      string,
      string,
    ];
    const allowed = folder ? [...READING, ...WRITING] : files.length > 0 ? READING : [];
    const rules = isOwn
      ? [rule(PLANNING, "deny", 999)]
      : [rule("*", "deny", 998), ...allowed.map((tool) => rule(tool, "allow", 999))];
    const own = [
      // A machine's own policies take the place of --admin-policy. --policy then still holds.
      ...(isOwn ? [] : ["--policy", policy]),
      ...["--admin-policy", policy, "--session-file", session, "--skip-trust", "--output-format", "json"],
      ...(isGiven(args, "--approval-mode", "--yolo", "-y")
        ? []
        : ["--approval-mode", folder ? "auto_edit" : "default"]),
      ...["-p", "Do as the message above asks.", ...flag("-m", model)],
    ];
    return {
      args: [...own, ...args],
      input: "",
      files: { [policy]: rules.join("\n"), [session]: sessionOf(prompt), ...(!isOwn && bareHome(job, home)) },
      env: {
        ...(!isOwn && { GEMINI_CLI_HOME: home }),
        // Only its telemetry says whether a reply was cut off or filtered.
        GEMINI_TELEMETRY_ENABLED: "true",
        GEMINI_TELEMETRY_TARGET: "local",
        GEMINI_TELEMETRY_OUTFILE: join(scratch, TELEMETRY),
        GEMINI_TELEMETRY_LOG_PROMPTS: "false",
      },
    };
  },
  read(stdout, _, { stderr, scratch }) {
    const isReport = (event: Record<string, unknown>): boolean => "response" in event || Boolean(event.error);
    // After a failed request it prints a stack and then its report, both to standard error.
    const report =
      eventsIn(stdout).findLast(isReport) ?? eventsIn(stderr.slice(stderr.lastIndexOf("\n{") + 1)).findLast(isReport);
    const { response, stats, error } = report ?? {};
    const counts = Object.values(fields(fields(stats).models)).map((model) => fields(fields(model).tokens));
    const usage = {
      inputTokens: sum(...counts.map(({ prompt }) => prompt)),
      outputTokens: sum(...counts.flatMap(({ candidates, thoughts }) => [candidates, thoughts])),
      cachedTokens: sum(...counts.map(({ cached }) => cached)) || undefined,
    };
    if (error)
      return {
        error: [errorIn(error), fields(error).code && `(${fields(error).code})`].filter(Boolean).join(" "),
        usage,
      };
    return { ...judged(textOf(response), textIn(join(scratch, TELEMETRY)) ?? ""), usage };
  },
  exits: { 42: "It refused its input or arguments.", 53: "It reached its limit of turns." },
};

function rule(tools: string | string[], decision: string, priority: number): string {
  return `[[rule]]\ntoolName = ${JSON.stringify(tools)}\ndecision = "${decision}"\npriority = ${priority}\n`;
}

/**
 * A prompt of its own is searched for @ and the names of files. A message of an earlier session is sent as it is,
 * unless it begins like a command.
 */
function sessionOf(prompt: string): string {
  const timestamp = new Date().toISOString();
  const messages = [{ id: "prompt", timestamp, type: "user", content: [{ text: `The task:\n\n${prompt}` }] }];
  return JSON.stringify({
    sessionId: "stepwell",
    projectHash: "stepwell",
    startTime: timestamp,
    lastUpdated: timestamp,
    messages,
  });
}

/** A home folder with only the user's sign-in and choice of model, so that nothing else is loaded and nothing is kept. */
function bareHome({ env }: Job, home: string): Record<string, string> {
  const real = env.GEMINI_CLI_HOME || env.HOME || homedir();
  const text = textIn(join(real, ".gemini/settings.json"));
  const { security, privacy, general, model } = fields(text && parseData(text, "settings.json").value);
  const settings = {
    security: { auth: fields(security).auth },
    privacy,
    general,
    model,
    context: { fileName: "stepwell-reads-no-context.md" },
    hooksConfig: { enabled: false },
    advanced: { ignoreLocalEnv: true },
  };
  const copies = SIGN_IN_FILES.flatMap((name) => {
    const copy = textIn(join(real, name));
    return copy === undefined ? [] : [[join(home, name), copy]];
  });
  return { ...Object.fromEntries(copies), [join(home, ".gemini/settings.json")]: JSON.stringify(settings) };
}

function textIn(file: string): string | undefined {
  return isFile(file) ? decodeUnicode(readFileSync(file), file) : undefined;
}

function judged(text: string | undefined, telemetry: string): Said {
  const [, reason] = [...telemetry.matchAll(/"finish_reasons": \[\s*"(\w+)"/g)].at(-1) ?? [];
  if (reason === undefined) return { text, warnings: ["gemini did not say whether its reply is whole."] };
  if (/^(max_tokens|length)$/i.test(reason)) return CUT_OFF;
  if (/^stop$/i.test(reason)) return { text };
  return { error: `its reply was stopped (${reason})`, code: "model_refused" };
}
