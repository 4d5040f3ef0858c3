import { once } from "node:events";
import { connect, createServer } from "node:net";
import { step, workflow } from "stepwell";
import { expect, onTestFinished, test } from "vitest";
import { latch, newDb, newEngine, nextEvent, onPostgres } from "../support/engines.js";

const word = workflow("word", () => step("word", () => "old"));

/** A way to the server on which all replies stall once the text has been sent. `resume` lets that connection's be heard first. */
async function stallingAt(db, text) {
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
      for (const socket of sockets) socket.pause();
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
  return { url: url.href, stalled, resume };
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

test("reads that are under way at a close still end", async () => {
  const engine = await newEngine({ work: false });
  const { id } = await engine.start(word);
  const reads = Array.from({ length: 30 }, () => engine.peek(id));
  const [settled] = await Promise.all([Promise.allSettled(reads), engine.close()]);
  expect(settled.filter(({ value, reason }) => value?.id !== id && reason?.code !== "closed")).toEqual([]);
});
