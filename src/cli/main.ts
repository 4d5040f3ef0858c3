#!/usr/bin/env node
/** The `stepwell` command. */
import { Writable } from "node:stream";
import { runCommand } from "./program.js";

const { stdout, stderr } = process;
// A reader such as `head` may leave before everything is written.
for (const stream of [stdout, stderr]) stream.on("error", () => {});

const argv = process.argv.slice(2);
const results = argv.includes("--json") ? reserveStdout() : stdout;
const code = await runCommand(argv, {
  cwd: process.cwd(),
  // Opening standard input takes time, and most commands never read it.
  get stdin() {
    return process.stdin;
  },
  stdout: results,
  stderr,
  process,
});
// Workflow code may have left timers or sockets open, and they must not keep the command alive.
await Promise.all([results, stderr].map((stream) => new Promise((resolve) => stream.write("", resolve))));
process.exit(code);

/** What workflow code prints goes to standard error, so that standard output holds nothing but the JSON. */
function reserveStdout(): Writable {
  const write = stdout.write.bind(stdout);
  stdout.write = stderr.write.bind(stderr);
  return new Writable({ write: (chunk, _encoding, done) => void write(chunk, () => done()) });
}
