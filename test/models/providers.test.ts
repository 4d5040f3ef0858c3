import { inspect } from "node:util";
import { createAnthropic } from "@ai-sdk/anthropic";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { latch } from "../support/engines.js";
import { modelServer, TEST_KEY } from "../support/model-server.js";
import { asking, askTyped, failure, modelOf } from "./support.js";

const Verdict = z.object({ passed: z.boolean(), feedback: z.string().optional() });
const lookUp = { name: "look_up", description: "Finds a word.", input: z.toJSONSchema(z.object({ word: z.string() })) };

const CLIENTS = [
  ["compatible", "chat", (server) => server.provider("compatible")],
  ["openai, by chat completions", "chat", (server) => server.provider("openai")],
  ["openai, by the Responses API", "responses", (server) => server.provider("openai", { api: "responses" })],
  ["anthropic", "anthropic", (server) => server.provider("anthropic", { model: "anthropic/claude-sonnet-4-5" })],
  ["google", "google", (server) => server.provider("google")],
  [
    "an AI SDK object",
    "anthropic",
    ({ url }) => createAnthropic({ baseURL: url, apiKey: TEST_KEY })("claude-sonnet-4-5"),
  ],
];

describe.each(CLIENTS)("%s", (name, wire, choose) => {
  async function serve(script) {
    const server = await modelServer(script);
    return { server, model: modelOf(choose(server)) };
  }

  test("streams text as it comes, and reports usage", async () => {
    const seen = latch();
    const { server, model } = await serve({ text: "Tide turns early.", pause: seen, usage: { input: 12, output: 3 } });
    const pieces = [];
    const onText = (text) => seen.open(pieces.push(text));
    const reply = await model.generate(asking("When?", { system: "Be brief.", onText }));
    expect(reply).toMatchObject({
      text: "Tide turns early.",
      usage: { inputTokens: 12, outputTokens: 3 },
      warnings: [],
    });
    expect(pieces).toEqual(["Tide ", "turns ", "early."]);
    expect(server.requests).toMatchObject([{ wire, text: "Be brief.\nWhen?" }]);
    expect(JSON.stringify(server.requests[0].headers)).toContain(TEST_KEY);
  });

  test("sends the schema and gives a typed reply", async () => {
    const { server, model } = await serve({ json: { passed: true, feedback: null } });
    expect((await askTyped(model, Verdict)).value).toStrictEqual({ passed: true });
    const { response_format, text, output_config, generationConfig } = server.requests[0].body;
    expect(JSON.stringify(response_format ?? text ?? output_config ?? generationConfig)).toContain('"feedback"');
  });

  test("calls a tool, and its recorded message carries the signature into the next turn", async () => {
    const toolCalls = [{ name: "look_up", input: { word: "neap" } }];
    const { server, model } = await serve([
      { reasoning: "I should look.", signature: "sig-77", toolCalls },
      "A low tide.",
    ]);
    const first = await model.generate(asking("Define neap.", { tools: [lookUp] }));
    expect(first.toolCalls).toEqual([{ id: expect.any(String), ...toolCalls[0] }]);
    expect(server.requests[0].tools).toEqual(["look_up"]);

    const recorded = JSON.parse(JSON.stringify(first.message));
    expect(recorded).toStrictEqual(first.message);
    const results = [{ id: first.toolCalls[0].id, name: "look_up", output: { meaning: "weak tide" } }];
    const messages = [...asking("Define neap.").messages, recorded, { role: "tool", results }];
    expect((await model.generate({ messages, tools: [lookUp] })).text).toBe("A low tide.");
    expect(server.requests[1].text).toContain("weak tide");
    // OpenAI's chat completions have no reasoning to send back.
    if (!name.includes("by chat")) expect(server.requests[1].text).toContain("sig-77");
  });

  test("sends images and PDFs", async () => {
    const { server, model } = await serve("Seen.");
    const [image, pdf] = [Buffer.from("image bytes"), Buffer.from("%PDF-1.7 bytes")];
    const files = [
      { data: new Uint8Array(image), mediaType: "image/png" },
      { data: `data:application/pdf;base64,${pdf.toString("base64")}`, mediaType: "application/pdf", name: "a.pdf" },
    ];
    await model.generate({ messages: [{ role: "user", text: "Look.", files }] });
    for (const part of [image.toString("base64"), pdf.toString("base64"), "image/png", "application/pdf"])
      expect(server.requests[0].text).toContain(part);
  });

  test("an error that echoes the key names the cause, and holds the key nowhere", async () => {
    const { server, model } = await serve({ status: 401, message: `Incorrect API key provided: ${TEST_KEY}` });
    const error = await failure(model.generate(asking("Hi.")));
    expect(error).toMatchObject({ code: "model_auth", retryable: false, details: { status: 401 } });
    expect(error.message).toContain("Incorrect API key provided: [redacted]");
    expect(inspect(error, { depth: null, showHidden: true })).not.toContain(TEST_KEY);
    expect(server.requests).toHaveLength(1);
  });

  test("a server's fault is left for the engine to retry", async () => {
    const { server, model } = await serve({ status: 503 });
    expect(await failure(model.generate(asking("Hi.")))).toMatchObject({ code: "model_unavailable", retryable: true });
    expect(server.requests).toHaveLength(1);
  });

  test("a reply that stops at the length limit fails, and its text is kept for inspection", async () => {
    const { model } = await serve({ text: "It was the best of", finish: "length", usage: { input: 4, output: 64 } });
    const error = await failure(model.generate(asking("Hi.")));
    expect(error).toMatchObject({ code: "model_length", retryable: false });
    expect(error.message).toMatch(/length limit, after 64 tokens.*maxOutputTokens/);
    expect(error.details).toEqual({ partialText: "It was the best of", usage: { inputTokens: 4, outputTokens: 64 } });
  });

  test.each(["cut", "reset", "error"])("half a stream that ends in %s is no reply", async (finish) => {
    const seen = latch();
    const { model } = await serve({ text: "Half", finish, pause: seen });
    const error = await failure(model.generate(asking("Hi.", { onText: seen.open })));
    expect(error).toMatchObject({ retryable: true, details: { partialText: "Half" } });
  });

  test("a reply that is all reasoning fails the attempt", async () => {
    const { model } = await serve({ reasoning: "The answer is 4." });
    expect(await failure(model.generate(asking("Hi.")))).toMatchObject({ code: "model_empty", retryable: true });
  });

  test("aborting closes the connection and throws the reason", async () => {
    const { server, model } = await serve({ text: "Never done", pause: latch() });
    const controller = new AbortController();
    const reason = new Error("Cancelled.");
    const request = asking("Hi.", { signal: controller.signal, onText: () => controller.abort(reason) });
    expect(await failure(model.generate(request))).toBe(reason);
    await server.requests[0].closed;
  });
});

