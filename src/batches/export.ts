/** `export --batch`: one table, with a row for each item and a column for each field or output. It changes no job. */

import type { Exported } from "../documents/write/export.js";
import { BATCH_FORMATS, type BatchFormat, MEDIA_TYPES } from "../documents/write/formats.js";
import { LONGEST_CELL, printable, type Value } from "../documents/write/text.js";
import type { Engine } from "../engine/index.js";
import { StepwellError } from "../errors.js";
import { inLanes } from "../system/lanes.js";
import { some } from "../values/counts.js";
import type { Json } from "../values/json.js";
import { checkOptions } from "../values/options.js";
import { noteTable } from "../workspaces/state/exports.js";
import type { Workspace } from "../workspaces/workspace.js";
import { type BatchTarget, isWorkspace } from "./form.js";
import { Items } from "./items.js";
import { type Approval, type Field, type ItemResult, resultOfJob, resultOfRun, UNSEEN } from "./results.js";
import { jobsOf, noSuchBatch, runsOf } from "./runs.js";

export interface BatchExportOptions {
  batch: string;
  format: BatchFormat;
  /** For `zip`: the stage whose results it holds. By default, the last. */
  stage?: string | undefined;
}

type Row = ItemResult & { item: string; source?: string | undefined };

const READS_AT_ONCE = 8;
const CUT = "\n[cut here: a cell holds no more]";
const OWN_COLUMNS = ["item", "state", "stage", "approved_by", "edited", "error", "source", "run_id"];

export async function exportBatch(engine: Engine, target: BatchTarget, options: BatchExportOptions): Promise<Exported> {
  checkOptions("exportBatch", options, ["batch", "format", "stage"]);
  const exported = await fileOf(engine, target, options);
  if (isWorkspace(target)) await noteTable(target.opened, exported.bytes);
  return exported;
}

async function fileOf(
  engine: Engine,
  target: BatchTarget,
  { batch, format, stage }: BatchExportOptions,
): Promise<Exported> {
  if (!BATCH_FORMATS.includes(format))
    throw new StepwellError("bad_usage", `A batch's format must be one of ${BATCH_FORMATS.join(", ")}.`);
  if (format === "zip" && !isWorkspace(target))
    throw new StepwellError(
      "bad_usage",
      "A .zip holds the results of a workspace's jobs. Export these runs as a table.",
    );
  if (format !== "zip" && stage !== undefined)
    throw new StepwellError("bad_usage", "A table has every stage. Choose a stage only for a .zip.");
  const rows = await rowsOf(engine, target, batch);
  if (rows.length === 0) throw await noSuchBatch(engine, target, batch);
  if (format === "zip")
    return (await import("./export-files.js")).zipOfResults(target as Workspace, rows, { batch, stage });
  const stages = isWorkspace(target) ? (await target.layout()).stages.map(({ name }) => name) : undefined;
  const { columns, records } = tableOf(rows, stages);
  const warnings = doubtsAbout(rows);
  const name = `${batch}.${format}`;
  if (format === "jsonl") {
    const lines = records.map((cells) =>
      JSON.stringify(Object.fromEntries(columns.map((one, at) => [one, cells[at]]))),
    );
    return { name, mediaType: "application/jsonl", bytes: Buffer.from(`${lines.join("\n")}\n`), warnings };
  }
  const values = [columns, ...records.map((cells) => cells.map(cellOf))];
  const bytes =
    format === "csv"
      ? (await import("../documents/write/csv.js")).writeValues(values)
      : await (await import("../documents/write/xlsx.js")).writeValues(fitted(values, warnings), batch);
  return { name, mediaType: MEDIA_TYPES[format], bytes, warnings };
}

/** The list's items in its order, and then the runs or jobs that were put in the batch in another way. */
async function rowsOf(engine: Engine, target: BatchTarget, batch: string): Promise<Row[]> {
  const stored = await new Items(engine, target.definition, batch).read();
  const found = isWorkspace(target)
    ? (await jobsOf(target, batch)).map(({ name, runId, job }) => ({
        name,
        runId,
        read: () => resultOfJob(engine, job),
      }))
    : (await runsOf(engine, target, batch)).map(({ id, title = id }) => {
        return { name: title, runId: id, read: () => resultOfRun(engine, id) };
      });
  const byRun = new Map(found.map((one) => [one.runId, one]));
  const listed = stored.map(({ item: { name, source, runId, problem } }) => {
    const unbegun = { state: problem ? "failed" : "pending", error: problem, fields: [], approvals: [], edited: [] };
    const read = byRun.get(runId)?.read ?? (async (): Promise<ItemResult> => unbegun);
    return { name, source, runId, read };
  });
  const known = new Set<string | undefined>(listed.map(({ runId }) => runId));
  const others = found.filter(({ runId }) => !known.has(runId)).map((one) => ({ ...one, source: undefined }));
  return inLanes([...listed, ...others], READS_AT_ONCE, undefined, async ({ name, source, read }) => {
    return { item: name, source, ...(await read()) };
  });
}

