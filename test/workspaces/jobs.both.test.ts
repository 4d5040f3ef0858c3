import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { A, B, bench, C, out } from "./support.js";

describe("a named job", () => {
  test("has its own material and outputs, beside the current job's", async () => {
    const { ws, server, read, write, dir } = await bench();
    write({ "input/notes.md": "The current job's notes" });
    await ws.next();
    await ws.job("ann").runAll({ input: { "essay.md": "Ann's essay" } });
    await ws.job("bob", { batch: "class" }).next({ input: { "essay.md": "Bob's essay" } });
    expect(server.requests.map(({ text }) => text.match(/\w+(?='s (essay|notes))/g)?.join())).toEqual([
      "job",
      "Ann",
      undefined,
      undefined,
      "Bob",
    ]);
    expect([read(`jobs/ann/${out(C)}`), existsSync(join(dir, out(B)))]).toEqual([expect.any(String), false]);
    expect(await ws.jobs()).toMatchObject([
      { name: "ann", batch: undefined, stage: undefined, state: "done" },
      { name: "class/bob", batch: "class", stage: A, state: "review" },
    ]);
  });
});
