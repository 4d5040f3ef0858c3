// The workflows of the crash test. Every body notes in a file that it ran, and its result says which running it was.
import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { agent, ask, parallel, sleep, step, workflow } from "../../dist/index.js";

export function chaosWorkflows(logFile) {
  const work = (run, name, { ms = 60, once = false } = {}) =>
    step(
      name,
      async () => {
        const at = process.hrtime.bigint();
        const effect = { step: `${run}/${name}`, once, id: randomUUID() };
        appendFileSync(logFile, `${JSON.stringify({ ...effect, at: String(at) })}\n`);
        await delay(ms);
        return effect;
      },
      { input: `${run}/${name}`, once },
    );
  const child = workflow("child", async (run) => [await work(run, "child-a"), await work(run, "child-b", { ms: 0 })]);
  const job = workflow("job", async (run) => {
    const first = await work(run, "first");
    const fanned = await parallel([0, 30, 90].map((ms) => () => work(run, `fan-${ms}`, { ms })));
    const [answer, inner] = await Promise.all([
      ask("Word?", { input: run, returns: { type: "string" } }),
      child(run),
      sleep(30),
    ]);
    const paid = await work(run, "pay", { ms: 150, once: true });
    return { answer, effects: [first, ...fanned, ...inner, paid, await work(run, "last", { ms: 0 })] };
  });
  const silent = workflow("silent", (ms) =>
    Promise.all([work("silent", "step", { ms }), agent("model", { prompt: "Take your time." })]),
  );
  return { job, silent };
}
