/** `each`: which files a stage takes one at a time, and where the result for each goes. */

import { posix } from "node:path";
import { isFolder } from "./files/disk.js";
import { exampleOf, fold, HOLE, isWild, matches, placeOf } from "./files/patterns.js";
import { fits } from "./files/results.js";
import { placeFor } from "./needs.js";
import { isBinaryKind } from "./output-faults.js";
import type { Parsed } from "./parsed.js";
import type { Boundary, Each, FileInput, Output, Part, Stage, StageFolder } from "./types.js";
import { isVerdictFile, withoutVerdict } from "./verdicts.js";

/** What a stage with `each` writes when its contract does not say. */
export function outputForEach({ outputDir }: StageFolder, line: number): Output {
  return { ...placeOf(`${outputDir}/[name].md`), label: "Output", line, required: true, own: true };
}

/** How several replies make one file of this name. Nothing for a kind that has one root, such as JSON. */
export function joiningOf(path: string): "prose" | "table" | "lines" | undefined {
  if (/\.(md|markdown|txt|docx|pdf)$|\/[^./]*$/i.test(path)) return "prose";
  return /\.[ct]sv$/i.test(path) ? "table" : /\.(jsonl|ndjson)$/i.test(path) ? "lines" : undefined;
}

/** Makes `named`, the path that `each` gives, a required input of the stage, unless one of its inputs holds those files. */
export function withEach(boundary: Boundary, { fail }: Parsed, stage: Stage, named: FileInput): void {
  const { contract } = stage;
  const { line, written } = named;
  const [output, other] = withoutVerdict(stage).contract.outputs as [Output, Output?];
  if (contract.settings.run !== undefined)
    fail(line, '"each" is for a model. A script is given all the files at once.');
  if (contract.checkpoints.length > 0)
    fail(line, '"each" cannot go with checkpoints. Put them in a stage before this one.');
  if (other)
    fail(line, `A stage with "each" has one output, such as output/[name].md. This one also has ${other.path}.`);
  else if (isBinaryKind(output.path) || (output.shape === "file" && !joiningOf(output.path)))
    fail(
      line,
      `The replies of "each" cannot be joined into ${output.path}. Name a text file for each, as in output/[name].json.`,
    );
  else if (output.shape !== "file" && !output.own)
    fail(line, `"each" writes a file for each input, which must lie in ${stage.outputDir}/. ${output.path} does not.`);
  if (named.scope) fail(line, `"each" takes whole files. Name the section of ${written} under "inputs".`);
  if (matches(`${stage.outputDir}/`, exampleOf(named.path))) fail(line, `"each" names the stage's own output.`);
  const isInNoFolder = named.path.startsWith(`${stage.dir}/input/`) && !isFolder(boundary, `${stage.dir}/input`);
  const path = isInNoFolder ? named.path.slice(stage.dir.length + 1) : named.path;
  const holds =
    (pattern: string) =>
    (input: Stage["contract"]["inputs"][number]): input is FileInput =>
      input.kind === "file" && !input.implied && matches(input.path, exampleOf(pattern));
  const found = [named.path, path].map((one) => ({ one, input: contract.inputs.find(holds(one)) }));
  const { one = path, input = { ...named, ...placeOf(path) } } = found.find(({ input }) => input) ?? {};
  Object.assign(input, { required: true, layer: 4 });
  if (!contract.inputs.includes(input)) contract.inputs.push(input);
  contract.each = { path: one, input: input.path, line };
}

/** Whether a part is one of the files that get a call of their own. What a person gave in place of those is too. */
export function isItem(each: Each, { layer, path, place, given }: Part): boolean {
  if (layer !== 4) return false;
  if (!given) return matches(each.path, path);
  return (
    path === each.input ||
    (place !== undefined && (place === each.input || place === placeFor(each.input, place, false)))
  );
}

/** What an item is called in headings and messages: its path, from the folder that `each` names. */
export function nameOfItem(each: Each, { path, place = path }: Part): string {
  if (isWild(path) && path === place && place === each.input) return "input";
  const folder = posix.dirname(placeFor(each.path, "x", false));
  return (
    (fold(place).startsWith(fold(`${folder}/`)) ? place.slice(folder.length + 1) : posix.basename(place)) || "input"
  );
}

/** By item, the file that its result goes to. `ann.docx` gives `ann.md`, or `ann.docx.md` beside an `ann.pdf`. */
export function outputPaths(stage: Stage, names: string[]): Map<string, string> {
  const { path: pattern, shape } = stage.contract.outputs[0] as Output;
  const stemOf = (name: string): string => name.replace(/(?<=[^/])\.[^./]+$/, "");
  const taken = new Set<string>();
  const isFree = (path: string): boolean =>
    fits(pattern, path) && !isVerdictFile(stage, path) && !taken.has(fold(path)) && !/\/context\.md$/i.test(path);
  return new Map(
    names.map((name) => {
      if (shape === "file") return [name, pattern];
      const hasTwin = names.some((other) => other !== name && fold(stemOf(other)) === fold(stemOf(name)));
      const safe = [...(hasTwin ? name : stemOf(name)).replace(HOLE, (hole) => hole.slice(1, -1))]
        .slice(0, 60)
        .join("");
      const base = safe.replace(/[[\]{}<>*?|":/\\\p{Cc}]|^[.~]/gu, "-");
      // A name such as `template-b` would mark the file as one that ships with the workspace.
      const others = Array.from({ length: names.length + 1 }, (_, at) => `result-${base}-${at + 1}`);
      const path = [base, ...others].map((one) => exampleOf(pattern, one)).find(isFree) ?? exampleOf(pattern, base);
      taken.add(fold(path));
      return [name, path];
    }),
  );
}
