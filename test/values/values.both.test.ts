import { deepStrictEqual } from "node:assert";
import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import fc from "fast-check";
import { ask, defineTool, parallel, review, step, tool, workflow } from "stepwell";
import { expect, test } from "vitest";
import { toJson } from "../../src/values/json.js";
import { Values } from "../../src/values/pack.js";
import { COLD, newDb, newEngine, onPostgres } from "../support/engines.js";
import { query } from "../support/postgres.mjs";
import { BUILT, startNode } from "../support/processes.js";
import { reply } from "../support/steps.js";

const prose = (length) =>
  Array.from({ length: length / 64 }, (_, n) => createHash("sha256").update(String(n)).digest("hex")).join("");

const awkward = () => ({
  text: ["\0", "\ud800", "a\udfff", "👩‍👩‍👧", "'; DROP TABLE x; -- ? $1", '"$":"text","v":["x"]'],
  long: `${"\0😀\ud800".repeat(30_000)}`,
  keys: JSON.parse('{"__proto__":{"polluted":1},"$":"date","v":0,"\\u0000":1}'),
  others: [undefined, null, -0, 2n ** 80n, new Date(5), new Map([[{ k: 1 }, new Set([1n])]]), { gap: undefined }],
  bytes: [new Uint8Array([0, 255]), new Uint8Array(5000).map((_, n) => n)],
});

test("awkward values come back exactly, on the first pass, on replay and from the store", async () => {
  const seen = [];
  const wf = workflow("values", async (input) => {
    const result = await step("\0 odd / name", () => input, { key: "\ud800", input });
    seen.push(result);
    await ask("Go?\0", { input: result });
    return result;
  });
  const engine = await newEngine(COLD);
  const run = await engine.run(wf, awkward());
  const { output } = await reply(engine, run);
  const all = [...seen, run.reviews[0].input, output, (await engine.get(run.id)).steps[0].output];
  expect(all).toStrictEqual(Array(5).fill(awkward()));
  expect([Object.keys(output.keys)[0], {}.polluted]).toEqual(["__proto__", undefined]);
});

test("any supported value survives being stored, with the format's own markers in its keys and its text", () => {
  const markers = [
    "$",
    "v",
    "as",
    "__proto__",
    "text",
    '"$":"text","v":["x"]',
    '{"$":"bytes","v":["',
    'a "$',
    "{",
    '"',
    "\\",
  ];
  const marked = fc.array(fc.constantFrom(...markers), { maxLength: 3 }).map((parts) => parts.join(""));
  const options = { withBigInt: true, withDate: true, withMap: true, withSet: true, withNullPrototype: true };
  const long = marked.map((text) => text.padEnd(2000, "x"));
  const leaves = [
    marked,
    long,
    fc.string({ unit: "binary" }),
    fc.integer(),
    fc.constantFrom(null, undefined, true, ["x"]),
    fc.uint8Array(),
    fc.float32Array(),
  ];
  const stored = (value) => {
    const [writer, reader] = [new Values(), new Values()];
    const text = JSON.stringify(writer.pack(value, "value"));
    reader.learn(writer.chunksOf(text));
    expect(reader.missing([text])).toEqual([]);
    return reader.unpack(JSON.parse(text));
  };
  fc.assert(
    fc.property(
      fc.anything({ ...options, values: leaves, key: marked }),
      (value) => void deepStrictEqual(stored(value), value),
    ),
    { seed: 1, numRuns: 500, examples: [[{ 'price "$': "text", v: ["abc"] }]] },
  );
});

test("what looks like the format's own markers comes back exactly, as a result and as a note", async () => {
  const odd = { 'price "$': "text", v: ["abc"] };
  const noting = defineTool({
    name: "noting",
    description: "Notes.",
    run: (_, { note }) => note({ $: "text", v: ["abc"] }),
  });
  const engine = await newEngine();
  const run = await engine.run(workflow("odd", async () => (await tool(noting, {})) ?? step("odd", () => odd)));
  expect([run.output, (await engine.get(run.id)).steps[0].notes]).toEqual([odd, { $: "text", v: ["abc"] }]);
});

