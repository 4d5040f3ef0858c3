import { readFileSync } from "node:fs";
import { ask, bash, step, workflow } from "stepwell";
import { createToken, listTokens, revokeToken } from "stepwell/server";
import { expect, onTestFinished, test, vi } from "vitest";
import { ROUTES } from "../../src/server/routes/index.js";
import { sqliteBinding } from "../../src/store/sqlite/binding.js";
import { newDb } from "../support/engines.js";
import { approve, newServer, TOKEN } from "./support.js";

const gate = workflow("gate", () => ask("Go?"));
const echo = workflow("echo", (input: unknown) => input);
const guarded = ROUTES.filter(({ role }) => role !== "open");
const pathOf = ({ path }) => path.replace(/:\w+/g, "x");

test("only the health check, the API's description and Studio's files are open", () => {
  const open = ROUTES.filter(({ role }) => role === "open").map(({ method, path }) => `${method} ${path}`);
  expect(open.sort()).toEqual(["GET /", "GET /assets/:file", "GET /healthz", "GET /openapi.json"]);
});

test("every other route, and any unknown one, is refused without a token or with a wrong one", async () => {
  const { call, tokenFor } = await newServer();
  const real = await tokenFor("admin");
  const nearly = real.slice(0, -1) + (real.endsWith("A") ? "B" : "A");
  for (const route of [...guarded, { method: "GET", path: "/v1/unheard-of" }])
    for (const token of ["", "wrong", nearly]) {
      const { status, body } = await call(route.method, pathOf(route), undefined, { token });
      expect([route.path, status, body.error.code]).toEqual([route.path, 401, "unauthorized"]);
    }
});

test("every route is refused to a role that is too weak, and to no other", async () => {
  const { send, tokenFor } = await newServer();
  const allows = {
    read: ["read"],
    run: ["read", "run"],
    review: ["read", "review"],
    admin: ["read", "run", "review", "admin"],
  };
  for (const [role, allowed] of Object.entries(allows)) {
    const token = await tokenFor(role);
    for (const route of guarded.filter(({ id, role }) => id !== "mcp" && role !== "node")) {
      const { status } = await send(route.method, pathOf(route), undefined, { token });
      expect([role, route.id, status === 403]).toEqual([role, route.id, !allowed.includes(route.role)]);
    }
  }
});

test("the read role can send nothing but an export, a forecast and MCP, whose tools check for themselves", () => {
  const sends = ROUTES.filter(({ method, role }) => method !== "GET" && role === "read");
  expect(sends.map(({ id }) => id).sort()).toEqual([
    "exportBatch",
    "exportCorrections",
    "exportRun",
    "exportStage",
    "forecast",
    "forecastBatch",
    "forecastEvaluation",
    "forecastNext",
    "mcp",
  ]);
});

test("a mail scanner that gets and heads every link of a review changes nothing", async () => {
  const { engine, send } = await newServer({ workflows: [gate] });
  const run = await engine.run(gate);
  const [{ id }] = run.reviews;
  const state = async () => [await engine.events(run.id), await engine.reviews(), await engine.list()];
  const before = await state();
  const answer = encodeURIComponent(JSON.stringify(approve));
  for (const { path } of ROUTES)
    for (const target of [id, run.id, "gate"])
      for (const query of ["", `?action=approve&answer=${answer}&_method=POST`])
        for (const method of ["GET", "HEAD"])
          await (await send(method, path.replace(/:\w+/g, target) + query)).body?.cancel();
  expect(await state()).toEqual(before);
});

test("an answer is stamped with the token's name, which the request cannot choose", async () => {
  const { engine, call, tokenFor } = await newServer({ workflows: [gate] });
  const token = await tokenFor("review", "Ada Lovelace");
  const run = await engine.run(gate);
  const path = `/v1/reviews/${run.reviews[0].id}`;
  expect((await call("POST", path, { answer: approve, by: "the boss" }, { token })).status).toBe(422);
  const { body } = await call("POST", path, { answer: approve, channel: "chat", message_id: "m1" }, { token });
  expect(body.reply).toMatchObject({ by: "Ada Lovelace", channel: "chat", message_id: "m1" });
  expect((await engine.wait(run.id)).output.by).toBe("Ada Lovelace");
});

