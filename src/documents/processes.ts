/**
 * Has documents read in child processes, which run `readers/main.ts`. A stranger's file may then take all the time or
 * memory that it is allowed, or crash a parser, and no run or request is the worse for it. A worker thread would not
 * do: its limits cover neither buffers nor native code.
 */
import { type ChildProcess, spawn } from "node:child_process";
import { StepwellError } from "../errors.js";
import { embedded } from "../packaging/embedded.cjs";
import { ownLocation } from "../packaging/installed.js";
import { damaged, LIMITS, pastLimit } from "./limits.js";
import { type ReadReply, type ReadRequest, refusalOf } from "./messages.js";

const MOST_AT_ONCE = 2;
/** Documents tend to come together, and a start costs more than most documents do. */
const IDLE_MS = 2000;
/** The script is too long for a command line, so it comes as the first message. */
const START = 'process.once("message", (script) => new Function("require", script)(require))';

/** Processes with nothing to do, each with the timer that ends it. */
const idle = new Map<ChildProcess, NodeJS.Timeout>();
const waiting: (() => void)[] = [];
let busy = 0;

export async function readInProcess(request: ReadRequest, signal: AbortSignal | undefined): Promise<ReadReply> {
  if (busy < MOST_AT_ONCE) busy++;
  else await new Promise<void>((resolve) => waiting.push(resolve));
  try {
    signal?.throwIfAborted();
    return await ask(takeIdle() ?? start(), request, signal);
  } finally {
    const next = waiting.shift();
    if (next) next();
    else busy--;
  }
}

function start(): ChildProcess {
  const script = embedded.documentReader();
  const child = spawn(process.execPath, [`--max-old-space-size=${LIMITS.heapMb}`, "-e", START], {
    stdio: ["ignore", "ignore", "ignore", "ipc"],
    serialization: "advanced",
    // It needs no key, and none of the caller's NODE_OPTIONS.
    env: {
      // The script's `import.meta.url`, from which it finds a native addon.
      STEPWELL_LOCATION: ownLocation(),
      ELECTRON_RUN_AS_NODE: "1",
      SystemRoot: process.env.SystemRoot,
      LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH,
    },
    windowsHide: true,
  });
  child.on("exit", () => idle.delete(child));
  // A write to a process that has ended fails, and `ask` reports the end.
  child.send?.(script, () => {});
  return child;
}

function takeIdle(): ChildProcess | undefined {
  for (const [child, timer] of idle) {
    clearTimeout(timer);
    idle.delete(child);
    return child;
  }
  return undefined;
}

function ask(child: ChildProcess, request: ReadRequest, signal: AbortSignal | undefined): Promise<ReadReply> {
  return new Promise((resolve, reject) => {
    const { name } = request;
    const timer = setTimeout(() => end(() => resolve(refusalOf(name, pastLimit("seconds")))), LIMITS.seconds * 1000);
    const end = (settle: () => void, isFit = false): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", onAbort);
      child.off("message", onReply).off("exit", onExit);
      if (isFit) keepIdle(child);
      else child.kill("SIGKILL");
      settle();
    };
    const onAbort = (): void => end(() => reject(signal?.reason));
    const onReply = ({ reply, isFit }: { reply: ReadReply; isFit: boolean }): void => end(() => resolve(reply), isFit);
    const onExit = (_code: number | null, how: string | null): void => {
      // Ctrl-C reaches the whole process group, and says nothing about the file.
      if (how === "SIGINT" || how === "SIGTERM" || how === "SIGHUP") end(() => reject(stopped(name, how)));
      else
        end(() =>
          resolve(refusalOf(name, how === "SIGSEGV" ? damaged("it crashed the reader") : pastLimit("memoryBytes"))),
        );
    };
    signal?.addEventListener("abort", onAbort);
    child.on("message", onReply).on("exit", onExit);
    child.removeAllListeners("error").on("error", (error) => end(() => reject(stopped(name, error.message))));
    child.send?.(request, () => {});
  });
}

/** Neither the process nor its timer keeps the program alive. It ends by itself when the program does. */
function keepIdle(child: ChildProcess): void {
  child.unref();
  child.channel?.unref();
  const end = (): void => {
    idle.delete(child);
    child.kill("SIGKILL");
  };
  idle.set(child, setTimeout(end, IDLE_MS).unref());
}

function stopped(name: string, why: string): StepwellError {
  return new StepwellError("reader_failed", `The process that reads ${name} did not finish (${why}). Try again.`);
}
