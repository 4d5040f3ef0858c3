/** Signals a command's whole process group, and sees to it that no group outlives this process. */
import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import type { Socket } from "node:net";

export const WINDOWS = process.platform === "win32";

/** Each line lists the groups that are running. Its input ends when this process does, even by kill -9. */
const WATCHER = 'while read -r line; do last=$line; done; for group in $last; do kill -s KILL -- "-$group"; done';

const running = new Set<number>();
let watcher: ChildProcess | undefined;

export function signalGroup(pid: number, signal: "SIGTERM" | "SIGKILL"): void {
  try {
    if (WINDOWS) spawnSync("taskkill", ["/pid", String(pid), "/T", "/F"], { stdio: "ignore", windowsHide: true });
    else process.kill(-pid, signal);
  } catch {
    // It has ended already.
  }
}

/** The group is killed if this process ends before the function that this gives is called. */
export function tieToThisProcess(pid: number): () => void {
  if (running.size === 0) process.on("exit", killAll);
  running.add(pid);
  tellWatcher();
  return () => {
    running.delete(pid);
    if (running.size === 0) process.off("exit", killAll);
    tellWatcher();
  };
}

function killAll(): void {
  for (const pid of running) signalGroup(pid, "SIGKILL");
  running.clear();
  tellWatcher();
}

function tellWatcher(): void {
  if (WINDOWS) return;
  watcher ??= startWatcher();
  watcher.stdin?.write(`${[...running].join(" ")}\n`);
}

function startWatcher(): ChildProcess {
  const child = spawn("/bin/sh", ["-c", WATCHER], {
    detached: true,
    cwd: "/",
    env: {},
    stdio: ["pipe", "ignore", "ignore"],
  });
  const forget = (): void => {
    if (watcher === child) watcher = undefined;
  };
  child.on("error", forget).on("exit", forget).unref();
  (child.stdin as Socket | null)?.on("error", forget).unref();
  return child;
}
