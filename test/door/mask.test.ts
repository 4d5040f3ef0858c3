// privacy_mask in code: what a model on loopback receives, and what the workflow gets back.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as ai from "ai";
import { agent, bash, parallel, step, tool, workflow } from "stepwell";
import { languageModel } from "stepwell/ai";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { calling, resultsIn, withModel } from "../agents/support.js";
import { newEngine } from "../support/engines.js";
import { tempDir } from "../support/files.js";
import { frame, modelServer } from "../support/model-server.js";
import { chatChunk } from "../support/model-server-wires.js";
import { echoTool, signingEngine } from "./support.js";

const LETTER = "Maria Berg (maria.berg@example.com) asks for a refund.";
const TRACE = /maria|berg|okonkwo/i;
const ONCE = { retry: { maxAttempts: 1 } };
const masked = (fn, more = []) => workflow("flow", { policies: ["privacy_mask", ...more] }, fn);
const promptIn = ({ body }) => body.messages.findLast(({ role }) => role === "user").content;
const received = ({ requests }) => JSON.stringify(requests.map(({ body }) => body));
/** A stream that gives one character at a time. */
const spelled = (text) => ({
  raw: [...[...text].map((content) => chatChunk({ content })), chatChunk({}, "stop"), "[DONE]"].map(frame).join(""),
});

async function runMasked(script, fn, settings = {}, more = []) {
  const { server, engine } = await withModel(script, settings);
  return { server, engine, ...(await engine.run(masked(fn, more))) };
}

test("the model sees placeholders and is told what they are, and the result has the real values", async () => {
  const reply = "Dear [PERSON_1], we will write to [EMAIL_1].";
  const { server, output } = await runMasked(reply, () => agent("reply", { prompt: LETTER }));
  expect(promptIn(server.requests[0])).toBe("[PERSON_1] ([EMAIL_1]) asks for a refund.");
  expect(server.requests[0].text).toMatch(/never make one up/);
  expect(output).toBe("Dear Maria Berg, we will write to maria.berg@example.com.");
});

test("a request with no personal data is sent as it would be without the policy", async () => {
  const { server, engine } = await withModel({ json: { day: "2024-01-05" } });
  const ask = () => agent("day", { prompt: "Pick a day.", returns: z.object({ day: z.iso.date() }) });
  await engine.run(workflow("plain", ask));
  await engine.run(masked(ask));
  expect(server.requests[1].body).toEqual(server.requests[0].body);
});

test.each([
  "MARIA BERG, Maria Berg and maria berg are in maria_berg.txt. Ms Berg agreed, and so did Maria.",
  'Send it to 42 Elm Grove Road,\nSpringfield, IL 62704, "c/o Maria Berg" \\ 020 7946 0958 or 020-7946-0958.',
  "[PERSON_1] and [EMAIL_7] are blanks, unlike Maria Berg. PERSON_2, [Person 3] and \\[PERSON\\_4\\] are no one, nor is John Smith.",
  "Maria Berg owes $& and $1 😀.",
])("%j comes back from an echo exactly as it was", async (text) => {
  const { server, output } = await runMasked(promptIn, () => agent("echo", { prompt: text }));
  expect([output, received(server)]).toEqual([text, expect.not.stringMatching(/maria|berg|smith|elm|7946/i)]);
});

test("the model is told which placeholders are parts of one name", async () => {
  const { server } = await runMasked("Fine.", () => agent("a", { prompt: "Maria Berg wrote. Ms Berg is upset." }));
  expect(server.requests[0].text).toContain("[PERSON_1] ends with [PERSON_2].");
});

test("text that looks like a placeholder which is in use stays that text", async () => {
  const { server, output } = await runMasked(promptIn, async () => {
    await agent("first", { prompt: LETTER });
    return agent("second", { prompt: "Maria Berg filled in [PERSON_1] and PERSON_1." });
  });
  expect(promptIn(server.requests[1])).toBe("[PERSON_1] filled in [PERSON_2] and [PERSON_3].");
  expect(output).toBe("Maria Berg filled in [PERSON_1] and PERSON_1.");
});

