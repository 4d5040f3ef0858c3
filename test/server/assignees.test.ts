import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { ask, review, workflow } from "stepwell";
import { createToken } from "stepwell/server";
import { expect, onTestFinished, test } from "vitest";
import { ROUTES } from "../../src/server/routes/index.js";
import { tempDir } from "../support/files.js";
import { approve, newServer, onPort } from "./support.js";

const desk = workflow("secret-desk", ({ text, ...terms }) => review("Send?", text, terms));

async function team(config = {}, options = {}) {
  const server = await newServer({ workflows: [desk], groups: { legal: ["bo"] }, ...config }, options);
  const { engine, clientOf } = server;
  const open = async (input) => (await engine.run(desk, input)).reviews[0];
  const token = await createToken(engine, { name: "bo", roles: ["answer"], groups: ["Finance"] });
  const others = [await open({ text: "SECRET open" }), await open({ text: "SECRET theirs", assignee: "cy" })];
  return { ...server, open, token, bo: clientOf(token), others };
}

test("the role answer is refused every route but those of its own reviews", async () => {
  const { send, token, others } = await team();
  const passed = [];
  for (const route of ROUTES.filter(({ role }) => role !== "open" && role !== "node")) {
    const id = route.path.startsWith("/v1/reviews") ? others[1].id : others[1].runId;
    const body = route.id === "answerReview" ? { answer: approve } : route.method === "POST" ? {} : undefined;
    const response = await send(route.method, route.path.replace(/:\w+/g, id), body, { token });
    if (response.status !== 403) passed.push(route.id);
    if (route.id === "followChanges") await response.body.cancel();
    else expect(await response.text()).not.toMatch(/SECRET|secret-desk|"cy"| cy /);
  }
  expect(passed.sort()).toEqual(["countReviews", "followChanges", "listReviews", "mcp", "mcpStream", "me"]);
});

test("it lists, reads and answers what is put to its name, its token's groups and those of the settings", async () => {
  const { bo, open, others } = await team();
  const own = [];
  for (const assignee of ["BO", "finance", ["cy", "legal"]]) own.push(await open({ text: "Mine", assignee }));
  const listed = async (filter) => (await bo.reviews(filter)).reviews.map(({ review_id: id }) => id).sort();
  expect(await bo.me()).toEqual({ name: "bo", roles: ["answer"], groups: ["finance", "legal"] });
  expect(await listed()).toEqual(own.map(({ id }) => id).sort());
  expect(await bo.countReviews()).toBe(own.length);
  expect(await listed({ assignee: "legal" })).toEqual([own[2].id]);
  expect([await listed({ search: "theirs" }), await listed({ run_id: others[0].runId })]).toEqual([[], []]);
  await expect(listed({ assignee: "cy" })).rejects.toMatchObject({ code: "forbidden" });
  for (const { id } of others)
    for (const call of [() => bo.review(id), () => bo.rounds(id), () => bo.answer(id, approve)])
      await expect(call()).rejects.toMatchObject({ code: "forbidden" });
  for (const { id } of own) expect((await bo.answer(id, approve)).reply.by).toBe("bo");
  expect((await bo.review(own[0].id)).status).toBe("answered");
});

test("of a question's rounds, it sees only its own", async () => {
  const flow = workflow("rounds", async () => {
    for (const assignee of ["cy", "bo"]) await ask("Go?", { input: assignee, assignee });
  });
  const { engine, bo } = await team({ workflows: [desk, flow] });
  const run = await engine.run(flow);
  await engine.answer(run.reviews[0].id, approve, { by: "cy" });
  const [{ id }] = (await engine.wait(run.id)).reviews;
  expect(await bo.rounds(id)).toMatchObject([{ input: "bo" }]);
});

