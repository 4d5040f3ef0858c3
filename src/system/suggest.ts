/** Finds the name that a mistyped one was meant to be. */

/** A sentence to add to an error, with its leading space, or nothing where no name is near. */
export function didYouMean(wrong: string, names: readonly string[]): string {
  const plain = (name: string): string => name.toLowerCase().replace(/[_-]/g, "");
  const [best] = names
    .map((name) => ({ name, distance: distance(plain(wrong).slice(0, 100), plain(name)) }))
    .sort((one, other) => one.distance - other.distance);
  return best && best.distance <= Math.max(2, wrong.length / 3) ? ` Did you mean "${best.name}"?` : "";
}

/** Like `didYouMean`, but where no name is near it lists them all. */
export function nearestOrAll(wrong: string, names: readonly string[]): string {
  return didYouMean(wrong, names) || ` There are: ${names.join(", ")}.`;
}

/** The fewest insertions, deletions and replacements that turn one text into the other. */
export function distance(one: string, other: string): number {
  let row = Array.from({ length: other.length + 1 }, (_, index) => index);
  for (const [at, char] of [...one].entries()) {
    const next = [at + 1];
    for (let index = 0; index < other.length; index++) {
      const replace = (row[index] ?? 0) + (char === other[index] ? 0 : 1);
      next.push(Math.min(replace, (row[index + 1] ?? 0) + 1, (next[index] ?? 0) + 1));
    }
    row = next;
  }
  return row[other.length] ?? 0;
}