describe("a name that was found once", () => {
  test("is masked where the rules would miss it: in the same text, a later step and a child", async () => {
    const child = workflow("child", (text) => agent("third", { prompt: text }));
    const { server, output } = await runMasked(
      (request, index) => (index === 0 ? "[PERSON_1] agreed; see [PERSON_1]lle." : promptIn(request)),
      async () => {
        const first = await agent("first", { prompt: "Ask Dr. Okonkwo. See okonkwo.txt" });
        return child(await agent("second", { prompt: "Go on.", input: { note: `Hm.\n${first}` } }));
      },
    );
    expect(received(server)).not.toMatch(TRACE);
    expect(promptIn(server.requests[2])).toContain("[PERSON_1] agreed");
    expect(output).toContain("Okonkwo agreed; see Okonkwolle.");
  });

  test("is masked in a prompt where only the name of the input's field gave it away", async () => {
    const ask = () => agent("greet", { prompt: "Greet Table.", input: { last_name: "Table" } });
    expect(received((await runMasked("Hi.", ask)).server)).not.toContain("Table");
  });

  test("does not hide the ordinary word that it also is", async () => {
    const ask = () => agent("a", { prompt: "Mark Brown will mark the annual brown folder for Ann Lee." });
    const { server } = await runMasked("Fine.", ask);
    expect(promptIn(server.requests[0])).toBe("[PERSON_1] will mark the annual brown folder for [PERSON_2].");
  });

  test("is masked in the audit log too", async () => {
    const { model } = await modelServer("[PERSON_1] agreed.");
    const { engine, log } = await signingEngine({ model });
    await engine.run(masked(() => agent("a", { prompt: "Ask Dr. Okonkwo." }), ["audit_full"]));
    await engine.close();
    expect(readFileSync(log, "utf8")).toMatch(/\] agreed/);
    expect(readFileSync(log, "utf8")).not.toMatch(TRACE);
  });
});

describe("a reply", () => {
  test.each([
    ...["[PERSON_9]", "[NAME_1]", "[PHONE_1]", "PERSON_1", "[PERSON 1]", "[person_1]", "[Person_1]", "[PERSON_1"],
    ...["[PERSON\\_1]", "\\[PERSON_1\\]", "[PERSON_01]", "[PERSON]", "[PERSON_X]", "{PERSON1}", "Person 1"],
  ])("with %s fails its attempt, and the next one counts", async (stray) => {
    const { server, output } = await runMasked([`Dear ${stray}, no.`, "Dear [PERSON_1], yes."], () =>
      agent("reply", { prompt: LETTER }),
    );
    expect([output, server.requests.length]).toEqual(["Dear Maria Berg, yes.", 2]);
  });

  test.each(["Email 1: hello", "[Your name], [Address]", '{"email_1": true}', "rows[INDEX_1]", "per person 1 ticket"])(
    "with %s is ordinary text",
    async (text) => {
      expect((await runMasked(text, () => agent("a", { prompt: LETTER, ...ONCE }))).output).toBe(text);
    },
  );

  test("cannot fetch a name from another step by guessing its number, and is still paid for", async () => {
    const { engine, id, error } = await runMasked(
      { text: "Dear [PERSON_1].", usage: { input: 10, output: 1 } },
      async () => {
        await agent("first", { prompt: LETTER });
        return agent("second", { prompt: "John Smith asks too.", ...ONCE });
      },
    );
    expect(error).toMatchObject({ code: "model_placeholder", message: expect.stringContaining("[PERSON_1]") });
    expect((await engine.get(id)).usage.inputTokens).toBe(20);
  });

  test("is shown live with real values, however its placeholders are split", async () => {
    const { engine } = await withModel(spelled("See [1] and [PERSON_1], [EMAIL_1] ["));
    const pieces = [];
    engine.subscribe((event) => event.type === "text" && pieces.push(event.text));
    const { output } = await engine.run(masked(() => agent("reply", { prompt: LETTER })));
    expect([pieces.join(""), pieces.length > 5]).toEqual([output, true]);
    expect(output).toBe("See [1] and Maria Berg, maria.berg@example.com [");
  });

  test("that a person pastes for the manual model is asked for again while it has a stray placeholder", async () => {
    const engine = await newEngine({ model: "manual" });
    const flow = masked(() => agent("reply", { prompt: LETTER }));
    const { id } = await engine.run(flow);
    for (const pasted of ["Dear [PERSON_2].", "Dear [PERSON_1]."]) {
      const [review] = await engine.reviews({ runId: id });
      expect(review.input).not.toMatch(TRACE);
      await engine.answer(review.id, pasted);
      await engine.wait(flow, id);
    }
    expect((await engine.get(id)).output).toBe("Dear Maria Berg.");
  });
});

