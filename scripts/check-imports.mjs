// Fails if an import in src/ points up or sideways, goes around a folder's index.ts, or closes a circle.
// Imports of types count, and so do dynamic ones.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, posix, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseAst } from "rolldown/parseAst";

/**
 * By folder, its parts from the bottom up. Parts on one line may not import each other.
 * "." stands for the folder's own files that are not named.
 */
const LAYERS = {
  "": [
    ["errors.ts", "make-folder.ts"],
    ["packaging"],
    ["values"],
    ["store"],
    ["engine"],
    ["system"],
    ["pii", "documents"],
    ["models", "tools"],
    ["door"],
    ["agents", "nodes"],
    ["sdk"],
    ["workspaces", "specs"],
    ["batches", "evaluation"],
    ["project"],
    ["api"],
    ["server", "ai"],
    ["client"],
    ["cli"],
    ["."],
    ["studio"],
  ],
  engine: [["contracts.ts"], ["journal"], ["views", "replay"], ["execute"], ["worker"], ["operations"], ["."]],
  workspaces: [["contracts"], ["state"], ["sync"], ["stage"], ["job"], ["operations"], ["."], ["setup"], ["authoring"]],
};

/** From outside, these folders are imported through these files alone. */
const CLOSED = { engine: ["index.ts"], "workspaces/contracts": ["index.ts", "outline.ts"] };

/** Studio runs in a browser, and knows Stepwell as any other user of the API does. */
const FOR_STUDIO = [
  "stepwell/client",
  "values/json-schema.ts",
  "values/bookkeeping.ts",
  "values/dates.ts",
  "values/editable.ts",
  "values/differences.ts",
  "values/review-terms.ts",
];

const src = resolve(process.argv[2] ?? fileURLToPath(new URL("../src", import.meta.url)));
const files = readdirSync(src, { recursive: true })
  .map((name) => name.replaceAll("\\", "/"))
  .filter((name) => /\.tsx?$/.test(name));
const imports = new Map(files.map((file) => [file, importsOf(file)]));

const problems = [...files.flatMap(problemsOf), ...circles().map((circle) => `A circle: ${circle.join(" -> ")}`)];
console.log(problems.join("\n") || "Imports point down the layers, and form no circle.");
process.exitCode = problems.length > 0 ? 1 : 0;

/** Files of src/ by their paths from there, and packages by their names. */
function importsOf(file) {
  const found = new Set();
  const visit = (node) => {
    if (/^(Import|Export\w+|TSImport)(Declaration|Expression|Type)$/.test(node.type) && node.source?.value)
      found.add(targetOf(file, node.source.value));
    for (const child of Object.values(node).flat()) if (typeof child?.type === "string") visit(child);
  };
  visit(parseAst(readFileSync(join(src, file), "utf8"), { lang: posix.extname(file).slice(1) }));
  return [...found];
}

function targetOf(file, specifier) {
  if (!specifier.startsWith(".")) return specifier;
  const path = posix.join(posix.dirname(file), specifier);
  const stem = path.replace(/\.js$/, "");
  return [`${stem}.ts`, `${stem}.tsx`].find((one) => existsSync(join(src, one))) ?? path;
}

function problemsOf(file) {
  const unplaced = Object.keys(LAYERS).filter((folder) => isIn(folder, file) && placeOf(folder, file).rank < 0);
  if (unplaced.length > 0)
    return [`${file}: its folder is in no layer. Add it to LAYERS in scripts/check-imports.mjs.`];
  return imports.get(file).flatMap((target) => {
    const reason = refusalOf(file, target);
    return reason ? [`${file}: may not import ${target}, ${reason}.`] : [];
  });
}

function refusalOf(file, target) {
  if (isIn("studio", file) && !isIn("studio", target)) {
    const isOurs = imports.has(target) || /^(node:|stepwell)/.test(target);
    return isOurs && !FOR_STUDIO.includes(target) && "since Studio runs in a browser";
  }
  if (!imports.has(target)) return false;
  const closed = Object.keys(CLOSED).find((folder) => isIn(folder, target) && !isIn(folder, file));
  if (closed && !CLOSED[closed].includes(posix.relative(closed, target))) return `but only ${closed}/index.ts`;
  const isUpward = (folder) => {
    const [from, to] = [placeOf(folder, file), placeOf(folder, target)];
    return from.part !== to.part && to.rank >= from.rank;
  };
  const shared = Object.keys(LAYERS).filter((folder) => isIn(folder, file) && isIn(folder, target));
  return shared.some(isUpward) && "which is not in a lower layer";
}

function isIn(folder, file) {
  return folder === "" || file.startsWith(`${folder}/`);
}

function placeOf(folder, file) {
  const [first, ...rest] = posix.relative(folder, file).split("/");
  const part = rest.length > 0 || LAYERS[folder].flat().includes(first) ? first : ".";
  return { part, rank: LAYERS[folder].findIndex((layer) => layer.includes(part)) };
}

/** One for each import that leads back to a file on the way to it. */
function circles() {
  const [found, way, done] = [[], [], new Set()];
  const visit = (file) => {
    if (way.includes(file)) found.push([...way.slice(way.indexOf(file)), file]);
    else if (imports.has(file) && !done.has(file)) {
      way.push(file);
      for (const target of imports.get(file)) visit(target);
      done.add(way.pop());
    }
  };
  for (const file of files) visit(file);
  return found;
}
