/** `stepwell/documents`: office documents to and from Markdown. */

export { type ReadOptions, toMarkdown } from "./documents/index.js";
