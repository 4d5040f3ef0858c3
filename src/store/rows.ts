/** The store's rows. Entries, results, questions and replies are opaque text at this level. */

export const RUN_STATUSES = ["queued", "running", "waiting", "completed", "failed", "cancelled"] as const;
export type RunStatus = (typeof RUN_STATUSES)[number];
export type ReviewStatus = "open" | "answered" | "superseded" | "withdrawn" | "expired";

/** Begins the names of Stepwell's own workflows, whose runs are listed only by name and make no notices. */
export const INTERNAL = "stepwell.";

export const UNFINISHED = "('queued', 'running', 'waiting')";

/**
 * The statuses that have an index for lists. A run that goes straight through has only the others, and so pays nothing
 * for it. The expression keeps every statement that does not repeat it, such as a worker's claim, off that index.
 */
export const RARE_STATUS = "status || '' NOT IN ('running', 'completed')";

/** A run's `ended_children` has an id on each line, and takes no more once it is longer than this. */
export const LONGEST_ENDED_LIST = 2000;

export function isFinished(status: RunStatus): boolean {
  return status === "completed" || status === "failed" || status === "cancelled";
}

export interface Page {
  limit: number;
  /** The id of the last row of the page before. */
  after?: string | undefined;
}

export interface RunRow {
  id: string;
  workflow: string;
  /** What a worker must have in order to take the run. */
  queue: string;
  parentId: string | null;
  rootId: string;
  depth: number;
  inputHash: string;
  context: string;
  status: RunStatus;
  /** The runs of one session go one at a time, in the order of their turns. */
  session: string | null;
  turn: number | null;
  worker: string | null;
  /** When a worker should take the run. On a run that is held, it means that there is news. */
  wakeAt: number | null;
  /** 1 if a waiting run can take a signal now, and otherwise 0. */
  awaitsSignal: number;
  /** The highest version that has worked the run, of the workflow `versionOf`: its own, or the nearest above it with one. */
  version: number | null;
  versionOf: string | null;
  /** Null only if the run has no tags either, which saves looking for them. With tags alone, it is empty. */
  title: string | null;
  batch: string | null;
  priority: number;
  /** The limits that it shares with other runs: see `engine/journal/lanes.ts`. Empty if it has none. */
  lane: string;
  result: string | null;
  tokens: number;
  cost: number;
  createdAt: number;
  updatedAt: number;
}

/** The one list of a run's columns, by the fields that they are read into. */
export const RUN_FIELDS = {
  id: "id",
  workflow: "workflow",
  queue: "queue",
  parentId: "parent_id",
  rootId: "root_id",
  depth: "depth",
  inputHash: "input_digest",
  context: "context",
  status: "status",
  session: "session",
  turn: "turn",
  worker: "worker",
  wakeAt: "wake_at",
  awaitsSignal: "awaits_signal",
  version: "version",
  versionOf: "version_of",
  title: "title",
  batch: "batch",
  priority: "priority",
  lane: "lane",
  result: "result",
  tokens: "tokens",
  cost: "cost",
  createdAt: "created_at",
  updatedAt: "updated_at",
} satisfies Record<keyof RunRow, string>;

export const RUN_COLUMNS = Object.entries(RUN_FIELDS)
  .map(([field, column]) => `${column} AS "${field}"`)
  .join(", ");

/** A run's title and tags. Each tag is a row of `stepwell_tags`, and one more row, with an empty name and value, holds `words`. */
export interface StoredLabels {
  title: string;
  tags: Readonly<Record<string, string>>;
  /** What a search looks in. */
  words: string;
}

export interface ReviewRow {
  id: string;
  runId: string;
  workflow: string;
  kind: string;
  status: ReviewStatus;
  question: string;
  reply: string | null;
  createdAt: number;
}

/** An open review is put to a person or a group. */
export interface AssigneeRow {
  reviewId: string;
  name: string;
  /** For an escalation that has not been written down, its time. Otherwise 0. */
  from: number;
}

export interface NewReview extends ReviewRow {
  /** What a search looks in. */
  words: string;
  /** Keep-or-redo reviews that show the same difference have the same one. */
  difference: string | null;
  assignees: AssigneeRow[];
}

export const REVIEW_COLUMNS = `id, run_id AS "runId", workflow, kind, status, question, reply, created_at AS "createdAt"`;

/** Selects into `family` the run named by the parameter, and every run below it. */
export const WITH_FAMILY = `WITH RECURSIVE family (id) AS (
  SELECT id FROM stepwell_runs WHERE id = ?
  UNION SELECT child_id FROM family CROSS JOIN stepwell_links ON parent_id = family.id)`;
