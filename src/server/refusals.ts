/** Turns whatever a route throws into a status and `{ error: { code, message } }`. */

import { wireRefusal } from "../api/runs.js";
import { StepwellError } from "../errors.js";
import { json } from "./route.js";

const CODES: Record<number, string[]> = {
  400: ["bad_json"],
  401: ["unauthorized", "bad_token"],
  403: ["forbidden", "bad_host", "bad_origin", "capability_denied", "policy_violation", "untrusted"],
  404: ["not_found", "unknown_workflow", "unknown_profile", "no_stage"],
  405: ["bad_method"],
  409: ["conflict"],
  413: ["too_large", "limit"],
  503: ["closed", "unconfirmed"],
};

/** Their messages say where the database is. */
const STORE_FAULT = /^store_|^bad_database$/;

const STATUSES = new Map(Object.entries(CODES).flatMap(([status, codes]) => codes.map((code) => [code, +status])));

/** A fault that is not Stepwell's own may say anything, so it goes to `onError` and not to the caller. */
export function refusal(thrown: unknown, onError: (error: unknown) => void): Response {
  if (!(thrown instanceof StepwellError)) {
    onError(thrown);
    return json({ error: { code: "internal", message: "The server failed. Its log says why." } }, 500);
  }
  if (STORE_FAULT.test(thrown.code)) {
    onError(thrown);
    return json(
      { error: { code: thrown.code, message: "The server cannot use its database. Its log says why." } },
      503,
    );
  }
  const status = STATUSES.get(thrown.code) ?? 422;
  const listed = thrown.details?.problems;
  const problems = Array.isArray(listed) && listed.every((one) => typeof one === "string") ? listed : undefined;
  const body = { error: { ...wireRefusal(thrown).error, problems } };
  return json(body, status, status === 401 ? { "www-authenticate": "Bearer" } : {});
}
