/** Whether a document's text has sheets, rows, columns, slides or values that its own program does not show. */
export function showsHidden(text: string): boolean {
  return /\[hidden (sheet|row|column|cell|slide|value)/.test(text);
}

/** What the person who reviews a model's work should know about how a document was read. */
export function noticesOn(name: string, { text = "", omitted = [] }: { text?: string; omitted?: string[] }): string[] {
  return [
    ...(omitted.length > 0 ? [`${name} was read without ${omitted.join(", ")}.`] : []),
    ...(showsHidden(text) ? [`${name} was read with its hidden sheets, rows, columns or slides.`] : []),
  ];
}
