/** The process that reads documents, one at a time. The build joins it and its libraries into one script. */
import "./globals.js";
import { Worker } from "node:worker_threads";
import { StepwellError } from "../../errors.js";
import { LIMITS } from "../limits.js";
import { type ReadReply, type ReadRequest, refusalOf } from "../messages.js";
import { Cells } from "./cells.js";
import { convert, unreadableOf } from "./convert.js";
import { Reading } from "./reading.js";

/** Memory is seldom given back, so a process that has grown makes way for a new one. */
const FIT_BYTES = 250_000_000;

/** A thread, because a parser may never yield. It also ends a process whose parent was killed. */
const WATCH = `const { bytes, parent } = require("node:worker_threads").workerData;
setInterval(() => {
  if (process.memoryUsage.rss() > bytes || process.ppid !== parent) process.kill(process.pid, "SIGKILL");
}, 20);`;

new Worker(WATCH, {
  eval: true,
  execArgv: [],
  workerData: { bytes: LIMITS.memoryBytes, parent: process.ppid },
}).unref();

// PDF.js leaves promises of a damaged file unhandled, beside the one that reports the damage.
process.on("unhandledRejection", () => {});

process.on("message", async (request: ReadRequest) => {
  const reply = await replyTo(request);
  process.send?.({ reply, isFit: process.memoryUsage.rss() < FIT_BYTES });
});

async function replyTo({ bytes, name, encoding, wantsCells }: ReadRequest): Promise<ReadReply> {
  try {
    const reading = new Reading(name, encoding);
    if (wantsCells) reading.cells = new Cells();
    const read = await convert(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), reading);
    return reading.cells ? { ...read, text: "", sheets: reading.cells.sheets } : read;
  } catch (error) {
    if (error instanceof StepwellError) return { code: error.code, message: error.message, details: error.details };
    return refusalOf(name, unreadableOf(error));
  }
}
