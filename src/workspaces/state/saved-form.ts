/** A person's text file keeps the way it was saved when a stage changes it: its encoding, mark and line ends. */
import { unicodeText } from "../../system/text.js";

/** The bytes of `text`, saved as `old` was. Lines that begin both are kept byte for byte. */
export function inFormOf(old: Uint8Array, text: string): Uint8Array {
  if (unicodeText(old) === undefined) return Buffer.from(text);
  const encoding = old[0] === 0xff ? "utf-16le" : old[0] === 0xfe ? "utf-16be" : "utf-8";
  const saved = new TextDecoder(encoding, { ignoreBOM: true }).decode(old);
  const mark = saved.startsWith("\ufeff") ? "\ufeff" : "";
  const lines = saved.slice(mark.length).split(/(?<=\n)/);
  const usesCrlf = lines.filter((line) => line.endsWith("\r\n")).length * 2 >= Math.max(1, lines.length - 1);
  const formed = text.split(/(?<=\n)/).map((line, at) => {
    const same = lines[at];
    return same?.replace("\r\n", "\n") === line ? same : usesCrlf ? line.replace("\n", "\r\n") : line;
  });
  const bytes = Buffer.from(mark + formed.join(""), encoding === "utf-8" ? "utf8" : "utf16le");
  return encoding === "utf-16be" ? bytes.swap16() : bytes;
}
