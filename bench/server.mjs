// A real `stepwell serve` on loopback and SQLite. Prints JSON: node server.mjs [TRIGGERS] [STREAMS]
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import { open } from "../dist/index.js";
import { cleanEnv, makeTempDir } from "../test/support/environment.mjs";
import { flood, here, timed } from "./common.mjs";

const [TRIGGERS = 20_000, STREAMS = 1000] = process.argv.slice(2).map(Number);
const WIDTH = 64;
const IDLE_MS = 5000;
/** For each of the two servers, which is then killed. */
const MOST_MS = 180_000;

const WORKFLOWS = `import { step, waitFor, workflow } from "stepwell";
const input = { type: "object", properties: { n: { type: "number" } }, required: ["n"] };
export const quick = workflow("quick", { input }, ({ n }) => step("double", () => n * 2, { input: n }));
export const held = workflow("held", () => waitFor("go"));
export const usage = workflow("usage", () => step("read", () => process.resourceUsage()));`;

async function withServer(measure) {
  const dir = makeTempDir();
  mkdirSync(join(dir, "workflows"));
  writeFileSync(join(dir, "workflows/bench.mjs"), WORKFLOWS);
  const args = [here("../dist/cli/main.js"), "serve", dir, "--port", "0", "--json"];
  const options = { env: cleanEnv(dir), stdio: ["ignore", "pipe", "inherit"], timeout: MOST_MS, killSignal: "SIGKILL" };
  const child = spawn(process.execPath, args, options);
  const exited = once(child, "exit");
  const kill = () => child.kill("SIGKILL") && exited;
  const agent = new Agent({ keepAlive: true });
  try {
    const { value: line } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
    const { url, token, error } = JSON.parse(line);
    assert.ifError(error?.message);
    const common = { host: "127.0.0.1", port: new URL(url).port, agent, headers: { authorization: `Bearer ${token}` } };
    const send = (method, path, body) =>
      new Promise((resolve, reject) =>
        request({ ...common, method, path }, resolve)
          .on("error", reject)
          .end(body),
      );
    const post = async (path, body, status = 200) => {
      const response = await send("POST", path, JSON.stringify(body));
      const reply = await text(response);
      assert.equal(response.statusCode, status, reply);
      return JSON.parse(reply);
    };
    const usage = async () => {
      const { result } = await post("/v1/orchestrate", { workflow_id: "usage" });
      return { cpuMs: (result.userCPUTime + result.systemCPUTime) / 1000, megabytes: result.maxRSS / 1000 };
    };
    return await measure({ dir, send, post, usage, kill });
  } finally {
    await kill();
    agent.destroy();
    rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** The server works the runs while it accepts them. It is killed after the last reply, and every run must be on disk. */
async function triggers({ dir, post, usage, kill }) {
  const ids = [];
  const trigger = async () => ids.push((await post("/v1/workflows/quick", { input: { n: ids.length } }, 202)).run_id);
  const warm = Math.ceil(TRIGGERS / 10);
  await flood(warm, WIDTH, trigger);
  const before = await usage();
  const times = [];
  const ms = await timed(() => flood(TRIGGERS, WIDTH, async () => times.push(await timed(trigger))));
  const after = await usage();
  await flood(warm, WIDTH, trigger);
  await kill();
  const engine = await open({ db: join(dir, ".stepwell/runs.db"), work: false });
  const stored = await engine.list({ workflow: "quick", limit: ids.length + 1 });
  await engine.close();
  assert.deepEqual(stored.map(({ id }) => id).sort(), ids.sort());
  times.sort((one, other) => one - other);
  return {
    count: TRIGGERS,
    atOnce: WIDTH,
    perSecond: (TRIGGERS / ms) * 1000,
    p50Ms: times[Math.floor(times.length * 0.5)],
    p99Ms: times[Math.floor(times.length * 0.99)],
    serverCpuMsEach: (after.cpuMs - before.cpuMs) / TRIGGERS,
    unfinishedAtKill: stored.filter(({ status }) => status !== "completed").length,
  };
}

/** Each stream is of a run of its own, which waits. At the end every run is signalled, and every stream must finish. */
async function streams({ send, post, usage }) {
  const open = [];
  await flood(STREAMS, WIDTH, async () => {
    const { run_id: id } = await post("/v1/workflows/held", {}, 202);
    const response = await send("GET", `/v1/events?task_id=${id}`);
    assert.equal(response.statusCode, 200);
    open.push({ id, whole: text(response).catch(String) });
  });
  await delay(1000);
  const before = await usage();
  const ms = await timed(() => delay(IDLE_MS));
  const after = await usage();
  await flood(STREAMS, WIDTH, async () => {
    const { id, whole } = open.pop();
    await post(`/v1/runs/${id}/signal`, { name: "go" });
    assert.match(await whole, /"workflow_started".*"workflow_completed"/s);
  });
  const { megabytes } = await usage();
  return { count: STREAMS, megabytes, idleCpuPercent: ((after.cpuMs - before.cpuMs) / ms) * 100 };
}

const figures = { triggers: await withServer(triggers), streams: await withServer(streams) };
console.log(JSON.stringify(figures, (_, value) => (typeof value === "number" ? Number(value.toFixed(2)) : value)));
