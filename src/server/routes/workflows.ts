/** Listing workflows and starting them. */
import { z } from "zod";
import { wireRun } from "../../project/wire.js";
import { flag, Start } from "../requests.js";
import { route } from "../route.js";
import { RunError, Started, Status, Workflow } from "../shapes.js";
import { STREAM_HEADERS, STREAM_REPLIES, streamRun } from "./events.js";

const IDEMPOTENCY = { "Idempotency-Key": "The same key with the same request gives the same run, on any server." };

export const workflowRoutes = [
  route({
    id: "listWorkflows",
    method: "GET",
    path: "/v1/workflows",
    summary: "The workflows that can be started",
    role: "read",
    result: z.object({ workflows: z.array(Workflow) }),
    handle: ({ app }) => ({
      workflows: app.workflows.map(({ definition, description, inputSchema, outputSchema }) => ({
        name: definition.name,
        description: description ?? null,
        input_schema: inputSchema ?? null,
        output_schema: outputSchema ?? null,
        workspace: false,
      })),
    }),
  }),
  route({
    id: "startRun",
    method: "POST",
    path: "/v1/workflows/:name",
    summary: "Start a run. It is on disk before the reply",
    role: "run",
    query: z.strictObject({ stream: flag.optional().describe("Reply with the run's events.") }),
    body: Start,
    headers: { ...IDEMPOTENCY, ...STREAM_HEADERS },
    status: 202,
    result: Started,
    replies: STREAM_REPLIES,
    async handle(call) {
      const { app, params, body, caller, request, query } = call;
      const { id } = await app.start(params.name, body, caller, request.headers.get("idempotency-key"));
      return query.stream ? streamRun(call, id, {}) : { run_id: id, task_id: id };
    },
  }),
  route({
    id: "getTask",
    method: "GET",
    path: "/v1/tasks/:id",
    summary: "A run's status and result",
    role: "read",
    result: z.object({
      task: z.object({ id: z.string(), status: Status, output: z.unknown().optional(), error: RunError.optional() }),
    }),
    async handle({ app, params }) {
      const { run_id: id, status, output, error } = wireRun(await app.engine.peek(params.id));
      return { task: { id, status, output, error } };
    },
  }),
];
