import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { KEYS, startStepwell, stepwell } from "../cli/support.js";
import { tempDir } from "../support/files.js";
import { modelServer } from "../support/model-server.js";
import { step } from "./support.js";

const WHY = "The text holds an address, so it is redacted first.";
const REQUEST = "Redact PII and summarize: Write to nora@example.org about the late invoice.";
const proposing = (steps, policies = [], input = {}) => ({
  json: { rationale: WHY, spec: { workflow_id: "tidy", policies, steps }, input },
});
const LEAKY = [step("sum", "summarize", { text: "{{input.text}}" })];
const SAFE = [
  step("clean", "pii_redact", { text: "{{input.text}}" }),
  step("sum", "summarize", { text: "{{steps.clean.output.redacted_text}}" }),
];
const CONVERT = proposing([step("kg", "unit_convert", { value: "{{input.n}}", from_unit: "lb", to_unit: "kg" })], [], {
  n: 100,
});

async function project(script) {
  const [server, cwd] = [await modelServer(script), tempDir({ "package.json": "{}" })];
  const run = (...args) => stepwell(args, { cwd, env: server.env });
  const runs = async () => (await run("runs", "--json")).stdout;
  return { server, cwd, run, runs, read: (file) => readFileSync(join(cwd, file), "utf8") };
}

test("a faulty spec is repaired without losing its policy, run and saved, and the model sees no personal data", async () => {
  const script = [proposing(LEAKY, ["privacy_strict"]), proposing(LEAKY), proposing(SAFE), "An invoice is late."];
  const { server, run, read } = await project(script);
  const { code, json, stdout, stderr } = await run("plan", REQUEST, "--yes", "--save", "workflows/tidy.yaml", "--json");
  expect([code, json.spec.policies]).toEqual([0, ["privacy_strict"]]);
  expect(json.output).toMatchObject({ verified: true, result: { summary: "An invoice is late." } });
  expect(server.requests[2].text).toContain("{{input.text}} may hold personal data");
  expect(server.requests.map(({ text }) => text.includes("[EMAIL_1]") && !text.includes("nora"))).toEqual(
    Array(4).fill(true),
  );

  expect(stdout + stderr).not.toContain(WHY);
  const logged = read("audit/audit.log");
  expect(JSON.parse(logged.split("\n").find((line) => line.includes(WHY)))).toMatchObject({
    trace_id: json.run_id,
    cot: WHY,
    plan: ["pii_redact", "summarize"],
  });
  expect(logged + read("workflows/tidy.yaml")).not.toContain("nora");
  expect((await run("run", "tidy", "--input", '{"text": "Hello there."}')).code).toBe(0);
  expect((await run("plan", REQUEST, "--save", "workflows/tidy.yaml")).stderr).toContain("exists already");
});

test("a model that keeps breaking a required policy gets nothing run or saved", async () => {
  const { server, run, runs, cwd } = await project(proposing(LEAKY));
  const { code, json } = await run(
    "plan",
    REQUEST,
    "--policy",
    "privacy_strict",
    "--yes",
    "--save",
    "x.json",
    "--json",
  );
  expect([code, json.error.code, server.requests.length]).toEqual([2, "no_plan", 3]);
  expect(json.error.message).toContain("may hold personal data");
  expect(await runs()).not.toContain("tidy");
  expect(existsSync(join(cwd, "x.json"))).toBe(false);
});

test("a placeholder is put back in the input, and refused in the spec", async () => {
  const checking = (data) => [step("check", "validate_schema", { data, schema: { format: "email" } })];
  const script = [proposing(checking("[EMAIL_1]")), proposing(checking("{{input.to}}"), [], { to: "[EMAIL_1]" })];
  const { server, run } = await project(script);
  const { json } = await run("plan", "Check the address nora@example.org", "--yes", "--json");
  expect(json.output.result.data).toBe("nora@example.org");
  expect(server.requests[1].text).toContain("The spec holds a placeholder");
});

test("with nobody to approve, nothing runs, and the very spec that was shown can be run later", async () => {
  const { run, runs } = await project(CONVERT);
  const { code, json } = await run("plan", "Convert 100 pounds to kilograms", "--json");
  expect([code, json.status]).toEqual([0, "planned"]);
  expect(await runs()).not.toContain("tidy");
  const later = await run("run", json.spec_file, "--input", `@${json.input_file}`, "--json");
  expect(later.json.output.result.value).toBe(45.359237);
});

test.each([
  ["y", "value: 45.359237\nunit: kg\ndimension: mass\n"],
  [KEYS.enter, ""],
])("in a terminal the spec is shown, and %j decides", async (key, result) => {
  const { server, cwd } = await project(CONVERT);
  const command = startStepwell(["plan", "Convert 100 pounds to kilograms"], { cwd, env: server.env, terminal: true });
  await command.reply(/tool_name: unit_convert[\s\S]*Run this\?/, key);
  expect(await command.done).toMatchObject({ code: 0, stdout: result });
});

test("a request that no tool can meet, and a missing model, are refused with the reason", async () => {
  const { server, run, cwd } = await project(proposing([]));
  expect((await run("plan", "Bake a cake")).stderr).toContain("no way to do this with the project's tools");
  expect(server.requests).toHaveLength(1);
  expect((await stepwell(["plan", "Bake a cake"], { cwd })).stderr).toContain("STEPWELL_MODEL");
});

test("a saved spec whose workflow_id is taken gets a free one", async () => {
  const { run, read } = await project(CONVERT);
  for (const file of ["one", "two"]) await run("plan", "Convert 100 lb", "--save", `workflows/${file}.json`);
  expect(JSON.parse(read("workflows/two.json")).workflow_id).toBe("tidy_2");
  expect((await run("run", "tidy", "--input", '{"n": 1}')).code).toBe(0);
});
