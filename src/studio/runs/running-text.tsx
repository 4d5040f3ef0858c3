/** The last lines that a step is writing, for a page that shows nothing else of its run. */
import { useMemo } from "preact/hooks";
import { useStream } from "../data/live.js";
import { api } from "../data/session.js";
import { RunWatch, useLiveText } from "./watch.js";

export function RunningText({ runId, step }: { runId: string; step: string }) {
  const watch = useMemo(() => new RunWatch(), [runId]);
  useStream(
    async (signal) => {
      for await (const event of api.follow(runId, { signal, keepOpen: true })) watch.take(event);
    },
    [runId],
  );
  const text = useLiveText(watch, runId, step);
  return text ? <p class="lines streaming">{text.length > 1200 ? `…${text.slice(-1200)}` : text}</p> : null;
}
