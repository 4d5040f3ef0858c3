/** The tools that every project has. Importing them loads no library. */
import type { Tool } from "../contract.js";
import { piiRedact } from "./pii-redact.js";
import { readDocumentTool } from "./read-document.js";
import { summarize } from "./summarize.js";
import { unitConvert } from "./unit-convert.js";
import { validateSchema } from "./validate-schema.js";

export const BUILTIN_TOOLS: readonly Tool[] = [validateSchema, piiRedact, summarize, unitConvert, readDocumentTool];
