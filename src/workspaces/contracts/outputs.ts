/** Reads what a contract says its stage writes. */
import { posix } from "node:path";
import { formatOf } from "../../documents/index.js";
import { isPrivate } from "./files/boundary.js";
import { isFolder } from "./files/disk.js";
import { exampleOf, fold, placeOf } from "./files/patterns.js";
import type { Entry } from "./front-matter.js";
import { type Mention, mentionsIn, readRow } from "./mentions.js";
import {
  continuesChoice,
  folderAskedFor,
  isAppendedIn,
  joinsByOr,
  offersChoice,
  saysAppend,
  wordsBeside,
} from "./output-terms.js";
import { declaringRows, excerpt, folderOfTitle, isRequired, type Parsed } from "./parsed.js";
import { isUnplaced, Places } from "./places.js";
import type { Row } from "./rows.js";
import type { Boundary, Output } from "./types.js";
import { NOTHING, simplify } from "./vocabulary.js";

const OUTSIDE = /^\.\.(\/|$)|^[a-z]:|(^|\/)~\//i;

interface Named extends Pick<Output, "path" | "label" | "line" | "required" | "append" | "template"> {
  /** It stands in the place of the output before it. */
  isChoice?: boolean;
  /** Its row says in which case it is written. */
  isConditional?: boolean;
}

/** Empty where the contract names no file. `outputDir` is `outputs` for a contract that spells it so. */
export function readDeclaredOutputs(boundary: Boundary, parsed: Parsed): { outputs: Output[]; outputDir: string } {
  const places = new Places(boundary, { ...parsed.folder, common: parsed.common });
  const { outputs: entries } = parsed.front;
  const named = entries ? fromFrontMatter(entries, places) : fromRows(parsed, places);
  const isIn = (folder: string, { path }: Named): boolean => fold(path).startsWith(fold(`${folder}/`));
  const { dir, outputDir: usual } = parsed.folder;
  const plural = !isFolder(boundary, usual) && named.some((one) => isIn(`${dir}/outputs`, one));
  const outputDir = plural ? `${dir}/outputs` : usual;
  const outputs = new Map<string, Output>();
  for (const one of withChoices(named)) {
    const moved =
      isBeyond(one.path) &&
      one.path.endsWith("/") &&
      `${outputDir}/${posix.basename(exampleOf(one.path.slice(0, -1), "files"))}/`;
    if (moved)
      parsed.warn(
        one.line,
        `output ${one.path} ${faultOf(one.path, false)}. Until it is inside, its files go to ${moved}`,
      );
    const { path, ...row } = moved ? { ...one, path: moved } : one;
    const own = isIn(outputDir, { ...one, path });
    const fault = faultOf(path, own);
    if (fault) parsed.warn(row.line, `output ${path} is left out: it ${fault}.`);
    else if (!outputs.has(fold(path))) outputs.set(fold(path), { ...placeOf(path), ...row, own });
  }
  const { template } = parsed.front;
  const inWord = [...outputs.values()].filter(({ path }) => formatOf(path) === "docx");
  if (template !== undefined) for (const output of inWord) output.template ??= places.input(template);
  if (template !== undefined && inWord.length === 0)
    parsed.warn(1, '"template" is ignored: no output is a .docx file.');
  const [first] = outputs.values();
  // With nothing required, a stage would be done before it began.
  if (first && ![...outputs.values()].some(({ required, oneOf }) => required || oneOf !== undefined))
    first.required = true;
  return { outputs: [...outputs.values()], outputDir };
}

/** Numbers each run of outputs that stand in each other's place. None of them is required by itself. */
function withChoices(named: Named[]): (Omit<Named, "isChoice" | "isConditional"> & Pick<Output, "oneOf">)[] {
  const isEither = named.length > 1 && named.every(({ required, isConditional }) => !required && isConditional);
  const joins = (at: number): boolean => at > 0 && at < named.length && (isEither || named[at]?.isChoice === true);
  let start = 0;
  return named.map(({ isChoice: _, isConditional: __, ...output }, at) => {
    if (!joins(at)) start = at;
    const isOptional =
      !output.required && named.slice(start, start + 2).every((one) => !one.required && !one.isConditional);
    return (joins(at) || joins(at + 1)) && !isOptional ? { ...output, required: false, oneOf: start } : output;
  });
}