/** `stages` are a workspace's, in the order that their columns take. */
function tableOf(rows: Row[], stages: string[] | undefined): { columns: string[]; records: Json[][] } {
  const fullName = ({ owner, name }: Field): string => (name === "" ? owner : `${owner}.${name}`);
  const placeOf = ({ owner }: Field): number => stages?.indexOf(owner) ?? 0;
  const fields = [...new Map(rows.flatMap((row) => row.fields.map((field) => [fullName(field), field]))).values()];
  fields.sort((one, other) => placeOf(one) - placeOf(other));
  const uses = new Map<string, number>();
  for (const name of [...OWN_COLUMNS, ...fields.map((field) => (field.isTyped ? field.name : fullName(field)))])
    uses.set(name, (uses.get(name) ?? 0) + 1);
  const headings = fields.map((field) => (field.isTyped && uses.get(field.name) === 1 ? field.name : fullName(field)));
  const records = rows.map((row): Json[] => {
    const own = new Map(row.fields.map((field) => [fullName(field), field.value]));
    const { item, state, stage, approvals, edited, error, source, runId } = row;
    const facts = [approvedBy(approvals), [...new Set(edited)].join("; "), error, source, runId];
    return [
      ...[item, state, ...(stages ? [stage ?? null] : [])],
      ...fields.map((field) => own.get(fullName(field)) ?? null),
      ...facts.map((fact) => fact || null),
    ];
  });
  return { columns: [...OWN_COLUMNS.slice(0, stages ? 3 : 2), ...headings, ...OWN_COLUMNS.slice(3)], records };
}

/** A name alone says that this person approved all that there is. Otherwise each has its steps after it. */
function approvedBy(approvals: Approval[]): string {
  const names = [...new Set(approvals.map(({ by }) => by))];
  if (names.length <= 1) return names[0] ?? "";
  const stepsOf = (name: string): string[] => [
    ...new Set(approvals.flatMap(({ by, step }) => (by === name ? step : []))),
  ];
  return names.flatMap((name) => (name === undefined ? [] : `${name} (${stepsOf(name).join(", ")})`)).join("; ");
}

function cellOf(value: Json): Value {
  if (typeof value !== "object" || value === null) return value;
  const isFlat = Array.isArray(value) && value.every((one) => typeof one !== "object" && !/[;\n]/.test(String(one)));
  return isFlat ? value.join("; ") : JSON.stringify(value);
}

function fitted(rows: Value[][], warnings: string[]): Value[][] {
  const cut = new Set<string>();
  const fit = (value: Value, item: Value | undefined): Value => {
    if (typeof value !== "string" || value.length <= LONGEST_CELL) return value;
    cut.add(String(item));
    return printable(value).slice(0, LONGEST_CELL - CUT.length) + CUT;
  };
  const cells = rows.map((row) => row.map((value) => fit(value, row[0])));
  if (cut.size > 0)
    warnings.push(`Too long for a cell, and cut: texts of ${some([...cut])}. A .jsonl file has them whole.`);
  return cells;
}

function doubtsAbout(rows: Row[]): string[] {
  const told = (what: string, which: Row[]): string[] =>
    which.length > 0 ? [`${what}: ${some(which.map(({ item }) => item))}.`] : [];
  const states = [...new Set(rows.map(({ state }) => state))].filter((one) => one !== "done" && one !== "completed");
  const unseen = rows.filter(({ approvals }) => approvals.some(({ by }) => by === UNSEEN));
  return [
    ...states.flatMap((state) =>
      told(
        state === "review" ? "Not approved yet" : `Not done, but ${state}`,
        rows.filter((row) => row.state === state),
      ),
    ),
    ...(unseen.length > 0 ? [`${unseen.length} of ${rows.length} passed a gate unseen.`] : []),
  ];
}
