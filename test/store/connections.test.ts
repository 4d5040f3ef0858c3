import { once } from "node:events";
import { connect, createServer } from "node:net";
import { step, workflow } from "stepwell";
import { expect, onTestFinished, test, vi } from "vitest";
import { latch, newDb, newEngine, nextEvent, onPostgres } from "../support/engines.js";
import { query } from "../support/postgres.mjs";

const word = workflow("word", () => step("word", () => "old"));

/**
 * A way to the server on which replies stall once the text has been sent: that connection's, and unless it is `alone` the
 * others' too. `resume` lets that connection's be heard first.
 */
async function stallingAt(db, text, { alone = false } = {}) {
  const [url, stalled, sockets] = [new URL(db), latch(), []];
  const { port, hostname } = url;
  let first = null;
  const proxy = createServer((client) => {
    const server = connect(Number(port), hostname);
    sockets.push(server);
    client.on("data", (data) => {
      server.write(data);
      if (first || !data.includes(text)) return;
      first = server;
      for (const socket of alone ? [server] : sockets) socket.pause();
      stalled.open();
    });
    server.on("data", (data) => client.write(data));
    client.on("error", () => {}).on("close", () => server.destroy());
    server.on("error", () => {}).on("close", () => client.destroy());
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  onTestFinished(() => void proxy.close());
  url.port = proxy.address().port;
  const resume = async (heard) => {
    first.resume();
    await heard;
    for (const socket of sockets) socket.resume();
  };
  return { url: url.href, stalled, resume, cut: () => first.end().resume().removeAllListeners("data") };
}

test.runIf(onPostgres)(
  "a wait after an edit gives the new result, though the run's end was slow to be confirmed",
  async () => {
    const db = await newDb();
    const link = await stallingAt(db, "workflow_completed");
    const [engine, other] = [await newEngine({ db: link.url }), await newEngine({ db, work: false })];
    const { id } = await engine.start(word);
    await link.stalled;
    await other.wait(id);
    await other.edit(id, "word", "new");
    const [run] = await Promise.all([
      engine.wait(id),
      link.resume(nextEvent(engine, ({ type }) => type === "workflow_completed")),
    ]);
    expect(run.output).toBe("new");
  },
);

test.runIf(onPostgres)(
  "a worker begins nothing under a claim that it made before it was given up for dead",
  async () => {
    const db = await newDb();
    const [link, client] = [await stallingAt(db, "WITH due", { alone: true }), await newEngine({ db, work: false })];
    let begun = 0;
    const isRequeued = async (id) => (await client.events(id)).some(({ type }) => type === "workflow_interrupted");
    const work = workflow("work", () =>
      step("work", ({ runId }) => ++begun && vi.waitUntil(() => isRequeued(runId), 30_000)),
    );
    const { id } = await client.start(work);
    await newEngine({ db: link.url, workflows: [work], leaseMs: 1000 });
    await link.stalled;
    await query(db, "DELETE FROM stepwell_workers");
    // Once it renews its new lease, it knows that the old one is lost.
    const leaseEnd = async () => (await query(db, "SELECT expires_at FROM stepwell_workers"))[0]?.expires_at;
    const joined = await vi.waitUntil(leaseEnd, 30_000);
    await vi.waitUntil(async () => (await leaseEnd()) !== joined, 30_000);
    await link.resume();
    expect([(await client.wait(id)).status, begun]).toEqual(["completed", 1]);
  },
);

test.runIf(onPostgres)("a claim whose commit had no reply fails nobody's wait", async () => {
  const db = await newDb();
  const limited = workflow("limited", { concurrency: { limit: 1 } }, () => step("word", () => "done"));
  const { id } = await (await newEngine({ db, work: false })).start(limited);
  const link = await stallingAt(db, "'; COMMIT", { alone: true });
  const waited = (await newEngine({ db: link.url, workflows: [limited] })).wait(id);
  await link.stalled;
  link.cut();
  expect((await waited).output).toBe("done");
});

test("reads that are under way at a close still end", async () => {
  const engine = await newEngine({ work: false });
  const { id } = await engine.start(word);
  const reads = Array.from({ length: 30 }, () => engine.peek(id));
  const [settled] = await Promise.all([Promise.allSettled(reads), engine.close()]);
  expect(settled.filter(({ value, reason }) => value?.id !== id && reason?.code !== "closed")).toEqual([]);
});
