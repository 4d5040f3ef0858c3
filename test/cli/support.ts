// The built command, called in this process. It is the built one so that workflow files get the same copy of the package.
import { EventEmitter } from "node:events";
import { createRequire } from "node:module";
import { PassThrough } from "node:stream";
import { onTestFinished } from "vitest";
import { ROOT } from "../support/processes.js";

export const KEYS = { enter: "\r", down: "\x1b[B", interrupt: "\x03", space: " " };

/**
 * `terminal` makes its streams a terminal. `env` is set until it ends.
 * `until(pattern)` waits for text that has been printed since the last match, and `signal()` plays Ctrl-C.
 */
export function startStepwell(args, { cwd, input, env = {}, terminal = false }) {
  const stream = () =>
    Object.assign(new PassThrough(), terminal && { isTTY: true, columns: 100, rows: 40, setRawMode() {} });
  const host = { cwd, stdin: stream(), stdout: stream(), stderr: stream(), process: new EventEmitter() };
  const output = { stdout: "", stderr: "" };
  let unread = "";
  let look = () => {};
  for (const name of ["stdout", "stderr"])
    host[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
      unread += text;
      look();
    });
  if (!terminal) host.stdin.end(input);
  const before = { ...process.env };
  Object.assign(process.env, env);
  const done = importNatively(`${ROOT}dist/cli/program.js`).then(async ({ runCommand }) => {
    const code = await runCommand(args, host);
    await new Promise(setImmediate);
    for (const name of Object.keys(process.env)) delete process.env[name];
    Object.assign(process.env, before);
    return { code, ...output };
  });
  const until = (pattern) =>
    new Promise((resolve, reject) => {
      look = () => {
        const match = unread.match(pattern);
        if (!match) return;
        unread = unread.slice(match.index + match[0].length);
        look = () => {};
        resolve(match);
      };
      look();
      done.then(() => reject(new Error(`It ended without printing ${pattern}:\n${output.stdout}${output.stderr}`)));
    });
  /** Waits for a question, and presses keys. */
  const reply = async (pattern, ...keys) => {
    await until(pattern);
    for (const key of keys) {
      await new Promise(setImmediate);
      host.stdin.write(key);
    }
  };
  // A second signal would end the process, which is the tests'.
  let signalled = false;
  const signal = () => {
    if (!signalled) signalled = host.process.emit("SIGINT");
  };
  let ended = false;
  done.then(() => {
    ended = true;
  });
  onTestFinished(async () => {
    if (!ended) signal();
    await done;
  });
  return { done, until, reply, signal, output };
}

/** Runs it to its end. With `--json`, the result also has the parsed `json`. */
export async function stepwell(args, options) {
  const result = await startStepwell(args, options).done;
  return args.includes("--json") && result.stdout ? { ...result, json: JSON.parse(result.stdout) } : result;
}

async function importNatively(path) {
  return createRequire(import.meta.url)(path);
}
