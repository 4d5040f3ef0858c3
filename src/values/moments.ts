/** Lengths and points of time, as people write them. */
import { misuse } from "./options.js";
import { LAST_TIME } from "./time.js";

/** Milliseconds since 1970, a Date, a date or a time in ISO form, or a length of time from now, such as `1h`. */
export type Moment = number | Date | string;

const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const ISO = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/;

/** Such as `90s` or `30d`, in milliseconds. */
export function durationOf(text: string): number | undefined {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([a-z]+)$/.exec(text === "0" ? "0s" : text) ?? [];
  return Object.hasOwn(UNITS, unit) ? Number(amount) * (UNITS[unit] ?? 0) : undefined;
}

/** In whole milliseconds since 1970. A date, or a time without an offset, is in UTC. A length of time counts back, unless `isAhead`. */
export function readMoment(
  what: string,
  option: string,
  given: unknown,
  now: number,
  isAhead = false,
): number | undefined {
  if (given === undefined) return undefined;
  const time =
    typeof given === "string" ? timeOf(given, now, isAhead) : given instanceof Date ? given.getTime() : given;
  if (typeof time === "number" && !Number.isNaN(time)) return Math.ceil(Math.min(Math.max(time, 0), LAST_TIME));
  const forms = `how long ${isAhead ? "from now" : "ago"}, such as 30m, 1h or 7d, or a date, such as 2026-05-01 or 2026-05-01T09:00Z`;
  throw misuse(what, `${option} must be ${forms}, not "${String(given)}".`);
}

function timeOf(text: string, now: number, isAhead: boolean): number | undefined {
  const length = durationOf(text);
  if (length !== undefined) return isAhead ? now + length : now - length;
  if (/^(0|\d{12,16})(\.\d+)?$/.test(text)) return Number(text);
  const [, date, time = "00:00", offset = "Z"] = ISO.exec(text) ?? [];
  // Date.parse takes 31 February for a day in March.
  return date && new Date(date).toJSON()?.startsWith(date) ? Date.parse(`${date}T${time}${offset}`) : undefined;
}
