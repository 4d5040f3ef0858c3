/** Turns contracts' text into what they declare. Parsing only decides what to load, what depends on what, and where to pause. */

import type { Problem } from "../../system/problem.js";
import { readConditions } from "./conditions.js";
import { outputForEach, withEach } from "./each.js";
import { readDeclaredInputs, readEachInput } from "./inputs.js";
import { frontMatterOf } from "./markdown.js";
import { readRow } from "./mentions.js";
import { readDeclaredOutputs } from "./outputs.js";
import type { Parsed } from "./parsed.js";
import { readPauses } from "./pauses.js";
import { lineAt } from "./placeholders.js";
import { commonFolders, Places } from "./places.js";
import { plainContract, plainInputs, plainOutput } from "./plain.js";
import { type Row, rowsOf } from "./rows.js";
import type { Boundary, Stage, StageFolder } from "./types.js";
import { isVerdictFile, verdictOutput } from "./verdicts.js";

const MAX_PARSED = 50_000;

/** Outputs come first, for every stage, because an input is understood by who writes it. */
export async function readContracts(boundary: Boundary, texts: [StageFolder, string][]): Promise<Stage[]> {
  const common = commonFolders(texts.map(([, text]) => text));
  const all = await Promise.all(texts.map(([folder, text]) => parse(boundary, folder, text, common)));
  const declaresOutputs: boolean[] = [];
  const stages = all.map((parsed, index): Stage => {
    const { outputs, outputDir } = readDeclaredOutputs(boundary, parsed);
    const folder = { ...parsed.folder, outputDir };
    const { settings, each, verdict } = parsed.front;
    const plain = plainContract(folder, texts[index]?.[1] ?? "", undefined);
    const contract = { ...plain, ...readPauses(parsed.rows), settings, outputs, warnings: parsed.warnings };
    const stage = { ...folder, contract };
    contract.outputs = outputs.filter(({ path }) => !isVerdictFile(stage, path));
    declaresOutputs.push(contract.outputs.length > 0);
    if (contract.outputs.length === 0)
      contract.outputs.push(each ? outputForEach(folder, each.line) : plainOutput(folder));
    if (verdict) contract.outputs.push(verdictOutput(folder, verdict.line));
    return stage;
  });
  for (const [index, stage] of stages.entries()) {
    const { contract } = stage;
    const parsed = all[index] as Parsed;
    const { inputs, previous, exclusions, listed, named } = readDeclaredInputs(boundary, parsed, stages, index);
    contract.kind = named || declaresOutputs[index] ? "declared" : "plain";
    contract.inputs = contract.kind === "declared" && listed ? inputs : plainInputs(stage, stages[index - 1]);
    contract.exclusions = exclusions;
    if (previous.length > 0) contract.previous = previous;
    if (parsed.front.when) contract.when = readConditions(parsed, stages, index);
    const each = readEachInput(boundary, parsed, stages, index);
    if (each) withEach(boundary, parsed, stage, each);
    contract.warnings.sort((one, other) => one.line - other.line);
  }
  return stages;
}

async function parse(boundary: Boundary, folder: StageFolder, text: string, common: Set<string>): Promise<Parsed> {
  const warnings: Problem[] = [];
  const noting = (severity: Problem["severity"]) => (line: number, message: string) =>
    void warnings.push({ severity, file: folder.contractPath, line, message });
  const [warn, fail] = [noting("warning"), noting("error")];
  const source = frontMatterOf(text);
  const front =
    source === undefined
      ? { settings: {} }
      : (await import("./front-matter.js")).readFrontMatter(source, lineAt(text, text.indexOf(source)), warn, fail);
  const parsed = { folder, common, rows: rowsOf(parsable(text, warn)), front, warnings, warn, fail };
  guessRoles(boundary, parsed);
  return parsed;
}

/** The contract still goes to the model whole. */
function parsable(text: string, warn: Parsed["warn"]): string {
  const tooDeep = text.search(/^(?:[ \t]*(?:>|[-*+] |\d+[.)] )){40}/m);
  const end = Math.min(tooDeep < 0 ? text.length : tooDeep, MAX_PARSED);
  if (end === text.length) return text;
  const why = end === tooDeep ? "it is nested too deeply" : "the contract is over 50,000 characters";
  warn(lineAt(text, end), `No inputs, outputs or checks are read from here on, because ${why}.`);
  return text.slice(0, text.lastIndexOf("\n", end) + 1);
}

/** Under headings in words that we do not know, a list of paths shows its role by where they point. */
function guessRoles(boundary: Boundary, { rows, folder, warn }: Parsed): void {
  const places = new Places(boundary, folder);
  const pathOf = (row: Row): string | undefined => {
    const { mentions, folder: parent } = readRow(row, places.knows);
    const [first] = mentions;
    return first && /^([^:]*:)?\s*$/.test(first.before) ? places.input(first.written, parent) : undefined;
  };
  const lacks = (role: Row["role"]): boolean => !rows.some((row) => row.role === role);
  if (!lacks("inputs") && !lacks("outputs")) return;
  const loose = rows.filter(
    (row) => !row.role && row.under.text !== "" && (row.cells || (row.form === "item" && !row.number)),
  );
  const groups = [...new Set(loose.map(({ under }) => under))]
    .map((under) => loose.filter((row) => row.under === under))
    .map((group) => ({ group, paths: group.flatMap((row) => pathOf(row) ?? []) }))
    .filter(({ group, paths }) => paths.length * 2 >= group.length);
  const isOwn = (path: string): boolean => path.startsWith(`${folder.outputDir}/`);
  const outputs = lacks("outputs") ? groups.findLast(({ paths }) => paths.every(isOwn)) : undefined;
  const reads = (path: string): boolean => !isOwn(path) && (outputs !== undefined || /\/outputs?\//i.test(path));
  const inputs = lacks("inputs") ? groups.find(({ paths }) => paths.some(reads)) : undefined;
  for (const [role, found] of [
    ["inputs", inputs],
    ["outputs", outputs],
  ] as const) {
    for (const row of found?.group ?? []) row.role = role;
    const under = found?.group[0]?.under;
    if (under) warn(under.line, `"${under.text}" is taken to list the stage's ${role}, going by its paths.`);
  }
}