test.each([
  ["openai/m", "OPENAI_BASE_URL", "OPENAI_API_KEY", "/v1/chat/completions"],
  ["anthropic/m", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "/v1/messages"],
  ["google/m", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "/v1beta/models/m:streamGenerateContent?alt=sse"],
  ["openrouter/maker/m:free", "OPENROUTER_BASE_URL", "OPENROUTER_API_KEY", "/v1/chat/completions"],
  ["deepseek/m", "DEEPSEEK_BASE_URL", "DEEPSEEK_API_KEY", "/v1/chat/completions"],
  ["ollama/m:8b", "OLLAMA_HOST", "OLLAMA_API_KEY", "/v1/chat/completions"],
  ["compatible/m", "STEPWELL_BASE_URL", "STEPWELL_API_KEY", "/v1/chat/completions"],
])("%s takes its address from %s and its key from %s", async (id, urlVariable, keyVariable, path) => {
  const server = await modelServer("Hello.");
  const { host, origin } = new URL(server.url);
  const env = { [urlVariable]: id.startsWith("ollama") ? host : origin, [keyVariable]: `${TEST_KEY}\r\n` };
  expect((await modelOf(id, env).generate(asking("Hi."))).text).toBe("Hello.");
  const [request] = server.requests;
  expect(request.path).toBe(path);
  expect(request.body.model ?? "m").toBe(id.slice(id.indexOf("/") + 1));
  expect(JSON.stringify(request.headers)).toContain(TEST_KEY);
});

test("a model's options reach the server, and a cost that the server reports is kept", async () => {
  const server = await modelServer({ text: "Hello.", usage: { input: 1, output: 2, cost: 0.25 } });
  const options = { maxOutputTokens: 50, temperature: 0, headers: { "x-team": "docs" } };
  const model = modelOf(server.provider("openrouter", { ...options, providerOptions: { openrouter: { top_k: 3 } } }));
  expect((await model.generate(asking("Hi."))).usage).toEqual({ inputTokens: 1, outputTokens: 2, cost: 0.25 });
  expect(server.requests[0]).toMatchObject({
    body: { max_tokens: 50, temperature: 0, top_k: 3 },
    headers: options.headers,
  });
});

test("a model with version 2 of the AI SDK's interface works", async () => {
  const parts = [
    { type: "text-delta", id: "0", delta: "Old but sound." },
    { type: "finish", finishReason: "stop", usage: { inputTokens: 2, outputTokens: 4 } },
  ];
  const doStream = async () => ({ stream: ReadableStream.from(parts) });
  const model = modelOf({ specificationVersion: "v2", provider: "acme.chat", modelId: "one", doStream });
  expect(model.id).toBe("acme/one");
  expect(await model.generate(asking("Hi."))).toMatchObject({ text: "Old but sound.", usage: { outputTokens: 4 } });
});
