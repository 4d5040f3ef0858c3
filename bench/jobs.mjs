// A batch of three-stage jobs through the command, with a model that answers at once: node jobs.mjs [FEW MANY] [DB]
// It prints one line of JSON.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { cleanEnv, makeTempDir } from "../test/support/environment.mjs";
import { here, median, repeat, timed } from "./common.mjs";

const [few = 100, many = 1000] = process.argv.slice(2, 4).map(Number);
const db = process.argv[4];
const STAGES = ["01_notes", "02_mark", "03_feedback"];
/** Has the command say its own peak memory and CPU time as it ends. */
const USAGE = "data:text/javascript,process.on('exit',()=>console.error(JSON.stringify(process.resourceUsage())))";

let calls = 0;
const model = createServer((request, response) => {
  const chunk = { choices: [{ index: 0, delta: { content: `Reply ${++calls}.` }, finish_reason: "stop" }] };
  request.resume().on("end", () => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  });
});
await new Promise((resolve) => model.listen(0, "127.0.0.1", resolve));

const dir = makeTempDir();
const env = cleanEnv(dir, {
  STEPWELL_MODEL: "compatible/instant",
  STEPWELL_BASE_URL: `http://127.0.0.1:${model.address().port}/v1`,
  ...(db && { STEPWELL_DB: db }),
});

function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

async function measure(size) {
  const [cwd, essays] = [join(dir, `marking-${size}`), join(dir, `essays-${size}`)];
  for (const stage of STAGES) write(join(cwd, "stages", stage, "CONTEXT.md"), `Write the ${stage.slice(3)}.`);
  write(join(cwd, "stages/02_mark/references/rubric.md"), "Ten marks for the argument.");
  for (let n = 0; n < size; n++)
    write(join(essays, `${n}.md`), `Essay ${n}. ${"Tides rise twice a day. ".repeat(100)}`);
  const stepwell = async (...args) => {
    const words = ["--import", USAGE, here("../dist/cli/main.js"), ...args, "--json"];
    const { stdout, stderr } = await promisify(execFile)(process.execPath, words, { cwd, env, maxBuffer: 2 ** 28 });
    const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(stderr.trim().split("\n").at(-1));
    return { json: JSON.parse(stdout), megabytes: maxRSS / 1000, cpuMs: (userCPUTime + systemCPUTime) / 1000 };
  };
  let ran;
  calls = 0;
  const ms = await timed(async () => {
    ran = await stepwell("run", ".", "--each", essays, "--all");
  });
  assert.equal(calls, size * STAGES.length);
  const list = (state) => async () => {
    const { json } = await stepwell("jobs");
    assert.equal(json.filter((job) => job.state === state).length, size);
  };
  const listMs = median(await repeat(3, () => timed(list("done"))));
  write(join(cwd, "stages/02_mark/references/rubric.md"), "Twenty marks for the argument.");
  return { size, ms, cpuMs: ran.cpuMs, megabytes: ran.megabytes, listMs, staleListMs: await timed(list("stale")) };
}

try {
  const [small, large] = [await measure(few), await measure(many)];
  console.log(JSON.stringify({ few: small, many: large, ratio: large.ms / small.ms }));
} finally {
  model.close().closeAllConnections();
  rmSync(dir, { recursive: true, force: true });
}
