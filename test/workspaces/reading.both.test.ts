import { expect, onTestFinished, test, vi } from "vitest";
import { Store } from "../../src/store/store.js";
import { A, B, bench, C, echo, out, PLAIN } from "./support.js";

/** Gives the journal's entries and the chunks that came from the database while `work` went on. */
async function fetchedBy(work) {
  const spies = [vi.spyOn(Store.prototype, "entries"), vi.spyOn(Store.prototype, "chunks")];
  onTestFinished(() => void vi.restoreAllMocks());
  await work();
  const [pages, chunks] = await Promise.all(
    spies.map((spy) => Promise.all(spy.mock.results.map(({ value }) => value))),
  );
  const entries = pages.flatMap((page, call) => page.map((_, index) => spies[0].mock.calls[call][1] + index + 1));
  return { entries, chunks: chunks.flat().map(([hash]) => hash) };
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
  const job = await bench(PLAIN, (request) => echo(request).repeat(200));
  await job.ws.next();
  const { run } = await job.ws.next();
  const [file, head] = [await job.ws.output(A), (await job.engine.events(run.id)).at(-1).seq];

  const { entries, chunks } = await fetchedBy(() => operate(job, file));
  expect(entries.filter((seq) => seq <= head)).toEqual(Array.from({ length: head }, (_, index) => index + 1));
  expect(chunks.length).toBeGreaterThan(0);
  expect(chunks).toEqual([...new Set(chunks)]);
});
