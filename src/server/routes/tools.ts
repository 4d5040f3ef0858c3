/** The catalogue of tools and profiles, and MCP over HTTP. */
import { z } from "zod";
import { Catalog, Refusal } from "../../api/runs.schema.js";
import { StepwellError } from "../../errors.js";
import { jsonSchemaOf } from "../../values/schemas.js";
import { route } from "../route.js";

const JsonRpcError = z.looseObject({
  jsonrpc: z.literal("2.0"),
  error: z.looseObject({ code: z.int(), message: z.string() }),
});

export const toolRoutes = [
  route({
    id: "getCatalog",
    method: "GET",
    path: "/v1/catalog",
    summary: "The tools and profiles that workflows can use",
    role: "read",
    result: Catalog,
    handle: ({ app: { services } }) => ({
      tools: services.tools.all.map(({ name, description, input, output, tags, once, approval }) => ({
        name,
        description,
        input_schema: jsonSchemaOf(input) ?? null,
        output_schema: (output && jsonSchemaOf(output)) ?? null,
        tags: [...tags],
        once,
        approval: approval !== false,
      })),
      profiles: [...services.profiles].map(([name, { description = null }]) => ({ name, description })),
    }),
  }),
  route({
    id: "mcp",
    method: "POST",
    path: "/mcp",
    summary: "MCP, over streamable HTTP. Starting a workflow needs the run role",
    role: "read",
    forAssignees: true,
    body: z.unknown().describe("A JSON-RPC message."),
    replies: {
      200: { description: "A JSON-RPC reply, as JSON or as an event stream.", type: "*/*" },
      202: { description: "A notification was taken." },
    },
    refusal: z.union([Refusal, JsonRpcError]),
    async handle({ app, caller, request, body }) {
      const [{ createMcpHandler }, { mcpServer }] = await Promise.all([
        import("@modelcontextprotocol/server"),
        import("../mcp.js"),
      ]);
      return createMcpHandler(() => mcpServer(app, caller)).fetch(request, { parsedBody: body });
    },
  }),
  route({
    id: "mcpStream",
    method: "GET",
    path: "/mcp",
    summary: "Tells an MCP client, with 405, that there is no standing stream",
    role: "read",
    forAssignees: true,
    handle() {
      throw new StepwellError("bad_method", "MCP here keeps no session and no standing stream. Use POST.");
    },
  }),
];
