/** Imports users' TypeScript and JavaScript, whether or not their project has its own `stepwell` and `zod`. */
import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Jiti } from "jiti";
import { messageOf, StepwellError } from "../errors.js";
import { decodeText } from "../system/text.js";

const PACKAGE = fileURLToPath(new URL("../..", import.meta.url));
const loaders = new Map<string, Promise<Jiti>>();

/** `label` is what an error calls the file. */
export async function importFile(file: string, label: string): Promise<Record<string, unknown>> {
  const folder = dirname(file);
  const loader = loaders.get(folder) ?? loaderFor(file);
  loaders.set(folder, loader);
  try {
    const bytes = readFileSync(file);
    if (isUtf8(bytes) && !bytes.includes(0)) return await (await loader).import(file);
    // jiti reads only UTF-8, and PowerShell saves UTF-16.
    const source = decodeText(bytes);
    if (source === undefined) throw new Error("it is not text");
    return (await (await loader).evalModule(source, { filename: file, async: true, forceTranspile: true })) as Record<
      string,
      unknown
    >;
  } catch (cause) {
    throw loadError(file, label, cause);
  }
}

async function loaderFor(file: string): Promise<Jiti> {
  const { createJiti } = await import("jiti");
  return createJiti(file, {
    alias: missingPackages(file),
    interopDefault: false,
    // The default is a folder under /tmp, in which another user could plant code.
    fsCache: join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "stepwell"),
    sourceMaps: true,
    nativeModules: ["stepwell", "zod"],
  });
}

/** Where the project lacks one of the two packages, this command's own copy stands in. */
function missingPackages(file: string): Record<string, string> {
  const lacks = (name: string): boolean => {
    try {
      createRequire(file).resolve(`${name}/package.json`);
      return false;
    } catch {
      return true;
    }
  };
  const alias: Record<string, string> = {};
  if (lacks("zod")) alias.zod = dirname(createRequire(import.meta.url).resolve("zod/package.json"));
  if (!lacks("stepwell")) return alias;
  const { exports }: { exports: Record<string, string> } = JSON.parse(
    readFileSync(join(PACKAGE, "package.json"), "utf8"),
  );
  for (const [entry, path] of Object.entries(exports)) alias[`stepwell${entry.slice(1)}`] = join(PACKAGE, path);
  return alias;
}

function loadError(file: string, label: string, cause: unknown): StepwellError {
  const trace = `${messageOf(cause)}\n${cause instanceof Error ? cause.stack : ""}`;
  const line =
    Number(/^:(\d+)/.exec(trace.split(basename(file)).find((after) => /^:\d/.test(after)) ?? "")?.[1]) || undefined;
  const [reason = ""] = messageOf(cause).split(/\s*\n(?:Require stack:|\s*(?:\/|[A-Z]:[\\/]))/);
  const problem = reason.replace(/^ParseError: (?:[A-Z]:)?[^:]*[\\/][^:]*: /, "ParseError: ").trim();
  return new StepwellError("bad_workflow", `${label}${line ? `:${line}` : ""} could not be loaded: ${problem}`, {
    cause,
    details: { file: label, line, problem },
  });
}
