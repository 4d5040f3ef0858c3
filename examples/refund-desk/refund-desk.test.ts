import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { testEngine } from "stepwell/testing";
import { expect, onTestFinished, test } from "vitest";
import { stepwell } from "../../test/cli/support.js";
import { tempDir } from "../../test/support/files.js";
import refundDesk from "./refund-desk.js";
import config from "./stepwell.config.js";

const DAY = 86_400_000;
const approve = { action: "approve" };

async function desk() {
  const payments = [];
  const engine = await testEngine({ ...config, steps: { pay: ({ input }) => void payments.push(input) } });
  onTestFinished(() => engine.close());
  return { engine, payments };
}

test.each([
  [49.99, 0],
  [50, 1],
  [5000, 1],
  [5000.01, 2],
])("a refund of %d is paid after %d approvals", async (amount, needed) => {
  const { engine, payments } = await desk();
  const { id, reviews } = await engine.run(refundDesk, { order: "A-1", amount });
  for (const by of ["fin-1", "fin-2"].slice(0, needed)) {
    expect(payments).toEqual([]);
    await engine.answer(reviews[0].id, approve, { by });
    await engine.wait(id, { until: "rest" });
  }
  expect(payments).toMatchObject([{ amount }]);
});

function* orders(events) {
  if (events.length === 0) yield [];
  for (const [index, first] of events.entries())
    for (const rest of orders(events.toSpliced(index, 1))) yield [first, ...rest];
}

/** What the desk must do, with no engine: gives the note that is paid with, or nothing. */
function outcomeOf(events) {
  let [approvers, days, note] = [new Set(), 0, ""];
  for (const event of events) {
    const [by, action] = event.split(" ");
    if (by === "wait") days += Number(action);
    if (days >= 3) return undefined;
    if (!(by.startsWith("fin") || (by === "manager-1" && days >= 1))) continue;
    if (action === "rejects") return undefined;
    if (action === "edits") [approvers, note] = [new Set(), "Checked"];
    if (action !== "raises" && approvers.add(by).size === 2) return note;
  }
  return undefined;
}

test.each([
  [["fin-1 approves", "fin-1 approves", "manager-1 approves", "wait 1", "restart"]],
  [["fin-1 approves", "fin-2 edits", "manager-1 approves", "wait 1", "fin-1 raises"]],
  [["fin-1 approves", "fin-2 approves", "fin-2 rejects", "wait 3", "clerk approves"]],
])("in every order of %j, a large refund is paid once or rightly not at all", async (events) => {
  const { engine, payments } = await desk();
  const refund = { order: "A-1", amount: 6000, note: "" };
  const answers = {
    approves: approve,
    rejects: { action: "reject" },
    edits: { ...approve, value: { ...refund, note: "Checked" } },
    raises: { ...approve, value: { ...refund, amount: 99_999 } },
  };
  let paid = 0;
  for (const order of orders(events)) {
    const run = await engine.run(refundDesk, refund);
    let [review] = run.reviews;
    for (const [by, action] of order.map((event) => event.split(" "))) {
      if (by === "wait") engine.skip(Number(action) * DAY);
      else if (by === "restart") await engine.restart();
      else
        await engine.answer(review.id, answers[action], { by }).catch((error) => {
          expect(["forbidden", "conflict"]).toContain(error.code);
        });
      review = (await engine.wait(run.id, { until: "rest" })).reviews[0] ?? review;
    }
    await engine.wait(run.id, { until: "end" });
    const note = outcomeOf(order);
    expect([order, payments.splice(0)]).toEqual([order, note === undefined ? [] : [{ ...refund, note }]]);
    if (note !== undefined) paid++;
  }
  expect(paid).toBeGreaterThan(0);
  expect(paid).toBeLessThan(120);
});

test("the commands of the README pay once", async () => {
  const cwd = tempDir();
  for (const name of ["refund-desk.ts", "stepwell.config.ts"]) cpSync(join(import.meta.dirname, name), join(cwd, name));
  const as = (user, ...args) => stepwell(args, { cwd, env: { STEPWELL_USER: user } });
  const started = await as(
    "clerk",
    "run",
    "refund-desk.ts",
    "--id",
    "big",
    "--input",
    '{"order": "A-17", "amount": 6000}',
  );
  expect(started.stdout).toMatch(
    /for finance · 0 of 2 approvals · to managers in .* · closes in .* may be edited: note/,
  );
  expect(await as("clerk", "approve", "big")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Only finance"),
  });
  for (const _ of [1, 2]) expect((await as("fin-1", "approve", "big")).stderr).toContain("needs 1 more approval");
  expect((await as("clerk", "reviews", "--assignee", "fin-2", "--search", "a-17")).stdout).toContain(
    "1 of 2 approvals (fin-1)",
  );
  expect((await as("clerk", "reviews", "--assignee", "manager-1", "--json")).json).toEqual([]);
  expect((await as("admin", "assign", "big", "fin-2,managers", "--json")).json.assignee).toEqual(["fin-2", "managers"]);
  expect((await as("fin-2", "approve", "big", "--json")).json.status).toBe("completed");
  expect(readFileSync(join(cwd, "payments.jsonl"), "utf8")).toBe('{"order":"A-17","amount":6000,"note":""}\n');
});
