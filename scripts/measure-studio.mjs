// Times Studio on a run of 10,000 steps, against a real `stepwell serve`: node scripts/measure-studio.mjs CHROMIUM
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { createClient } from "../dist/client.js";
import { cleanEnv, makeTempDir } from "../test/support/environment.mjs";

const WORKFLOW = `import { setTimeout } from "node:timers/promises";
import { parallel, step, workflow } from "stepwell";
const item = (ms, key) => () => step("item", () => setTimeout(ms, "Result " + key), { key });
export default workflow("long", (ms) => parallel(Array.from({ length: 10_000 }, (_, key) => item(ms, key)), { limit: 50 }));`;

const [executablePath] = process.argv.slice(2);
if (!executablePath) throw new Error("Give the path of Chromium, such as /usr/bin/chromium.");
const dir = makeTempDir();
mkdirSync(join(dir, "workflows"));
writeFileSync(join(dir, "workflows/long.mjs"), WORKFLOW);
const browser = await chromium.launch({ executablePath, env: cleanEnv(dir) });
const args = [fileURLToPath(new URL("../dist/cli/main.js", import.meta.url)), "serve", dir, "--port", "0", "--json"];
const server = spawn(process.execPath, args, { env: cleanEnv(dir), stdio: ["ignore", "pipe", "inherit"] });
const exited = once(server, "exit");
try {
  const [line] = await once(createInterface(server.stdout), "line");
  console.log(await measure(JSON.parse(line), await browser.newPage()));
} finally {
  server.kill();
  await Promise.all([exited, browser.close()]);
  rmSync(dir, { recursive: true });
}

async function measure({ url, token }, page) {
  const client = createClient({ url, token });
  const timeUntil = async (text, work) => {
    const start = performance.now();
    await work();
    await page.getByText(text, { exact: true }).waitFor();
    return Math.round(performance.now() - start);
  };
  const { run_id } = await client.wait((await client.start("long", 0)).run_id);
  const openMs = await timeUntil("10,000 steps", () => page.goto(`${url}/#/runs/${run_id}?token=${token}`));
  const frameMs = await page.getByRole("tree").evaluate(scrollFor, 5000);
  const findMs = await timeUntil("1 step", () => page.getByLabel("Find a step").fill("item 7777"));
  const stepMs = await timeUntil("Result 7777", () => page.getByRole("treeitem").click());
  await page.goto(`${url}/#/runs/${(await client.start("long", 50)).run_id}`);
  await page.getByText("Cancel run").waitFor();
  return { openMs, findMs, stepMs, frameMs, liveFrameMs: await page.getByRole("tree").evaluate(scrollFor, 10_000) };
}

/** Runs in the page. Gives the times between frames. */
async function scrollFor(tree, ms) {
  const gaps = [];
  for (let last = performance.now(), end = last + ms; last < end; last += gaps.at(-1)) {
    tree.scrollTop += 400;
    await new Promise(requestAnimationFrame);
    gaps.push(performance.now() - last);
  }
  gaps.sort((one, other) => one - other);
  const at = (share) => Math.round(gaps[Math.floor((gaps.length - 1) * share)]);
  return { median: at(0.5), p95: at(0.95), most: at(1) };
}
