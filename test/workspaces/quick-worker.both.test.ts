// A command records what it found on disk, and a worker elsewhere acts on that before the command's next write.
import { Workspace } from "stepwell/folders";
import { expect, test } from "vitest";
import { newDb, newEngine, onPostgres } from "../support/engines.js";
import { execute } from "../support/sql.js";
import { A, bench, out, PLAIN } from "./support.js";

/** The first stage is at its gate. `slow` is the workspace in a command that notes nothing until the worker is done. */
async function withSlowCommand() {
  const db = await newDb();
  const all = await bench(PLAIN, (_, index) => `Take ${index}`, { config: { db } });
  const { run } = await all.ws.next();
  const command = await newEngine({ db, model: all.server.model, work: false });
  const put = command.documents.put.bind(command.documents);
  command.documents.put = (...args) => all.engine.wait(run.id).then(() => put(...args));
  return { ...all, db, slow: Workspace.attach(command, all.dir) };
}

test("a redo of an output that was edited on disk is done", async () => {
  const { slow, write, read, texts } = await withSlowCommand();
  write({ [out(A)]: "Mine" });
  expect((await slow.next({ stage: A, redo: true })).ran).toEqual([A]);
  expect([read(out(A)), await texts(A)]).toEqual(["Take 1", ["Take 0", "Mine", "Take 1"]]);
});

test("an output that was deleted is made again, and an edit of it is then no conflict", async () => {
  const { slow, ws, remove, write, stages } = await withSlowCommand();
  remove(out(A));
  await slow.next();
  write({ [out(A)]: "Mine" });
  expect((await stages())[0]).toMatchObject({ state: "review", edited: true, asking: [] });
  expect((await ws.next()).run.reviews.map(({ form }) => form)).toEqual(["stage-gate"]);
});

test("a command that cannot note an edit records no redo, and can be given again", async () => {
  const { db, ws, write, read, texts } = await withSlowCommand();
  write({ [out(A)]: "Mine" });
  const [refuse, allow] = onPostgres
    ? [
        "ALTER TABLE stepwell_documents ADD CONSTRAINT refuse CHECK (collection <> 'workspaces') NOT VALID",
        "ALTER TABLE stepwell_documents DROP CONSTRAINT refuse",
      ]
    : [
        `CREATE TRIGGER refuse BEFORE UPDATE ON stepwell_documents WHEN NEW.collection = 'workspaces'
         BEGIN SELECT RAISE(ABORT, 'refused'); END`,
        "DROP TRIGGER refuse",
      ];
  await execute(db, refuse);
  await expect(ws.next({ stage: A, redo: true })).rejects.toThrow("refuse");
  expect(await texts(A)).toEqual(["Take 0"]);
  await execute(db, allow);
  await ws.next({ stage: A, redo: true });
  expect([read(out(A)), await texts(A)]).toEqual(["Take 1", ["Take 0", "Mine", "Take 1"]]);
});
