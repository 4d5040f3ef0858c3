/** Many steps of which the same is to be said are shown as one. */
import { count, reasonOf, some } from "./words.js";

/** A few things are easier to read one by one. */
const FEWEST_TOGETHER = 4;

/** Items for which `likeness` gives the same JSON become one group, which stands where the first of them did. */
export function alike<Item>(items: readonly Item[], likeness: (item: Item) => unknown): Item[][] {
  const groups = new Map<string, Item[]>();
  const groupOfEach = items.map((item) => {
    const key = JSON.stringify(likeness(item));
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    return { item, group, isFirst: group.push(item) === 1 };
  });
  return groupOfEach.flatMap(({ item, group, isFirst }) =>
    group.length < FEWEST_TOGETHER ? [[item]] : isFirst ? [group] : [],
  );
}

export function stepsText(keys: readonly string[]): string {
  return keys.length === 1 ? keys.join() : `${count(keys.length, "step")}: ${some(keys, 3)}`;
}

/** Of steps with one reason, each of which may have a cause of its own. */
export function reasonOfAll(steps: readonly Parameters<typeof reasonOf>[0][]): string {
  const causes = [...new Set(steps.flatMap(({ cause }) => cause ?? []))];
  return reasonOf({ reason: steps[0]?.reason, cause: causes.length > 0 ? some(causes, 2) : undefined });
}
