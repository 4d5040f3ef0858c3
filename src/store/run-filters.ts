/**
 * Turns a filter of runs into SQL.
 *
 * A page is quick if it is read along the one index that suits the filter best, and neither planner can know which
 * that is: SQLite has no figures, and PostgreSQL's plans do not see the parameters. So each `Walk` here can use only
 * its own index, and the other conditions are hidden from the planner (`unplanned`).
 */
import type { Clause, Dialect } from "./driver.js";
import { type Page, RARE_STATUS, type RunStatus } from "./rows.js";

export interface RunFilter extends Page {
  workflow?: string | undefined;
  queue?: string | undefined;
  status?: RunStatus | undefined;
  /** Null for runs that have no parent. */
  parentId?: string | null | undefined;
  batch?: string | undefined;
  tags?: Readonly<Record<string, string>> | undefined;
  /** Of the run's start: from `since` on, and before `until`. */
  since?: number | undefined;
  until?: number | undefined;
}

/** A way through some of the runs. The run's row is `run`. */
export interface Walk {
  /** What a count of its runs reads. */
  table: string;
  /** The column of `table` that has the run's id, if `table` is not the run's row itself. */
  runId?: string;
  time: string;
  /** What its index serves. */
  where: Clause[];
  /** Further tests of `table`'s rows. */
  tests?: Clause[];
  /** A column that the order must begin with. */
  first?: string;
}

const RUNS = { table: "stepwell_runs run", time: "run.created_at" };
const TAGS = { table: "stepwell_tags tag", runId: "tag.run_id", time: "tag.created_at" };

export const EVERY_RUN: Walk = { ...RUNS, where: [] };

/** The walks that each hold all the runs of the filter, the likeliest to be short first. */
export function walksFor({ parentId, batch, status, tags = {}, workflow }: RunFilter): Walk[] {
  const walks: Walk[] = [];
  if (typeof parentId === "string")
    walks.push({
      ...RUNS,
      time: "run.created_at + 0",
      where: [["run.id IN (SELECT child_id FROM stepwell_links WHERE parent_id = ?)", parentId]],
    });
  if (status === "running") walks.push({ ...RUNS, time: "run.created_at + 0", where: [["run.worker IS NOT NULL"]] });
  if (batch !== undefined) walks.push(along("run.batch", batch));
  if (status !== undefined && status !== "running" && status !== "completed") walks.push(withRareStatus(status));
  for (const [name, value] of Object.entries(tags))
    walks.push({ ...TAGS, where: [["tag.name = ? AND tag.value = ?", name, value]] });
  if (workflow !== undefined) walks.push(along("run.workflow", workflow));
  return walks;
}

/** With `=`, PostgreSQL would take the index of all runs to have the same order, and may read through that. */
function along(column: string, value: string, ...more: Clause[]): Walk {
  return { ...RUNS, first: column, where: [[`${column} IN (?, ?)`, value, value], ...more] };
}

function withRareStatus(status: RunStatus): Walk {
  return along("run.status", status, [`run.${RARE_STATUS}`]);
}

/** The filter, apart from its times and its page. */
export function conditionsOf({
  workflow,
  queue,
  status,
  parentId,
  batch,
  tags = {},
}: Omit<RunFilter, "limit">): Clause[] {
  const equal = Object.entries({ workflow, queue, status, batch, parent_id: parentId });
  const clauses = equal.flatMap(([column, value]): Clause[] =>
    typeof value === "string" ? [[`run.${column} = ?`, value]] : [],
  );
  if (parentId === null) clauses.push(["run.depth = 0"]);
  for (const [name, value] of Object.entries(tags))
    clauses.push([`(SELECT 1 ${OWN_TAG} AND own.name = ? AND own.value = ?) = 1`, name, value]);
  return clauses;
}

const OWN_TAG = "FROM stepwell_tags own WHERE own.created_at = run.created_at AND own.run_id = run.id";

/**
 * Between them, these walks hold every run that may have all the words: in its labels, in its id, or with its error.
 * Each word is in the form of `values/search.ts`.
 */
export function searchWalks(words: readonly string[], dialect: Dialect): Walk[] {
  const inError = [anyOf(words.map((word) => errorMayHave(word, dialect))), ...mayHaveWords(words, dialect)];
  return [
    {
      ...TAGS,
      where: [["tag.name = '' AND tag.value = ''"]],
      tests: words.map((word) => dialect.contains("tag.words", word)),
    },
    // The ids are read from the index alone, and only a match is looked up.
    {
      table: "stepwell_runs named",
      runId: "named.id",
      time: "named.created_at",
      where: [],
      tests: words.map((word) => idMayHave("named.id", word, dialect)),
    },
    { ...withRareStatus("failed"), tests: inError },
    { ...withRareStatus("cancelled"), tests: inError },
  ];
}

/** The same test for any one run. */
export function mayHaveWords(words: readonly string[], dialect: Dialect): Clause[] {
  const labels = `(SELECT own.words ${OWN_TAG} AND own.name = '' AND own.value = '')`;
  return words.map((word) =>
    anyOf([
      idMayHave("run.id", word, dialect),
      allOf([["run.status IN ('failed', 'cancelled')"], errorMayHave(word, dialect)]),
      allOf([["run.title IS NOT NULL"], dialect.contains(labels, word)]),
    ]),
  );
}

/** A word in plain letters can be in an id with others as their folded form, as `ss` is in `ß`. */
function idMayHave(column: string, word: string, dialect: Dialect): Clause {
  if (/\P{ASCII}/u.test(word)) return beyondAscii(column);
  const inAscii = dialect.containsAnyCase(column, word);
  return word.includes("ss") ? anyOf([inAscii, beyondAscii(column)]) : inAscii;
}

/** A result is JSON. */
function errorMayHave(word: string, dialect: Dialect): Clause {
  return anyOf([beyondAscii("run.result"), dialect.containsAnyCase("run.result", JSON.stringify(word).slice(1, -1))]);
}

/** The databases agree on letter case only within ASCII, so other text is left to the caller. */
function beyondAscii(column: string): Clause {
  return [`octet_length(${column}) > length(${column})`];
}

/** No index serves the test that this gives, and PostgreSQL expects most rows to pass it, so it reads in order and does not sort. */
export function unplanned(clauses: Clause[]): Clause[] {
  const [sql, ...params] = allOf(clauses);
  return clauses.length === 0 ? [] : [[`CASE WHEN ${sql} THEN 1 ELSE 0 END <> 0`, ...params]];
}

export const allOf = (clauses: Clause[]): Clause => joined(clauses, " AND ");
const anyOf = (clauses: Clause[]): Clause => joined(clauses, " OR ");

function joined(clauses: Clause[], word: string): Clause {
  return [`(${clauses.map(([sql]) => sql).join(word)})`, ...clauses.flatMap(([, ...params]) => params)];
}
