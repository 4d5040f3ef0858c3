/**
 * Numbers and dates as people type them. `1.234` and `01/02/2024` each have two readings. Such a cell is read as its
 * neighbours show that it must be, and is otherwise refused.
 */

import { dateFrom } from "../../values/dates.js";

/** Why a cell cannot be used. The message follows the cell's text. */
export class Doubt extends Error {}

type Mark = "." | ",";

const CURRENCY = /\p{Sc}|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr)\b\.?/u;
const NUMBER: Record<Mark, RegExp> = {
  ".": /^(?:\d*|[1-9]\d{0,2}([,' ])(?:\d{3}\1)*\d{3}|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?$/,
  ",": /^(?:\d*|[1-9]\d{0,2}([.' ])(?:\d{3}\1)*\d{3})(?:,\d+)?$/,
};
/** How a spreadsheet saves a long number after it has dropped most of its digits. */
export const ROUNDED = /^\d[.,]\d{1,5}E\+(1[1-9]|2\d)$/;

export const currencyOf = (text: string): string | undefined => CURRENCY.exec(text)?.[0];

/** East Asian keyboards type digits and signs at full width. */
const narrow = (text: string): string => text.replace(/[\uff01-\uff5e]/g, (sign) => sign.normalize("NFKC"));

/** By decimal mark, what the text would be with that mark. */
export function numbersIn(text: string): Partial<Record<Mark, number>> {
  const bare = narrow(text).replace(CURRENCY, "").replace(/\s+/g, " ").replaceAll("’", "'").replaceAll("−", "-").trim();
  const [, before = "", digits = "", exponent = "", after = ""] =
    /^([-+(]?) ?([\d.,' ]*\d)(e[-+]?\d+)? ?([-)]?)$/i.exec(bare) ?? [];
  const sign = { "": 1, "+": 1, "-": -1, "()": -1 }[before + after];
  if (digits === "" || sign === undefined) return {};
  const reading = (mark: Mark): number | undefined => {
    if (!NUMBER[mark].test(digits)) return undefined;
    const [whole = "", decimals = "0"] = digits.split(mark);
    return sign * Number(`${whole.replace(/\D/g, "")}.${decimals}${exponent}`) || 0;
  };
  return { ".": reading("."), ",": reading(",") };
}

/** The decimal mark that some of these texts must have, where none must have the other. */
export function markOf(texts: string[]): Mark | "mixed" | undefined {
  const readings = texts.map(numbersIn);
  const needs = (mark: Mark, other: Mark): boolean =>
    readings.some((one) => one[mark] !== undefined && one[other] === undefined);
  const [point, comma] = [needs(".", ","), needs(",", ".")];
  return point && comma ? "mixed" : point ? "." : comma ? "," : undefined;
}

export function readNumber(text: string, mark: ReturnType<typeof markOf>, isWhole: boolean): number {
  if (text.endsWith("%")) throw new Doubt("could be meant with or without a division by 100. Write it without the %");
  const { ".": point, ",": comma } = numbersIn(text);
  const all = [...new Set([point, comma])].filter((one) => one !== undefined);
  if (all.length === 0) throw new Doubt("is not a number");
  const fitting = isWhole && all.some(Number.isInteger) ? all.filter(Number.isInteger) : all;
  const number =
    mark === "." ? (point ?? comma) : mark === "," ? (comma ?? point) : fitting[1] ? undefined : fitting[0];
  if (number === undefined)
    throw new Doubt(`could be ${all.join(" or ")}. Write it with no separator of thousands, or with two decimals`);
  if (Math.abs(number) > Number.MAX_SAFE_INTEGER && !/e/i.test(text)) throw new Doubt("is too long to be exact");
  return number;
}

const MONTHS = "january february march april may june july august september october november december".split(" ");
const TIME = /[ T](\d?\d):(\d\d)(:\d\d(?:\.\d+)?)? ?([ap]m)? ?(Z|UTC|[+-]\d\d:\d\d)?$/i;
const YEAR_LAST = /^(\d?\d)([-/.]) ?(\d?\d)\2 ?(\d{4}|\d\d)\b/;

/** By the sign between a date's parts, which of them comes first. */
type Order = Record<string, "day" | "month" | undefined>;

/** Where some of these dates show it and none shows the opposite. No country that writes dots puts the month first. */
export function orderOf(texts: string[]): Order {
  const dates = texts.map((text) => YEAR_LAST.exec(text)).filter((one) => one !== null);
  const first = (sign: string): Order[string] => {
    const [day, month] = [1, 3].map((at) => dates.some((one) => one[2] === sign && Number(one[at]) > 12));
    return month ? (day ? undefined : "month") : day || sign === "." ? "day" : undefined;
  };
  return { "-": first("-"), "/": first("/"), ".": first(".") };
}

/** As ISO text, with the time and the zone where it has them. */
export function readDate(text: string, order: Order): string {
  const [clock = "", hour, minute, seconds = ":00", half, zone = ""] = TIME.exec(text) ?? [];
  const [year, month, day] = dayIn(text.slice(0, text.length - clock.length).replace(/,$/, ""), order);
  const two = (number: number): string => String(number).padStart(2, "0");
  const date = `${year}-${two(month)}-${two(day)}`;
  if (!dateFrom(date)) throw new Doubt("is not a date. Write it as 2026-01-31");
  if (clock === "") return date;
  const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
  return `${date}T${two(hours)}:${minute}${seconds}${zone.replace(/utc|z/i, "Z")}`;
}

function dayIn(text: string, order: Order): [year: number, month: number, day: number] {
  const iso = /^(\d{4})([-/.]?)(\d\d?)\2(\d\d?)$/.exec(text);
  if (iso && (iso[2] || text.length === 8)) return [Number(iso[1]), Number(iso[3]), Number(iso[4])];
  const word = /[a-z]{3,}/i.exec(text)?.[0].toLowerCase();
  const [whole, first, sign = "", second, last] = YEAR_LAST.exec(text) ?? [];
  const numbers = (word ? text.match(/\d+/g) : whole === text ? [first, last] : undefined) ?? [];
  if (numbers.length !== 2) return [0, 0, 0];
  const year = numbers.find((digits) => digits?.length === 4);
  if (year === undefined) throw new Doubt("does not say its century. Write it as 2026-01-31");
  const day = Number(numbers.find((digits) => digits !== year));
  if (word) return [Number(year), MONTHS.findIndex((name) => name.startsWith(word)) + 1, day];
  const other = Number(second);
  const leads = day > 12 || day === other ? "day" : other > 12 ? "month" : order[sign];
  if (!leads) throw new Doubt("could have its day or its month first. Write it as 2026-01-31");
  return leads === "day" ? [Number(year), other, day] : [Number(year), day, other];
}
