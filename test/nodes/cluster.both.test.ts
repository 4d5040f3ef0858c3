// Real processes: two servers on one database and three nodes. Each has a folder and a signing key of its own.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createClient } from "stepwell/client";
import { expect, test } from "vitest";
import { stepwell } from "../cli/support.js";
import { newDb } from "../support/engines.js";
import { tempDir } from "../support/files.js";
import { BUILT, startCli } from "../support/processes.js";

const TOKEN = "the-owner-token";

/** `hold` returns once the file that it is given exists. */
const NODE_SETTINGS = `
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { defineTool } from ${JSON.stringify(BUILT)};
const input = { type: "object" };
const run = async ({ dir, file }) => {
  appendFileSync(dir + "/calls", file + "\\n");
  console.log("holding " + file);
  while (!existsSync(dir + "/" + file)) await pause(20);
  return { file };
};
export default { tools: [defineTool({ name: "hold", description: "Waits.", input, run })] };`;

const hold = (file, nodes) => ({
  step_id: file,
  tool_name: "hold",
  tool_args: { dir: "{{input.dir}}", file },
  target: { kind: "failover_chain", nodes },
});

const SPEC = JSON.stringify({
  workflow_id: "relay",
  policies: ["audit_full"],
  steps: [
    hold("first", ["one", "two"]),
    hold("second", ["three", "two"]),
    {
      step_id: "convert",
      tool_name: "unit_convert",
      tool_args: { value: 2, from_unit: "km", to_unit: "m" },
      target: { node_id: "two" },
    },
  ],
});

test("a run outlives a node and a server, and ends verified and degraded with its events unbroken", {
  timeout: 180_000,
}, async () => {
  const [db, dir] = [await newDb(), tempDir()];
  const serve = async () => {
    const cwd = tempDir({ "workflows/relay.json": SPEC });
    const server = startCli(["serve", "--port", "0", "--db", db], { cwd, env: { STEPWELL_TOKEN: TOKEN } });
    const [url] = await server.until(/http:\/\/127\.0\.0\.1:\d+/);
    return { ...server, cwd, url, client: createClient({ url, token: TOKEN }) };
  };
  const first = await serve();
  // Started while only the first server is up, the run is that server's, and waits there for a node.
  const { run_id: id } = await first.client.start("relay", { dir });
  const seen = [];
  const lost = new AbortController();
  const following = (async () => {
    for await (const event of first.client.follow(id, { signal: lost.signal })) seen.push(event);
  })();
  const second = await serve();
  const enrol = async (name, lease = "60s") => {
    const { token } = (await stepwell(["token", "--node", name, "--db", db, "--json"], { cwd: first.cwd })).json;
    const cwd = tempDir({ "stepwell.config.mjs": NODE_SETTINGS });
    const node = startCli(["node", "--server", first.url, "--server", second.url, "--token", token, "--lease", lease], {
      cwd,
    });
    await node.until(/node_started/);
    return node;
  };
  const one = await enrol("one", "5s");
  await one.until(/holding first/);
  await one.kill();
  const [two, three] = [await enrol("two"), await enrol("three")];
  await two.until(/holding first/);
  writeFileSync(join(dir, "first"), "");

  await three.until(/holding second/);
  await first.kill();
  lost.abort();
  await following;
  writeFileSync(join(dir, "second"), "");
  const before = seen.length;
  for await (const event of second.client.follow(id, { after: seen.at(-1).id })) seen.push(event);

  expect(seen.at(-1).output).toMatchObject({
    ok: true,
    verified: true,
    degraded: true,
    execution_path: ["node:two", "node:three", "node:two"],
    result: { value: 2000 },
  });
  expect(before).toBeGreaterThan(1);
  expect(seen.map(({ seq }) => seq)).toEqual(seen.map((_, index) => index + 1));
  expect(seen.map(({ type }) => type)).toContain("workflow_interrupted");
  // The call that was at work when the server died was not sent again.
  expect(readFileSync(join(dir, "calls"), "utf8")).toBe("first\nfirst\nsecond\n");
  expect((await second.client.nodes()).map(({ node_id, status }) => `${node_id} ${status}`)).toEqual([
    "one down",
    "three up",
    "two up",
  ]);
  expect((await stepwell(["verify", id, "--db", db, "--json"], { cwd: second.cwd })).json).toMatchObject({
    ok: true,
    log: { ok: true },
  });
});
