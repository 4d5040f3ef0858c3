import { join } from "node:path";
import { fileTools } from "stepwell";
import { expect, test } from "vitest";
import { tempDir, writeFiles } from "../support/files.js";
import { A, B, bench, contract, declared, jobOf, out } from "./support.js";

const PRICES = "notes/prices.md";

/** A model that opens the file which `pathFor` gives, and replies with what it found. */
const opening =
  (pathFor = () => PRICES, name = "read_file") =>
  (request) => {
    const last = request.body.messages.at(-1);
    if (last.role === "tool") return `It costs ${last.content.match(/\d+ pounds/)?.[0] ?? "nothing"}.`;
    const path = pathFor(request);
    return path
      ? { toolCalls: [{ name, input: { path, ...(name === "search_files" && { text: "pounds" }) } }] }
      : "No.";
  };

const QUOTE = { [contract(A)]: declared("quote", [], ["`output/output.md`"]), [PRICES]: "10 pounds" };

test("a stage is stale once a file that its model opened has changed, and a redo reads the new text", async () => {
  const { ws, write, remove, read, states, stages, server } = await bench(QUOTE, opening());
  await ws.runAll();
  write({ [PRICES]: "\ufeff10 pounds", "notes/other.md": "Not opened." });
  expect(await states()).toEqual(["done"]);
  write({ [PRICES]: "12 pounds" });
  expect(await stages()).toMatchObject([{ state: "stale", changed: [PRICES] }]);
  expect(await ws.changes(A)).toEqual([{ source: PRICES, kind: "changed" }]);
  await ws.sync();
  write({ [PRICES]: "10 pounds" });
  await ws.runAll();
  expect([await states(), server.requests.length]).toEqual([["done"], 2]);
  for (const price of ["12 pounds", "10 pounds"]) {
    write({ [PRICES]: price });
    await ws.runAll();
    expect([await states(), read(out(A))]).toEqual([["done"], expect.stringContaining(price)]);
  }
  expect(await ws.sync()).toBe(false);
  remove(PRICES);
  expect(await ws.changes(A)).toEqual([{ source: PRICES, kind: "removed" }]);
});

test("a keep holds until the file changes again, and an edit is not replaced unasked", async () => {
  const { ws, write, states, read, server } = await bench(QUOTE, opening());
  await ws.runAll();
  write({ [PRICES]: "12 pounds" });
  await ws.next({ keep: true });
  expect([await states(), server.requests.length]).toEqual([["done"], 2]);
  write({ [out(A)]: "Mine." });
  await ws.next();
  expect(await states()).toEqual(["done"]);
  write({ [PRICES]: "14 pounds" });
  await expect(ws.next()).rejects.toThrow(/notes.prices.md changed.*would replace your edit/);
  await ws.next({ redo: true });
  expect([await states(), read(out(A))]).toEqual([["review"], expect.stringContaining("14 pounds")]);
  await ws.reset();
  await ws.runAll();
  expect(await states()).toEqual(["done"]);
});

test("a change while the stage works counts, and a file that never rests does not keep runAll going", async () => {
  let price = 10;
  const model = opening();
  const { ws, write, states } = await bench(QUOTE, (request) => {
    if (request.body.messages.at(-1).role === "tool") write({ [PRICES]: `${++price} pounds` });
    return model(request);
  });
  expect((await ws.runAll()).ran).toEqual([A, A, A]);
  expect(await states()).toEqual(["stale"]);
});

test("an earlier stage's output is followed, and a later stage's is not", async () => {
  const files = {
    [contract(A)]: declared("first", [], ["`output/output.md`"]),
    [contract(B)]: declared("second", [`\`${PRICES}\``], ["`output/output.md`"]),
    [PRICES]: "10 pounds",
  };
  const { ws, write, states } = await bench(
    files,
    opening((request) => out(jobOf(request) === "first" ? B : A)),
  );
  await ws.runAll();
  await ws.next({ stage: A });
  await ws.runAll();
  write({ [out(B)]: "7 pounds" });
  await ws.next();
  expect(await states()).toEqual(["done", "done"]);
  write({ [out(A)]: "8 pounds" });
  expect(await states()).toEqual(["review", "stale"]);
});

test("each job follows the files that it opened, in the list of jobs too, and after it is set aside", async () => {
  const model = opening(({ text }) => /prices/.test(text) && PRICES);
  const { ws, write } = await bench(QUOTE, model);
  await ws.job("ann").runAll({ input: { "ask.md": "Your prices?" } });
  await ws.job("bob").runAll({ input: { "ask.md": "Your hours?" } });
  await ws.runAll({ input: { "ask.md": "And prices?" } });
  await ws.newJob({ name: "cy" });
  const states = async () => Object.fromEntries((await ws.jobs()).map(({ name, state }) => [name, state]));
  expect(await states()).toEqual({ ann: "done", bob: "done", cy: "done" });
  write({ [PRICES]: "12 pounds" });
  expect(await states()).toEqual({ ann: "stale", bob: "done", cy: "stale" });
  await ws.job("ann").sync();
  write({ [PRICES]: "10 pounds" });
  expect(await states()).toEqual({ ann: "done", bob: "done", cy: "done" });
});

test.each(["read_file", "search_files"])("a profile's %s is followed outside the workspace too", async (tool) => {
  const notes = tempDir({ "prices.md": "10 pounds" });
  const config = { profiles: { reader: { tools: fileTools({ read: [notes] }) } } };
  const files = { [contract(A)]: "---\nprofile: reader\n---\nJOB quote" };
  const model = opening(() => join(notes, "prices.md"), tool);
  const { ws, states, read } = await bench(files, model, { config });
  await ws.runAll({ input: { "ask.md": "Your prices?" } });
  expect(await states()).toEqual(["done"]);
  writeFiles(notes, { "prices.md": "12 pounds" });
  expect(await states()).toEqual(["stale"]);
  await ws.runAll();
  expect([await states(), read(out(A))]).toEqual([["done"], expect.stringContaining("12 pounds")]);
});

test("with each, only the calls that opened the file are made again", async () => {
  const files = {
    [contract(A)]:
      `---\neach: input/*.md\ntools: [read_document]\n---\n${declared("quote", ["`input/*.md`"], ["`output/output.md`"])}`,
    "input/ann.md": "Your prices?",
    "input/bob.md": "Your hours?",
    [PRICES]: "10 pounds",
  };
  const model = opening(({ text }) => /Your prices/.test(text) && PRICES, "read_document");
  const { ws, write, read, states, server } = await bench(files, model);
  await ws.runAll();
  write({ [PRICES]: "12 pounds" });
  await ws.runAll();
  expect([await states(), read(out(A)), server.requests.length]).toEqual([
    ["done"],
    expect.stringContaining("12 pounds"),
    5,
  ]);
});
