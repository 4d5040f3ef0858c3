/** A stage's verdict is one of its outputs: a file that holds one word. So it is edited, approved and kept as any other is. */

import { StepwellError } from "../../errors.js";
import { fold } from "./files/patterns.js";
import type { Content, Files, Output, Stage, StageFolder } from "./types.js";

export const VERDICT_FILE = "verdict.txt";

export const verdictPath = ({ outputDir }: StageFolder): string => `${outputDir}/${VERDICT_FILE}`;

export function verdictOutput(folder: StageFolder, line: number): Output {
  return { path: verdictPath(folder), shape: "file", holes: [], label: "Verdict", line, required: true, own: true };
}

export function isVerdictFile(stage: Stage, path: string): boolean {
  return stage.contract.settings.verdict !== undefined && fold(path) === fold(verdictPath(stage));
}

/** The stage with only the outputs that are its work. */
export function withoutVerdict(stage: Stage): Stage {
  const outputs = stage.contract.outputs.filter(({ path }) => !isVerdictFile(stage, path));
  return { ...stage, contract: { ...stage.contract, outputs } };
}

const bare = (text: string): string => fold(text).replace(/^[\s"'`*_]+|[\s"'`*_.]+$/g, "");

/** The verdict that the text is, as the contract spells it. Letter case, quotes and a full stop make no difference. */
export function verdictNamed(verdicts: readonly string[], text: Content | undefined): string | undefined {
  return typeof text === "string" && text.length < 1000 ? verdicts.find((one) => bare(one) === bare(text)) : undefined;
}

/** Nothing where the stage gives none, or its file is missing or holds something else. */
export function verdictIn(stage: Stage, files: Files): string | undefined {
  const [, content] = Object.entries(files).find(([path]) => isVerdictFile(stage, path)) ?? [];
  return verdictNamed(stage.contract.settings.verdict ?? [], content);
}

/** Nothing unless the stage must give a verdict, and these files of its result hold none. */
export function verdictFault(stage: Stage, files: Files): StepwellError | undefined {
  const { verdict: verdicts } = stage.contract.settings;
  if (!verdicts || verdictIn(stage, files) !== undefined) return undefined;
  const message = `${verdictPath(stage)} must hold one of: ${verdicts.join(", ")}. Write one there and nothing else, or run ${stage.name} again with: stepwell next --redo`;
  return new StepwellError("bad_verdict", message, { retryable: false });
}
