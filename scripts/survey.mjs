// Measures how a folder of workspaces fares: stages found, named inputs loaded, and workspaces run to the end.
//
//   node scripts/survey.mjs FOLDER [--expected stages.tsv] [--json]
//
// Each folder in FOLDER is taken as a git repository, and is copied first. The built command runs every workspace
// against a scripted model on loopback. No command that a workspace asks for is approved.
// The TSV has a header, then for each workspace its path and its stages in order, separated by commas.
import { EventEmitter } from "node:events";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { PassThrough } from "node:stream";
import { parseArgs } from "node:util";
import { globSync } from "tinyglobby";
import { namedInputs, read, wasSent } from "./survey-inputs.mjs";
import { scriptedModel } from "./survey-model.mjs";

const LEAST_LOADED = 0.98;
const MOST_ROUNDS = 100;

const options = { expected: { type: "string" }, json: { type: "boolean" } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
if (positionals.length !== 1 || !existsSync(positionals[0])) {
  console.error("Usage: node scripts/survey.mjs FOLDER [--expected stages.tsv] [--json]");
  process.exit(2);
}
const folder = resolve(positionals[0]);
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "stepwell-survey-")));
const model = await scriptedModel();
const { PATH, SystemRoot } = process.env;
for (const name of Object.keys(process.env)) delete process.env[name];
const home = join(scratch, "home");
Object.assign(process.env, { PATH, HOME: home, USERPROFILE: home, ...(SystemRoot && { SystemRoot }), ...model.env });
const { runCommand } = await import("../dist/cli/program.js");

try {
  const copy = join(scratch, basename(folder));
  cpSync(folder, copy, { recursive: true, verbatimSymlinks: true, filter: (path) => !isLeftOut(basename(path)) });
  const results = [];
  for (const [path, stages] of values.expected ? listed(values.expected) : numbered(copy))
    results.push({ path, ...(await survey(copy, path, stages)) });
  report(results);
} finally {
  await model.close();
  rmSync(scratch, { recursive: true, force: true });
}

/** The copies are trusted, so that they may read their repositories. Their settings, which are code, stay behind. */
function isLeftOut(name) {
  return /^(\.git|\.stepwell|\.env.*|stepwell\.config\..*|node_modules|workflows)$/i.test(name);
}

