import { agent, ask, defineTool, goal, review, step, waitFor, workflow } from "stepwell";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { approve, document, framesIn, newServer } from "./support.js";

const publish = workflow(
  "publish",
  {
    description: "Drafts and tightens.",
    input: z.object({ topic: z.string() }),
    output: z.object({ headline: z.string() }),
  },
  async ({ topic }) => {
    const draft = await step("draft", () => `On ${topic}`, { input: topic });
    await step("aside", () => 1, { input: null });
    return { headline: await step("edit", () => draft.toUpperCase(), { input: draft }) };
  },
);
const held = workflow("held", () => waitFor("go"));
const profiles = { writer: { description: "Writes." }, plain: {} };

test("a workflow is listed, started under a profile, and watched as a task or as a stream", async () => {
  const { engine, call, send, client } = await newServer({ workflows: [publish], profiles });
  expect((await call("GET", "/v1/workflows")).body.workflows).toMatchObject([
    {
      name: "publish",
      description: "Drafts and tightens.",
      input_schema: { required: ["topic"] },
      output_schema: { type: "object" },
    },
  ]);
  const request = { agent: "writer", input: { topic: "tides" }, session_id: null };
  const { status, body } = await call("POST", "/v1/workflows/publish", request);
  expect([status, body.task_id]).toEqual([202, body.run_id]);
  await client.wait(body.run_id);
  const output = { headline: "ON TIDES" };
  expect((await call("GET", `/v1/tasks/${body.run_id}`)).body).toEqual({
    task: { id: body.run_id, status: "completed", output },
  });
  expect((await engine.peek(body.run_id)).context.profile).toBe("writer");

  for (const response of [
    await send("POST", "/v1/workflows/publish?stream=true", request),
    await send("GET", `/v1/events?task_id=${body.run_id}`),
  ]) {
    const frames = framesIn(await response.text());
    expect(frames[0]).toMatchObject({ id: "1", type: "workflow_started" });
    expect(frames.at(-1)).toMatchObject({ id: String(frames.length), type: "workflow_completed", output });
  }
});

test("the guardrails of the profile that a request names hold for its run", async () => {
  const talk = workflow("talk", () => agent("say", { prompt: "Sum up.", input: "The secret is out." }));
  const careful = { guardrails: { input: (text) => !text.includes("secret") } };
  const { client } = await newServer({ workflows: [talk], profiles: { careful }, model: "offline" });
  const run = async (options) => client.wait((await client.start("talk", undefined, options)).run_id);
  expect((await run({})).status).toBe("completed");
  expect((await run({ agent: "careful" })).error.code).toBe("guardrail");
});

test.each([
  ["publish", { input: { topic: 5 } }, 422, "topic"],
  ["publish", {}, 422, "topic"],
  ["publish", { inputs: { topic: "a" } }, 422, "inputs"],
  ["publish", { input: { topic: "a" }, agent: "nobody" }, 404, "writer"],
  ["publish", { input: { topic: "a" }, session_id: "s", queue_mode: "steer" }, 422, "no chat to steer"],
  ["publish", { input: { topic: "a" }, queue_mode: "interrupt" }, 422, "session_id"],
  ["publsh", {}, 404, "Did you mean"],
])("starting %s with %j gives %i, says why and creates no run", async (name, request, status, reason) => {
  const { engine, call } = await newServer({ db: ":memory:", workflows: [publish], profiles });
  for (const query of ["", "?stream=true"])
    expect(await call("POST", `/v1/workflows/${name}${query}`, request)).toMatchObject({
      status,
      body: { error: { message: expect.stringContaining(reason) } },
    });
  expect(await engine.list()).toEqual([]);
});

test("an idempotency key gives one run to one caller, however many requests race", async () => {
  const { engine, client, clientOf, tokenFor } = await newServer({ workflows: [publish], profiles });
  const start = (who, topic = "a", more = {}) => who.start("publish", { topic }, { idempotencyKey: "k", ...more });
  const ids = await Promise.all(Array.from({ length: 10 }, async () => (await start(client)).run_id));
  expect([new Set(ids).size, (await engine.list()).length]).toEqual([1, 1]);
  const reused = { code: "conflict", message: expect.stringContaining("Idempotency-Key") };
  await expect(start(client, "b")).rejects.toMatchObject(reused);
  for (const more of [{ agent: "writer" }, { session_id: "s" }]) {
    await expect(start(client, "a", more)).rejects.toMatchObject(reused);
    const idempotencyKey = JSON.stringify(more);
    expect(await start(client, "a", { ...more, idempotencyKey })).toEqual(
      await start(client, "a", { ...more, idempotencyKey }),
    );
    await expect(start(client, "a", { idempotencyKey })).rejects.toMatchObject(reused);
  }
  expect((await start(clientOf(await tokenFor("run")))).run_id).not.toBe(ids[0]);
});

