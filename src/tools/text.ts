/** Values as a model reads them. */

/** Text stays as it is. Anything else becomes JSON, with the values that JSON lacks made readable. */
export function toText(value: unknown, indent?: number): string {
  return typeof value === "string" ? value : (JSON.stringify(value, readable, indent) ?? "null");
}

/** The input is fenced off, so that a model can tell the material from the instruction. */
export function promptText(prompt: string, input: unknown): string {
  return input === undefined ? prompt : `${prompt}\n\n<input>\n${toText(input, 2)}\n</input>`;
}

function readable(_: string, value: unknown): unknown {
  if (typeof value === "bigint") return value.toString();
  if (value instanceof Map || value instanceof Set) return [...value];
  return value instanceof Uint8Array ? `(${value.length} bytes)` : value;
}
