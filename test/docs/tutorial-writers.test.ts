// docs/tutorial-writers.md, followed in a browser: its bold words are the controls, and its quotes are what Studio shows.
import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { toString as textOf } from "mdast-util-to-string";
import { toMarkdown } from "stepwell/documents";
import { expect, onTestFinished } from "vitest";
import { saved } from "../studio/job-support.js";
import { withBrowser } from "../studio/support.js";
import { tempDir } from "../support/files.js";
import { ROOT, startCli } from "../support/processes.js";
import { nodesOf } from "./pages.js";

const { test, browser } = withBrowser();
const all = (wanted) => nodesOf("docs/tutorial-writers.md").filter(({ type }) => type === wanted);

test("the writers' tutorial runs with no key, and Studio shows what the page quotes", async () => {
  const cwd = tempDir();
  cpSync(join(ROOT, "examples/club-minutes"), cwd, { recursive: true });
  const [, address] = await startCli(["serve", "--port", "0", "--json"], { cwd }).until(/"link":"(.*?)"/);
  const page = await browser().newPage();
  onTestFinished(() => page.close());
  const used = new Set();
  const control = (role, name, within = page.getByRole("main")) => {
    used.add(name);
    return within.getByRole(role, { name: role === "link" ? new RegExp(`^${name}`) : name, exact: true }).first();
  };
  const press = (name, within = undefined) => control("button", name, within).click();
  const open = (name, within = undefined) => control("link", name, within).click();
  const sees = (text) => page.getByText(text).filter({ visible: true }).first().waitFor();
  const [list, cost, corrected, verdict] = all("blockquote").map(({ children }) => children.map((one) => textOf(one)));
  const seesAll = (lines) => Promise.all(lines.map(sees));

  await page.goto(address);
  await page.getByRole("button", { name: /^Minutes/ }).click();
  await press("Make this workspace");
  await open("Start a batch");
  await sees("Drop documents");
  const notes = readdirSync(join(cwd, "notes")).map((name) => join(cwd, "notes", name));
  await page.locator("input[type=file]").first().setInputFiles(notes);
  await control("textbox", "Name of the batch").fill("spring");
  await press("Start 3 jobs");
  for (const approval of ["Approve and run Minutes", "Approve"]) {
    await sees("3 jobs to review");
    await press("Review them");
    await seesAll(list);
    for (const place of [1, 2, 3]) {
      await sees(`${place} of 3 to review`);
      await press(approval);
    }
  }

  for (const [job, words, price] of [
    ["april", "the roof", "£450"],
    ["may", "a third", "£80"],
  ]) {
    await sees("3 of 3 jobs done");
    await open(job);
    await open("Decisions", page.getByRole("list", { name: "Stages" }));
    await page.getByRole("heading", { name: "Decisions", exact: true }).waitFor();
    await press("Edit");
    const editor = page.getByRole("textbox");
    await editor.fill((await editor.inputValue()).replace(words, `${words} for ${price}`));
    await press("Save");
    await press("Approve");
    await sees("Changed since this was made");
    await press("Redo");
    await seesAll(cost);
    await press("Redo", page.getByRole("dialog"));
    await press("Approve");
    await sees("2 of 2 stages done");
    if (job === "april") {
      await press("Download");
      const { name, bytes } = await saved(page, control("button", "Save the file", page));
      expect([name, await toMarkdown(bytes, { name })]).toEqual([
        "april - minutes.docx",
        expect.stringContaining(corrected[0]),
      ]);
    }
    await open("spring");
  }
  // Six first calls and two redone, at 250 tokens each.
  await sees("Spent so far: 2,000 tokens");

  await open("All jobs");
  await open("Minutes");
  await open("Edit workspace");
  const instructions = control("textbox", "Decisions");
  await instructions.fill((await instructions.inputValue()) + all("code")[1].value);
  await press("Save and try on past jobs");
  await press("Try on 3 jobs");
  await seesAll([...verdict, "6 model calls"]);
  const shown = await page.getByRole("main").innerText();
  for (const { children } of all("tableRow").slice(1))
    expect(shown).toContain(children.map((cell) => textOf(cell)).join("\n"));
  const [_scripted, ...controls] = all("strong").map((one) => textOf(one));
  expect(new Set(controls)).toEqual(used);
}, 120_000);
