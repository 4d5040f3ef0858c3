/** `serve`: the API and a worker in one process, until it is told to stop. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf, messageOf, StepwellError } from "../../errors.js";
import { checkConfig } from "../../project/config.js";
import type { Project } from "../../project/project.js";
import { triggerText } from "../../project/trigger-events.js";
import { createHandler } from "../../server/handler.js";
import { DEFAULT_PORT, rememberUrl, signInLink } from "../../server/links.js";
import { listen } from "../../server/listen.js";
import { isLoopback } from "../../server/origins.js";
import { deliverWebhooks } from "../../server/outbox.js";
import { bearerTokens, OWNER, randomSecret } from "../../server/tokens.js";
import { decodeUtf8 } from "../../system/text.js";
import { readCount } from "../arguments.js";
import type { Cli } from "../cli.js";
import type { Action } from "../command.js";
import { runService, type Service } from "../reload/service.js";
import { some } from "../terminal/words.js";

const GRACE_MS = 10_000;

interface Options {
  host?: string;
  port?: string;
  publicUrl?: string;
  auth: boolean;
  watch?: boolean;
}

export const serve: Action<Options> = (cli, [dir], options) => {
  const report = {
    reloaded: (files: string[]) => cli.say(`Reloaded, since ${some(files, 3)} changed.`),
    failed: (message: string) =>
      cli.say(`${cli.style.red("Error:")} ${message}\nThe changed code does not load, so the old code goes on.`),
  };
  return runService(cli, options.watch, report, (service) => serveUntilEnded(cli, service, dir, options));
};

async function serveUntilEnded(cli: Cli, service: Service, dir: string | undefined, options: Options): Promise<void> {
  const { host = "127.0.0.1", port, publicUrl, auth } = options;
  if (host === "") throw new StepwellError("bad_usage", "--host is empty. For every address, give 0.0.0.0.");
  checkConfig({ server: { publicUrl } }, "--public-url");
  const project = await cli.project(dir);
  project.onTrigger = (event) => cli.say(triggerText(event));
  const settings = { ...project.settings.server, ...(publicUrl && { publicUrl }) };
  if (!auth) refuseUnlessLocal(host, settings.publicUrl);
  await service.load(project);
  // The port is shared with the old code, so no request must come here before it is certain that this can serve it.
  if (service.isReplacement) await project.engine(true);
  const listener = await listen(host, port === undefined ? DEFAULT_PORT : readCount(port, "--port", 0));
  try {
    const engine = await project.engine(true);
    const targets = await project.workflows();
    const contexts = new Map(targets.map(({ workflow, context }) => [workflow.name, context]));
    const given = process.env.STEPWELL_TOKEN?.trim();
    const token = auth ? given || keptToken(project) : undefined;
    const url = settings.publicUrl ?? listener.url;
    await rememberUrl(engine.documents, url);
    const onError = (error: unknown): void => cli.say(`${cli.style.red("Error:")} ${messageOf(error)}`);
    const stopWebhooks = await deliverWebhooks(engine, project.settings.webhooks ?? [], { onError });
    listener.serve(
      createHandler(engine, {
        ...settings,
        allowedHosts: [host, ...(settings.allowedHosts ?? [])],
        authenticate: auth ? bearerTokens(engine, token) : () => OWNER,
        served: { project, host },
        contextOf: (name) => contexts.get(name),
        onError,
      }),
    );
    // Output that goes to no terminal is a log, unless a program has asked for it with `--json`.
    // A token from the environment is a secret that its owner has already.
    const shown = !given && (cli.json || cli.host.stdout.isTTY) ? token : undefined;
    const link = shown ? signInLink(url, shown) : `${url.replace(/\/$/, "")}/`;
    const workflows = [...contexts.keys()];
    const source = (): string => (given ? "the value of STEPWELL_TOKEN" : `in ${tokenFile(project)}`);
    const access = shown ?? (auth ? source() : "none is needed (--no-auth)");
    const isNews = !service.isReplacement;
    if (isNews && cli.json) cli.printJson({ url: listener.url, link, token: shown, workflows }, 0);
    else if (isNews)
      cli.print(
        [
          `Serving ${workflows.join(", ") || "no workflows yet: open Studio to make one, or put one under workflows/"}`,
          `  API     ${listener.url}`,
          `  Studio  ${cli.style.cyan(link)}`,
          `  Token   ${access}`,
        ].join("\n"),
      );
    if ((await service.ready()) === "stop")
      cli.say("Stopping. Steps at work get 10 seconds to finish; press Ctrl-C again to stop at once.");
    await service.close(project, GRACE_MS, Promise.all([stopWebhooks(), listener.close()]));
  } catch (error) {
    await listener.close();
    throw error;
  }
}

function refuseUnlessLocal(host: string, publicUrl: string | undefined): void {
  const reached = [host, ...(publicUrl ? [new URL(publicUrl).hostname] : [])].find((name) => !isLoopback(name));
  if (reached === undefined) return;
  throw new StepwellError(
    "bad_usage",
    `--no-auth is only for loopback, and anyone who can reach ${reached} could run your workflows. Leave it out, and use the token.`,
  );
}

function tokenFile(project: Project): string {
  return join(project.stateFolder(), "token");
}

function keptToken(project: Project): string {
  const path = tokenFile(project);
  try {
    writeFileSync(path, `${randomSecret()}\n`, { flag: "wx", mode: 0o600 });
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
  const token = decodeUtf8(readFileSync(path), project.label(path)).trim();
  if (token) return token;
  throw new StepwellError("bad_settings", `${project.label(path)} holds no token. Delete it, and a new one is made.`);
}
