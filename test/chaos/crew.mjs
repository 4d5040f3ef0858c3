// Worker processes, and the ways of hurting one.
import { fork } from "node:child_process";
import { once } from "node:events";
import { dirname } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { cleanEnv } from "../support/environment.mjs";

const TRAP_MS = 1000;

export async function startWorker(options, faults, env) {
  const home = dirname(options.logFile);
  const child = fork(new URL("./worker.mjs", import.meta.url), [JSON.stringify(options)], {
    cwd: home,
    env: cleanEnv(home, env),
  });
  const exited = once(child, "exit").then(
    ([code]) => code === null || faults.push(`A worker exited by itself, with code ${code}.`),
  );
  child.on("message", ({ fault }) => fault && faults.push(fault));
  await Promise.race([once(child, "message"), exited]);
  const kill = () => {
    child.kill("SIGKILL");
    return exited;
  };
  return {
    kill,
    /** False if no such commit came in time, and it was killed from outside instead. */
    async killAt(point, count) {
      child.send({ point, count });
      const sprung = await Promise.race([exited.then(() => true), delay(TRAP_MS, false)]);
      await kill();
      return sprung;
    },
    async freeze(ms) {
      child.kill("SIGSTOP");
      await delay(ms);
      child.kill("SIGCONT");
    },
  };
}
