import { ask, goal, parallel, review, step, workflow } from "stepwell";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { COLD, latch, newDb, newEngine, nextEvent } from "../support/engines.js";

const approve = { action: "approve" };

test("identical questions in parallel each have their own review and answer", async () => {
  const pick = () => ask("Pick one", { returns: z.number() });
  const wf = workflow("three", () => Promise.all([pick(), pick(), pick()]));
  const engine = await newEngine();
  const run = await engine.run(wf);
  const byStep = Object.fromEntries(run.reviews.map((one) => [one.step, one.id]));
  expect(Object.keys(byStep).sort()).toEqual(["Pick one", "Pick one#2", "Pick one#3"]);

  await engine.answer(byStep["Pick one#3"], 3);
  const left = (await engine.wait(run.id)).reviews.map((one) => one.id);
  expect(left.sort()).toEqual([byStep["Pick one"], byStep["Pick one#2"]].sort());

  await engine.answer(byStep["Pick one"], 1);
  await engine.answer(byStep["Pick one#2"], 2);
  expect((await engine.wait(run.id)).output).toEqual([1, 2, 3]);
});

test("of two answers at once one wins, the other is a conflict, and later steps run once", async () => {
  const after = vi.fn();
  const wf = workflow("gate", async () => {
    const { action } = await ask("Go?");
    await step("after", after);
    return action;
  });
  const db = await newDb();
  const [one, other] = [await newEngine({ db, workflows: [wf] }), await newEngine({ db, workflows: [wf] })];
  const run = await one.run(wf);
  const { id } = run.reviews[0];
  const results = await Promise.allSettled([one.answer(id, approve), other.answer(id, { action: "reject" })]);

  const won = results.find((result) => result.status === "fulfilled").value.reply.answer;
  expect(results.find((result) => result.status === "rejected").reason.code).toBe("conflict");
  expect((await one.wait(run.id)).output).toBe(won.action);
  await other.answer(id, won);
  expect((await other.wait(run.id)).status).toBe("completed");
  expect(after).toHaveBeenCalledTimes(1);
});

test.each([
  ["this engine", false],
  ["another engine", true],
])("an answer through %s takes effect while another branch is at work, without a replay", async (_, elsewhere) => {
  const slow = latch();
  const body = vi.fn(() =>
    parallel([async () => step("a", () => "a", { input: (await ask("Go?")).action }), () => step("b", () => slow)]),
  );
  const db = await newDb();
  const engine = await newEngine({ db });
  const opened = nextEvent(engine, (event) => event.type === "review_opened");
  const { id } = await engine.start(workflow("two", body));
  const aDone = nextEvent(engine, (event) => event.type === "step_completed" && event.name === "a");
  await (elsewhere ? await newEngine({ db, work: false }) : engine).answer((await opened).reviewId, approve);
  await aDone;
  slow.open("b");
  expect((await engine.wait(id)).output).toEqual(["a", "b"]);
  expect(body).toHaveBeenCalledTimes(1);
});

test("a question with a fixed key is asked anew in each round of a goal", async () => {
  const Verdict = z.object({ passed: z.boolean(), feedback: z.string().optional() });
  const wf = workflow("rounds", () =>
    goal(
      (_, feedback) => step("draft", () => `draft ${feedback ?? "one"}`, { input: feedback }),
      () => ask("Ready?", { key: "check", returns: Verdict }),
      { maxIters: 3 },
    ),
  );
  const engine = await newEngine();
  const first = await engine.run(wf);
  await engine.answer(first.reviews[0].id, { passed: false, feedback: "two" });
  const second = await engine.wait(first.id);
  expect(second.reviews[0].id).not.toBe(first.reviews[0].id);
  await engine.answer(second.reviews[0].id, { passed: true });
  expect((await engine.wait(first.id)).output).toEqual({ value: "draft two", passed: true, iterations: 2 });
});

test("catch and finally do not see a wait", async () => {
  const seen = [];
  const wf = workflow("guarded", async () => {
    try {
      return (await ask("Go?")).action;
    } catch {
      seen.push("catch");
    } finally {
      seen.push("finally");
    }
  });
  const engine = await newEngine();
  const run = await engine.run(wf);
  expect([run.status, seen]).toEqual(["waiting", []]);
  await engine.answer(run.reviews[0].id, approve);
  expect([(await engine.wait(run.id)).output, seen]).toEqual(["approve", ["finally"]]);
});

test("an approval does not cover other content, and its id is refused once the content changes", async () => {
  const wf = workflow("publish", async () => {
    const text = await review("Publish?", await step("draft", () => "A"));
    await ask("Done?");
    return text;
  });
  const engine = await newEngine();
  const run = await engine.run(wf);
  const old = run.reviews[0].id;
  await engine.answer(old, approve);
  const [done] = (await engine.wait(run.id)).reviews;

  await engine.edit(run.id, "draft", "B");
  const { reviews } = await engine.wait(run.id);
  expect(reviews).toMatchObject([{ kind: "gate", input: "B" }]);
  await expect(engine.answer(old, approve)).rejects.toThrow("what it showed has changed");
  await expect(engine.answer(done.id, approve)).rejects.toThrow("no longer asks it");
});

