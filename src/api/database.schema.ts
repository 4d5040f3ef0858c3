/** Describes the JSON of `database.ts` that the API sends. */
import { z } from "zod";

export const Confirmed = z.object({
  was_restored: z.boolean(),
  was_copied: z.boolean(),
  tokens: z.array(z.string()).describe("The names of those that are on again."),
  nodes: z.array(z.string()),
});
