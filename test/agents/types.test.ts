import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, startNode } from "../support/processes.js";

test("types flow from schemas through the built package, in the patterns too", async () => {
  const require = createRequire(import.meta.url);
  const manifest = require.resolve("typescript/package.json");
  const tsc = join(dirname(manifest), require(manifest).bin.tsc);
  expect(await startNode([tsc, "-p", join(ROOT, "test/agents/types")]).done).toMatchObject({ stdout: "", code: 0 });
});
