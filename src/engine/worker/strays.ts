/** A promise that workflow code rejects and never awaits must not end the process, with every other run in it. */
import { messageOf, StepwellError } from "../../errors.js";
import { ambient } from "../replay/scope.js";

type Report = (error: unknown, runId?: string) => void;

const reports: Report[] = [];

/** Any other unhandled rejection ends the process as usual, unless the program listens for them. Gives a function that stops it. */
export function catchStrays(report: Report): () => void {
  if (reports.push(report) === 1) process.on("unhandledRejection", onRejection);
  return () => {
    reports.splice(reports.indexOf(report), 1);
    if (reports.length === 0) process.off("unhandledRejection", onRejection);
  };
}

/** Node calls this in the context of the promise. */
function onRejection(cause: unknown): void {
  if (process.listenerCount("unhandledRejection") > 1) return;
  const scope = ambient.getStore();
  if (scope === undefined) throw cause;
  const message = `A promise in a workflow failed, and nothing awaited it: ${messageOf(cause)}`;
  reports.at(-1)?.(new StepwellError("unawaited", message, { cause }), "step" in scope ? undefined : scope.run.id);
}
