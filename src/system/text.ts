/** Reads text as people really save it. Every file that a person may have written comes through here. */

/** Gives nothing for bytes that are not text. Drops a byte-order mark, and ends every line with `\n`. */
export function decodeText(bytes: Uint8Array): string | undefined {
  const text = decode(bytes);
  return text.includes("\0") ? undefined : text.replace(/\r\n?/g, "\n");
}

function decode(bytes: Uint8Array): string {
  const wide = utf16Order(bytes);
  if (wide) return new TextDecoder(wide).decode(bytes);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    // Older Windows programs save in the system's code page. Some Node versions read 0x80 to 0x9F as controls.
    const text = Buffer.from(bytes).toString("latin1");
    // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what tells a binary file from text
    if (/[\x01-\x08\x0e-\x19]/.test(text)) return "\0";
    return text.replace(/[\x80-\x9f]/g, (char) => WINDOWS_1252[char.charCodeAt(0) - 0x80] ?? char);
  }
}

const WINDOWS_1252 = "€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008dŽ\u008f\u0090‘’“”•–—˜™š›œ\u009džŸ";

function utf16Order(bytes: Uint8Array): "utf-16le" | "utf-16be" | undefined {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le";
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return "utf-16be";
  // Without a mark, Latin text shows its order by which byte of each pair is zero.
  const sample = bytes.subarray(0, 512);
  if (!sample.includes(0)) return undefined;
  const zeros = (parity: number): number => sample.filter((byte, index) => byte === 0 && index % 2 === parity).length;
  const [even, odd] = [zeros(0), zeros(1)];
  if (bytes.length % 2 === 1 || Math.min(even, odd) > 0 || even + odd <= sample.length / 4) return undefined;
  return odd > 0 ? "utf-16le" : "utf-16be";
}
