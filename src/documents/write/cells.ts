/** Decides which cells are numbers or dates. One is, only if a spreadsheet can show it again as it was written. */

import type { Grid } from "./tables.js";

/** `format` is a spreadsheet's number format. A date is a count of days. */
export interface Figure {
  value: number;
  format: string;
}

/** A spreadsheet rounds away any further digit. */
const MOST_DIGITS = 15;
const PARTS = /^([-+−(]?)([$€£¥₹] ?)?(-?)(\d[\d.,]*)([ \u00A0]?[%$€£¥₹])?(\)?)$/;
const WITH_POINT = /^(0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d+))?$/;
const WITH_COMMA = /^(0|[1-9]\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,(\d+))?$/;
const DAY_ZERO = Date.UTC(1899, 11, 30);

/** For each cell below the header, its figure, or nothing if it is text. */
export function figuresOf({ rows: [header = [], ...rows], separator }: Grid): (Figure | undefined)[][] {
  const notation = notationOf(rows.flat(), separator);
  // Beside 02134, 90210 is a code too.
  const holdsCodes = header.map((_, column) => rows.some((row) => /^(0\d+|\d{16,})$/.test(row[column] ?? "")));
  return rows.map((row) =>
    row.map((text, column) =>
      holdsCodes[column] && /^\d+$/.test(text) ? undefined : (dateOf(text) ?? numberOf(text, notation)),
    ),
  );
}

/** "1.234" is a thousand in a table that also has "12,50 €". Where the table leaves a doubt, such a cell stays text. */
function notationOf(cells: string[], separator: string | undefined): (digits: string) => RegExp | undefined {
  const numbers = cells.map((text) => PARTS.exec(text)).filter((parts) => parts !== null);
  const only = (one: RegExp, other: RegExp) => numbers.filter(([, , , , n = ""]) => one.test(n) && !other.test(n));
  const [points, commas] = [only(WITH_POINT, WITH_COMMA), only(WITH_COMMA, WITH_POINT)];
  if (commas.length === 0 && (points.length > 0 || separator !== ";")) return () => WITH_POINT;
  // A bare "1,2" may be a list.
  const isAmount = ([, , before, , digits, after]: RegExpExecArray) => before || after || digits?.includes(".");
  if (points.length === 0 && commas.length > 0 && (separator === ";" || commas.some(isAmount))) return () => WITH_COMMA;
  return (digits) => (/[.,]/.test(digits) && WITH_COMMA.test(digits) ? undefined : WITH_POINT);
}

function numberOf(text: string, notation: (digits: string) => RegExp | undefined): Figure | undefined {
  const [, sign = "", before = "", minus = "", digits = "", after = "", close = ""] = PARTS.exec(text) ?? [];
  const [, whole, decimals = ""] = notation(digits)?.exec(digits) ?? [];
  if (whole === undefined || (sign && minus) || (before && after) || (sign === "(") !== (close === ")")) return;
  const integer = whole.replace(/\D/g, "");
  // "+4930123456" is a telephone number, and "(3)" a reference.
  const isBare = !before && !after && digits === integer;
  if (isBare && (sign === "(" || (sign === "+" && integer.length > 4))) return;
  if ((integer + decimals).replace(/^0+/, "").length > MOST_DIGITS || decimals.length > 30) return;
  const isPercent = after.endsWith("%");
  const size = Number(`${integer}.${decimals}0e${isPercent ? -2 : 0}`);
  const isNegative = minus !== "" || (sign !== "" && sign !== "+");
  if (isNegative && size === 0) return;
  const literal = (words: string) => words && `"${words}"`;
  const pattern = `${whole === integer ? "0" : "#,##0"}${decimals && `.${"0".repeat(decimals.length)}`}`;
  const format = `${literal(before)}${pattern}${isPercent ? `${literal(after.slice(0, -1))}%` : literal(after)}`;
  const signed = { "+": `+${format};-${format}`, "(": `${format};(${format})` }[sign];
  // "General" lets a person type 2.5 into the cell, but shows twelve digits as 1.2E+11.
  const isGeneral = isBare && integer.length < 12;
  return { value: isNegative ? -size : size, format: signed ?? (isGeneral ? "General" : format) };
}

/** Only year-month-day is read, since 03/04 means two days. Excel counts wrongly before March 1900. */
function dateOf(text: string): Figure | undefined {
  if (!/^\d{4}-\d\d-\d\d$/.test(text) || text < "1900-03-01") return;
  const time = Date.parse(text);
  if (Number.isNaN(time) || !new Date(time).toISOString().startsWith(text)) return;
  return { value: (time - DAY_ZERO) / 86_400_000, format: "yyyy\\-mm\\-dd" };
}
