/** What is wrong with a contract in a way that keeps its stage from running. */
import { StepwellError } from "../../errors.js";
import type { Problem } from "../../system/problem.js";
import type { Stage } from "./types.js";

/** A line for each error. Empty if there is none. */
export function errorsIn(problems: Problem[]): string {
  const errors = problems.filter(({ severity }) => severity === "error");
  return errors.map(({ file, line, message }) => `${file}:${line}: ${message}`).join("\n");
}

/** To go on without a `when` or a `verdict` that cannot be read would run the wrong stages. */
export function refuseFaults({ contract }: Stage): void {
  const message = errorsIn(contract.warnings);
  if (message) throw new StepwellError("bad_contract", message, { retryable: false });
}
