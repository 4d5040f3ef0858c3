#!/usr/bin/env node
/** The `stepwell` command. */
import { runCommand } from "./program.js";

const { stdin, stdout, stderr } = process;
// A reader such as `head` may leave before everything is written.
for (const stream of [stdout, stderr]) stream.on("error", () => {});

const code = await runCommand(process.argv.slice(2), { cwd: process.cwd(), stdin, stdout, stderr, process });
// Workflow code may have left timers or sockets open, and they must not keep the command alive.
await Promise.all([stdout, stderr].map((stream) => new Promise((resolve) => stream.write("", resolve))));
process.exit(code);