test("only an admin can have a once step done again", async () => {
  const pay = vi.fn().mockRejectedValueOnce(new Error("no reply"));
  const payer = workflow("payer", () => step("pay", pay, { input: 100, once: true }));
  const { engine, client, clientOf, tokenFor } = await newServer({ workflows: [payer] });
  const { id } = await engine.run(payer);
  const other = clientOf(await tokenFor(["run", "review"], "other"));
  await expect(other.resume(id)).rejects.toMatchObject({ code: "forbidden" });
  await expect(other.rerun(id, "pay")).rejects.toMatchObject({ code: "forbidden" });
  expect([(await engine.wait(id)).status, pay.mock.calls.length]).toEqual(["failed", 1]);
  expect((await client.resume(id)).retried).toEqual(["pay"]);
});

test("a token is stored as a hash, and stops working when it is revoked or expires, in open streams too", async () => {
  const db = await newDb();
  const { engine, send, clientOf, tokenFor } = await newServer({ db }, { heartbeatMs: 200 });
  const token = await tokenFor("read", "ada");
  const streamed = (await send("GET", "/v1/changes", undefined, { token })).text();
  expect(await clientOf(token).me()).toEqual({ name: "ada", roles: ["read"] });
  expect(await listTokens(engine)).toEqual([{ name: "ada", roles: ["read"], createdAt: expect.any(Number) }]);
  await expect(tokenFor("admin", "ada")).rejects.toMatchObject({ code: "conflict" });
  const stored = readFileSync(db, "latin1") + readFileSync(`${db}-wal`, "latin1");
  expect([stored.includes('"ada"'), stored.includes(token.slice(-43))]).toEqual([true, false]);

  await revokeToken(engine, "ada");
  expect(await streamed).toContain("changed");
  await expect(clientOf(token).changes().next()).rejects.toMatchObject({ code: "unauthorized" });
  const old = await createToken(engine, { name: "old", roles: ["read"], expiresAt: Date.now() - 1 });
  await expect(clientOf(old).me()).rejects.toMatchObject({ code: "unauthorized", details: { status: 401 } });
});

test.each([
  [{ host: "rebound.example:8787" }, 403],
  [{ host: "localhost.rebound.example" }, 403],
  [{ host: "127.0.0.1.rebound.example" }, 403],
  [{ origin: "https://page.example" }, 403],
  [{ origin: "http://127.0.0.1:3000" }, 403],
  [{ origin: "null" }, 403],
  [{ origin: "http://127.0.0.1:8787" }, 202],
  [{ host: "LOCALHOST:8787", origin: "http://localhost:8787" }, 202],
  [{ host: "[::1]:8787" }, 202],
  [{ host: "inner:8787" }, 202],
  [{ host: "flows.example" }, 202],
  [{ origin: "https://flows.example" }, 202],
])("with no token needed, a start with %j gives %i", async (headers, status) => {
  const authenticate = () => ({ name: "anyone", roles: ["admin"] });
  const options = { authenticate, publicUrl: "https://flows.example", allowedHosts: ["inner"] };
  const { engine, send } = await newServer({ db: ":memory:", workflows: [echo] }, options);
  expect((await send("POST", "/v1/workflows/echo", {}, headers)).status).toBe(status);
  expect(await engine.list()).toHaveLength(status === 202 ? 1 : 0);
});

test("a site that the settings allow passes the browser's preflight, and still needs a token", async () => {
  const origin = "https://app.example";
  const { send } = await newServer({}, { allowedOrigins: [origin] });
  for (const [method, status] of Object.entries({ OPTIONS: 204, GET: 401 })) {
    const reply = await send(method, "/v1/runs", undefined, { origin, token: "" });
    expect([reply.status, reply.headers.get("access-control-allow-origin")]).toEqual([status, origin]);
  }
});

