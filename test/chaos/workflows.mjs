// The workflows of the crash test. Every body notes in a file that it ran, and its result says which running it was.
import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { agent, ask, parallel, sleep, step, waitFor, workflow } from "../../dist/index.js";

/** The limits on orders: at work for one customer, and begun for one region. */
export const CONCURRENCY = 2;
export const RATE = { limit: 5, perMs: 2000 };
export const NOTES = ["first", "second"];

export const endsFile = (logFile) => `${logFile}.ends`;

/** `without` names options that the orders do not get, to show that the checks then fail. */
export function chaosWorkflows(logFile, { version = 1, without = [] } = {}) {
  /** With `seen`, the body also notes that, and when it began and ended. */
  const work = (run, name, { ms = 60, once = false, seen } = {}) =>
    step(
      name,
      async () => {
        const at = process.hrtime.bigint();
        const effect = { step: `${run}/${name}`, once, id: randomUUID() };
        log(logFile, { ...effect, at: String(at), seen: seen && { ...seen, beganAt: Date.now() } });
        await delay(ms);
        if (seen) log(endsFile(logFile), { id: effect.id, at: Date.now() });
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
  const options = {
    version,
    concurrency: { limit: CONCURRENCY, key: ({ customer }) => customer },
    rateLimit: { ...RATE, key: ({ region }) => region },
  };
  for (const name of without) delete options[name];
  const order = workflow("order", options, async ({ id }) => {
    // New in each call of this function, so two bodies share it only if there was no replay between them.
    const pass = randomUUID();
    const [effects, notes] = [[], []];
    let after;
    const next = async (name) => {
      effects.push(await work(id, name, { ms: 80, seen: { version, pass, after } }));
      after = name;
    };
    await next("take");
    if (version === 2) await next("screen");
    for (const note of NOTES) {
      notes.push(await waitFor("note"));
      await next(`read-${note}`);
    }
    const answer = await ask("Word?", { input: id, returns: { type: "string" } });
    await next("pack");
    await sleep(100);
    await next("send");
    return { answer, notes, effects };
  });
  const silent = workflow("silent", (ms) =>
    Promise.all([work("silent", "step", { ms }), agent("model", { prompt: "Take your time." })]),
  );
  return { job, order, silent };
}

function log(file, line) {
  appendFileSync(file, `${JSON.stringify(line)}\n`);
}
