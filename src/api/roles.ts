/** What a caller of the API may do. */

/**
 * `answer` sees and answers only the reviews that are assigned to its holder. Each other role includes `read`, and
 * `admin` includes all. `run` does not include `review`, so work cannot approve itself.
 */
export const ROLES = ["read", "run", "review", "admin", "answer"] as const;
export type Role = (typeof ROLES)[number];
