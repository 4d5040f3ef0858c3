/** `trust`. It loads nothing from the folder. */
import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import { StepwellError } from "../../errors.js";
import { findRoot } from "../../project/roots.js";
import { distrust, trust } from "../../project/trust.js";
import { isFolder } from "../../system/paths.js";
import type { Action } from "../command.js";

export const trustFolder: Action<{ revoke?: boolean }> = async (cli, [dir], { revoke = false }) => {
  const given = resolve(cli.cwd, dir ?? ".");
  if (!isFolder(given)) throw new StepwellError("not_found", `There is no folder ${dir ?? given}.`);
  const path = realpathSync(dir === undefined ? findRoot(given) : given);
  if (revoke) distrust(path);
  else trust(path);
  cli.result({ path, trusted: !revoke }, () => `${revoke ? "No longer trusting" : "Trusted"} ${path}`);
};
