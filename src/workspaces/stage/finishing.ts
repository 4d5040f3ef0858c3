/** Makes real files of a draft's texts, and says what a model has to mend first. It is workflow code. */

import { formatOf } from "../../documents/index.js";
import { StepwellError } from "../../errors.js";
import type { Boundary, Content, Stage } from "../contracts/index.js";
import { lookUp } from "../state/maps.js";
import { documentOf } from "../state/results.js";
import { readBack, type Written, writeDocument } from "../sync/documents.js";
import { chore, type Making } from "./calls.js";
import type { Draft } from "./draft.js";
import { textToSend } from "./existing.js";
import { filesText } from "./prompts.js";

/** Converts what has been added to the draft since the last call. A text that cannot be converted is moved to `draft.refused`. */
export async function convertDraft({ workspace }: Making, draft: Draft): Promise<void> {
  for (const path of draft.takeUnconverted()) {
    const content = draft.files[path] as Content;
    const old = lookUp(draft.existing, path);
    const outcome = await chore("convert", { path, content }, async (): Promise<Written | { problem: string }> => {
      try {
        if (typeof content !== "string") return await read(workspace, path, content);
        if (draft.appends(path) && typeof old === "string")
          return await rowsFor(workspace, draft.stage, path, old, content);
        const written = await writeDocument(workspace, draft.stage, path, content, old);
        return draft.appends(path) ? { text: written.text } : written;
      } catch (error) {
        if (error instanceof StepwellError && error.code === "unwritable_text") return { problem: error.message };
        throw error;
      }
    });
    if ("problem" in outcome) draft.refuse(path, outcome.problem);
    else draft.setConverted(path, outcome);
  }
}

async function read(workspace: Boundary, path: string, bytes: Uint8Array): Promise<Written> {
  const contents = await readBack(workspace, { [path]: bytes });
  return { text: contents.files[path] ?? bytes, document: documentOf(contents, path) };
}

/** The rows to add to a CSV file that has its header already. */
async function rowsFor(workspace: Boundary, stage: Stage, path: string, old: string, rows: string): Promise<Written> {
  if (formatOf(path) !== "csv") return { text: rows };
  const isTable = /^\s*\|/.test(rows);
  if (isTable && /^[^,\n]*[;\t]/.test(old))
    throw new StepwellError(
      "unwritable_text",
      `${path} is not separated by commas. Give the new rows as its others are.`,
    );
  const header = isTable ? "" : `${old.slice(0, old.indexOf("\n") >>> 0)}\n`;
  const text = String((await writeDocument(workspace, stage, path, header + rows)).text);
  return { text: text.slice(text.indexOf("\n") + 1) };
}

/** Nothing if the model may write the path. Otherwise the file that is in the way, after which it may. */
export async function objectionToReplacing(
  { workspace }: Making,
  draft: Draft,
  path: string,
): Promise<string | undefined> {
  const content = lookUp(draft.existing, path);
  if (content === undefined || draft.appends(path) || draft.hasSeen(path)) return undefined;
  const text =
    typeof content === "string"
      ? content
      : await chore("existing file", { path }, () => textToSend(workspace, path, content));
  draft.noteSent(path, text);
  return `${path} was not written, because it exists and you had not seen it. Here it is. Write it again whole, with all that should stay, or choose another name.\n\n${filesText({ [path]: text })}`;
}
