/** `delete` and `prune`. */

import { StepwellError } from "../../errors.js";
import type { RunStatus } from "../../store/rows.js";
import { readDuration, readTags } from "../arguments.js";
import type { Action } from "../command.js";
import { findRun } from "../locate.js";
import { workflowFilter } from "../runs/workflow-filter.js";
import { count, quoted, some } from "../terminal/words.js";

export const deleteRun: Action = async (cli, [id]) => {
  const { engine, run } = await findRun(cli, id);
  // Otherwise `delete order-1`, given twice, would delete `order-10` too.
  if (run.id !== id)
    throw new StepwellError(
      "not_found",
      `There is no run "${id}", and delete needs a whole id. If you mean run ${run.id}: stepwell delete ${quoted(run.id)}`,
    );
  const ids = await engine.delete(run.id);
  const others =
    ids.length > 1
      ? `, and with it ${count(ids.length - 1, "more run")}: ${some(ids.filter((one) => one !== id))}`
      : "";
  cli.result({ run_ids: ids }, () => `Deleted run ${run.id}${others}.`);
};

interface PruneOptions {
  olderThan?: string;
  status?: string[];
  workflow?: string;
  batch?: string;
  tag?: string[];
  dryRun?: boolean;
}

export const prune: Action<PruneOptions> = async (cli, _args, options) => {
  const { olderThan = "30d", workflow, batch, dryRun = false } = options;
  const statuses = options.status?.flatMap((list) => list.split(",")) as RunStatus[] | undefined;
  const [olderThanMs, tags] = [readDuration(olderThan, "--older-than"), readTags(options.tag)];
  const project = await cli.project();
  const engine = await project.engine(false);
  const chosen = await workflowFilter(project, workflow);
  const ids = await engine.prune({ olderThanMs, statuses, workflow: chosen, batch, tags, dryRun });
  cli.result({ run_ids: ids, dry_run: dryRun }, () => {
    if (ids.length > 0) return `${dryRun ? "Would delete" : "Deleted"} ${count(ids.length, "run")}: ${some(ids)}`;
    const isNarrow = Boolean(workflow || batch || tags);
    const advice = isNarrow && olderThanMs > 0 ? " For those of any age, add: --older-than 0" : "";
    return `No ${isNarrow ? "such " : ""}finished run that can be deleted is older than ${olderThan}.${advice}`;
  });
};
