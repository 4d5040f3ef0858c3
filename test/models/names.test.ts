import { expect, test } from "vitest";
import { Models } from "../../src/models/models.js";
import { OFFLINE_LABEL } from "../../src/models/offline.js";
import { asking, failure, modelOf } from "./support.js";

test.each([
  [undefined, {}, /No model is set.*--model.*STEPWELL_MODEL.*offline/s],
  ["gpt-5", {}, /no model "gpt-5".*openai\/MODEL/],
  ["constructor/x", {}, /no model "constructor\/x"/],
  ["opnai/gpt-5", {}, /Did you mean "?openai\/gpt-5/],
  ["openai/gpt-5", { OPENAI_API_KEY: " " }, /Set OPENAI_API_KEY/],
  ["openai/gpt-5", { OPENAI_API_KEY: "sk-one\ntwo" }, /OPENAI_API_KEY holds a line break/],
  ["compatible/m", {}, /Set STEPWELL_BASE_URL/],
  ["compatible/m", { STEPWELL_BASE_URL: "localhost:8080" }, /STEPWELL_BASE_URL must .* http/],
  ["cli/claude", { PATH: "" }, /needs the program "claude"/],
])("%s with %j is refused before any call", (model, env, message) => {
  expect(() => modelOf(model, env)).toThrow(
    expect.objectContaining({ code: "no_model", message: expect.stringMatching(message) }),
  );
});

test.each([
  [{ a: 7 }, /models.a: it must be a name/],
  [{ a: { model: "offline", temprature: 1 } }, /no option "temprature"/],
  [{ a: { model: "offline", temperature: 1 } }, /temperature does not apply to offline/],
  [{ a: { command: "llm -m x" } }, /command must be a list/],
  [{ a: { model: "ollama/m", price: { input: 1 } } }, /price must be/],
  [{ a: "b", b: "a" }, /circle/],
])("the settings %j are refused", (models, message) => {
  expect(() => new Models({ models }, {}).get("a")).toThrow(message);
});

test("names lead to models, and other names for one model share its limits", () => {
  const price = { input: 1, output: 4 };
  const named = { "ollama/m": { price, concurrency: 2 }, fast: "ollama/m", lone: { model: "fast", concurrency: 1 } };
  const models = new Models({ models: named }, { STEPWELL_MODEL: "fast" });
  expect(models.get()).toBe(models.get("ollama/m"));
  expect(models.get("lone")).toMatchObject({ id: "ollama/m", terms: { price, concurrency: 1 } });
});

test.each([
  ["ollama/m", {}, false],
  ["ollama/m:120b-cloud", {}, true],
  ["compatible/m", { STEPWELL_BASE_URL: "http://192.168.1.4:8080" }, false],
  ["compatible/m", { STEPWELL_BASE_URL: "https://10.example.com" }, true],
  [{ model: "compatible/m", local: true }, { STEPWELL_BASE_URL: "https://gpu.example.com" }, false],
  ["openai/m", { OPENAI_API_KEY: "key" }, true],
])("%j with %j needs the internet: %s", (model, env, expected) => {
  expect(modelOf(model, env).needsInternet).toBe(expected);
});

test("keys are scrubbed wherever they were set, and placeholders are not", () => {
  const model = { model: "ollama/m", apiKey: "none", headers: { authorization: "Bearer header-secret" } };
  const { scrub } = new Models({ model }, { MISTRAL_API_KEY: "mistral-secret" });
  expect(scrub("none of header-secret or mistral-secret")).toBe("none of [redacted] or [redacted]");
});

test("offline gives a labelled summary made of the input's own sentences", async () => {
  const notes = [
    "The pump failed at noon.",
    "Thanks, all.",
    "A stuck valve had starved the pump.",
    "The valve was replaced.",
  ];
  const { text } = await modelOf("offline").generate(asking("Summarise.", { input: { notes: notes.join(" ") } }));
  expect(text).toBe(`${OFFLINE_LABEL}\n\n- ${notes[0]}\n- ${notes[2]}\n- ${notes[3]}\n`);
});

test("offline refuses a typed reply", async () => {
  const error = await failure(modelOf("offline").generate(asking("Judge.", { schema: { type: "object" } })));
  expect(error).toMatchObject({ code: "model_unsupported", retryable: false });
});
