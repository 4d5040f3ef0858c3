import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { agent, ask, defineTool, goal, parallel, review, step, tool, waitFor, workflow } from "stepwell";
import { expect } from "vitest";
import { z } from "zod";
import { Workspace } from "../../src/folders/workspace.js";
import { inviteNode } from "../../src/policy/nodes/registry.js";
import { approve, TOKEN } from "../server/support.js";
import { latch, newEngine } from "../support/engines.js";
import { tempDir } from "../support/files.js";
import { modelServer } from "../support/model-server.js";
import { expectAccessible, withBrowser } from "./support.js";

const { test, studio } = withBrowser();
const PHONE = { width: 375, height: 720 };

const gated = workflow("gated", async (text) => review("Publish this?", await step("draft", () => text)));

async function withWorkspace(files = {}) {
  const dir = join(
    tempDir({
      "brief/CLAUDE.md": "You write briefs.",
      "brief/stages/01_notes/CONTEXT.md": "Take notes.",
      "brief/stages/02_draft/CONTEXT.md": "Write the draft.",
      ...files,
    }),
    "brief",
  );
  const model = await modelServer((_request, index) => `# Reply ${index + 1}\n\nOne.\n\nTwo.\n\nThree.`);
  const engine = await newEngine({ model: model.model });
  Workspace.attach(engine, dir);
  const opened = await studio({ engine });
  const workspace = opened.client.workspace("brief");
  const fileOf = async (stage) => join(dir, (await workspace.output(stage)).path);
  return { ...opened, model, workspace, fileOf };
}

test("a person signs in by link or by token, and the token does not stay in the address bar", async () => {
  const { url, page, button, field, sees, tokenFor } = await studio({}, { basePath: "/flows" });
  await page.goto(`${url}#token=${TOKEN}`);
  await sees("Nothing is waiting for you");
  expect(page.url()).toBe(`${url}#/`);
  await page.reload();
  await sees("Nothing is waiting for you");
  await page.keyboard.press("?");
  await button("Sign out").click();

  await page.goto(`${url}#/runs/none`);
  await page.reload();
  await field("Token or sign-in link").fill("wrong");
  await page.keyboard.press("Enter");
  await sees("That token is wrong");
  await expectAccessible(page, "sign-in");
  await field("Token or sign-in link").fill(`${url}#token=${await tokenFor("read", "ada")}`);
  await button("Sign in").click();
  await sees("Could not find this run");
  await sees("ada");
});

test("a workspace is reviewed from its first stage to its last, with an edit", async () => {
  const { page, visit, button, tab, field, sees, model, workspace, fileOf } = await withWorkspace();
  await visit("/workspaces");
  await field("What should it work from?").fill("Tides");
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "moon.txt", mimeType: "text/plain", buffer: Buffer.from("The moon") });
  await sees("moon.txt");
  await button("Run Notes").click();
  await page.getByRole("heading", { name: "Reply 1" }).waitFor();
  expect(model.requests[0].text).toMatch(/Tides.*The moon/s);

  await button("Edit").click();
  await page.getByRole("textbox").fill("# My notes\n\nOne.");
  await page.getByRole("heading", { name: "My notes" }).waitFor();
  expect(await button("Approve and run Draft").isDisabled()).toBe(true);
  await expectAccessible(page, "editor");
  await button("Save").click();
  await button("Edit").waitFor();
  await tab("Versions");
  await page.locator("ins", { hasText: "My notes" }).waitFor();
  await button("Approve and run Draft").click();
  await page.getByRole("heading", { name: "Reply 2" }).waitFor();
  expect(model.requests[1].text).toContain("My notes");

  await button("Send back").click();
  await field("Feedback").fill("Shorter, please");
  await page.keyboard.press("Control+Enter");
  await page.getByRole("heading", { name: "Reply 3" }).waitFor();
  expect(model.requests[2].text).toContain("Shorter, please");
  await button("Approve").click();
  await sees("2 of 2 stages done");
  await sees("1 of 1 job");
  expect(readFileSync(await fileOf("notes"), "utf8")).toContain("# My notes");

  await tab("Context");
  await sees("Working material ·");
  await page.setViewportSize(PHONE);
  await expectAccessible(page, "context");
  await button("New job").click();
  await field("A name for the present job").fill("tides");
  await button("Start a new job").click();
  await sees("0 of 2 stages done");
  expect(await workspace.jobs()).toMatchObject([{ name: "tides" }]);
});

