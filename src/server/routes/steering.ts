/** Changing runs. A rerun or a resume is a person's word to repeat work, `once` steps included, so it needs what an edit needs. */
import { z } from "zod";
import { Change, Edit, Nothing, name, step, tags } from "../../api/requests.schema.js";
import { wireEstimate, wireReruns } from "../../api/reruns.js";
import { Estimate, RerunAll, Reruns } from "../../api/reruns.schema.js";
import { wireAftermath, wireForecast, wireTime } from "../../api/runs.js";
import { Aftermath, ForecastStep, Receipt, Run, Status, time } from "../../api/runs.schema.js";
import { type Change as EngineChange, estimateOf } from "../../engine/index.js";
import { StepwellError } from "../../errors.js";
import { INTERNAL } from "../../store/rows.js";
import { type Call, route } from "../route.js";

type OnRun = Pick<Call<"id">, "app" | "params" | "who">;

/** Its routes are all for the role `admin`. */
async function change({ app, params, who }: OnRun, changes: EngineChange[]): Promise<z.output<typeof Receipt>> {
  const { runId, steps, seq, at } = await app.engine.change(params.id, changes, { ...who, admin: true });
  return { run_id: runId, steps, seq, at: wireTime(at) };
}

export const steeringRoutes = [
  route({
    id: "editStep",
    method: "POST",
    path: "/v1/runs/:id/edit",
    summary: "Replace a step's result. Only what depends on it is done again",
    role: "admin",
    body: Edit,
    result: Receipt,
    handle: (call) => change(call, [call.body]),
  }),
  route({
    id: "rerunStep",
    method: "POST",
    path: "/v1/runs/:id/rerun",
    summary: "Do a step again",
    role: "admin",
    body: z.strictObject({ step }),
    result: Receipt,
    handle: (call) => change(call, [{ step: call.body.step, rerun: true }]),
  }),
  route({
    id: "rerunAll",
    method: "POST",
    path: "/v1/reruns",
    summary: "Rerun the steps that failed, or that have a name, in a run, a batch or a workflow",
    role: "admin",
    body: RerunAll,
    result: Reruns,
    handle: async ({ app, who, body: { run_id: runId, dry_run: dryRun, ...which } }) =>
      wireReruns(await app.engine.rerunAll({ runId, dryRun, ...which, ...who })),
  }),
  route({
    id: "changeSteps",
    method: "POST",
    path: "/v1/runs/:id/changes",
    summary: "Several edits and reruns, all or none",
    role: "admin",
    body: z.strictObject({ changes: z.array(Change).min(1).max(1000) }),
    result: Receipt,
    handle: (call) => change(call, call.body.changes),
  }),
  route({
    id: "forkRun",
    method: "POST",
    path: "/v1/runs/:id/fork",
    summary: "A new run that begins with this one's results, and leaves it as it is",
    role: "admin",
    body: z.strictObject({
      changes: z.array(Change).max(1000).optional().describe("They are made in the fork alone."),
      id: name.optional().describe("Of the new run. 409 if there is one with it."),
    }),
    status: 202,
    result: Run,
    handle: async ({ app, params, body, who }) =>
      app.peek((await app.engine.fork(params.id, { ...body, ...who, admin: true })).id),
  }),
  route({
    id: "forecast",
    method: "POST",
    path: "/v1/runs/:id/forecast",
    summary: "What these changes would do to each step. Nothing is changed",
    role: "read",
    body: z.strictObject({ changes: z.array(Change).max(1000).default([]) }),
    result: z.object({ steps: z.array(ForecastStep), ...Estimate.shape }),
    async handle({ app, params, body }) {
      const steps = await app.engine.forecast(params.id, body.changes);
      return { steps: wireForecast(steps), ...wireEstimate(estimateOf(steps)) };
    },
  }),
  route({
    id: "getAftermath",
    method: "GET",
    path: "/v1/runs/:id/aftermath",
    summary: "What a change has led to so far, given the fields of its receipt",
    role: "read",
    query: z.strictObject({
      seq: z.coerce.number<number>().int().min(0),
      at: time,
      steps: z.string().describe("The receipt's steps, one a line."),
    }),
    result: Aftermath,
    async handle({ app, params, query: { seq, at, steps } }) {
      const receipt = { runId: params.id, seq, at: Date.parse(at), steps: steps.split("\n") };
      return wireAftermath(await app.engine.aftermath(receipt));
    },
  }),
  route({
    id: "resumeRun",
    method: "POST",
    path: "/v1/runs/:id/resume",
    summary: "Wake a run, and retry what failed",
    role: "admin",
    body: z.strictObject({
      on_change: z.enum(["keep", "redo"]).optional().describe("Answers keep-or-redo reviews."),
    }),
    result: Run.extend({ retried: z.array(z.string()) }),
    async handle({ app, params, body, who }) {
      const { retried } = await app.engine.resume(params.id, { ...who, onChange: body.on_change });
      return { ...(await app.peek(params.id)), retried };
    },
  }),
  route({
    id: "signalRun",
    method: "POST",
    path: "/v1/runs/:id/signal",
    summary: "Send a signal. It is kept until the run waits for it",
    role: "run",
    body: z.strictObject({
      name,
      value: z.unknown().optional(),
      message_id: name.optional().describe("The signal is delivered once for each id, however often it is sent."),
      or_start: z
        .strictObject({ workflow: name, input: z.unknown().optional() })
        .optional()
        .describe("Starts the run, with the signal, if there is none."),
    }),
    result: Run,
    async handle({ app, params, who, body: { name, value, message_id: messageId, or_start: start } }) {
      const run = await app.engine.store.run(params.id);
      if (run?.workflow.startsWith(INTERNAL))
        throw new StepwellError(
          "forbidden",
          `Run ${params.id} is one of Stepwell's own, and takes no signal from outside.`,
        );
      const orStart = start && {
        ...start,
        workflow: app.workflow(start.workflow),
        context: app.options.contextOf?.(start.workflow),
      };
      await app.engine.signal(params.id, name, value, { ...who, messageId, orStart });
      return app.peek(params.id);
    },
  }),
  route({
    id: "cancelRun",
    method: "POST",
    path: "/v1/runs/:id/cancel",
    summary: "Cancel a run and its children",
    role: "run",
    body: Nothing,
    result: Run,
    async handle({ app, params, who }) {
      await app.engine.cancel(params.id, who);
      return app.peek(params.id);
    },
  }),
  route({
    id: "deleteRun",
    method: "DELETE",
    path: "/v1/runs/:id",
    summary: "Delete a finished run, with its children, webhooks and mail",
    role: "admin",
    result: z.object({ run_ids: z.array(z.string()) }),
    handle: async ({ app, params }) => ({ run_ids: await app.engine.delete(params.id) }),
  }),
  route({
    id: "prune",
    method: "POST",
    path: "/v1/prune",
    summary: "Delete finished runs, with their children",
    role: "admin",
    body: z.strictObject({
      older_than_ms: z.number().min(0),
      statuses: z.array(Status).min(1).optional(),
      workflow: name.optional(),
      batch: name.optional(),
      tags: tags.optional().describe("A run must have them all."),
      dry_run: z.boolean().optional(),
    }),
    result: z.object({ run_ids: z.array(z.string()) }),
    async handle({ app, body: { older_than_ms: olderThanMs, dry_run: dryRun, workflow: name, ...choice } }) {
      // Given as itself, a workspace also has its jobs from before its folder was renamed.
      const workflow = app.workflows.find(({ definition }) => definition.name === name) ?? name;
      return { run_ids: await app.engine.prune({ ...choice, workflow, olderThanMs, dryRun }) };
    },
  }),
];
