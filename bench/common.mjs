import { execFile, fork } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const here = (name) => fileURLToPath(new URL(name, import.meta.url));

export const median = (numbers) => numbers.toSorted((one, other) => one - other)[numbers.length >> 1];

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** One after the other, so that they do not disturb each other. */
export async function repeat(times, work) {
  const results = [];
  for (let time = 0; time < times; time++) results.push(await work(time));
  return results;
}

/** Does `work` `total` times, `width` at once. */
export function flood(total, width, work) {
  let started = 0;
  const lane = async () => {
    while (started++ < total) await work();
  };
  return Promise.all(Array.from({ length: width }, lane));
}

export const node = async (...args) => (await promisify(execFile)(process.execPath, args)).stdout;

/** Runs a script of this folder in a new process, and gives the JSON on its last line. */
export const inProcess = async (script, ...args) =>
  JSON.parse((await node(here(script), ...args)).trim().split("\n").at(-1));

export function startScript(script, ...args) {
  const child = fork(here(script), args);
  const exited = once(child, "exit");
  const died = exited.then(() => Promise.reject(new Error(`${script} ${args.join(" ")} ended early.`)));
  died.catch(() => {});
  return {
    child,
    next: async () => (await Promise.race([once(child, "message"), died]))[0],
    kill() {
      child.kill("SIGKILL");
      return exited;
    },
  };
}
