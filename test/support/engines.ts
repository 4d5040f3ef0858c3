import { join } from "node:path";
import { open } from "stepwell";
import { inject, onTestFinished } from "vitest";
import { Engine } from "../../src/engine/index.js";
import { Store } from "../../src/store/store.js";
import { tempDir } from "./files.js";
import { newSchema } from "./postgres.mjs";

export const onPostgres = inject("postgres") !== undefined;

/** An empty database of the kind that this test project runs on. */
export async function newDb() {
  if (!onPostgres) return join(tempDir(), "runs.db");
  const { url, drop } = await newSchema(inject("postgres"));
  onTestFinished(async () => void (await drop()));
  return url;
}

/** The setting under which a worker keeps no waiting run in memory, so that every wake replays. */
export const COLD = { limits: { warmBytes: 1 } };

/** An engine that is closed when the test ends. A fault that belongs to no step fails the test. */
export async function newEngine(config = {}) {
  const faults = [];
  const options = { onError: (error) => faults.push(error), ...config, db: config.db ?? (await newDb()) };
  if (process.env.STEPWELL_TEST_COLD) options.limits = { ...COLD.limits, ...options.limits };
  // A clock is not among the settings that users have.
  const engine = await (config.clock ? new Engine(await Store.open(options.db), options).begin() : open(options));
  onTestFinished(async () => {
    await engine.close({ graceMs: 0 });
    if (faults.length > 0) throw faults[0];
  });
  return engine;
}

/** Resolves with the first event of this engine that passes the test. Call it before causing the event. */
export function nextEvent(engine, test) {
  return new Promise((resolve) => {
    const stop = engine.subscribe((event) => {
      if (!test(event)) return;
      stop();
      resolve(event);
    });
  });
}

/** A promise that the test settles by hand. */
export function latch() {
  const opener = {};
  const promise = new Promise((resolve) => {
    opener.open = resolve;
  });
  return Object.assign(promise, opener);
}
