/** Reads a spec's file and plans it, giving each fault its file and line. */

import { readFileSync, statSync } from "node:fs";
import { StepwellError } from "../../errors.js";
import type { Data } from "../../system/data.js";
import type { Problem } from "../../system/problem.js";
import { decodeUnicode } from "../../system/text.js";
import type { Surroundings } from "./plan.js";
import type { CompiledSpec } from "./planned.js";

export interface Reading {
  /** Missing if any problem is an error. */
  plan: CompiledSpec | undefined;
  problems: Problem[];
}

const LARGEST_BYTES = 2_000_000;

/** `file` is what messages call it. */
export async function readSpec(path: string, file: string, around: Surroundings): Promise<Reading> {
  const { parseData } = await import("../../system/data.js");
  const text = textOf(path);
  const { value, faults, lineOf } = typeof text === "string" ? parseData(text, path) : text;
  const problems = faults.map(({ line, message }): Problem => ({ severity: "error", file, line, message }));
  if (value === undefined) return { plan: undefined, problems };
  const { planOf } = await import("./plan.js");
  const plan = await planOf(value, around, (path, message, severity = "error") => {
    problems.push({ severity, file, line: lineOf(path), message });
  });
  problems.sort((one, other) => one.line - other.line);
  return { plan: problems.some(({ severity }) => severity === "error") ? undefined : plan, problems };
}

/** Tells a spec, even a broken one, from the other JSON and YAML files that lie beside workflows. */
export function looksLikeSpec(path: string): boolean {
  const text = textOf(path);
  return typeof text === "string" && /\b(workflow_id|step_id|tool_name)["']?\s*:/.test(text);
}

/** One error that lists every fault. */
export function refusalOf(problems: readonly Problem[]): StepwellError {
  const errors = problems.filter(({ severity }) => severity === "error");
  const message = errors.map(({ file, line, message: text }) => `${file}:${line}: ${text}`).join("\n");
  return new StepwellError("bad_spec", message, { details: { problems }, retryable: false });
}

function textOf(path: string): string | Data {
  const unreadable = (message: string, line = 1): Data => ({ faults: [{ line, message }], lineOf: () => 1 });
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) return unreadable("there is no such file.");
  if (stats.size > LARGEST_BYTES) return unreadable("a spec may be 2 MB at most. Pass large data as input.");
  try {
    return decodeUnicode(readFileSync(path), "this file");
  } catch (error) {
    if (!(error instanceof StepwellError)) throw error;
    return unreadable(error.message, Number(error.details?.line ?? 1));
  }
}