test("an edit on disk appears at once, a save never overwrites it, and a stale stage can be kept or redone", async () => {
  const { page, client, visit, button, sees, model, workspace, fileOf } = await withWorkspace();
  for (const input of [{ text: "Tides" }, undefined]) await client.wait((await workspace.next({ input })).run_id);
  const file = await fileOf("notes");
  await visit("/workspaces/brief");
  await page.getByRole("link", { name: /^Notes/ }).click();
  await sees("Reply 1");
  writeFileSync(file, "First\n\nOne.\n\nTwo.\n\nThree.\n");
  await sees("First");
  await button("Edit").click();
  await page.getByRole("textbox").fill("First\n\nOne.\n\nTwo.\n\nMine.\n");
  writeFileSync(file, "Theirs\n\nOne.\n\nTwo.\n\nThree.\n");
  await page.keyboard.press("Control+Enter");
  await sees("This file has changed since you began");
  expect(readFileSync(file, "utf8")).not.toContain("Mine");
  await button("Combine both").click();
  await button("Save").click();
  await button("Edit").waitFor();
  expect(readFileSync(file, "utf8")).toBe("Theirs\n\nOne.\n\nTwo.\n\nMine.\n");

  await page.getByRole("link", { name: "Draft Out of date" }).click();
  await button("Keep as it is").click();
  await page.getByRole("link", { name: "Draft To review" }).waitFor();
  expect(model.requests).toHaveLength(2);
  await button("Redo").click();
  await page.getByRole("dialog").getByRole("button", { name: "Redo" }).click();
  await sees("Reply 3");
});

test("a workflow is started from its form, and its typed ask is answered, with errors in place", async () => {
  const returns = z.object({
    grade: z.enum(["pass", "merit"]),
    score: z.number().int().min(0).max(10),
    isFinal: z.boolean(),
    marker: z.object({ name: z.string(), email: z.email().optional() }),
    remarks: z.array(z.object({ line: z.number(), text: z.string() })),
    next: z.discriminatedUnion("kind", [
      z.object({ kind: z.literal("stop") }),
      z.object({ kind: z.literal("retake"), days: z.number() }),
    ]),
    note: z.string().nullable(),
  });
  const marking = workflow("marking", { input: z.object({ pupil: z.string().min(2) }) }, ({ pupil }) =>
    ask("What mark?", { input: [{ pupil, words: 410 }], returns }),
  );
  const { page, client, visit, button, field, sees } = await studio({ workflows: [marking] });
  await visit("/workflows");
  await page.getByRole("link", { name: "Marking" }).click();
  await field("Pupil").fill("I");
  await button("Start").click();
  await sees("Must have at least 2 characters.");
  await field("Pupil").fill("Imani");
  await button("Start").click();
  await page.getByRole("link", { name: "Open the review" }).click();
  await page.getByRole("cell", { name: "Imani" }).waitFor();

  await button("Send answer").click();
  await page.getByRole("group", { name: "Grade" }).getByText("Choose one.").waitFor();
  await field("Merit").check();
  await field("Score").fill("11");
  await field("No").check();
  await field("Name").fill("Ada");
  await button("Add to remarks").click();
  await field("Line").pressSequentially("3.5");
  await field("Text").fill("Good");
  await field("Retake").check();
  await field("Days").fill("7");
  await button("Send answer").click();
  await sees("Must be at most 10.");
  await page.locator("input[aria-invalid=true]:focus").waitFor();
  await page.emulateMedia({ colorScheme: "dark" });
  await expectAccessible(page, "form");
  await page.reload();
  await field("Score").fill("9");
  await button("Send answer").click();
  await sees("Nothing is waiting for you");
  expect((await client.wait((await client.runs()).runs[0].run_id)).output).toEqual({
    grade: "merit",
    score: 9,
    isFinal: false,
    marker: { name: "Ada" },
    remarks: [{ line: 3.5, text: "Good" }],
    next: { kind: "retake", days: 7 },
    note: null,
  });
});

