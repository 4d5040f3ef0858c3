/**
 * A run's lane says which limits it shares with other runs: its workflow's `concurrency` for its key, and until the run
 * has begun, its `rateLimit` for its key. The numbers are not stored, so a deploy changes them for queued runs too.
 */

import { messageOf } from "../../errors.js";
import { digest } from "../../values/ids.js";
import { misuse } from "../../values/options.js";
import type { Definition, KeyedLimit } from "../contracts.js";
import type { LoadedRun } from "./loaded-run.js";

/** Each part names what is counted together, and is empty where there is no such limit. */
export interface LaneParts {
  slots: string;
  starts: string;
  workflow: string;
}

/** Begin a part, so that a lane shows whether its limits have keys. */
const [KEYED, UNKEYED] = ["k", "u"];

export function hasLimits({ concurrency, rateLimit }: Definition): boolean {
  return concurrency !== undefined || rateLimit !== undefined;
}

export function partsOf(lane: string): LaneParts {
  const [, starts = "", slots = "", ...name] = lane.split(" ");
  return { slots, starts, workflow: name.join(" ") };
}

/** The text with which the lanes begin that share this part, if it has no key, with `lane`, so that a look can pass over them all. */
export function prefixOf(lane: string, part: "slots" | "starts"): string {
  return `${lane.split(" ", part === "slots" ? 1 : 2).join(" ")} `;
}

export function isKeyed(part: string): boolean {
  return part.startsWith(KEYED);
}

/** The lane that a run is in once it has begun. */
export function begunLane(lane: string): string {
  return laneFrom({ ...partsOf(lane), starts: "" });
}

/** Throws if a key cannot be made of the input. Keys are stored as hashes, since they are often people. */
export function laneOf(definition: Definition, loaded: LoadedRun, keyOf = strictKey): string {
  const { name, concurrency, rateLimit } = definition;
  const { history, values } = loaded;
  const part = (option: string, limit: KeyedLimit | undefined): string => {
    if (!limit) return "";
    const key = limit.key && keyOf(`workflow("${name}"): ${option}.key`, limit.key, values.unpack(history.start.input));
    return `${limit.key ? KEYED : UNKEYED}${digest(JSON.stringify([name, key]))}`;
  };
  const starts = part("rateLimit", history.hasBegun ? undefined : rateLimit);
  return laneFrom({ slots: part("concurrency", concurrency), starts, workflow: name });
}

/**
 * The run's new lane, if a deploy has added or removed a limit or its key since the run was put in `lane`. Runs whose
 * old input gives no key share one. A key is not compared, since one that holds the time would never settle.
 */
export function laneAfterDeploy(definition: Definition, loaded: LoadedRun, lane: string): string | undefined {
  const { slots, starts } = partsOf(lane);
  const markOf = (limit: KeyedLimit | undefined): string | undefined => limit && (limit.key ? KEYED : UNKEYED);
  const { concurrency, rateLimit } = definition;
  if (slots[0] === markOf(concurrency) && starts[0] === markOf(loaded.history.hasBegun ? undefined : rateLimit))
    return undefined;
  return laneOf(definition, loaded, lenientKey);
}

/** The run's new lane, if it is about to get an input with other keys than those under which it was let in. */
export function laneForNewInput(definition: Definition, loaded: LoadedRun, lane: string): string | undefined {
  const { hasBegun, requests } = loaded.history;
  if (!hasLimits(definition) || !requests.some(({ type }) => type === "input_changed")) return undefined;
  const next = laneOf(definition, loaded.asRequested(), lenientKey);
  return next === (hasBegun ? begunLane(lane) : lane) ? undefined : next;
}

function laneFrom({ slots, starts, workflow }: LaneParts): string {
  return slots === "" && starts === "" ? "" : `${digest(workflow).slice(0, 8)} ${starts} ${slots} ${workflow}`;
}

/** Runs for which the function gives nothing share a key. */
function strictKey(what: string, key: NonNullable<KeyedLimit["key"]>, input: unknown): string | undefined {
  let given: unknown;
  try {
    given = key(input as never);
  } catch (error) {
    throw misuse(what, `it threw: ${messageOf(error)}`);
  }
  if (given === undefined || given === null) return undefined;
  if (typeof given === "string" || typeof given === "number" || typeof given === "bigint") return String(given);
  throw misuse(what, `it must give text or a number, not ${given instanceof Promise ? "a promise" : typeof given}.`);
}

function lenientKey(...given: Parameters<typeof strictKey>): string | undefined {
  try {
    return strictKey(...given);
  } catch {
    return undefined;
  }
}
