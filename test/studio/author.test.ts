import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { Project } from "../../src/project/project.js";
import { tempDir, writeFiles } from "../support/files.js";
import { modelServer } from "../support/model-server.js";
import { startCli } from "../support/processes.js";
import { expectAccessible, PHONE, withBrowser } from "./support.js";

const { test, studio, browser } = withBrowser();

const [NOTES, DRAFT] = ["stages/01_notes/CONTEXT.md", "stages/02_draft/CONTEXT.md"];

/** A project with the workspace `brief`, served as by `stepwell serve`. */
async function withBrief(files = {}, script = "Done.") {
  const root = tempDir();
  const dir = join(root, "workflows/brief");
  writeFiles(dir, { [NOTES]: "Take notes.\n\nOne.\n\nTwo.\n\nThree.\n", [DRAFT]: "Write the draft.", ...files });
  const model = await modelServer(script);
  const project = await Project.load({ at: root, options: { model: model.model } });
  onTestFinished(() => project.close({ graceMs: 0 }));
  const opened = await studio({ engine: await project.engine(true) }, { served: { project, host: "127.0.0.1" } });
  const link = (name) => opened.page.getByRole("link", { name }).click();
  const editor = (name) => opened.page.getByRole("textbox", { name, exact: true });
  return { ...opened, root, dir, model, link, editor, read: (path) => readFileSync(join(dir, path), "utf8") };
}

test("serve in an empty folder leads to a template, which runs at once", async () => {
  const model = await modelServer("# The decisions");
  const cwd = tempDir();
  const serving = startCli(["serve", "--port", "0", "--json"], { cwd, env: model.env });
  const { link } = JSON.parse((await serving.until(/^\{.*\}$/m))[0]);
  const page = await browser().newPage();
  onTestFinished(() => page.close());
  await page.goto(link);
  await page.getByRole("button", { name: /^Minutes/ }).waitFor();
  await expectAccessible(page, "templates");
  await page.getByRole("button", { name: /^Minutes/ }).click();
  await page.getByLabel("Name", { exact: true }).fill("Board minutes");
  await page.reload();
  expect(await page.getByLabel("Name", { exact: true }).inputValue()).toBe("Board minutes");
  expect(existsSync(join(cwd, "workflows"))).toBe(false);
  await page.getByRole("button", { name: "Make this workspace" }).click();
  await page.getByLabel("What should it work from?").fill("We agreed to ship.");
  await page.getByRole("button", { name: "Run Decisions" }).click();
  await page.getByRole("heading", { name: "The decisions" }).waitFor();
  expect(model.requests[0].text).toMatch(/record of meetings.*We agreed to ship/s);
});

test("a description outlasts a failing model and a reload, and is written only once it is approved", async () => {
  const design = { name: "Themes", overview: "", stages: [{ name: "themes", instructions: "List." }], references: [] };
  let release = () => {};
  const held = new Promise((resolve) => (release = resolve));
  const { page, visit, button, field, sees, model, root } = await withBrief({}, (_request, index) =>
    index === 0 ? { status: 401, message: "Bad key" } : held.then(() => ({ json: design })),
  );
  await visit("/author");
  await field("What do you do, and what should come out?").fill("Find the themes in interviews");
  await button("Propose stages").click();
  await sees("The model proposed no workspace");
  await button("Propose stages").click();
  await model.received(2);
  await page.reload();
  await sees("The model is working on it");
  release();
  await field("Instructions for stage 1").fill("---\nrun: ls\n---\n");
  await sees("is a setting");
  await page.setViewportSize(PHONE);
  await expectAccessible(page, "proposal");
  await field("Instructions for stage 1").fill("List five.");
  expect([readdirSync(join(root, "workflows")), model.requests.length]).toEqual([["brief"], 2]);
  await button("Make this workspace").click();
  await button("Run Themes").waitFor();
  expect(readFileSync(join(root, "workflows/themes/stages/01_themes/CONTEXT.md"), "utf8")).toBe("List five.\n");
});

test("an edit shows its findings and what goes stale, and outlasts a refusal, a reload and another person's save", async () => {
  const { page, visit, button, sees, editor, link, client, clientOf, tokenFor, read } = await withBrief();
  await client.wait((await client.workspace("brief").next()).run_id);
  await visit("/workspaces/brief");
  await link("Edit workspace");
  const text = read(NOTES);
  await editor("Notes").fill(`${text}\n## Inputs\n\n- \`../../references/stile.md\`\n`);
  await page.getByRole("button", { name: /^Line 11 .*stile/ }).waitFor();
  await sees("This affects Notes in 1 job");
  await expectAccessible(page, "editor");

  await editor("Notes").fill(`---\nrun: ls\n---\n${text}`);
  await button("Save").click();
  await sees("is a setting");
  await page.reload();
  expect(await editor("Notes").inputValue()).toContain("run: ls");

  await editor("Notes").fill(text.replace("Take", "Take short"));
  const { authoring } = clientOf(await tokenFor("admin"));
  await authoring.save("brief", await authoring.read("brief", NOTES), text.replace("Three", "Four"));
  await button("Combine both").click();
  await button("Save").click();
  await button("Bring back the earlier text").waitFor();
  expect(read(NOTES)).toBe(text.replace("Take", "Take short").replace("Three", "Four"));
  expect((await client.workspace("brief").status()).stages[0].state).toBe("stale");
});