test("by keyboard alone, work is sent back, compared with its last round, edited and approved", async () => {
  const rounds = workflow("rounds", async () => {
    const { value } = await goal(
      (_previous, feedback) => step("draft", () => (feedback ? "A short note" : "A long note"), { input: feedback }),
      (text) =>
        ask("Ready?", { input: text }).then(({ action, feedback }) => ({ passed: action === "approve", feedback })),
      { maxIters: 2 },
    );
    return review("Publish this?", value);
  });
  const { page, engine, visit, sees } = await studio({ workflows: [rounds] });
  const { keyboard } = page;
  const { id } = await engine.run(rounds);
  await visit("/");
  await page.getByRole("article").getByText("A long note").waitFor();
  await keyboard.press("s");
  await keyboard.type("make it shorter, please");
  await keyboard.press("Control+Enter");
  await sees("Round 2");
  await page.getByRole("tab", { name: "Work" }).focus();
  await keyboard.press("ArrowRight");
  await sees("make it shorter, please");
  expect(await page.locator(".diff mark").allTextContents()).toEqual(["long", "short"]);
  await expectAccessible(page, "diff");
  await keyboard.press("a");
  await page.getByRole("heading", { name: "Publish this?" }).waitFor();
  await keyboard.press("e");
  await page.locator("textarea:focus").waitFor();
  await keyboard.type("Edited: ");
  await keyboard.press("Control+Enter");
  await sees("Nothing is waiting for you");
  expect((await engine.wait(id)).output).toBe("Edited: A short note");
});

test("what was typed is kept when the work changes, and when someone else answers first", async () => {
  const { page, engine, visit, button, field, sees } = await studio({ workflows: [gated] });
  const run = await engine.run(gated, "Old words");
  await visit(`/reviews/${run.reviews[0].id}`);
  await field("Feedback").fill("My thoughts");
  await engine.edit(run.id, "draft", "New words");
  await sees("This work has changed");
  expect(await button("Approve").count()).toBe(0);
  await button("Open the new version").click();
  await sees("What you typed was for an earlier version");
  await page.getByRole("article").getByText("New words").waitFor();
  await engine.answer((await engine.wait(run.id)).reviews[0].id, approve, { by: "grace" });
  await sees("Approved by grace");
  expect(await field("Feedback").inputValue()).toBe("My thoughts");
});

test("permissions, pasted replies, repeats and budgets are answered in their own words, and the inbox filters", async () => {
  const send = defineTool({
    name: "send",
    description: "Sends.",
    input: z.object({ to: z.string() }),
    approval: true,
    run: ({ to }) => `Sent to ${to}`,
  });
  const model = await modelServer({ text: "Words", usage: { input: 90, output: 20 } });
  const workflows = [
    workflow("mailing", () => tool(send, { to: "[ada](mailto:all@example.com)" })),
    workflow("pasting", () => agent("poem", { prompt: "Write a poem.", model: "manual" })),
    workflow("paying", async () => step("pay", () => "Paid", { once: true, input: await step("sum", () => 5) })),
    workflow("spending", { budget: { tokens: 100 } }, async () =>
      agent("two", { prompt: await agent("one", { prompt: "Go." }) }),
    ),
  ];
  const { page, engine, visit, button, field, sees } = await studio({ workflows, model: model.model });
  const ids = [];
  for (const one of workflows) ids.push((await engine.run(one)).id);
  await engine.edit(ids[2], "sum", 6);
  await engine.wait(ids[2]);
  await page.setViewportSize(PHONE);
  await visit("/");
  const open = async (kind) => {
    await field("Kind").selectOption({ label: kind });
    await page
      .getByRole("list", { name: "Open reviews" })
      .filter({ hasNot: page.locator("li + li"), hasText: kind })
      .getByRole("link")
      .click();
  };
  await open("Permission");
  await page.getByRole("article").getByText("[ada](mailto:all@example.com)").waitFor();
  await button("Edit").click();
  await field("To").fill("ada");
  await button("Allow with edits").click();
  await open("Model reply");
  await field("The model's reply").fill("Roses");
  await button("Send answer").click();
  await open("Possible repeat");
  await field("Result to record if you skip it").fill("By hand");
  await button("Skip, it is already done").click();
  await open("Budget");
  await sees("110 tokens");
  await expectAccessible(page, "budget");
  await field("New limit of tokens").fill("500");
  await button("Raise the budget").click();
  await sees("No reviews match");
  expect(await Promise.all(ids.map(async (id) => (await engine.wait(id)).output))).toEqual([
    "Sent to ada",
    "Roses",
    "By hand",
    "Words",
  ]);
});