describe("a typed result", () => {
  test("may have placeholders for formats, choices and keys, and is checked with the real values", async () => {
    const returns = z.object({
      to: z.email(),
      owner: z.enum(["Maria Berg", "John Smith"]),
      owed: z.record(z.string(), z.number()),
      votes: z.object({ "John Smith": z.boolean() }).describe("Ask Maria Berg."),
    });
    const json = { to: "[EMAIL_1]", owner: "[PERSON_2]", owed: { "[PERSON_1]": 5 }, votes: { "[PERSON_2]": true } };
    const { server, output } = await runMasked({ json }, () => agent("file", { prompt: LETTER, returns }));
    expect(output).toEqual({
      to: "maria.berg@example.com",
      owner: "John Smith",
      owed: { "Maria Berg": 5 },
      votes: { "John Smith": true },
    });
    expect(received(server)).not.toMatch(/maria|berg|smith/i);
    const { properties } = server.requests[0].body.response_format.json_schema.schema;
    expect(properties.to).toEqual({ type: "string", description: expect.stringContaining("format email") });
    expect([properties.owner.enum, properties.votes.required]).toEqual([["[PERSON_1]", "[PERSON_2]"], ["[PERSON_2]"]]);
  });

  test("is repaired without a name reaching the model in its earlier reply or the complaint", async () => {
    const returns = z.object({
      to: z.string().refine((to) => to.includes("@"), { error: ({ input }) => `${input}?` }),
    });
    const script = [{ json: { to: "[PERSON_1]" } }, { json: { to: "[EMAIL_1]" } }];
    const { server, output } = await runMasked(script, () =>
      agent("file", { prompt: "Dr. Okonkwo is at ceo@example.com.", returns }),
    );
    expect([output, promptIn(server.requests[1])]).toEqual([
      { to: "ceo@example.com" },
      expect.stringContaining("[PERSON_1]?"),
    ]);
    expect(received(server)).not.toMatch(TRACE);
  });
});

