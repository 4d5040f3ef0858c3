// Installs the package into empty projects, from `npm pack` and from a git URL of HEAD, and tries the command and the types.
//
//   node scripts/check-package.mjs [CURRENT_NODE]
//
// CURRENT_NODE is a Node that has SQLite of its own; by default, this one or one on the PATH. Nothing is compiled.
// Run by Node 20, it also checks the message for a missing SQLite binary.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { cleanEnv } from "../test/support/environment.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
const require = createRequire(import.meta.url);
const manifest = require("../package.json");
const isWindows = process.platform === "win32";

const BRIEF = `import { agent, ask, goal, parallel, workflow } from "stepwell";
import { z } from "zod";

const Verdict = z.object({ passed: z.boolean(), feedback: z.string().optional() });

export default workflow("brief", { input: z.object({ topics: z.array(z.string()) }) }, async ({ topics }) => {
  const notes = await parallel(
    topics.map((topic) => () => agent("research", { key: topic, prompt: "List five findings.", input: topic })),
    { limit: 3 },
  );
  const draft = await goal(
    (previous, feedback) => agent("draft", { prompt: "Write the brief.", input: { notes, previous, feedback } }),
    (text) => ask("Is this ready?", { input: text, returns: Verdict }),
    { maxIters: 3 },
  );
  return { text: draft.value, approved: draft.passed };
});
`;

/** Each expected error fails the type check if a type has decayed to `any`. */
const EMBEDDING = `import { open } from "stepwell";
import brief from "./workflows/brief.js";

const engine = await open({ workflows: [brief], model: "offline" });
const run = await engine.run(brief, { topics: ["tides"] }, { id: "first" });
await engine.answer(run.reviews[0].id, { passed: true }, { by: "ada", channel: "chat", messageId: "1" });
const done = await engine.wait(brief, run.id);
export const text: string | undefined = done.output?.text;
// @ts-expect-error
export const wrong: number | undefined = done.output?.approved;
// @ts-expect-error
await engine.run(brief, { topics: "tides" });
await engine.close();
`;

const ENTRIES = Object.keys(manifest.exports)
  .filter((entry) => !entry.endsWith(".json"))
  .map((entry, index) => `export * as entry${index} from "stepwell${entry.slice(1)}";\n`)
  .join("");

const hasSqlite = (node) => spawnSync(node, ["-e", 'require("node:sqlite")']).status === 0;

function currentNode() {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((dir) => join(dir, isWindows ? "node.exe" : "node"));
  const candidates = process.argv[2] ? [resolve(process.argv[2])] : [process.execPath, ...onPath];
  const node = candidates.find((one) => existsSync(one) && hasSqlite(one));
  if (node) return node;
  console.error("No Node with SQLite of its own was found. Give one: node scripts/check-package.mjs /path/to/node");
  process.exit(2);
}

function run(command, args, { expect = 0, ...options }) {
  const result = spawnSync(command, args, {
    encoding: "utf8",
    shell: isWindows && !command.endsWith(".exe"),
    ...options,
  });
  const said = `${result.error ?? ""}${result.stdout}${result.stderr}`;
  assert.equal(result.status, expect, `${command} ${args.join(" ")} exited with ${result.status}:\n${said}`);
  return result;
}

/** As on a machine with no compiler: the build of better-sqlite3, which is optional, fails at once. */
function npm(args, cwd) {
  const noCompiler = { npm_config_build_from_source: "true", NODE_GYP_FORCE_PYTHON: join(scratch, "no-python") };
  return run("npm", [...args, "--no-audit", "--no-fund", "--prefer-offline"], {
    cwd,
    env: { ...process.env, ...noCompiler },
  });
}

function install(name, args) {
  const dir = join(scratch, name);
  const compilerOptions = { module: "nodenext", target: "es2023", strict: true, noEmit: true, skipLibCheck: true };
  const files = {
    "package.json": JSON.stringify({ private: true, type: "module" }),
    "tsconfig.json": JSON.stringify({ compilerOptions }),
    "workflows/brief.ts": BRIEF,
    "embedding.ts": EMBEDDING,
    "entries.ts": ENTRIES,
    "entries.mjs": ENTRIES,
  };
  mkdirSync(join(dir, "workflows"), { recursive: true });
  for (const [path, text] of Object.entries(files)) writeFileSync(join(dir, path), text);
  npm(["install", ...args], dir);
  return dir;
}

/** The command that is installed in `project`, run by `runtime`. */
function commandOf(project, runtime, cwd = project) {
  const env = cleanEnv(join(scratch, "home"), { bin: dirname(runtime) });
  return (args, expect = 0) => run(join(project, "node_modules/.bin/stepwell"), args, { cwd, env, expect });
}

const START = ["run", "brief", "--input", "@input.json", "--model", "offline"];

function tryCommand(project, cwd = project) {
  const stepwell = commandOf(project, node, cwd);
  writeFileSync(join(cwd, "input.json"), '{"topics": ["tides"]}');
  writeFileSync(join(cwd, "answer.json"), '{"passed": true}');
  assert.equal(stepwell(["--version"]).stdout.trim(), manifest.version);
  const waiting = JSON.parse(stepwell([...START, "--json"], 3).stdout);
  const done = JSON.parse(stepwell(["answer", waiting.reviews[0].review_id, "@answer.json", "--json"]).stdout);
  assert.equal(done.output.approved, true);
  assert.match(done.output.text, /tides/);
}

function tryLibrary(project) {
  const typescript = require.resolve("typescript/package.json");
  run(process.execPath, [join(dirname(typescript), require(typescript).bin.tsc), "-p", project], { cwd: project });
  run(node, ["entries.mjs"], { cwd: project, env: cleanEnv(join(scratch, "home")) });
}

function check(what, work) {
  const result = work();
  console.log(`ok  ${what}`);
  return result;
}

const node = currentNode();
const scratch = mkdtempSync(join(tmpdir(), "stepwell-package-"));
try {
  npm(["pack", "--pack-destination", scratch], root);
  const tarball = join(scratch, `${manifest.name}-${manifest.version}.tgz`);
  const packed = check("installs from npm pack with no install script", () =>
    install("packed", [tarball, "--ignore-scripts"]),
  );
  check("its command runs a workflow through a review", () => tryCommand(packed));
  check("its types and entry points work", () => tryLibrary(packed));
  const cloned = check("installs from a git URL", () => install("cloned", [`git+${pathToFileURL(root).href}`]));
  check("its command runs a workflow through a review", () => tryCommand(cloned));
  check("its types and entry points work", () => tryLibrary(cloned));
  check("one copy's command runs a project that has another copy", () => tryCommand(cloned, packed));
  check("the command runs a project that has installed nothing", () => {
    const bare = join(scratch, "bare");
    mkdirSync(join(bare, "workflows"), { recursive: true });
    writeFileSync(join(bare, "workflows/brief.ts"), BRIEF);
    tryCommand(packed, bare);
  });
  if (hasSqlite(process.execPath)) console.log("--  a missing SQLite binary is checked only on Node 20");
  else
    check("a missing SQLite binary gets one message with the fix", () => {
      const { stderr } = commandOf(packed, process.execPath)(START, 2);
      assert.match(stderr, /^Error: .*npm rebuild better-sqlite3\n$/);
    });
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
