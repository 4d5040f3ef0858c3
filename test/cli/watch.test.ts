import { createClient } from "stepwell/client";
import { expect, test } from "vitest";
import { tempDir, writeFiles } from "../support/files.js";
import { cli, startCli } from "../support/processes.js";
import { commandsIn, source } from "./projects.js";

const SLOW = source(`import { word } from "../lib/word.mjs";
export default workflow("flow", async (isSlow) => {
  const first = await step("first", async () => {
    did("first");
    console.error("began " + isSlow);
    while (isSlow && !has("../go")) await new Promise((resolve) => setTimeout(resolve, 20));
    return word;
  }, { input: isSlow });
  return [first, await step("second", () => word, { input: first })];
});`);

test("serve takes up an imported module on the same port, lets a step at work finish, and outlives code that does not load", async () => {
  const dir = tempDir({ "workflows/flow.mjs": SLOW, "lib/word.mjs": 'export const word = "old";' });
  const serve = startCli(["serve", "--watch", "--port", "0", "--no-auth", "--json"], { cwd: dir });
  const [, url] = await serve.until(/"url":"(.*?)"/);
  // A retiring process closes its idle connections, which a client may not have noticed yet.
  const client = createClient({
    url,
    fetch: (to, init) =>
      fetch(to, { ...init, headers: { ...Object.fromEntries(new Headers(init.headers)), connection: "close" } }),
  });
  const outputOf = async (started) => (await client.wait((await started).run_id)).output;
  const slow = client.start("flow", true);
  await serve.until(/began true/);
  writeFiles(dir, { "lib/word.mjs": 'export const word = "new";' });
  await serve.until(/Reloaded, since lib.word.mjs changed/);
  expect(await outputOf(client.start("flow", false))).toEqual(["new", "new"]);
  writeFiles(dir, { go: "" });
  expect(await outputOf(slow)).toEqual(["old", "new"]);
  expect(commandsIn(`${dir}/workflows`).done()).toEqual(["first", "first"]);

  writeFiles(dir, { "lib/word.mjs": 'export { word } from "./more/later.ts";' });
  await serve.until(/could not be loaded.*the old code goes on/s);
  expect(await outputOf(client.start("flow", false))).toEqual(["new", "new"]);
  writeFiles(dir, { "lib/more/later.ts": 'export const word: string = "mended";' });
  await serve.until(/Reloaded, since .*later.ts/);
  expect(await outputOf(client.start("flow", false))).toEqual(["mended", "mended"]);
  const { code, stdout } = await serve.kill("SIGTERM");
  expect([code, stdout.trim().split("\n").length]).toEqual([0, 1]);
}, 300_000);

test("a worker takes up a new spec and changed settings, and its processes end with it", async () => {
  const spec = "workflow_id: added\nsteps:\n  - { step_id: a, tool_name: pii_redact, tool_args: { text: hello } }\n";
  const dir = tempDir({ "workflows/flow.mjs": source('export default workflow("flow", () => 1);') });
  const worker = startCli(["worker", "--watch"], { cwd: dir });
  await worker.until(/worker_started/);
  writeFiles(dir, { "workflows/added.yaml": spec });
  await worker.until(/"workflows":\["added","flow"\].*code_reloaded/s);
  writeFiles(dir, { "stepwell.config.mjs": "export default { modle: 1 };" });
  await worker.until(/reload_failed.*modle/);
  writeFiles(dir, {
    "stepwell.config.mjs": 'export default { schedules: [{ cron: "* * * * * *", workflow: "flow" }] };',
  });
  await worker.until(/workflow_completed/);
  // The output closes only when every process that shares it has ended.
  expect((await worker.kill("SIGKILL")).signal).toBe("SIGKILL");
}, 300_000);

test("what could never be served is refused at the start, as without --watch", async () => {
  const cwd = tempDir({ "workflows/flow.mjs": source('export default workflow("flow", () => 1);') });
  const { code, stderr } = await cli(["worker", "--watch", "--db", ":memory:"], { cwd });
  expect([code, stderr]).toEqual([2, expect.stringContaining("outlasts a process")]);
});
