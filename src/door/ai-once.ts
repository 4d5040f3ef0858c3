/**
 * Keeps the AI SDK from running a `once` tool in a body that a retry, a crash or a redo would run again.
 *
 * The AI SDK tells a model nothing of a tool's `metadata`, and runs an approved call before it calls any model. Only its
 * telemetry integrations see the tools first. They are listed in a global, which `ai` 6 and 7 share, so `ai` is never loaded.
 */

import { StepwellError } from "../errors.js";
import { runsOnlyOnce } from "../tools/ai-sdk.js";
import { bodyAtWork } from "./body.js";

const integration = {
  onStart({ tools }: { tools?: Record<string, unknown> | undefined }): Promise<never> | undefined {
    const body = bodyAtWork();
    if (!body || body.terms.once) return undefined;
    const [name] = Object.entries(tools ?? {}).find(([, tool]) => runsOnlyOnce(tool)) ?? [];
    if (name === undefined) return undefined;
    const message =
      `The tool "${name}" must happen only once, and the AI SDK would run it again whenever the step "${body.task.step}" is repeated. ` +
      "Give the tool to agent(), which records each call, or mark that step as once.";
    body.fail?.(new StepwellError("bad_usage", message, { retryable: false }));
    // The AI SDK ignores what an integration throws, but it does wait for it.
    return new Promise(() => {});
  },
};

/** For this process, from now on. Outside the body of a step or a tool it changes nothing. */
export function guardOnceTools(): void {
  const shared = globalThis as { AI_SDK_TELEMETRY_INTEGRATIONS?: unknown[] };
  shared.AI_SDK_TELEMETRY_INTEGRATIONS ??= [];
  if (!shared.AI_SDK_TELEMETRY_INTEGRATIONS.includes(integration))
    shared.AI_SDK_TELEMETRY_INTEGRATIONS.push(integration);
}
