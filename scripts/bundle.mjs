// Joins the modules that every start loads into a few files. Node takes about a millisecond for each file that it imports.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { build } from "rolldown";

/** The package's entry points, the command's, and the modules that the scripts in this repository reach into. */
const ENTRIES = /^(\w+|cli\/(main|program)|engine\/index|store\/store|workspaces\/contracts\/index|pii\/redact)\.js$/;

/**
 * The Markdown parser is over a hundred files, and `stepwell status` needs it.
 * jsonc-parser has one build that Node cannot load, and one that users' bundlers cannot follow.
 */
const JOINED = /^(mdast-util-|micromark|jsonc-parser$)/;

/** The writers of documents. Installed whole, with their other builds and source maps, they take ten times the room. */
const WRITERS = /^(docx|pdfmake|fontkit|write-excel-file|fflate|csv-parse|@xmldom\/xmldom)(\/|$)/;

const packageOf = (file) => file?.match(/^.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/)?.[0];

/** Each is a file with these modules and all that they import, less what an earlier one has. */
const GROUPS = {
  frame: ["errors"],
  program: ["cli/program"],
  core: [
    ...["engine/index", "store/store", "project/project", "api/runs", "sdk/ask"],
    // Both "services" and "workspaces" need these, and neither may load the other.
    ...["documents/index", "system/turns", "system/renames", "system/tags", "system/cron"],
  ],
  services: ["index"],
  workspaces: ["project/workspace-status", "workspaces/job/definition", "workspaces/contracts/index", "api/workspaces"],
  // Nothing that the library uses may land here, or a user's bundle would get the command too.
  terminal: ["cli/runs/report", "cli/workspaces/status"],
};

/** The entries share their chunks, so the command and a workflow that it loads use one copy of each module. */
export async function bundle(dist) {
  const modules = readdirSync(dist, { recursive: true })
    .map((name) => name.replaceAll("\\", "/"))
    .filter((name) => name.endsWith(".js") && !name.startsWith("studio/"));
  const files = modules.filter((name) => ENTRIES.test(name));
  const { output } = await build({
    input: Object.fromEntries(files.map((name) => [name.slice(0, -3), join(dist, name)])),
    checks: { ineffectiveDynamicImport: false },
    // For "node", some libraries have builds that read their data from files beside them.
    platform: "neutral",
    external: (id, importer) =>
      id.startsWith("node:") ||
      /\/packaging\/\w+\.cjs$/.test(id) ||
      (!id.startsWith(".") && !isAbsolute(id) && !JOINED.test(id) && !WRITERS.test(id) && !packageOf(importer)),
    resolve: { mainFields: ["module", "main"] },
    plugins: [{ name: "builtins", renderChunk: withoutBuiltinImports }, pdfmakeAnywhere],
    preserveEntrySignatures: "allow-extension",
    output: {
      dir: dist,
      // Two folders down, like the modules that find the package's files from their own place.
      chunkFileNames: "joined/[name].js",
      minifyInternalExports: false,
      keepNames: true,
      comments: false,
      codeSplitting: {
        groups: Object.entries(GROUPS).map(([name, heads], index) => ({
          name,
          test: (id) => heads.some((head) => id.replaceAll("\\", "/").endsWith(`/dist/${head}.js`)),
          priority: 10 - index,
        })),
      },
    },
  });
  for (const name of modules) if (!ENTRIES.test(name)) rmSync(join(dist, name));
  writeFileSync(join(dist, "joined/licenses.md"), licencesOf(output));
}

