// Finding, counting and deleting runs over HTTP.
import { ask, workflow } from "stepwell";
import { expect, test } from "vitest";
import { approve, newServer } from "./support.js";

const ticket = workflow("ticket", { title: ({ subject }) => subject }, async ({ fails, asks }) => {
  if (fails) throw new Error("The gateway timed out");
  if (asks) await ask("Go?");
});

async function withTickets(workflows = []) {
  const server = await newServer({ workflows: [ticket, ...workflows] });
  const { client } = server;
  await client.start(
    "ticket",
    { subject: "Größe" },
    { id: "a", tags: { customer: "a&b=c, d", via: "mail" }, batch: "may" },
  );
  await client.start("ticket", { fails: true }, { id: "b", tags: { via: "mail" } });
  await client.start("ticket", { asks: true }, { id: "c" });
  for (const id of "abc") await client.wait(id);
  return server;
}

test("runs are started with tags and a batch, and found by them, by words and by time", async () => {
  const { client, call } = await withTickets();
  const found = async (filter) =>
    (await client.runs(filter)).runs
      .map((run) => run.run_id)
      .sort()
      .join("");
  const labels = { title: "Größe", tags: { customer: "a&b=c, d", via: "mail" }, batch: "may" };
  expect((await client.runs({ tags: labels.tags })).runs).toMatchObject([labels]);
  expect([await client.peek("a"), await client.get("a")]).toMatchObject([labels, labels]);
  const filters = [{ tags: { via: "mail" } }, { batch: "may" }, { search: "GRÖSSE" }, { search: "gateway" }];
  const periods = [{ since: "1d" }, { since: new Date(0), until: Date.now() + 1e6 }, { until: "1d" }];
  expect(await Promise.all([...filters, ...periods].map(found))).toEqual(["ab", "a", "a", "b", "abc", "abc", ""]);
  for (const query of ["tag=via", "tag=via=mail&tag=via=post", "since=soon", "batch="])
    expect([query, (await call("GET", `/v1/runs?${query}`)).status]).toEqual([query, 422]);
  await expect(client.start("ticket", { fails: true }, { id: "b", tags: { via: "post" } })).rejects.toMatchObject({
    code: "conflict",
  });
});

test("under a privacy policy, a title and tags are masked in all but the run's detail", async () => {
  const claim = workflow(
    "claim",
    { policies: ["privacy_strict"], title: ({ surname }) => `Refund ${surname}`, tags: ({ email }) => ({ email }) },
    () => ask("Go?"),
  );
  const { client } = await newServer({ workflows: [claim] });
  await client.start("claim", { surname: "Quexlor", email: "nora@example.org" }, { id: "c" });
  const masked = { title: "Refund [PERSON_1]", tags: { email: "[EMAIL_1]" } };
  const views = [
    await client.wait("c"),
    await client.signal("c", "s"),
    await client.cancel("c"),
    ...(await client.runs()).runs,
  ];
  expect(views).toMatchObject(Array(4).fill(masked));
  expect(JSON.stringify([views, await client.events("c")])).not.toMatch(/quexlor|nora/i);
  expect((await client.runs({ search: "quexlor" })).runs).toEqual([]);
  expect(await client.get("c")).toMatchObject({ title: "Refund Quexlor" });
});

test("stats and metrics give the same figures, to a reader", async () => {
  const { client, send, tokenFor } = await withTickets([workflow('odd "name" \\ é', () => 1)]);
  expect(await client.stats({ by: ["workflow", "day"], since: "1d" })).toContainEqual(
    expect.objectContaining({ workflow: "ticket", day: expect.stringMatching(/^\d{4}-\d\d-\d\d$/) }),
  );
  expect(await client.stats({ by: [] })).toMatchObject([{ runs: 3, failures: 1, time: { count: 2 }, open_reviews: 1 }]);
  const token = await tokenFor("read");
  const scrape = async () => {
    const response = await send("GET", "/metrics", undefined, { token });
    expect(response.headers.get("content-type")).toBe("text/plain; version=0.0.4; charset=utf-8");
    return (await response.text()).split("\n");
  };
  expect(await scrape()).toEqual(
    expect.arrayContaining([
      'stepwell_runs{workflow="ticket",status="waiting"} 1',
      'stepwell_failures{workflow="ticket"} 1',
      'stepwell_reviews_open{workflow="ticket"} 1',
      'stepwell_failures{workflow="odd \\"name\\" \\\\ é"} 0',
    ]),
  );
  await client.answer((await client.peek("c")).reviews[0].review_id, approve);
  await client.wait("c");
  expect(await scrape()).toEqual(
    expect.arrayContaining([
      'stepwell_runs{workflow="ticket",status="waiting"} 0',
      'stepwell_runs_ended{workflow="ticket"} 3',
      'stepwell_reviews_answered{workflow="ticket"} 1',
    ]),
  );
});

test("an admin deletes a finished run, and prunes by tag", async () => {
  const { client, clientOf, tokenFor } = await withTickets();
  await expect(clientOf(await tokenFor("run")).delete("a")).rejects.toMatchObject({ code: "forbidden" });
  await expect(client.delete("c")).rejects.toMatchObject({ code: "conflict", details: { status: 409 } });
  expect(await client.delete("a")).toEqual(["a"]);
  await expect(client.delete("a")).rejects.toMatchObject({ details: { status: 404 } });
  expect(await client.prune({ older_than_ms: 0, tags: { via: "post" } })).toEqual([]);
  expect(await client.prune({ older_than_ms: 0, workflow: "ticket", tags: { via: "mail" } })).toEqual(["b"]);
});
