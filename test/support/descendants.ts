import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { latch } from "./engines.js";
import { tempDir } from "./files.js";

/**
 * A script for Node that ignores SIGTERM and stays connected to the test for as long as it lives.
 * `started` and `ended` resolve when it connects and when it dies.
 */
export async function stubbornScript() {
  const [started, ended] = [latch(), latch()];
  const server = createServer((socket) => {
    socket
      .on("error", () => {})
      .on("close", ended.open)
      .resume();
    onTestFinished(() => void socket.destroy());
    started.open();
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const code = `process.on("SIGTERM", () => {}); require("node:net").connect(${server.address().port}, "127.0.0.1");`;
  return { path: join(tempDir({ "stubborn.cjs": code }), "stubborn.cjs"), started, ended };
}

/** In a container, a process that has died may never be reaped. */
export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    return !existsSync("/proc/self") || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