test("the runs of a session go one at a time, and an interrupt cancels those ahead", async () => {
  const { client } = await newServer({ workflows: [held, publish] });
  const first = await client.start("held", undefined, { session_id: "s" });
  const second = await client.start("publish", { topic: "a" }, { session_id: "s", queue_mode: "followup" });
  await client.wait(first.run_id);
  expect((await client.get(second.run_id)).steps).toEqual([]);
  await client.signal(first.run_id, "go", 7);
  expect((await client.wait(first.run_id)).output).toBe(7);
  expect((await client.wait(second.run_id)).status).toBe("completed");

  const third = await client.start("held", undefined, { session_id: "s" });
  const fourth = await client.start("publish", { topic: "b" }, { session_id: "s", queue_mode: "interrupt" });
  expect((await client.wait(fourth.run_id)).status).toBe("completed");
  expect((await client.peek(third.run_id)).status).toBe("cancelled");
});

test("runs, reviews and events come in pages that leave nothing out", async () => {
  const child = workflow("child", () => ask("Go?"));
  const parent = workflow("parent", () => child());
  const { engine, client } = await newServer({ workflows: [parent] });
  const runs = await Promise.all([1, 2, 3, 4].map(() => engine.run(parent)));
  const all = async (name, read) => {
    const items = [];
    for (let after: string; after !== null; ) {
      const page = await read({ limit: 2, after });
      expect(page[name].length).toBeGreaterThan(0);
      items.push(...page[name]);
      after = page.next;
    }
    return items;
  };
  const ids = runs.map(({ id }) => id).sort();
  expect((await all("runs", (page) => client.runs(page))).map((one) => one.run_id).sort()).toEqual(ids);
  expect(await all("runs", (page) => client.runs({ ...page, children: true }))).toHaveLength(8);
  expect(new Set((await all("reviews", (page) => client.reviews(page))).map((one) => one.review_id)).size).toBe(4);
  const events = await all("events", (page) => client.events(ids[0], page));
  expect(events.map(({ seq }) => seq)).toEqual((await engine.events(ids[0])).map(({ seq }) => seq));
  expect((await client.runs({ parent_id: ids[0] })).runs).toMatchObject([{ workflow: "child", parent_id: ids[0] }]);
  expect((await client.reviews({ run_id: ids[0] })).reviews).toHaveLength(1);
  expect((await client.reviews({ kind: "gate" })).reviews).toEqual([]);
  await expect(client.runs({ status: "done" })).rejects.toMatchObject({ details: { status: 422 } });
  await expect(client.reviews({ kind: "bogus" })).rejects.toMatchObject({ details: { status: 422 } });
  await expect(client.runs({ limit: 5000 })).rejects.toMatchObject({ details: { status: 422 } });
});

test("a reviewer edits at a gate; a bad answer names its field, and a second answer is a conflict", async () => {
  const gate = workflow("gate", () => review("Fine?", { title: "a" }, { returns: z.object({ title: z.string() }) }));
  const { engine, clientOf, tokenFor } = await newServer({ workflows: [gate] });
  const reviewer = clientOf(await tokenFor("review"));
  const run = await engine.run(gate);
  const [{ review_id: id }] = (await reviewer.reviews()).reviews;
  await expect(reviewer.answer(id, { ...approve, value: { title: 1 } })).rejects.toMatchObject({
    details: { status: 422, problems: ["value.title: must be string"] },
  });
  for (const _again of [1, 2]) await reviewer.answer(id, { ...approve, value: { title: "b" } });
  await expect(reviewer.answer(id, { action: "reject" })).rejects.toMatchObject({ details: { status: 409 } });
  expect((await reviewer.wait(run.id)).output).toEqual({ title: "b" });
  expect((await reviewer.review(id)).status).toBe("answered");
});

test("the rounds of a review are the earlier times that its question was asked", async () => {
  const rounds = workflow("rounds", async () => {
    await ask("Something else");
    const judge = async (text) => (await ask("Ready?", { input: text })).action === "approve";
    return goal((previous = "") => `${previous}x`, judge, { maxIters: 3 });
  });
  const { engine, client } = await newServer({ workflows: [rounds] });
  let run = await engine.run(rounds);
  for (const action of ["approve", "reject"]) {
    await client.answer(run.reviews[0].id, { action });
    run = await engine.wait(run.id);
  }
  expect((await client.rounds(run.reviews[0].id)).map(({ input, status }) => `${input} ${status}`)).toEqual([
    "x answered",
    "xx open",
  ]);
});

test("a step is read, edited against its hash, and only what depends on it is redone", async () => {
  const { client } = await newServer({ workflows: [publish] });
  const { run_id: id } = await client.start("publish", { topic: "a" }, { id: "odd/id ?#%" });
  await client.wait(id);
  const { hash, args } = await client.step(id, "dra");
  expect(args.input).toBe("a");
  expect((await client.get(id, { brief: true })).steps[0]).not.toHaveProperty("output");
  const forecast = await client.forecast(id, [{ step: "draft", value: "new" }]);
  expect(forecast.find(({ step }) => step === "edit").fate).toBe("redo");

  const receipt = await client.edit(id, "draft", "new", { expect: hash });
  expect((await client.wait(id)).output).toEqual({ headline: "NEW" });
  expect(await client.aftermath(receipt)).toMatchObject({ redone: [{ step: "edit" }], reused: [{ step: "aside" }] });
  await expect(client.edit(id, "draft", "late", { expect: hash })).rejects.toMatchObject({ details: { status: 409 } });
  expect(await client.history(id, "draft")).toMatchObject([
    { output: "On a" },
    { output: "new", edit: { by: "owner" } },
  ]);

  await client.change(id, [
    { step: "draft", value: "newer" },
    { step: "aside", rerun: true },
  ]);
  expect((await client.wait(id)).output).toEqual({ headline: "NEWER" });
  await client.rerun(id, "draft");
  expect((await client.wait(id)).output).toEqual({ headline: "ON A" });
});