test("an answer that does not fit is refused by field, and the review stays open", async () => {
  const wf = workflow("typed", () => ask("Score?", { returns: z.object({ marks: z.array(z.number().max(5)) }) }));
  const engine = await newEngine();
  const { reviews } = await engine.run(wf);
  await expect(engine.answer(reviews[0].id, { marks: [1, 9] })).rejects.toMatchObject({
    code: "bad_answer",
    message: expect.stringContaining("marks[1]: must be <= 5"),
  });
  expect(await engine.reviews()).toEqual(reviews);
});

test("an answer that breaks a rule beyond JSON Schema is asked for again, with the reason", async () => {
  const even = z.number().refine((n) => n % 2 === 0, "must be even");
  const engine = await newEngine();
  const run = await engine.run(workflow("even", () => ask("Number?", { returns: even })));
  await engine.answer(run.reviews[0].id, 3);
  const [again] = (await engine.wait(run.id)).reviews;
  expect(again.problem).toContain("must be even");
  await engine.answer(again.id, 4);
  expect((await engine.wait(run.id)).output).toBe(4);
});

test("an answer records who gave it, when and through what", async () => {
  const told = latch();
  const engine = await newEngine({ onReview: told.open });
  const run = await engine.run(workflow("who", () => ask("Go?", { input: { n: 1n } })));
  expect(await told).toEqual(run.reviews[0]);
  await engine.answer(run.reviews[0].id, approve, { by: "ada", channel: "chat", messageId: "m1" });
  const { reply } = await engine.review(run.reviews[0].id);
  expect(reply).toMatchObject({ answer: approve, by: "ada", channel: "chat", messageId: "m1" });
  expect((await engine.wait(run.id)).output).toEqual({ ...approve, by: "ada", at: new Date(reply.at).toISOString() });
});

test("a gate gives the edited value, fails when rejected, and is asked again on resume", async () => {
  const engine = await newEngine();
  const run = await engine.run(workflow("gate", () => review("Title?", "draft", { returns: z.string().min(3) })));
  await engine.answer(run.reviews[0].id, { action: "reject", feedback: "Too dull" });
  expect((await engine.wait(run.id)).error).toMatchObject({ code: "rejected", details: { feedback: "Too dull" } });

  expect(await engine.resume(run.id)).toEqual({ retried: ["Title?"] });
  const [again] = (await engine.wait(run.id)).reviews;
  await expect(engine.answer(again.id, { ...approve, value: "x" })).rejects.toThrow("value:");
  await engine.answer(again.id, { ...approve, value: "Better" });
  expect((await engine.wait(run.id)).output).toBe("Better");
});

test("a gate checks an edit against a schema that refers to itself", async () => {
  const Tree = z.object({
    name: z.string(),
    get kids() {
      return z.array(Tree);
    },
  });
  const engine = await newEngine();
  const run = await engine.run(workflow("tree", () => review("Ok?", { name: "a", kids: [] }, { returns: Tree })));
  const edit = (name) =>
    engine.answer(run.reviews[0].id, { ...approve, value: { name: "a", kids: [{ name, kids: [] }] } });
  await expect(edit(1)).rejects.toThrow("value.kids[0].name");
  await edit("b");
  expect((await engine.wait(run.id)).output.kids[0].name).toBe("b");
});

test("a question that times out gives its default, or fails without one, and takes no late answer", async () => {
  const wf = workflow("late", () =>
    Promise.all([
      ask("A?", { returns: z.string(), timeoutMs: 30, default: "fallback" }),
      ask("B?", { timeoutMs: 30 }).catch((error) => error.code),
    ]),
  );
  const engine = await newEngine();
  const opened = nextEvent(engine, (event) => event.type === "review_opened");
  expect((await engine.run(wf, undefined, { until: "end" })).output).toEqual(["fallback", "timeout"]);
  await expect(engine.answer((await opened).reviewId, "late")).rejects.toThrow("its time ran out");
});

test("a review whose content moves on every replay fails the run instead of asking for ever", async () => {
  let now = 0;
  const engine = await newEngine(COLD);
  let run = await engine.run(workflow("moving", () => ask("Go?", { input: now++ })));
  let answers = 0;
  for (; run.status === "waiting"; answers++) {
    await engine.answer(run.reviews[0].id, approve);
    run = await engine.wait(run.id);
  }
  expect([answers, run.error.code]).toEqual([3, "unstable_review"]);
});

test("reviews come in pages, oldest first", async () => {
  const wf = workflow("many", (n) => ask("Go?", { input: n }));
  const engine = await newEngine();
  for (const n of [1, 2, 3]) await engine.run(wf, n);
  const first = await engine.reviews({ limit: 2 });
  const rest = await engine.reviews({ after: first[1].id });
  expect([first.length, [...first, ...rest].map((one) => one.input).sort()]).toEqual([2, [1, 2, 3]]);
  expect(await engine.reviews({ kind: "gate" })).toEqual([]);
});