test("its stream of changes tells only of its own reviews", async () => {
  const { send, token, open, client } = await team({}, { heartbeatMs: 250 });
  const reader = (await send("GET", "/v1/changes", undefined, { token })).body.getReader();
  const next = async () => Buffer.from((await reader.read()).value).toString();
  const admin = client.changes();
  await admin.next();
  expect(await next()).toContain("changed");
  let text = "";
  let isTold = false;
  const told = open({ text: "Not for bo" })
    .then(() => admin.next())
    .then(() => (isTold = true));
  while (!isTold) text += await next();
  await told;
  expect(text + (await next())).not.toContain("changed");
  void open({ text: "Mine", assignee: "bo" });
  while (!(await next()).includes("changed"));
  await Promise.all([reader.cancel(), admin.return()]);
});

test("an admin is refused like anyone else until they reassign the review, which no other role can", async () => {
  const { client, call, tokenFor, others, engine } = await team();
  const { id, runId } = others[1];
  expect(await call("POST", `/v1/reviews/${id}`, { answer: approve })).toMatchObject({ status: 403 });
  const token = await tokenFor("review");
  expect((await call("POST", `/v1/reviews/${id}/assign`, { to: "review" }, { token })).status).toBe(403);
  expect((await call("POST", `/v1/runs/${runId}/edit`, { step: "Send?", value: "x" }, { token })).status).toBe(403);
  expect((await client.assign(id, "owner")).assignee).toBe("owner");
  await client.answer(id, approve);
  expect((await engine.events(runId)).find(({ type }) => type === "review_assigned")).toMatchObject({ by: "owner" });
});

test("groups may come from authenticate", async () => {
  const authenticate = (request) => ({ name: "di", roles: ["answer"], groups: [request.headers.get("cookie")] });
  const { call, open } = await team({}, { authenticate });
  const { id } = await open({ text: "Mine", assignee: "ops" });
  const answer = (cookie) => call("POST", `/v1/reviews/${id}`, { answer: approve }, { cookie });
  expect([(await answer("sales")).status, (await answer("ops")).status]).toEqual([403, 200]);
});

test("over MCP it is offered its own reviews and nothing else, and terms hold", async () => {
  const { handler, token, open, others } = await team({}, { mcpAnswers: true });
  const client = new Client({ name: "test", version: "0" });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${await onPort(handler)}/mcp`), { requestInit }));
  onTestFinished(() => client.close());
  const call = async (name, args = {}) => (await client.callTool({ name, arguments: args })).structuredContent;
  const { id } = await open({ text: "Mine", assignee: "finance", approvals: 2, editable: false });
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["list_reviews", "answer_review"]);
  expect((await call("list_reviews")).reviews).toMatchObject([{ review_id: id }]);
  for (const [name, args] of [
    ["run_status", { run_id: others[0].runId }],
    ["secret-desk", {}],
    ["unheard-of", {}],
    ["answer_review", { review_id: others[0].id, answer: approve }],
    ["answer_review", { review_id: id, answer: { ...approve, value: "Edited" } }],
  ])
    expect(await call(name, args)).toMatchObject({ error: { code: "forbidden" } });
  expect(await call("answer_review", { review_id: id, answer: approve })).toMatchObject({
    status: "open",
    approved_by: ["bo"],
  });
});

test("the audit log says who was asked, who approved which content, and when it was escalated", async () => {
  const auditLog = join(tempDir(), "audit.log");
  const { engine, open, bo } = await team({ auditLog, policies: ["audit_full", "privacy_strict"] });
  const terms = { assignee: "Maria Garcia", approvals: 2, escalate: { afterMs: 1, to: "finance" } };
  const { id, runId, hash, escalate } = await open({ text: "Mine", ...terms });
  await engine.answer(id, approve, { by: "Maria Garcia" });
  await bo.answer(id, approve);
  await engine.wait(runId);
  await engine.close();
  const records = readFileSync(auditLog, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const own = records
    .filter((one) => one.review_id === id)
    .toSorted((one, other) => one.type.localeCompare(other.type));
  expect(own).toMatchObject([
    { type: "review_answered", by: "bo", review_hash: hash },
    { type: "review_approved", by: "Maria Garcia", review_hash: hash },
    { type: "review_escalated", assignee: "finance", timestamp: new Date(escalate.at).toISOString() },
    { type: "review_opened", assignee: "Maria Garcia", approvals: 2, review_hash: hash },
  ]);
});
