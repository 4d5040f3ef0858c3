import { EventEmitter, on } from "node:events";
import { buffer } from "node:stream/consumers";
import PostalMime from "postal-mime";
import { SMTPServer } from "smtp-server";
import { ask, open, step, workflow } from "stepwell";
import { createToken, deliverWebhooks } from "stepwell/server";
import { expect, onTestFinished, test } from "vitest";
import { latch, newDb, newEngine } from "../support/engines.js";
import { placesOf } from "../support/sql.js";
import { approve } from "./support.js";

const desk = workflow("desk", ({ prompt = "Go?", ...terms }) => ask(prompt, { input: "UNSHOWN", ...terms }));
const publicUrl = "https://flows.example/base";
const PASSWORD = "p@ss/word-of-smtp";

/** A real SMTP server, with its own unsigned certificate. `refuse` may give a reply code for an address. */
async function mailServer(refuse = () => undefined) {
  const [all, emitter] = [[], new EventEmitter()];
  const arrivals = on(emitter, "mail");
  const server = new SMTPServer({
    allowInsecureAuth: true,
    disableReverseLookup: true,
    closeTimeout: 1,
    logger: false,
    onAuth: ({ password }, _, done) => (password === PASSWORD ? done(null, { user: 1 }) : done(new Error("No."))),
    onRcptTo({ address }, _, done) {
      const responseCode = refuse(address);
      done(responseCode && Object.assign(new Error("Not now, or not here"), { responseCode }));
    },
    async onData(stream, { envelope }, done) {
      const raw = await buffer(stream);
      all.push({
        ...(await PostalMime.parse(raw)),
        raw: String(raw),
        rcpt: envelope.rcptTo.map(({ address }) => address).join(),
      });
      done();
      emitter.emit("mail", all.at(-1));
    },
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => new Promise((resolve) => server.close(resolve)));
  const url = `smtp://desk:${encodeURIComponent(PASSWORD)}@127.0.0.1:${server.server.address().port}`;
  const next = async () => (await arrivals.next()).value[0];
  return { all, next, email: { url, from: "Desk <desk@example.com>", addresses: { meg: "meg@example.com" } } };
}

async function mailing(config) {
  const engine = await newEngine({ workflows: [desk], groups: { finance: ["cy@example.com"] }, ...config });
  const warnings = [];
  const stop = await deliverWebhooks(engine, [], { publicUrl, onError: (error) => warnings.push(error.message) });
  onTestFinished(stop);
  return { engine, warnings, stop };
}

async function deliveries(engine) {
  const runs = await engine.list({ workflow: "stepwell.mail" });
  return Promise.all(runs.map(({ id }) => engine.wait(id, { until: "end" })));
}

test("each assignee gets one mail with a link and no token, however many servers there are", async () => {
  const [{ all, next, email }, db] = [await mailServer(), await newDb()];
  const [one, other] = [await mailing({ db, email }), await mailing({ db, email })];
  const { engine } = one;
  await createToken(engine, { name: "ann", roles: ["answer"], groups: ["finance"], email: "ann@example.com" });
  await createToken(engine, {
    name: "old",
    roles: ["answer"],
    groups: ["finance"],
    email: "old@example.com",
    expiresAt: 1,
  });
  await createToken(engine, { name: "eve", roles: ["review"], email: "eve@example.com" });
  await engine.run(desk, {});
  const [{ id }] = (await engine.run(desk, { assignee: ["Finance", "ann", "nobody"], prompt: "Refund 120?" })).reviews;
  const mail = await next();
  expect(await deliveries(engine)).toMatchObject([{ status: "completed", output: 2 }]);
  expect(all.map(({ rcpt }) => rcpt).sort()).toEqual(["ann@example.com", "cy@example.com"]);
  expect(mail).toMatchObject({ subject: "Review needed: Refund 120?", from: { name: "Desk" } });
  expect(mail.text).toContain(`\n${publicUrl}/#/reviews/${id}`);
  expect(mail.raw).not.toMatch(/token|sw_|UNSHOWN/);
  expect([...one.warnings, ...other.warnings]).toEqual([expect.stringContaining("No address is known for nobody.")]);
  const [{ id: runId }] = await deliveries(engine);
  expect(JSON.stringify(await engine.events(runId))).not.toMatch(/word-of-smtp/);
});

test("a batch of 500 is one digest, though its runs take their time", async () => {
  const { all, next, email } = await mailServer();
  const held = latch();
  const slow = workflow("slow", async (n) => {
    if (n === 499) await step("think", () => held);
    return ask(`Essay ${n}?`, { assignee: "meg" });
  });
  const probe = workflow("probe", () => ask("Time?", { timeoutMs: 2500, default: approve }));
  const { engine } = await mailing({ email, workflows: [slow] });
  const runs = Array.from({ length: 500 }, (_, n) => engine.run(slow, n));
  await Promise.all(runs.slice(0, 499));
  // Longer than the quiet that ends a digest when nothing is at work.
  await engine.run(probe, undefined, { until: "end" });
  held.open();
  await runs[499];
  const mail = await next();
  await deliveries(engine);
  expect(all).toHaveLength(1);
  expect(mail.subject).toBe("500 reviews wait for you");
  expect(mail.text).toContain(`And 450 more: ${publicUrl}/#/reviews`);
});

test("an escalation, a near deadline and a reassignment are each told to those whom they concern", async () => {
  const { next, email } = await mailServer();
  const { engine } = await mailing({ email });
  await engine.run(desk, { assignee: "nobody", escalate: { afterMs: 1, to: "meg" }, prompt: "Silent?" });
  expect(await next()).toMatchObject({ rcpt: "meg@example.com", subject: "Escalated to you: Silent?" });

  const [{ id }] = (await engine.run(desk, { prompt: "Moved?", approvals: 2 })).reviews;
  await engine.answer(id, approve, { by: "meg" });
  await engine.assign(id, ["finance", "meg"]);
  expect(await next()).toMatchObject({
    rcpt: "cy@example.com",
    text: expect.stringMatching(/Assigned to you[\s\S]*1 of the 2/),
  });
  expect((await deliveries(engine)).map(({ output }) => output)).toEqual([1, 1]);
});

test("an escalation that is due before its review has opened is told as one", async () => {
  const [{ next, email }, db] = [await mailServer(), await newDb()];
  let time = Date.now() - 600_000;
  const hasty = await newEngine({ db, notices: true, clock: () => (time += 2) });
  await hasty.run(desk, { assignee: "nobody", escalate: { afterMs: 1, to: "meg" } });
  await hasty.close();
  await mailing({ db, email });
  expect(await next()).toMatchObject({ rcpt: "meg@example.com", subject: "Escalated to you: Go?" });
});

test("a name that is an address is mailed, and so is the assignee that new code names", async () => {
  const { next, email } = await mailServer();
  const version = (assignee) => workflow("moving", () => ask("Go?", { assignee }));
  const { engine } = await mailing({ email });
  const { id } = await engine.run(version("di@example.com"));
  expect((await next()).rcpt).toBe("di@example.com");
  engine.add(version("meg"));
  await engine.resume(id);
  expect(await next()).toMatchObject({ rcpt: "meg@example.com", subject: "Assigned to you: Go?" });
});

test("a deadline that nears is told once, after a restart too", async () => {
  const [{ next, email }, db] = [await mailServer(), await newDb()];
  const HOUR = 3_600_000;
  const past = await newEngine({ db, notices: true, clock: () => Date.now() - 3.5 * HOUR });
  const { id } = await past.run(desk, { assignee: "meg", timeoutMs: 4 * HOUR });
  await past.close();
  const { engine } = await mailing({ db, email });
  const mail = await next();
  // The notice of its opening is long overdue, and may go before the worker has written the reminder.
  const reminder = mail.subject.startsWith("Due soon") ? mail : await next();
  expect(reminder).toMatchObject({ subject: "Due soon: Go?", text: expect.stringContaining("It closes on") });
  await engine.resume(id);
  await engine.wait(id, { until: "rest" });
  expect((await engine.events(id)).filter(({ type }) => type === "review_reminded")).toHaveLength(1);
});

test("a prompt stays text in headers and body, and a privacy policy masks it", async () => {
  const { next, email } = await mailServer();
  const { engine } = await mailing({ email, policies: ["privacy_strict"] });
  const prompt =
    "Pay ann.lee@example.org?\r\nBcc: thief\r\n\r\n.\r\n<b>Größe</b> =?utf-8?Q?x?=\u202e\nReview needed, in desk:";
  await engine.run(desk, { assignee: "meg", prompt });
  const mail = await next();
  expect([mail.rcpt, mail.bcc, mail.html]).toEqual(["meg@example.com", undefined, undefined]);
  expect(mail.subject).toMatch(
    /^Review needed: Pay \[EMAIL_1\]\? Bcc: thief \. <b>Größe<\/b> =\?utf-8\?Q\?x\?= Review/,
  );
  expect(mail.text.split("\n").slice(1, 7)).toEqual([
    "> Pay [EMAIL_1]?",
    "> Bcc: thief",
    "> ",
    "> .",
    "> <b>Größe</b> =?utf-8?Q?x?=",
    "> Review needed, in desk:",
  ]);
  expect(mail.raw).not.toContain("ann.lee");
});

test("a mail leaves out what the user's own detector finds", async () => {
  const { next, email } = await mailServer();
  const detect = async (text) =>
    Array.from(text.matchAll(/heron/g), ({ index }) => ({ type: "PERSON", start: index, end: index + 5 }));
  const { engine } = await mailing({ email, policies: ["privacy_mask"], pii: { detect } });
  await engine.run(desk, { assignee: "meg", prompt: "Pay heron?" });
  const mail = await next();
  expect([mail.subject, mail.raw]).toEqual(["Review needed: Pay [PERSON_1]?", expect.not.stringContaining("heron")]);
});

test("a mail that is put off is tried again, and one that is refused fails alone and is reported", async () => {
  const codes = { "meg@example.com": [451], "cy@example.com": [550, 550] };
  const { all, next, email } = await mailServer((address) => codes[address].shift());
  const { engine, warnings } = await mailing({ email });
  await engine.run(desk, { assignee: ["meg", "finance"] });
  await next();
  const [{ error }] = await deliveries(engine);
  expect(error.message).toMatch(/did not take the mail to cy@example.com.*550/);
  expect([all.length, codes["cy@example.com"], warnings.length]).toEqual([1, [550], 2]);
});

test("a review that opened while nothing was sending is mailed later, unless it has been answered", async () => {
  const [{ all, next, email }, db] = [await mailServer(), await newDb()];
  const first = await newEngine({ db, email });
  const [done] = [
    await first.run(desk, { assignee: "meg" }),
    await first.run(desk, { assignee: "meg", prompt: "Left?" }),
  ];
  await first.answer(done.reviews[0].id, approve, { by: "meg" });
  await first.close();
  const { engine } = await mailing({ db, email });
  expect((await next()).subject).toBe("Review needed: Left?");
  await deliveries(engine);
  expect(all).toHaveLength(1);
});

test.each([
  [{ url: "https://mail.example", from: "a@example.com" }, /email.url must be an smtp/],
  [{ url: "smtp://mail.example" }, /email.from is required/],
  [{ url: "smtp://mail.example", from: "a@example.com\r\nBcc: b@example.com" }, /email.from must be/],
  [
    { url: "smtp://mail.example", from: "a@example.com", addresses: { ann: "a@example.com, b@example.com" } },
    /one address/,
  ],
])("the settings %j are refused", async (email, message) => {
  await expect(open({ db: ":memory:", email })).rejects.toThrow(message);
});

test("a mail that told of several runs is deleted with any of them", async () => {
  const [{ next, email }, db] = [await mailServer(), await newDb()];
  const { engine } = await mailing({ db, email });
  const [kept, gone] = await Promise.all(
    ["Wombat?", "Quokka?"].map((prompt) => engine.run(desk, { prompt, assignee: "meg" })),
  );
  expect((await next()).subject).toBe("2 reviews wait for you");
  await deliveries(engine);
  await engine.cancel(gone.id);
  await engine.delete(gone.id);
  expect(await placesOf(db, "quokka")).toEqual([]);
  expect((await engine.get(kept.id)).reviews).toMatchObject([{ prompt: "Wombat?" }]);
});
