import { createHmac } from "node:crypto";
import { EventEmitter, on } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { ask, open, step, workflow } from "stepwell";
import { deliverWebhooks } from "stepwell/server";
import { expect, onTestFinished, test } from "vitest";
import { fill } from "../release/placeholders.mjs";
import { newDb, newEngine, nextEvent, onPostgres } from "../support/engines.js";
import { tempDir } from "../support/files.js";
import { ROOT } from "../support/processes.js";
import { execute, placesOf } from "../support/sql.js";
import { approve } from "./support.js";

const gate = workflow("gate", async (prompt: string) => (await ask(prompt, { input: "the draft" })).action);
const broken = workflow("broken", () => step("call", () => Promise.reject(new Error("ada@example.com is down"))));
const key = Buffer.from("a key of thirty-two bytes or so.");
const secret = `whsec_${key.toString("base64")}`;
const publicUrl = "https://flows.example/base";

/** Replies with each of the statuses in turn, and then with 200. */
async function receiver(...statuses) {
  const [all, emitter] = [[], new EventEmitter()];
  const arrivals = on(emitter, "post");
  const server = createServer(async (request, response) => {
    const body = await text(request);
    all.push({ headers: request.headers, body, json: JSON.parse(body) });
    response.writeHead(statuses.shift() ?? 200, { location: "/elsewhere" }).end();
    emitter.emit("post", all.at(-1));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/secret-path`;
  return { url, all, next: async () => (await arrivals.next()).value[0] };
}

async function delivering(config) {
  const engine = await newEngine({ workflows: [gate, broken], ...config });
  const stop = await deliverWebhooks(engine, config.webhooks, { publicUrl });
  onTestFinished(stop);
  return { engine, stop };
}

const signatureOf = ({ headers, body }, key) =>
  `v1,${createHmac("sha256", key).update(`${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`).digest("base64")}`;

async function deliveries(engine) {
  const runs = await engine.list({ workflow: "stepwell.webhook" });
  return Promise.all(runs.map(({ id }) => engine.wait(id, { until: "end" })));
}

test("a review and a run's end are each told once, signed and with a link, however many servers there are", async () => {
  const [hook, db] = [await receiver(), await newDb()];
  const webhooks = [{ url: hook.url, secret }];
  const [{ engine }] = [await delivering({ db, webhooks }), await delivering({ db, webhooks })];
  const run = await engine.run(gate, "Go?");
  const [{ id }] = run.reviews;
  const { headers, body, json } = await hook.next();
  expect(json).toMatchObject({
    type: "review_opened",
    run_id: run.id,
    link: `${publicUrl}/#/reviews/${id}`,
    review: { review_id: id, input: "the draft" },
  });
  expect(headers["webhook-signature"]).toBe(signatureOf({ headers, body }, key));

  await engine.answer(id, approve);
  expect((await hook.next()).json).toMatchObject({ type: "workflow_completed", workflow: "gate", output: "approve" });
  expect([(await deliveries(engine)).length, hook.all.length, (await engine.list()).length]).toEqual([2, 2, 1]);
});

test("a secret that may be text or base64 signs as both, and a receiver that takes one signature only gets that next", async () => {
  const [hook, bare] = [await receiver(401), key.toString("base64")];
  const { engine } = await delivering({ webhooks: [{ url: hook.url, secret: bare }] });
  await engine.run(gate, "Go?");
  const [first, second] = [await hook.next(), await hook.next()];
  expect(first.headers["webhook-signature"]).toBe(`${signatureOf(first, bare)} ${signatureOf(first, key)}`);
  expect(second.headers["webhook-signature"]).toBe(signatureOf(second, bare));
});

test("a secret that is not base64 signs as its text", async () => {
  const hook = await receiver();
  const { engine } = await delivering({ webhooks: [{ url: hook.url, secret: "open sesame" }] });
  await engine.run(gate, "Go?");
  const post = await hook.next();
  expect(post.headers["webhook-signature"]).toBe(signatureOf(post, "open sesame"));
});

test("a notice written while no server ran is delivered later, and a failed delivery is retried after a restart", async () => {
  const [hook, db] = [await receiver(503), await newDb()];
  const webhooks = [{ url: hook.url, secret }];
  await gate.run("Go?", { db, webhooks });
  const first = await newEngine({ db, webhooks });
  const failed = nextEvent(first, ({ type }) => type === "attempt_failed");
  const stop = await deliverWebhooks(first, webhooks);
  await failed;
  await stop();
  await first.close({ graceMs: 0 });

  const { engine } = await delivering({ db, webhooks });
  const [refused, taken] = [await hook.next(), await hook.next()];
  expect([taken.body, taken.headers["webhook-id"]]).toEqual([refused.body, refused.headers["webhook-id"]]);
  const [delivery] = await deliveries(engine);
  const recorded = JSON.stringify([await engine.get(delivery.id), await engine.events(delivery.id)]);
  expect(recorded).toContain("status 503");
  expect(recorded).not.toMatch(/secret-path|whsec_/);
});

test("a receiver that is gone is not tried again, and a redirect is not followed", async () => {
  const hook = await receiver(307, 410);
  const { engine } = await delivering({ webhooks: [{ url: hook.url, secret }] });
  await engine.run(broken);
  await hook.next();
  const [{ id, error }] = await deliveries(engine);
  expect(error.message).toContain("410");
  expect((await engine.get(id)).steps.at(-1).attempts).toMatchObject([
    { error: { message: expect.stringContaining("307") } },
  ]);
});

