/** What the process that watches the code and the processes that run it say to each other. */

/** Set for a process that runs the code: `first`, or `replacement` where another is still at work. */
export const GENERATION = "STEPWELL_WATCH_GENERATION";

export type ToSupervisor =
  /** What it has loaded so far, or may load. */
  | { stepwell: "sources"; files: string[]; root?: string }
  /** The code has loaded, and work is about to begin. */
  | { stepwell: "loaded" }
  | { stepwell: "ready" }
  | { stepwell: "failed"; message: string }
  /** It takes no more requests or runs. */
  | { stepwell: "retired" };

/** `retire` says that newer code has taken over. */
export type ToGeneration = { stepwell: "retire" | "stop" };