/** pdfmake's packages use `require`, `__dirname` and `import.meta`. A user's bundle may have none of them. */
const pdfmakeAnywhere = {
  name: "pdfmake",
  transform: {
    filter: { id: /node_modules[\\/](pdfmake|pdfkit|sax)[\\/]/ },
    handler: (code) =>
      code
        .replace(/\brequire(?=\(["'](events|fs|stream|string_decoder)["']\))/g, "process.getBuiltinModule")
        .replaceAll("__dirname", '"/"')
        .replaceAll("import.meta.url", '"file:///"'),
  },
};

/** The store's thread as one script that needs no other file, since a user's bundle would have none to give it. */
export async function embedStoreThread(dist) {
  // The thread starts no thread, so it needs no copy of itself.
  const load = (id) => (id.endsWith("embedded.cjs") ? "exports.embedded = {};" : null);
  const { output } = await build({
    input: join(dist, "store/thread.js"),
    platform: "node",
    external: ["pg-native"],
    transform: { define: { "import.meta.url": 'require("node:worker_threads").workerData' } },
    plugins: [{ name: "thread", load }],
    write: false,
    output: { format: "cjs", codeSplitting: false, minify: true, comments: false },
  });
  writeFileSync(join(dist, "embedded/store-thread.json"), JSON.stringify(output[0].code));
  writeFileSync(join(dist, "embedded/store-thread-licenses.md"), licencesOf(output));
}

/** The process that reads documents as one script, with its libraries, for the same reason. */
export async function embedDocumentReader(dist) {
  const libraries = 'exports.libraries = { encodings: () => require("@exodus/bytes/encoding.js") };';
  const { output } = await build({
    input: join(dist, "documents/readers/main.js"),
    platform: "node",
    external: ["@napi-rs/canvas", /^pdfjs-dist/],
    checks: { ineffectiveDynamicImport: false, eval: false, emptyImportMeta: false },
    transform: { define: { "import.meta.url": "process.env.STEPWELL_LOCATION" } },
    plugins: [{ name: "reader", load: (id) => (id.endsWith("libraries.cjs") ? libraries : null) }],
    write: false,
    output: { format: "cjs", codeSplitting: false, minify: true, keepNames: true, comments: false },
  });
  writeFileSync(join(dist, "embedded/document-reader.json"), JSON.stringify(output[0].code));
  writeFileSync(join(dist, "embedded/document-reader-licenses.md"), licencesOf(output));
}

function licencesOf(output) {
  const packages = new Set(output.flatMap(({ moduleIds = [] }) => moduleIds.flatMap((id) => packageOf(id) ?? [])));
  return [...packages].sort().map(licenceOf).join("\n");
}

function licenceOf(folder) {
  const { name, version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  // A package with no file for its licence has the text in its README.
  const names = readdirSync(folder);
  const file = names.find((one) => /^licen[cs]e/i.test(one)) ?? names.find((one) => /^readme/i.test(one));
  return `# ${name} ${version}\n\n${readFileSync(join(folder, file), "utf8")}`;
}

/** Most programs never call into these, and loading them is a tenth of a start. Only functions and classes may be imported from them. */
const SELDOM_USED = /^node:(fs\/promises|net|querystring|v8|vm)$/;

function onFirstCall(module, { imported: { name }, local }) {
  if (typeof process.getBuiltinModule(module)[name] !== "function")
    throw new Error(`${module}: ${name} is no function.`);
  const own = `process.getBuiltinModule("${module}").${name}`;
  return `function ${local.name}(...args) { return ${/^[A-Z]/.test(name) ? `new (${own})` : own}(...args); }`;
}

/** An import reads every export of one of Node's modules, and so loads all that the module would have loaded lazily. */
function withoutBuiltinImports(code) {
  const isBuiltin = ({ type, source, specifiers }) =>
    type === "ImportDeclaration" &&
    source.value.startsWith("node:") &&
    specifiers.every((one) => one.type === "ImportSpecifier");
  return this.parse(code)
    .body.filter(isBuiltin)
    .reduceRight((text, { start, end, source, specifiers }) => {
      const names = specifiers.map(({ imported, local }) => `${imported.name}: ${local.name}`).join(", ");
      const replacement = SELDOM_USED.test(source.value)
        ? specifiers.map((one) => onFirstCall(source.value, one)).join("\n")
        : `const { ${names} } = process.getBuiltinModule("${source.value}");`;
      return text.slice(0, start) + replacement + text.slice(end);
    }, code);
}
