// A worker that comes late must find what one that was there all along would have found.
import { ask, race, sleep, step, waitFor, workflow } from "stepwell";
import { expect, test, vi } from "vitest";
import { COLD, latch, newDb, newEngine } from "../support/engines.js";
import { select } from "../support/sql.js";

const HOUR = 3_600_000;

/** The body, that many child runs down. */
const nested = (name, depth, body) =>
  depth === 0 ? body : () => workflow(`${name}-${depth}`, nested(name, depth - 1, body))();

/** Starts a race, answers its question at one time with no worker up, and brings a worker at another. */
async function winnerOf(members, answerAt, workerAt) {
  const wf = workflow("racing", async () => (await race(members)).name);
  const db = await newDb();
  const at = (offset, more) => newEngine({ db, clock: () => 1e12 + offset, ...more });
  const first = await at(0);
  const { id, reviews } = await first.run(wf);
  await first.close();
  await (await at(answerAt, { work: false })).answer(reviews[0].id, { action: "approve" });
  return (await (await at(workerAt, { workflows: [wf] })).wait(id, { until: "end" })).output;
}

const DEPTHS = [0, 1, 2].flatMap((asking) => [0, 1, 2].map((sleeping) => [asking, sleeping]));

test.each(DEPTHS)(
  "the earlier of an answer %i runs down and a deadline %i runs down wins",
  async (asking, sleeping) => {
    const members = {
      answer: nested("asks", asking, () => ask("Object?")),
      deadline: nested("sleeps", sleeping, () => sleep(2 * HOUR)),
    };
    expect(await winnerOf(members, HOUR, 4 * HOUR)).toBe("answer");
    expect(await winnerOf(members, 3 * HOUR, 4 * HOUR)).toBe("deadline");
  },
);

test("signals of the same millisecond win in the order in which they were sent", async () => {
  const wf = workflow(
    "orders",
    async () => (await race({ ship: () => waitFor("ship"), stop: () => waitFor("stop") })).name,
  );
  const db = await newDb();
  const sender = await newEngine({ db, clock: () => 1e12, work: false });
  const { id } = await sender.start(wf);
  for (const name of ["stop", "ship"]) await sender.signal(id, name);
  expect((await (await newEngine({ db, workflows: [wf] })).wait(id)).output).toBe("stop");
});

class Money {
  constructor(readonly cents) {}
}
class Declined extends Error {}

test.each([
  [
    "Money",
    { type: Money, encode: ({ cents }) => cents, decode: (cents) => new Money(cents) },
    new Money(500),
    ({ cents }) => cents,
    500,
  ],
  ["Declined", Declined, new Declined("No."), (error) => error instanceof Declined, true],
])("a worker whose settings lack %s does no work with a stand-in", async (name, type, value, read, expected) => {
  const paid = [];
  const wf = workflow("paying", async () => {
    const input = read(await step("price", () => value));
    await waitFor("go");
    await step("pay", () => paid.push(input), { input, once: true });
  });
  const db = await newDb();
  const first = await newEngine({ db, types: [type] });
  const { id } = await first.run(wf);
  await first.close();
  const lacking = await newEngine({ db, workflows: [wf] });
  await lacking.signal(id, "go");
  const { error } = await lacking.wait(id);
  expect([error, paid]).toMatchObject([{ code: "bad_settings", message: expect.stringContaining(name) }, []]);
  await lacking.close();
  const mended = await newEngine({ db, types: [type], workflows: [wf] });
  await mended.resume(id);
  expect([(await mended.wait(id)).status, paid]).toEqual(["completed", [expected]]);
});

test("a child that ends elsewhere while its parent replays is not waited for in vain", async () => {
  const [db, replaying, replayed] = [await newDb(), latch(), latch()];
  let isSlow = false;
  const child = workflow("child", () => waitFor("never"));
  const parent = workflow("parent", async () => {
    // Stands for a long replay, which gives the event loop its turns.
    if (isSlow) await (replaying.open() ?? replayed);
    return child().catch(({ code }) => code);
  });
  const [engine, other] = [await newEngine({ db, ...COLD }), await newEngine({ db, work: false })];
  await engine.run(parent, null, { id: "parent" });
  const [{ id }] = await engine.list({ parentId: "parent" });
  isSlow = true;
  await other.signal("parent", "unrelated");
  await replaying;
  await other.cancel(id);
  const withNews = "SELECT id FROM stepwell_runs WHERE id = 'parent' AND wake_at IS NOT NULL";
  await vi.waitUntil(async () => (await select(db, withNews)).length === 0, 60_000);
  // By now the worker has read what it was told of.
  await engine.run(workflow("other", { concurrency: { limit: 1 } }, () => 1));
  replayed.open();
  expect(await engine.wait("parent")).toMatchObject({ status: "completed", output: "cancelled" });
});
