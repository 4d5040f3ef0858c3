/** The API and Studio as one fetch handler. A request is checked in this order: Host and Origin, caller, role, shape. */
import { type Context, Hono } from "hono";
import { getPath } from "hono/utils/url";
import { Nothing, name } from "../api/requests.schema.js";
import type { Engine } from "../engine/index.js";
import { StepwellError } from "../errors.js";
import { notEnrolled } from "../nodes/registry.js";
import { checkConfig } from "../project/config.js";
import { parse } from "../values/schemas.js";
import { App, type AppOptions, demand } from "./app.js";
import { bodyLimit, readJson } from "./body.js";
import { type Host, urlAsSent } from "./node-request.js";
import { Origins } from "./origins.js";
import { refusal } from "./refusals.js";
import { whoIs } from "./review-access.js";
import { json, type Route, SAFETY_HEADERS } from "./route.js";
import { ROUTES } from "./routes/index.js";
import { Streams } from "./streams/sse.js";
import { studioPage } from "./studio.js";
import { areGroups, bearerTokens, type Caller } from "./tokens.js";

export type Authenticate = (request: Request) => Caller | null | undefined | Promise<Caller | null | undefined>;

export interface HandlerOptions extends AppOptions {
  /** Says who is calling, or nothing to refuse them. By default: `STEPWELL_TOKEN` and the named tokens. */
  authenticate?: Authenticate | undefined;
  /** Where the handler is mounted, such as `/flows`. */
  basePath?: string | undefined;
}

export interface Handler {
  (request: Request): Promise<Response>;
  /** Ends its streams and waits, and refuses what comes after. The engine stays open. */
  close(): void;
}

type Served = { Bindings: Host };

const NOBODY: Caller = { name: "nobody", roles: [] };

export function createHandler(engine: Engine, options: HandlerOptions = {}): Handler {
  const { authenticate = bearerTokens(engine, process.env.STEPWELL_TOKEN), basePath = "", ...rest } = options;
  const { contextOf: _context, onError: _error, served: _served, ...settings } = rest;
  checkConfig({ server: settings }, "createHandler");
  const app = new App(engine, rest);
  const origins = new Origins(settings);
  app.workspaces.watch(app.onError).catch(app.onError);
  const streams = new Streams(settings.heartbeatMs ?? 15_000, app.onError);

  const identify = async (request: Request): Promise<Caller> => {
    const caller = await authenticate(request);
    if (!caller) throw unauthorized(request);
    if (typeof caller.name === "string" && Array.isArray(caller.roles) && areGroups(caller.groups ?? [])) return caller;
    throw new TypeError(
      'authenticate must give { name, roles }, as in { name: "ada", roles: ["review"], groups: ["finance"] }, or nothing. It may list up to 99 groups.',
    );
  };

  const carryOut = async (route: Route, context: Context<Served>): Promise<Response> => {
    const [request, params] = [context.req.raw, context.req.param()];
    const { role } = route;
    if (role === "node" && !request.headers.get("authorization")?.startsWith("Node ")) throw notEnrolled();
    const needsToken = role !== "open" && role !== "node";
    const caller = needsToken ? await identify(request) : NOBODY;
    if (needsToken) demand(caller, role, "This", route);
    for (const [param, text] of Object.entries(params))
      if (!name.safeParse(text).success) throw new StepwellError("not_found", `Nothing has such a ${param}.`);
    const query = await queryOf(route, request.url);
    const sent = route.body && (await readJson(request, context.env, bodyLimit(settings, route)));
    const body = route.body && (await parse(route.body, sent, "bad_input", "The request's body"));
    const isAllowed = async (): Promise<boolean> => Boolean(await authenticate(request));
    const result = await route.handle({
      app,
      request,
      caller,
      who: whoIs(caller, "api"),
      params,
      query,
      body,
      stream(source) {
        // A HEAD request has no body, so nothing would ever end its stream.
        if (request.method !== "HEAD" && !app.isClosed) return streams.respond(source, isAllowed);
        source.close();
        return new Response("", { headers: { "content-type": "text/event-stream" } });
      },
    });
    return result instanceof Response ? withSafetyHeaders(result) : json(result, route.status);
  };

  const base = basePath.replace(/\/+$/, "");
  const router = new Hono<Served>({
    getPath(request, options) {
      // Express cuts off the path at which it mounts a handler, and `basePath` includes that.
      const url = base ? urlAsSent(request, options?.env) : request.url;
      const isUnderBase = url !== request.url && `${new URL(url).pathname}/`.startsWith(`${base}/`);
      return getPath(isUnderBase ? new Request(url) : request);
    },
  });
  // Studio's address without its last slash. Next.js redirects to this form, so a redirect from it would never end.
  router.get(base || "/", ({ req, env }, next) => {
    const folder = new URL(urlAsSent(req.raw, env)).pathname.split("/").at(-1);
    return folder ? withSafetyHeaders(studioPage(folder)) : next();
  });
  for (const route of ROUTES) router.on(route.method, base + route.path, (context) => carryOut(route, context));
  router.notFound(async ({ req }) => {
    await identify(req.raw);
    throw new StepwellError("not_found", `There is no route ${req.method} ${req.path}. /openapi.json lists them.`);
  });
  router.onError((error) => refusal(error, app.onError));

  const handle = async (request: Request, host?: Host): Promise<Response> => {
    let origin: string | undefined;
    try {
      origin = origins.check(request);
      if (app.isClosed) throw new StepwellError("closed", "The server is stopping. Try again.");
      return sharedWith(
        origin,
        origin && request.method === "OPTIONS" ? preflight() : await router.fetch(request, host),
      );
    } catch (error) {
      return sharedWith(origin, refusal(error, app.onError));
    }
  };
  const close = (): void => {
    app.close();
    streams.close();
  };
  return Object.assign(handle, { close });
}

/** A link to Studio may come back with a mail program's own parameters, so open routes take any. */
function queryOf({ role, query = Nothing, lists = [] }: Route, url: string): unknown {
  if (role === "open" || (query === Nothing && !url.includes("?"))) return {};
  const search = url.includes("?") ? new URL(url).searchParams : undefined;
  const given: Record<string, unknown> = Object.fromEntries(search ?? []);
  for (const name of lists) if (search?.has(name)) given[name] = search.getAll(name);
  return parse(query, given, "bad_input", "The request's query");
}

function unauthorized(request: Request): StepwellError {
  const message = request.headers.has("authorization")
    ? 'That token is wrong, expired or revoked. "stepwell token --name NAME --role ROLE" makes one. A capability token goes in the body, as "token".'
    : 'This needs a token: send "Authorization: Bearer TOKEN". "stepwell serve" says where its own is when it starts.';
  return new StepwellError("unauthorized", message);
}

function preflight(): Response {
  const headers = {
    "access-control-allow-methods": "GET, POST, DELETE",
    "access-control-allow-headers": "authorization, *",
    "access-control-max-age": "600",
  };
  return new Response(null, { status: 204, headers });
}

function withSafetyHeaders(response: Response): Response {
  for (const [name, value] of Object.entries(SAFETY_HEADERS))
    if (!response.headers.has(name)) response.headers.set(name, value);
  return response;
}

function sharedWith(origin: string | undefined, response: Response): Response {
  if (origin === undefined) return response;
  response.headers.set("access-control-allow-origin", origin);
  response.headers.set("access-control-expose-headers", "*");
  response.headers.set("vary", "origin");
  return response;
}
