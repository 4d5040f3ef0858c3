/** Amounts and lists in messages. */

/** With a comma for each thousand. `toLocaleString` would load the locale data, which slows a start. */
export function grouped(amount: number): string {
  return String(amount).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** The first few, and how many more there are. */
export function some(names: readonly string[], most = 8): string {
  return names.slice(0, most).join(", ") + (names.length > most ? `, and ${grouped(names.length - most)} more` : "");
}