test("a body that is too large, too deep or not JSON is refused and starts nothing", async () => {
  const { engine, call, handler } = await newServer({ workflows: [echo] }, { maxBodyBytes: 10_000 });
  const start = (body, headers?) => call("POST", "/v1/workflows/echo", body, headers);
  expect((await start({ input: "x".repeat(10_000) })).status).toBe(413);
  expect((await start({}, { "content-length": "999999999" })).status).toBe(413);
  expect((await start(`{"input":${"[".repeat(4000)}${"]".repeat(4000)}}`)).status).toBe(422);
  expect((await start('{"input":')).status).toBe(400);
  expect((await start('{"input":12345678901234567890}')).body.error.message).toContain("too long to be exact");
  expect((await start("[]")).status).toBe(422);
  const body = new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(1000)) });
  const init = { method: "POST", body, duplex: "half", headers: { authorization: `Bearer ${TOKEN}` } };
  expect((await handler(new Request("http://localhost/v1/workflows/echo", init))).status).toBe(413);
  expect(await engine.list()).toEqual([]);

  expect((await start({ input: `\\"${"[".repeat(200)}` })).status).toBe(202);
  expect((await start('\ufeff{"input":1}\r\n')).status).toBe(202);
});

test.each([
  "/v1/workflows/..%2F..%2Fpackage.json",
  "/v1/workflows/echo.ts",
  "/v1/workflows/%00",
  "/v1/workflows/%E0%A4%A",
  "/assets/..%2F..%2Findex.js",
  "/assets/..%5Cindex.js",
])("%s names no file", async (path) => {
  const { send } = await newServer({ db: ":memory:", workflows: [echo] });
  expect((await send(path.startsWith("/v1") ? "POST" : "GET", path)).status).toBe(404);
});

test("a service can mount the handler under a path with its own sign-in, whose faults stay in its log", async () => {
  const authenticate = (request) => {
    if (request.headers.get("cookie") === "broken") throw new Error("the password is hunter2");
    return request.headers.get("cookie") === "ada" ? { name: "ada", roles: ["run"] } : undefined;
  };
  const { call, send, faults } = await newServer({}, { authenticate, basePath: "/flows" });
  expect((await call("GET", "/v1/me", undefined, { cookie: "ada" })).body.name).toBe("ada");
  expect((await call("GET", "/v1/me")).status).toBe(401);
  expect(await (await send("GET", "")).text()).toContain('src="./flows/assets/');
  const broken = await call("GET", "/v1/me", undefined, { cookie: "broken" });
  expect([broken.status, JSON.stringify(broken.body).includes("hunter2")]).toEqual([500, false]);
  expect(faults.pop().message).toContain("hunter2");
});

test("a fault of the database makes the health check fail without saying what or where the database is", async () => {
  const db = await newDb();
  const { call, faults } = await newServer({ db, work: false });
  const connection = new (sqliteBinding())(db);
  connection.exec("ALTER TABLE stepwell_runs RENAME TO elsewhere");
  connection.close();

  const { status, body } = await call("GET", "/healthz", undefined, { token: "" });
  expect(status).toBeGreaterThanOrEqual(500);
  for (const inner of [db, "stepwell_runs"]) expect(body.error.message).not.toContain(inner);
  expect(faults.pop().message).toContain("stepwell_runs");
});

test("by default the handler knows STEPWELL_TOKEN, which the commands of its runs are not given", async () => {
  vi.stubEnv("STEPWELL_TOKEN", "from-the-environment");
  onTestFinished(() => void vi.unstubAllEnvs());
  const peek = workflow("peek", () => bash([process.execPath, "-p", "typeof process.env.STEPWELL_TOKEN"]));
  const { client, clientOf } = await newServer({ workflows: [peek] }, { authenticate: undefined });
  await expect(client.me()).rejects.toMatchObject({ code: "unauthorized" });
  expect((await clientOf("from-the-environment").orchestrate("peek")).result.stdout.trim()).toBe("undefined");
});
