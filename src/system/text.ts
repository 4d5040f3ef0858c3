/**
 * Turns the bytes of a file that a person saved into text, and never guesses an encoding.
 * The text has no byte-order mark, and its lines end with `\n`.
 */
import { isAscii, isUtf8 } from "node:buffer";
import { StepwellError } from "../errors.js";
import { libraries } from "../packaging/libraries.cjs";

export interface DecodeOptions {
  /** What an error calls the file. */
  name: string;
  /** For a file that is not UTF-8 and has no byte-order mark: a name such as `windows-1252` or `shift_jis`. */
  encoding?: string | undefined;
}

const SAVE_AS = 'Save it as UTF-8 ("Save as" in your editor, "CSV UTF-8" in Excel)';
const NAME_IT = "or name its encoding, as in --encoding windows-1252 or encoding: shift_jis";

/** For material. Throws `unreadable_file`, with `details.line` where a line does not decode. */
export function decodeText(bytes: Uint8Array, { name, encoding }: DecodeOptions): string {
  const label = encodingOf(bytes, encoding === undefined ? undefined : encodingNamed(encoding));
  return decode(bytes, label) ?? refuse(bytes, label, name, `${SAVE_AS}, ${NAME_IT}`);
}

/** As `decodeText`, for a file whose encoding cannot be named: a contract, a spec, a settings file. */
export function decodeUnicode(bytes: Uint8Array, name: string): string {
  return unicodeText(bytes) ?? refuse(bytes, encodingOf(bytes), name, SAVE_AS);
}

/** As `decodeUnicode`, but gives nothing where that throws. */
export function unicodeText(bytes: Uint8Array): string | undefined {
  return decode(bytes, encodingOf(bytes));
}

/** For what programs write: keys and tokens. */
export function decodeUtf8(bytes: Uint8Array, name: string): string {
  return decode(bytes, "utf-8") ?? refuse(bytes, "utf-8", name, "Save it as UTF-8");
}

/** The standard name of an encoding. Throws `bad_input` for one that is not known. */
export function encodingNamed(given: string): string {
  const name = libraries.encodings().normalizeEncoding(given);
  if (name !== null && name !== "replacement") return name;
  const some = "windows-1252, windows-1250, windows-1251, shift_jis, gbk, big5, euc-kr or utf-16le";
  throw new StepwellError("bad_input", `"${given}" is not a known encoding. Use a name such as ${some}.`, {
    retryable: false,
  });
}

/** A named encoding leaves UTF-8 files alone, since one input may be a folder that holds both kinds. */
function encodingOf(bytes: Uint8Array, named = "utf-8"): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le";
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return "utf-16be";
  if (bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf) return "utf-8";
  return isUtf8(bytes) && !isAscii(bytes) ? "utf-8" : named;
}

/** Node's own decoder misreads old code pages: Node 20 takes the euro sign of Windows-1252 for a control character. */
function attempt(bytes: Uint8Array, label: string, stream = false): string | undefined {
  const Decoder = label.startsWith("utf-") ? TextDecoder : libraries.encodings().TextDecoder;
  try {
    return new Decoder(label, { fatal: true }).decode(bytes, { stream }).replace(/\r\n?/g, "\n");
  } catch {
    return undefined;
  }
}

function decode(bytes: Uint8Array, label: string): string | undefined {
  const text = attempt(bytes, label);
  return text?.includes("\0") ? undefined : text;
}

function refuse(bytes: Uint8Array, label: string, name: string, advice: string): never {
  const isWide = label.startsWith("utf-16");
  if (isWide ? attempt(bytes, label) !== undefined : bytes.includes(0)) {
    const message = `${name} is not text${isWide ? "" : " in UTF-8"}. ${advice}.`;
    throw new StepwellError("unreadable_file", message, { retryable: false });
  }
  const line = firstBadLine(bytes, label);
  const message = `${name} is not valid ${label.startsWith("utf-") ? label.toUpperCase() : label} at line ${line}. ${advice}.`;
  throw new StepwellError("unreadable_file", message, { retryable: false, details: { line } });
}

/** A decoder does not say where it failed, so the longest start that decodes is found by bisection. */
function firstBadLine(bytes: Uint8Array, label: string): number {
  let [good, bad, text] = [0, bytes.length + 1, ""];
  while (bad - good > 1) {
    const middle = Math.floor((good + bad) / 2);
    const start = attempt(bytes.subarray(0, middle), label, true);
    if (start === undefined) bad = middle;
    else [good, text] = [middle, start];
  }
  return text.split("\n").length;
}
