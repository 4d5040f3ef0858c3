/** A person's edits of a stage's outputs, in the form in which a redo is told to carry them over. */

import type { StepVersion } from "../../engine/index.js";
import type { Files } from "../contracts/index.js";
import { hashContent, type KeptEdit, resultOf, type StageResult } from "./job.js";
import { lineDiff } from "./lines.js";
import { lookUp } from "./maps.js";

/** How `now` differs from what the stage made. `versions` is the stage's history. */
export function editsOf(versions: StepVersion[], now: StageResult): KeptEdit[] {
  const first = versions.find((one) => !one.edit && resultOf(one)?.take === now.take);
  const made: Files = now.adopted ? {} : (resultOf(first)?.files ?? {});
  return Object.keys({ ...made, ...now.files }).flatMap((path): KeptEdit[] => {
    const [before = "", after = ""] = [lookUp(made, path), lookUp(now.files, path)];
    if (hashContent(before) === hashContent(after)) return [];
    if (typeof after !== "string") return [{ path }];
    const diff = lineDiff(typeof before === "string" ? before : "", after);
    return diff === "" ? [] : [{ path, diff, text: after }];
  });
}