function listed(file) {
  const rows = readFileSync(file, "utf8").trim().split(/\r?\n/).slice(1);
  return rows
    .map((row) => row.split("\t"))
    .map(([path, stages]) => [existsSync(join(folder, path)) ? path : path.replace(/^[^/]*\//, ""), stages.split(",")]);
}

/** Without a list, the stages are the numbered folders that hold a contract. */
function numbered(root) {
  const workspaces = new Map();
  const contracts = globSync("**/[0-9]*/CONTEXT.md", { cwd: root, dot: true, caseSensitiveMatch: false });
  for (const stage of contracts.map(dirname).sort(new Intl.Collator("en", { numeric: true }).compare)) {
    const path = dirname(stage).replace(/\/(stages|phases)$/i, "");
    workspaces.set(path, [...(workspaces.get(path) ?? []), basename(stage)]);
  }
  return workspaces;
}

async function stepwell(cwd, ...args) {
  const host = { cwd, stdin: new PassThrough().end(), stdout: new PassThrough(), stderr: new PassThrough().resume() };
  let printed = "";
  host.stdout.setEncoding("utf8").on("data", (text) => {
    printed += text;
  });
  await runCommand([...args, "--json"], { ...host, process: new EventEmitter() });
  await new Promise(setImmediate);
  return JSON.parse(printed);
}

async function survey(root, path, expected) {
  const [dir, repository] = [join(root, path), join(root, path.split("/")[0])];
  mkdirSync(join(repository, ".git"), { recursive: true });
  await stepwell(dir, "trust", ".");
  const { stages = [] } = await stepwell(dir, "status", ".");
  // Outputs that ship with a workspace would be adopted, and their stages would never call the model.
  if (stages.some(({ state }) => state !== "pending")) await stepwell(dir, "reset", ".");
  const inputs = watchInputs(dir, repository, expected);
  const { asked, error } = await runToEnd(dir);
  return {
    stages: expected.length,
    found: expected.filter((name, at) => stages[at]?.name === name && stages.length === expected.length).length,
    named: inputs.length,
    not_loaded: inputs.filter(({ sent }) => !sent).map(({ stage, file }) => `${stage}: ${file.slice(root.length + 1)}`),
    asked,
    ran: error === undefined,
    error,
  };
}

/** When a stage first calls the model, notes which of the inputs that it names exist, and which are in the request. */
function watchInputs(dir, repository, names) {
  const waiting = new Set(
    names.flatMap((stage) => {
      const parent = ["stages", "phases", "."].map((one) => join(dir, one, stage)).find(existsSync);
      const name = parent && readdirSync(parent).find((one) => /^context\.md$/i.test(one));
      return name ? [{ stage, contract: join(parent, name) }] : [];
    }),
  );
  const inputs = [];
  model.onRequest = (text) => {
    for (const next of waiting) {
      if (!text.includes(read(next.contract).trim())) continue;
      waiting.delete(next);
      const files = namedInputs(next.contract, dir, repository);
      const others = [...files, ...globSync("**", { cwd: dir, absolute: true })];
      for (const file of files) inputs.push({ stage: next.stage, file, sent: wasSent(file, text, others) });
      return;
    }
  };
  return inputs;
}

/** Plays the person: gives material, answers checkpoints, and supplies any input that is asked for. */
async function runToEnd(dir) {
  const asked = [];
  let run = await stepwell(dir, "run", ".", "--all", "--input", '"The material of this job."');
  for (let round = 0; run.status === "waiting" && round < MOST_ROUNDS; round++) {
    const [review] = run.reviews;
    if (review && review.kind !== "ask" && review.kind !== "gate")
      return { asked, error: `It waits: ${review.prompt}` };
    if (review?.input?.needs) asked.push(review.input.needs);
    if (review?.kind === "ask")
      run = await stepwell(dir, "answer", review.review_id, "--text", "Go on with the first.");
    else run = await stepwell(dir, "run", ".", "--all");
  }
  const { stages = [] } = await stepwell(dir, "status", ".");
  const open = stages.find(
    ({ state, outputs }) => state !== "done" || !outputs.some((one) => existsSync(join(dir, one))),
  );
  if (run.status === "completed" && !open) return { asked };
  return { asked, error: run.error?.message ?? `The run is ${run.status}, and ${open?.name} is ${open?.state}.` };
}

function report(results) {
  const sum = (of) => results.reduce((total, result) => total + Number(of(result)), 0);
  const named = sum((one) => one.named);
  const totals = {
    stages: sum((one) => one.stages),
    found: sum((one) => one.found),
    named,
    loaded: named - sum((one) => one.not_loaded.length),
    asked: sum((one) => one.asked.length),
    workspaces: results.length,
    ran: sum((one) => one.ran),
  };
  const { stages, found, loaded, workspaces, ran } = totals;
  process.exitCode = Number(workspaces === 0 || found < stages || loaded < named * LEAST_LOADED || ran < workspaces);
  if (values.json) return console.log(JSON.stringify({ ...totals, results }, null, 2));
  for (const one of results) {
    const inputs = `${one.named - one.not_loaded.length}/${one.named}`;
    console.log(`${one.path}\n  stages ${one.found}/${one.stages}, inputs ${inputs}, ${one.ran ? "ran" : one.error}`);
    for (const input of one.not_loaded) console.log(`  not loaded: ${input}`);
    for (const input of one.asked) console.log(`  asked for: ${input}`);
  }
  console.log(`\nStages found in order:      ${found} of ${stages}`);
  console.log(`Named inputs loaded:        ${loaded} of ${named} (${((100 * loaded) / (named || 1)).toFixed(1)}%)`);
  console.log(`Workspaces run to the end:  ${ran} of ${workspaces}, with ${totals.asked} missing inputs asked for`);
}
