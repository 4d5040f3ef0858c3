import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { onTestFinished } from "vitest";
import { cleanEnv } from "./environment.mjs";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
/** What a script outside the checkout imports to get the built package. */
export const BUILT = pathToFileURL(`${ROOT}dist/index.js`).href;
export const COMMAND = `${ROOT}dist/cli/main.js`;

/**
 * Starts Node with a clean environment, and kills it when the test ends.
 * `until(pattern)` resolves with the match once either stream has printed it. `done` gives `{ code, stdout, stderr }`.
 */
export function startNode(args, { cwd, env, input } = {}) {
  const child = spawn(process.execPath, args, { cwd, env: cleanEnv(process.env.HOME, env) });
  const output = { stdout: "", stderr: "" };
  const watchers = new Set();
  for (const stream of ["stdout", "stderr"])
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
      for (const watcher of watchers) watcher();
    });
  child.stdin.on("error", () => {});
  if (input !== null) child.stdin.end(input);
  const done = new Promise((resolve) => child.on("close", (code, signal) => resolve({ code, signal, ...output })));
  const until = (pattern) =>
    new Promise((resolve, reject) => {
      const look = () => {
        const match = `${output.stdout}\n${output.stderr}`.match(pattern);
        if (match) resolve(match);
      };
      watchers.add(look);
      look();
      done.then(() =>
        reject(new Error(`The process ended without printing ${pattern}:\n${output.stdout}${output.stderr}`)),
      );
    });
  const kill = (signal = "SIGKILL") => {
    child.kill(signal);
    return done;
  };
  onTestFinished(async () => void (await kill()));
  return { child, output, done, until, kill };
}

export const startCli = (args, options) => startNode([COMMAND, ...args], options);

/** Runs the command to its end. With `--json`, the result also has the parsed `json`. */
export async function cli(args, options) {
  const result = await startCli(args, options).done;
  return args.includes("--json") && result.stdout ? { ...result, json: JSON.parse(result.stdout) } : result;
}

/** Runs the TypeScript compiler on the project in a folder. */
export function typeCheck(dir) {
  const require = createRequire(import.meta.url);
  const manifest = require.resolve("typescript/package.json");
  return startNode([join(dirname(manifest), require(manifest).bin.tsc), "-p", "."], { cwd: dir }).done;
}
