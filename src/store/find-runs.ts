/** A page of runs, newest first. `run-filters.ts` has the ways through the indexes, and this chooses among them. */

import { setImmediate as nextTurn } from "node:timers/promises";
import { StepwellError } from "../errors.js";
import type { Dialect, Sql } from "./driver.js";
import { INTERNAL, RUN_FIELDS, type RunRow } from "./rows.js";
import {
  allOf,
  type Clause,
  conditionsOf,
  EVERY_RUN,
  mayHaveWords,
  type RunFilter,
  searchWalks,
  type Walk,
  walksFor,
} from "./run-filters.js";

export interface Search {
  words: readonly string[];
  /** The database gives the runs that may have the words, and this keeps those that do. */
  confirm(rows: RunRow[]): Promise<RunRow[]>;
}

type Position = Pick<RunRow, "createdAt" | "id">;

interface Range {
  since: number | undefined;
  until: number | undefined;
  before: Position | undefined;
}

/** So many runs can be read one by one in a few milliseconds. */
const FEW = 2000;
const LEAST_CONFIRMED_AT_ONCE = 100;

const COLUMNS = Object.entries(RUN_FIELDS)
  .map(([field, column]) => `run.${column} AS "${field}"`)
  .join(", ");

export class RunFinder {
  constructor(
    private readonly all: Sql["all"],
    private readonly dialect: Dialect,
  ) {}

  async find(filter: RunFilter, search?: Search): Promise<RunRow[]> {
    const { since, until, after, limit } = filter;
    const range = { since, until, before: after === undefined ? undefined : await this.#positionOf(after) };
    const [walks, conditions] = [walksFor(filter), conditionsOf(filter)];
    if (filter.workflow === undefined) conditions.push([`substr(run.workflow, 1, ${INTERNAL.length}) <> ?`, INTERNAL]);
    if (!search) {
      const short = walks.length > 1 ? await this.#shortAmong(walks, range) : undefined;
      return this.#page(short ?? walks[0] ?? EVERY_RUN, conditions, range, limit);
    }
    const short = await this.#shortAmong([...walks, EVERY_RUN], range);
    if (short) conditions.push(...mayHaveWords(search.words, this.dialect));
    const found = new Map<string, RunRow>();
    let page: RunRow[] = [];
    for (const walk of short ? [short] : searchWalks(search.words, this.dialect)) {
      // Once the page is full, older runs cannot be on it.
      const rest = { ...range, since: page[limit - 1]?.createdAt ?? since };
      for (const row of await this.#confirmed(walk, conditions, rest, limit, search)) found.set(row.id, row);
      page = [...found.values()].sort(newestFirst).slice(0, limit);
    }
    return page;
  }

  async #positionOf(id: string): Promise<Position> {
    const [row] = await this.all<Position>('SELECT created_at AS "createdAt", id FROM stepwell_runs WHERE id = ?', [
      id,
    ]);
    if (row) return row;
    throw new StepwellError("not_found", `There is no run "${id}" to list after. If it was deleted, begin again.`);
  }

  async #shortAmong(walks: Walk[], range: Range): Promise<Walk | undefined> {
    for (const walk of walks) {
      const [where, ...params] = allOf([...walk.where, ...within(walk, range)]);
      const sql = `SELECT COUNT(*) AS count FROM (SELECT 1 FROM ${walk.table} WHERE ${where} LIMIT ${FEW}) AS few`;
      if (((await this.all<{ count: number }>(sql, params))[0]?.count ?? 0) < FEW) return walk;
    }
    return undefined;
  }

  async #confirmed(walk: Walk, conditions: Clause[], range: Range, limit: number, search: Search): Promise<RunRow[]> {
    const size = Math.max(limit, LEAST_CONFIRMED_AT_ONCE);
    let found: RunRow[] = [];
    for (let { before } = range; ; await nextTurn()) {
      const rows = await this.#page(walk, conditions, { ...range, before }, size);
      found = found.concat(await search.confirm(rows));
      if (rows.length < size || found.length >= limit) return found;
      before = rows.at(-1);
    }
  }

  #page(walk: Walk, conditions: Clause[], range: Range, limit: number): Promise<RunRow[]> {
    const { table, runId, time, first } = walk;
    const from = runId ? `${table} CROSS JOIN stepwell_runs run` : table;
    const join: Clause[] = runId ? [[`run.id = ${runId} || ''`]] : [];
    const [where, ...params] = allOf([...walk.where, ...within(walk, range), ...join, ...conditions]);
    const order = [first, time, runId ?? "run.id"].flatMap((column) => (column ? `${column} DESC` : [])).join(", ");
    return this.all(`SELECT ${COLUMNS} FROM ${from} WHERE ${where} ORDER BY ${order} LIMIT ?`, [...params, limit]);
  }
}

/** Always the same conditions, so that one prepared statement serves for every range. */
function within({ time, runId = "run.id" }: Walk, { since = 0, until, before }: Range): Clause[] {
  const end = { createdAt: until ?? Number.MAX_SAFE_INTEGER, id: "" };
  const { createdAt, id } = before && before.createdAt < end.createdAt ? before : end;
  return [
    [`${time} >= ? AND ${time} <= ?`, since, createdAt],
    [`(${time} < ? OR ${runId} < ?)`, createdAt, id],
  ];
}

/** As the databases order them, which is by the bytes of the ids. */
function newestFirst(one: Position, other: Position): number {
  return other.createdAt - one.createdAt || Buffer.compare(Buffer.from(other.id), Buffer.from(one.id));
}
