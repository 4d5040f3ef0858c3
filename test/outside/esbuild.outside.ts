// The packed package inside an app's bundle, which is then run where there is no node_modules.
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { tempDir } from "../support/files.js";
import { findPostgres, startPostgres } from "../support/postgres.mjs";
import { ROOT, startNode } from "../support/processes.js";
import { expectWorking, serve, withInstalled } from "./stacks.js";

/** A Node with SQLite of its own. */
const CURRENT_NODE = process.getBuiltinModule("node:sqlite") ? process.execPath : process.env.STEPWELL_TEST_NODE;
const mustRun = Boolean(process.env.STEPWELL_TEST_NO_SKIP);
if (!CURRENT_NODE) console.warn("STEPWELL_TEST_NODE names no newer Node: skipping the bundles that need its SQLite.");

const newApp = withInstalled();

const SERVER = `import { createServer } from "node:http";
import { nodeListener } from "stepwell/server";
import { start } from "./flows.js";
start({ basePath: "/flows" }).then(({ handler }) => {
  const server = createServer(nodeListener(handler));
  server.listen(0, "127.0.0.1", () => console.log("http://127.0.0.1:" + server.address().port));
});`;

const FILES = `import { loadSpec, open } from "stepwell";
import { Pipeline } from "stepwell/folders";
(async () => {
  const engine = await open({ db: ":memory:", model: "offline" });
  for (const file of ["ticket.json", "ticket.yaml"])
    console.log(JSON.stringify((await engine.run(await loadSpec(file), { body: "Ask Nora Lindqvist." })).output.result));
  await engine.close();
  await new Pipeline("report", { model: "offline" }).runAll();
})();`;

/** What esbuild needs in any ESM bundle that holds CommonJS packages, such as pg. */
const REQUIRE = 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);';
const FORMATS = {
  CommonJS: { format: "cjs", outfile: "app.cjs" },
  ESM: { format: "esm", outfile: "app.mjs", banner: { js: REQUIRE } },
  "minified ESM with no banner": { format: "esm", outfile: "app.mjs", minify: true },
};

async function bundled(source, options, files = {}) {
  const [app, cwd] = [newApp({ "main.js": source }), tempDir(files)];
  const outfile = join(cwd, options.outfile);
  const common = { entryPoints: [join(app, "main.js")], bundle: true, platform: "node", logLevel: "silent" };
  expect((await build({ ...common, ...options, outfile })).warnings).toEqual([]);
  return { app, cwd, outfile };
}

test.runIf(CURRENT_NODE || mustRun).each(Object.keys(FORMATS))("a bundle in %s serves on SQLite", async (name) => {
  const { cwd, outfile } = await bundled(SERVER, FORMATS[name]);
  await expectWorking(`${await serve([outfile], { cwd, node: CURRENT_NODE })}/flows`);
});

test.runIf(findPostgres() || mustRun).each(["CommonJS", "ESM"])("a bundle in %s serves on PostgreSQL", async (name) => {
  const [{ cwd, outfile }, server] = await Promise.all([bundled(SERVER, FORMATS[name]), startPostgres()]);
  onTestFinished(() => server.stop());
  await expectWorking(`${await serve([outfile], { cwd, env: { STEPWELL_DB: server.url } })}/flows`);
});

test.each(["CommonJS", "ESM"])("a bundle in %s runs specs and a workspace", async (name) => {
  const steps = [{ step_id: "redact", tool_name: "pii_redact", tool_args: { text: "{{input.body}}" } }];
  const { app, cwd, outfile } = await bundled(FILES, FORMATS[name], {
    "ticket.json": JSON.stringify({ workflow_id: "json", steps }),
    "ticket.yaml": `workflow_id: yaml\nsteps: ${JSON.stringify(steps)}`,
    "report/stages/01_sum/CONTEXT.md": "---\nmodel: offline\n---\nSum up: tides rise twice a day.",
  });
  if (!process.getBuiltinModule("node:sqlite")) {
    expect((await startNode([outfile], { cwd }).done).stderr).toContain("npm install @photostructure/sqlite");
    for (const name of ["@photostructure", "node-gyp-build"])
      cpSync(join(app, "../node_modules", name), join(cwd, "node_modules", name), { recursive: true });
  }
  const { code, stdout, stderr } = await startNode([outfile], { cwd }).done;
  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout.match(/"redacted_text":"Ask \[/g)).toHaveLength(2);
});

test.each(Object.keys(FORMATS))("a bundle in %s writes every kind of document", async (name) => {
  const source = `import { fromMarkdown } from "stepwell/documents";
    for (const format of ["docx", "xlsx", "csv", "pdf", "html"])
      fromMarkdown("| a |\\n| - |\\n| ✅ |", { format }).then((bytes) => console.log(format, bytes.length));`;
  const { cwd, outfile } = await bundled(source, FORMATS[name]);
  const { code, stdout, stderr } = await startNode([outfile], { cwd }).done;
  expect([code, stderr, stdout.match(/^\w+ [1-9]\d*$/gm).length]).toEqual([0, "", 5]);
});

test("nothing in a bundle, however late it is loaded, looks for a file from its own place", async () => {
  const { exports } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const entries = Object.keys(exports).filter((entry) => !/\.json$|testing/.test(entry));
  const source = entries.map((entry, index) => `export * as entry${index} from "stepwell${entry.slice(1)}";`);
  const { outfile } = await bundled(source.join("\n"), FORMATS.CommonJS);
  const uses = readFileSync(outfile, "utf8").match(/^.*(\bimport_meta\d*\.|\b__dirname\b).*$/gm);
  expect(uses).toEqual([expect.stringContaining(".url ?? __filename")]);
});

test("a bundle loads a settings file where Stepwell is installed, and says what to do where it is not", async () => {
  const settings =
    'import { defineConfig } from "stepwell"; export default defineConfig({ db: ":memory:" as string });';
  const source = 'import { open } from "stepwell"; open().then((engine) => engine.close());';
  const { app, cwd, outfile } = await bundled(source, FORMATS.CommonJS, { "stepwell.config.ts": settings });
  expect((await startNode([outfile], { cwd }).done).stderr).toMatch(/stepwell\.config\.ts.*is a bundle.*open\(\)/);
  writeFileSync(join(app, "stepwell.config.ts"), settings);
  cpSync(outfile, join(app, "app.cjs"));
  expect(await startNode(["app.cjs"], { cwd: app }).done).toMatchObject({ code: 0, stderr: "" });
});