class Money {
  #cents;
  constructor(cents) {
    this.#cents = cents;
  }
  plus(other) {
    return new Money(this.#cents + other.#cents);
  }
  toString() {
    return `${this.#cents}`;
  }
}

class Declined extends Error {
  name = "Declined";
  constructor(reason, options) {
    super(`Declined: ${reason}`, options);
    this.reason = reason;
  }
}

const types = [{ type: Money, encode: String, decode: (text) => new Money(BigInt(text)) }, Declined];

/** What the workflow saw of `make`'s result or error, on the first pass and after a restart. */
async function seenTwice(make) {
  const seen = [];
  const wf = workflow("w", async () => {
    seen.push(await step("make", make).catch((error) => error));
    await ask("Go?");
  });
  const db = await newDb();
  const first = await newEngine({ db, types });
  const run = await first.run(wf);
  await first.close();
  await reply(await newEngine({ db, types, workflows: [wf] }), run);
  return seen;
}

test("a value comes back as the type that it went in as", async () => {
  const make = () => ({
    buffers: [Buffer.from("hello"), Buffer.alloc(5000, "é"), new Uint8Array([1])],
    views: [
      new Float32Array([0.5, Number.NaN, 3]).subarray(1),
      new BigInt64Array([-1n]),
      new DataView(new ArrayBuffer(2)),
      new ArrayBuffer(3),
    ],
    web: [new URL("https://example.com/a?b=c"), new URLSearchParams("a=1&a=2"), /a+/giu],
    bare: Object.assign(Object.create(null), { a: 1 }),
    settled: [
      { status: "rejected", reason: new TypeError("bad", { cause: new Declined("funds") }) },
      new AggregateError([new RangeError("x")], "all"),
    ],
  });
  for (const seen of await seenTwice(() => ({ ...make(), price: new Money(5n) }))) {
    const { price, ...rest } = seen;
    deepStrictEqual(rest, make());
    expect([
      `${price.plus(price)}`,
      seen.buffers[0].toString(),
      seen.settled[0].reason.cause instanceof Declined,
    ]).toEqual(["10", "hello", true]);
  }
});

test("the errors that Promise.allSettled gives can be a step's input, and are the same on replay", async () => {
  const wf = workflow("w", async () => {
    const results = await Promise.allSettled([step("bad", () => Promise.reject(new Error("down")))]);
    const message = await step("report", ({ input }) => input[0].reason.code, { input: results });
    return (await ask("Go?", { input: 0 })) && message;
  });
  const engine = await newEngine();
  expect((await reply(engine, await engine.run(wf))).output).toBe("step_failed");
});

test("a step's error keeps its class, its fields and its causes, and no credential", async () => {
  const root = Object.assign(new Error("connect ECONNREFUSED"), {
    code: "ECONNREFUSED",
    port: 9,
    socket: new WeakMap(),
  });
  const request = { url: "/pay", headers: { Authorization: "Bearer abc" } };
  const thrown = Object.assign(new Declined("funds", { cause: new TypeError("fetch failed", { cause: root }) }), {
    request,
  });
  for (const { message, cause } of await seenTwice(() => Promise.reject(thrown))) {
    expect([message, cause instanceof Declined, cause.cause instanceof TypeError]).toEqual([
      "Declined: funds: connect ECONNREFUSED",
      true,
      true,
    ]);
    expect(cause).toMatchObject({
      name: "Declined",
      reason: "funds",
      request: { url: "/pay", headers: { Authorization: "[redacted]" } },
    });
    expect({ ...cause.cause.cause }).toEqual({ code: "ECONNREFUSED", port: 9 });
  }
});

test("an error keeps all that on its way up through a child", async () => {
  const child = workflow("child", () => step("pay", () => Promise.reject(new Declined("funds"))));
  const wf = workflow("w", () => child().catch(({ cause }) => [cause instanceof Declined, cause.reason]));
  expect((await (await newEngine({ types })).run(wf, undefined, { until: "end" })).output).toEqual([true, "funds"]);
});

const order = () => ({
  note: "typo",
  total: 1200n,
  due: new Date(5),
  tags: new Set(["a"]),
  price: new Money(7n),
  lines: [
    { at: new Date(6), n: 1n },
    { at: new Date(7), n: 2n },
  ],
});

test.each(["result", "gate"])(
  "editing one field of a %s as JSON leaves the others' types, also where the classes are not known",
  async (what) => {
    const wf = workflow("w", async () => {
      const made = await step("order", order, { input: 1 });
      return what === "gate" ? review("Good?", made) : made;
    });
    const db = await newDb();
    const engine = await newEngine({ db, types });
    const run = await engine.run(wf);
    const stranger = await newEngine({ db, work: false });
    const json = toJson((await stranger.get(run.id)).steps[0].output);
    const value = { ...json, note: "mended", price: "9", lines: [json.lines[1], { at: "2026-01-02T03:04:05Z", n: 3 }] };
    await (what === "gate"
      ? stranger.answer(run.reviews[0].id, { action: "approve", value })
      : stranger.edit(run.id, "order", value));
    const { output } = await engine.wait(run.id);
    deepStrictEqual(output, {
      ...order(),
      note: "mended",
      lines: [order().lines[1], { at: new Date("2026-01-02T03:04:05Z"), n: 3n }],
    });
    expect(`${output.price.plus(output.price)}`).toBe("18");
  },
);

test.each([
  [[Money], "must be an error class"],
  [[{ type: Money, encode: String }], "must be an error class, or { type, encode, decode }"],
  [[{ ...types[0], decoder: String }], 'no option "decoder"'],
  [[types[0], { ...types[0], type: class Money {} }], 'another type is named "Money"'],
])("the setting types is checked: %#", async (given, message) => {
  await expect(newEngine({ types: given })).rejects.toThrow(message);
});

test("numbers count towards the limit of a value by their length", async () => {
  const engine = await newEngine({ limits: { valueBytes: 10_000 } });
  const wf = workflow("big", () => step("make", () => Array(1000).fill(Math.PI)));
  expect((await engine.run(wf)).error.code).toBe("limit");
});

const loop = {};
loop.self = loop;

test.each([
  [{ items: [1, { run() {} }] }, "result.items[1].run is a function"],
  [{ cache: new WeakMap() }, "result.cache is a WeakMap object"],
  [[new (class Rows extends Array {})()], "result[0] is a Rows object"],
  [[Number.NaN], "result[0] is NaN"],
  [{ later: Promise.resolve() }, "result.later is a promise"],
  [loop, "result.self is a reference to a value that contains it"],
])("what cannot be recorded is refused with its path: %#", async (value, message) => {
  const run = await (await newEngine()).run(
    workflow("bad", () => step("make", () => value, { retry: { backoffMs: 60_000 } })),
  );
  expect(run.error).toMatchObject({ code: "bad_value", message: expect.stringContaining(message) });
});

test("a value over the limit is refused", async () => {
  const engine = await newEngine({ limits: { valueBytes: 10_000 } });
  const wf = workflow("big", () => step("make", () => "x".repeat(20_000)));
  expect((await engine.run(wf)).error.code).toBe("limit");
  await expect(engine.run(wf, new Uint8Array(20_000))).rejects.toThrow("over the limit of 0.01 MB");
});

test("changing a result in place does not change what is recorded", async () => {
  const wf = workflow("mutating", async () => {
    const list = await step("list", () => [1]);
    list.push(2);
    await ask("Go?");
    return list;
  });
  const engine = await newEngine();
  expect((await reply(engine, await engine.run(wf))).output).toEqual([1, 2]);
});

test("a long text is stored once, whole or inside other texts", async () => {
  const context = prose(800_000);
  const call = (n) => () =>
    step("call", () => n, { key: n, input: { context, prompt: `Question ${n}: ${context} ${n}` } });
  const db = await newDb();
  const engine = await newEngine({ db });
  const run = await engine.run(workflow("shared", () => parallel(Array.from({ length: 100 }, (_, n) => call(n)))));
  expect((await engine.get(run.id)).steps[7].args.input.prompt).toBe(`Question 7: ${context} 7`);
  await engine.close();
  const sql = "SELECT pg_total_relation_size('stepwell_chunks') + pg_total_relation_size('stepwell_journal') AS size";
  expect(onPostgres ? Number((await query(db, sql))[0].size) : statSync(db).size).toBeLessThan(6_000_000);
});

test.each([
  ["parallel", "parallel(Array(3e6).fill(() => step('one', () => 1, { input: 1 })))"],
  ["Promise.all", "Promise.all(Array.from({ length: 2e6 }, (_, key) => step('one', () => key, { key, input: key })))"],
  ["a result of numbers", "step('many', () => Array(16e6).fill(Math.PI))"],
])(
  "far too much for %s is refused within a heap of 512 MB",
  async (_, call) => {
    const script = `import { open, parallel, step, workflow } from ${JSON.stringify(BUILT)};
    const engine = await open({ db: process.argv[1] });
    console.log((await engine.run(workflow("w", () => ${call}))).error.code);
    await engine.close();`;
    const args = ["--max-old-space-size=512", "--input-type=module", "-e", script, await newDb()];
    expect((await startNode(args).done).stdout).toMatch(/^(limit|too_large)\n$/);
  },
  60_000,
);
