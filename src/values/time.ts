/** A timer that is set for longer fires at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** The last time that a Date can hold. A later one is stored as this. */
export const LAST_TIME = 8.64e15;

/** The date at this time, which a timer or an expiry may have set further off than a Date reaches. */
export function dateAt(time: number): Date {
  return new Date(Math.min(time, LAST_TIME));
}
