/** Imports users' TypeScript and JavaScript, whether or not their project has its own `stepwell` and `zod`. */
import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import type { createJiti, Jiti } from "jiti";
import { codeOf, messageOf, StepwellError } from "../errors.js";
import { ownLocation, requireFrom } from "../packaging/installed.js";
import { libraries } from "../packaging/libraries.cjs";
import { decodeUnicode } from "../system/text.js";
import { ImportPaths } from "./import-paths.js";

interface Loader {
  jiti: Jiti;
  paths: ImportPaths;
}

const loaders = new Map<string, Loader>();

/** `label` is what an error calls the file. */
export async function importFile(file: string, label: string): Promise<Record<string, unknown>> {
  const folder = dirname(file);
  try {
    const loader = loaders.get(folder) ?? loaderFor(file);
    loaders.set(folder, loader);
    const bytes = readFileSync(file);
    if (isUtf8(bytes) && !bytes.includes(0)) return await loader.jiti.import(file);
    // jiti reads only UTF-8, and PowerShell saves UTF-16.
    const source = decodeUnicode(bytes, "it");
    const exported = await loader.jiti.evalModule(source, { filename: file, async: true, forceTranspile: true });
    return exported as Record<string, unknown>;
  } catch (cause) {
    const hints = codeOf(cause)?.endsWith("MODULE_NOT_FOUND") ? loaders.get(folder)?.paths.faults : undefined;
    throw loadError(file, label, cause, hints ?? []);
  }
}

function loaderFor(file: string): Loader {
  // Inside a bundle, Stepwell has no folder of its own, and the project's installed copy serves.
  const manifest = [ownLocation(), file].map((from) => manifestOf("stepwell", from)).find(Boolean);
  if (!manifest)
    throw new Error(
      "this program is a bundle, and Stepwell is not installed beside it. " +
        "Install it there, or remove the file and give open() what it holds",
    );
  const create: typeof createJiti = requireFrom(manifest)("jiti").createJiti;
  const options = { interopDefault: false, sourceMaps: true };
  // The default is a folder under /tmp, in which another user could plant code.
  const fsCache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "stepwell");
  const compiler = create(file, { ...options, fsCache });
  const paths = new ImportPaths((path) => compiler.esmResolve(path, { try: true }) !== undefined);
  const jiti = create(file, {
    ...options,
    alias: missingPackages(file, manifest),
    nativeModules: ["stepwell", "zod"],
    // Only compiling is cached, since paths may change while a file stays the same.
    fsCache: false,
    transform: (source) => ({ code: paths.rewrite(compiler.transform(source), source.filename ?? file) }),
  });
  return { jiti, paths };
}

/** Where the project lacks one of the two packages, the copy of Stepwell with this package.json stands in. */
function missingPackages(file: string, manifest: string): Record<string, string> {
  const alias: Record<string, string> = {};
  if (!manifestOf("zod", file)) alias.zod = dirname(requireFrom(manifest).resolve("zod/package.json"));
  if (manifestOf("stepwell", file)) return alias;
  for (const [entry, path] of Object.entries(libraries.manifest().exports))
    alias[`stepwell${entry.slice(1)}`] = join(dirname(manifest), path);
  return alias;
}

function manifestOf(name: string, from: string): string | undefined {
  try {
    return requireFrom(from).resolve(`${name}/package.json`);
  } catch {
    return undefined;
  }
}

function loadError(file: string, label: string, cause: unknown, hints: string[]): StepwellError {
  const trace = `${messageOf(cause)}\n${cause instanceof Error ? cause.stack : ""}`;
  const line =
    Number(/^:(\d+)/.exec(trace.split(basename(file)).find((after) => /^:\d/.test(after)) ?? "")?.[1]) || undefined;
  const [reason = ""] = messageOf(cause).split(/\s*\n(?:Require stack:|\s*(?:\/|[A-Z]:[\\/]))/);
  const brief = reason.replace(/^ParseError: (?:[A-Z]:)?[^:]*[\\/][^:]*: /, "ParseError: ").trim();
  const problem = [brief, ...hints].join(". ");
  return new StepwellError("bad_workflow", `${label}${line ? `:${line}` : ""} could not be loaded: ${problem}`, {
    cause,
    details: { file: label, line, problem },
  });
}
