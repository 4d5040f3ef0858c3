/** A page of a list, and where the next begins. */

/** `read` is asked for one more than fits, which tells whether there is another page. */
export async function pageOf<Item extends { id: string }>(
  limit: number,
  read: (limit: number) => Promise<Item[]>,
): Promise<{ items: Item[]; next: string | null }> {
  const all = await read(limit + 1);
  return { items: all.slice(0, limit), next: all.length > limit ? (all[limit - 1]?.id ?? null) : null };
}
