/** Reads a cron pattern. */
import type { Cron } from "croner";

/** Throws for a pattern that would never tick, and for an unknown time zone. */
export async function readCron(pattern: string, timezone: string): Promise<Cron> {
  const { Cron } = await import("croner");
  const cron = new Cron(pattern, { timezone, mode: "5-or-6-parts" });
  // The library also takes a date, as a job to do once.
  if (cron.getPattern() === undefined || !cron.nextRun())
    throw new Error(`"${pattern}" is not a cron pattern with a time to come.`);
  return cron;
}
