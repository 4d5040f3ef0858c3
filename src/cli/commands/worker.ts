/** `worker`. */
import { once } from "node:events";
import { subscribeMasked } from "../../api/masked.js";
import { wireEvent, wireRefusal } from "../../api/runs.js";
import { wireTrigger } from "../../api/triggers.js";
import { messageOf, StepwellError } from "../../errors.js";
import { deliverWebhooks } from "../../server/outbox.js";
import { readCount, readDuration } from "../arguments.js";
import type { Action } from "../command.js";

export const worker: Action<{ concurrency?: string; grace?: string }> = async (cli, [dir], options) => {
  const concurrency = options.concurrency === undefined ? undefined : readCount(options.concurrency, "--concurrency");
  const graceMs = readDuration(options.grace ?? "30s", "--grace");
  const log = (level: string, fields: object): void =>
    cli.printJson({ at: new Date().toISOString(), level, ...fields }, 0);
  const onError = (error: unknown, runId?: string): void =>
    log("error", { type: "fault", run_id: runId, ...wireRefusal(error) });
  const { stopped } = cli;
  cli.onStray = (reason) => log("warn", { type: "stray_error", message: messageOf(reason) });
  const project = await cli.project(dir, { concurrency });
  project.onFault = onError;
  project.onTrigger = (event) => log(event.type === "job_started" ? "info" : "warn", wireTrigger(event));
  const workflows = (await project.workflows()).map(({ workflow }) => workflow.name);
  if (workflows.length === 0)
    throw new StepwellError(
      "not_found",
      `There is no workflow in ${project.root}. Put them under workflows/, or list them in the settings.`,
    );
  const engine = await project.engine(true);
  const stopOutbox = await deliverWebhooks(engine, project.settings.webhooks ?? [], { onError });
  const events = subscribeMasked(engine, (event) => {
    if (event.type !== "text") log(event.error ? "warn" : "info", wireEvent(event));
  });
  log("info", {
    type: "worker_started",
    pid: process.pid,
    workflows,
    schedules: project.settings.schedules?.length ?? 0,
  });
  if (!stopped.aborted) await once(stopped, "abort");
  log("info", { type: "worker_stopping", grace_ms: graceMs });
  await stopOutbox();
  await project.close({ graceMs });
  await events.drain();
  log("info", { type: "worker_stopped" });
};
