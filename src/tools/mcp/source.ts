/** Tools from an MCP server that the settings name. The server is connected to when it is first needed. */

import type { CallToolResult } from "@modelcontextprotocol/client";
import { StepwellError } from "../../errors.js";
import { SILENCE_MS, type SilenceWatch, silenceInWords, watchSilence } from "../../system/silence.js";
import { derivedId } from "../../values/ids.js";
import type { JsonSchema } from "../../values/json-schema.js";
import { parse } from "../../values/schemas.js";
import type { Tool } from "../contract.js";
import type { Connection, ToolDefinition, Wait } from "./connection.js";
import { usable, usableInput } from "./schemas.js";
import { approvalOf, type McpServer, type NamedServer } from "./settings.js";

/** What a server says of one tool. `name` is ours: the server's name, two underscores, and the tool's. */
export interface Listed {
  name: string;
  description: string;
  input: JsonSchema;
}

/** The step that waits for the server. */
interface Caller {
  signal: AbortSignal;
  timeoutMs?: number | undefined;
  showSilence?: ((silentMs?: number) => void) | undefined;
}

export class McpSource {
  readonly name: string;
  /** One at most is usable. The others have had a fault, and may still have calls in flight. */
  readonly #connections = new Set<Connection>();

  constructor(private readonly named: NamedServer) {
    this.name = named.name;
  }

  owns(toolName: string): boolean {
    return toolName.startsWith(`${this.name}__`);
  }

  async list(caller: Caller): Promise<Listed[]> {
    const tools = await this.#use(caller, "mcp", (connection, wait) => connection.listTools(wait));
    return tools.map(({ name, description = name, inputSchema: input }) => ({
      name: this.#ourName(name),
      description,
      input,
    }));
  }

  /** Without a listing, the server alone checks the arguments. */
  tool({ name, description = name, input }: Pick<Listed, "name"> & Partial<Listed>): Tool {
    const ours = this.#ourName(name.slice(this.name.length + 2));
    const applies = (rule: McpServer["once"] = false): boolean =>
      typeof rule === "boolean" ? rule : rule.some((own) => this.#ourName(own) === ours);
    const { server } = this.named;
    const once = applies(server.once);
    const { when, terms } = approvalOf(server);
    // The engine takes a time-out to leave the outcome unknown, and then asks a person before any repeat.
    const lostCode = once ? "timeout" : "tool_failed";
    return {
      name: ours,
      description,
      input: input ? usableInput(input) : { type: "object" },
      output: undefined,
      tags: server.tags ?? [],
      once,
      approval: applies(when),
      terms,
      run: (args: Record<string, unknown>, context) =>
        this.#use(context, lostCode, (connection, wait) => this.#call(connection, ours, args, wait)),
    };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#connections].map((connection) => connection.close()));
  }

  lacks(name: string, known: readonly string[]): StepwellError {
    const message = `The MCP server "${this.name}" has no tool "${name}". It has: ${known.join(", ") || "none"}.`;
    return new StepwellError("unknown_tool", message, { retryable: false });
  }

  async #call(connection: Connection, name: string, args: Record<string, unknown>, wait: Wait): Promise<unknown> {
    const isNamed = (one: ToolDefinition): boolean => this.#ourName(one.name) === name;
    const definition = connection.tools.find(isNamed) ?? (await connection.listTools(wait)).find(isNamed);
    if (!definition)
      throw this.lacks(
        name,
        connection.tools.map((one) => this.#ourName(one.name)),
      );
    if (definition.execution?.taskSupport === "required") {
      const message = `The tool "${name}" runs only as an MCP task, which Stepwell does not support.`;
      throw new StepwellError("mcp", message, { retryable: false });
    }
    const result = await connection.callTool(definition, args, wait);
    if (result.isError) throw new Error(textOf(result) || "The server gave no reason.");
    const { structuredContent } = result;
    if (definition.outputSchema)
      await parse(
        usable(definition.outputSchema),
        structuredContent,
        "tool_schema",
        `The result of the tool "${name}"`,
      );
    if (!holdsRoundedInteger(structuredContent)) return structuredContent ?? textOf(result);
    // A server gives the same as text, where the digits are exact.
    const text = textOf(result);
    if (/\d{16}/.test(text)) return text;
    const message = `The result of the tool "${name}" holds a whole number that is too large to read exactly. Its server must send it as text.`;
    throw new StepwellError("tool_schema", message, { retryable: false });
  }

  /** Does the work on a usable connection, and gives the server up if it stays silent. `lostCode` is for a lost connection. */
  async #use<T>(
    caller: Caller,
    lostCode: string,
    work: (connection: Connection, wait: Wait) => Promise<T>,
  ): Promise<T> {
    const { Connection, ConnectionLost, SessionEnded } = await import("./connection.js");
    caller.signal.throwIfAborted();
    const silence = this.#watch(caller);
    const wait = { signal: AbortSignal.any([caller.signal, silence.signal]), heard: silence.heard };
    const attempt = async (): Promise<T> => {
      const connection: Connection =
        [...this.#connections].find((one) => one.isUsable) ??
        new Connection(this.named, () => this.#connections.delete(connection));
      this.#connections.add(connection);
      try {
        return await connection.hold(() => work(connection, wait));
      } finally {
        if (silence.signal.aborted) connection.retire();
      }
    };
    try {
      return await attempt().catch((error) => (error instanceof SessionEnded ? attempt() : Promise.reject(error)));
    } catch (error) {
      throw error instanceof ConnectionLost ? new StepwellError(lostCode, error.message) : error;
    } finally {
      silence.stop();
    }
  }

  #watch({ timeoutMs = 0, showSilence = () => {} }: Caller): SilenceWatch {
    const limitMs = this.named.server.silenceMs ?? Math.max(SILENCE_MS, timeoutMs);
    const message =
      `The MCP server "${this.name}" sent nothing for ${silenceInWords(limitMs)}. ` +
      `Check it, or if it is only slow, raise mcpServers.${this.name}.silenceMs in the settings.`;
    return watchSilence({ limitMs, show: showSilence, error: () => new StepwellError("timeout", message) });
  }

  /** Providers take only 64 letters, digits, `_` and `-`. */
  #ourName(own: string): string {
    const name = `${this.name}__${own}`;
    return /^[\w-]{1,64}$/.test(name) ? name : `${name.replace(/[^\w-]/g, "_").slice(0, 57)}_${derivedId(own, 6)}`;
  }
}

function textOf({ content }: CallToolResult): string {
  const parts = content.map((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "resource_link") return part.uri;
    return part.type === "resource" && "text" in part.resource ? part.resource.text : `(${part.type} left out)`;
  });
  return parts.join("\n");
}

/** A float of any size is near enough. A whole number from 2^53 to 2^64 is most likely an id, and has lost digits. */
function holdsRoundedInteger(value: unknown): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) <= 2 ** 64;
  return typeof value === "object" && value !== null && Object.values(value).some(holdsRoundedInteger);
}
