/** What has changed in the files that a stale stage was made from. It changes nothing. */

import type { Files } from "../contracts/index.js";
import { lineDiff } from "../state/lines.js";
import type { OpenWorkspace } from "../state/location.js";
import { lookUp } from "../state/maps.js";
import { isMark, saysRemoved } from "../sync/opened.js";
import { byLabel, readSources } from "../sync/sources.js";
import { stageIn } from "./outputs.js";
import { readStatus } from "./status.js";

export interface SourceChange {
  /** One of the stage's `changed`: a file, a section of one, or material. */
  source: string;
  kind: "added" | "removed" | "changed";
  /** Lines that begin with `-`, `+` or a space. Absent for what is not text. */
  diff?: string | undefined;
}

/** None unless the stage is stale. */
export async function changesOf(workspace: OpenWorkspace, name: string): Promise<SourceChange[]> {
  const { snapshot, status } = await readStatus(workspace);
  const { stage, step, foundWith, read } = stageIn(snapshot, name);
  const { changed = [] } = status.stages.find((one) => one.name === stage.name) ?? {};
  if (changed.length === 0) return [];
  const sources = read ?? (await readSources(snapshot.layout, snapshot.job, snapshot.plan, stage.name));
  const [then, now] = [foundWith?.sources ?? ((step?.args.sources ?? {}) as Files), byLabel(sources)];
  return changed.map((source): SourceChange => {
    const [before, after] = [lookUp(then, source), lookUp(now, source)];
    if (isMark(after)) return { source, kind: saysRemoved(after) ? "removed" : "changed" };
    const kind =
      (before === undefined) === (after === undefined) ? "changed" : after === undefined ? "removed" : "added";
    const [old = "", fresh = ""] = [before, after];
    const isText = typeof old === "string" && typeof fresh === "string" && !Object.hasOwn(sources.versions, source);
    return { source, kind, diff: (isText && lineDiff(old, fresh)) || undefined };
  });
}
