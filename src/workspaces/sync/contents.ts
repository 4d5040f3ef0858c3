/** Checks what a person or a model gives as a file's content, and puts it in the form that the journal keeps. */

import { formatOf } from "../../documents/index.js";
import { codeOf, messageOf, StepwellError } from "../../errors.js";
import { isRecord } from "../../values/plain.js";
import {
  type Boundary,
  type Content,
  contentOf,
  type Files,
  isBlank,
  isVerdictFile,
  lackingOutputs,
  type Stage,
  verdictFault,
  verdictPath,
} from "../contracts/index.js";
import type { SavedDocument, StageResult } from "../state/job.js";
import { lookUp } from "../state/maps.js";
import { additionOf, documentOf, withContents } from "../state/results.js";
import { belongsTo } from "../state/writing.js";
import { contentsOf, needsWriting, type Written, writeDocument } from "./documents.js";

/** Text as it will read once it has been written to disk. */
export function asSaved(files: Files): Files {
  return Object.fromEntries(
    Object.entries(files).map(([path, content]) => [
      path,
      contentOf(typeof content === "string" ? Buffer.from(content) : content),
    ]),
  );
}

/** As `editedResult`, with each document made anew whose text has changed. */
export async function writtenResult(
  workspace: Boundary,
  stage: Stage,
  old: StageResult | undefined,
  value: unknown,
): Promise<StageResult> {
  const result = editedResult(stage, old, value);
  const contents: [string, Written][] = [];
  for (const [path, text] of Object.entries(result.files)) {
    const [document, last] = [documentOf(result, path), lookUp(result.documents ?? {}, path)];
    const isNew = typeof text === "string" && !document && formatOf(path) !== "csv" && needsWriting(stage, path, text);
    // Text that was found in a file of that name is an edit like any other, and the file stays as it is.
    if (!isNew || (!last && isRecord(value) && isRecord(value.files))) contents.push([path, { text, document }]);
    else
      contents.push([path, await rewritten(workspace, stage, path, text, last, lookUp(result.replaces ?? {}, path))]);
  }
  const { documents: _, ...rest } = result;
  return { ...rest, ...contentsOf(contents) };
}

async function rewritten(
  workspace: Boundary,
  stage: Stage,
  path: string,
  text: string,
  last: SavedDocument | undefined,
  like: Content | undefined,
): Promise<Written> {
  if (last && !last.generated) {
    const message = `${path} was last saved by a person or a program. To make it anew from text would lose what the text does not show, so edit the file itself.`;
    throw new StepwellError("bad_input", message);
  }
  try {
    return await writeDocument(workspace, stage, path, text, like);
  } catch (cause) {
    throw codeOf(cause) === "unwritable_text" ? new StepwellError("bad_input", messageOf(cause), { cause }) : cause;
  }
}

/** A person's value for a stage: its only file's text, texts by path, or a whole result. */
export function editedResult(stage: Stage, old: StageResult | undefined, value: unknown): StageResult {
  const refuse = (problem: string): never => {
    throw new StepwellError("bad_input", `The new result of ${stage.name} ${problem}.`);
  };
  const base = { from: [], ...old };
  const known = Object.keys(old?.files ?? {});
  const named = stage.contract.outputs.flatMap((one) => (one.shape === "file" ? one.path : []));
  const paths = (known.length > 0 ? known : named).filter((path) => !isVerdictFile(stage, path));
  const [only] = paths;
  const shapes = 'must be text, or texts by path as in {"files": {"PATH": "TEXT"}}';
  if (typeof value === "string" && (only === undefined || paths.length > 1))
    refuse(`must name its file: ${paths.join(", ")}`);
  const given = typeof value === "string" ? { [only as string]: value } : isRecord(value) ? value : refuse(shapes);
  // Of a result that was made from the old one, the rest still holds.
  const { take, replaces, changes, documents, segments, holdsEdits, opened } = base as StageResult;
  const inherited = given.from === undefined && { take, replaces, changes, documents, segments, holdsEdits, opened };
  const result = isRecord(given.files)
    ? { from: [], ...(inherited && withoutAbsent(inherited)), ...given, files: given.files }
    : { ...base, files: { ...old?.files, ...given } };
  for (const [path, content] of Object.entries(result.files)) {
    if (!isContent(content)) refuse(shapes);
    else if (isBlank(content) && old?.files[path] !== "")
      refuse(`leaves ${path} empty. To run the stage again, delete the file`);
    if (!known.includes(path) && !belongsTo(stage, path)) refuse(`names ${path}, which is not one of its outputs`);
  }
  const files = asSaved(result.files as Files);
  if (Object.keys(files).length === 0) refuse(`lacks ${lackingOutputs(stage, files)[0]?.path ?? "a file"}`);
  // A whole result is what a sync found on disk, which is recorded whatever it holds.
  if (given.from === undefined && verdictFault(stage, files))
    refuse(`must have one of these in ${verdictPath(stage)}: ${stage.contract.settings.verdict?.join(", ")}`);
  const edited: StageResult = { ...result, files };
  for (const path of Object.keys(files))
    if (additionOf(edited, path)) files[path] = String(files[path]).replace(/[^\n]$/, "$&\n");
  return withContents({ ...edited, files: old?.take === edited.take && old ? old.files : files }, edited);
}

function withoutAbsent(fields: object): object {
  return Object.fromEntries(Object.entries(fields).filter(([, field]) => field !== undefined));
}

export function isContent(value: unknown): value is Content {
  return typeof value === "string" || value instanceof Uint8Array;
}