test("a change to a waiting workflow's code is shown as a diff, to keep or redo", async () => {
  const version = (words) =>
    workflow("deployed", async () => review("Fine?", await step("write", () => words, { input: words })));
  const db = join(tempDir(), "runs.db");
  const first = await newEngine({ db, workflows: [version("Be brief")] });
  const { id, reviews } = await first.run(first.workflows[0].name);
  await first.close();
  const { page, engine, visit, button } = await studio({ db, workflows: [version("Be kind")] });
  await engine.answer(reviews[0].id, approve);
  await visit("/");
  await page.locator("ins", { hasText: "Be kind" }).waitFor();
  await button("Keep as it is").click();
  await page.getByText("Nothing is waiting for you").waitFor();
  expect((await engine.wait(id)).output).toBe("Be brief");
});

test("after a step is edited, only its dependants are redone, and the timeline marks which", async () => {
  const ran = [];
  const work = (name, input) => step(name, () => ran.push(name) && `${name} of ${input}`, { input });
  const report = workflow("report", async () => {
    const [north, south] = await parallel([() => work("north", "maps"), () => work("south", "maps")]);
    return [await work("summary", north), await work("appendix", south)];
  });
  const { page, engine, visit, button, tab, field, sees } = await studio({ workflows: [report] });
  const { id } = await engine.run(report);
  await visit("/runs");
  await page.getByRole("link", { name: id }).waitFor();
  await expectAccessible(page, "runs");
  await page.getByRole("link", { name: id }).click();
  await page.getByRole("treeitem", { name: /^North/ }).click();
  await button("Edit result").click();
  await field("New result").fill("my own words");
  await sees(/1 step (will|may) be redone: Summary/);
  await button("Save and carry on").click();
  await sees("1 step redone, 2 reused");
  await page.getByRole("treeitem", { name: /Summary.*Redone/ }).waitFor();
  expect(await page.locator("[role=treeitem] .badge").allTextContents()).toEqual([
    "Edited",
    "Reused",
    "Redone",
    "Reused",
  ]);
  expect(ran.slice(4)).toEqual(["summary"]);
  await tab("Versions");
  await page.locator("ins", { hasText: "my own words" }).waitFor();
  await expectAccessible(page, "run");

  await page.getByRole("tree").press("End");
  await page.getByRole("heading", { name: "Appendix" }).waitFor();
  await button("Run again").click();
  await page.getByRole("dialog").getByRole("button", { name: "Run again" }).click();
  await page.getByRole("treeitem", { name: /Appendix.*Redone/ }).waitFor();
  expect(ran.slice(4)).toEqual(["summary", "appendix"]);
});

test("a child's text streams into the timeline, its exact prompt is shown, and the run can be cancelled and resumed", async () => {
  const [begin, pause] = [latch(), latch()];
  const model = await modelServer(() =>
    begin.then(() => ({ text: "Slowly the tide turns", pause, usage: { input: 12, output: 5 } })),
  );
  const child = workflow("inner", () => agent("poem", { prompt: "Write *a* poem." }));
  const parent = workflow("outer", async () => ask("Fine?", { input: await child() }));
  const { page, engine, visit, button, tab, sees } = await studio({ workflows: [parent, child], model: model.model });
  const { id } = await engine.start(parent);
  const streaming = page.waitForResponse(/v1\/events/);
  await visit(`/runs/${id}`);
  await page
    .getByRole("treeitem", { name: /^Inner/ })
    .locator(".twisty")
    .click();
  await page.getByRole("treeitem", { name: /^Poem/, level: 2 }).click();
  await streaming;
  begin.open();
  await page.locator(".streaming", { hasText: "Slow" }).waitFor();
  pause.open();
  await sees("12 in, 5 out");
  await tab("Prompt");
  await sees("Write *a* poem.");
  await sees("Waiting for an answer");
  await button("Cancel run").click();
  await button("Cancel the run").click();
  await button("Resume").click();
  await sees("Waiting for an answer");
  expect(model.requests).toHaveLength(1);
});

