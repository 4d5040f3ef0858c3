import { defineTool, tool, workflow } from "stepwell";
import { expect, test } from "vitest";
import { namedSchema } from "../../src/tools/builtin/named-schemas.js";
import { newEngine } from "../support/engines.js";
import { tempDir } from "../support/files.js";
import { modelServer } from "../support/model-server.js";

const calling = workflow("calling", ({ name, args }) => tool(name, args));
const call = async (name, args, config = {}) => (await newEngine(config)).run(calling, { name, args });

const REPORT =
  "The pump at the north well failed on Monday. Lunch was late. The pump needs a new seal before the well reopens.";

test("summarize with no model picks sentences, says so, and keeps within max_length", async () => {
  const { output } = await call("summarize", { text: { notes: REPORT }, max_length: 60 });
  expect(output).toEqual({ summary: "The pump needs a new seal before the well reopens.", method: "extractive" });
  expect((await call("summarize", { text: REPORT, max_length: 20 })).output.summary).toBe("The pump needs a…");
});

test("summarize uses the default model, and cuts a reply that is too long", async () => {
  const server = await modelServer("The pump failed and needs a seal.");
  const { output } = await call("summarize", { text: REPORT, max_length: 20 }, { model: server.model });
  expect(output).toMatchObject({ summary: "The pump failed…", method: "model" });
  expect(server.requests[0].text).toContain(REPORT);
});

test("summarize fails, and does not pick sentences instead, when the model fails or is missing", async () => {
  const server = await modelServer({ status: 401 });
  expect((await call("summarize", { text: REPORT }, { model: server.model })).status).toBe("failed");
  expect((await call("summarize", { text: REPORT, method: "model" })).error.code).toBe("no_model");
  expect((await call("summarize", { text: " " })).error.message).toContain("no text");
});

test("validate_schema passes on what fits, and names the field that does not", async () => {
  const good = await call("validate_schema", { data: "Good work", schema: "feedback_v1" });
  expect(good.output).toEqual({ valid: true, data: "Good work", schema: "feedback_v1 (built in)" });
  const bad = await call("validate_schema", { data: { text: "Hm", rating: 9 }, schema: "feedback_v1" });
  expect(bad.error).toMatchObject({ code: "invalid_data", message: expect.stringContaining("rating: must be <= 5") });
});

test("a file in schemas/ takes the place of a built-in schema, and a name cannot leave that folder", () => {
  const dir = tempDir({
    "schemas/Feedback_v1.YAML": "\ufefftype: number\r\n",
    "schemas/bad.json": "{\n,",
    "up.json": "{}",
  });
  expect(namedSchema("feedback_v1", [dir])).toEqual({ title: "feedback_v1", type: "number" });
  expect(() => namedSchema("../up", [dir])).toThrow('There is no schema "../up"');
  expect(() => namedSchema("bad", [dir])).toThrow("schemas/bad.json:2:");
});

test("a project's tool takes the place of a built-in one of the same name", async () => {
  const args = { value: 1, from_unit: "mi", to_unit: "km" };
  expect((await call("unit_convert", args)).output).toEqual({ value: 1.609344, unit: "km", dimension: "length" });
  const own = defineTool({ name: "unit_convert", description: "Ours.", input: { type: "object" }, run: () => "ours" });
  expect((await call("unit_convert", args, { tools: [own] })).output).toBe("ours");
});