test("the Slack form keeps a prompt as text, and a webhook hears only what it asks for", async () => {
  const hook = await receiver();
  const { engine } = await delivering({
    webhooks: [{ url: hook.url, format: "slack", events: ["review_opened"], workflows: ["gate"] }],
  });
  await engine.run(broken);
  await engine.run(workflow("other", () => ask("Not this")));
  const run = await engine.run(gate, "<!channel> R&D <https://bad.example|click>");
  expect((await hook.next()).json.text.split("\n")).toEqual([
    "*gate* needs a review",
    "&lt;!channel&gt; R&amp;D &lt;https://bad.example|click&gt;",
    `<${publicUrl}/#/reviews/${run.reviews[0].id}|Open the review>`,
  ]);
  expect(await deliveries(engine)).toHaveLength(1);
});

test("under privacy_strict a webhook carries no personal data", async () => {
  const hook = await receiver();
  const { engine } = await delivering({ webhooks: [{ url: hook.url, secret }], policies: ["privacy_strict"] });
  await engine.run(broken);
  await engine.run(gate, "Write to ada@example.com?");
  for (const { body } of [await hook.next(), await hook.next()]) {
    expect(body).toContain("EMAIL");
    expect(body).not.toContain("ada@");
  }
});

test.each([
  [{ url: "https://hooks.example", secret: undefined }, "secret is required"],
  [{ url: "hooks.example", secret }, "url must be"],
  [{ url: "https://hooks.example", secret, events: ["done"] }, "review_opened"],
])("the webhook %j is refused when the settings are read", async (hook, reason) => {
  await expect(open({ db: ":memory:", webhooks: [hook] })).rejects.toThrow(reason);
});

const REMOVALS = [
  ["delete", (engine, id) => engine.delete(id)],
  ["prune", (engine) => engine.prune({ olderThanMs: 0, tags: { customer: "ada" } })],
];

test.each(REMOVALS)("%s takes the deliveries about a run and its child, and no others", async (_, remove) => {
  const [hook, db] = [await receiver(), await newDb()];
  const outer = workflow("outer", async (word: string) => `${await gate(`${word}?`)} ${word}`);
  const first = await delivering({ db, webhooks: [{ url: hook.url, secret }], workflows: [outer, gate] });
  const { id } = await first.engine.start(outer, "Quokka", { id: "of-quokka", tags: { customer: "ada" } });
  await first.engine.answer((await hook.next()).json.review.review_id, approve);
  await hook.next();
  await first.engine.run(broken);
  await hook.next();
  const [other] = await deliveries(first.engine);
  await first.stop();
  await first.engine.close();

  const engine = await newEngine({ db, work: false });
  expect(await placesOf(db, "quokka")).toContain("stepwell_journal");
  const planned = await engine.prune({ olderThanMs: 0, tags: { customer: "ada" }, dryRun: true });
  const ids = await remove(engine, id);
  expect(await placesOf(db, "quokka")).toEqual([]);
  expect([ids.length, ids.sort()]).toEqual([4, planned.sort()]);
  expect(await deliveries(engine)).toMatchObject([{ id: other.id }]);
});

test("a run stays while a webhook about it is being tried, so that none is lost unasked", async () => {
  const [hook, db] = [await receiver(...Array(30).fill(503)), await newDb()];
  const { engine } = await delivering({ db, webhooks: [{ url: hook.url, secret }] });
  const { id } = await engine.run(broken);
  const delivery = (await hook.next()).headers["webhook-id"];
  expect(await engine.prune({ olderThanMs: 0 })).toEqual([]);
  await expect(engine.delete(id)).rejects.toMatchObject({
    code: "conflict",
    message: expect.stringContaining(`stepwell cancel ${delivery}`),
  });
  await engine.cancel(delivery);
  expect(await engine.delete(id)).toEqual([id, delivery]);
  expect(await placesOf(db, "ada@example.com")).toEqual([]);
});

test("a run whose notice nobody has passed on yet leaves nothing either", async () => {
  const db = await newDb();
  const engine = await newEngine({ db, webhooks: [{ url: (await receiver()).url, secret }] });
  await engine.run(broken, undefined, { id: "quokka" });
  expect(await placesOf(db, "quokka")).toContain("stepwell_documents");
  await engine.delete("quokka");
  expect(await placesOf(db, "quokka")).toEqual([]);
});

test("a delivery that release 0.1.0 stored goes with its run", async () => {
  const db = await newDb();
  const dump = readFileSync(`${ROOT}test/release/stored/0.1.0/${onPostgres ? "postgres" : "sqlite"}/dump.sql`, "utf8");
  const notice = { type: "workflow_completed", runId: "order-completed", workflow: "order", at: 1 };
  const started = { type: "workflow_started", at: 1, input: { id: "webhook-1", notice }, nonce: "n" };
  await execute(
    db,
    `BEGIN; ${fill(dump, tempDir())}
    INSERT INTO stepwell_runs (id, workflow, queue, root_id, depth, input_hash, context, status, created_at, updated_at)
      VALUES ('webhook-1', 'stepwell.webhook', 'stepwell.webhook:1', 'webhook-1', 0, '', '{}', 'completed', 1, 1);
    INSERT INTO stepwell_journal VALUES ('webhook-1', 1, '${JSON.stringify(started)}'); COMMIT`,
  );
  const engine = await newEngine({ db, work: false });
  expect(await engine.delete("order-completed")).toContain("webhook-1");
});
