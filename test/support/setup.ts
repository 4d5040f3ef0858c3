// Runs before each test file: no test may see the settings, keys or home of whoever runs it.
import { rmSync } from "node:fs";
import { afterAll, beforeEach, inject } from "vitest";
import { cleanEnv, makeTempDir } from "./environment.mjs";

const home = makeTempDir();
const clean = cleanEnv(home);
for (const name of Object.keys(process.env))
  if (!/^(VITEST|NODE_ENV$|STEPWELL_TEST_|CI$)/.test(name)) delete process.env[name];
Object.assign(process.env, clean);

beforeEach(({ skip }) => {
  if (inject("postgres") === false) skip();
});
afterAll(() => rmSync(home, { recursive: true, force: true }));
