import fc from "fast-check";
import { ask, parallel, step, waitFor, workflow } from "stepwell";
import { createClient } from "stepwell/client";
import { expect, test } from "vitest";
import { currentScope } from "../../src/engine/index.js";
import { Below, readCursor } from "../../src/server/streams/cursor.js";
import { latch, newDb, newEngine } from "../support/engines.js";
import { approve, framesIn, newServer, TOKEN, until } from "./support.js";

const leaf = workflow("leaf", (n: number) => step("double", () => n * 2, { input: n }));
const middle = workflow("middle", async (n: number) => {
  const first = await leaf(n);
  if (n === 1) await ask("More?", { input: n });
  return first + (await leaf(n + 10));
});
const top = workflow("top", () => parallel([0, 1, 2].map((n) => () => middle(n))));
const held = workflow("held", () => waitFor("go"));

const labels = (events) => events.map((event) => `${event.run_id ?? event.runId} ${event.seq}`).sort();

async function everyEvent(engine) {
  const runs = await engine.list({ limit: 1000 });
  return labels((await Promise.all(runs.map(({ id }) => engine.events(id)))).flat());
}

/** A step that gives out live text, as a model's turn does. */
function talk(body) {
  const retry = { maxAttempts: 2, backoffMs: 1, backoffMultiplier: 1, maxBackoffMs: 1 };
  return currentScope("talk").call({ kind: "step", mode: "work", name: "talk", args: {}, body, retry });
}

test("a stream on a server that does none of the work carries every event of the tree once, children in their place", async () => {
  const db = await newDb();
  const worker = await newEngine({ db, workflows: [top] });
  const { client } = await newServer({ db, work: false });
  const { id } = await worker.start(top);
  const events = [];
  for await (const event of client.follow(id)) {
    events.push(event);
    if (event.type === "review_opened") await client.answer(event.review_id, approve);
  }
  expect(labels(events)).toEqual(await everyEvent(worker));
  expect(events.filter(({ type }) => type === "workflow_completed")).toMatchObject([
    { run_id: id, output: [20, 24, 28], last: true },
  ]);
  for (const [index, event] of events.entries()) {
    if (!event.parent_run_id) continue;
    const place = (type) => events.findIndex((one) => one.child_id === event.run_id && one.type === type);
    expect(place("step_started")).toBeLessThan(index);
    expect(place("step_completed")).toBeGreaterThan(index);
  }
});

test("from any event's id, another server sends exactly the rest, even after the run was edited", async () => {
  const db = await newDb();
  const [one, other] = [await newServer({ db, workflows: [top] }), await newServer({ db, work: false })];
  const { run_id: id } = await one.client.start("top");
  const stream = one.client.follow(id);
  const seen = await until(stream, ({ type }) => type === "review_opened");
  await one.client.answer(seen.at(-1).review_id, approve);
  seen.push(...(await until(stream)));
  const rest = (after) => other.send("GET", `/v1/events?task_id=${id}`, undefined, { "last-event-id": after });
  expect((await rest(seen.at(-1).id)).status).toBe(204);

  await one.engine.edit(seen.find(({ name }) => name === "double").run_id, "double", 100);
  await one.engine.wait(id, { until: "end" });
  const all = await everyEvent(one.engine);
  expect(all.length).toBeGreaterThan(seen.length);
  for (const [index, { id: after }] of seen.entries())
    expect(labels([...seen.slice(0, index + 1), ...framesIn(await (await rest(after)).text())])).toEqual(all);
});

test("the client misses and repeats nothing when connections break anywhere, between two servers", async () => {
  const db = await newDb();
  const servers = [await newServer({ db, workflows: [top] }), await newServer({ db, work: false })];
  const { engine } = servers[0];
  const run = await engine.run(top);
  await engine.answer(run.reviews[0].id, approve);
  const cuts = fc.sample(fc.integer({ min: 900, max: 3000 }), { seed: 1, numRuns: 50 });
  let count = 0;
  const fetch = async (url, init) => {
    let left = cuts[count];
    const response = await servers[count++ % 2].handler(new Request(url, init));
    const cut = new TransformStream({
      transform(chunk, controller) {
        controller.enqueue(chunk.subarray(0, left));
        left -= chunk.length;
        if (left <= 0) controller.terminate();
      },
    });
    return new Response(response.body.pipeThrough(cut), response);
  };
  const events = await until(createClient({ url: "http://localhost", token: TOKEN, fetch }).follow(run.id));
  expect(labels(events)).toEqual(await everyEvent(engine));
  expect(count).toBeGreaterThan(3);
});

test("ids stay short when a run has had many children of different lengths", async () => {
  const uneven = workflow("uneven", async (n: number) => {
    for (let count = 0; count < n % 4; count++) await step("one", () => count, { input: count });
  });
  const wide = workflow("wide", () => parallel(Array.from({ length: 60 }, (_, n) => () => uneven(n))));
  const { engine, client } = await newServer({ workflows: [wide] });
  const events = await until(client.follow((await engine.run(wide)).id));
  expect(events.at(-1).id).toMatch(/^\d+\(e1\*60\)$/);
});

test("a child that two parents share is sent once", async () => {
  const borrower = workflow("borrower", (_: number) => leaf(1, { id: "shared" }));
  const both = workflow("both", async () => (await borrower(1)) + (await borrower(2)));
  const { engine, client } = await newServer({ workflows: [both] });
  const events = await until(client.follow((await engine.run(both)).id));
  expect(labels(events)).toEqual(await everyEvent(engine));
});

