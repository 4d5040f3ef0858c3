// A step and a model server that say nothing for longer than the lease and than Node's own limit on a fetch.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { open } from "../../dist/index.js";
import { startWorker } from "./crew.mjs";
import { readEffects } from "./storm.mjs";
import { chaosWorkflows } from "./workflows.mjs";

export async function silence({ db, dir, ms }) {
  const logFile = join(dir, "silence.log");
  writeFileSync(logFile, "");
  let calls = 0;
  const chunk = (choice) => `data: ${JSON.stringify({ id: "1", choices: [{ index: 0, ...choice }] })}\n\n`;
  const body = `${chunk({ delta: { content: "At last." } })}${chunk({ delta: {}, finish_reason: "stop" })}data: [DONE]\n\n`;
  const server = createServer((request, response) => {
    calls++;
    request.resume();
    setTimeout(() => response.writeHead(200, { "content-type": "text/event-stream" }).end(body), ms);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const env = { STEPWELL_BASE_URL: `http://127.0.0.1:${server.address().port}/v1` };
  const problems = [];
  const workers = await Promise.all(
    [1, 2].map(() => startWorker({ db, logFile, model: "compatible/slow" }, problems, env)),
  );
  const client = await open({ db, work: false });
  const run = await client.run(chaosWorkflows(logFile).silent, ms, {
    until: "end",
    signal: AbortSignal.timeout(ms + 60_000),
  });
  await Promise.all([client.close(), ...workers.map((worker) => worker.kill())]);
  server.close();
  const counts = { seconds: ms / 1000, stepRuns: readEffects(logFile).length, modelCalls: calls };
  if (run.output?.[1] !== "At last.") problems.push(`The run is ${run.status}: ${run.error?.message}`);
  if (counts.stepRuns !== 1 || calls !== 1) problems.push("Silent work was repeated.");
  return { counts, problems };
}
