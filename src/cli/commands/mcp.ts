/** `mcp`: the MCP server on standard input and output, until its client leaves. */
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { messageOf } from "../../errors.js";
import { App } from "../../server/app.js";
import { mcpServer } from "../../server/mcp.js";
import type { Action } from "../command.js";

/** Clients kill a server that is slow to leave. */
const GRACE_MS = 1500;

export const mcp: Action<{ allowAnswers?: boolean }> = async (cli, [dir], { allowAnswers }) => {
  const { stopped } = cli;
  const { stdin, stdout } = cli.host;
  const project = await cli.project(dir);
  const engine = await project.engine(true);
  const contexts = new Map((await project.workflows()).map(({ workflow, context }) => [workflow.name, context]));
  const onError = (error: unknown): void => cli.say(`Error: ${messageOf(error)}`);
  const mcpAnswers = allowAnswers ?? project.settings.server?.mcpAnswers;
  const app = new App(engine, { mcpAnswers, onError, contextOf: (name) => contexts.get(name) });
  const left = new Promise((resolve) => {
    stdin.once("end", resolve).once("close", resolve);
    stopped.addEventListener("abort", resolve);
  });
  const server = serveStdio(() => mcpServer(app, { name: "mcp", roles: ["run", "review"] }), {
    transport: new StdioServerTransport(stdin, stdout),
    onerror: onError,
  });
  if (!stopped.aborted) await left;
  app.close();
  await server.close();
  await project.close({ graceMs: GRACE_MS });
};
