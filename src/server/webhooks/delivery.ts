/** One delivery is one ordinary run, so the engine retries it, across restarts. */
import type { Engine, Notice, Runnable } from "../../engine/index.js";
import { codeOf, StepwellError } from "../../errors.js";
import type { Webhook } from "../../project/config.js";
import { type StepContext, step } from "../../sdk/step.js";
import { defineWorkflow } from "../../sdk/workflow.js";
import { outboundFetch } from "../../system/network.js";
import { ProxyError } from "../../system/proxies.js";
import { messageFor } from "./messages.js";
import { signatureHeader } from "./signature.js";

const DELIVERY = "stepwell.webhook";

/** About a day in all. */
export const DELIVERY_RETRY = { maxAttempts: 30, backoffMs: 500, backoffMultiplier: 4, maxBackoffMs: 3_600_000 };
const TIMEOUT_MS = 15_000;

interface Delivery {
  id: string;
  notice: Notice;
}

/** The URL and the secret stay in the settings, never in the journal. Only a worker with this webhook takes its runs. */
export function deliveryTo(engine: Engine, hook: Webhook, hookId: string): Runnable<Delivery> {
  const { definition } = defineWorkflow(DELIVERY, {}, async ({ id, notice }: Delivery) => {
    const write = async ({ runId }: StepContext): Promise<string> => {
      await engine.noteQuotes(runId, [notice.runId]);
      return messageFor(engine, notice, hook.format);
    };
    const body = await step("write", write, { input: notice });
    return step("post", (context) => post(hook, id, body, context), {
      input: body,
      retry: DELIVERY_RETRY,
      timeoutMs: TIMEOUT_MS,
    });
  });
  return { definition: { ...definition, queue: `${DELIVERY}:${hookId}` } };
}

async function post(
  { url, secret }: Webhook,
  id: string,
  body: string,
  { signal, attempt }: StepContext,
): Promise<number> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const headers = {
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    ...(secret && { "webhook-signature": signatureHeader(secret, `${id}.${timestamp}.${body}`, attempt) }),
  };
  // The path of a URL such as Slack's is its secret, so messages name only the host.
  const { host } = new URL(url);
  const response = await outboundFetch(url, { method: "POST", headers, body, signal, redirect: "manual" }).catch(
    (error) => {
      const reason = error instanceof ProxyError ? error.message : (codeOf(error?.cause) ?? "no reply");
      throw new StepwellError("webhook", `${host} cannot be reached (${reason}).`);
    },
  );
  await response.body?.cancel();
  if (response.ok) return response.status;
  const seconds = Number(response.headers.get("retry-after"));
  throw new StepwellError("webhook", `${host} replied with status ${response.status}. Check the webhook's url.`, {
    retryable: response.status !== 410,
    retryAfterMs: seconds > 0 ? Math.min(seconds * 1000, DELIVERY_RETRY.maxBackoffMs) : undefined,
  });
}
