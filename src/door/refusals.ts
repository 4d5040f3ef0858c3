/** A refusal is the door's own no. It ends an agent, where any other error of a tool goes back to the model. */
import { messageOf, StepwellError } from "../errors.js";

/** Whatever `check` throws becomes a refusal, so that a guard that breaks lets nothing through. */
export async function asRefusal<T>(check: () => T): Promise<Awaited<T>> {
  try {
    return await check();
  } catch (error) {
    const own = error instanceof StepwellError ? error : undefined;
    throw new StepwellError(own?.code ?? "policy", messageOf(error), {
      cause: own ? own.cause : error,
      details: { ...own?.details, refused: true },
      retryable: own?.retryable ?? false,
    });
  }
}

export function isRefusal(error: unknown): boolean {
  return error instanceof StepwellError && error.details?.refused === true;
}
