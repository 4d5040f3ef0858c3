/**
 * The body of a step or a tool, as code inside it finds it without being handed a task. `stepwell/ai` makes its model
 * calls through it.
 */

import { ambient, type Call, type InBody, type Task } from "../engine/index.js";
import { StepwellError } from "../errors.js";

type Terms = Pick<Call, "once" | "timeoutMs">;

export interface Body {
  readonly task: Task;
  readonly terms: Terms;
  /** Settles when the model calls that the body has begun have ended. It never rejects. */
  calls?: Promise<unknown>;
  /** Fails the attempt without waiting for the body, which cannot catch that. It is there from the body's first wait. */
  fail?: (error: unknown) => void;
}

/** Takes the body's place when it ends, since a socket or a timer that it made keeps its context, and would keep its whole run. */
const ENDED = "ended";

/**
 * Does `work`, and then waits for the model calls that it left running, so that the step's usage includes them.
 * Work that neither waits nor calls a model ends at once, and costs no promise.
 */
export function runBody<T>(task: Task, terms: Terms, work: () => T): T | Promise<Awaited<T>> {
  const body: Body = { task, terms };
  const here = inBody() ?? { extra: undefined };
  here.extra = body;
  try {
    const result = work();
    const isPending = typeof (result as Partial<Promise<T>> | null | undefined)?.then === "function";
    if (isPending || body.calls) return finish(result, body, here);
    here.extra = ENDED;
    return result;
  } catch (error) {
    return finish(Promise.reject(error), body, here);
  }
}

async function finish<T>(result: T, body: Body, here: Pick<InBody, "extra">): Promise<Awaited<T>> {
  try {
    return await new Promise<Awaited<T>>((resolve, reject) => {
      body.fail = reject;
      Promise.resolve(result).then(resolve, reject);
    });
  } finally {
    here.extra = ENDED;
    if (body.calls) await body.calls;
  }
}

export function bodyAtWork(): Body | undefined {
  const extra = inBody()?.extra;
  return typeof extra === "object" ? (extra as Body) : undefined;
}

/** `what` names the call, for the error. */
export function currentBody(what: string): Body {
  const body = bodyAtWork();
  if (body) return body;
  const { step, extra } = inBody() ?? {};
  const message =
    extra === ENDED
      ? `${what} was called after the step "${step}" had ended. Await the whole reply inside the step.`
      : `${what} was called outside a step, where its reply would not be recorded. ` +
        'Call it inside one, as in step("draft", async () => (await generateText({ model, prompt })).text).';
  throw new StepwellError("outside_step", message, { retryable: false });
}

function inBody(): InBody | undefined {
  const found = ambient.getStore();
  return found && "step" in found ? found : undefined;
}