test("stages and references are added, renamed and moved, with unsaved text going along", async () => {
  const { page, visit, button, field, sees, editor, link, dir, read } = await withBrief({
    [DRAFT]: "## Inputs\n\n- `../01_notes/output/`\n",
  });
  const confirm = async (name) => {
    await page.getByRole("dialog").getByRole("button", { name, exact: true }).click();
    await page.getByRole("dialog").waitFor({ state: "detached" });
  };
  await visit("/author/brief");
  await editor("Notes").fill("Not saved yet");
  await button("Rename").click();
  await field("Name").fill("Facts");
  await sees("brought up to date in: Draft");
  await expectAccessible(page, "rename");
  await confirm("Rename");
  expect(await editor("Facts").inputValue()).toBe("Not saved yet");
  expect(read(DRAFT)).toContain("../01_Facts/output/");

  await button("Move").click();
  await field("Place").selectOption({ label: "After Draft" });
  await sees("so it must come after that stage");
  await confirm("Not now");
  await button("Add a stage").click();
  await field("Name").fill("Check");
  await confirm("Add");
  await editor("Check").waitFor();
  await button("Move").click();
  await field("Place").selectOption({ label: "First" });
  await confirm("Move");
  await link("2. Facts");
  expect(readdirSync(join(dir, "stages")).sort()).toEqual(["01_Check", "02_Facts", "03_draft"]);
  expect(await editor("Facts").inputValue()).toBe("Not saved yet");

  await button("Add a reference").click();
  await field("Name").fill("House style");
  await confirm("Write it");
  await editor("House style").fill("Be plain.");
  await button("Save").click();
  await page.getByText("Saved", { exact: true }).waitFor();
  expect(read("references/house-style.md")).toBe("Be plain.");
});

test("the questionnaire is answered across a reload, and its changes are shown before they are made", async () => {
  const { page, visit, button, sees, link, read } = await withBrief({
    [NOTES]: "Notes for {{WHO}}.{{?JOKES}} Add jokes.{{/JOKES}}",
    "setup/questionnaire.md":
      "### Q1: Who reads it?\n\n- Placeholder: `{{WHO}}`\n- Required: yes\n\n### Q2: Jokes?\n\n- Type: yes/no\n- If NO: Remove `{{?JOKES}}`.\n",
  });
  await visit("/workspaces/brief");
  await link("Answer them");
  await page
    .getByRole("group", { name: /^Jokes/ })
    .getByLabel("No")
    .check();
  await button("Show the changes").click();
  await sees("these questions need an answer");
  await page.getByLabel("Who reads it?").fill("the board");
  await page.reload();
  await page.getByLabel("Who reads it?").waitFor();
  await expectAccessible(page, "questions");
  await button("Show the changes").click();
  await page.locator("ins", { hasText: "the board" }).waitFor();
  expect(read(NOTES)).toContain("{{WHO}}");
  await button("Make these changes").click();
  await sees("nothing left to answer");
  expect(read(NOTES)).toBe("Notes for the board.");
});

test("a reviewer is offered no way in, and is told why at the address", async () => {
  const { page, visit, sees, button, tokenFor } = await withBrief();
  const token = await tokenFor("review");
  await visit("/workspaces/brief", token);
  await button("Run Notes").waitFor();
  expect(await page.getByRole("link", { name: "Edit workspace" }).count()).toBe(0);
  await visit("/author/brief", token);
  await sees("Only an admin can make and edit workspaces");
});

test("a changed instruction is tried on past jobs: the cost first, then progress, then the worse results side by side", async () => {
  let release = () => {};
  const held = new Promise((resolve) => (release = resolve));
  const script = ({ text }) => (text.includes("Ramble") ? held.then(() => "Words without end.") : "The tide is high.");
  const { page, visit, button, sees, editor, client, model, engine, read } = await withBrief({}, script);
  for (const name of ["ann", "bob"]) {
    const { run_id } = await client
      .workspace("brief")
      .job(name)
      .next({ input: { text: `Notes of ${name}` } });
    const [review] = (await engine.wait(run_id)).reviews;
    await client.answer(review.id, { action: "approve" });
    await engine.wait(run_id);
  }
  const calls = model.requests.length;
  await visit("/author/brief");
  await editor("Notes").fill("Ramble.");
  await button("Save and try on past jobs").click();
  await sees("Expected cost");
  expect(model.requests).toHaveLength(calls);
  await button("Try on 2 jobs").click();
  await sees("0 of 2 jobs tried");
  await page.reload();
  await sees("0 of 2 jobs tried");
  release();
  await sees("No clear verdict");
  const first = page
    .getByRole("list", { name: /those that got worse first/ })
    .getByRole("listitem")
    .first();
  await first.getByText(/· (ann|bob)/).waitFor();
  expect(await first.innerText()).toMatch(/Got worse.*Old.*tide is high.*New.*without end.*Accepted.*tide is high/s);
  await expectAccessible(page, "verdict");
  await page.setViewportSize(PHONE);
  await expectAccessible(page, "verdict on a phone");
  expect(read("jobs/ann/stages/01_notes/output/output.md")).toBe("The tide is high.");
});
