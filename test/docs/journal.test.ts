// The worked journal in docs/architecture.md is what the engine writes, and the files that the page names exist.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { toString as textOf } from "mdast-util-to-string";
import { step, waitFor, workflow } from "stepwell";
import { expect, test } from "vitest";
import { History } from "../../src/engine/journal/history.js";
import { sqliteBinding } from "../../src/store/sqlite/binding.js";
import { newDb, newEngine } from "../support/engines.js";
import { ROOT } from "../support/processes.js";
import { nodesOf } from "./pages.js";

const nodes = nodesOf("docs/architecture.md");
const source = nodes.find(({ type, value }) => type === "code" && value.includes('"order"')).value;
const orderOf = (code) =>
  new Function("workflow", "step", "waitFor", `${code}; return order;`)(workflow, step, waitFor);

function tableUnder(heading, columns) {
  const tables = nodes.filter(({ type }) => type === "table");
  const rows = tables.map(({ children }) => children.map((row) => row.children.map((cell) => textOf(cell))));
  return rows
    .find(([head]) => head.includes(heading))
    .slice(1)
    .map((row) => row.slice(0, columns));
}

async function edited(code, items) {
  const db = await newDb();
  const engine = await newEngine({ db });
  const { id } = await engine.run(orderOf(code));
  const receipt = await engine.edit(id, "items", items);
  await engine.wait(id);
  const { redone } = await engine.aftermath(receipt);
  await engine.close();
  const file = new (sqliteBinding())(db);
  const entries = file
    .prepare("SELECT data FROM stepwell_journal ORDER BY seq")
    .all()
    .map(({ data }) => JSON.parse(data));
  file.close();
  return { entries, redone: redone.map((one) => one.step) };
}

test("the entries and the numbers are those of a real run", async () => {
  const { entries } = await edited(source, ["tea", "ham"]);
  const history = new History();
  let numbers = [];
  const rows = entries.map((entry) => {
    history.apply(entry);
    if (entry.type === "changes_applied")
      numbers = history.records.map((one) => [one.id, one.key, one.changedSeq, history.confirmedSeq(one)].map(String));
    const { type, id, place, output } = entry;
    return [history.seq, type, id, history.records[id]?.key, place, JSON.stringify(output)].map(
      (cell) => `${cell ?? ""}`,
    );
  });
  expect(tableUnder("Entry", 6)).toEqual(rows);
  expect(tableUnder("changedSeq", 4)).toEqual(numbers);
});

test("the variations come out as the page says", async () => {
  const both = ["count", "postage"];
  expect((await edited(source, ["tea", "ham"])).redone).toEqual(["count"]);
  expect((await edited(source, ["tea", "ham", "egg"])).redone).toEqual(both);
  expect((await edited(source.replace(", { input: count }", ""), ["tea", "ham"])).redone).toEqual(both);
  const engine = await newEngine();
  const waiting = (code) =>
    orderOf(code.replace("return step(", "await step(").replace(/\}\);$/, "await waitFor('end'); });"));
  const { id } = await engine.run(waiting(source));
  engine.add(waiting(source.replace("input: items", "input: { items }")));
  await engine.resume(id);
  expect((await engine.wait(id)).reviews).toMatchObject([{ kind: "changed" }]);
});

test("every file and folder that the page names exists", () => {
  const paths = nodes.filter(
    ({ type, value }) => type === "inlineCode" && /^[\w-]+\/[\w./-]*$/.test(value) && value !== "LISTEN/NOTIFY",
  );
  const isThere = ({ value }) =>
    ["", "src", "src/engine", "src/workspaces"].some((folder) => existsSync(join(ROOT, folder, value)));
  expect(paths.length).toBeGreaterThan(30);
  expect(paths.filter((path) => !isThere(path)).map(({ value }) => value)).toEqual([]);
});
