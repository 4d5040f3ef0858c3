/** Finds a workspace's faults without running a stage or changing a file. */
import { codeOf, messageOf } from "../../errors.js";
import { measure } from "./context.js";
import { findFile, isFile, readText } from "./disk.js";
import { loadParts } from "./parts.js";
import { byNumber, matches } from "./patterns.js";
import { lineAt, PLACEHOLDER, SECTION_MARK } from "./placeholders.js";
import { plainOutput } from "./plain.js";
import type { Missing, Problem, Stage, Workspace } from "./types.js";
import { type ReadOptions, readWorkspace } from "./workspace.js";

/** `ok` is false if any problem is an error: something that stops a stage and that no earlier stage or answer is meant to supply. */
export async function checkWorkspace(
  dir: string,
  options: ReadOptions = {},
): Promise<{ ok: boolean; problems: Problem[] }> {
  const workspace = await readWorkspace(dir, options);
  const found = [...workspace.warnings];
  const sources = new Set<string>();
  for (const stage of workspace.stages) {
    try {
      found.push(...(await checkStage(workspace, stage, sources)));
    } catch (error) {
      if (!/^(read_refused|unreadable_file)$/.test(codeOf(error) ?? "")) throw error;
      found.push({ severity: "error", file: stage.contractPath, line: 1, message: messageOf(error) });
    }
  }
  for (const path of sources) found.push(...unfilled(workspace, path));
  const problems = [...new Map(found.map((problem) => [JSON.stringify(problem), problem])).values()];
  problems.sort((one, other) => byNumber(one.file, other.file) || one.line - other.line);
  return { ok: problems.every(({ severity }) => severity !== "error"), problems };
}

/** Adds the files that the stage takes as instructions or rules to `sources`. */
async function checkStage(workspace: Workspace, stage: Stage, sources: Set<string>): Promise<Problem[]> {
  const { contract, contractPath: file } = stage;
  if (contract.stub) {
    const what = isFile(workspace, file) ? "This contract is still empty or a stub" : "This contract is missing";
    return [{ severity: "error", file, line: 1, message: `${what}. Write the stage's job in it.` }];
  }
  const loaded = await loadParts(workspace, stage);
  for (const { layer, path, text } of loaded.parts) if (layer < 4 && text !== undefined) sources.add(path);
  const { warnings } = await measure(stage, loaded);
  return [...contract.warnings, ...warnings, ...loaded.missing.flatMap((one) => problemOf(workspace, stage, one))];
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

/** One problem for each file. With no questionnaire, the braces may be meant for something else. */
function unfilled(workspace: Workspace, file: string): Problem[] {
  const text = readText(workspace, file);
  const marks = [...text.matchAll(PLACEHOLDER), ...text.matchAll(SECTION_MARK)].filter(
    ([mark]) => !mark.startsWith("{{/"),
  );
  if (marks.length === 0 || file.startsWith("../")) return [];
  const names = [...new Set(marks.map(([mark]) => mark))];
  const list = names.slice(0, 4).join(", ") + (names.length > 4 ? ` and ${names.length - 4} more` : "");
  const questionnaire = findFile(workspace, "setup/questionnaire.md");
  const asked = questionnaire ? readText(workspace, questionnaire) : "";
  return [
    {
      severity: names.some((name) => asked.includes(name)) ? "error" : "warning",
      file,
      line: lineAt(text, Math.min(...marks.map(({ index }) => index))),
      message: `${list} ${names.length > 1 ? "are" : "is"} not filled in. Run: stepwell setup`,
    },
  ];
}
