// `npm start`: runs the example workspace in a scratch copy. Arguments, such as --model, go to `stepwell run`.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const WAITING = 3;
const root = fileURLToPath(new URL("..", import.meta.url));
const command = join(root, "dist", "cli", "main.js");
const node = (...args) => spawnSync(process.execPath, args, { stdio: "inherit" }).status ?? 1;

if (!existsSync(command) && node(join(root, "scripts", "build.mjs")) !== 0) process.exit(1);
if (existsSync(join(root, ".env"))) process.loadEnvFile(join(root, ".env"));

const args = process.argv.slice(2);
const { values } = parseArgs({ args, options: { model: { type: "string" } }, strict: false });
const model = values.model ?? process.env.STEPWELL_MODEL?.trim();
const dir = join(mkdtempSync(join(tmpdir(), "stepwell-")), "incident-brief");
// Whoever has run the example in place has left its outputs there.
const filter = (path) => !["output", ".stepwell"].includes(basename(path));
cpSync(join(root, "examples", "incident-brief"), dir, { recursive: true, filter });
const pauses = process.stdin.isTTY && process.stderr.isTTY && process.env.TERM !== "dumb";

console.log(`Three stages turn an incident log into a brief, in a scratch copy:\n  ${dir}`);
console.log(
  model
    ? `Model: ${model}`
    : "Model: offline, which only picks sentences from its input. Set STEPWELL_MODEL to use a language model.",
);
console.log(
  pauses
    ? "It stops after each stage for you to read, edit or send back.\n"
    : "This is no terminal, so it runs through.\n",
);

// Ctrl-C is the command's to handle.
process.on("SIGINT", () => {});
const own = values.model === undefined ? ["--model", model || "offline"] : [];
const status = node(command, "run", dir, ...own, ...(pauses ? [] : ["--all"]), ...args);

const brief = join(dir, "stages", "03_brief", "output", "output.md");
if (status === 0 && !pauses && existsSync(brief))
  console.log(`\nThe brief:\n\n${readFileSync(brief, "utf8").trimEnd()}`);
if (status === 0 || status === WAITING) {
  console.log("\nNow change a file in the copy, and see which stages that makes stale:");
  console.log(`  node dist/cli/main.js status ${JSON.stringify(dir)}`);
}
process.exitCode = status === WAITING ? 0 : status;
