// Measures the built detector on a labelled file: node scripts/measure-pii.mjs FILE [--misses]
// Each line is { text, spans: [{ type, start, end }] }, with Presidio's names for the types where it has one.
import { readFileSync } from "node:fs";
import { redact } from "../dist/pii/redact.js";

/** The labels that each of the detector's types stands for. */
const LABELS = {
  EMAIL: ["EMAIL_ADDRESS"],
  CREDIT_CARD: ["CREDIT_CARD"],
  IBAN: ["IBAN_CODE"],
  SSN: ["US_SSN"],
  IP_ADDRESS: ["IP_ADDRESS"],
  PHONE: ["PHONE_NUMBER"],
  PERSON: ["PERSON"],
  ADDRESS: ["STREET_ADDRESS", "ZIP_CODE"],
  NATIONAL_ID: ["US_DRIVER_LICENSE"],
  DATE_OF_BIRTH: ["DATE_OF_BIRTH"],
  BANK_ACCOUNT: ["BANK_ACCOUNT", "US_BANK_NUMBER"],
  CARD_EXPIRY: ["CARD_EXPIRY"],
  CARD_CODE: ["CARD_CODE"],
  PASSWORD: ["PASSWORD"],
  API_KEY: ["API_KEY"],
};
/** A finding is right if it overlaps one of these. Places, companies and job titles are not among them. */
const PERSONAL = Object.values(LABELS).flat();

const [file, flag] = process.argv.slice(2);
if (!file) {
  console.error("Usage: node scripts/measure-pii.mjs FILE [--misses]");
  process.exit(2);
}
const rows = readFileSync(file, "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line))
  .map((row) => ({ ...row, found: redact(row.text).entities }));

function isCovered({ text, found }, span) {
  for (let at = span.start; at < span.end; at++)
    if (/\S/.test(text[at]) && !found.some(({ start, end }) => start <= at && at < end)) return false;
  return true;
}

function isRight({ spans }, { type, start, end }) {
  const labels = type === "DATE_OF_BIRTH" ? ["DATE_TIME", "DATE_OF_BIRTH"] : PERSONAL;
  return spans.some((span) => labels.includes(span.type) && span.start < end && start < span.end);
}

function share(results) {
  const good = results.filter(Boolean).length;
  return results.length ? `${((100 * good) / results.length).toFixed(1)}% (${good}/${results.length})` : "-";
}

const recall = (part, labels) =>
  share(
    part.flatMap((row) => row.spans.filter(({ type }) => labels.includes(type)).map((span) => isCovered(row, span))),
  );
const precision = (part, wanted) =>
  share(
    part.flatMap((row) => row.found.filter(({ type }) => !wanted || type === wanted).map((one) => isRight(row, one))),
  );

console.log("| Type | Covered | Precision |\n| --- | --- | --- |");
for (const [type, labels] of [...Object.entries(LABELS), ["", PERSONAL]]) {
  const cells = [recall(rows, labels), precision(rows, type)];
  if (cells.some((cell) => cell !== "-")) console.log(`| ${type || "All"} | ${cells.join(" | ")} |`);
}

if (flag === "--misses")
  for (const row of rows) {
    const show = (what, { type, start, end }) => {
      const [lead, tail] = [row.text.slice(Math.max(0, start - 24), start), row.text.slice(end, end + 16)];
      console.log(what, type, JSON.stringify(`${lead}«${row.text.slice(start, end)}»${tail}`));
    };
    for (const span of row.spans) if (PERSONAL.includes(span.type) && !isCovered(row, span)) show("missed", span);
    for (const one of row.found) if (!isRight(row, one)) show("wrong", one);
  }
