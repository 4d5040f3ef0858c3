// Runs before each test file: no test may see the settings, keys or home of whoever runs it.
import { rmSync } from "node:fs";
import { afterAll, beforeEach, inject } from "vitest";
import { makeTempDir, useCleanEnv } from "./environment.mjs";

const home = makeTempDir();
useCleanEnv(home);

beforeEach(({ skip }) => {
  if (inject("postgres") === false) skip();
});
afterAll(() => rmSync(home, { recursive: true, force: true }));