test("a failed run is resumed, a waiting one cancelled, and finished ones pruned", async () => {
  const body = vi.fn().mockRejectedValueOnce(new Error("down")).mockResolvedValue(new Date(0));
  const flaky = workflow("flaky", () => step("call", body));
  const { engine, client, call } = await newServer({ workflows: [flaky, held] });
  const [failed, waiting] = [await engine.run(flaky), await engine.run(held)];
  expect((await call("GET", `/v1/tasks/${failed.id}`)).body.task.error.message).toContain("down");
  expect((await client.resume(failed.id)).retried).toEqual(["call"]);
  expect((await client.wait(failed.id)).output).toBe("1970-01-01T00:00:00.000Z");
  expect((await client.cancel(waiting.id)).error.message).toContain("by owner");
  await expect(client.cancel(failed.id)).rejects.toMatchObject({ details: { status: 409 } });
  await vi.waitFor(async () =>
    expect(await client.prune({ older_than_ms: 0, statuses: ["cancelled"] })).toEqual([waiting.id]),
  );
  await expect(client.get(waiting.id)).rejects.toMatchObject({ details: { status: 404 } });
});

test("the catalogue lists tools and profiles", async () => {
  const pay = defineTool({
    name: "pay",
    description: "Pays.",
    input: z.object({ sum: z.number() }),
    once: true,
    approval: () => true,
    run() {},
  });
  const catalog = await (await newServer({ tools: [pay], profiles })).client.catalog();
  expect(catalog.tools.find(({ name }) => name === "pay")).toMatchObject({
    once: true,
    approval: true,
    input_schema: { required: ["sum"] },
  });
  expect(catalog.profiles).toEqual([
    { name: "writer", description: "Writes." },
    { name: "plain", description: null },
  ]);
});

test("the OpenAPI document is open, has the requests' own schemas, and every reference in it resolves", async () => {
  const { call } = await newServer();
  const { body } = await call("GET", "/openapi.json", undefined, { token: "" });
  expect(body.paths).toEqual(document.paths);
  const { requestBody, parameters, security } = body.paths["/v1/reviews/{id}"].post;
  expect(requestBody.content["application/json"].schema).toMatchObject({
    required: ["answer"],
    additionalProperties: false,
  });
  expect([parameters[0].name, security]).toEqual(["id", [{ token: ["review"] }, { token: ["answer"] }]]);
  for (const [, target] of JSON.stringify(body).matchAll(/"\$ref":"([^"]*)"/g))
    expect(body.components.schemas).toHaveProperty([target.replace("#/components/schemas/", "")]);
  expect((await call("GET", "/healthz", undefined, { token: "" })).body).toEqual({ ok: true });
});

test.each(["result", "gate"])("editing one field of a %s as JSON leaves the types of the others", async (what) => {
  const invoice = workflow("invoice", async () => {
    const made = await step("make", () => ({ cents: 1200n, due: new Date(0), tags: new Set(["a"]), note: "" }), {
      input: 1,
    });
    const { cents, due, tags, note } = what === "gate" ? await review("Right?", made) : made;
    return [String(cents + cents), due.getTime(), tags.has("a"), note];
  });
  const { call, client } = await newServer({ workflows: [invoice] });
  const { run_id, reviews } = await client.wait((await client.start("invoice")).run_id);
  const shown = (await call("GET", `/v1/runs/${run_id}/step?step=make`)).body;
  const value = { ...shown.output, note: "Thanks" };
  if (what === "gate") await client.answer(reviews[0].review_id, { ...approve, value });
  else await call("POST", `/v1/runs/${run_id}/edit`, { step: "make", value });
  expect((await client.wait(run_id)).output).toEqual(["2400", 0, true, "Thanks"]);
});

test("a signal starts its run, and a message that is sent again is delivered once", async () => {
  const cart = workflow("cart", async (owner) => [owner, await waitFor("add"), await waitFor("add")]);
  const { call, client } = await newServer({ workflows: [cart] });
  const or_start = { workflow: "cart", input: "ada" };
  for (const value of ["tea", "tea", "jam", "jam"]) {
    const sent = await call("POST", "/v1/runs/cart-1/signal", { name: "add", value, message_id: value, or_start });
    expect(sent.status).toBe(200);
  }
  expect((await client.wait("cart-1")).output).toEqual(["ada", "tea", "jam"]);
});
