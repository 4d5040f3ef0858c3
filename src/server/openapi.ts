/** The OpenAPI document, made from the routes and the schemas that check their requests. */
import { z } from "zod";
import { Refusal } from "../api/runs.schema.js";
import { isRequired, type JsonSchema, propertiesOf } from "../values/json-schema.js";
import type { Reply, Route } from "./route.js";

const JSON_TYPE = "application/json";

export function openApi(routes: readonly Route[], version: string): { openapi: string; [part: string]: unknown } {
  const schemas: Record<string, unknown> = {};
  /** Schemas that have an id become components. */
  const convert = (schema: z.ZodType, io: "input" | "output"): JsonSchema => {
    const text = JSON.stringify(z.toJSONSchema(z.object({ schema }), { io }));
    const { $defs, properties } = JSON.parse(text.replaceAll('"#/$defs/', '"#/components/schemas/'));
    Object.assign(schemas, $defs);
    return properties.schema;
  };
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
    const path = route.path.replace(/:(\w+)/g, "{$1}");
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operationOf(route, convert) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "Stepwell", version, description: "Start, watch, review and steer runs." },
    // Relative to this document, so that it holds under any base path and behind a proxy.
    servers: [{ url: "." }],
    paths,
    components: { schemas, securitySchemes: { token: { type: "http", scheme: "bearer" } } },
  };
}

type Convert = (schema: z.ZodType, io: "input" | "output") => JsonSchema;

function operationOf(route: Route, convert: Convert): object {
  const { id, summary, role, body, result, status = 200, refusal = Refusal } = route;
  const replies: [string | number, Reply][] = Object.entries(route.replies ?? {});
  if (result) replies.unshift([status, { description: summary, schema: result }]);
  replies.push(["default", { description: "A refusal.", schema: refusal }]);
  const responses = replies.map(([code, { description, schema, type = schema && JSON_TYPE }]) => {
    const shape = schema && convert(schema, "output");
    const media = type === JSON_TYPE ? { schema: shape } : { schema: { type: "string" }, "x-frame": shape };
    return [code, { description, content: type && { [type]: media } }];
  });
  return {
    operationId: id,
    summary,
    security:
      role === "open" || role === "node"
        ? []
        : [role, ...(route.forAssignees ? ["answer"] : [])].map((one) => ({ token: [one] })),
    parameters: parametersOf(route, convert),
    requestBody: body && requestBodyOf(body, convert),
    responses: Object.fromEntries(responses),
  };
}

/** An empty body reads as `{}`, so an object that needs no field may be left out. */
function requestBodyOf(body: z.ZodType, convert: Convert): object {
  const schema = convert(body, "input");
  const isOptional = schema.type === "object" && body.safeParse({}).success;
  return { required: !isOptional, content: { [JSON_TYPE]: { schema } } };
}

/** A query is all text, but OpenAPI gives a parameter the type of what the text stands for. */
function parametersOf({ path, query, headers = {} }: Route, convert: Convert): object[] {
  const text = { type: "string" };
  const [written, read] = query ? [convert(query, "input"), convert(query, "output")] : [{}, {}];
  return [
    ...[...path.matchAll(/:(\w+)/g)].map(([, name]) => ({ name, in: "path", required: true, schema: text })),
    ...Object.entries(propertiesOf(read)).map(([name, { description, ...schema }]) => {
      return { name, in: "query", required: isRequired(written, name), description, schema };
    }),
    ...Object.entries(headers).map(([name, description]) => ({ name, in: "header", description, schema: text })),
  ];
}
