/** What a person made of an earlier result of a stage, for the gate of the result that has replaced it. */

import { isDeepStrictEqual } from "node:util";
import type { Correction, Task } from "../../engine/index.js";
import type { ReviewTerms } from "../../values/review-terms.js";
import type { Stage } from "../contracts/index.js";
import { hashFiles, resultOf } from "../state/job.js";
import { jobOf } from "../state/ledger.js";
import type { OpenWorkspace } from "../state/location.js";
import { approvalsOf } from "../sync/earlier.js";
import { historyOf } from "../sync/undo.js";

type Asked = Pick<ReviewTerms, "assignee" | "approvals"> | undefined;

/**
 * `stands` says that the stage has now given exactly the corrected files, and that their approval holds: it was given
 * by the people who are `asked` today, and nobody has sent the stage back or asked for this gate again since.
 */
export async function earlierCorrection(
  workspace: OpenWorkspace,
  task: Task,
  stage: Stage,
  asked: Asked,
): Promise<{ correction: Correction; stands: boolean } | undefined> {
  if (!task.isRedo) return undefined;
  const job = await jobOf(workspace, task.run.id);
  const versions = (await historyOf(workspace, job, stage.name)).filter(resultOf);
  const [current, edited] = [versions.find((one) => one.current), versions.findLast(({ edit }) => edit)];
  const [now, after] = [resultOf(current), resultOf(edited)];
  const before = resultOf(versions.find((one) => resultOf(one)?.take === after?.take));
  if (!current || !edited || !now || !after || !before || current.edit) return undefined;
  const hash = hashFiles(after.files);
  if (hashFiles(before.files) === hash) return undefined;
  const last = (await historyOf(workspace, job, stage.name, "gate")).findLast(({ output }) => output);
  const decided = last?.output as { action: string; asked?: Asked } | undefined;
  // What was put to other people is not shown, since these may have no right to see it.
  if (decided && !isDeepStrictEqual(decided.asked?.assignee, asked?.assignee)) return undefined;
  const stands =
    hashFiles(now.files) === hash &&
    decided?.action === "approve" &&
    last?.args.take !== now.take &&
    isDeepStrictEqual([decided.asked, edited.args.feedback], [asked, current.args.feedback]) &&
    (after.approved === hash || (await approvalsOf(workspace, job, stage, versions)).includes(hash));
  return { correction: { before: before.files, after: after.files, by: edited.edit?.by }, stands };
}
