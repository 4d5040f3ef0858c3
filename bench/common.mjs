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

const execute = promisify(execFile);
const lastJson = (text) => JSON.parse(text.trim().split("\n").at(-1));

export const node = async (...args) => (await execute(process.execPath, args)).stdout;

/** Runs a script of this folder in a new process, and gives the JSON on its last line. */
export const inProcess = async (script, ...args) => lastJson(await node(here(script), ...args));

/** Like `inProcess`, but kills the script when the time is up, and then gives nothing. */
export async function inProcessWithin(timeout, script, ...args) {
  try {
    const options = { timeout, killSignal: "SIGKILL" };
    return lastJson((await execute(process.execPath, [here(script), ...args], options)).stdout);
  } catch (error) {
    if (!error.killed) throw error;
  }
}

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
