// Runs only with STEPWELL_TEST_LLAMA_URL set to a llama-server whose context is at most 8,192 tokens.
// It checks the protocol and not the answers, so any model will do.
import { agent, workflow } from "stepwell";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { newEngine } from "../support/engines.js";
import { asking, failure, modelOf } from "./support.js";

const baseUrl = process.env.STEPWELL_TEST_LLAMA_URL;
const llama = (options) => ({ model: "compatible/llama", baseUrl, temperature: 0, ...options });

describe.skipIf(!baseUrl)("a real llama-server", () => {
  test("streams text, and counts tokens", async () => {
    const model = modelOf(llama({ providerOptions: { compatible: { grammar: 'root ::= "the tide is in"' } } }));
    const pieces = [];
    const reply = await model.generate(asking("How is the tide?", { onText: (text) => pieces.push(text) }));
    expect([reply.text, pieces.join(""), reply.warnings]).toEqual(["the tide is in", "the tide is in", []]);
    expect(Math.min(pieces.length, reply.usage.inputTokens, reply.usage.outputTokens)).toBeGreaterThan(1);
  });

  test("gives a workflow a typed reply", async () => {
    const returns = z.object({ passed: z.boolean(), mood: z.enum(["calm", "rough"]).optional() });
    const flow = workflow("judge", () => agent("judge", { prompt: "Judge the sea.", returns }));
    const run = await (await newEngine({ workflows: [flow], model: llama() })).run(flow);
    expect([run.status, run.error]).toEqual(["completed", undefined]);
    expect(returns.parse(run.output)).toEqual(run.output);
  });

  test("a reply that reaches the length limit fails", async () => {
    const model = modelOf(llama({ maxOutputTokens: 8, providerOptions: { compatible: { ignore_eos: true } } }));
    const error = await failure(model.generate(asking("Go on for ever.")));
    expect(error).toMatchObject({ code: "model_length", details: { usage: { outputTokens: 8 } } });
  });

  test("a prompt that overflows the context fails, and is not worth retrying", async () => {
    const error = await failure(modelOf(llama()).generate(asking("tide ".repeat(20_000))));
    expect(error).toMatchObject({ code: "model_context", retryable: false });
  });
});