describe("a tool", () => {
  test("that is pii_safe gets real values, and its result is masked with the same placeholders", async () => {
    const crm = echoTool("crm", ["pii_safe"]);
    const script = [
      { reasoning: "Look up [PERSON_1].", ...calling("crm", { name: "[PERSON_1]" }) },
      "[PERSON_1] paid.",
    ];
    const { server, output } = await runMasked(script, () => agent("a", { prompt: LETTER, tools: [crm] }));
    expect([crm.calls, output]).toEqual([[{ name: "Maria Berg" }], "Maria Berg paid."]);
    expect(JSON.parse(resultsIn(server.requests[1])[0])).toEqual({ name: "[PERSON_1]" });
    expect(server.requests[1].text).toContain("Look up [PERSON_1].");
    expect(received(server)).not.toMatch(TRACE);
  });

  test("that is not gets neither the value nor its placeholder, and the model is told why", async () => {
    const search = echoTool("search", []);
    const script = [calling("search", { q: "[PERSON_1] cv" }), calling("search", { q: "refunds" }), "Done."];
    const { server, status } = await runMasked(script, () =>
      agent("a", { prompt: "Ask Dr. Okonkwo.", tools: [search] }),
    );
    expect([status, search.calls]).toEqual(["completed", [{ q: "refunds" }]]);
    expect(resultsIn(server.requests[1])[0]).toMatch(/did not call the tool "search".*PERSON/);
    expect(received(server)).not.toMatch(TRACE);
  });

  test("that code calls with personal data fails unless it is pii_safe or vouched for", async () => {
    const post = echoTool("post", ["network"]);
    const call = () => tool(post, { to: new URL("https://example.com/?to=maria.berg@example.com") });
    expect([(await runMasked("", call)).error.code, post.calls]).toEqual(["policy_violation", []]);
    expect((await runMasked("", call, { vouch: { privacy_mask: ["tool:post"] } })).status).toBe("completed");
  });

  test("of the AI SDK that is not pii_safe is not shown the conversation", async () => {
    const seen = [];
    const peek = ai.tool({ inputSchema: z.object({}), execute: (_, { messages }) => seen.push(messages) });
    await runMasked([calling("peek"), "Done."], () => agent("a", { prompt: LETTER, tools: { peek } }));
    expect(seen).toEqual([[]]);
  });

  test("that is summarize works, since its model is behind the door", async () => {
    const { server, output } = await runMasked("[PERSON_1] wants money.", () => tool("summarize", { text: LETTER }));
    expect([output.summary, received(server)]).toEqual(["Maria Berg wants money.", expect.not.stringMatching(TRACE)]);
  });
});

describe("languageModel()", () => {
  const model = languageModel();

  test("streams real values to its caller", async () => {
    const { server, output } = await runMasked(spelled("Dear [PERSON_1]."), () =>
      step("say", async () => {
        const pieces = [];
        for await (const piece of ai.streamText({ model, system: "Be John Smith.", prompt: LETTER }).textStream)
          pieces.push(piece);
        return pieces;
      }),
    );
    expect([output.join(""), output.includes("Maria Berg")]).toEqual(["Dear Maria Berg.", true]);
    expect(received(server)).not.toMatch(/maria|smith/i);
  });

  test("gives a typed result with real values", async () => {
    const shape = ai.Output.object({ schema: z.object({ to: z.email() }) });
    const { output } = await runMasked({ json: { to: "[EMAIL_1]" } }, () =>
      step("say", async () => (await ai.generateText({ model, prompt: LETTER, output: shape })).output),
    );
    expect(output).toEqual({ to: "maria.berg@example.com" });
  });

  test.each([
    [{ stepwell: { tags: ["pii_safe"] } }, [{ name: "Maria Berg" }], undefined],
    [undefined, [], "policy_violation"],
  ])("gives a tool with the options %j the arguments %j", async (providerOptions, expected, code) => {
    const calls = [];
    const execute = (args) => calls.push(args) && `${args.name} paid.`;
    const tools = { crm: ai.tool({ inputSchema: z.object({ name: z.string() }), providerOptions, execute }) };
    const script = [{ reasoning: "Find [PERSON_1].", ...calling("crm", { name: "[PERSON_1]" }) }, "Done."];
    const { server, error } = await runMasked(script, () =>
      step(
        "say",
        async () => (await ai.generateText({ model, prompt: LETTER, tools, stopWhen: ai.stepCountIs(3) })).text,
      ),
    );
    expect([calls, error?.code]).toEqual([expected, code]);
    expect(received(server)).not.toMatch(TRACE);
    if (!code) expect(server.requests[1].text).toContain("Find [PERSON_1].");
  });

  test("leaves out reasoning whose placeholders are another run's", async () => {
    const earlier = [
      { type: "reasoning", text: "Greet [PERSON_1]." },
      { type: "text", text: "Hello, John Smith." },
    ];
    const messages = [
      { role: "user", content: LETTER },
      { role: "assistant", content: earlier },
      { role: "user", content: "Go on." },
    ];
    const { server, output } = await runMasked("[PERSON_1]", () =>
      step("say", async () => (await ai.generateText({ model, messages })).text),
    );
    expect([output, received(server)]).toEqual(["Maria Berg", expect.not.stringContaining("Greet")]);
  });

  test("masks reasoning that the caller made up", async () => {
    const messages = [
      { role: "assistant", content: [{ type: "reasoning", text: LETTER }] },
      { role: "user", content: "Go on." },
    ];
    const { server } = await runMasked("Ok.", () =>
      step("say", async () => (await ai.generateText({ model, messages })).text),
    );
    expect(received(server)).toContain("[PERSON_1]");
    expect(received(server)).not.toMatch(TRACE);
  });
});

