/** Finds open reviews: by run, workflow or kind, by whom they are put to, and by their words. */

import { checkOptions, misuse } from "../../values/options.js";
import { AN_ASSIGNEE, isAssignee, listOf } from "../../values/review-terms.js";
import { searchWords } from "../../values/search.js";
import type { Database } from "../journal/database.js";
import { namesOf } from "../journal/terms.js";
import { type Review, toReviews } from "../views/reviews.js";
import { positive, type ReviewOptions } from "./options.js";

export async function listReviews(db: Database, options: ReviewOptions): Promise<Review[]> {
  checkOptions("reviews", options, ["runId", "workflow", "kind", "assignee", "search", "limit", "after"]);
  const { limit = 1000, kind, assignee, search = "", ...filter } = options;
  if (assignee !== undefined && !isAssignee(assignee)) throw misuse("reviews", `assignee must be ${AN_ASSIGNEE}.`);
  const words = searchWords("reviews", search);
  const names = [...new Set(listOf(assignee).flatMap((by) => namesOf({ by }, db.team)))];
  const rows = await db.store.openReviews({
    ...filter,
    kinds: kind === undefined ? undefined : [kind],
    addressed: assignee === undefined ? undefined : { names, now: Math.floor(db.now()) },
    words,
    limit: positive("limit", limit),
  });
  return toReviews(db, rows);
}
