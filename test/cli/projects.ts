// Projects for the command to work in.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { tempDir } from "../support/files.js";
import { startStepwell, stepwell } from "./support.js";

/** Plain JavaScript with the SDK in scope. `did(name)` records that a step's body ran. */
export function source(code) {
  return `import { appendFileSync, existsSync } from "node:fs";
import { agent, ask, defineConfig, parallel, review, sleep, step, waitFor, workflow } from "stepwell";
const did = (name) => appendFileSync(new URL("did.txt", import.meta.url), name + "\\n");
const has = (name) => existsSync(new URL(name, import.meta.url));
${code}`;
}

/** A folder whose `flow.mjs` is a workflow with this body. */
export function project(body, files = {}, options = "{}") {
  const dir = tempDir({ "flow.mjs": flow(body, options), ...files });
  return { dir, ...commandsIn(dir) };
}

export const flow = (body, options = "{}") =>
  source(`export default workflow("flow", ${options}, async (input) => {\n${body}\n});\n`);

export function commandsIn(cwd) {
  const log = join(cwd, "did.txt");
  return {
    run: (...args) => stepwell(args, { cwd }),
    json: async (...args) => (await stepwell([...args, "--json"], { cwd })).json,
    terminal: (args, env) => startStepwell(args, { cwd, env: { NO_COLOR: "1", ...env }, terminal: true }),
    done: () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []),
  };
}

/** An EDITOR that replaces the file's text. */
export function editorThatWrites(text) {
  const script = `require("node:fs").writeFileSync(process.argv[2], ${JSON.stringify(text)});`;
  return { EDITOR: `"${process.execPath}" "${join(tempDir({ "editor.cjs": script }), "editor.cjs")}"` };
}

/** Three notes, a draft made of them, a title that does not depend on them, and a gate. */
export const BRIEF = `
  const notes = await parallel(["a", "b", "c"].map((key) => () => step("note", () => (did(key), "note " + key), { key, input: key })));
  const draft = await step("draft", () => (did("draft"), notes.join("\\n")), { input: notes });
  await step("title", () => (did("title"), "Title"), { input: "fixed" });
  return review("Ready?", draft);`;
