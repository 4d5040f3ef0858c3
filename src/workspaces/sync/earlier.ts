/** Outputs on disk that are an earlier result for the same sources, as after a change of git branch. They are no edit. */

import type { StepVersion } from "../../engine/index.js";
import type { Files, Stage } from "../contracts/index.js";
import { holdsEntry } from "../state/entries.js";
import { hashContent, hashesOf, hashFiles, resultOf, type StageResult } from "../state/job.js";
import { type Job, rootOf, writtenBy } from "../state/ledger.js";
import type { Layout, OpenWorkspace } from "../state/location.js";
import { lookUp } from "../state/maps.js";
import { additionOf, savedFiles } from "../state/results.js";
import { hashOnDisk, isInOutput, readIfThere } from "../state/writing.js";
import { withoutMarks } from "./opened.js";
import { byLabel, type Sources } from "./sources.js";
import { historyOf, sharedPaths } from "./undo.js";

/** A result that comes back is compared anew with the files that it opened. */
const hashOfSources = (sources: Files): string => hashFiles(withoutMarks(sources));

/** The result to take in place of running the stage. It needs no approval if it has had one. `present` is the result that it has now. */
export async function earlierOnDisk(
  workspace: OpenWorkspace,
  layout: Layout,
  job: Job,
  sources: Sources,
  present?: StageResult,
): Promise<StageResult | undefined> {
  const { stage } = sources;
  const versions = await historyOf(workspace, job, stage.name);
  const fitting = versions.filter((version) => {
    const result = resultOf(version);
    // To go back to one's own earlier wording of the present result is to edit it.
    return result && !(present && version.edit && result.take === present.take) && isOnDisk(layout, job, stage, result);
  });
  const read = hashOfSources(byLabel(sources));
  for (const version of fitting.toReversed()) {
    const result = resultOf(version) as StageResult;
    if (
      hashOfSources(version.args.sources as Files) !== read &&
      !(await wasKeptFor(workspace, job, stage, result, read))
    )
      continue;
    const [approvals, hash] = [await approvalsOf(workspace, job, stage, versions), hashFiles(result.files)];
    const origin = version.edit ? "edit" : (result.returned ?? "stage");
    return { ...result, returned: origin, approvals, ...(approvals.includes(hash) && { approved: hash }) };
  }
  return undefined;
}

/** It is whole on disk, and somebody has put it there in place of what the job last wrote. */
function isOnDisk(layout: Layout, job: Job, stage: Stage, result: StageResult): boolean {
  const root = rootOf(layout, job);
  const written = writtenBy(job, stage.name);
  const files = savedFiles(result);
  const isThere = ([path, content]: [string, Files[string]]): boolean => {
    const [addition, now] = [additionOf(result, path), readIfThere(root, path) ?? ""];
    return addition ? typeof now === "string" && holdsEntry(now, addition) : hashContent(now) === hashContent(content);
  };
  const own = Object.keys(files).filter((path) => isInOutput(stage, path) && !lookUp(result.changes ?? {}, path));
  const shared = sharedPaths(stage, written);
  const others = Object.keys(written.hashes).filter(
    (path) => lookUp(files, path) === undefined && !shared.includes(path),
  );
  // With no file of its own, its shared ones tell. One that has been restored is not noted, and may equal a result by chance.
  const telling = own.length > 0 ? own : Object.keys(files).filter((path) => lookUp(written.hashes, path));
  const isOther = telling.some((path) => lookUp(written.hashes, path) !== hashContent(files[path] ?? ""));
  if (!isOther && !(own.length > 0 && others.length > 0)) return false;
  return others.every((path) => hashOnDisk(root, path) === undefined) && Object.entries(files).every(isThere);
}

/** A result that a person kept was written out again after other sources than its own had been read. */
async function wasKeptFor(
  workspace: OpenWorkspace,
  job: Job,
  { name }: Stage,
  result: StageResult,
  read: string,
): Promise<boolean> {
  const readings = await historyOf(workspace, job, name, "sources");
  const wanted = hashFiles(hashesOf(savedFiles(result)));
  return (await historyOf(workspace, job, name, "write")).some(({ at, output }) => {
    const sources = readings.findLast((reading) => reading.at <= at)?.output as Sources | undefined;
    const { written = {} } = (output ?? {}) as { written?: Files };
    return sources !== undefined && hashFiles(written) === wanted && hashOfSources(byLabel(sources)) === read;
  });
}

/** The hashes of all that has been approved at the stage's gate. A gate that is no longer asked has no history, so results carry them on. */
export async function approvalsOf(
  workspace: OpenWorkspace,
  job: Job,
  { name }: Stage,
  versions: StepVersion[],
): Promise<string[]> {
  const gates = (await historyOf(workspace, job, name, "gate")).filter(({ output }) => {
    const answer = output as { action: string; value?: unknown } | undefined;
    return answer?.action === "approve" && answer.value === undefined;
  });
  const carried = versions.flatMap((version) => resultOf(version)?.approvals ?? []);
  return [...new Set([...carried, ...gates.map(({ args }) => hashFiles(args.files as Files))])];
}
