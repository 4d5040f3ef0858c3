/** Reading a workspace, in three steps kept apart: `readWorkspace`, `loadParts`, `assemble`. */
export { boundaryOf, isPrivate, readablePath, refusalOf } from "./boundary.js";
export { checkWorkspace } from "./check.js";
export { type Context, contextOf } from "./context.js";
export { contentOf, findFiles, mediaTypeOf, readContent } from "./disk.js";
export { type LoadOptions, loadParts } from "./parts.js";
export { exampleOf, fold, matches } from "./patterns.js";
export { stubContract } from "./plain.js";
export { assemble, DEFAULT_SYSTEM } from "./prompt.js";
export { isBlank, lackingOutputs, outputOf, readOutputs } from "./results.js";
export type * from "./types.js";
export { findStage, isWorkspace, type ReadOptions, readWorkspace, stagesBefore } from "./workspace.js";
