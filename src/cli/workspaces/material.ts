/** `material`. */
import { wireMaterial } from "../../api/workspaces.js";
import { StepwellError } from "../../errors.js";
import type { MaterialItem } from "../../workspaces/workspace.js";
import type { Action } from "../command.js";
import { style, table } from "../terminal/style.js";
import { count, joined } from "../terminal/words.js";
import { findJob, openJob, typed } from "./open.js";
import { adviceOn } from "./status.js";

type Flags = Partial<Record<"remove" | "stage" | "for" | "job", string>>;

export const material: Action<Flags> = async (cli, [dir], { remove, stage, for: need, job }) => {
  if (remove === undefined && (stage ?? need) !== undefined)
    throw new StepwellError("bad_usage", "--stage and --for choose what --remove takes away, so give that too.");
  const here = await findJob(cli, dir, { job });
  const workspace = await openJob(here, remove === undefined ? false : "own");
  const removed =
    remove === undefined ? undefined : await workspace.removeMaterial(remove, { stage, for: need, ...cli.who });
  const left = await workspace.material();
  const said = (removed ?? []).map(({ name, movedTo }) => `Removed ${name}.${movedTo ? ` It is in ${movedTo}` : ""}`);
  cli.result({ material: left.map(wireMaterial), removed: removed?.map(wireMaterial) }, () =>
    [...new Set(said), table(left.map(rowOf)) || "This job has no material."].join("\n\n"),
  );
  if (cli.json) return;
  if (removed) cli.say(`\n${adviceOn(here, await workspace.status())}`);
  else if (left.length > 0) cli.say(`\nTo take one away: ${typed(here, "material", "--remove NAME")}`);
};

function rowOf({ name, source, stage, for: need, size }: MaterialItem): string[] {
  const origin = source === "folder" ? "in the workspace" : `given to ${stage ?? "the job"}`;
  return [name, style.dim(count(size, "byte")), style.dim(joined(origin, need !== undefined && `for ${need}`))];
}
