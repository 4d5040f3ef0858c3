/** What a stage's result means for the disk, and for the person who reads it. */
import { contentOf, type Files } from "../contracts/index.js";
import { type Addition, withEntry } from "./entries.js";
import { type CheckResult, hashContent, hashFiles, type SavedDocument, type StageResult } from "./job.js";
import { lineDiff } from "./lines.js";
import { lookUp } from "./maps.js";

/** A result's files: their texts, and the bytes of those that are documents. */
export type Contents = Pick<StageResult, "files" | "documents">;

/** The bytes that stand for a file's text. None if the text has been edited since. */
export function documentOf({ files, documents = {} }: Contents, path: string): SavedDocument | undefined {
  const document = lookUp(documents, path);
  return document?.of === hashContent(lookUp(files, path) ?? "") ? document : undefined;
}

/** The files as reading them from disk gives them. Of a file that is added to, only the entry. */
export function savedFiles(result: Contents): Files {
  if (!result.documents) return result.files;
  return Object.fromEntries(
    Object.entries(result.files).map(([path, content]) => {
      const document = documentOf(result, path);
      return [path, document ? contentOf(document.bytes) : content];
    }),
  );
}

/** Nothing unless the result adds to that file. */
export function additionOf(
  { files, changes = {}, replaces = {} }: Pick<StageResult, "files" | "changes" | "replaces">,
  path: string,
): Addition | undefined {
  const [entry, before = ""] = [lookUp(files, path), lookUp(replaces, path)];
  const isAdded = lookUp(changes, path)?.kind === "append";
  return isAdded && typeof entry === "string" && typeof before === "string" ? { before, entry } : undefined;
}

/** The result with other contents. Its checks go on naming the files that they judged. */
export function withContents(result: StageResult, { files, documents }: Contents): StageResult {
  const { documents: _, checks, ...rest } = result;
  const [was, isOther] = [hashFiles(result.files), hashFiles(result.files) !== hashFiles(files)];
  const named = checks?.map((check) => (isOther ? { ...check, judged: check.judged ?? was } : check));
  const hasDocuments = Object.keys(documents ?? {}).length > 0;
  return { ...rest, files, ...(hasDocuments && { documents }), ...(named && { checks: named }) };
}

/** A verdict on another version says nothing of this one. */
export function checksOf({ files, checks = [] }: Pick<StageResult, "files" | "checks">): CheckResult[] {
  const now = checks.length > 0 ? hashFiles(files) : "";
  return checks.map((check) => {
    if (check.passed === null || (check.judged ?? now) === now) return check;
    const verdict = `The version before the edit ${check.passed ? "passed" : "failed"}`;
    return {
      ...check,
      passed: null,
      note: `Not judged since it was edited. ${verdict}${check.note ? `: ${check.note}` : "."}`,
    };
  });
}

/** By path, how the result differs from each file that was there before it. */
export function diffsOf(result: Pick<StageResult, "files" | "changes" | "replaces">): Record<string, string> {
  const diffs = Object.entries(result.changes ?? {}).flatMap(([path, { text }]) => {
    const [before, after] = [text ?? lookUp(result.replaces ?? {}, path), lookUp(result.files, path)];
    if (before === undefined || after === undefined) return [];
    if (typeof before !== "string" || typeof after !== "string")
      return [[path, "(Replaced. It is not text, so the difference cannot be shown.)"]];
    const whole = additionOf(result, path) ? withEntry(before, after) : after;
    return [[path, lineDiff(before, whole) || "(The text is the same.)"]];
  });
  return Object.fromEntries(diffs);
}