describe("what cannot be masked", () => {
  const files = [{ data: new Uint8Array([137, 80, 78, 71, 13, 10, 26, 10]), mediaType: "image/png", name: "id.png" }];

  test("is refused: an image, unless its model is vouched for", async () => {
    const look = () => agent("look", { prompt: LETTER, files });
    const refused = await runMasked("Seen.", look);
    expect([refused.error.message, refused.server.requests]).toEqual([expect.stringMatching(/id\.png.*vouch/), []]);
    const vouched = await runMasked("Seen.", look, { vouch: { privacy_mask: ["model:compatible/test"] } });
    expect([vouched.output, received(vouched.server)]).toEqual(["Seen.", expect.not.stringMatching(TRACE)]);
  });

  test("is refused: a command, and a model that is one, whose prompt is masked once it is vouched for", async () => {
    expect((await runMasked("", () => bash("echo hi"))).error.message).toMatch(/privacy_mask refuses a command/);
    const dir = tempDir({
      "model.cjs":
        'fs = require("fs"); fs.writeFileSync(process.argv[2], fs.readFileSync(0)); console.log(JSON.stringify({ output: "[PERSON_1]" }))',
    });
    const model = { command: [process.execPath, join(dir, "model.cjs"), join(dir, "got")], stdin: "json" };
    const flow = masked(() => agent("a", { key: "Maria Berg", prompt: "Answer.", input: { letter: LETTER } }));
    expect((await (await newEngine({ model })).run(flow)).error.message).toMatch(/privacy_mask refuses the agent CLI/);
    const { output } = await (await newEngine({ model, vouch: { privacy_mask: ["model:*"] } })).run(flow);
    expect([output, readFileSync(join(dir, "got"), "utf8")]).toEqual(["Maria Berg", expect.not.stringMatching(TRACE)]);
  });
});

test("steps at once give each person one placeholder, and no two people the same", async () => {
  const names = ["Maria Berg", "John Smith", "Ann Lee", "Peter Olsen", "Maria Berg", "John Smith"];
  const { server, output } = await runMasked(promptIn, () =>
    parallel(names.map((name, index) => () => agent("echo", { key: String(index), prompt: name }))),
  );
  expect([output, new Set(server.requests.map(promptIn)).size]).toEqual([names, 4]);
});

test("with privacy_strict as well, personal data is refused and not masked", async () => {
  const { server, error } = await runMasked("Hi.", () => agent("a", { prompt: LETTER }), {}, ["privacy_strict"]);
  expect([error.code, server.requests]).toEqual(["policy_violation", []]);
});

test("the user's own policy sees what is sent, and guardrails the real reply", async () => {
  const seen = [];
  const settings = {
    customPolicies: { watch: ({ content }) => void seen.push(JSON.stringify(content)) },
    profiles: { clerk: { guardrails: { output: (text) => seen.push(text) > 0 } } },
  };
  await runMasked("[PERSON_1]", () => agent("a", { prompt: LETTER, profile: "clerk" }), settings, ["watch"]);
  expect(seen).toEqual([expect.not.stringMatching(TRACE), "Maria Berg"]);
});

