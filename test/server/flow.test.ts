// A start's priority and time, over HTTP.
import { step, workflow } from "stepwell";
import { expect, onTestFinished, test } from "vitest";
import { latch } from "../support/engines.js";
import { newServer } from "./support.js";

test("a run with a higher priority goes first, and one with a time waits for it", async () => {
  const [order, begun, held] = [[], latch(), latch()];
  onTestFinished(held.open);
  const one = workflow("one", { concurrency: { limit: 1 } }, (name) =>
    step("note", () => order.push(name) && (begun.open() ?? held), { input: name }),
  );
  const { client } = await newServer({ workflows: [one] });
  const start = (id, options) => client.start("one", id, { id, ...options });
  await start("first");
  await begun;
  await start("later", { at: "2090-05-01T09:00Z", priority: 9 });
  await start("usual");
  await start("urgent", { priority: 1 });
  held.open();
  await client.wait("usual");
  expect(order).toEqual(["first", "urgent", "usual"]);
  expect((await client.runs({ status: "waiting" })).runs).toMatchObject([{ wake_at: "2090-05-01T09:00:00.000Z" }]);
  await expect(start("urgent", { priority: 2 })).rejects.toMatchObject({ code: "conflict" });
  await expect(start("bad", { at: "soon" })).rejects.toThrow(/at must be/);
  await expect(start("bad", { priority: 1001 })).rejects.toThrow(/priority/);
});