test("script in a model's output stays inert, and nothing is fetched for it", async () => {
  const elsewhere = await modelServer();
  const model = await modelServer(
    [
      "**Safe** <script>window.ran = 1</script> <img src=x onerror='window.ran = 1'>",
      "[one](javascript:window.ran=1) [two](JaVa&#83;cript:window.ran=1) [three][ref] [four](data:text/html,hi) [five](#token=theirs)",
      `![pixel](${elsewhere.url}/pixel.png) ![local](/v1/me) <iframe src="${elsewhere.url}"></iframe> [fine](${elsewhere.url}/page)`,
      "[ref]: vbscript:run",
    ].join("\n\n"),
  );
  const hostile = workflow("hostile", async () => {
    const text = await agent("write", { prompt: "Go." });
    return review("<b onmouseover='window.ran = 1'>Fine?</b>", {
      text,
      "<i>key</i>": [{ cell: text }],
      deep: `${"> ".repeat(5000)}down`,
    });
  });
  const { page, url, engine, visit, sees } = await studio({ workflows: [hostile], model: model.model });
  await engine.run(hostile);
  await visit("/");
  await page.getByRole("article").locator("strong", { hasText: "Safe" }).first().waitFor();
  await sees("<script>");
  await sees("Image not loaded: pixel");
  expect(await page.locator("main :is(script, iframe, img, b, i, [onerror], [onmouseover])").count()).toBe(0);
  const links = await page.locator(".prose a").evaluateAll((all) => all.map((link) => link.href));
  expect(new Set(links)).toEqual(new Set([`${elsewhere.url}/pixel.png`, `${elsewhere.url}/page`]));
  expect(await page.evaluate("window.ran")).toBeUndefined();
  expect((await fetch(url)).headers.get("content-security-policy")).toMatch(/default-src 'none'; script-src 'self';/);
});

test("a run of 10,000 steps draws only the rows in view, and any of them can be reached", async () => {
  const long = workflow("long", async () => {
    await parallel(
      Array.from({ length: 10_000 }, (_, key) => () => step("item", () => `Result ${key}`, { key })),
      { limit: 100 },
    );
  });
  const { page, engine, visit, field, sees } = await studio({ workflows: [long] });
  await visit(`/runs/${(await engine.run(long)).id}`);
  await sees("10,000 steps");
  await page.getByRole("tree").evaluate((tree) => tree.scrollTo(0, tree.scrollHeight / 2));
  await page.getByRole("treeitem", { name: /^Item 5003/ }).waitFor();
  expect(await page.getByRole("treeitem").count()).toBeLessThan(50);
  await page.getByRole("tree").press("End");
  await sees("Result 9999");
  await page.getByRole("treeitem", { name: /^Item 9999/, selected: true }).waitFor();
  await field("Find a step").fill("item 7777");
  await page.getByRole("treeitem", { name: /^Item 7777/ }).click();
  await sees("Result 7777");
});

test("nodes and workflows are listed, and a reader is offered nothing that would be refused", async () => {
  const { page, engine, visit, button, sees, tokenFor } = await studio({ workflows: [gated] });
  await engine.run(gated, "Words");
  await visit("/", await tokenFor("read"));
  await sees("Answering it takes the reviewer role");
  expect(await button("Approve").count()).toBe(0);
  await page.keyboard.press("5");
  await sees("No nodes");
  await inviteNode(engine, "clinic");
  await page.getByRole("row", { name: "clinic Invited" }).waitFor();
  await expectAccessible(page, "nodes");
  await page.keyboard.press("4");
  await page.getByRole("link", { name: "Gated" }).waitFor();
  await expectAccessible(page, "workflows");
});

test.for([
  ["review", []],
  ["run", ["Cancel run"]],
  ["admin", ["Resume", "Cancel run", "Edit result", "Run again"]],
])("the %s role is offered only the steering that the server allows it", async ([role, offered]) => {
  const waiting = workflow("waiting", async () => [await step("draft", () => "Words"), await waitFor("go")]);
  const { page, engine, visit, sees, tokenFor } = await studio({ workflows: [waiting] });
  await visit(`/runs/${(await engine.run(waiting)).id}`, await tokenFor(role));
  await page.getByRole("treeitem", { name: /^Draft/ }).click();
  await sees("Words");
  const steering = page.getByRole("button", { name: /Resume|Cancel|Edit|Run again/ });
  expect(await steering.allTextContents()).toEqual(offered);
});
