import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, typeCheck } from "../support/processes.js";

test("types flow from schemas through the built package, in the examples too", async () => {
  expect(await typeCheck(join(ROOT, "test/agents/types"))).toMatchObject({ stdout: "", code: 0 });
});
