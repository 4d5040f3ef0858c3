/** For a refusal that quotes a run's values. */

import type { Engine, RunContext } from "../../engine/index.js";
import { StepwellError } from "../../errors.js";
import { maskFor } from "./mask.js";

/** A `catch` that throws the error again, masked as the run's own errors are. Its cause would repeat the message. */
export function maskedRefusal(engine: Engine, context: RunContext): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof StepwellError)) throw error;
    const message = maskFor(engine, context)(error.message);
    throw message === error.message ? error : new StepwellError(error.code, message);
  };
}
