/** `stepwell/documents`: office documents to and from Markdown. */

export { fromMarkdown, type ReadOptions, toMarkdown, type WriteOptions } from "./documents/index.js";
