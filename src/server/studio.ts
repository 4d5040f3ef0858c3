/** Studio's files. They hold no data, so they are open to all; the policy keeps the page to itself. */
import { readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { codeOf, StepwellError } from "../errors.js";

/** The same folder whether this file runs from src/ or from dist/. */
const STUDIO_DIR = fileURLToPath(new URL("../../dist/studio/", import.meta.url));

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' data:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join("; ");

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
};

export async function studioPage(): Promise<Response> {
  const page = await fileAt("index.html", "no-cache");
  if (page) return page;
  throw new StepwellError("not_found", "Studio is not part of this build. The API is described at /openapi.json.");
}

/** An asset's name holds a hash of its content, so it may be kept for good. */
export async function studioAsset(name: string): Promise<Response> {
  const asset = /^\w[\w.-]*$/.test(name) && (await fileAt(join("assets", name), "max-age=31536000, immutable"));
  if (asset) return asset;
  throw new StepwellError("not_found", `Studio has no file "${name}". Load the page again.`);
}

async function fileAt(path: string, cache: string): Promise<Response | undefined> {
  const type = TYPES[extname(path)];
  if (!type) return undefined;
  try {
    const headers = { "content-type": type, "cache-control": cache, "content-security-policy": POLICY };
    return new Response(await readFile(join(STUDIO_DIR, path)), { headers });
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENAMETOOLONG") return undefined;
    throw error;
  }
}
