import { mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";

const KEPT = ["PATH", "PATHEXT", "SystemRoot", "ComSpec", "TEMP", "TMP", "TMPDIR"];

export function makeTempDir() {
  return realpathSync(mkdtempSync(join(tmpdir(), "stepwell-")));
}

/** An environment with no keys, endpoints or settings. `bin`, if given, comes first on the PATH. */
export function cleanEnv(home, { bin, ...extra } = {}) {
  const env = Object.fromEntries(KEPT.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));
  if (bin) env.PATH = bin + delimiter + env.PATH;
  return { ...env, HOME: home, USERPROFILE: home, ...extra };
}

/** Makes this process's own environment clean, apart from what steers the tests. */
export function useCleanEnv(home) {
  const clean = cleanEnv(home);
  for (const name of Object.keys(process.env))
    if (!/^(VITEST|NODE_ENV$|STEPWELL_TEST_|CI$)/.test(name)) delete process.env[name];
  Object.assign(process.env, clean);
}
