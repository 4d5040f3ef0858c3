/** Reading a workspace, in three steps kept apart: `readWorkspace`, `loadParts`, `assemble`. */

import type { Row } from "./rows.js";

export { type Body, bodyOf, isScript, refuseBlank } from "./body.js";
export { ruledOut } from "./conditions.js";
export { type Context, contextOf, measure } from "./context.js";
export { isItem, joiningOf, nameOfItem, outputPaths } from "./each.js";
export { errorsIn, refuseFaults } from "./faults.js";
export { boundaryOf, isPrivate, readablePath, realPath, refusalOf } from "./files/boundary.js";
export { originalOf } from "./files/copies.js";
export {
  contentOf,
  digestOf,
  findFile,
  findFiles,
  isFile,
  isLitter,
  MAX_FILE_BYTES,
  mediaTypeOf,
  namesIn,
  readBytes,
  readContent,
  readText,
  spell,
  statOf,
} from "./files/disk.js";
export { convertDocument, forgetConversions } from "./files/documents.js";
export { JOBS_FOLDERS, JOBS_MARK, jobsFolderIn } from "./files/jobs-folder.js";
export { placeOnDisk } from "./files/overlay.js";
export { byNumber, exampleOf, fold, HOLE, isWild, matches } from "./files/patterns.js";
export { isBlank, isShipped, lackingOutputs, outputOf, readOutputs } from "./files/results.js";
export { isWorkspace } from "./layout.js";
export { filesFor, isAskedFor, MAX_FILES_PER_INPUT, materialIn } from "./material.js";
export { needNamed, placeFor } from "./needs.js";
export { isBinaryKind, isPackedKind, outputFaults } from "./output-faults.js";
export { asSeenBy, isInOutputFolder, isJobsOwn, isLog, isRead } from "./ownership.js";
export { type LoadOptions, loadParts, needsOf, type RecordedBodies } from "./parts.js";
export { awaitsSetup, COMMENT, lineAt, PLACEHOLDER, placeholdersIn, SECTION_MARK } from "./placeholders.js";
export { plainInputs, plainOutput, stubContract } from "./plain.js";
export { readPolicies, refuseOwnPolicies, refuseRootTerms, TERMS_AT_ROOT } from "./policies.js";
export { keyOfPrevious, PREVIOUS_JOB, previousFaults } from "./previous.js";
export { assemble, DEFAULT_SYSTEM } from "./prompt.js";
export type { Row } from "./rows.js";
export { findStage, stageNameOf } from "./stage-names.js";
export type * from "./types.js";
export { frontMatterIn, lineOfKey, STAGE_KEYS, TERMS } from "./unsent-keys.js";
export {
  isVerdictFile,
  VERDICT_FILE,
  verdictFault,
  verdictIn,
  verdictNamed,
  verdictPath,
  withoutVerdict,
} from "./verdicts.js";
export { STABLE, simplify } from "./vocabulary.js";
export { type ReadOptions, readWorkspace, stagesBefore } from "./workspace.js";

/** The tables, lists and paragraphs of a Markdown text. The parser is loaded on first use: a plain workspace needs none. */
export const readRows = async (text: string): Promise<Row[]> => (await import("./rows.js")).rowsOf(text);
export { hasTriggers, routingText, type Triggers, triggerProblems, triggersOf } from "./triggers.js";