test("an id that no event had is refused", async () => {
  const { engine, call } = await newServer({ workflows: [held] });
  const { id } = await engine.run(held);
  for (const after of ["x", "99", "1(0)", "1(", "-1", "e7", "1(".repeat(5000)])
    expect((await call("GET", `/v1/events?task_id=${id}`, undefined, { "last-event-id": after })).status).toBe(422);
});

test("live text has no id, and a new attempt is marked between the old text and the new", async () => {
  const watched = latch();
  const wf = workflow("talker", () =>
    talk(async (task) => {
      await watched;
      task.stream(`try ${task.attempt}`);
      if (task.attempt === 1) throw new Error("cut off");
    }),
  );
  const { client } = await newServer({ workflows: [wf] });
  const stream = client.follow((await client.start("talker")).run_id);
  await stream.next();
  watched.open();
  const events = (await until(stream)).filter(({ type }) => type !== "step_started");
  expect(events.map(({ type, text, id }) => [text ?? type, id !== undefined])).toEqual([
    ["try 1", false],
    ["attempt_failed", true],
    ["try 2", false],
    ["step_completed", true],
    ["workflow_completed", true],
  ]);
});

test("a client that does not read is kept a bounded amount of text, is told of the gap, and loses no event", async () => {
  const [watched, flooded, caughtUp] = [latch(), latch(), latch()];
  const wf = workflow("flood", () =>
    talk(async (task) => {
      await watched;
      for (let count = 0; count < 5000; count++) task.stream("x".repeat(1000));
      flooded.open();
      await caughtUp;
      task.stream("end");
    }),
  );
  const { client } = await newServer({ workflows: [wf] });
  const stream = client.follow((await client.start("flood")).run_id);
  await stream.next();
  watched.open();
  await flooded;
  await until(stream, ({ type }) => type === "text");
  caughtUp.open();
  const events = await until(stream);
  const texts = events.filter(({ type }) => type === "text");
  expect(texts.length).toBeLessThan(70);
  expect([texts.at(-1), events.at(-1)]).toMatchObject([{ text: "end", gap: true }, { type: "workflow_completed" }]);
});

test("many streams of one run send heartbeats, and leave the run alone when they go", async () => {
  const { engine, send, client } = await newServer({ workflows: [held] }, { heartbeatMs: 200 });
  const { id } = await engine.run(held);
  const responses = await Promise.all(Array.from({ length: 20 }, () => send("GET", `/v1/events?task_id=${id}`)));
  const texts = responses.pop().body.pipeThrough(new TextDecoderStream()).values();
  expect((await until(texts, (text) => text.startsWith(":"))).at(-1)).toBe(": alive\n\n");
  await Promise.all([texts.return(), ...responses.map(({ body }) => body.cancel())]);
  await client.signal(id, "go", 1);
  expect((await client.wait(id)).status).toBe("completed");
});

test("a stream that is kept open goes on when its finished run is edited elsewhere", async () => {
  const db = await newDb();
  const worker = await newEngine({ db, workflows: [leaf] });
  const { client } = await newServer({ db, work: false });
  const { id } = await worker.run(leaf, 1);
  const stream = client.follow(id, { keepOpen: true });
  const end = async () => (await until(stream, ({ type }) => type === "workflow_completed")).at(-1).output;
  expect(await end()).toBe(2);
  await worker.edit(id, "double", 5);
  expect(await end()).toBe(5);
  await stream.return();
});

test("an inbox hears of a review that another process opens", async () => {
  const db = await newDb();
  const worker = await newEngine({ db, workflows: [middle] });
  const { client } = await newServer({ db, work: false });
  const changes = client.changes();
  await changes.next();
  await worker.start(middle, 1);
  for await (const _ of changes) if ((await client.reviews()).reviews.length > 0) break;
  expect((await client.reviews()).reviews).toMatchObject([{ prompt: "More?" }]);
});

test("a stream gives up, with the reason, when the server stays out of reach or the run does not exist", async () => {
  const { client, handler } = await newServer();
  await expect(client.follow("nope").next()).rejects.toMatchObject({ code: "not_found" });
  handler.close();
  await expect(client.follow("nope", { patienceMs: 1 }).next()).rejects.toMatchObject({ code: "closed" });
});

test("a client that reads nothing for several heartbeats is let go, while one that reads is not", async () => {
  const { engine, send } = await newServer({ workflows: [held] }, { heartbeatMs: 200 });
  const { id } = await engine.run(held);
  const idle = await send("GET", `/v1/events?task_id=${id}`);
  const reader = (await send("GET", `/v1/events?task_id=${id}`)).body.getReader();
  for (let beats = 0; beats < 10; ) {
    const { done, value } = await reader.read();
    expect(done).toBe(false);
    if (Buffer.from(value).toString().startsWith(":")) beats++;
  }
  expect(await idle.text()).toBe("");
  await reader.cancel();
});

test("children's cursors read back as they were set, with equal neighbours joined", () => {
  const moves = fc.array(fc.tuple(fc.nat(12), fc.nat(2)), { maxLength: 60 });
  const holds = (changes) => {
    const [below, plain] = [new Below(), []];
    for (const [wanted, count] of changes) {
      const index = Math.min(wanted, plain.length);
      plain[index] = count;
      below.set(index, String(count));
    }
    const { children } = readCursor(`1${below}`);
    expect(children.flatMap(({ cursor, times }) => Array(times).fill(cursor.count))).toEqual(plain);
    expect(children).toHaveLength(plain.filter((count, index) => count !== plain[index - 1]).length);
  };
  fc.assert(fc.property(moves, holds), { seed: 1, numRuns: 200 });
});
