/** Recordable values as JSON that a model can read. It does not come back exactly. */

export function readableJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, readable, indent) ?? "null";
}

function readable(_: string, value: unknown): unknown {
  if (typeof value === "bigint") return value.toString();
  if (value instanceof Map || value instanceof Set) return [...value];
  return value instanceof Uint8Array ? `(${value.length} bytes)` : value;
}
