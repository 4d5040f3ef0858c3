/** Values, times and states in the words that the commands print. */

import type { Effort, Usage } from "../../engine/index.js";
import { grouped } from "../../values/counts.js";
import { toJson } from "../../values/json.js";
import { render, style } from "./style.js";

export { grouped, some } from "../../values/counts.js";

const LOOKS: Record<string, [sign: string, colour: (text: string) => string]> = {
  completed: ["✓", style.green],
  failed: ["✗", style.red],
  waiting: ["◆", style.yellow],
  running: ["●", style.cyan],
};

export function signOf(status: string): string {
  const [sign, colour] = LOOKS[status] ?? ["○", style.dim];
  return colour(sign);
}

export function statusOf(status: string): string {
  return (LOOKS[status]?.[1] ?? style.dim)(status);
}

/** Text as it is, and anything else as JSON. */
export function textOf(value: unknown): string {
  return typeof value === "string" ? value.replace(/\n$/, "") : JSON.stringify(toJson(value), null, 2);
}

/** For reading, not for parsing: fields by name, with long text on its own lines and no escapes. */
export function outline(value: unknown): string {
  if (value instanceof Uint8Array) return style.dim(`(${count(value.length, "byte")})`);
  if (value instanceof Map || value instanceof Set) return outline([...value]);
  if (value instanceof Date) return value.toJSON();
  if (value === "") return '""';
  if (typeof value !== "object" || value === null) return String(value).replace(/\n$/, "");
  if (Array.isArray(value)) return value.map((item) => `- ${indent(outline(item)).slice(2)}`).join("\n") || "[]";
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  const lines = fields.map(([name, field]) => {
    const text = outline(field);
    const isNested = text.includes("\n") || (typeof field === "object" && /^- |: /.test(render(text, false)));
    return `${style.dim(`${name}:`)}${isNested ? `\n${indent(text)}` : ` ${text}`}`;
  });
  return lines.join("\n") || "{}";
}

/** The start of a value, on one line. */
export function glimpse(value: unknown): string {
  if (value === undefined) return "";
  return (typeof value === "string" ? value : JSON.stringify(toJson(value))).slice(0, 400).replace(/\s+/g, " ").trim();
}

export function indent(text: string, prefix = "  "): string {
  return text
    .split("\n")
    .map((line) => prefix + line)
    .join("\n");
}

export function count(amount: number, noun: string): string {
  return `${grouped(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.max(Math.round(ms), 0)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  const minutes = Math.round(ms / 60_000);
  if (minutes < 120) return `${minutes} min`;
  return minutes < 2880 ? `${Math.round(minutes / 60)} h` : count(Math.round(minutes / 1440), "day");
}

export function ago(at: number): string {
  const ms = Date.now() - at;
  return ms < 60_000 ? "just now" : `${duration(ms)} ago`;
}

/** Nothing for a step whose server has not gone silent. */
export function silence(since: number | undefined, now = Date.now()): string {
  return since === undefined ? "" : style.yellow(`nothing heard for ${duration(now - since)}`);
}

/** In the local time. */
export function moment(at: number): string {
  const date = new Date(Math.min(at, 253_402_214_400_000));
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}

/** Nothing where nothing was spent. */
export function spending({ tokens, cost }: Omit<Effort, "calls">): string {
  return joined(tokens > 0 && count(tokens, "token"), cost > 0 && dollars(cost));
}

export function usageText({ inputTokens = 0, outputTokens = 0, cost = 0 }: Partial<Usage> = {}): string {
  return spending({ tokens: inputTokens + outputTokens, cost });
}

export function effortText(effort: Effort): string {
  return joined(count(effort.calls, "model call"), spending(effort));
}

export function dollars(cost: number): string {
  return `$${cost.toFixed(cost < 1 ? 4 : 2)}`;
}

export function joined(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}

/** How a command ended, unless it succeeded. Either way its step has completed, so the step's sign does not tell. */
export function exitOf(exitCode: unknown, timedOut: unknown): string {
  return timedOut ? "timed out" : exitCode ? `exit code ${exitCode}` : "";
}

/** Why a step is, or would be, done again. */
export function reasonOf({ reason, cause }: { reason?: string | undefined; cause?: string | undefined }): string {
  if (reason === "rerun") return "it was rerun";
  if (reason === "inside") return "something inside it changed";
  if (reason === "code") return "the code gives it other arguments";
  if (reason === "upstream") return `it follows ${cause ?? "a changed step"}, and its inputs cannot be seen`;
  if (reason === "input") return cause === undefined ? "its input changed" : `its input changed after ${cause}`;
  return "";
}

/** One word of a command line that can be pasted. */
export function quoted(word: string): string {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  return process.platform === "win32" ? `"${word.replaceAll('"', '""')}"` : `'${word.replaceAll("'", "'\\''")}'`;
}
