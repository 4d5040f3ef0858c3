/** A person's edits of a stage's outputs, in the form in which a redo is told to carry them over. */

import type { StepVersion } from "../../engine/index.js";
import type { Files } from "../contracts/index.js";
import { hashContent, type KeptEdit, resultOf, type StageResult } from "./job.js";
import { lineDiff } from "./lines.js";
import { lookUp } from "./maps.js";

/** The stage's last result, with any file that has been deleted from it as it last was. To delete one is no edit to keep. */
export function lastWhole(versions: StepVersion[]): StageResult | undefined {
  const results = versions.flatMap((one) => resultOf(one) ?? []);
  const last = results.at(-1);
  const takes = results.filter(({ take }) => take === last?.take);
  return last && { ...last, files: Object.assign({}, ...takes.map(({ files }) => files)) };
}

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
