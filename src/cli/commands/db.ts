/** `db backup`, `db restore`, `db confirm` and `db copy`. */
import { resolve } from "node:path";
import { wireBackup, wireConfirmed, wireFilled } from "../../api/database.js";
import { StepwellError } from "../../errors.js";
import type { Filled } from "../../project/backup/operations.js";
import { backupOf, confirmIn, copyFrom, restoreIn } from "../../project/database.js";
import type { Project } from "../../project/project.js";
import { didYouMean } from "../../system/suggest.js";
import { ownValue } from "../../values/plain.js";
import type { Cli } from "../cli.js";
import type { Action } from "../command.js";
import { count, moment, some } from "../terminal/words.js";

type Subcommand = (cli: Cli, project: Project, target: string, force: boolean) => Promise<void>;

const SUBCOMMANDS: Record<string, { takes?: string; run: Subcommand }> = {
  backup: { takes: "FILE", run: backup },
  restore: { takes: "FILE", run: restore },
  confirm: { run: confirm },
  copy: { takes: "URL", run: copy },
};

export const db: Action<{ force?: boolean }> = async (cli, [action = "", target = ""], { force = false }) => {
  const chosen = ownValue(SUBCOMMANDS, action);
  if (!chosen) {
    const names = Object.keys(SUBCOMMANDS);
    throw new StepwellError("bad_usage", `db takes one of ${names.join(", ")}.${didYouMean(action, names)}`);
  }
  const { takes, run } = chosen;
  if (takes && !target) throw new StepwellError("bad_usage", `It needs a ${takes}: stepwell db ${action} ${takes}`);
  if (!takes && (target || force)) throw new StepwellError("bad_usage", `db ${action} takes nothing more.`);
  if (takes === "FILE" && /^\w{2,}:\/\//.test(target))
    throw new StepwellError("bad_usage", `db ${action} takes a file, not a URL. To name the database, use --db.`);
  await run(cli, await cli.project(), target, force);
};

async function backup(cli: Cli, project: Project, file: string, force: boolean): Promise<void> {
  const made = await backupOf(project, resolve(cli.cwd, file), force);
  cli.result(wireBackup(made), () => `Backed up ${count(made.runs, "run")} to ${file}. ${checked(made)}`);
}

async function restore(cli: Cli, project: Project, file: string, force: boolean): Promise<void> {
  const restored = await restoreIn(project, resolve(cli.cwd, file), force);
  const { runs, guarded, backupAt } = restored;
  const when = backupAt === undefined ? "" : `, as of ${moment(backupAt)}`;
  cli.result(wireFilled(restored), () =>
    [
      `Restored ${count(runs, "run")}${when}. ${checked(restored)}`,
      ...keptOf(project, restored),
      ...(guarded > 0
        ? [`${count(guarded, "run")} may have gone further since, and will ask before a once step.`]
        : []),
      'Tokens and nodes are off. Look at "stepwell token --list", revoke again what had been revoked, and run: stepwell db confirm',
    ].join("\n"),
  );
}

async function confirm(cli: Cli, project: Project): Promise<void> {
  const confirmed = await confirmIn(project);
  const { restored, copied, tokens, nodes } = confirmed;
  const on = [...tokens, ...nodes];
  cli.result(wireConfirmed(confirmed), () => {
    if (!restored && !copied) return "There is nothing to confirm.";
    const back = copied ? " This database is in use again." : "";
    const again = on.length > 0 ? ` On again: ${some(on)}.` : "";
    return `Confirmed.${back}${again} The runs that were unfinished still ask before a once step.`;
  });
}

async function copy(cli: Cli, project: Project, url: string, force: boolean): Promise<void> {
  const copied = await copyFrom(project, url, force);
  cli.result(wireFilled(copied), () =>
    [
      `Copied ${count(copied.runs, "run")} to ${copied.db}. ${checked(copied)}`,
      ...keptOf(project, copied),
      "Now set db or STEPWELL_DB to that URL, everywhere. No worker starts on the SQLite file any more.",
    ].join("\n"),
  );
}

function checked({ tables }: Pick<Filled, "tables">): string {
  const rows = Object.values(tables).reduce((sum, table) => sum + table.rows, 0);
  return `The counts and hashes of ${count(rows, "row")} agree.`;
}

function keptOf(project: Project, { replaced }: Filled): string[] {
  return replaced
    ? [`What was there is kept in ${project.label(replaced)}. Delete that when you no longer need it.`]
    : [];
}
