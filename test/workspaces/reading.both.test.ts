import { Workspace } from "stepwell/folders";
import { expect, onTestFinished, test, vi } from "vitest";
import { Store } from "../../src/store/store.js";
import { newDb, newEngine } from "../support/engines.js";
import { A, B, bench, C, echo, out, PLAIN } from "./support.js";

/** How many entries from the journal's start the database gave at each reading. One alone only checks that it is the same run. */
async function readingsBy(work) {
  const spy = vi.spyOn(Store.prototype, "entries");
  onTestFinished(() => spy.mockRestore());
  await work();
  const pages = await Promise.all(spy.mock.results.map(({ value }) => value));
  return pages.flatMap(({ length }, call) => (spy.mock.calls[call][1] === 0 && length > 1 ? [length] : []));
}

test.each([
  ["status", ({ ws }) => ws.status()],
  ["next", ({ ws }) => ws.next()],
  ["next after an edit", ({ ws, write }) => write({ [out(B)]: "Mine." }) || ws.next()],
  ["reset", ({ ws }) => ws.reset({ from: B })],
  ["skip", ({ ws }) => ws.skip(C)],
  ["save", ({ ws }, { hash }) => ws.save(A, out(A), "Mine.", { expect: hash })],
  ["new", ({ ws }) => ws.newJob()],
])("%s reads what the journal held once", async (_, operate) => {
  const db = await newDb();
  const job = await bench(PLAIN, echo, { config: { db } });
  await job.ws.next();
  const { run } = await job.ws.next();
  const [file, head] = [await job.ws.output(A), (await job.engine.events(run.id)).at(-1).seq];
  await job.engine.close();

  const ws = Workspace.attach(await newEngine({ db, model: job.server.model, work: "own" }), job.dir);
  expect(await readingsBy(() => operate({ ...job, ws }, file))).toEqual([head]);
});
