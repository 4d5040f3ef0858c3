import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";
import { createClient } from "stepwell/client";
import { bearerTokens, createHandler, createToken } from "stepwell/server";
import { expect, onTestFinished } from "vitest";
import { listen } from "../../src/server/listen.js";
import { openApi } from "../../src/server/openapi.js";
import { ROUTES } from "../../src/server/routes/index.js";
import { newEngine } from "../support/engines.js";

export const TOKEN = "the-owner-token";
export const approve = { action: "approve" };

export const document = JSON.parse(JSON.stringify(openApi(ROUTES, "0")));
const ajv = formats(new Ajv2020({ strict: false, code: { optimize: false } })).addSchema(document, "api");

/** Fails unless the OpenAPI document has this status for the route, and its schema takes the value. */
export function expectDocumented(method, path, status, value, type = "application/json") {
  const route = ROUTES.find(
    (one) => one.method === method && new RegExp(`^${one.path.replace(/:\w+/g, "[^/]+")}$`).test(path),
  );
  const template = route?.path.replace(/:(\w+)/g, "{$1}");
  const reply = ["paths", template, method.toLowerCase(), "responses", status < 400 ? status : "default"];
  const pointer = route
    ? [...reply, "content", type, type === "application/json" ? "schema" : "x-frame"]
    : ["components", "schemas", "Refusal"];
  const fits = ajv.getSchema(
    `api#/${pointer.map((part) => encodeURIComponent(String(part).replaceAll("/", "~1"))).join("/")}`,
  );
  expect(fits, `${method} ${path} has no documented ${status}`).toBeDefined();
  expect(fits(value) || ajv.errorsText(fits.errors), `${method} ${path}`).toBe(true);
}

/** A handler on an engine of its own. Every JSON reply that a test gets from it is checked against the OpenAPI document. */
export async function newServer(config = {}, options = {}) {
  const engine = config.engine ?? (await newEngine(config));
  const faults = [];
  const onError = (error) => faults.push(error);
  const handler = createHandler(engine, { authenticate: bearerTokens(engine, TOKEN), onError, ...options });
  onTestFinished(() => {
    handler.close();
    if (faults.length > 0) throw faults[0];
  });
  const fetch = async (url, init) => {
    const request = new Request(url, init);
    const response = await handler(request);
    const path = new URL(url).pathname.slice(options.basePath?.length);
    if (response.headers.get("content-type") === "application/json" && request.method !== "HEAD")
      expectDocumented(request.method, path, response.status, await response.clone().json());
    return response;
  };
  const url = `http://127.0.0.1:8787${options.basePath ?? ""}`;
  const send = (method, path, body = undefined, { token = TOKEN, ...headers } = {}) =>
    fetch(url + path, {
      method,
      body: typeof body === "object" ? JSON.stringify(body) : body,
      headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
    });
  const call = async (...args) => {
    const response = await send(...args);
    return { status: response.status, body: await response.json() };
  };
  const tokenFor = (role, name = role) => createToken(engine, { name, roles: [role].flat() });
  const clientOf = (token) => createClient({ url, token, fetch });
  return { engine, handler, faults, send, call, tokenFor, clientOf, client: clientOf(TOKEN) };
}

/** Puts a handler on a loopback port, and gives its URL. */
export async function onPort(handler) {
  const listener = await listen("127.0.0.1", 0);
  listener.serve(handler);
  onTestFinished(() => listener.close());
  return listener.url;
}

/** The frames of a whole stream, as `{ id, ...data }`. */
export function framesIn(text) {
  return [...text.matchAll(/^(?:id: (.*)\n)?data: (.*)\n\n/gm)].map(([, id, json]) => {
    const data = JSON.parse(json);
    expectDocumented("GET", "/v1/events", 200, data, "text/event-stream");
    return { id, ...data };
  });
}

/** Takes from an iterator up to the first item that passes the test, and leaves it open. */
export async function until(iterator, test = (_item) => false) {
  const items = [];
  for (let next = await iterator.next(); !next.done; next = await iterator.next()) {
    items.push(next.value);
    if (test(next.value)) break;
  }
  return items;
}
