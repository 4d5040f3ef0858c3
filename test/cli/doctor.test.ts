import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempDir } from "../support/files.js";
import { modelServer } from "../support/model-server.js";
import { commandsIn, flow } from "./projects.js";

const settings = (value) => ({ "stepwell.config.mjs": `export default ${JSON.stringify(value)};` });
const troubles = ({ checks }) => checks.filter(({ status }) => status !== "ok");

test("in an empty folder only the missing model is remarked on, and nothing is made", async () => {
  const dir = tempDir();
  const { code, json } = await commandsIn(dir).run("doctor", "--json");
  expect(code).toBe(0);
  expect(json.checks.map(({ part }) => part)).toEqual([
    "node",
    "settings",
    "database",
    "workflows",
    "models",
    "workers",
  ]);
  expect(troubles(json)).toEqual([{ part: "models", status: "warning", message: expect.stringContaining("--model") }]);
  expect(existsSync(join(dir, ".stepwell"))).toBe(false);
});

test.each([
  ["settings", settings({ modle: "offline" }), /Did you mean "model"/],
  [
    "database",
    { ...settings({ model: "offline", db: "notes.txt" }), "notes.txt": "Not a database." },
    /not a SQLite database/,
  ],
  [
    "workflows",
    { ...settings({ model: "offline" }), "workflows/bad.mjs": 'throw new Error("boom");' },
    /bad.mjs.*boom/,
  ],
  ["models", settings({ model: "offline", profiles: { critic: { model: "anthropic/x" } } }), /ANTHROPIC_API_KEY/],
])("a fault in the %s is named with its fix, and the exit code is 1", async (part, files, message) => {
  const { code, json } = await commandsIn(tempDir(files)).run("doctor", "--json");
  expect(code).toBe(1);
  expect(troubles(json)).toEqual([{ part, status: "error", message: expect.stringMatching(message) }]);
});

test("a model is called only with --call, which finds a key that is refused", async () => {
  const server = await modelServer([{ status: 401, message: "Bad key" }, "ready"]);
  const { json } = commandsIn(tempDir(settings({ model: server.model })));
  expect((await json("doctor")).ok).toBe(true);
  expect(server.requests).toEqual([]);
  expect(troubles(await json("doctor", "--call"))).toMatchObject([
    { part: "models", message: expect.stringContaining("401") },
  ]);
  expect((await json("doctor", "--call")).ok).toBe(true);
});

test("a queued run is remarked on until there is a worker", async () => {
  const { json, terminal } = commandsIn(
    tempDir({ ...settings({ model: "offline" }), "workflows/flow.mjs": flow("return 1;") }),
  );
  await json("run", "flow", "--id", "r", "--detach");
  expect(troubles(await json("doctor"))).toMatchObject([
    { part: "workers", message: expect.stringContaining("stepwell resume r") },
  ]);
  await terminal(["worker"]).until(/worker_started/);
  expect((await json("doctor")).checks.at(-1)).toEqual({ part: "workers", status: "ok", message: "1 running" });
});
