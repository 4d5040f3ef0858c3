/** Event streams: one run with all below it, and word of changes for lists. */
import { z } from "zod";
import { flag, limit, name } from "../../api/requests.schema.js";
import { wireEvent } from "../../api/runs.js";
import { Event, next } from "../../api/runs.schema.js";
import { maskFor } from "../../door/policies/mask.js";
import type { Engine } from "../../engine/index.js";
import { reviewsFor } from "../review-access.js";
import { type Call, type Reply, route } from "../route.js";
import { Tree, type View } from "../streams/tree.js";
import { holds } from "../tokens.js";

const type = "text/event-stream";

export const STREAM_HEADERS = { "Last-Event-ID": "The stream carries on after the event with this id." };

export const STREAM_REPLIES: Record<number, Reply> = {
  200: { description: "The events of the run and of the runs below it, until it ends.", type, schema: Event },
  204: { description: "The run has ended, and Last-Event-ID was its last event." },
};

const Following = z.strictObject({
  task_id: name.describe("The run's id."),
  after: z.string().optional().describe("Like Last-Event-ID, which comes first."),
  keep_open: flag.optional().describe("Stay open after the run's end, in case it is edited or resumed."),
});

export async function streamRun(
  { app, request, stream }: Pick<Call, "app" | "request" | "stream">,
  runId: string,
  { after, keep_open: keepOpen = false }: Partial<z.output<typeof Following>>,
): Promise<Response> {
  const options = { feeds: app.feeds, keepOpen, viewOf: (id: string) => viewOf(app.engine, id) };
  const tree = await Tree.open(runId, request.headers.get("last-event-id") || after, options);
  return tree ? stream(tree) : new Response(null, { status: 204 });
}

async function viewOf(engine: Engine, runId: string): Promise<View> {
  const { parentId, context } = await engine.peek(runId);
  const mask = maskFor(engine, context);
  return {
    parentId,
    // The text itself was masked as it came from the model.
    text: (live, isAfterGap) =>
      JSON.stringify({ ...wireEvent(live), step: mask(live.step), gap: isAfterGap || undefined }),
    event(event, { isChild, isLast }) {
      // A client that stops at workflow_completed must not stop at a child's.
      const child = isChild && { type: event.type.replace(/^workflow_/, "child_"), parent_run_id: parentId };
      return JSON.stringify({ ...mask(wireEvent(event)), ...child, last: isLast || undefined });
    },
  };
}

export const eventRoutes = [
  route({
    id: "followRun",
    method: "GET",
    path: "/v1/events",
    summary: "A run's events, from its start and as they come",
    role: "read",
    query: Following,
    headers: STREAM_HEADERS,
    replies: STREAM_REPLIES,
    handle: (call) => streamRun(call, call.query.task_id, call.query),
  }),
  route({
    id: "listEvents",
    method: "GET",
    path: "/v1/runs/:id/events",
    summary: "A page of one run's own events",
    role: "read",
    query: z.strictObject({ after: z.coerce.number<number>().int().min(0).default(0), limit }),
    result: z.object({ events: z.array(Event), next }),
    async handle({ app, params, query: { after, limit } }) {
      const all = await app.engine.events(params.id, { after });
      const mask = maskFor(app.engine, (await app.engine.peek(params.id)).context);
      const events = all.slice(0, limit).map((event) => mask(wireEvent(event)));
      return { events, next: all.length > limit ? String(after + limit) : null };
    },
  }),
  route({
    id: "followChanges",
    method: "GET",
    path: "/v1/changes",
    summary: "Word that runs, reviews or workspaces may have changed. The role answer hears only of its own reviews",
    role: "read",
    forAssignees: true,
    replies: {
      200: {
        description: "One frame at once, then at most four a second. Read your lists again on each.",
        type,
        schema: z.object({ type: z.literal("changed") }),
      },
    },
    handle({ app, caller, stream }) {
      const ownReviews = async (): Promise<string> =>
        JSON.stringify(
          (await reviewsFor(app.engine, caller, {})).map(({ id, approvedBy, assignee }) => [id, approvedBy, assignee]),
        );
      return stream(app.changes.open(holds(caller, "read") ? undefined : ownReviews));
    },
  }),
];