function fromFrontMatter(entries: Entry[], places: Places): Named[] {
  return entries.flatMap(({ path: written, line, optional, append, template }) => {
    const [, bare = written, aside = ""] = /^(.*\S)\s+\(([^()]*)\)$/.exec(written) ?? [];
    const choices = (saysAppend(aside) ? bare : written).split(/(?<=\.\w+),? or (?=.*\.\w+$)/);
    return choices.map((path, at) => ({
      path: places.output(path),
      label: path,
      line,
      required: !optional,
      isChoice: at > 0,
      ...((append || saysAppend(aside)) && { append: true as const }),
      ...(template !== undefined && { template: places.input(template) }),
    }));
  });
}

function fromRows(parsed: Parsed, places: Places): Named[] {
  const rows = declaringRows(parsed, "outputs", places.knows).map((row) => ({
    row,
    reading: readRow(row, places.knows),
  }));
  const namesFiles = rows.some(({ reading }) => reading.mentions.length > 0);
  let previous: Row | undefined;
  return rows.flatMap(({ row, reading }): Named[] => {
    const { mentions, label } = reading;
    const titled = folderOfTitle(row, places.knows);
    const { line } = row;
    const below = rows.filter((one) => one.row.parent === row);
    if (mentions.length === 0) {
      if (titled) return [{ path: places.output(titled), label, line, required: false }];
      const folder =
        row.parent || below.some((one) => one.reading.mentions.length > 0) ? undefined : folderAskedFor(row);
      if (folder && !(namesFiles && folder === "output/")) {
        const path = places.output(folder);
        return [{ path, label: label || folder, line, required: isRequired(row, reading) }];
      }
      if (
        namesFiles &&
        row.form !== "prose" &&
        !row.parent &&
        !NOTHING.test(simplify(row.text)) &&
        !label.endsWith(":") &&
        !offersChoice(row)
      )
        parsed.warn(line, `output "${excerpt(label)}" names no file, so it is not looked for.`);
      return [];
    }
    // A folder that only heads the files below it is not an output of its own.
    if (mentions[0]?.written.endsWith("/") && below.length > 0 && below.every((one) => one.reading.mentions.length > 0))
      return [];
    if (
      row.parent &&
      reading.folder === undefined &&
      rows.some((one) => one.row === row.parent && one.reading.mentions.length > 0)
    )
      return [];
    const written =
      row.form === "prose"
        ? mentions.filter(({ before }) => !/\b(from|per|see|following|using|template)\s*$/i.test(before))
        : withAlternatives(mentions, mentionsIn(reading.text, places.knows));
    const above = parsed.rows[parsed.rows.indexOf(row) - 1];
    const continues = previous !== undefined && continuesChoice(row, previous, above);
    previous = row;
    return written.map(({ written: name }, at) => {
      const path = places.output(name, reading.folder ?? titled);
      const isOwn = fold(path).startsWith(fold(parsed.folder.outputDir));
      const isAppended =
        saysAppend(wordsBeside(row, written, at).replace(name, "|"), isOwn) ||
        (!isOwn && isAppendedIn(parsed.rows, path));
      return {
        path,
        label: label || posix.basename(name),
        line,
        required: isRequired(row, reading),
        isChoice: at === 0 ? continues : isChoiceAt(written, at),
        isConditional: /\b(?:if|when)\b(?! (?:any|present|needed|available|applicable))/i.test(row.text),
        ...(isAppended && !path.endsWith("/") && { append: true as const }),
      };
    });
  });
}

/** In "`a.md`, `b.md` or `c.md`", the comma is an "or" too. */
function isChoiceAt(mentions: Mention[], at: number): boolean {
  const { before } = mentions[at] ?? {};
  if (before === undefined) return false;
  return joinsByOr(before) || (/^\s*,\s*$/.test(before) && isChoiceAt(mentions, at + 1));
}

/** A row's paths end at the first words that only explain. "`a.md` if it passes, or `b.md`" goes on past those. */
function withAlternatives(declared: Mention[], all: Mention[]): Mention[] {
  const rest = all.slice(all.findIndex(({ written }) => written === declared.at(-1)?.written) + 1);
  const end = rest.findIndex(({ before }) => !joinsByOr(before));
  return [...declared, ...rest.slice(0, end < 0 ? undefined : end)];
}

const isBeyond = (path: string): boolean => isUnplaced(path) || OUTSIDE.test(path);

function faultOf(path: string, own: boolean): string | undefined {
  if (isUnplaced(path)) return "starts with a placeholder. Fill that in with: stepwell setup";
  if (OUTSIDE.test(path)) return "is outside the workspace";
  if (isPrivate(path)) return "is private: .env, .git and .stepwell are never written";
  if (!own && /(^|\/)context\.md$|^stepwell\.config\.|^\*\*/i.test(path))
    return "would overwrite a contract or the settings";
  return undefined;
}
