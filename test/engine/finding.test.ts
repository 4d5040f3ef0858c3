// Titles, tags and batches, and finding runs by them.
import { workflow } from "stepwell";
import { expect, test } from "vitest";
import { newEngine } from "../support/engines.js";

const ticket = workflow(
  "ticket",
  { title: ({ subject }) => subject, tags: ({ customer }) => ({ customer }) },
  ({ error }) => {
    if (error) throw new Error(error);
  },
);
const idsOf = (runs) => runs.map(({ id }) => id).sort();

test("a run has its workflow's title and tags, its starter's tags and its batch, in every view", async () => {
  const engine = await newEngine();
  const options = { id: "a", tags: { via: "mail" }, batch: "may" };
  const labels = { title: "Late parcel", tags: { customer: "acme", via: "mail" }, batch: "may" };
  expect(await engine.start(ticket, { subject: "Late parcel", customer: "acme" }, options)).toMatchObject(labels);
  for (const run of [await engine.wait("a"), await engine.get("a"), ...(await engine.list())])
    expect(run).toMatchObject(labels);
  await engine.run(ticket, { customer: "acme" }, { id: "b" });
  expect(idsOf(await engine.list({ tags: { customer: "acme" } }))).toEqual(["a", "b"]);
  expect(idsOf(await engine.list({ tags: { customer: "acme", via: "mail" } }))).toEqual(["a"]);
  expect(idsOf(await engine.list({ batch: "may" }))).toEqual(["a"]);
});
