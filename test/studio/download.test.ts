import { readFileSync } from "node:fs";
import { workflow } from "stepwell";
import { toMarkdown } from "stepwell/documents";
import { expect } from "vitest";
import { Workspace } from "../../src/workspaces/workspace.js";
import { newEngine } from "../support/engines.js";
import { tempDir } from "../support/files.js";
import { modelServer } from "../support/model-server.js";
import { expectAccessible, withBrowser } from "./support.js";

const { test, studio } = withBrowser();

async function saved(page, control) {
  const [download] = await Promise.all([page.waitForEvent("download"), control.click()]);
  return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()) };
}

test("a stage's output is downloaded as a Word file, after a word that it is not approved", async () => {
  const engine = await newEngine({ model: (await modelServer("# Tides")).model });
  const workspace = Workspace.attach(engine, tempDir({ "stages/01_draft/CONTEXT.md": "Write." }));
  await workspace.next({ input: { input: "Tides" } });
  const { page, visit, button, sees } = await studio({ engine });
  await visit("/workspaces");
  await button("Download").click();
  await button("Save the file").click();
  await sees("01_draft is not approved yet.");
  await expectAccessible(page, "download");
  const { name, bytes } = await saved(page, button("Save it anyway"));
  expect([name, await toMarkdown(bytes, { name })]).toEqual(["output.docx", expect.stringContaining("# Tides")]);
});

test("a run's result is downloaded in the format that is chosen, and a refusal says why", async () => {
  const orders = workflow("orders", async () => [{ item: "お茶", count: 3 }]);
  const engine = await newEngine({ workflows: [orders] });
  const { id } = await engine.run(orders);
  const { page, visit, button, sees } = await studio({ engine });
  await visit(`/runs/${id}`);
  await button("Download").click();
  await page.getByLabel("Format").selectOption("pdf");
  await button("Save the file").click();
  await sees("which the PDF's fonts lack");
  await page.getByLabel("Format").selectOption("csv");
  const { name, bytes } = await saved(page, button("Save the file"));
  expect([name, String(bytes)]).toEqual(["orders.csv", "\uFEFFitem,count\r\nお茶,3\r\n"]);
});
