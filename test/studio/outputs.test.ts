import { readFileSync } from "node:fs";
import { join } from "node:path";
import { toMarkdown } from "stepwell/documents";
import { expect } from "vitest";
import { Workspace } from "../../src/workspaces/workspace.js";
import { newEngine } from "../support/engines.js";
import { tempDir, writeFiles } from "../support/files.js";
import { modelServer } from "../support/model-server.js";
import { expectAccessible, withBrowser } from "./support.js";

const { test, studio } = withBrowser();

async function opened(files, script) {
  const dir = join(tempDir(), "brief");
  writeFiles(dir, files);
  const engine = await newEngine({ model: (await modelServer(script)).model });
  const ws = Workspace.attach(engine, dir);
  return { ...(await studio({ engine })), dir, ws };
}

test("a Word output is shown and edited as its text, and an entry in a log as a change", async () => {
  const contract = "Take notes.\n\n## Outputs\n\n- `output/notes.docx`\n- `../../log.md` (append)\n";
  const reply = '<file path="notes.docx">\n# Tides\n\nOne.\n</file><file path="log.md">\nTook notes.\n</file>';
  const { page, visit, button, tab, sees, dir, ws } = await opened(
    { "stages/01_notes/CONTEXT.md": contract, "log.md": "Began.\n" },
    reply,
  );
  await ws.next();
  await visit("/workspaces");
  await page.getByRole("heading", { name: "Tides" }).waitFor();
  await sees("Added to log.md");
  await page.locator("ins", { hasText: "Took notes." }).waitFor();
  await expectAccessible(page, "document");
  await button("Edit").click();
  await page.getByRole("textbox").fill("# Waves\n\nOne.");
  await button("Save").click();
  await sees("To review · edited");
  await tab("Versions");
  await page.locator("ins", { hasText: "Waves" }).waitFor();
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download notes.docx").click()]);
  const saved = readFileSync(join(dir, "stages/01_notes/output/notes.docx"));
  expect(readFileSync(await download.path())).toEqual(saved);
  expect(await toMarkdown(saved, { name: "notes.docx" })).toContain("Waves");
  await visit("/reviews");
  await sees("Added to log.md");
  await page.getByRole("heading", { name: "Waves" }).waitFor();
});

test("keeping a stale stage leaves the one before it to be reviewed", async () => {
  const files = { "stages/01_notes/CONTEXT.md": "Take notes.", "stages/02_draft/CONTEXT.md": "Write." };
  const { page, visit, button, sees, dir, ws } = await opened(files, (_request, index) => `Reply ${index}`);
  await ws.runAll();
  writeFiles(dir, { "stages/01_notes/CONTEXT.md": "Take short notes." });
  await ws.next();
  await visit("/workspaces/brief");
  await page.getByRole("link", { name: /Draft/ }).click();
  await button("Keep as it is").click();
  await sees("1 of 2 stages done");
  expect((await ws.status()).stages.map(({ state }) => state)).toEqual(["review", "done"]);
});

test("a verdict that is changed in the inbox changes the stages that run", async () => {
  const files = {
    "stages/01_screen/CONTEXT.md": "---\nverdict: [pass, fail]\n---\nScreen it.",
    "stages/02_invite/CONTEXT.md": "---\nwhen: { screen: pass }\n---\nInvite them.",
  };
  const { visit, button, field, sees, ws } = await opened(files, ["Weak.\nVerdict: fail", "Do come."]);
  await ws.next();
  await visit("/reviews");
  await sees("with the verdict fail");
  await field("Pass").check();
  await button("Approve").click();
  await sees("Do come.");
  expect((await ws.status()).stages).toMatchObject([{ verdict: "pass" }, { state: "review" }]);
});
