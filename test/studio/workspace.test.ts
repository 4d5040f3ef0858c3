import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fromMarkdown } from "stepwell/documents";
import { expect } from "vitest";
import { Workspace } from "../../src/workspaces/workspace.js";
import { newEngine } from "../support/engines.js";
import { tempDir } from "../support/files.js";
import { modelServer } from "../support/model-server.js";
import { expectAccessible, PHONE, withBrowser } from "./support.js";

const { test, studio } = withBrowser();

async function withWorkspace(files = {}, script = undefined) {
  const dir = join(
    tempDir({
      "brief/CLAUDE.md": "You write briefs.",
      "brief/stages/01_notes/CONTEXT.md": "Take notes.",
      "brief/stages/02_draft/CONTEXT.md": "Write the draft.",
      ...files,
    }),
    "brief",
  );
  const model = await modelServer(script ?? ((_request, index) => `# Reply ${index + 1}\n\nOne.\n\nTwo.\n\nThree.`));
  const engine = await newEngine({ model: model.model });
  Workspace.attach(engine, dir);
  const opened = await studio({ engine });
  const workspace = opened.client.workspace("brief");
  const fileOf = async (stage) => join(dir, (await workspace.output(stage)).path);
  return { ...opened, model, workspace, fileOf };
}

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
  await sees("To review · edited");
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

test("a missing input is uploaded, the audit is shown, and a named reviewer's gate is offered to nobody else", async () => {
  const contract =
    "---\nreviewer: Ada\n---\n## Inputs\n\n- `input/counts.csv`\n\n## Audit\n\n- Evidence: cites the counts\n\n## Human check\n\n- Is the count right?\n";
  const verdicts = { json: { checks: [{ number: 1, passed: true, note: "It gives the figure." }] } };
  const { page, client, visit, button, tab, sees, model, workspace, tokenFor } = await withWorkspace(
    { "brief/stages/01_notes/CONTEXT.md": contract },
    ["212 pairs of terns", verdicts, "The draft"],
  );
  await client.wait((await workspace.next()).run_id);
  await visit("/");
  await page.getByRole("heading", { name: "The stage “Notes” needs counts.csv" }).waitFor();
  await page.getByRole("article").getByRole("link", { name: "Brief" }).click();
  await sees("It needs counts.csv");
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "march.csv", mimeType: "text/csv", buffer: Buffer.from("tern,212") });
  await sees("march.csv");
  await button("Send and carry on").click();
  await sees("Ready for Ada to review");
  expect(model.requests[0].text).toContain("tern,212");
  await sees("Is the count right?");
  await tab("Checks");
  await sees("It gives the figure.");
  expect(await page.getByRole("button", { name: /Approve|Send back/ }).count()).toBe(0);
  await page.getByRole("link", { name: /^Draft/ }).click();
  await sees("It comes after Notes.");
  await page.keyboard.press("1");
  await sees("Only Ada can answer it.");
  expect(await button("Approve").count()).toBe(0);

  await visit("/", await tokenFor("review", "ada"));
  await button("Approve").click();
  await page.getByRole("heading", { name: "The stage “Draft” is ready" }).waitFor();
});

test("a page that has fallen behind cannot approve a stage that it never showed", async () => {
  const { page, client, visit, button, sees, workspace } = await withWorkspace();
  await client.wait((await workspace.next({ input: { text: "Tides" } })).run_id);
  await page.route("**/v1/changes", (request) => request.abort());
  await visit("/workspaces/brief");
  await sees("The server cannot be reached");
  await sees("Reply 1");
  await client.wait((await workspace.next()).run_id);
  await button("Approve and run Draft").click();
  await sees("The job has moved on");
  await sees("Reply 2");
  expect((await workspace.status()).stages[1].state).toBe("review");
});

test("a stage that needs two files asks for each, and its material is replaced and removed on the page", async () => {
  const contract = "## Inputs\n\n- `input/notes.md`\n- `input/counts.csv`\n- `input/page.html`\n";
  const { page, visit, button, tab, field, sees, model } = await withWorkspace({
    "brief/stages/01_notes/CONTEXT.md": contract,
    "brief/stages/01_notes/input/page.html": '<h1>Tides</h1><img src="chart.png" alt="A chart">',
  });
  const upload = (name, buffer) =>
    page.locator("input[type=file]").setInputFiles({ name, mimeType: "text/csv", buffer });
  await visit("/workspaces/brief");
  await sees("It needs notes.md and counts.csv");
  await sees("page.html (in the workspace)");
  await page.getByRole("textbox").fill("The terns are back");
  await button("Run Notes").click();
  await sees("It needs counts.csv");
  await upload("march.csv", Buffer.from("93fa967b8cea", "hex"));
  await button("Send and carry on").click();
  await sees("march.csv is not valid UTF-8 at line 1");
  await field("Encoding of the text files").selectOption("shift_jis");
  await expectAccessible(page, "material");
  await button("Send and carry on").click();
  await sees("page.html was read without 1 picture");
  expect(model.requests[0].text).toMatch(/notes\.md">\nThe terns are back[\s\S]*counts\.csv">\n日本語/);

  await tab("Material");
  await button("Remove march.csv for counts.csv").click();
  await button("Remove").click();
  await sees("Changed since this was made");
  await button("Redo").click();
  await page.getByRole("dialog").getByRole("button", { name: "Redo" }).click();
  await sees("It needs counts.csv");
  await visit("/");
  await page.getByRole("heading", { name: "The stage “Notes” needs counts.csv" }).waitFor();
  await upload("april.xlsx", Buffer.from(await fromMarkdown("| Site |\n| --- |\n| Skerry |", { format: "xlsx" })));
  await page.getByRole("heading", { name: "The stage “Notes” is ready" }).waitFor();
  await sees("page.html was read without 1 picture");
  expect(model.requests[1].text).toMatch(/The terns are back[\s\S]*Skerry/);
});
