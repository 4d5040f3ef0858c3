import { step, waitFor, workflow } from "stepwell";
import { expect, test } from "vitest";
import { newDb, newEngine } from "../support/engines.js";

const long = workflow("long", async () => {
  await Promise.all(Array.from({ length: 5100 }, (_, n) => step("count", () => n, { input: n })));
  const word = await waitFor("word");
  return step("repeat", () => String(word).repeat(1000), { input: word });
});

test("an operation that keeps what it has read still sees all that another process adds", async () => {
  const db = await newDb();
  const [worker, reader] = [await newEngine({ db, workflows: [long] }), await newEngine({ db, work: false })];
  const { id } = await worker.run(long);
  await reader.readingOnce(id, async () => {
    expect(await reader.get(id)).toEqual(await worker.get(id));
    await worker.signal(id, "word", "again ");
    await worker.wait(id, { until: "end" });
    const [one, other] = await Promise.all([reader.get(id), reader.get(id)]);
    expect(one.steps.at(-1).output).toBe("again ".repeat(1000));
    expect([one, other]).toEqual([await worker.get(id), one]);
  });
});
