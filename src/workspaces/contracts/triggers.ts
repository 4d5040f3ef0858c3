/** `schedule` and `watch` in the front matter of a workspace's root CONTEXT.md: what starts its jobs when nobody does. */
import { existsSync } from "node:fs";
import { posix, resolve, win32 } from "node:path";
import type { Cron } from "croner";
import { messageOf, StepwellError } from "../../errors.js";
import { libraries } from "../../packaging/libraries.cjs";
import { readCron } from "../../system/cron.js";
import { isInside } from "../../system/paths.js";
import type { Problem } from "../../system/problem.js";
import { isText } from "../../system/rules.js";
import { isRecord } from "../../values/plain.js";
import { realPath, refusalOf } from "./files/boundary.js";
import { findFile, isFile, readContent, spell } from "./files/disk.js";
import { JOBS_FOLDERS } from "./files/jobs-folder.js";
import { exampleOf, fold } from "./files/patterns.js";
import { isMaterial } from "./material.js";
import { lineAt } from "./placeholders.js";
import { closest } from "./suggest.js";
import type { Boundary, Stage } from "./types.js";
import { entriesIn } from "./unsent-keys.js";

/** Each matches a key with the lines of its value. */
const SCHEDULE = /^["']?schedule["']?[ \t]*:.*\n(?:(?:[ \t]*\n)*(?:[ \t]+\S|[-\]}]).*\n)*/gim;
const WATCH = /^["']?watch["']?[ \t]*:.*\n(?:(?:[ \t]*\n)*(?:[ \t]+\S|[-\]}]).*\n)*/gim;

const ANY_KEY = /^["']?\w+["']?[ \t]*:/gm;
const OUTSIDE_FRONT_MATTER = /^(?:schedule[ \t]*:\W*cron\b|watch[ \t]*:[ \t]*\S+\/[ \t]*$)/im;

const SCHEDULE_FORM = 'schedule: { cron: "0 7 * * 1", timezone: Europe/Paris }';

export interface Triggers {
  schedule?: { cron: Cron; pattern: string; timezone: string; line: number };
  /** `folder` is from the workspace, with no slash at its end. It need not exist. */
  watch?: { folder: string; realPath: string; line: number };
  /** One that has a problem is left out. */
  problems: Problem[];
}

type Contracts = Boundary & { stages: Stage[] };

/** The root CONTEXT.md, or nothing if it is not there or is not text. */
export function routingText(boundary: Boundary): string {
  try {
    const path = findFile(boundary, "CONTEXT.md");
    const content = path === undefined ? "" : readContent(boundary, path);
    return typeof content === "string" ? content : "";
  } catch (error) {
    if (error instanceof StepwellError) return "";
    throw error;
  }
}

export function hasTriggers(text: string): boolean {
  return [SCHEDULE, WATCH].some((key) => entriesIn(text, key).length > 0);
}

export async function triggersOf(workspace: Contracts): Promise<Triggers> {
  const text = routingText(workspace);
  const problems: Problem[] = [];
  const report: Report = (line, message) =>
    void problems.push({ severity: "error", file: spell(workspace, "CONTEXT.md"), line, message });
  const times = readEntry(text, "schedule", SCHEDULE, scheduleIn, report);
  const cron =
    times &&
    (await readCron(times.pattern, times.timezone).catch((error) =>
      report(times.line, `"schedule": ${messageOf(error)}`),
    ));
  const watch = readEntry(text, "watch", WATCH, (value) => folderIn(value, workspace), report);
  return { ...(times && cron && { schedule: { ...times, cron } }), ...(watch && { watch }), problems };
}

/** Its real path. It is kept from the jobs whether or not the workspace is trusted, so that trust makes no stage stale. */
export function watchedFolderOf(workspace: Contracts): string | undefined {
  return readEntry(routingText(workspace), "watch", WATCH, (value) => folderIn(value, workspace))?.realPath;
}

/** For `check`: also what is well formed, and still would not do what its author means. */
export async function triggerProblems(workspace: Contracts): Promise<Problem[]> {
  const text = routingText(workspace);
  const { schedule, watch, problems } = await triggersOf(workspace);
  const warn = (line: number, message: string): void =>
    void problems.push({ severity: "warning", file: spell(workspace, "CONTEXT.md"), line, message });
  for (const entry of entriesIn(text, ANY_KEY)) {
    const key = entry.replace(/\W/g, "").toLowerCase();
    const meant = ["cron", "timezone"].includes(key) ? "schedule" : closest(key, ["schedule", "watch"], 1);
    if (meant && meant !== key)
      warn(lineAt(text, text.indexOf(entry)), `"${key}" starts no job. Did you mean "${meant}"?`);
  }
  const stray = hasTriggers(text) ? null : OUTSIDE_FRONT_MATTER.exec(text);
  if (stray)
    warn(
      lineAt(text, stray.index),
      "This starts no job. Put it between two lines of ---, at the very top of the file.",
    );
  const first = schedule ?? watch;
  if (first && !workspace.trusted)
    warn(first.line, `This starts no job until the workspace is trusted. Run: stepwell trust ${workspace.dir}`);
  const [stage] = workspace.stages;
  const need = stage?.contract.inputs.find(
    (input) => input.required && (input.kind === "conversation" || isMaterial(workspace.stages, exampleOf(input.path))),
  );
  if (schedule && need) {
    const what = need.kind === "file" ? need.written : need.label;
    warn(schedule.line, `A scheduled job begins with no material, so each will ask for ${what}.`);
  }
  return problems;
}

type Report = (line: number, message: string) => undefined;

/** The entry is read alone, so that a mistake in another key does not undo it. `accept` gives a problem as text. */
function readEntry<Found extends object>(
  text: string,
  name: string,
  key: RegExp,
  accept: (value: unknown) => Found | string,
  report?: Report,
): (Found & { line: number }) | undefined {
  const [entry, second] = entriesIn(text, key);
  if (entry === undefined) return undefined;
  const line = lineAt(text, text.indexOf(entry));
  const parsed = second === undefined ? parseEntry(name, entry) : `"${name}" is given twice.`;
  const found = typeof parsed === "string" ? parsed : accept(parsed.value);
  return typeof found === "string" ? report?.(line, found) : { ...found, line };
}

function parseEntry(name: string, entry: string): { value: unknown } | string {
  try {
    return { value: Object.values(libraries.yaml().parse(entry, { prettyErrors: false, logLevel: "error" }))[0] };
  } catch (error) {
    const advice = name === "schedule" ? ` Put the pattern in quotes, as in ${SCHEDULE_FORM}.` : "";
    return `"${name}" is not valid YAML: ${messageOf(error)}.${advice}`;
  }
}

function scheduleIn(value: unknown): { pattern: string; timezone: string } | string {
  const fields = Object.entries(isRecord(value) ? value : {}).map(([key, field]) => [key.toLowerCase(), field]);
  const { cron, timezone = "UTC", ...others } = Object.fromEntries(fields) as Record<string, unknown>;
  const [other] = Object.keys(others);
  if (other !== undefined) return `"${other}" is not a key of "schedule". Write it as ${SCHEDULE_FORM}.`;
  return isText(cron) && isText(timezone)
    ? { pattern: cron, timezone }
    : `"schedule" must be written as ${SCHEDULE_FORM}.`;
}

function folderIn(value: unknown, { stages, ...boundary }: Contracts): { folder: string; realPath: string } | string {
  if (!isText(value) || /[*?\0]/.test(value)) return '"watch" must be one folder, as in watch: inbox/.';
  const folder = spell(boundary, posix.normalize(value.trim().replaceAll("\\", "/")).replace(/(?<=.)\/+$/, ""));
  const real = realPath(resolve(boundary.dir, folder));
  const refuse = (why: string): string => `The watched folder ${value} ${why}.`;
  if (real === undefined || win32.isAbsolute(value) || value.startsWith("~/") || !isInside(boundary.dir, real))
    return refuse("is not inside the workspace. Give its path from there, as in watch: inbox/");
  if (isFile(boundary, folder)) return refuse("is a file");
  const isForJobs = JOBS_FOLDERS.some((name) => fold(folder).split("/")[0] === name) && !existsSync(real);
  if (isForJobs) return refuse("is where named jobs are kept. Choose another");
  const refusal = refusalOf(boundary, folder);
  if (refusal) return refuse(refusal);
  const placeOf = (path: string): string => fold(realPath(resolve(boundary.dir, path)) ?? path);
  const holds = (path: string): boolean => isInside(fold(real), placeOf(path));
  const isWithin = (path: string): boolean => isInside(placeOf(path), fold(real));
  for (const { name, dir, outputDir, contract } of stages) {
    if (holds(dir)) return refuse(`holds the stage ${name}. Give it a folder of its own, as in watch: inbox/`);
    if (posix.dirname(dir) !== "." && fold(posix.dirname(folder)) === fold(posix.dirname(dir)))
      return refuse("would be taken for a stage. Put it beside the stages' folder, as in watch: inbox/");
    if (isWithin(outputDir) || contract.outputs.some(({ path }) => holds(path)))
      return refuse(`is written to by ${name}, so each job would start another`);
    const rule = contract.inputs.find((input) => input.kind === "file" && input.layer === 3 && holds(input.path));
    if (rule?.kind === "file" && /(^|\/)(references?|_config|shared)(\/|$)/i.test(rule.path))
      return refuse(`holds ${rule.written}, which ${name} reads for every job`);
  }
  return { folder, realPath: real };
}