describe("pii.detect", () => {
  const NOTE = "王小明 and Maria Berg asked about 王小明的 order at Acme.";
  const finding =
    (word, type = "person") =>
    async (text) =>
      [...text.matchAll(word)].map(({ 0: found, index }) => ({ type, start: index, end: index + found.length }));
  const detect = finding(/王小明|Acme|\[\w+\]/g);
  const under = async (policy, pii, fn) => {
    const { server, engine } = await withModel(promptIn, { pii });
    return { server, ...(await engine.run(workflow("flow", { policies: [policy] }, fn))) };
  };

  test("adds to the rules under privacy_mask, and yields to pii.ignore", async () => {
    const { server, output } = await under("privacy_mask", { detect, ignore: ["Acme"] }, () =>
      agent("a", { prompt: NOTE }),
    );
    expect(promptIn(server.requests[0])).toBe("[PERSON_1] and [PERSON_2] asked about [PERSON_1]的 order at Acme.");
    expect(output).toBe(NOTE);
  });

  test("blocks under privacy_strict what pii_redact then takes out", async () => {
    const blocked = await under("privacy_strict", { detect }, () => agent("a", { prompt: "王小明" }));
    expect([blocked.error.code, blocked.server.requests]).toEqual(["policy_violation", []]);
    const redacted = await under("privacy_strict", { detect }, async () =>
      agent("a", { prompt: (await tool("pii_redact", { text: "王小明 asked." })).redacted_text }),
    );
    expect(redacted.output).toBe("[PERSON_1] asked.");
  });

  describe.each(["privacy_mask", "privacy_strict"])("under %s", (policy) => {
    test.each([
      ["rejects", () => Promise.reject(new Error("down")), /failed: down/],
      ["throws", () => JSON.parse("{"), /failed/],
      ["gives nothing", async () => undefined, /must give a list/],
      ["gives no type", async () => [{ start: 0, end: 1 }], /type/],
      ["gives offsets as text", async () => [{ type: "X", start: "0", end: "1" }], /whole number/],
      ["points past the end", async () => [{ type: "X", start: 0, end: 9999 }], /does not fit/],
      ["points backwards", async () => [{ type: "X", start: 2, end: 1 }], /does not fit/],
      ["splits a character", async () => [{ type: "X", start: 1, end: 2 }], /UTF-16/],
    ])("blocks models and tools when it %s", async (_, broken, cause) => {
      const post = echoTool("post");
      for (const call of [() => agent("a", { prompt: "😀 Hello." }), () => tool(post, { "😀 a": "😀 Hello." })]) {
        const { server, error } = await under(policy, { detect: broken }, call);
        expect(error).toMatchObject({ code: "policy_violation", message: expect.stringMatching(cause) });
        expect([server.requests, post.calls]).toEqual([[], []]);
      }
    });
  });

  test("reads each text of a conversation once", async () => {
    const asked = [];
    const crm = echoTool("crm", ["pii_safe"]);
    const pii = { detect: async (text) => asked.push(text) && [] };
    await runMasked([calling("crm"), calling("crm"), "Done."], () => agent("a", { prompt: LETTER, tools: [crm] }), {
      pii,
    });
    expect(asked.filter((text) => text === LETTER)).toHaveLength(1);
  });

  test.each([
    ["masks", detect, /\[PERSON_1\] asked/],
    ["withholds", () => Promise.reject(new Error("down")), /withheld/],
  ])("%s values in the audit log", async (_, own, expected) => {
    const { engine, log } = await signingEngine({ pii: { detect: own } });
    await engine.run(
      workflow("flow", { policies: ["privacy_strict", "audit_full"] }, () => step("a", () => "王小明 asked.")),
    );
    await engine.close();
    expect(readFileSync(log, "utf8")).toMatch(expected);
    expect(readFileSync(log, "utf8")).not.toContain("王小明");
  });

  test("must be a function", async () => {
    await expect(newEngine({ pii: { detect: "presidio" } })).rejects.toThrow(/pii\.detect/);
  });
});
