// A workspace in a temporary folder, on an engine whose model is a scripted server.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Workspace } from "stepwell/folders";
import { newEngine } from "../support/engines.js";
import { tempDir, writeFiles } from "../support/files.js";
import { modelServer } from "../support/model-server.js";

export const [A, B, C] = ["01_research", "02_outline", "03_draft"];
export const out = (stage, name = "output.md") => `stages/${stage}/output/${name}`;
export const contract = (stage) => `stages/${stage}/CONTEXT.md`;

export const PLAIN = {
  "CONTEXT.md": "Be brief.",
  [contract(A)]: "JOB research",
  [contract(B)]: "JOB outline",
  [contract(C)]: "JOB draft",
};

export const jobOf = (request) => request.text.match(/JOB (\w+)/)[1];

const list = (heading, rows) =>
  rows.length > 0 ? `\n## ${heading}\n\n${rows.map((row) => `- ${row}\n`).join("")}` : "";

export const declared = (job, inputs, outputs, more = "") =>
  `JOB ${job}\n${list("Inputs", inputs)}${list("Outputs", outputs)}\n${more}`;

/** A model that writes the files which `filesFor` gives, and then says that it is done. `take` counts from 1. */
export function writing(filesFor) {
  let take = 0;
  return (request) => {
    if (request.body.messages.at(-1).role === "tool") return "Done";
    const files = Object.entries(filesFor(request, ++take));
    return { toolCalls: files.map(([path, content]) => ({ name: "write_file", input: { path, content } })) };
  };
}

/** The files of a stage that runs `source` in Node, with `fs` at hand. */
export const scripted = (stage, source, outputs) => ({
  [contract(stage)]:
    `---\nrun: [${JSON.stringify(process.execPath)}, main.cjs]\n---\n${declared("script", [], outputs)}`,
  [`stages/${stage}/main.cjs`]: `const fs = require("fs"); ${source}`,
});

/** For `bench`: every command has been allowed. */
export const ALLOWED = { options: { allowance: { has: () => true, add() {} } } };

/** The same prompt gives the same reply, and another prompt another. */
export const echo = (request) =>
  `${jobOf(request)} ${createHash("sha1").update(request.text).digest("hex").slice(0, 8)}`;

export async function bench(files = PLAIN, script = echo, { config, options, dir = tempDir() } = {}) {
  writeFiles(dir, files);
  const server = await modelServer(script);
  const engine = await newEngine({ model: server.model, work: "own", ...config });
  const ws = Workspace.attach(engine, dir, options);
  const stages = async () => (await ws.status()).stages;
  const runId = async () => (await ws.status()).runId;
  const answer = async (review, value, who) => {
    await engine.answer(review.id, value, who);
    return engine.wait(review.runId);
  };
  return {
    dir,
    server,
    engine,
    ws,
    stages,
    runId,
    answer,
    states: async () => (await stages()).map(({ state }) => state),
    jobs: () => server.requests.map(jobOf),
    write: (more) => writeFiles(dir, more),
    read: (path) => (existsSync(join(dir, path)) ? readFileSync(join(dir, path), "utf8") : undefined),
    remove: (path) => rmSync(join(dir, path), { recursive: true }),
    texts: async (stage) => (await ws.versions(stage)).flatMap(({ files }) => Object.values(files)),
  };
}
