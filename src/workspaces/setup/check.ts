/** Finds a workspace's faults without running a stage or changing a file. */
import type { Problem } from "../../system/problem.js";
import type { Missing, Stage, Workspace } from "../contracts/index.js";
import {
  awaitsSetup,
  byNumber,
  COMMENT,
  isFile,
  lineAt,
  loadParts,
  matches,
  measure,
  outputFaults,
  PLACEHOLDER,
  plainOutput,
  type ReadOptions,
  readText,
  readWorkspace,
} from "../contracts/index.js";

/** `ok` is false if any problem is an error: something that stops a stage and that no earlier stage or answer is meant to supply. */
export async function checkWorkspace(
  dir: string,
  options: ReadOptions = {},
): Promise<{ ok: boolean; problems: Problem[] }> {
  const workspace = await readWorkspace(dir, options);
  const found = [...workspace.warnings];
  const sources = new Set<string>();
  for (const stage of workspace.stages) found.push(...(await checkStage(workspace, stage, sources)));
  found.push(...(await unfilled(workspace, [...sources])));
  const problems = [...new Map(found.map((problem) => [JSON.stringify(problem), problem])).values()];
  problems.sort((one, other) => byNumber(one.file, other.file) || one.line - other.line);
  return { ok: problems.every(({ severity }) => severity !== "error"), problems };
}

/** Adds the files that the stage takes as instructions or rules to `sources`. */
async function checkStage(workspace: Workspace, stage: Stage, sources: Set<string>): Promise<Problem[]> {
  const { contract, contractPath: file } = stage;
  if (contract.stub) {
    const what = isFile(workspace, file) ? "This contract is still empty or a stub" : "This contract is missing";
    return [{ severity: "error", file, line: 1, message: `${what}. Write the stage's instructions in it.` }];
  }
  const loaded = await loadParts(workspace, stage);
  for (const { layer, path, text } of loaded.parts) if (layer < 4 && text !== undefined) sources.add(path);
  const { warnings } = await measure(stage, loaded);
  return [
    ...contract.warnings,
    ...outputFaults(workspace, stage),
    ...warnings,
    ...loaded.missing.flatMap((one) => problemOf(workspace, stage, one)),
  ];
}

function problemOf(workspace: Workspace, stage: Stage, missing: Missing): Problem[] {
  const { reason, required, path, file, line, message } = missing;
  if (reason === "conversation" || reason === "pending" || (reason === "absent" && !required)) return [];
  const input = stage.contract.inputs.find((one) => one.kind === "file" && one.path === path);
  const isTypo = message.includes("Did you mean");
  const writer = workspace.stages.find(({ outputDir }) => matches(`${outputDir}/`, path));
  if (reason === "absent" && !isTypo && writer && writer.name !== stage.name) {
    const writes =
      writer.contract.outputs[0]?.path === plainOutput(writer).path ? "writes only output.md" : "does not declare it";
    return [
      { severity: "warning", file, line, message: `${message} ${writer.name} ${writes}, so you will be asked for it.` },
    ];
  }
  // Working material differs from job to job, so it need not be there yet.
  const isMaterial =
    reason === "absent" && !isTypo && input?.kind === "file" && input.layer === 4 && path.search(PLACEHOLDER) < 0;
  if (isMaterial) return [{ severity: "warning", file, line, message: `${message} The stage will ask for it.` }];
  return [{ severity: required ? "error" : "warning", file, line, message }];
}

/** One problem for each file, about the marks that `setup` would fill. Any other braces are ordinary text. */
async function unfilled(workspace: Workspace, files: string[]): Promise<Problem[]> {
  const texts = files
    .filter((file) => !file.startsWith("../"))
    .map((file) => ({ file, text: readText(workspace, file) }));
  const awaiting = texts.flatMap(({ file, text }): Problem[] => {
    const comment = [...text.matchAll(COMMENT)].find(([one]) => awaitsSetup(one));
    return comment
      ? [
          {
            severity: "warning",
            file,
            line: lineAt(text, comment.index),
            message: "This file says that it is not set up yet. Run: stepwell setup",
          },
        ]
      : [];
  });
  if (!texts.some(({ text }) => /\{\{\??[A-Z]/.test(text))) return awaiting;
  const { placeholders, sections, questionnaire } = await (await import("./plan.js")).readSetup(workspace);
  const open = [...placeholders.map((name) => `{{${name}}}`), ...sections.map((name) => `{{?${name}}}`)];
  return texts.reduce((problems, { file, text }) => {
    const marks = open
      .filter((mark) => text.includes(mark))
      .sort((one, other) => text.indexOf(one) - text.indexOf(other));
    if (marks[0] === undefined) return problems;
    const list = marks.slice(0, 4).join(", ") + (marks.length > 4 ? ` and ${marks.length - 4} more` : "");
    return problems.concat({
      // One that the questionnaire never names may be meant for a stage to fill.
      severity: marks.some((mark) => questionnaire.includes(mark)) ? "error" : "warning",
      file,
      line: lineAt(text, text.indexOf(marks[0])),
      message: `${list} ${marks.length > 1 ? "are" : "is"} not filled in. Run: stepwell setup`,
    });
  }, awaiting);
}
