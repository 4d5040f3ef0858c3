/** The tools that can be called by name: the built-in ones, the project's own, and those of its MCP servers. */

import { StepwellError } from "../errors.js";
import { badSetting, COUNT, insistOn } from "../system/rules.js";
import { credentialsIn } from "../values/credentials.js";
import { checkOptions } from "../values/options.js";
import { TERM_NAMES, termsProblem } from "../values/review-terms.js";
import { BUILTIN_TOOLS } from "./builtin/index.js";
import { isTool, type Tool } from "./contract.js";
import { areTools, type GivenTools, toolList } from "./given.js";
import { approvalOf, type McpServer, secretsOfUrl } from "./mcp/settings.js";
import { McpSource } from "./mcp/source.js";

export interface ToolSettings {
  /** Tools that can be called by name. One of the same name as a built-in tool replaces it. */
  tools?: GivenTools<Tool> | undefined;
  mcpServers?: Readonly<Record<string, McpServer>> | undefined;
}

/** Shorter values are switches, such as "1", and taking them out would garble messages. */
const SHORTEST_SECRET = 8;

export class Toolbox {
  readonly #tools = new Map<string, Tool>();
  readonly #sources: McpSource[];
  /** The values of the servers' headers and variables, and the credentials in their URLs and commands. */
  readonly secrets: string[];

  constructor({ tools = [], mcpServers = {} }: ToolSettings, dir: string, scrub: (text: string) => string) {
    const expected = "it must be a list of tools made by defineTool, or AI SDK tools by name, as in { weather }.";
    insistOn(areTools(tools, isTool), "tools", expected);
    for (const tool of toolList(tools)) {
      insistOn((this.#tools.get(tool.name) ?? tool) === tool, "tools", `two tools are named "${tool.name}".`);
      this.#tools.set(tool.name, tool);
    }
    for (const tool of BUILTIN_TOOLS) if (!this.#tools.has(tool.name)) this.#tools.set(tool.name, tool);
    const servers = Object.entries(mcpServers);
    for (const [name, server] of servers) checkServer(name, server);
    this.#sources = servers.map(([name, server]) => new McpSource({ name, server, dir, scrub }));
    this.secrets = servers
      .flatMap(([, server]) => Object.values(("url" in server ? server.headers : server.env) ?? {}))
      .flatMap((value) => [value, value.replace(/^(Bearer|Basic) /i, "")])
      .filter(({ length }) => length >= SHORTEST_SECRET)
      .concat(
        servers.flatMap(([, server]) =>
          "url" in server ? secretsOfUrl(server.url) : server.command.flatMap(credentialsIn),
        ),
      );
  }

  /** Without the MCP servers' tools, which take a connection to list. */
  get all(): Tool[] {
    return [...this.#tools.values()];
  }

  find(name: string): Tool | undefined {
    return this.#tools.get(name) ?? this.#sources.find((source) => source.owns(name))?.tool({ name });
  }

  get(name: string): Tool {
    const tool = this.find(name);
    if (tool) return tool;
    const known = [...this.#tools.keys(), ...this.#sources.map((source) => `${source.name}__TOOL`)];
    const message = `There is no tool "${name}". Known tools: ${known.join(", ") || "none"}.`;
    throw new StepwellError("unknown_tool", message, { retryable: false });
  }

  /** The MCP server that has this name, or that a tool of this name would come from. */
  sourceOf(name: string): McpSource | undefined {
    return this.#tools.has(name) ? undefined : this.#sources.find((one) => one.name === name || one.owns(name));
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#sources.map((source) => source.close()));
  }
}

function checkServer(name: string, server: McpServer): void {
  const where = `mcpServers.${name}`;
  const isWords = (value: unknown): boolean => Array.isArray(value) && value.every((one) => typeof one === "string");
  insistOn(/^(?!.*__)[\w-]{1,32}$/.test(name), where, "its name must be 1 to 32 letters, digits, - or single _.");
  insistOn(typeof server === "object" && server !== null, where, "it must be { command } or { url }.");
  const isRemote = "url" in server;
  const known = [
    ...(isRemote ? ["url", "headers"] : ["command", "env", "cwd"]),
    "approval",
    "once",
    "tags",
    "silenceMs",
  ];
  checkOptions(where, server, known, badSetting);
  if (isRemote) insistOn(/^https?:/.test(server.url) && URL.canParse(server.url), where, "url must be an http(s) URL.");
  else
    insistOn(
      isWords(server.command) && !!server.command[0],
      where,
      'it needs a url, or a command: ["node", "server.js"].',
    );
  const values = Object.values((isRemote ? server.headers : server.env) ?? {});
  insistOn(isWords(values), where, `each value of ${isRemote ? "headers" : "env"} must be text. Is a variable unset?`);
  const { when, terms } = approvalOf(server);
  checkOptions(`${where}.approval`, terms, TERM_NAMES, badSetting);
  const problem = termsProblem(terms);
  insistOn(!problem, where, `approval.${problem}`);
  for (const [field, rule = false] of Object.entries({ approval: when, once: server.once }))
    insistOn(typeof rule === "boolean" || isWords(rule), where, `${field} must be true, false or a list of tools.`);
  insistOn(isWords(server.tags ?? []), where, "tags must be a list of words.");
  const [isCount, count] = COUNT;
  insistOn(server.silenceMs === undefined || isCount(server.silenceMs), where, `silenceMs must be ${count}.`);
}
