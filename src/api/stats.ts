/** Figures about many runs, as JSON. */

import type { Stats } from "../engine/index.js";

export function wireStats(row: Stats) {
  const { workflow, day, status, batch, runs, failures, tokens, cost } = row;
  const durations = ({ count, totalMs, meanMs, longestMs }: Stats["time"]) => {
    return { count, total_ms: totalMs, mean_ms: meanMs, longest_ms: longestMs };
  };
  return {
    ...{ workflow, day, status, batch, runs, failures, tokens, cost },
    time: durations(row.time),
    review_wait: durations(row.reviewWait),
    open_reviews: row.openReviews,
    longest_open_ms: row.longestOpenMs,
  };
}
