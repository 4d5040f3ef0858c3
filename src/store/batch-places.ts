/** Where a batch's documents are kept. That depends on its workflow's queue. */
import { digest } from "../values/ids.js";

export const BATCHES = "batches";

/** Its id in `BATCHES`, and the collections of its items and its marks. */
export function placesOfBatch(queue: string, batch: string): { id: string; items: string; marks: string } {
  const id = digest(JSON.stringify([queue, batch]));
  return { id, items: `batch:${id}`, marks: `batch-marks:${id}` };
}
